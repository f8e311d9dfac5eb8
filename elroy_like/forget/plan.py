"""Forgetting, from a request to a commit.

`for_request` makes one plan, which the user sees, and `apply` commits exactly that. Notes are deleted or shortened, and
messages are blanked. `forgotten.jsonl` lists their ids, so that no import or older clone brings them back.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.forget import editing
from elroy_like.forget.finding import tracing, trimming
from elroy_like.forget.finding.matching import ExactText
from elroy_like.forget.finding.tracing import Targets, Traces
from elroy_like.forget.finding.trimming import Trim
from elroy_like.history import lineage
from elroy_like.index.catalogue import ConversationRow
from elroy_like.journal import entries
from elroy_like.journal.entries import JournalEntry
from elroy_like.memory import profile
from elroy_like.vault import changes, forgotten, notes, transcripts, writing
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.git.git_log import History
from elroy_like.vault.ids import MessageId
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace, with_one_scan

_NOUNS = {"memory": "memories", "agenda item": "agenda items", "document": "documents"}


class PlanGrewError(ElroyError):
    def __init__(self) -> None:
        super().__init__("The vault changed while you were asked, and more would go now. Nothing was forgotten yet.")


@dataclass(frozen=True)
class ForgetRequest:
    """What the user asked to forget, as the command line gives it."""

    ids: Sequence[str] = ()  # of notes, messages or conversations
    matching: str | None = None  # literal, in any case
    everything: bool = False
    related: bool = False
    inside_words: bool = False

    @property
    def literal(self) -> ExactText | None:
        if self.matching is not None and not self.matching.strip():
            raise ElroyError("The text to match is empty. Give some words, or use --all to forget everything.")
        return None if self.matching is None else ExactText([self.matching], not self.inside_words)


@dataclass(frozen=True)
class Removals:
    """What a forget removes from today's files, as the user is shown it. Falsy when empty."""

    notes: tuple[Note, ...]
    trims: tuple[Trim, ...]  # notes that keep their other facts
    messages: tuple[Message, ...]  # outside the conversations that go whole
    conversations: tuple[Transcript, ...]
    related: tuple[Note, ...]  # offered too: learned from the same messages, or replaced by a note that goes
    in_profile: frozenset[str]  # the ids of the affected notes that are in the profile

    def __bool__(self) -> bool:
        return bool(self.notes or self.trims or self.messages or self.conversations)

    @property
    def summary(self) -> str:
        """Such as "1 memory and 3 messages". It holds counts alone, since it becomes the commit's subject."""
        kinds = Counter(note.kind.replace("agenda", "agenda item") for note in self.notes)
        counts = [(kinds[kind], kind, plural) for kind, plural in _NOUNS.items()]
        counts += [(len(self.trims), "part of a note", "parts of notes")]
        counts += [(len(self.conversations), "conversation", ""), (len(self.messages), "message", "")]
        *most, last = [text.counted(*count) for count in counts if count[0]] or ["nothing"]
        return f"{', '.join(most)} and {last}" if most else last


@dataclass(frozen=True)
class ForgetPlan:
    """A forget that is ready to be shown and applied."""

    targets: Targets
    removals: Removals
    scope: frozenset[object]  # what the user agrees to; see `Traces.scope`
    edits: tuple[Edit, ...]  # each with the hash of the content that was read
    ids: frozenset[str]  # for `forgotten.jsonl`
    vault_state: object  # if this has changed by the time of applying, the plan is made again


@with_one_scan
def for_request(space: Workspace, request: ForgetRequest) -> ForgetPlan:
    targets = Targets(matcher=request.literal, everything=request.everything)
    plan = make(space, targets.with_items(_find(space, key) for key in request.ids))
    return with_related(space, plan) if request.related and plan.removals.related else plan


def with_related(space: Workspace, plan: ForgetPlan) -> ForgetPlan:
    return make(space, plan.targets.with_items(plan.removals.related))


