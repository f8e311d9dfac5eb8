"""A forget: one plan, which is shown and then applied as one commit. Notes go or are cut, and messages are hidden."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.forget.finding import tracing, trimming
from elroy_like.forget.finding.matching import Literal, Wording
from elroy_like.forget.finding.tracing import Traces, Wanted
from elroy_like.forget.finding.trimming import Trim
from elroy_like.history import lineage
from elroy_like.index.catalogue import ConversationRow
from elroy_like.memory import profile
from elroy_like.vault import changes, forgotten, notes, transcripts, visibility, writing
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.git.git_log import History
from elroy_like.vault.ids import MessageId, is_message_id
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace, with_one_scan

_NOUNS = {"memory": "memories", "agenda item": "agenda items", "document": "documents"}


class GrownError(ElroyError):
    def __init__(self) -> None:
        super().__init__("The vault changed while you were asked, and more would go now. Nothing was forgotten yet.")


@dataclass(frozen=True)
class Request:
    """As it is typed."""

    ids: Sequence[str] = ()  # of notes, messages or conversations
    matching: str | None = None  # literal, in any case
    everything: bool = False
    related: bool = False
    whole_words: bool = False

    @property
    def literal(self) -> Literal | None:
        if self.matching is not None and not self.matching.strip():
            raise ElroyError("The text to match is empty. Give some words, or use --all to forget everything.")
        return None if self.matching is None else Literal([self.matching], self.whole_words)


@dataclass(frozen=True)
class Losses:
    """What goes of the files of today, as the user is shown it. Falsy when empty."""

    notes: tuple[Note, ...]
    trims: tuple[Trim, ...]  # notes that keep their other facts
    messages: tuple[Message, ...]  # outside the conversations that go whole
    conversations: tuple[Transcript, ...]
    related: tuple[Note, ...]  # offered: learned from the same messages, or replaced by a note that goes
    in_profile: frozenset[str]
    longer_words: tuple[str, ...]  # that the text matches only a part of

    def __bool__(self) -> bool:
        return bool(self.notes or self.trims or self.messages or self.conversations)

    @property
    def summary(self) -> str:
        """In counts alone, since it becomes the commit's subject."""
        kinds = Counter(note.kind.replace("agenda", "agenda item") for note in self.notes)
        counts = [(kinds[kind], kind, plural) for kind, plural in _NOUNS.items()]
        counts += [(len(self.trims), "part of a note", "parts of notes")]
        counts += [(len(self.conversations), "conversation", ""), (len(self.messages), "message", "")]
        *most, last = [text.counted(*each) for each in counts if each[0]] or ["nothing"]
        return f"{', '.join(most)} and {last}" if most else last


@dataclass(frozen=True)
class Plan:
    wanted: Wanted
    losses: Losses
    scope: frozenset[object]
    edits: tuple[Edit, ...]  # each with the hash of the content that was read
    ids: frozenset[str]  # for `forgotten.jsonl`
    state: object  # of the vault when it was made


@with_one_scan
def for_request(space: Workspace, request: Request) -> Plan:
    wanted = Wanted(wording=request.literal, everything=request.everything)
    plan = make(space, wanted.with_items(_find(space, key) for key in request.ids))
    return with_related(space, plan) if request.related and plan.losses.related else plan


def with_related(space: Workspace, plan: Plan) -> Plan:
    return make(space, plan.wanted.with_items(plan.losses.related))


@with_one_scan
def make(space: Workspace, wanted: Wanted) -> Plan:
    generation, live, said = space.catalogue.generation, space.catalogue.notes(), _read_transcripts(space)
    traces = tracing.trace(space, wanted, live, said, live)
    losses = describe(space, wanted.wording, traces, said, visibility.read_forgotten(space.vault))
    edits = [changes.remove(note) for note in traces.going]
    edits += _trim_edits(space, traces.trims, wanted.wording or traces.facts, live)
    edits += part_from_copies(space, traces.going, live, {edit.path for edit in edits})
    ids = set(traces.messages) | own_ids(traces.going)
    still_open = open_conversations(space, traces.conversations)  # They go on, without their past.
    for transcript in (each for each in losses.conversations if each.id not in still_open):
        edits.append(Edit(transcript.path, None, files.digest((space.vault.root / transcript.path).read_bytes())))
        ids.add(transcript.id)
    return Plan(wanted, losses, traces.scope, tuple(edits), without_covered(ids), (generation, still_open))


