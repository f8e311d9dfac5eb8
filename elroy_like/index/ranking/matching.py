"""Gathering the passages that are worth scoring, and measuring how well each matches a query, by meaning and words."""

import json
import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

import numpy as np

from elroy_like import text
from elroy_like.index import scope
from elroy_like.index.database import JSON_LIST
from elroy_like.index.nearest import stack
from elroy_like.index.passages import CUES
from elroy_like.index.ranking.query import Query
from elroy_like.index.vectors import VectorIndex
from elroy_like.models.encoders.loading import Vectors

_PER_SOURCE = 80  # passages taken from each source
_FEW = 10  # with fewer candidates than this, a kind is searched by itself
_FROM = "passages JOIN items ON items.n = passages.item"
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
        sample = _sample(connection, _MEAN_SAMPLE)
        self._mean = sample.sum(axis=0) / (len(sample) + _MEAN_DOUBT) if len(sample) else np.zeros_like(vector)
        self._centred = _unit(vector - self._mean)
        total, counts = frequencies(connection, [*query.terms, *query.spellings, *query.context_terms])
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
        rows = load(self._connection, items)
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


def direct(connection: sqlite3.Connection, index: VectorIndex, query: Query, probes: Vectors, count: int) -> set[int]:
    """Rows of `items` that match the query itself: at least `count` of them, if there are so many."""
    width = _PER_SOURCE + len(query.without)
    nearest = [row for rows in index.nearest(connection, probes, width) for row in rows]
    select = f"SELECT item, kind FROM {_FROM} WHERE vector IN {JSON_LIST} AND {query.condition}"
    kinds: dict[int, str] = dict(connection.execute(select, (json.dumps(nearest),)).fetchall())
    found, counts = set(kinds), Counter(kinds.values())
    is_too_few = len(found) < count + len(query.without)
    for kind in dict.fromkeys(query.kinds):
        # Chroma holds vectors only and cannot filter, so a plentiful kind can crowd a rarer one out of its answer.
        if is_too_few or (counts[kind] < _FEW and kind != "document"):
            found.update(_by_vector(connection, query, f"kind = '{kind}'", probes, count + width // 4))
    if query.period:
        within = f"kind IN ('memory', 'message') AND day BETWEEN '{query.period.first}' AND '{query.period.last}'"
        found.update(_by_vector(connection, query, within, probes, _PER_SOURCE // 2))
    if query.happening:
        found.update(_by_vector(connection, query, scope.among(query.happening), probes, _PER_SOURCE // 2))
    return found.union(_by_keyword(connection, query, width))


def without_vectors(connection: sqlite3.Connection, query: Query) -> list[int]:
    """The rows of `passages` that match the query's words best, among those that are still to be embedded."""
    select = f"""SELECT passages.n FROM keywords CROSS JOIN {_FROM} WHERE passages.n = keywords.rowid
        AND keywords MATCH ? AND +vector IS NULL AND {query.condition} ORDER BY bm25(keywords), id LIMIT ?"""
    any_term = " OR ".join(map(_quoted, [*query.terms, *query.spellings, *query.context_terms]))
    return [row[0] for row in connection.execute(select, (any_term, _PER_SOURCE // 2))] if any_term else []


def neighbours(connection: sqlite3.Connection, query: Query, items: Iterable[int]) -> set[int]:
    """The messages just before and after these items."""
    select = f"""WITH seeds AS (SELECT path AS place, position AS middle FROM items WHERE n IN {JSON_LIST})
        SELECT n FROM seeds JOIN items ON path = place AND position IN (middle - 1, middle + 1)
        WHERE {query.condition}"""
    return {row[0] for row in connection.execute(select, (json.dumps(list(items)),))}


def linked(connection: sqlite3.Connection, query: Query, terms: Sequence[str], limit: int) -> list[int]:
    """The notes that mention a name, given as its terms. A name in more than `limit` notes links none."""
    select = f"""SELECT DISTINCT item FROM keywords JOIN {_FROM} WHERE passages.n = keywords.rowid
        AND keywords MATCH ? AND kind != 'message' AND {query.condition} LIMIT ?"""
    rows = connection.execute(select, (_quoted(" ".join(terms)), limit + 1)).fetchall() if terms else []
    return [row[0] for row in rows] if len(rows) <= limit else []


def load(connection: sqlite3.Connection, items: Iterable[int]) -> list[sqlite3.Row]:
    """Each passage of these items, without the item's whole text."""
    select = f"""SELECT item, number, section, passages.text, terms, vectors.vector, id, path, kind, status, day, due,
        position, role, speaker FROM {_FROM} JOIN vectors ON vectors.n = passages.vector
        JOIN keywords ON keywords.rowid = passages.n WHERE item IN {JSON_LIST}"""
    return connection.execute(select, (json.dumps(list(items)),)).fetchall()


def frequencies(connection: sqlite3.Connection, terms: Sequence[str]) -> tuple[int, dict[str, int]]:
    """The number of passages, and how many of them hold each term."""
    rows = [connection.execute("SELECT doc FROM vocabulary WHERE term = ?", (term,)).fetchone() for term in terms]
    total = connection.execute("SELECT count(*) FROM passages").fetchone()[0]
    return total, {term: row[0] if row else 0 for term, row in zip(terms, rows, strict=True)}


def _sample(connection: sqlite3.Connection, size: int) -> Vectors:
    """Vectors of the user's own notes and messages. Going by hash gives the same ones in every copy of a vault."""
    select = f"""SELECT vector FROM vectors WHERE EXISTS (SELECT 1 FROM {_FROM}
        WHERE passages.vector = vectors.n AND +kind != 'document' AND NOT hidden) ORDER BY hash LIMIT ?"""
    return stack([row[0] for row in connection.execute(select, (size,))])


def _by_keyword(connection: sqlite3.Connection, query: Query, width: int) -> list[int]:
    """The best keyword matches. Documents come last, so a few are fetched separately if the others fill the list."""
    select = f"""SELECT item FROM keywords CROSS JOIN {_FROM} WHERE passages.n = keywords.rowid AND keywords MATCH ?
        AND {query.condition} ORDER BY (kind = 'document') != ?, bm25(keywords), id LIMIT ?"""

    def best(terms: Sequence[str], limit: int, documents_first: bool = False) -> list[int]:
        any_term = " OR ".join(map(_quoted, terms))
        return [row[0] for row in connection.execute(select, (any_term, documents_first, limit))]

    found = []
    for terms in filter(None, ([*query.terms, *query.spellings], query.context_terms)):
        found += best(terms, width)
        if "document" in query.kinds and len(found) >= width:
            found += best(terms, _FEW, documents_first=True)
    return found


def _by_vector(connection: sqlite3.Connection, query: Query, where: str, probes: Vectors, count: int) -> list[int]:
    select = f"""SELECT item, vectors.vector FROM items CROSS JOIN passages ON item = items.n
        JOIN vectors ON vectors.n = passages.vector WHERE {where} AND {query.condition}"""
    rows = connection.execute(select).fetchall()
    if not rows:
        return []
    order = np.argsort(-np.einsum("nd,d->n", stack([row[1] for row in rows]), probes[-1]), kind="stable")
    return list(dict.fromkeys(rows[position][0] for position in order))[:count]


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
