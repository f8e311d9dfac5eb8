"""How well one note or message matches a query, by meaning and by words."""

import json
import math
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

import numpy as np

from elroy_like import text
from elroy_like.index.nearest import stack
from elroy_like.index.passages import CUES
from elroy_like.index.ranking import candidates
from elroy_like.index.ranking.query import Query
from elroy_like.models.encoders.graph import Vectors

# How much each measure of a match counts, beside its meaning. scripts/benchmarks/fit.py fits them.
WEIGHTS: dict[str, float] = json.loads(files(__package__).joinpath("weights.json").read_text(encoding="utf-8"))
_MEAN_SAMPLE = 400
_MEAN_DOUBT = 30  # the mean of a few vectors says little, so it is shrunk as if this many zeros were among them
_NOTE_KEYWORDS, _MESSAGE_KEYWORDS = 0.45, 0.75  # how much keywords count in nearness; talk is looser than a note
_EXACT_WEIGHT = 0.4
_CONTEXT_WEIGHT = 0.5
_CHARACTER_WEIGHT, _STRADDLING_WEIGHT = 0.2, 0.5
_UNREAD_TRUST = 0.5  # how far the embedder is believed about a script that it cannot read
_SATURATION, _LENGTH_EFFECT, _USUAL_TERMS = 1.2, 0.3, 16  # BM25's k1, b and average length


@dataclass
class Match:
    """An item's best passage. `signals` add up to its score; `measures` are what they and thresholds are made from."""

    row: sqlite3.Row
    nearness: float  # By meaning and words alone. It picks an item's passage, and is what other messages borrow.
    signals: dict[str, float]
    measures: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return sum(self.signals.values())

    def weigh(self, signal: str, measures: dict[str, float]) -> None:
        self.measures |= measures
        self.signals[signal] = sum(WEIGHTS[name] * value for name, value in measures.items())


class Matcher:
    """Scores items against a query, on a fixed scale that means the same in every vault and needs no full scan."""

    def __init__(self, connection: sqlite3.Connection, query: Query, vector: Vectors, is_english_only: bool) -> None:
        self._connection = connection
        self._query = query
        self._vector = vector
        self._is_english_only = is_english_only
        # What all of a person's notes have in common tells none of them apart, so it is subtracted.
        sample = candidates.sample(connection, _MEAN_SAMPLE)
        self._mean = sample.sum(axis=0) / (len(sample) + _MEAN_DOUBT) if len(sample) else np.zeros_like(vector)
        self._centred = _unit(vector - self._mean)
        total, counts = candidates.frequencies(connection, [*query.terms, *query.spellings, *query.context_terms])
        counts = {term: count for term, count in counts.items() if count or term not in query.spellings}
        self._weights = {term: math.log(1 + (total + 1) / (count + 1)) for term, count in counts.items()}
        for term in filter(text.is_unspaced, counts):
            # Most single characters are parts of words, and most pairs that occur nowhere straddle two.
            if len(term) == 1 or not counts[term]:
                self._weights[term] *= _CHARACTER_WEIGHT if len(term) == 1 else _STRADDLING_WEIGHT
        for term in counts.keys() & query.context_terms:
            self._weights[term] *= _CONTEXT_WEIGHT
        rare = [term for term in (*query.terms, *query.spellings) if 0 < counts.get(term, 0) <= 10]
        self._exact = [term for term in rare if len(term) > 3 and _is_code(term)]

    @property
    def probes(self) -> Vectors:
        return np.stack([self._vector, self._centred])

    def match(self, items: Iterable[int]) -> dict[int, Match]:
        rows = candidates.load(self._connection, items)
        if not rows:
            return {}
        vectors = stack([row["vector"] for row in rows])
        # Not matrix products: those wake threads, which then spin while the reranker needs the cores.
        cosines = np.einsum("nd,d->n", vectors, self._vector).tolist()
        meanings = np.einsum("nd,d->n", _unit(vectors - self._mean), self._centred).tolist()
        best: dict[int, Match] = {}
        for row, cosine, meaning in zip(rows, cosines, meanings, strict=True):
            match = self._match(row, cosine, meaning)
            is_best = row["item"] not in best or match.nearness > best[row["item"]].nearness
            if is_best and row["id"] not in self._query.without:
                best[row["item"]] = match
        return best

    def _match(self, row: sqlite3.Row, cosine: float, meaning: float) -> Match:
        # In a script that the embedder cannot read, all texts look alike to it, and keywords must decide.
        if self._is_english_only and not row["terms"].isascii() and text.is_unspaced(row["text"][:40]):
            cosine, meaning = _UNREAD_TRUST * cosine, _UNREAD_TRUST**3 * meaning
        terms, is_message = row["terms"].split(), row["kind"] == "message"
        coverage = self._coverage(terms)
        exact = _EXACT_WEIGHT * sum(term in terms for term in self._exact) / len(self._exact) if self._exact else 0.0
        measures = {"cosine": cosine, "meaning": meaning, "coverage": coverage, "cue": float(row["number"] == CUES)}
        nearness = meaning + (_MESSAGE_KEYWORDS if is_message else _NOTE_KEYWORDS) * coverage + exact
        match = Match(row, nearness, {"meaning": meaning, "exact": exact}, measures)
        # Where meaning and words both speak for a passage, they partly say the same.
        overlap = max(0.0, meaning) * min(1.0, coverage)
        in_message = coverage if is_message else 0.0
        match.weigh("keywords", {"keywords": coverage, "message keywords": in_message, "overlap": overlap})
        return match

    def _coverage(self, terms: Sequence[str]) -> float:
        """BM25 as a share of the query's weight: one stray word in common stays a weak match."""
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(terms) / _USUAL_TERMS)
        counts = {term: terms.count(term) for term in self._weights.keys() & terms}
        found = math.fsum(self._weights[term] * n * (_SATURATION + 1) / (n + damping) for term, n in counts.items())
        return found / sum(self._weights.values()) if found else 0.0


def _is_code(term: str) -> bool:
    """Whether a term looks like an order number or the like, and not like a year."""
    return any(map(str.isdigit, term)) and not (len(term) == 4 and term.startswith(("19", "20")))


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9), dtype=np.float32)
