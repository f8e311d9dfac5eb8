"""Forgetting, as one commit that `undo` reverses: notes are removed or cut, and messages are hidden by their ids."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.index.catalogue import ConversationRow
from elroy_like.memory import profile
from elroy_like.memory.workspace import Workspace
from elroy_like.upkeep import lineage, tracing, trimming
from elroy_like.upkeep.tracing import Traces, Wanted
from elroy_like.upkeep.trimming import Trim
from elroy_like.upkeep.wording import Literal, Wording
from elroy_like.vault import changes, forgotten, history, notes, transcripts, visibility, writing
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.history import History
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.vault.writing import Receipt

_SHOWN = 30
_NOUNS = {"memory": "memories", "agenda item": "agenda items", "document": "documents"}


@dataclass(frozen=True)
class Forgetting:
    """What will go. It is false if that is nothing."""

    notes: Sequence[Note] = ()
    trims: Sequence[Trim] = ()  # notes that keep their other facts
    messages: Sequence[Message] = ()  # outside the conversations that go whole
    conversations: Sequence[Transcript] = ()
    related: Sequence[Note] = ()  # offered: learned from the same messages, or replaced by a note that goes
    in_profile: Collection[str] = ()
    wanted: Wanted = field(default_factory=Wanted)
    traces: Traces = field(default_factory=Traces)

    def __bool__(self) -> bool:
        return bool(self.notes or self.trims or self.messages or self.conversations)

    @property
    def summary(self) -> str:
        """In counts alone, since it becomes the commit's subject."""
        kinds = Counter(note.kind.replace("agenda", "agenda item") for note in self.notes)
        parts = [count(kinds[kind], kind, plural) for kind, plural in _NOUNS.items()]
        parts += [count(len(self.trims), "part of a note", "parts of notes")]
        parts += [count(len(self.conversations), "conversation"), count(len(self.messages), "message")]
        *most, last = [part for part in parts if not part.startswith("0 ")] or ["nothing"]
        return f"{', '.join(most)} and {last}" if most else last


def plan(
    space: Workspace, ids: Iterable[str] = (), matching: str | None = None, everything: bool = False
) -> Forgetting:
    """`ids` name notes, messages or conversations. `matching` is literal, in any case."""
    wanted = Wanted(wording=literal(matching), everything=everything)
    for each in ids:
        want(wanted, _find(space, each))
    return plan_for(space, wanted)


def _find(space: Workspace, key: str) -> Note | Message | ConversationRow:
    """What a later change hides from recall is still on disk, and can be forgotten too."""
    try:
        return space.catalogue.resolve(key)
    except ElroyError:
        found = lineage.find(space, History(space.vault), key)
        if isinstance(found, Note) or not (space.vault.root / found.path).is_file():
            raise
        return found


def plan_for(space: Workspace, wanted: Wanted) -> Forgetting:
    space.catalogue.refresh()
    live, said = space.catalogue.notes(), read_transcripts(space)
    traces = tracing.trace(wanted, live, said, live)
    return describe(space, wanted, traces, said, visibility.read_forgotten(space.vault))


def describe(
    space: Workspace, wanted: Wanted, traces: Traces, said: Sequence[Transcript], gone: Set[str]
) -> Forgetting:
    """Without the messages that are `gone` already."""
    touched = {key.rpartition("#")[0] for key in traces.messages}
    messages = [m for each in said if each.id in touched for m in each.messages if m.id in traces.messages and m.text]
    fresh = [message for message in messages if not visibility.is_forgotten(message.id, gone)]
    whole = [each for each in said if each.id in traces.conversations]
    loose = [message for message in fresh if message.id.rpartition("#")[0] not in traces.conversations]
    standing = {note.id for note in (*traces.going, *(t.note for t in traces.trims)) if profile.belongs(space, note)}
    trimming.require_readable(traces.trims)
    trims = [trim for trim in traces.trims if not trim.is_relinked]
    return Forgetting(traces.going, trims, loose, whole, traces.related, standing, wanted, traces)


def with_related(space: Workspace, forgetting: Forgetting) -> Forgetting:
    forgetting.wanted.notes.update((note.path, note.id) for note in forgetting.related)
    return plan_for(space, forgetting.wanted)


def apply(space: Workspace, forgetting: Forgetting, actor: str = "user") -> Receipt:
    if not forgetting:
        raise ElroyError("Nothing matches, so nothing was forgotten. Look for it with: elroy-like recall")
    with space.vault.lock():
        edits = [changes.remove(note) for note in forgetting.notes]
        edits += _trim_edits(space, forgetting.traces.trims, forgetting.wanted.wording or forgetting.traces.facts)
        edits += part_from_copies(space, forgetting.notes, forgetting.traces.live, {edit.path for edit in edits})
        ids = set(forgetting.traces.messages) | own_ids(forgetting.notes)
        for transcript in forgetting.conversations:
            place = space.vault.root / transcript.path
            if transcripts.is_open(space.vault, transcript.id):  # it goes on, without its past
                ids.update(message.id for message in transcripts.read(space.vault, transcript.path).messages)
            elif place.exists():
                edits.append(Edit(transcript.path, None, files.digest(place.read_bytes())))
                ids.add(transcript.id)
        ids = {key for key in ids if "#" not in key or key.rpartition("#")[0] not in ids}
        _require_undoable(space, edits)
        forgotten.make_revertible(space.vault)
        edits.insert(0, forgotten.add(space.vault, ids, space.today()))
        return space.apply(Change("forget", f"Forget {forgetting.summary}", tuple(edits), actor))


