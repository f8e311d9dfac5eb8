"""One round of the nightly clean-up: which notes it may touch, its caps, and its commits."""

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
class NightlyStep:
    kind: str  # learned, merged, superseded, review, expired or unused
    change: Change
    receipt: Receipt | None  # None in a dry run


class Cleanup:
    def __init__(self, space: Workspace, run: str, dry_run: bool, spared: Set[str] = frozenset()) -> None:
        self.space = space
        self.run = run
        self.dry_run = dry_run
        self.steps: list[NightlyStep] = []
        self.judges = Judges(space)  # its count of calls is that of the whole round
        self.notes: dict[str, Note] = {}  # the active memories, expired ones included
        self.absorbed: dict[str, list[Note]] = defaultdict(list)  # by a note's id, those merged into it
        self._archived_ids: set[str] = set()
        # These four hold stamps. A stamp names a note or a conversation as it reads now.
        self.seen: set[str] = set()  # dealt with, in this round or an earlier one
        self.put_off: dict[str, date] = {}  # not to be tried again on that day
        self.present: set[str] = set()  # still in the vault
        self.waiting: set[str] = set()  # present, and not yet seen
        self.outage: ElroyError | None = None
        self._spared = spared  # paths that this round must not write to
        self.retired_by_learning = 0  # These count against the same cap on changes.
        self._changed: set[str] = set()
        self._most_changed = store.most_changed_at_once(0)
        self.deadline = time.monotonic() + MAX_SECONDS

    def read_notes(self) -> None:
        found = self.space.catalogue.notes("memory", ["active", "archived"])
        self.notes = {note.id: note for note in found if note.status == "active" and not note.journal_day}
        for note in (note for note in found if note.status == "archived"):
            self._archived_ids.add(note.get("id"))
            self.absorbed[note.merged_into].append(note)
        self._most_changed = store.most_changed_at_once(len(self.notes))

    def unseen(self, stamps: Iterable[str]) -> list[str]:
        """The stamps that this round should look at. They count as waiting until they are settled."""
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

    def may_touch(self, note: Note) -> bool:
        return note.id in self.notes and not note.problem and note.path not in self._spared

    def has_time(self) -> bool:
        interface.raise_if_interrupted()
        return time.monotonic() < self.deadline

    def may_call(self) -> bool:
        return self.judges.calls < MAX_CALLS and self.has_time()

    def may_change_another(self) -> bool:
        return self.retired_by_learning + len(self._changed) < self._most_changed and self.has_time()

    @cached_property
    def overruled(self) -> set[NoteChange]:
        """The earlier changes and proposals whose note is active now: the user reverted them, or has not agreed."""
        done = automatic_changes.recorded(self.space)
        # A new file takes the id of an archived one that had the same path and no id of its own.
        return {change for change in done if change.note in self.notes and change.note not in self._archived_ids}

    def commit(
        self,
        kind: str,
        subject: str,
        plan: Callable[[], Sequence[Edit]],
        done: Sequence[NoteChange],
        depends_on: Sequence[Note] = (),
        capped: bool = True,
    ) -> bool:
        """Plan and commit one change, unless a note that it depends on was edited. Returns whether it was made."""
        interface.raise_if_interrupted()
        trailers = automatic_changes.trailers(done)
        try:
            with self.space.vault.lock():
                for note in depends_on:
                    place = self.space.vault.root / note.path
                    if not place.is_file() or files.digest(place.read_bytes()) != note.digest:
                        raise changes.conflict(note.path)
                change = Change("nightly", subject, tuple(plan()), "nightly", self.run, trailers=trailers)
                self.steps.append(NightlyStep(kind, change, None if self.dry_run else self.space.apply(change)))
        except ElroyError as error:
            self.space.reporter.notice(str(error))
            return False
        self._changed.update(item.note for item in done if capped)
        if kind == "review":
            self.overruled.update(done)
            if not self.dry_run:
                revised = [notes.parse(edit.path, edit.content or b"", self.space.today()) for edit in change.edits]
                self.notes |= {note.id: note for note in revised}
            return True
        for item in done:
            retired = self.notes.pop(item.note)
            if item.verb == "merged":
                self.absorbed[item.detail] += [retired, *self.absorbed[retired.id]]
        return True
