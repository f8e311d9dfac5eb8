"""Finding the messages that go with a fact: those that state or repeat it, and every reply that it informed."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.forget.finding import matching
from elroy_like.forget.finding.matching import Facts, TextMatcher, readable
from elroy_like.forget.finding.trimming import Trim, lost_entries
from elroy_like.history import lineage
from elroy_like.memory.checks import repetition
from elroy_like.vault.ids import MessageId, NoteRef, is_message_id
from elroy_like.vault.notes import Note, body_hash
from elroy_like.vault.records import CallRecord, ContextRecord, MessageRecord, TextRecord, ToolRecord
from elroy_like.vault.transcripts import Message, Transcript, is_from_user
from elroy_like.workspace import Workspace

_NEAR = 0.35  # A reply is about a fact if one of its sentences has at least this cosine with it.
_NEAR_AS_A_WHOLE = 0.15  # and it is read sentence by sentence only if its vector in the index has this one


@dataclass(frozen=True)
class LostContent:
    """What the notes lose. The messages are searched for it."""

    deleted: Sequence[Note]
    trims: Sequence[Trim]
    staying: Set[str]  # the ids of the notes that will still be in the vault
    facts: Facts  # the sentences of the notes that were named
    cut: Facts  # the sentences that go because they match
    matcher: TextMatcher | None

    @cached_property
    def ids(self) -> set[str]:
        """The ids of the notes that are deleted in all their versions."""
        return {
            note.id for note in self.deleted if not (self.matcher or note.journal_day) or note.id not in self.staying
        }

    @cached_property
    def sentences(self) -> list[str]:
        entries = [line for trim in self.trims if trim.lost_entries for line in trim.removed.split("\n")]
        return list(dict.fromkeys([*self.facts.sentences, *self.cut.sentences, *entries]))

    def includes(self, target: str) -> bool:
        """Whether a note's id, or a reference to a note, points to something removed."""
        return NoteRef(target).note_id in self.ids or NoteRef(target).body_hash in self._hashes

    @cached_property
    def _hashes(self) -> set[str]:
        cut = {body_hash(part) for part in self.cut.sentences if self.matcher and self.matcher.matches(part)}
        whole = {note.body_hash for note in self.deleted if note.body and not note.journal_day}
        return whole | cut | lost_entries(self.deleted, self.trims)


def find(space: Workspace, lost: LostContent, named: Set[str], transcripts: Sequence[Transcript]) -> frozenset[str]:
    """The ids of the messages that go. Each of three rounds adds some, and then all the replies that rest on them."""
    edges = [edge for transcript in transcripts for edge in _dependencies(transcript)]
    # Messages that were named, that a deleted note cites, or that state the fact.
    cited = [note for note in lost.deleted if not lost.matcher or note.get("quote") or lost.matcher.matches(note.body)]
    sources = [source for note in cited for source in note.get_list("sources") if is_message_id(source)]
    stating = [key for transcript in transcripts for key in _stating(transcript, lost)]
    found = lineage.reach({*named, *sources, *stating, *lost.ids}, edges)
    # Later messages of the same conversations that hint at it.
    touched = {MessageId(key).conversation for key in found}
    later = [key for t in transcripts if t.id in touched for key in _follow_ups(t, found, lost)]
    found = lineage.reach([*found, *later], edges)
    # Replies that were written with the fact in context, and are close to it in meaning.
    note_ids = {note.id for note in (*lost.deleted, *(trim.note for trim in lost.trims))}
    exposed = [reply for t in transcripts for reply in _exposed_replies(t, found, note_ids)]
    found = lineage.reach([*found, *_replies_about(space, lost.sentences, exposed)], edges)
    return frozenset(found & {message.id for transcript in transcripts for message in transcript.messages})


def _message_id(transcript: Transcript, record: TextRecord | CallRecord) -> str:
    """The id of the message that a record is, or belongs to."""
    return transcript.message_id(record.id if isinstance(record, TextRecord) else record.message)