def preview(forgetting: Forgetting) -> list[str]:
    """A line for each thing that will go, up to a screenful of each kind."""

    def label(note: Note) -> str:
        return (
            "original"
            if "merged_into" in note.fields
            else note.kind
            if note.status in ("active", "open")
            else note.status
        )

    def about(note: Note) -> str:
        return f"({note.id}{', in the profile' * (note.id in forgetting.in_profile)})"

    def cut(trim: Trim) -> str:
        fields = [key for key in trim.fields if key != "merged_into"]
        lost = f"“{text.shorten(trim.removed, 80)}”" if trim.removed else f"words in its {', '.join(fields) or 'name'}"
        return f"{lost}, of a note that keeps “{text.shorten(trim.body, 80)}” {about(trim.note)}"

    roles = {"user": "you said", "assistant": "reply"}
    return [
        *_listed([(label(note), f"{text.shorten(note.title, 100)} {about(note)}") for note in forgetting.notes]),
        *_listed([("part", cut(trim)) for trim in forgetting.trims]),
        *_listed(
            [
                ("conversation", f"{each.id}, {count(len(each.messages), 'message')}")
                for each in forgetting.conversations
            ]
        ),
        *_listed([(roles.get(m.role, m.role), f"{text.shorten(m.text, 100)} ({m.id})") for m in forgetting.messages]),
    ]


def offer(forgetting: Forgetting) -> list[str]:
    rows = [(note.kind, f"{text.shorten(note.title, 100)} ({note.id})") for note in forgetting.related]
    return ["These came from the same messages, or are close to it:", *_listed(rows)]


def _listed(rows: Sequence[tuple[str, str]]) -> list[str]:
    more = [("", f"and {len(rows) - _SHOWN:,} more")] * (len(rows) > _SHOWN)
    return [f"  {text.shorten(label, 12):<12}  {words}" for label, words in (*rows[:_SHOWN], *more)]


def literal(matching: str | None) -> Literal | None:
    if matching is not None and not matching.strip():
        raise ElroyError("The text to match is empty. Give some words, or use --all to forget everything.")
    return None if matching is None else Literal([matching])


def want(wanted: Wanted, item: Note | Message | ConversationRow) -> None:
    if isinstance(item, Note):
        wanted.notes.add((item.path, item.id))
    else:
        (wanted.messages if isinstance(item, Message) else wanted.conversations).add(item.id)


def read_transcripts(space: Workspace) -> list[Transcript]:
    found = []
    for path, stamp in space.vault.scan().items():
        if history.is_transcript(path) and stamp != "link":
            with suppress(FileNotFoundError):
                found.append(transcripts.read(space.vault, path))
    return sorted(found, key=lambda transcript: PurePosixPath(transcript.path).name)


def own_ids(going: Iterable[Note]) -> set[str]:
    """An id that comes from a path is not kept: it would hide any later note of that name, and it is a name's hash."""
    return {note.id for note in going if note.id != notes.id_from_path(note.path)}


def part_from_copies(
    space: Workspace, going: Sequence[Note], live: Sequence[Note], changing: Collection[str]
) -> list[Edit]:
    """A note that began as a copy has the same id in its file, and would be hidden along with the original."""
    ids = own_ids(going)
    copies = [note for note in live if note.get("id") in ids]
    plans = [
        changes.revise(space.vault.root, note, space.now(), {"id": note.id})
        for note in copies
        if note.path not in changing and note.id not in ids
    ]
    return [edit for each in plans for edit in each.edits]


def _trim_edits(space: Workspace, trims: Sequence[Trim], wording: Wording) -> list[Edit]:
    edits = []
    taken = set(space.vault.scan()) if trims else set()
    for trim in trims:
        note = trim.note
        content = trim.applied(space.vault.locate(note.path).read_bytes())
        path = trimming.fresh_name(note.path, content, wording, taken)
        taken.add(path)
        edits += (
            [Edit(path, content, note.digest)] if path == note.path else [Edit(path, content), changes.remove(note)]
        )
    return edits


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _require_undoable(space: Workspace, edits: Sequence[Edit]) -> None:
    if busy := space.vault.git.busy():
        unsaved = set(writing.uncommitted(space.vault, *notes.KINDS, "conversations"))
        if any(edit.path in unsaved for edit in edits):
            raise ElroyError(f"Nothing was forgotten: {busy}, so undo could not bring it back. Finish that first.")
