"""Finding the live memories that a text may repeat or change."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.memory.checks import privacy
from elroy_like.memory.checks.judges import NOTE_CHARACTERS
from elroy_like.models.encoders.loading import Embedder, Vectors
from elroy_like.vault import daily_names
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

ALIKE = 0.7  # the nearness from which one note may repeat another
NEAR = 0.15  # and from which it may end another: "I got married" is far from "I'm single"
_SHARED_WORDS = 0.25  # nearness added if all the words of the shorter text are in the other
_BY_COSINE = 50  # how many of the nearest notes by cosine have their words compared too
_FEWEST, _MOST = 3, 8
_WINDOW_FOR_A_NOTE = 4000  # A model with a small window is a slow one, and gets fewer to compare.
_BEHIND_THE_BEST = 0.4
_RUNNER_UP = 0.35  # the nearness from which a slow model is asked about more than the nearest
_MOST_LONG_NOTES, _MOST_SENTENCES = 4, 2  # that are compared with one fact, and of each
_EMBEDDED_SENTENCES = 120  # of a long note. Those that share most words with the fact come first.
_LIST_MARK = re.compile(r"^(?:[-*+]|\d+[.)]) +(?:\[.\] +)?")


class Neighbours:
    """Finds similar memories. Outside text is left out, since it neither ends a memory nor stands in for one."""

    def __init__(self, space: Workspace, notes: Iterable[Note]) -> None:
        self._space = space
        self.notes = {note.id: note for note in notes if is_comparable(note)}
        self._ids: list[str] = []
        self._vectors: Vectors | None = None
        self._secret: dict[str, bool] = {}
        try:
            space.vectors.refresh()
            self._ids, self._vectors = space.vectors.of_items(list(self.notes))
            self._has_embedder = True
        except ElroyError as error:
            space.reporter.notice(f"Memories are compared by their words alone. {error}")
            self._has_embedder = False

    def add(self, note: Note) -> None:
        """Add a note, in place of any earlier version."""
        if not is_comparable(note):
            return
        self.notes[note.id] = note
        if self._has_embedder:
            vector = self._space.models.embedder.embed([note.body[:NOTE_CHARACTERS]])
            self._vectors = np.vstack([self._vectors, vector]) if self._ids and self._vectors is not None else vector
            self._ids.append(note.id)

    def remove(self, note: Note) -> None:
        self.notes.pop(note.id, None)

    def of(self, note: Note, without: Collection[str] = ()) -> list[tuple[Note, float]]:
        """The few similar notes that are worth a judge's time, with their nearness, the nearest first.

        A long note is as near as its nearest sentence.
        """
        found = self._ranked(note.body, note.projects, {note.id, *without})
        ranked = self._not_secret([pair for pair in found if not is_long(pair[0])][:_MOST])
        for long in [other for other, _ in found if is_long(other)][:_MOST_LONG_NOTES]:
            ranked += [(long, nearness) for nearness, _ in _ranked_sentences(self._space, long, note.body)[:1]]
        ranked.sort(key=lambda pair: -pair[1])
        if not ranked:
            return []
        count = max(_FEWEST, min(_MOST, self._space.models.fast.window // _WINDOW_FOR_A_NOTE))
        best = ranked[0][1]
        least = max(NEAR, min(best, _RUNNER_UP), min(ALIKE, best - _BEHIND_THE_BEST)) if count == _FEWEST else NEAR
        least = least if self._has_embedder else 0
        first = [(other, nearness) for other, nearness in ranked[:count] if nearness >= least]
        return first + [(other, nearness) for other, nearness in ranked[count:] if nearness >= ALIKE]

    def nearest(self, words: str, count: int, projects: list[str]) -> list[tuple[Note, float]]:
        """The nearest short notes, among those known in these projects."""
        return self._not_secret([pair for pair in self._ranked(words, projects) if not is_long(pair[0])][:count])

    def _ranked(self, words: str, projects: list[str], without: Collection[str] = ()) -> list[tuple[Note, float]]:
        notes = [(self.notes[key], cosine) for key, cosine in self._cosines(words).items() if key not in without]
        found = [(note, cosine + _by_words(words, note.body)) for note, cosine in notes if is_known_in(note, projects)]
        return sorted((pair for pair in found if pair[1] > 0), key=lambda pair: (-pair[1], pair[0].id))

    def _not_secret(self, ranked: list[tuple[Note, float]]) -> list[tuple[Note, float]]:
        """Leave out what is likely a secret, which is not sent to a model unasked."""
        bodies = [note.body for note, _ in ranked if note.body not in self._secret]
        self._secret.update(zip(bodies, privacy.look_secret(self._space, bodies), strict=True))
        return [pair for pair in ranked if not self._secret[pair[0].body]]

    def _cosines(self, words: str) -> dict[str, float]:
        if not self._ids or self._vectors is None:
            return dict.fromkeys(self.notes, 0.0)
        cosines = self._vectors @ self._space.models.embedder.embed([words])[0]
        rows = [row for row in np.argsort(-cosines)[: 4 * _BY_COSINE] if self._ids[row] in self.notes]
        return {self._ids[row]: float(cosines[row]) for row in reversed(rows[:_BY_COSINE])}  # A note's best row wins.


def nearest_sentences(space: Workspace, note: Note, words: str) -> list[str]:
    """The sentences of a note that a fact most likely repeats or changes, the nearest first."""
    return [sentence for _, sentence in _ranked_sentences(space, note, words)]


def _ranked_sentences(space: Workspace, note: Note, words: str) -> list[tuple[float, str]]:
    parts = (_LIST_MARK.sub("", part) for part in text.sentences(note.body) if not part.startswith("#"))
    overlaps = {part: _by_words(words, part) for part in parts if text.terms(part) and len(part) <= NOTE_CHARACTERS}
    chosen = set(sorted(overlaps, key=lambda part: -overlaps[part])[:_EMBEDDED_SENTENCES])
    nearness = {part: overlap for part, overlap in overlaps.items() if part in chosen}
    with suppress(ElroyError):  # `Neighbours` has told the user that words alone are compared.
        if nearness:
            embedder = space.models.embedder
            cosines = _vectors(embedder, tuple(nearness)) @ embedder.embed([words])[0]
            nearness = {part: nearness[part] + float(cosine) for part, cosine in zip(nearness, cosines, strict=True)}
    best = sorted(nearness, key=lambda part: -nearness[part])[:_MOST_SENTENCES]
    are_secret = privacy.look_secret(space, best)
    return [(nearness[part], part) for part, is_secret in zip(best, are_secret, strict=True) if not is_secret]


@lru_cache(maxsize=32)
def _vectors(embedder: Embedder, sentences: tuple[str, ...]) -> Vectors:
    return embedder.embed(list(sentences))


def _by_words(one: str, other: str) -> float:
    """The larger of the two texts' overlaps. It runs for each sentence of a long note, so it reads each text once."""
    terms, others = set(text.terms(one)), set(text.terms(other))
    return _SHARED_WORDS * max(text.overlap(terms, others), text.overlap(others, terms))


def is_known_in(note: Note, projects: list[str]) -> bool:
    """Whether a note may inform a fact of these projects, or of none. A private one must not seep into a project."""
    return note.projects == projects or note.is_shared


def is_long(note: Note) -> bool:
    """Whether a note is changed a sentence at a time. One that has grown under a heading is, however short."""
    return len(note.body) > NOTE_CHARACTERS or (note.body.startswith("# ") and len(text.sentences(note.body)) > 2)


def is_comparable(note: Note) -> bool:
    """Whether a note says what holds now. Outside text does not, and the journal or a long daily note records a day."""
    is_diary = note.journal_day or (is_long(note) and daily_names.day_in(note.path))
    return note.origin != "external" and bool(note.body) and not (note.problem or is_diary)
