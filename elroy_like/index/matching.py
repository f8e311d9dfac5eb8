"""How well one note or message matches a query, by meaning and by words."""

import math
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from elroy_like import text
from elroy_like.index import candidates
from elroy_like.index.passages import CUES
from elroy_like.index.query import Query
from elroy_like.index.vectors import stack
from elroy_like.models.encoders import Vectors

_MEAN_SAMPLE = 400
_MEAN_DOUBT = 30  # the mean of a few vectors says little, so it is shrunk as if this many zeros were among them
_KEYWORD_WEIGHT = 0.45
_MESSAGE_KEYWORD_WEIGHT = 0.75  # talk is looser than a note, so its vector says less
_EXACT_WEIGHT = 0.4
_CONTEXT_WEIGHT = 0.5
_CHARACTER_WEIGHT, _STRADDLING_WEIGHT = 0.2, 0.5
_UNREAD_TRUST = 0.5
_SATURATION, _LENGTH_EFFECT, _USUAL_TERMS = 1.2, 0.3, 16  # BM25's k1, b and average length


@dataclass
class Match:
    """An item's best passage. `signals` add up to its score; `measures` are for thresholds, and add nothing."""

    row: sqlite3.Row
    signals: dict[str, float]
    measures: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return sum(self.signals.values())


class Matcher:
    """Scores on a fixed scale, so that they mean the same in every vault and need no look at the whole store."""

    def __init__(self, connection: sqlite3.Connection, query: Query, vector: Vectors, is_readable: bool) -> None:
        self._connection = connection
        self._query = query
        self._vector = vector
        # In a script that the embedder cannot read, all texts look alike to it, and keywords must decide.
        self._trust = 1.0 if is_readable else _UNREAD_TRUST
        # What all of a person's notes have in common tells none of them apart, so it is subtracted.
        some = candidates.sample(connection, _MEAN_SAMPLE)
        self._mean = some.sum(axis=0) / (len(some) + _MEAN_DOUBT) if len(some) else np.zeros_like(vector)
        self._centred = _unit(vector - self._mean)
        total, counts = candidates.frequencies(connection, [*query.terms, *query.context_terms])
        self._weights = {term: math.log(1 + (total + 1) / (count + 1)) for term, count in counts.items()}
        for term in filter(text.is_unspaced, counts):
            # Most single characters are parts of words, and most pairs that occur nowhere straddle two.
            self._weights[term] *= _CHARACTER_WEIGHT if len(term) == 1 else 1 if counts[term] else _STRADDLING_WEIGHT
        for term in query.context_terms:
            self._weights[term] *= _CONTEXT_WEIGHT
        self._exact = [term for term in query.terms if len(term) > 3 and _is_code(term) and 0 < counts[term] <= 10]

    @property
    def probes(self) -> Vectors:
        return np.stack([self._vector, self._centred])

    def match(self, items: Iterable[int]) -> dict[int, Match]:
        rows = candidates.load(self._connection, items)
        if not rows:
            return {}
        vectors = stack([row["vector"] for row in rows])
        cosines = self._trust * (vectors @ self._vector)
        meanings = self._trust**3 * (_unit(vectors - self._mean) @ self._centred)
        best: dict[int, Match] = {}
        for row, cosine, meaning in zip(rows, cosines.tolist(), meanings.tolist(), strict=True):
            terms = row["terms"].split()
            coverage = self._coverage(terms)
            exact = sum(term in terms for term in self._exact) / max(1, len(self._exact))
            is_message = row["kind"] == "message"
            keywords = coverage * (_MESSAGE_KEYWORD_WEIGHT if is_message else _KEYWORD_WEIGHT)
            signals = {"meaning": meaning, "keywords": keywords, "exact": _EXACT_WEIGHT * exact}
            measures = {"cosine": cosine, "coverage": coverage, "cue": float(row["number"] == CUES)}
            match = Match(row, signals, measures)
            if row["id"] not in self._query.without and (
                row["item"] not in best or match.score > best[row["item"]].score
            ):
                best[row["item"]] = match
        return best

    def _coverage(self, terms: Sequence[str]) -> float:
        """BM25 as a share of the query's weight: one stray word in common stays a weak match."""
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(terms) / _USUAL_TERMS)
        counts = {term: terms.count(term) for term in self._weights.keys() & terms}
        found = math.fsum(self._weights[term] * n * (_SATURATION + 1) / (n + damping) for term, n in counts.items())
        return found / sum(self._weights.values()) if found else 0.0


def _is_code(term: str) -> bool:
    """An order number or the like, and not a year."""
    return any(map(str.isdigit, term)) and not (len(term) == 4 and term.startswith(("19", "20")))


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9), dtype=np.float32)
