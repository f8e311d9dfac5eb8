"""A run of learning: its options, its result, and what its steps share."""

from dataclasses import dataclass, field

from elroy_like.errors import ElroyError
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.learn.placing import Planner
from elroy_like.vault.changes import Change
from elroy_like.vault.notes import Note
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace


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
