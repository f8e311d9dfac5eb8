"""Finding the live memories that a text may repeat or change."""

from collections.abc import Iterable

import numpy as np

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.memory.checks import screening
from elroy_like.memory.checks.judges import NOTE_CHARACTERS
from elroy_like.models.encoders.graph import Vectors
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
            vector = self._space.models.embedder.embed([note.body])
            self._vectors = np.vstack([self._vectors, vector]) if self._ids and self._vectors is not None else vector
            self._ids.append(note.id)

    def remove(self, note: Note) -> None:
        self.notes.pop(note.id, None)

    def of(self, note: Note) -> list[tuple[Note, float]]:
        """The few similar notes that are worth a judge's time, with their nearness, the nearest first."""
        nearest = self.nearest(note.body, _MOST + 1, note.projects)
        ranked = [(other, nearness) for other, nearness in nearest if other.id != note.id]
        if not ranked:
            return []
        count = max(_FEWEST, min(_MOST, self._space.models.fast.window // _WINDOW_FOR_A_NOTE))
        best = ranked[0][1]
        least = max(NEAR, min(best, _RUNNER_UP), min(ALIKE, best - _BEHIND_THE_BEST)) if count == _FEWEST else NEAR
        least = least if self._has_embedder else 0
        first = [(other, nearness) for other, nearness in ranked[:count] if nearness >= least]
        return first + [(other, nearness) for other, nearness in ranked[count:] if nearness >= ALIKE]

    def nearest(self, words: str, count: int, projects: list[str]) -> list[tuple[Note, float]]:
        """The nearest notes, among those known in these projects. Likely secrets are left out."""
        terms = set(text.terms(words))
        nearness = {}
        for key, cosine in self._cosines(words).items():
            other = set(text.terms(self.notes[key].body))
            nearness[key] = cosine + _SHARED_WORDS * len(terms & other) / max(1, min(len(terms), len(other)))
        ranked = [self.notes[key] for key in sorted(nearness, key=lambda key: (-nearness[key], key))]
        best = [note for note in ranked if is_known_in(note, projects)][:count]
        bodies = [note.body for note in best if note.body not in self._secret]
        self._secret.update(zip(bodies, screening.look_secret(self._space, bodies), strict=True))
        return [(note, nearness[note.id]) for note in best if not self._secret[note.body] and nearness[note.id] > 0]

    def _cosines(self, words: str) -> dict[str, float]:
        if not self._ids or self._vectors is None:
            return dict.fromkeys(self.notes, 0.0)
        cosines = self._vectors @ self._space.models.embedder.embed([words])[0]
        rows = [row for row in np.argsort(-cosines)[: 4 * _BY_COSINE] if self._ids[row] in self.notes]
        return {self._ids[row]: float(cosines[row]) for row in reversed(rows[:_BY_COSINE])}  # A note's best row wins.


def is_known_in(note: Note, projects: list[str]) -> bool:
    """Whether a note may inform a fact of these projects, or of none. A private one must not seep into a project."""
    return note.projects == projects or note.is_shared


def is_comparable(note: Note) -> bool:
    return note.origin != "external" and 0 < len(note.body) <= NOTE_CHARACTERS and not note.problem
