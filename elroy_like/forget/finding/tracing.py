"""Following a fact to every note that holds it. The same rules serve the files of today and their past versions."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Self

from elroy_like import text
from elroy_like.forget.finding import mentions, trimming
from elroy_like.forget.finding.matching import Facts, Reworded, TextMatcher, plain, readable
from elroy_like.forget.finding.trimming import Trim
from elroy_like.history import lineage
from elroy_like.index.catalogue import ConversationRow
from elroy_like.journal.entries import JournalEntry
from elroy_like.memory.superseding import Ending
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.notes import Note, body_hash
from elroy_like.vault.records import ToolRecord
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.workspace import Workspace

_ENTRY = re.compile(r"\s*[-*+] \[.\] (.+)")
_MAX_FACTS = 300  # sentences that are looked for in other messages


@dataclass(frozen=True)
class Targets:
    """The notes, messages, conversations and words that the user named to be forgotten."""

    notes: frozenset[tuple[str, str]] = frozenset()  # (path, id)
    messages: frozenset[str] = frozenset()
    conversations: frozenset[str] = frozenset()
    mentions: frozenset[str] = frozenset()  # messages that go without the memories learned from them
    parts: frozenset[str] = frozenset()  # references to entries of the journal, or to sentences of notes
    matcher: TextMatcher | None = None  # words to look for
    everything: bool = False

    def with_items(self, items: Iterable[Note | Message | ConversationRow | JournalEntry]) -> Self:
        listed = list(items)
        return replace(
            self,
            notes=self.notes | {(item.path, item.id) for item in listed if isinstance(item, Note)},
            parts=self.parts | {item.ref for item in listed if isinstance(item, JournalEntry)},
            messages=self.messages | {item.id for item in listed if isinstance(item, Message)},
            conversations=self.conversations | {item.id for item in listed if isinstance(item, ConversationRow)},
        )


@dataclass(frozen=True)
class Traces:
    """Every note, message and conversation that holds what is to be forgotten."""

    deleted: tuple[Note, ...] = ()
    trims: tuple[Trim, ...] = ()  # notes that keep their other facts
    messages: frozenset[str] = frozenset()
    conversations: frozenset[str] = frozenset()
    related: tuple[Note, ...] = ()  # They stay, unless the user wants them gone too.
    facts: Facts = field(default_factory=lambda: Facts(()))  # the sentences of the notes that were named

    @property
    def notes(self) -> list[Note]:
        return [*self.deleted, *(trim.note for trim in self.trims)]

    @property
    def cut_notes(self) -> list[Note]:
        """The notes that are deleted or lose words."""
        return [*self.deleted, *(trim.note for trim in self.trims if not trim.is_relinked)]

    @property
    def scope(self) -> frozenset[object]:
        """What goes: each note by its path and content hash, and each message and conversation by its id."""
        return frozenset({*(note.version for note in self.cut_notes), *self.messages, *self.conversations})


def trace(
    space: Workspace, targets: Targets, notes: Sequence[Note], transcripts: Sequence[Transcript], live: Sequence[Note]
) -> Traces:
    """Find all that holds the targets. `notes` may hold several versions of a note; `live` holds only today's."""
    if targets.everything:
        every_id = frozenset(message.id for transcript in transcripts for message in transcript.messages)
        return Traces(tuple(notes), (), every_id, frozenset(transcript.id for transcript in transcripts))
    whole = [transcript for transcript in transcripts if transcript.id in targets.conversations]
    named = targets.messages | {message.id for transcript in whole for message in transcript.messages}
    tracer = _Tracer(notes, live, [n for n in notes if (n.path, n.id) in targets.notes or _is_only_from(n, named)])
    tracer.trim_others(targets.matcher)
    tracer.trim_lists(named, transcripts)
    marks = {mark for transcript in transcripts for mark in transcript.marks}
    stated = [target for message, how, target in marks if how == "stated" and message in named]
    tracer.trim_entries(Counter(stated) | Counter(targets.parts))
    tracer.trim_sentences({*stated, *targets.parts})
    tracer.keep_other_facts()
    tracer.delete_duplicates()
    messages = mentions.find(space, tracer.lost_content(targets.matcher), named | targets.mentions, transcripts)
    related = tracer.find_related(messages, transcripts)
    tracer.relink()
    deleted, trims = tuple(tracer.deleted.values()), tuple(tracer.trims.values())
    return Traces(deleted, trims, messages, targets.conversations, related, tracer.facts)


def _is_only_from(note: Note, messages: Set[str]) -> bool:
    sources = note.get_list("sources") if messages else []
    return bool(sources) and all(source in messages for source in sources)


def _is_a_fact(note: Note) -> bool:
    """Whether another note with the same words says the same. Two equal days of the journal do not."""
    return note.kind == "memory" and not note.journal_day


