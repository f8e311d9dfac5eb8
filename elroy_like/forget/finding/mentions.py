"""Finding the messages that go with a fact: those that state or repeat it, and every reply that it informed."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.forget.finding import generated_names
from elroy_like.forget.finding.matching import Facts, Wording, readable
from elroy_like.forget.finding.trimming import Trim
from elroy_like.history import lineage
from elroy_like.memory.checks import repetition
from elroy_like.vault.ids import MessageId, NoteRef, is_message_id
from elroy_like.vault.notes import Note, body_hash
from elroy_like.vault.records import CallRecord, ContextRecord, MessageRecord, TextRecord, ToolRecord
from elroy_like.vault.transcripts import Transcript, is_from_user
from elroy_like.workspace import Workspace

# Cosines between a fact and a sentence of a reply or of its question, from which the fact bore on the reply.
_NEAR_IF_GIVEN = 0.2  # The model had the note before it.
_NEAR_IF_SAID = 0.35  # The fact had come up earlier in the conversation.
_SENTENCES_COMPARED = 40  # of one message


@dataclass(frozen=True)
class Fallen:
    """What goes of the notes."""

    going: Sequence[Note]
    trims: Sequence[Trim]
    staying: Set[str]  # the ids of the notes that will still be in the vault
    facts: Facts  # of the notes that were named
    cut: Facts  # the sentences that go for their wording
    wording: Wording | None

    @cached_property
    def ids(self) -> set[str]:
        """Of the notes that go with all their versions."""
        return {note.id for note in self.going if not self.wording or note.id not in self.staying}

    @cached_property
    def sentences(self) -> list[str]:
        return list(dict.fromkeys([*self.facts.sentences, *self.cut.sentences]))

    def includes(self, target: str) -> bool:
        """Of a note's id or ref."""
        return NoteRef(target).note_id in self.ids or NoteRef(target).body_hash in self._hashes

    @cached_property
    def _hashes(self) -> set[str]:
        cut = {body_hash(sentence) for sentence in self.cut.sentences if self.wording and self.wording.within(sentence)}
        return {note.body_hash for note in self.going if note.body} | cut


@dataclass(frozen=True)
class _Reply:
    id: str
    words: str  # with those of its question
    least_cosine: float


def find(space: Workspace, fallen: Fallen, named: Set[str], transcripts: Sequence[Transcript]) -> frozenset[str]:
    """The ids of those that state or repeat it, and then of all that rests on those."""
    wording = fallen.wording
    cited = [note for note in fallen.going if not wording or note.get("quote") or wording.within(note.body)]
    seeds = {*named, *(source for note in cited for source in note.get_list("sources") if is_message_id(source))}
    seeds.update(key for transcript in transcripts for key in _holding(transcript, fallen))
    edges = [edge for transcript in transcripts for edge in _dependencies(transcript)]
    found = lineage.reach({*seeds, *fallen.ids}, edges)
    touched = {MessageId(key).conversation for key in found}
    later = [key for each in transcripts if each.id in touched for key in _later(each, found, fallen)]
    found = lineage.reach([*found, *later], edges)
    cut_ids = {note.id for note in (*fallen.going, *(trim.note for trim in fallen.trims))}
    exposed = [reply for each in transcripts for reply in _exposed(each, found, cut_ids, each.id in touched)]
    found = lineage.reach([*found, *_informed(space, fallen.sentences, exposed)], edges)
    return frozenset(found & {message.id for each in transcripts for message in each.messages})


def _key(transcript: Transcript, record: TextRecord | CallRecord) -> str:
    """The id of the message that a record is, or belongs to."""
    return transcript.message_id(record.id if isinstance(record, TextRecord) else record.message)


def _dependencies(transcript: Transcript) -> Iterator[tuple[str, str]]:
    """(what it rests on, message). A reply rests on its question, and on all that was recalled for that."""
    yield from ((target, message) for message, _, target in transcript.marks if is_message_id(target))
    given: list[str] = []
    for record in transcript.records:
        if is_from_user(record):
            given = [_key(transcript, record)]
        elif isinstance(record, CallRecord):
            given += record.ids
        elif isinstance(record, MessageRecord):
            yield from ((source, _key(transcript, record)) for source in given)


