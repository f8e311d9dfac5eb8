"""Near duplicates and contradictions, looked for around the notes that changed since the last run."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from elroy_like import text
from elroy_like.errors import ModelError, UnreadableError, is_outage
from elroy_like.memory import superseding
from elroy_like.memory.automatic_changes import NoteChange
from elroy_like.memory.checks import names_and_numbers, screening, similar
from elroy_like.memory.checks.judges import Verdict
from elroy_like.memory.store import stamp_of, subject
from elroy_like.memory.tidy import duplicates
from elroy_like.memory.tidy.tidying import Tidying
from elroy_like.vault import changes
from elroy_like.vault.notes import Note

_PATIENCE = 3  # notes in a row for which the model fails


class _CappedError(Exception):
    """The round has reached one of its caps."""


def consolidate(tidying: Tidying) -> None:
    """Raises ModelError if the model failed."""
    today = tidying.space.today()
    live = [note for note in tidying.notes.values() if note.status_on(today) == "active"]
    stamps = {stamp_of(note): note for note in live if similar.is_comparable(note)}
    # The latest first, so that today's notes do not wait behind the backlog of a large import.
    fresh = sorted((stamps[stamp] for stamp in tidying.unseen(stamps)), key=partial(_written, tidying), reverse=True)
    if len(stamps) < 2:
        tidying.settle(stamps)
    elif fresh:
        _Consolidation(tidying, live).work_through(fresh)


def _written(tidying: Tidying, note: Note) -> float:
    try:
        return (tidying.space.vault.root / note.path).stat().st_mtime
    except OSError:
        return 0


class _Consolidation:
    def __init__(self, tidying: Tidying, live: Sequence[Note]) -> None:
        self._tidying = tidying
        self._space = tidying.space
        self._judges = tidying.judges
        self._neighbours = similar.Neighbours(self._space, live)
        self._compared: set[frozenset[str]] = set()  # pairs of ids
        self._failure: ModelError | None = None
        self._failures = 0  # in a row

    def work_through(self, fresh: Sequence[Note]) -> None:
        tidying = self._tidying
        with suppress(_CappedError), self._space.reporter.progress("Comparing", len(fresh)) as advance:
            for note in fresh:
                if self._failures >= _PATIENCE or not tidying.may_call():
                    break
                if tidying.is_free(note):
                    self._attempt(tidying.notes[note.id])
                advance(1)
        tidying.settle(stamp_of(note) for note in fresh if note.id not in tidying.notes)
        if self._failure:
            raise self._failure

    def _attempt(self, note: Note) -> None:
        try:
            self._tidying.ask(partial(self._look_around, note))
        except ModelError as error:
            self._failure, self._failures = error, _PATIENCE if is_outage(error) else self._failures + 1
            if isinstance(error, UnreadableError):
                self._tidying.put_off[stamp_of(note)] = self._space.today()
        else:
            self._failures = 0
            self._tidying.settle([stamp_of(note)])

    def _look_around(self, note: Note) -> None:
        if screening.look_secret(self._space, [note.body]) == [True]:
            return
        found = [each for each in self._neighbours.of(note) if frozenset((note.id, each[0].id)) not in self._compared]
        for other in (other for other, nearness in found if nearness >= similar.ALIKE):
            self._merge(note.id, other.id)
        pairs = [self._in_order(*pair) for other, _ in found if len(pair := self._current(note.id, other.id)) == 2]
        pairs = [(new, old) for new, old in pairs if self._can_conflict(new, old)]
        for (new, old), verdict in zip(pairs, self._judges.ends([(a.body, b.body) for a, b in pairs]), strict=True):
            if verdict is not Verdict.NO and len(pair := self._current(new.id, old.id)) == 2:
                self._settle_conflict(pair[0], pair[1], verdict)
        self._compared.update(frozenset((note.id, other.id)) for other, _ in found)

    def _merge(self, *ids: str) -> None:
        """One note stays, word for word, if it says all that the other does."""
        tidying, pair = self._tidying, self._current(*ids)
        if len(pair) < 2 or not duplicates.are_alike(*pair):
            return
        first, second = duplicates.by_standing(tidying, pair)
        for keeper, other in ((first, second), (second, first)):
            if duplicates.can_replace(tidying, keeper, other) and self._says_all(keeper.body, other.body):
                self._require_room()
                if duplicates.keep(tidying, keeper, [other]):
                    self._neighbours.remove(other)
                return

    def _says_all(self, whole: str, part: str) -> bool:
        """Where the part has words of its own, the judge must find the two the same both ways round."""
        if not names_and_numbers.adds_none(part, whole) or self._judges.covers([(whole, part)]) != [Verdict.SURE]:
            return False
        has_its_words = set(text.terms(part)) <= set(text.terms(whole))
        return has_its_words or self._judges.covers([(part, whole)]) == [Verdict.SURE]

    def _can_conflict(self, new: Note, old: Note) -> bool:
        both_ways = {NoteChange("superseded", old.id, new.id), NoteChange("superseded", new.id, old.id)}
        is_settled = bool(both_ways & self._tidying.overruled) or old.id in new.get_list("conflicts_with")
        is_twin = old.body_hash == new.body_hash
        return not (is_settled or is_twin) and superseding.can_end(new, old) and duplicates.is_same_subject(old, new)

    def _settle_conflict(self, new: Note, old: Note, verdict: Verdict) -> None:
        self._require_room()
        space, until = self._space, self._last_stated(new)
        is_ordered = self._last_stated(old) < until <= space.now() and all(map(superseding.is_dated, (old, new)))
        ending = superseding.decide(self._judges, new, old, verdict, "" if is_ordered else superseding.UNCLEAR_ORDER)
        done = [NoteChange("superseded", old.id, new.id)]
        if ending.objection:
            ask = partial(changes.revise, space.vault.root, new, space.now(), superseding.question(new, [ending]))
            self._tidying.land("review", subject("For review", new), lambda: ask().edits, done, [old, new])
        else:
            plan = partial(superseding.edits, space, ending, new, until.date())
            if self._tidying.land("superseded", subject("Supersede", new, was=old), plan, done, [new]):
                self._neighbours.remove(old)

    def _in_order(self, one: Note, other: Note) -> tuple[Note, Note]:
        """The newer first."""
        old, new = sorted((one, other), key=lambda note: (self._last_stated(note), note.id))
        return new, old

    def _last_stated(self, note: Note) -> datetime:
        """A duplicate that was merged into a note says that the fact still held on its day."""
        family = (note, *self._tidying.absorbed.get(note.id, ()))
        return max(superseding.stated_at(self._space, each) for each in family)

    def _current(self, *ids: str) -> list[Note]:
        """As they are now, without those that this round has retired or must not touch."""
        found = [self._tidying.notes.get(key) for key in ids]
        return [note for note in found if note and self._tidying.is_free(note)]

    def _require_room(self) -> None:
        if not self._tidying.may_change(1):
            raise _CappedError
