"""What a run of learning starts from: its options, what its steps share, and the messages that it has yet to read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from elroy_like.errors import ElroyError
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.learn import excerpts, outcomes
from elroy_like.memory.learn.outcomes import Result
from elroy_like.memory.learn.placing import Planner
from elroy_like.vault import transcripts
from elroy_like.vault.changes import Change
from elroy_like.vault.notes import Note
from elroy_like.vault.records import ImportRecord, LearnedRecord, MessageRecord, RelearnRecord
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace, with_one_scan

_CALLS_A_BATCH = 2  # one to learn, and one to reconcile


@dataclass(frozen=True)
class Options:
    run: str | None = None  # an id for all the commits, so that one undo reverses them; by default one a conversation
    dry_run: bool = False
    max_calls: int | None = None  # This and the deadline, a `time.monotonic` value, are checked between batches.
    deadline: float | None = None
    retries: bool = False  # whether messages that were set aside are tried again
    rereads: bool = False  # whether messages that were read are read again
    commits_records: bool = True  # False if the caller commits the conversations afterwards


@dataclass
class Learned:
    changes: list[Change] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)  # none in a dry run
    notes: list[Note] = field(default_factory=list)  # one for each change
    set_aside: list[str] = field(default_factory=list)  # the ids of the messages that failed
    calls: int = 0
    retired: int = 0  # how many of the memories from before the run it retired
    finished: bool = True  # False if a cap or a failure left messages for a later run
    failure: ElroyError | None = None


@dataclass
class RunState:
    space: Workspace
    options: Options
    judges: Judges
    learned: Learned = field(default_factory=Learned)
    has_appended: bool = False  # whether it added records to a transcript
    failures_in_a_row: int = 0
    _planner: Planner | None = None

    @property
    def planner(self) -> Planner:
        """The planner is made on first use, since it reads every memory."""
        self._planner = self._planner or Planner(self.judges)
        return self._planner

    @property
    def retired(self) -> int:
        return self._planner.retired if self._planner else 0

    def reload_memories(self) -> None:
        self._planner = Planner(self.judges, self.retired)


@dataclass(frozen=True)
class Unread:
    transcript: Transcript
    visible: list[Message]  # all of the conversation that is not hidden
    messages: list[Message]  # the user's unread messages


@with_one_scan
def unread(
    space: Workspace, paths: Sequence[str] | None, options: Options, with_imported: bool = False
) -> list[Unread]:
    """The unread messages of these conversations, or of all. Imported messages count only `with_imported`.

    The oldest conversation is first, so that later facts supersede earlier ones. Those that failed before come last.
    """
    hidden = space.catalogue.hidden()
    found, finished = {}, {}
    stamps = space.catalogue.unlearned() if paths is None else dict.fromkeys(paths, "")
    for path, stamp in stamps.items():
        try:
            transcript = transcripts.read(space.vault, path)
        except FileNotFoundError:
            continue
        left = {message.local_id for message in transcript.messages if message.role == "user" and message.text.strip()}
        if not options.rereads:
            left -= outcomes.read_messages(transcript)
        if not with_imported and transcript.of_type(ImportRecord):  # What a hook added later is not imported.
            left -= {record.id for record in transcript.of_type(MessageRecord) if not record.hook}
        if not left:
            finished[path] = stamp
        failed = outcomes.with_result(transcript, Result.FAILED)
        if not options.retries:
            left -= failed
        visible = excerpts.spoken(transcript, hidden)
        if messages := [message for message in visible if message.role == "user" and message.local_id in left]:
            order = (messages[0].local_id in failed, excerpts.said_at(space, transcript, messages[0]), path)
            found[order] = Unread(transcript, visible, messages)
    if paths is None:
        space.catalogue.set_learned(finished)
    return [found[order] for order in sorted(found)]


def estimate(space: Workspace, paths: Sequence[str] | None, rereads: bool = False) -> tuple[int, int]:
    """How many messages `learn` would read, and about how many model calls that takes."""
    backlog = unread(space, paths, Options(retries=True, rereads=rereads), with_imported=paths is not None)
    count = sum(len(waiting.messages) for waiting in backlog)
    batches = sum(len(list(excerpts.batches(waiting.messages, excerpts.window_of(space)))) for waiting in backlog)
    return count, _CALLS_A_BATCH * batches


def start_over(space: Workspace, paths: Sequence[str]) -> None:
    """Mark these conversations as unread. If a run is cut off, the next goes on with them."""
    for path in paths:
        transcripts.append(space.vault, path, RelearnRecord())


def learned_from(space: Workspace) -> list[str]:
    """The paths of the conversations that are not imported, or that were learned from all the same."""
    found = [transcripts.read(space.vault, row.path) for row in space.catalogue.conversations()]
    return [log.path for log in found if log.of_type(LearnedRecord) or not log.of_type(ImportRecord)]
