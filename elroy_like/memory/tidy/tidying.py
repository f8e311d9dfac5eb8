"""One round of tidying: which notes it may touch, its caps, and its commits."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TypeVar

from elroy_like import files
from elroy_like.errors import ElroyError, ModelError, is_outage
from elroy_like.memory import automatic_changes, store
from elroy_like.memory.automatic_changes import NoteChange
from elroy_like.memory.checks.judges import Judges
from elroy_like.models import interface
from elroy_like.vault import changes, notes
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.notes import Note
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

MAX_CALLS = 1500
MAX_SECONDS = 30 * 60
T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    kind: str  # learned, merged, superseded, review, expired or unused
    change: Change
    receipt: Receipt | None  # None in a dry run


class Tidying:
    def __init__(self, space: Workspace, run: str, dry_run: bool, spared: Set[str] = frozenset()) -> None:
        self.space = space
        self.run = run
        self.dry_run = dry_run
        self.steps: list[Step] = []
        self.judges = Judges(space)  # its count of calls is that of the whole round
        self.notes: dict[str, Note] = {}  # the active memories, expired ones included
        self.absorbed: dict[str, list[Note]] = defaultdict(list)  # by a note's id, those merged into it
        self._archived_ids: set[str] = set()
        # A stamp names a note or a conversation as it reads now.
        self.seen: set[str] = set()
        self.put_off: dict[str, date] = {}
        self.present: set[str] = set()
        self.waiting: set[str] = set()
        self.outage: ElroyError | None = None
        self._spared = spared  # paths that this round must not write to
        self.retired_by_learning = 0  # They count against the same cap.
        self._changed: set[str] = set()
        self._room = store.most_changed_at_once(0)
        self.deadline = time.monotonic() + MAX_SECONDS

    def read_notes(self) -> None:
        found = self.space.catalogue.notes("memory", ["active", "archived"])
        self.notes = {note.id: note for note in found if note.status == "active"}
        for note in (note for note in found if note.status == "archived"):
            self._archived_ids.add(note.get("id"))
            self.absorbed[note.merged_into].append(note)
        self._room = store.most_changed_at_once(len(self.notes))

    def unseen(self, stamps: Iterable[str]) -> list[str]:
        """Those that this round should look at. They count as waiting until they are settled."""
        listed = list(stamps)
        self.present.update(listed)
        self.waiting.update(stamp for stamp in listed if stamp not in self.seen)
        return [stamp for stamp in listed if stamp not in self.seen and stamp not in self.put_off]

    def settle(self, stamps: Iterable[str]) -> None:
        for stamp in stamps:
            self.seen.add(stamp)
            self.waiting.discard(stamp)

    def ask(self, call: Callable[[], T]) -> T:
        """Do work that calls the model. After an outage the rest fail at once: each would wait for its own time-out."""
        if self.outage:
            raise self.outage
        try:
            return call()
        except ModelError as error:
            self.outage = error if is_outage(error) else None
            raise

    def is_free(self, note: Note) -> bool:
        return note.id in self.notes and not note.problem and note.path not in self._spared

    def has_time(self) -> bool:
        interface.raise_if_interrupted()
        return time.monotonic() < self.deadline

    def may_call(self) -> bool:
        return self.judges.calls < MAX_CALLS and self.has_time()

    def may_change(self, count: int) -> bool:
        return self.retired_by_learning + len(self._changed) + count <= self._room and self.has_time()

    @cached_property
    def overruled(self) -> set[NoteChange]:
        """What was done or proposed before to a note that is active now: the user reverted it, or has not agreed."""
        done = automatic_changes.recorded(self.space)
        # A new file takes the id of an archived one that had the same path and no id of its own.
        return {each for each in done if each.note in self.notes and each.note not in self._archived_ids}

    def land(
        self,
        kind: str,
        subject: str,
        plan: Callable[[], Sequence[Edit]],
        done: Sequence[NoteChange],
        resting_on: Sequence[Note] = (),
        capped: bool = True,
    ) -> bool:
        """Plan and commit one change, if the notes that it rests on still read as they did. If not, go on without."""
        interface.raise_if_interrupted()
        trailers = automatic_changes.trailers(done)
        try:
            with self.space.vault.lock():
                for note in resting_on:
                    place = self.space.vault.root / note.path
                    if not place.is_file() or files.digest(place.read_bytes()) != note.digest:
                        raise changes.conflict(note.path)
                change = Change("nightly", subject, tuple(plan()), "nightly", self.run, trailers=trailers)
                self.steps.append(Step(kind, change, None if self.dry_run else self.space.apply(change)))
        except ElroyError as error:
            self.space.reporter.notice(str(error))
            return False
        self._changed.update(each.note for each in done if capped)
        if kind == "review":
            self.overruled.update(done)
            for edit in () if self.dry_run else change.edits:
                asking = notes.parse(edit.path, edit.content or b"", self.space.today())
                self.notes[asking.id] = asking
            return True
        for each in done:
            retired = self.notes.pop(each.note)
            if each.verb == "merged":
                self.absorbed[each.detail] += [retired, *self.absorbed[retired.id]]
        return True
