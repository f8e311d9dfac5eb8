"""Near duplicates and contradictions, looked for around the notes that changed since the last run."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import combinations

import numpy as np

from elroy_like import text
from elroy_like.errors import ModelError, OverflowedError, UnreadableError
from elroy_like.memory import contradictions, likeness, merging, rivalry, screening, slots
from elroy_like.memory.proposals import is_outage
from elroy_like.memory.tidying import Tidying, stamp_of
from elroy_like.models import chat
from elroy_like.models.encoders import Vectors
from elroy_like.vault.notes import Note

NEAR = 0.6  # the cosine from which two notes are compared
_CLUSTER = 6  # notes in one request
_MAX_CHARACTERS = 1200  # a longer note is one of the user's documents, and merges only with its exact copy
_RIVALS = 8
_SLOT_RIVALS = 80  # the latest notes that name a home, say: most are other people's
_RECALLED_AMONG = 3
_PATIENCE = 3  # requests in a row that fail
_BLOCK = 256  # notes whose cosines are held at once
_JOINING_CHARACTERS = 40  # that a merged text may add to its originals
_NUMBERS = {"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": _CLUSTER}
_MERGE = {
    "type": "object",
    "properties": {"notes": _NUMBERS, "text": {"type": "string"}},
    "required": ["notes", "text"],
}
_ANSWER = {
    "type": "object",
    "properties": {"merge": {"type": "array", "items": _MERGE}, "conflicts": {"type": "array", "items": _NUMBERS}},
    "required": ["merge", "conflicts"],
}


@dataclass
class Verdict:
    merges: list[tuple[list[Note], str]] = field(default_factory=list)
    conflicts: list[list[Note]] = field(default_factory=list)


class _CappedError(Exception):
    """The round has reached one of its caps."""


def consolidate(tidying: Tidying) -> None:
    """Raises ModelError if the model failed, after doing what needs no model."""
    today = tidying.space.today()
    live = [n for n in tidying.notes.values() if 0 < len(n.body) <= _MAX_CHARACTERS and n.status_on(today) == "active"]
    stamps = {stamp_of(note): note for note in live}
    # The latest first, so that today's notes do not wait behind the backlog of a large import.
    fresh = sorted((stamps[stamp] for stamp in tidying.unseen(stamps)), key=partial(_written, tidying), reverse=True)
    if len(live) < 2:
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
        self._space.vectors.refresh()
        self._ids, self._vectors = self._space.vectors.of_items([note.id for note in live])
        self._rows = {key: row for row, key in enumerate(self._ids)}
        self._compared: set[frozenset[str]] = set()  # pairs that the model has seen
        self._failure: ModelError | None = None
        self._failures = 0  # in a row
        self._has_secret = cache(screening.has_secret)
        # `Lives in Ghent` and `moved to Porto` are far apart as vectors.
        self._by_slot: dict[str, list[str]] = defaultdict(list)
        for note in sorted(live, key=lambda note: note.day, reverse=True):
            for slot in slots.named(note.body):
                self._by_slot[slot].append(note.id)

    def work_through(self, fresh: Sequence[Note]) -> None:
        tidying = self._tidying
        try:
            with self._space.reporter.progress("Comparing", len(fresh)) as advance:
                for note, nearest in self._with_neighbours([note for note in fresh if note.id in self._rows]):
                    self._require_room(0)
                    if note.id not in tidying.notes or self._look_around(tidying.notes[note.id], nearest):
                        tidying.settle([stamp_of(note)])
                    advance(1)
        except _CappedError:
            pass
        tidying.settle(stamp_of(note) for note in fresh if note.id not in tidying.notes or note.problem)
        if self._failure:
            raise self._failure

    def _with_neighbours(self, fresh: Sequence[Note]) -> Iterator[tuple[Note, dict[str, float]]]:
        count = min(_RIVALS + 1, len(self._ids))
        for start in range(0, len(fresh), _BLOCK):
            block = fresh[start : start + _BLOCK]
            cosines = self._vectors[[self._rows[note.id] for note in block]] @ self._vectors.T
            for note, row in zip(block, cosines, strict=True):
                best = sorted(np.argpartition(-row, count - 1)[:count], key=lambda n: (-row[n], self._ids[n]))
                yield note, {self._ids[n]: float(row[n]) for n in best if self._ids[n] != note.id}

    def _look_around(self, note: Note, nearest: dict[str, float]) -> bool:
        """Says whether the note needs no second look."""
        tidying = self._tidying
        if not tidying.is_free(note):
            return False
        slotted = [key for slot in slots.named(note.body) for key in self._by_slot[slot][:_SLOT_RIVALS]]
        others = self._free([key for key in dict.fromkeys([*nearest, *slotted]) if key != note.id])
        near = [other for other in others if nearest.get(other.id, 0) >= NEAR]
        for other in near:
            self._keep_one([note.id, other.id], by_model=False)
        if note.id not in tidying.notes:
            return True
        rivals = [other for other in others if contradictions.is_evident(tidying, note, other)]
        unasked = [other for other in (*rivals, *near) if frozenset((note.id, other.id)) not in self._compared]
        # Secrets, which only `remember` stores, are sent to no model unasked.
        asked = [each for each in (note, *unasked) if not self._has_secret(each.body)]
        cluster = self._free(list(dict.fromkeys(each.id for each in asked)))[:_CLUSTER]
        verdict = self._verdict(cluster) if len(cluster) > 1 and cluster[0].id == note.id else Verdict()
        for originals, words in verdict.merges if verdict else []:
            self._merge([original.id for original in originals], words)
        conflicts = [(pair, True) for pair in (verdict.conflicts if verdict else [])]
        # With no verdict yet, only what needs none is done: a proposal for review would forestall it.
        conflicts += [([note, rival], False) for rival in rivals if verdict or rivalry.CHANGE.search(note.body)]
        for pair, by_model in conflicts:
            if len(both := self._free([each.id for each in pair])) == 2:
                self._require_room(1)
                contradictions.settle(tidying, both[0], both[1], by_model)
        if verdict:
            self._compared.update(frozenset((note.id, other.id)) for other in cluster)
        elif isinstance(self._failure, UnreadableError):
            tidying.put_off[stamp_of(note)] = self._space.today()
        return verdict is not None

    def _verdict(self, cluster: Sequence[Note]) -> Verdict | None:
        """None if the model failed, or answered nonsense."""
        if self._failures >= _PATIENCE:
            return None
        try:
            verdict = self._ask(self._space.models.fast, cluster)
        except ModelError as error:
            self._failure, self._failures = error, _PATIENCE if is_outage(error) else self._failures + 1
            return None
        self._failures = 0
        return verdict

    def _ask(self, model: chat.ChatModel, cluster: Sequence[Note]) -> Verdict:
        self._require_call()
        listed = [{"n": n, "date": str(note.day), "text": note.body} for n, note in enumerate(cluster, 1)]
        size = 200 + 2 * sum(text.count_tokens(note.body) for note in cluster)
        request = chat.request("tidy", json.dumps({"notes": listed}, ensure_ascii=False), max_tokens=size)
        try:
            verdict = _read(self._tidying.ask(partial(model.answer, request, _ANSWER)), cluster)
        except OverflowedError:
            if len(cluster) == 2:
                raise
            return self._ask(model, cluster[:2])
        self._compared.update(frozenset((one.id, other.id)) for one, other in combinations(cluster, 2))
        return verdict

    def _merge(self, ids: Sequence[str], words: str) -> None:
        """The model says that these are one fact. An original that says it all is better than the model's words."""
        if len(originals := self._free(ids)) < len(ids) or self._keep_one(ids, by_model=True):
            return
        tidying = self._tidying
        is_open = all(merging.can_reword(tidying, note) for note in originals)
        if not is_open or not all(merging.are_alike(one, other) for one, other in combinations(originals, 2)):
            return
        bodies = [note.body for note in originals]
        fits = 0 < len(words) <= sum(map(len, bodies)) + _JOINING_CHARACTERS and words == text.printable(words)
        is_new_order = screening.is_instruction(words) and not any(map(screening.is_instruction, bodies))
        is_sound = fits and not is_new_order and likeness.is_faithful(words, bodies)
        if is_sound and self._is_recalled(self._space.models.embedder.embed([words])[0], originals):
            self._require_room(len(originals))
            merging.reword(tidying, originals, words)

    def _keep_one(self, ids: Sequence[str], by_model: bool) -> bool:
        """Merge by keeping an original that says all that the others do, if there is one."""
        tidying = self._tidying
        covers = likeness.says_all if by_model else likeness.restates
        group = self._free(ids)
        if len(group) < len(ids) or not any(covers(a.body, b.body) for a in group for b in group if a is not b):
            return False
        if not all(merging.are_alike(one, other) for one, other in combinations(group, 2)):
            return False
        for keeper in merging.by_standing(tidying, group):
            others = [note for note in group if note is not keeper]
            will_do = all(merging.can_replace(tidying, keeper, n) and covers(keeper.body, n.body) for n in others)
            if will_do and self._is_recalled(self._vectors[self._rows[keeper.id]], others, keeper):
                self._require_room(len(others))
                return merging.keep(tidying, keeper, others)
        return False

    def _is_recalled(self, vector: Vectors, originals: Sequence[Note], keeper: Note | None = None) -> bool:
        """Whether a search for each original's own words would find the merged note among its first hits."""
        leaving = {note.id for note in (*originals, keeper) if note}
        for note in originals:
            probe = self._vectors[self._rows[note.id]]
            ahead = [self._ids[row] for row in np.flatnonzero(self._vectors @ probe > vector @ probe)]
            if vector @ probe < NEAR or sum(k in self._tidying.notes for k in set(ahead) - leaving) >= _RECALLED_AMONG:
                return False
        return True

    def _free(self, ids: Sequence[str]) -> list[Note]:
        """As they are now, without those that this round has already retired."""
        found = [self._tidying.notes.get(key) for key in ids if key in self._rows]
        return [note for note in found if note and self._tidying.is_free(note)]

    def _require_room(self, count: int) -> None:
        if not self._tidying.may_change(count):
            raise _CappedError

    def _require_call(self) -> None:
        if not self._tidying.may_call():
            raise _CappedError


def _read(parsed: object, cluster: Sequence[Note]) -> Verdict:
    """Entries that name no notes of the cluster are dropped."""
    if not isinstance(parsed, dict) or (parsed and not {"merge", "conflicts"} & parsed.keys()):
        raise UnreadableError
    merges, conflicts = (parsed.get(key) or [] for key in ("merge", "conflicts"))
    if not isinstance(merges, list) or not isinstance(conflicts, list):
        raise UnreadableError
    numbered = {str(n): note for n, note in enumerate(cluster, 1)}

    def named(numbers: object) -> list[Note]:
        keys = list(dict.fromkeys(map(str, numbers))) if isinstance(numbers, list) else []
        return [numbered[key] for key in keys] if len(keys) > 1 and set(keys) <= numbered.keys() else []

    proposed = [entry for entry in merges[:_CLUSTER] if isinstance(entry, dict) and isinstance(entry.get("text"), str)]
    return Verdict(
        [(originals, entry["text"].strip()) for entry in proposed if (originals := named(entry.get("notes")))],
        [pair for entry in conflicts[:_CLUSTER] if len(pair := named(entry)) == 2],
    )