@with_one_scan
def apply(space: Workspace, plan: Plan, actor: str = "user") -> Receipt:
    """Raises GrownError if the vault has changed so that more would go than the plan shows."""
    with space.vault.lock():
        conversations = [transcript.id for transcript in plan.losses.conversations]
        if plan.state != (space.catalogue.generation, open_conversations(space, conversations)):
            confirmed, plan = plan, make(space, plan.wanted)
            if not plan.scope <= confirmed.scope:
                raise GrownError
        if not plan.losses:
            raise ElroyError("Nothing matches, so nothing was forgotten. Look for it with: elroy-like recall")
        _require_undoable(space, plan.edits)
        forgotten.make_revertible(space.vault)
        edits = (forgotten.add(space.vault, plan.ids, space.today()), *plan.edits)
        return space.apply(Change("forget", f"Forget {plan.losses.summary}", edits, actor))


def describe(
    space: Workspace, wording: Wording | None, traces: Traces, said: Sequence[Transcript], gone: Set[str]
) -> Losses:
    """Without the messages that are `gone` already."""
    trimming.require_readable(traces.trims)
    touched = {MessageId(key).conversation for key in traces.messages} - traces.conversations
    messages = [m for each in said if each.id in touched for m in each.messages if m.id in traces.messages and m.text]
    loose = tuple(message for message in messages if not visibility.is_forgotten(message.id, gone))
    whole = tuple(each for each in said if each.id in traces.conversations)
    trims = tuple(trim for trim in traces.trims if not trim.is_relinked)
    cut = [*traces.going, *(trim.note for trim in traces.trims)]
    standing = frozenset(note.id for note in cut if profile.belongs(space, note))
    texts = [*(f"{note.name} {note.body} {note.details}" for note in cut), *(message.text for message in loose)]
    longer = [word for each in texts for word in wording.longer_words(each)] if isinstance(wording, Literal) else []
    return Losses(traces.going, trims, loose, whole, traces.related, standing, tuple(dict.fromkeys(longer)))


def open_conversations(space: Workspace, ids: Iterable[str]) -> frozenset[str]:
    return frozenset(key for key in ids if transcripts.is_open(space.vault, key))


def without_covered(ids: Set[str]) -> frozenset[str]:
    """A conversation's id stands for its messages too."""
    return frozenset(key for key in ids if not is_message_id(key) or MessageId(key).conversation not in ids)


def own_ids(going: Iterable[Note]) -> set[str]:
    """An id that comes from a path is not kept: it would hide any later note of that name, and it is a name's hash."""
    return {note.id for note in going if note.id != notes.id_from_path(note.path)}


def part_from_copies(
    space: Workspace, going: Sequence[Note], live: Sequence[Note], changing: Collection[str]
) -> list[Edit]:
    """A note that began as a copy has the same id in its file, and would be hidden along with the original."""
    ids = own_ids(going)
    copies = [note for note in live if note.get("id") in ids and note.path not in changing and note.id not in ids]
    plans = [changes.revise(space.vault.root, note, space.now(), {"id": note.id}) for note in copies]
    return [edit for each in plans for edit in each.edits]


def _find(space: Workspace, key: str) -> Note | Message | ConversationRow:
    """What a later change hides from recall is still on disk, and can be forgotten too."""
    try:
        return space.catalogue.resolve(key)
    except ElroyError:
        found = lineage.find(space, History(space.vault), key)
        if isinstance(found, Note) or not (space.vault.root / found.path).is_file():
            raise
        return found


def _read_transcripts(space: Workspace) -> list[Transcript]:
    found = []
    for path in space.catalogue.transcript_paths():
        with suppress(FileNotFoundError):
            found.append(transcripts.read(space.vault, path))
    return sorted(found, key=lambda transcript: PurePosixPath(transcript.path).name)


def _trim_edits(space: Workspace, trims: Sequence[Trim], wording: Wording, live: Sequence[Note]) -> list[Edit]:
    edits = []
    taken = {note.path for note in live}
    for trim in trims:
        note = trim.note
        content = trim.applied(space.vault.locate(note.path).read_bytes())
        taken.add(path := trimming.fresh_name(note.path, content, wording, taken))
        if path == note.path:
            edits.append(Edit(path, content, note.digest))
        else:
            edits += [Edit(path, content), changes.remove(note)]
    return edits


def _require_undoable(space: Workspace, edits: Sequence[Edit]) -> None:
    if busy := space.vault.git.busy():
        unsaved = set(writing.uncommitted(space.vault, *notes.KINDS, "conversations"))
        if any(edit.path in unsaved for edit in edits):
            raise ElroyError(f"Nothing was forgotten: {busy}, so undo could not bring it back. Finish that first.")