@with_one_scan
def make(space: Workspace, targets: Targets) -> ForgetPlan:
    """Follow the targets to all that holds them, and work out the edits that remove it."""
    generation = space.catalogue.generation
    live, conversations = space.catalogue.notes(), _read_transcripts(space)
    findings = tracing.trace(space, targets, live, conversations, live)
    removals = describe(space, findings, conversations)

    edits = [changes.remove(note) for note in findings.deleted]
    edits += editing.for_trims(space, findings.trims, targets.matcher or findings.facts, live)
    edits += editing.new_ids_for_copies(space, findings.deleted, live, {edit.path for edit in edits})
    ids = {*findings.messages, *editing.own_ids(findings.deleted), *editing.import_keys(findings.deleted)}
    still_open = editing.open_conversations(space, findings.conversations)
    for transcript in removals.conversations:
        if transcript.id not in still_open:
            edits.append(Edit(transcript.path, None, files.digest((space.vault.root / transcript.path).read_bytes())))
            ids.add(transcript.id)
    for path in set(forgotten.conversations_among(space.vault, findings.messages)) - {edit.path for edit in edits}:
        content = (space.vault.root / path).read_bytes()
        if (left := forgotten.in_step(space.vault, path, content, findings.messages)) != content:
            edits.append(Edit(path, left, files.digest(content)))
    return ForgetPlan(
        targets, removals, findings.scope, tuple(edits), editing.without_covered(ids), (generation, still_open)
    )


@with_one_scan
def apply(space: Workspace, plan: ForgetPlan, actor: str = "user") -> Receipt:
    """Commit the plan. Raises `PlanGrewError` if the vault has changed so that more would go than the plan shows."""
    with space.vault.lock():
        conversations = [transcript.id for transcript in plan.removals.conversations]
        if plan.vault_state != (space.catalogue.generation, editing.open_conversations(space, conversations)):
            confirmed, plan = plan, make(space, plan.targets)
            if not plan.scope <= confirmed.scope:
                raise PlanGrewError
        if not plan.removals:
            raise ElroyError("Nothing matches, so nothing was forgotten. Look for it with: elroy-like recall")
        _require_undoable(space, plan.edits)
        forgotten.make_revertible(space.vault)
        edits = (forgotten.add(space.vault, plan.ids, space.today()), *plan.edits)
        return space.apply(Change("forget", f"Forget {plan.removals.summary}", edits, actor))


@with_one_scan
def describe(space: Workspace, findings: Traces, conversations: Sequence[Transcript]) -> Removals:
    """The findings as the user is shown them."""
    trimming.require_readable(findings.trims)
    partly = {MessageId(key).conversation for key in findings.messages} - findings.conversations
    spoken = [message for t in conversations if t.id in partly for message in t.messages if message.text]
    messages = tuple(m for m in spoken if m.id in findings.messages)
    whole = tuple(transcript for transcript in conversations if transcript.id in findings.conversations)
    trims = tuple(trim for trim in findings.trims if not trim.is_relinked)
    in_profile = frozenset(note.id for note in findings.notes if profile.belongs(space, note))
    return Removals(findings.deleted, trims, messages, whole, findings.related, in_profile)


def _find(space: Workspace, key: str) -> Note | Message | ConversationRow | JournalEntry:
    """The item with this id, even if a later change hides it from recall: it is still on disk."""
    try:
        return space.catalogue.resolve(key)
    except ElroyError:
        if entry := entries.with_id(space.catalogue.notes("memory"), key):
            return entry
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


def _require_undoable(space: Workspace, edits: Sequence[Edit]) -> None:
    if busy := space.vault.git.busy():
        unsaved = set(writing.uncommitted(space.vault, *notes.KINDS, "conversations"))
        if any(edit.path in unsaved for edit in edits):
            raise ElroyError(f"Nothing was forgotten: {busy}, so undo could not bring it back. Finish that first.")