def _dependencies(transcript: Transcript) -> Iterator[tuple[str, str]]:
    """Pairs of (source id, dependent message). A reply depends on its question, and on all recalled for that."""
    yield from ((target, message) for message, _, target in transcript.marks if is_message_id(target))
    given: list[str] = []
    for record in transcript.records:
        if is_from_user(record):
            given = [_message_id(transcript, record)]
        elif isinstance(record, CallRecord):
            given += record.ids
        elif isinstance(record, MessageRecord):
            yield from ((source, _message_id(transcript, record)) for source in given)


def _stating(transcript: Transcript, lost: LostContent) -> Iterator[str]:
    """The messages that are marked with a deleted note, or whose own words hold the fact."""
    for message, _, target in transcript.marks:
        if not is_message_id(target) and lost.includes(target):
            yield message
    trimmed = {trim.note.ref for trim in lost.trims}
    using_trimmed = {message for message, _, target in transcript.marks if target in trimmed}
    for record in transcript.records:
        if isinstance(record, TextRecord | ToolRecord):
            key = _message_id(transcript, record)
            used = record.text if key in using_trimmed and isinstance(record, TextRecord) else ""
            if _has_fact(record, lost) or (used and any(repetition.repeats(fact, used) for fact in lost.sentences)):
                yield key


def _has_fact(record: TextRecord | ToolRecord, lost: LostContent) -> bool:
    if isinstance(record, ToolRecord):
        texts = [readable(matching.without_generated_names(part)) for part in (record.arguments, record.result)]
        if any(
            map(lost.includes, (*record.refs, *record.counted, *(word for part in texts for word in text.words(part))))
        ):
            return True
    elif isinstance(record, MessageRecord):
        texts = [record.text, record.speaker or ""]
    else:
        texts = [record.text]
    matchers = [lost.facts, lost.matcher] if lost.matcher else [lost.facts]
    return any(matcher.matches(words) for words in texts if words for matcher in matchers)


def _follow_ups(transcript: Transcript, found: Set[str], lost: LostContent) -> Iterator[str]:
    """The messages that hint at the fact once it has come up. For a reply or a call, one rare word is enough."""
    facts = lost.facts
    for call in transcript.of_type(ToolRecord):
        if facts.hinted_at(readable(call.arguments)):
            yield _message_id(transcript, call)
    has_come_up = False
    question_id = question = ""
    for record in (record for record in transcript.records if isinstance(record, TextRecord)):
        key, words = _message_id(transcript, record), record.text
        is_users = is_from_user(record)
        if is_users:
            question_id, question = key, words
        if key in found or (has_come_up and (lost.cut.matches(words) or (not is_users and facts.hinted_at(words)))):
            has_come_up = True
            yield key
            if isinstance(record, MessageRecord) and facts.hinted_at(question):
                yield question_id


def _exposed_replies(transcript: Transcript, found: Set[str], note_ids: Set[str]) -> Iterator[Message]:
    """The other replies that were written with the fact in context: in the profile, recalled earlier, or said."""
    is_known = False
    for record in transcript.records:
        if isinstance(record, ContextRecord):
            is_known = is_known or not note_ids.isdisjoint(record.ids)
        elif isinstance(record, MessageRecord) and _message_id(transcript, record) in found:
            is_known = True
        elif isinstance(record, MessageRecord) and is_known and record.text.strip() and not is_from_user(record):
            yield transcript.message_of(record)


def _replies_about(space: Workspace, facts: Sequence[str], replies: Sequence[Message]) -> list[str]:
    """The ids of the replies that are about one of the facts in whatever words, as the local embedder judges."""
    if not (facts and replies):
        return []
    try:
        wanted = space.models.embedder.embed(facts).T
        indexed = zip(*space.vectors.of_items([reply.id for reply in replies]), strict=True)
        far = {key for key, vector in indexed if len(vector) == len(wanted) and max(vector @ wanted) < _NEAR_AS_A_WHOLE}
        parts = [(reply.id, part) for reply in replies if reply.id not in far for part in text.sentences(reply.text)]
        with space.reporter.progress("Reading replies"):
            vectors = space.models.embedder.embed([part for _, part in parts]) if parts else ()
    except ElroyError as error:
        space.reporter.notice(f"Replies that put it in other words were not looked for. {error}")
        return []
    return [key for (key, _), vector in zip(parts, vectors, strict=True) if max(vector @ wanted) >= _NEAR]
