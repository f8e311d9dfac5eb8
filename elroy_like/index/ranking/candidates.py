"""Gathering the passages that are worth scoring, by vector, by keyword, by date and by link."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from elroy_like.index import scope
from elroy_like.index.database import JSON_LIST
from elroy_like.index.nearest import stack
from elroy_like.index.ranking.query import Query
from elroy_like.index.vectors import VectorIndex
from elroy_like.models.encoders.graph import Vectors

_PER_SOURCE = 80  # passages taken from each source
_FEW = 10  # with fewer candidates than this, a kind is searched by itself
_FROM = "passages JOIN items ON items.n = passages.item"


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


def sample(connection: sqlite3.Connection, size: int) -> Vectors:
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
