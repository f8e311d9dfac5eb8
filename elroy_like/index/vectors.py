"""Keeping passages, keywords and vectors in step with the catalogue."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from elroy_like import config, files, text
from elroy_like.errors import ElroyError
from elroy_like.index.catalogue import Catalogue, item_of
from elroy_like.index.chroma import ChromaError, Store
from elroy_like.index.database import get_meta, healing, set_meta
from elroy_like.index.passages import Passage, passages
from elroy_like.models.encoders import Vectors
from elroy_like.models.roster import Roster
from elroy_like.report import Reporter
from elroy_like.vault.vault import Vault

_BATCH = 500
_IN_LIST = "(SELECT value FROM json_each(?))"


class VectorIndex:
    """Vectors are kept in SQLite by the hash of their text, so Chroma can be rebuilt without embedding anything."""

    def __init__(self, vault: Vault, catalogue: Catalogue, models: Roster, reporter: Reporter) -> None:
        self._vault = vault
        self._catalogue = catalogue
        self._database = catalogue.database
        self._models = models
        self._reporter = reporter
        self._store = Store(vault.state / "chroma", models.settings.chroma_url)

    def refresh(self) -> int:
        """Bring everything up to date with the files. Returns the number of passages that had to be embedded."""
        return healing(self._refresh)

    def rebuild(self) -> int:
        """Read every file again and replace Chroma. Only the cached vectors are kept."""

        def clear() -> None:
            with self._database.open() as connection:
                if connection.execute("PRAGMA quick_check").fetchone()[0] != "ok":
                    raise sqlite3.DatabaseError("it fails its integrity check")
                for table in ("files", "items", "marks"):
                    connection.execute(f"DELETE FROM {table}")
                connection.execute("DELETE FROM meta WHERE key != 'embedder'")

        healing(clear)
        return self.refresh()

    def erase(self) -> None:
        """Delete the catalogue and the Chroma store, or its collection on a server."""
        with self._vault.lock("index"):
            self._database.delete()
            self._store.drop()

    def close(self) -> None:
        with suppress(ElroyError, OSError), self._database.open() as connection:
            sealed = self._store.is_sealed(get_meta(connection, "seal"))
            self._store.close()
            if sealed and not self._models.settings.chroma_url:  # closing touches its files
                set_meta(connection, "seal", self._store.seal())

    def nearest(self, connection: sqlite3.Connection, queries: Vectors, count: int) -> list[list[int]]:
        """For each query, the rows of `vectors` that Chroma finds nearest."""
        try:
            with self._synced(connection) as store:
                return store.nearest(queries, count)
        except ChromaError:
            set_meta(connection, "seal", "")
            with self._synced(connection) as store:
                return store.nearest(queries, count)

    def of_items(self, ids: Sequence[str]) -> tuple[list[str], Vectors]:
        """Those of these ids that are indexed, and the vector of each one's first passage. Refresh first."""
        query = f"""SELECT items.id, vectors.vector FROM items JOIN passages ON item = items.n AND number = 0
            JOIN vectors ON vectors.n = passages.vector WHERE items.id IN {_IN_LIST}"""
        with self._database.open() as connection:
            rows = connection.execute(query, (json.dumps(list(ids)),)).fetchall()
        return [row[0] for row in rows], stack([row[1] for row in rows])

    def _refresh(self) -> int:
        self._catalogue.refresh()
        with self._database.open() as connection:
            self._adopt_embedder(connection)
            waiting = [row[0] for row in connection.execute("SELECT n FROM items WHERE NOT searchable")]
        embedded = 0
        if waiting:
            _ = self._models.embedder  # its first download has a progress bar of its own
            with self._reporter.progress("Indexing", len(waiting)) as advance:
                for start in range(0, len(waiting), _BATCH):
                    embedded += self._index(waiting[start : start + _BATCH])
                    advance(len(waiting[start : start + _BATCH]))
        with self._database.open() as connection, self._synced(connection):
            if embedded:
                self._suggest_multilingual(connection)
            return embedded

    def _suggest_multilingual(self, connection: sqlite3.Connection) -> None:
        told = self._vault.state / "suggested-multilingual"
        if self._models.settings.embedder != config.DEFAULT_EMBEDDER or told.exists():
            return
        openings = "SELECT text FROM passages WHERE number = 0 ORDER BY n DESC LIMIT 60"  # one long paste counts once
        latest = [row[0] for row in connection.execute(openings)]
        if len(latest) >= 5 and 2 * sum(map(text.looks_english, latest)) < len(latest):
            told.touch()
            self._reporter.notice(
                "Your notes are mostly not in English. For much better recall: "
                "elroy-like config embedding_model multilingual"
            )

    def _adopt_embedder(self, connection: sqlite3.Connection) -> None:
        """Two models' vectors are never mixed, even if they have the same width."""
        if get_meta(connection, "embedder") != self._models.settings.embedder:
            for table in ("passages", "vectors", "released"):
                connection.execute(f"DELETE FROM {table}")
            connection.execute("UPDATE items SET searchable = 0")
            set_meta(connection, "seal", "")
            set_meta(connection, "embedder", self._models.settings.embedder)

    def _index(self, items: list[int]) -> int:
        """Embedding happens between two transactions, so that no other process waits for it."""
        select = f"SELECT * FROM items WHERE n IN {_IN_LIST} AND NOT searchable"
        with self._database.open() as connection:
            cut = {row["n"]: passages(item_of(row)) for row in connection.execute(select, (json.dumps(items),))}
            texts = {files.digest(passage.searched): passage.searched for parts in cut.values() for passage in parts}
            missing = sorted(texts.keys() - _vector_rows(connection, list(texts)).keys())
        vectors = self._models.embedder.embed([texts[key] for key in missing]) if missing else stack([])
        with self._database.open() as connection:
            if get_meta(connection, "embedder") != self._models.settings.embedder:
                return 0
            new = [(key, vector.tobytes()) for key, vector in zip(missing, vectors, strict=True)]
            connection.executemany("INSERT OR IGNORE INTO vectors (hash, vector) VALUES (?, ?)", new)
            rows = _vector_rows(connection, list(texts))
            for item in [row["n"] for row in connection.execute(select, (json.dumps(list(cut)),))]:
                _store_passages(connection, item, cut.pop(item), rows)
            # An item that vanished meanwhile leaves vectors that nothing uses.
            orphans = [(rows.get(files.digest(passage.searched)),) for parts in cut.values() for passage in parts]
            connection.executemany("INSERT OR IGNORE INTO released VALUES (?)", orphans)
        return len(missing)

    @contextmanager
    def _synced(self, connection: sqlite3.Connection) -> Iterator[Store]:
        """The store, holding exactly our vectors. Its new seal is committed together with what was done to it."""
        if not self._store.is_sealed(get_meta(connection, "seal")):
            connection.execute("UPDATE vectors SET stored = 0")
            self._store.reset()
        # A renamed note gives up its vector and takes it again, so none is dropped while items are waiting.
        if not connection.execute("SELECT 1 FROM items WHERE NOT searchable").fetchone():
            query = (
                "SELECT vector FROM released WHERE NOT EXISTS (SELECT 1 FROM passages WHERE vector = released.vector)"
            )
            unused = [row[0] for row in connection.execute(query)]
            self._store.remove(unused)
            connection.executemany("DELETE FROM vectors WHERE n = ?", [(row,) for row in unused])
            if connection.execute("SELECT 1 FROM released").fetchone():
                connection.execute("DELETE FROM released")
        while rows := connection.execute("SELECT n, vector FROM vectors WHERE NOT stored LIMIT 5000").fetchall():
            self._store.add([row[0] for row in rows], stack([row[1] for row in rows]))
            connection.executemany("UPDATE vectors SET stored = 1 WHERE n = ?", [(row[0],) for row in rows])
        yield self._store
        set_meta(connection, "seal", self._store.seal())


def stack(blobs: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(blobs), dtype=np.float32).reshape(len(blobs), -1 if blobs else 0)


def _vector_rows(connection: sqlite3.Connection, hashes: list[str]) -> dict[str, int]:
    return dict(connection.execute(f"SELECT hash, n FROM vectors WHERE hash IN {_IN_LIST}", (json.dumps(hashes),)))


def _store_passages(connection: sqlite3.Connection, item: int, parts: list[Passage], rows: dict[str, int]) -> None:
    vectors = [rows.get(files.digest(passage.searched)) for passage in parts]
    if None in vectors:  # another process dropped one meanwhile; the next refresh takes the item up again
        return
    for passage, vector in zip(parts, vectors, strict=True):
        values = (item, passage.number, vector, passage.section, passage.text)
        row = connection.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid
        terms = " ".join(text.terms(passage.searched))
        connection.execute("INSERT INTO keywords (rowid, terms) VALUES (?, ?)", (row, terms))
    connection.execute("UPDATE items SET searchable = 1 WHERE n = ?", (item,))