def _holding(transcript: Transcript, fallen: Fallen) -> Iterator[str]:
    yield from (
        message for message, _, target in transcript.marks if not is_message_id(target) and fallen.includes(target)
    )
    trimmed = {trim.note.ref for trim in fallen.trims}
    using = {message for message, _, target in transcript.marks if target in trimmed}
    for record in transcript.records:
        if not isinstance(record, TextRecord | ToolRecord):
            continue
        key = _key(transcript, record)
        used_text = record.text if key in using and isinstance(record, TextRecord) else None
        if _holds(record, fallen) or (
            used_text and any(repetition.repeats(fact, used_text) for fact in fallen.sentences)
        ):
            yield key


def _holds(record: TextRecord | ToolRecord, fallen: Fallen) -> bool:
    if isinstance(record, ToolRecord):
        said = [readable(generated_names.without(part)) for part in (record.arguments, record.result)]
        if any(map(fallen.includes, (*record.refs, *(word for part in said for word in text.words(part))))):
            return True
    elif isinstance(record, MessageRecord):
        said = [record.text, record.speaker or ""]
    else:
        said = [record.text]
    wording = fallen.wording
    return any(words and (fallen.facts.within(words) or (wording and wording.within(words))) for words in said)


def _later(transcript: Transcript, found: Set[str], fallen: Fallen) -> Iterator[str]:
    """Once it has come up in a conversation, one telling word is enough for a reply or a call to be about it."""
    facts = fallen.facts
    for call in transcript.of_type(ToolRecord):
        if facts.hinted_at(readable(call.arguments)):
            yield _key(transcript, call)
    has_come_up = False
    asked: tuple[str, str] = ("", "")
    for record in (record for record in transcript.records if isinstance(record, TextRecord)):
        key, said = _key(transcript, record), record.text
        is_users = is_from_user(record)
        asked = (key, said) if is_users else asked
        if key in found or (has_come_up and (fallen.cut.within(said) or (not is_users and facts.hinted_at(said)))):
            has_come_up = True
            yield key
            if isinstance(record, MessageRecord) and facts.hinted_at(asked[1]):
                yield asked[0]


def _exposed(transcript: Transcript, found: Set[str], note_ids: Set[str], is_touched: bool) -> Iterator[_Reply]:
    """The other replies that were written with the fact in context: in the profile, recalled earlier, or said."""
    was_given = has_come_up = False
    question = ""
    for record in transcript.records:
        if isinstance(record, ContextRecord):
            was_given = was_given or not note_ids.isdisjoint(record.ids)
        elif not isinstance(record, MessageRecord):
            continue
        elif is_touched and _key(transcript, record) in found:
            has_come_up = True
        elif is_from_user(record):
            question = record.text
        elif (was_given or has_come_up) and record.text.strip():
            words = f"{record.text}\n{question}" if was_given else record.text
            yield _Reply(_key(transcript, record), words, _NEAR_IF_GIVEN if was_given else _NEAR_IF_SAID)


def _informed(space: Workspace, facts: Sequence[str], replies: Sequence[_Reply]) -> list[str]:
    """Those that are about one of the facts, in whatever words. The local embedder tells."""
    if not (facts and replies):
        return []
    parts = {reply: text.sentences(reply.words)[:_SENTENCES_COMPARED] for reply in replies}
    sentences = list(dict.fromkeys(sentence for own in parts.values() for sentence in own))
    try:
        with space.reporter.progress("Reading replies"):
            cosines = space.models.embedder.embed(sentences) @ space.models.embedder.embed(facts).T
    except ElroyError as error:
        space.reporter.notice(f"Replies that put it in other words were not looked for. {error}")
        return []
    nearest = dict(zip(sentences, cosines.max(axis=1), strict=True))
    return [reply.id for reply, own in parts.items() if any(nearest[each] >= reply.least_cosine for each in own)]
