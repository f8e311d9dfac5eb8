"""Near duplicates and contradictions, looked for around the notes that changed since the last run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import permutations

from elroy_like.errors import ModelError, UnreadableError, is_outage
from elroy_like.memory import superseding
from elroy_like.memory.automatic_changes import NoteChange
from elroy_like.memory.checks import privacy, similar
from elroy_like.memory.reconciling import ENDING, Finding, reconcile
from elroy_like.memory.store import stamp_of, stated_at, subject
from elroy_like.memory.tidy import duplicates
from elroy_like.memory.tidy.cleanup import Cleanup
from elroy_like.models.learning import Relation
from elroy_like.vault import changes
from elroy_like.vault.notes import Note

_MOST_FAILURES_IN_A_ROW = 3


class _CappedError(Exception):
    """The round has reached one of its caps."""


def consolidate(cleanup: Cleanup) -> None:
    """Merge near duplicates and settle contradictions. Raises ModelError if the model failed."""
    today = cleanup.space.today()
    live = [note for note in cleanup.notes.values() if note.status_on(today) == "active"]
    stamps = {stamp_of(note): note for note in live if similar.is_comparable(note) and not similar.is_long(note)}
    # The latest first, so that today's notes do not wait behind the backlog of a large import.
    changed = [stamps[stamp] for stamp in cleanup.unseen(stamps)]
    changed.sort(key=partial(_modified_at, cleanup), reverse=True)
    if len(live) < 2:
        cleanup.settle(stamps)
    elif changed:
        _Consolidation(cleanup, live).compare_all(changed)


def _modified_at(cleanup: Cleanup, note: Note) -> float:
    try:
        return (cleanup.space.vault.root / note.path).stat().st_mtime
    except OSError:
        return 0


class _Consolidation:
    def __init__(self, cleanup: Cleanup, live: Sequence[Note]) -> None:
        self._cleanup = cleanup
        self._space = cleanup.space
        self._judges = cleanup.judges
        self._neighbours = similar.Neighbours(self._space, live)
        self._compared: set[frozenset[str]] = set()  # pairs of ids
        self._failure: ModelError | None = None
        self._failures = 0  # in a row

    def compare_all(self, changed: Sequence[Note]) -> None:
        cleanup = self._cleanup
        with suppress(_CappedError), self._space.reporter.progress("Comparing", len(changed)) as advance:
            for note in changed:
                if self._failures >= _MOST_FAILURES_IN_A_ROW or not cleanup.may_call():
                    break
                if cleanup.may_touch(note):
                    self._attempt(cleanup.notes[note.id])
                advance(1)
        cleanup.settle(stamp_of(note) for note in changed if note.id not in cleanup.notes)
        if self._failure:
            raise self._failure

    def _attempt(self, note: Note) -> None:
        try:
            self._cleanup.ask(partial(self._compare_with_neighbours, note))
        except ModelError as error:
            self._failure = error
            self._failures = _MOST_FAILURES_IN_A_ROW if is_outage(error) else self._failures + 1
            if isinstance(error, UnreadableError):
                self._cleanup.put_off[stamp_of(note)] = self._space.today()
        else:
            self._failures = 0
            self._cleanup.settle([stamp_of(note)])

    def _compare_with_neighbours(self, note: Note) -> None:
        if privacy.look_secret(self._space, [note.body]) == [True]:
            return
        others = [
            other.id for other, _ in self._neighbours.of(note) if frozenset((note.id, other.id)) not in self._compared
        ]
        pairs = [self._newer_first(*pair) for key in others if (pair := self._current(note.id, key))]
        pairs = [(new, old) for new, old in pairs if not similar.is_long(new)]
        pairs = [(new, old) for new, old in pairs if self._can_conflict(new, old) or duplicates.are_alike(new, old)]
        for (new, old), finding in zip(pairs, reconcile(self._judges, pairs), strict=True):
            pair = self._current(new.id, old.id)
            if not pair or (pair[0].body, pair[1].body) != (new.body, old.body):
                continue
            if finding.relation in ENDING and self._can_conflict(*pair):
                self._settle_conflict(pair[0], replace(finding, old=pair[1]))
            elif finding.relation in (Relation.KNOWN, Relation.EXTENDS):
                self._merge(*pair, finding.relation)
        self._compared.update(frozenset((note.id, key)) for key in others)

    def _merge(self, new: Note, old: Note, relation: Relation) -> None:
        """Merge two notes of which one says all that the other does. That one stays, word for word."""
        if not duplicates.are_alike(new, old):
            return
        fuller = old if relation is Relation.KNOWN else new
        for keeper, other in permutations(duplicates.best_first(self._cleanup, [new, old])):
            if duplicates.can_replace(self._cleanup, keeper, other) and (
                keeper is fuller or self._says_all(keeper, other)
            ):
                self._require_room()
                if duplicates.merge_into(self._cleanup, keeper, [other]):
                    self._neighbours.remove(other)
                return

    def _says_all(self, whole: Note, part: Note) -> bool:
        return not similar.is_long(part) and reconcile(self._judges, [(part, whole)])[0].relation is Relation.KNOWN

    def _can_conflict(self, new: Note, old: Note) -> bool:
        both_ways = {NoteChange("superseded", old.id, new.id), NoteChange("superseded", new.id, old.id)}
        is_settled = bool(both_ways & self._cleanup.overruled) or old.id in new.get_list("conflicts_with")
        is_twin = old.body_hash == new.body_hash
        return not (is_settled or is_twin) and superseding.can_end(new, old) and duplicates.is_same_subject(old, new)

    def _settle_conflict(self, new: Note, finding: Finding) -> None:
        self._require_room()
        space, old, until = self._space, finding.old, self._last_stated(new)
        is_ordered = self._last_stated(old) < until <= space.now() and all(map(superseding.is_dated, (old, new)))
        ending = superseding.decide(space, new, finding, "" if is_ordered else superseding.UNCLEAR_ORDER)
        done = [NoteChange("superseded", old.id, new.id)]
        if ending.objection:
            ask = partial(changes.revise, space.vault.root, new, space.now(), superseding.review_fields(new, [ending]))
            self._cleanup.commit("review", subject("For review", new), lambda: ask().edits, done, [old, new])
        else:
            plan = partial(superseding.edits, space, ending, new, until.date())
            if self._cleanup.commit("superseded", subject("Supersede", new, was=old), plan, done, [new]):
                self._neighbours.remove(old)

    def _newer_first(self, one: Note, other: Note) -> tuple[Note, Note]:
        old, new = sorted((one, other), key=lambda note: (self._last_stated(note), note.id))
        return new, old

    def _last_stated(self, note: Note) -> datetime:
        """When the fact was last given. A duplicate that was merged into a note shows that it held on its day."""
        family = (note, *self._cleanup.absorbed.get(note.id, ()))
        return max(stated_at(self._space, member) for member in family)

    def _current(self, one_id: str, other_id: str) -> tuple[Note, Note] | None:
        """Two notes as they are now, or None if this round has retired one or must not touch it."""
        one, other = self._cleanup.notes.get(one_id), self._cleanup.notes.get(other_id)
        return (one, other) if one and other and all(map(self._cleanup.may_touch, (one, other))) else None

    def _require_room(self) -> None:
        if not self._cleanup.may_change_another():
            raise _CappedError