class _Tracer:
    """Works out which versions of notes are deleted and which are trimmed. `trace` calls its steps in order."""

    def __init__(self, notes: Sequence[Note], live: Sequence[Note], chosen: Sequence[Note]) -> None:
        self._notes = notes
        self._live = live
        self._merged = lineage.links(notes, "merged")
        self._named = {note.version: note for note in self._with_relatives(chosen)}
        self.deleted = dict(self._named)
        self.trims: dict[tuple[str, str], Trim] = {}
        self.facts = self._facts()

    def trim_others(self, matcher: TextMatcher | None) -> None:
        """Trim or delete the notes that match, and those that a merge joined with a deleted one."""
        gone = {note.id for note in self._named.values()}
        successors = lineage.reach(gone, [(older, newer) for newer, older in self._merged]) - gone
        # A merge joins notes that say much the same, so the other originals may hold the fact too.
        merge_group = lineage.reach(successors, self._merged) - gone
        for note in (note for note in self._notes if note.version not in self._named):
            trim = trimming.trim(note, matcher, "merged_from" in note.fields) if matcher else None
            if not trim and note.id in merge_group:
                trim = trimming.trim(note, Reworded(self.facts, loosely=note.id in successors), merged=True)
            if trim and trim.stays:
                self.trims[note.version] = trim
            elif trim:
                self.deleted[note.version] = note

    def trim_lists(self, messages: Set[str], transcripts: Sequence[Transcript]) -> None:
        """Take the entries that these messages put on lists off them."""
        calls = [(t.message_id(c.message), c) for t in transcripts for c in t.of_type(ToolRecord) if c.changed_agenda]
        added = [(key, call.arguments) for key, call in calls if key in messages and call.name == "add_to_list"]
        for note in (note for note in self._notes if added and note.version not in self.deleted):
            entries = readable(" ".join(arguments for key, arguments in added if key in note.get_list("sources")))
            lines = note.body.split("\n")
            gone = [line for line in lines if (box := _ENTRY.match(line)) and f'"{plain(box[1])}"' in entries]
            if gone and note.version not in self.trims:
                kept = "\n".join(line for line in lines if line not in gone).strip()
                self.trims[note.version] = Trim(note, kept, {}, "\n".join(gone))

    def trim_entries(self, refs: Counter[str]) -> None:
        """Take entries out of the journal. Of equal ones, only as many go as are named."""
        ids = {NoteRef(ref).note_id for ref in refs}
        for note in (note for note in self._notes if note.journal_day and note.id in ids):
            left = refs.copy()
            kept: list[str] = []
            gone: list[str] = []
            for line in self.trims.get(note.version, note).body.split("\n"):
                left[ref := NoteRef.of(note.id, note.entry_hash(line))] -= 1
                (gone if left[ref] >= 0 else kept).append(line)
            self._cut(note, "\n".join(kept).strip(), gone)

    def trim_sentences(self, refs: Set[str]) -> None:
        """Take the sentences that were written into longer notes, by learning or on request, out of them."""
        ids = {NoteRef(ref).note_id for ref in refs}
        for note in (note for note in self._notes if note.id in ids and note.version not in self.trims):
            parts = [part for part in text.sentences(note.body) if part != note.body]
            gone = [part for part in parts if NoteRef.of(note.id, body_hash(part)) in refs]
            self._cut(note, Ending(note, dict.fromkeys(gone, "")).rest, gone)

    def _cut(self, note: Note, body: str, gone: Sequence[str]) -> None:
        if not gone or note.version in self.deleted:
            return
        earlier = self.trims.pop(note.version, Trim(note, "", {}, ""))
        trim = replace(earlier, body=body, removed="\n".join(filter(None, [earlier.removed, *gone])))
        if trim.stays:
            self.trims[note.version] = trim
        else:
            self.deleted[note.version] = note

    def keep_other_facts(self) -> None:
        """Put back a merged note's other facts in their originals' words, since one sentence may have held several."""
        originals = [note for note in self._notes if "merged_into" in note.fields and note.version not in self.deleted]
        bodies = {note.id: self.trims.get(note.version, note).body for note in originals}
        cut = [*self.deleted.values(), *(trim.note for trim in self.trims.values())]
        for note in (note for note in cut if "merged_from" in note.fields and note.version not in self._named):
            trim = self.trims.get(note.version) or Trim(note, "", {}, note.body)
            for body in (bodies[older] for newer, older in self._merged if newer == note.id and older in bodies):
                if not set(text.terms(body)) <= set(text.terms(trim.body)):
                    trim = replace(trim, body=f"{trim.body}\n{body}".strip())
            if trim.body and note.version in self.deleted:
                del self.deleted[note.version]
                described = ("title", "quote", "cues", "entities", "tags")
                trim = replace(trim, fields={key: None for key in described if key in note.fields})
            if note.version not in self.deleted:
                self.trims[note.version] = trim

    def delete_duplicates(self) -> None:
        """Delete the notes that were archived in favour of a deleted one: they say nothing more than it did."""
        archived = [note for note in self._notes if "merged_into" in note.fields and note.version not in self.deleted]
        refs = lineage.reach({n.ref for n in self.deleted.values()}, [(n.get("merged_into"), n.ref) for n in archived])
        for note in (note for note in archived if note.get("merged_into") in refs):
            self.deleted[note.version] = note
            self.trims.pop(note.version, None)

    def lost_content(self, matcher: TextMatcher | None) -> mentions.LostContent:
        trims = [trim for trim in self.trims.values() if trim.removed]
        removed = [trim.removed for trim in trims]
        removed += [note.body for key, note in self.deleted.items() if key not in self._named]
        cut = Facts([part for words in removed for part in text.sentences(words)][:_MAX_FACTS] if matcher else ())
        staying = {note.id for note in self._live if note.version not in self.deleted}
        return mentions.LostContent(tuple(self.deleted.values()), tuple(trims), staying, self.facts, cut, matcher)

    def find_related(self, messages: Set[str], transcripts: Sequence[Transcript]) -> tuple[Note, ...]:
        """The notes that stay but share a source or say much the same. A quote that reveals the fact is cut."""
        gone = {note.id for note in self._live if note.version in self.deleted}
        marks = [mark for transcript in transcripts for mark in transcript.marks]
        linked = {NoteRef(target).note_id for message, how, target in marks if how == "stated" and message in messages}
        linked |= {older for newer, older in lineage.links(self._live, "superseded") if newer in gone}
        removed_ids, present = messages | gone, {note.version for note in self._live}
        related = []
        for note in (note for note in self._notes if note.version not in self.deleted and not note.journal_day):
            is_linked = note.id in linked or not removed_ids.isdisjoint(lineage.ids_in(note, "sources"))
            if not (is_linked or (note.kind != "document" and self.facts.matches(note.body))):
                continue
            trim = self.trims.get(note.version) or Trim(note, note.body, {}, "")
            revealing = Reworded(self.facts, loosely=False)
            if fields := trimming.fields_without(note, revealing, ("quote", "cues", "entities")):
                self.trims[note.version] = replace(trim, fields={**trim.fields, **fields})
            if note.version in present and not trim.removed and "merged_into" not in note.fields:
                related.append(note)
        return tuple(related)

    def relink(self) -> None:
        """Point originals to their merged note's new text, or the messages behind its other facts would be hidden."""
        shortened = [trim for trim in self.trims.values() if trim.removed]
        moved = {str(trim.note.ref): NoteRef.of(trim.note.id, body_hash(trim.body)) for trim in shortened}
        for note in self._notes if moved else ():
            if (ref := moved.get(note.get("merged_into"))) and note.version not in self.deleted:
                trim = self.trims.get(note.version) or Trim(note, note.body, {}, "", is_relinked=True)
                self.trims[note.version] = replace(trim, fields={**trim.fields, "merged_into": ref})

    def _with_relatives(self, chosen: Sequence[Note]) -> list[Note]:
        """The chosen notes with their other versions, their twins, and the originals that they were merged from."""
        names, ids = {(note.path, note.id) for note in chosen}, {note.id for note in chosen}
        unmerged = {note.id for note in self._live if "merged_into" not in note.fields and note.status == "active"}
        links = [link for link in self._merged if link[1] not in unmerged]  # A merge may have been taken back.
        more = lineage.reach(ids | self._twins([note for note in chosen if _is_a_fact(note)]), links) - ids
        return [note for note in self._notes if (note.path, note.id) in names or note.id in more]

    def _twins(self, chosen: Sequence[Note]) -> set[str]:
        """The ids of memories with the very same words, or that a second clone learned from the same messages."""
        bodies = {note.body_hash for note in chosen if note.body}
        sizes = {len(note.body.split()) for note in chosen}  # quicker to compare than hashes
        memories = list(filter(_is_a_fact, self._live))
        twins = {note.id for note in memories if len(note.body.split()) in sizes and note.body_hash in bodies}
        sources = {source for note in chosen for source in note.get_list("sources")}
        siblings = [note for note in memories if _is_only_from(note, sources) and "merged_from" not in note.fields]
        return twins | {note.id for note in siblings if any(Facts([note.body]).matches(one.body) for one in chosen)}

    def _facts(self) -> Facts:
        """The sentences of the named notes. Documents are left out, since the user did not say what is in them."""
        own = [note for note in self._named.values() if note.kind != "document"]
        if not own:
            return Facts(())
        parts = [part for note in own for part in text.sentences(f"{note.body or note.name}\n{note.get('quote')}")]
        links = [(older, newer) for newer, older in lineage.links(self._live, "merged")]
        successors = lineage.reach({note.id for note in self._named.values()}, links)
        kept = "\n".join(note.body for note in self._live if note.id not in successors)
        return Facts(list(dict.fromkeys(parts))[:_MAX_FACTS], kept)
