"""Finding the nearest vectors: in Chroma, or exactly among those that SQLite caches."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from elroy_like.errors import ElroyError
from elroy_like.index.database import JSON_LIST, get_meta, set_meta
from elroy_like.models.encoders.loading import Vectors


class ExactSearch:
    """Compares a query with every vector. For a small vault that takes less time than importing Chroma does."""

    def __init__(self) -> None:
        self._origin = ""  # changes when the table of vectors is made anew
        self._rows = np.zeros(0, dtype=np.int64)
        self._vectors = stack([])

    def nearest(self, connection: sqlite3.Connection, queries: Vectors, count: int) -> list[list[int]]:
        self._catch_up(connection)
        if len(self._rows) <= count:
            return [self._rows.tolist() for _ in queries]
        # Not a matrix product: that wakes threads, which then spin while the reranker needs the cores.
        distances = -np.einsum("qd,nd->qn", queries, self._vectors)
        return [self._rows[best[:count]].tolist() for best in np.argpartition(distances, count)]

    def _catch_up(self, connection: sqlite3.Connection) -> None:
        origin = get_meta(connection, "vectors")
        last = int(self._rows[-1]) if len(self._rows) and origin == self._origin else 0
        new = connection.execute("SELECT n, vector FROM vectors WHERE n > ? ORDER BY n", (last,)).fetchall()
        rows, vectors = np.array([row[0] for row in new], dtype=np.int64), stack([row[1] for row in new])
        if not last:
            self._origin, self._rows, self._vectors = origin, rows, vectors
        elif new:
            self._rows, self._vectors = np.concatenate([self._rows, rows]), np.vstack([self._vectors, vectors])
        if len(self._rows) != connection.execute("SELECT count(*) FROM vectors").fetchone()[0]:
            kept = np.isin(self._rows, [row[0] for row in connection.execute("SELECT n FROM vectors")])
            self._rows, self._vectors = self._rows[kept], self._vectors[kept]


class ChromaSearch:
    """Searches Chroma, after giving it what SQLite has gained and lost. Creating one imports Chroma."""

    def __init__(self, folder: Path, url: str | None) -> None:
        from elroy_like.index.chroma import Store

        self.store = Store(folder, url)
        self._is_local = not url

    def nearest(self, connection: sqlite3.Connection, queries: Vectors, count: int) -> list[list[int]]:
        try:
            with self.synced(connection):
                return self.store.nearest(queries, count)
        except ElroyError:
            if not self._is_local:
                raise
            set_meta(connection, "seal", "")
            with self.synced(connection):
                return self.store.nearest(queries, count)

    @contextmanager
    def synced(self, connection: sqlite3.Connection) -> Iterator[None]:
        """Make the store hold exactly our vectors. On leaving, save its new fingerprint in the same transaction."""
        if not self.store.check_fingerprint(get_meta(connection, "seal")):
            connection.execute("UPDATE vectors SET stored = 0")
            connection.execute("DELETE FROM dropped")
            self.store.reset()
        if dropped := [row[0] for row in connection.execute("SELECT vector FROM dropped")]:
            self.store.remove(dropped)
            connection.execute("DELETE FROM dropped")
        while rows := connection.execute("SELECT n, vector FROM vectors WHERE NOT stored LIMIT 5000").fetchall():
            numbers = [row[0] for row in rows]
            self.store.add(numbers, stack([row[1] for row in rows]))
            connection.execute(f"UPDATE vectors SET stored = 1 WHERE n IN {JSON_LIST}", (json.dumps(numbers),))
        yield
        set_meta(connection, "seal", self.store.take_fingerprint())

    def close(self, connection: sqlite3.Connection) -> None:
        is_unchanged = self._is_local and self.store.check_fingerprint(get_meta(connection, "seal"))
        self.store.close()
        if is_unchanged:  # Closing touches its files.
            set_meta(connection, "seal", self.store.take_fingerprint())


def stack(blobs: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(blobs), dtype=np.float32).reshape(len(blobs), -1 if blobs else 0)
