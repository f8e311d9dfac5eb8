"""Following a fact to every note that holds it. The same rules serve the files of today and their past versions."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Self

from elroy_like import text
from elroy_like.forget.finding import mentions, trimming
from elroy_like.forget.finding.matching import Facts, Reworded, Wording
from elroy_like.forget.finding.trimming import Trim
from elroy_like.history import lineage
from elroy_like.index.catalogue import ConversationRow
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.notes import Note, body_hash
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.workspace import Workspace

_MAX_FACTS = 300  # sentences that are looked for in other messages


@dataclass(frozen=True)
class Wanted:
    """What the user named."""

    notes: frozenset[tuple[str, str]] = frozenset()  # (path, id)
    messages: frozenset[str] = frozenset()
    conversations: frozenset[str] = frozenset()
    mentions: frozenset[str] = frozenset()  # messages that go without the memories learned from them
    wording: Wording | None = None
    everything: bool = False

    def with_items(self, items: Iterable[Note | Message | ConversationRow]) -> Self:
        listed = list(items)
        return replace(
            self,
            notes=self.notes | {(item.path, item.id) for item in listed if isinstance(item, Note)},
            messages=self.messages | {item.id for item in listed if isinstance(item, Message)},
            conversations=self.conversations | {item.id for item in listed if isinstance(item, ConversationRow)},
        )


@dataclass(frozen=True)
class Traces:
    """All that holds it."""

    going: tuple[Note, ...] = ()
    trims: tuple[Trim, ...] = ()  # notes that keep their other facts
    messages: frozenset[str] = frozenset()
    conversations: frozenset[str] = frozenset()
    related: tuple[Note, ...] = ()  # They stay, unless the user wants them gone too.
    facts: Facts = field(default_factory=lambda: Facts(()))

    @property
    def scope(self) -> frozenset[object]:
        """Each note by its path and content hash, and each message and conversation by its id."""
        cut = (*self.going, *(trim.note for trim in self.trims if not trim.is_relinked))
        return frozenset({*(note.version for note in cut), *self.messages, *self.conversations})


def trace(
    space: Workspace, wanted: Wanted, notes: Sequence[Note], transcripts: Sequence[Transcript], live: Sequence[Note]
) -> Traces:
    """`notes` may hold several versions of a note; `live` holds those that are in the vault now."""
    if wanted.everything:
        said = frozenset(message.id for transcript in transcripts for message in transcript.messages)
        return Traces(tuple(notes), (), said, frozenset(transcript.id for transcript in transcripts))
    named = wanted.messages | {m.id for each in transcripts if each.id in wanted.conversations for m in each.messages}
    tracer = _Tracer(notes, live, [n for n in notes if (n.path, n.id) in wanted.notes or _came_from(n, named)])
    tracer.cut_others(wanted.wording)
    tracer.keep_other_facts()
    tracer.take_duplicates()
    messages = mentions.find(space, tracer.fallen(wanted.wording), named | wanted.mentions, transcripts)
    related = tracer.find_related(messages, transcripts)
    tracer.relink()
    going, trims = tuple(tracer.going.values()), tuple(tracer.trims.values())
    return Traces(going, trims, messages, wanted.conversations, related, tracer.facts)


def _came_from(note: Note, messages: Set[str]) -> bool:
    sources = note.get_list("sources") if messages else []
    return bool(sources) and all(source in messages for source in sources)


class _Tracer:
    """Works out which notes go and which are cut, each by its version."""

    def __init__(self, notes: Sequence[Note], live: Sequence[Note], chosen: Sequence[Note]) -> None:
        self._notes = notes
        self._live = live
        self._merged = lineage.links(notes, "merged")
        self._named = {note.version: note for note in self._with_kin(chosen)}
        self.going = dict(self._named)
        self.trims: dict[tuple[str, str], Trim] = {}
        self.facts = self._facts()

    def cut_others(self, wording: Wording | None) -> None:
        """Notes that have the words, and notes that a merge joined with one that goes."""
        gone = {note.id for note in self._named.values()}
        heirs = lineage.reach(gone, [(older, newer) for newer, older in self._merged]) - gone
        # A merge joins notes that say much the same, so the other originals may hold the fact too.
        kin = lineage.reach(heirs, self._merged) - gone
        for note in (note for note in self._notes if note.version not in self._named):
            trim = trimming.trim(note, wording, "merged_from" in note.fields) if wording else None
            if not trim and note.id in kin:
                trim = trimming.trim(note, Reworded(self.facts, loosely=note.id in heirs), merged=True)
            if trim and trim.stays:
                self.trims[note.version] = trim
            elif trim:
                self.going[note.version] = note

    def keep_other_facts(self) -> None:
        """One sentence of a merged note may hold several facts. Those that stay come back in their originals' words."""
        originals = [note for note in self._notes if "merged_into" in note.fields and note.version not in self.going]
        bodies = {note.id: self.trims.get(note.version, note).body for note in originals}
        cut = [*self.going.values(), *(trim.note for trim in self.trims.values())]
        for note in (note for note in cut if "merged_from" in note.fields and note.version not in self._named):
            trim = self.trims.get(note.version) or Trim(note, "", {}, note.body)
            for body in (bodies[older] for newer, older in self._merged if newer == note.id and older in bodies):
                if not set(text.terms(body)) <= set(text.terms(trim.body)):
                    trim = replace(trim, body=f"{trim.body}\n{body}".strip())
            if trim.body and note.version in self.going:
                del self.going[note.version]
                described = ("title", "quote", "cues", "entities", "tags")
                trim = replace(trim, fields={key: None for key in described if key in note.fields})
            if note.version not in self.going:
                self.trims[note.version] = trim

    def take_duplicates(self) -> None:
        """A note that was archived in favour of one that goes whole says nothing more than that did."""
        archived = [note for note in self._notes if "merged_into" in note.fields and note.version not in self.going]
        refs = lineage.reach({n.ref for n in self.going.values()}, [(n.get("merged_into"), n.ref) for n in archived])
        for note in (note for note in archived if note.get("merged_into") in refs):
            self.going[note.version] = note
            self.trims.pop(note.version, None)

    def fallen(self, wording: Wording | None) -> mentions.Fallen:
        trims = [trim for trim in self.trims.values() if trim.removed]
        removed = [trim.removed for trim in trims] + [n.body for key, n in self.going.items() if key not in self._named]
        cut = Facts([part for words in removed for part in text.sentences(words)][:_MAX_FACTS] if wording else ())
        staying = {note.id for note in self._live if note.version not in self.going}
        return mentions.Fallen(tuple(self.going.values()), tuple(trims), staying, self.facts, cut, wording)

    def find_related(self, messages: Set[str], transcripts: Sequence[Transcript]) -> tuple[Note, ...]:
        """Notes from the same messages or notes, or that say much the same. They lose a quote that tells it."""
        gone = {note.id for note in self._live if note.version in self.going}
        marks = [mark for transcript in transcripts for mark in transcript.marks]
        linked = {NoteRef(target).note_id for said, how, target in marks if how == "stated" and said in messages}
        linked |= {older for newer, older in lineage.links(self._live, "superseded") if newer in gone}
        falling, present = messages | gone, {note.version for note in self._live}
        related = []
        for note in (note for note in self._notes if note.version not in self.going):
            is_linked = note.id in linked or not falling.isdisjoint(lineage.ids_in(note, "sources"))
            if not (is_linked or (note.kind != "document" and self.facts.within(note.body))):
                continue
            trim = self.trims.get(note.version) or Trim(note, note.body, {}, "")
            telling = Reworded(self.facts, loosely=False)
            if fields := trimming.fields_without(note, telling, ("quote", "cues", "entities")):
                self.trims[note.version] = replace(trim, fields={**trim.fields, **fields})
            if note.version in present and not trim.removed and "merged_into" not in note.fields:
                related.append(note)
        return tuple(related)

    def relink(self) -> None:
        """The messages that stated a merged note's other facts stay visible only while its originals point to it."""
        moved: dict[str, str] = {
            t.note.ref: NoteRef.of(t.note.id, body_hash(t.body)) for t in self.trims.values() if t.removed
        }
        for note in self._notes if moved else ():
            if (ref := moved.get(note.get("merged_into"))) and note.version not in self.going:
                trim = self.trims.get(note.version) or Trim(note, note.body, {}, "", is_relinked=True)
                self.trims[note.version] = replace(trim, fields={**trim.fields, "merged_into": ref})

    def _with_kin(self, chosen: Sequence[Note]) -> list[Note]:
        """With their other versions, the originals that they were merged from, and their twins."""
        names, ids = {(note.path, note.id) for note in chosen}, {note.id for note in chosen}
        apart = {note.id for note in self._live if "merged_into" not in note.fields and note.status == "active"}
        links = [link for link in self._merged if link[1] not in apart]  # A merge may have been taken back.
        more = lineage.reach(ids | self._twins([note for note in chosen if note.kind == "memory"]), links) - ids
        return [note for note in self._notes if (note.path, note.id) in names or note.id in more]

    def _twins(self, chosen: Sequence[Note]) -> set[str]:
        """Memories of the very same words, and those that a second clone learned from the same messages."""
        bodies = {note.body_hash for note in chosen if note.body}
        sizes = {len(note.body.split()) for note in chosen}  # quicker to compare than hashes
        memories = [note for note in self._live if note.kind == "memory"]
        twins = {note.id for note in memories if len(note.body.split()) in sizes and note.body_hash in bodies}
        sources = {source for note in chosen for source in note.get_list("sources")}
        siblings = [note for note in memories if _came_from(note, sources) and "merged_from" not in note.fields]
        return twins | {note.id for note in siblings if any(Facts([note.body]).within(each.body) for each in chosen)}

    def _facts(self) -> Facts:
        """Of memories and agenda items. A document's sentences are not things that the user said."""
        own = [note for note in self._named.values() if note.kind != "document"]
        if not own:
            return Facts(())
        parts = [part for note in own for part in text.sentences(f"{note.body or note.name}\n{note.get('quote')}")]
        links = [(older, newer) for newer, older in lineage.links(self._live, "merged")]
        heirs = lineage.reach({note.id for note in self._named.values()}, links)
        kept = "\n".join(note.body for note in self._live if note.id not in heirs)
        return Facts(list(dict.fromkeys(parts))[:_MAX_FACTS], kept)
