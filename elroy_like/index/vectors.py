"""Keeping passages, keywords and vectors in step with the catalogue."""

import json
import secrets
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from elroy_like import config, files, text
from elroy_like.errors import ElroyError, ModelError
from elroy_like.index import languages
from elroy_like.index.catalogue import Catalogue
from elroy_like.index.database import FILE_TABLES, JSON_LIST, get_meta, retry_if_damaged, set_meta
from elroy_like.index.nearest import ChromaSearch, ExactSearch, stack
from elroy_like.index.passages import Passage, passages
from elroy_like.index.storing import item_of
from elroy_like.models.encoders.graph import Vectors
from elroy_like.models.encoders.loading import Embedder
from elroy_like.models.registry import ModelRegistry
from elroy_like.report import Reporter
from elroy_like.vault.vault import Vault

_BATCH = 500
_HURRIED_BATCH = 16
_HURRIED_CHARACTERS = 110_000  # more than a hook logs. A longer text alone would take too long.
_MOST_FOR_EXACT_SEARCH = 30_000  # vectors
_RETRY_SECONDS = 3600  # after a failed download


class VectorIndex:
    """The searchable passages. SQLite caches their vectors by text, so rebuilding Chroma embeds nothing."""

    def __init__(self, vault: Vault, catalogue: Catalogue, models: ModelRegistry, reporter: Reporter) -> None:
        self.left_out = 0  # the items that the last refresh had no time for
        self._vault = vault
        self._catalogue = catalogue
        self._database = catalogue.database
        self._models = models
        self._reporter = reporter
        self._exact = ExactSearch()
        self._uses_chroma = bool(models.settings.chroma_url)
        self._time_limit: float | None = None
        self._skipped_path = ""
        self._switching = threading.Lock()  # or the watcher and a turn would each announce the switch

    def use_chroma(self) -> None:
        """Search with Chroma, as a long-lived process should. Others do only for a large vault or a server."""
        self._uses_chroma = True

    def limit_indexing(self, seconds: float, spared: str) -> None:
        """From now on embed for at most `seconds` at a time, skip the file `spared`, and use no Chroma or download."""
        self._time_limit, self._skipped_path, self._uses_chroma = seconds, spared, False
        self._models.may_download = False

    def refresh(self) -> int:
        """Bring everything up to date with the files. Returns the number of passages that had to be embedded."""
        return retry_if_damaged(self._refresh)

    def rebuild(self) -> int:
        """Read every file again and replace Chroma. Only the cached vectors are kept."""

        def clear() -> None:
            with self._database.open() as connection:
                if connection.execute("PRAGMA quick_check").fetchone()[0] != "ok":
                    raise sqlite3.DatabaseError("it fails its integrity check")
                for table in FILE_TABLES:
                    connection.execute(f"DELETE FROM {table}")
                connection.execute("DELETE FROM meta WHERE key NOT IN ('embedder', 'vectors')")

        retry_if_damaged(clear)
        return self.refresh()

    def erase(self) -> None:
        """Delete the catalogue and the Chroma store, or its collection on a server."""
        with self._vault.lock("index"):
            self._database.delete()
            self._chroma.store.drop()

    def close(self) -> None:
        if "_chroma" in vars(self):
            with suppress(ElroyError, OSError), self._database.open() as connection:
                self._chroma.close(connection)

    def nearest(self, connection: sqlite3.Connection, queries: Vectors, count: int) -> list[list[int]]:
        """For each query, the nearest rows of `vectors`."""
        return (self._chroma if self._uses_chroma else self._exact).nearest(connection, queries, count)

    def of_items(self, ids: Sequence[str]) -> tuple[list[str], Vectors]:
        """Return the given ids that are indexed, and the vector of each one's first passage. Refresh first."""
        query = f"""SELECT items.id, vectors.vector FROM items JOIN passages ON item = items.n AND number = 0
            JOIN vectors ON vectors.n = passages.vector WHERE items.id IN {JSON_LIST}"""
        with self._database.open() as connection:
            rows = connection.execute(query, (json.dumps(list(ids)),)).fetchall()
        return [row[0] for row in rows], stack([row[1] for row in rows])

    def of_memories(self) -> tuple[list[str], Vectors]:
        """The ids of the active memories, and the vector of each one's first passage. Refresh first."""
        with self._database.open() as connection:
            select = "SELECT id FROM items WHERE kind = 'memory' AND status = 'active' AND NOT hidden"
            ids = [row[0] for row in connection.execute(select)]
        return self.of_items(ids)

    @cached_property
    def _chroma(self) -> ChromaSearch:
        return ChromaSearch(self._vault.state / "chroma", self._models.settings.chroma_url)

    def _refresh(self) -> int:
        self._catalogue.refresh()
        with self._switching:
            self._switch_models_if_multilingual()
        with self._database.open() as connection:
            name = self._adopt_embedder(connection)
            select = "SELECT n FROM items WHERE NOT searchable AND path != ? ORDER BY kind != 'memory', n"
            if not (waiting := [row[0] for row in connection.execute(select, (self._skipped_path,))]):
                self._tidy_vectors(connection)
                self.left_out = 0
                return 0
        embedded = self._index_all(self._models.embedder_named(name), waiting)
        with self._database.open() as connection:
            self._tidy_vectors(connection)
        return embedded

    def _switch_models_if_multilingual(self) -> None:
        models = self._models
        is_pinned = models.settings.is_embedder_chosen and models.settings.embedder == config.DEFAULT_EMBEDDER
        if is_pinned or models.is_multilingual or not models.may_download:
            return
        with self._database.open() as connection:
            is_put_off = 0 <= time.time() - float(get_meta(connection, "download_failed") or 0) < _RETRY_SECONDS
            if is_put_off or not languages.has_others(connection):
                return
        if not models.settings.is_embedder_chosen:
            self._reporter.notice(
                "This vault holds text that is not English, so search moves to multilingual models. They are"
                " downloaded once (1 GB). To stay with English: elroy-like config embedding_model all-MiniLM-L6-v2"
            )
        try:
            models.become_multilingual()
        except (ModelError, OSError) as error:
            self._reporter.notice(f"Search goes on with the English models, until a later try or reindex. {error}")
            with self._database.open() as connection:
                set_meta(connection, "download_failed", str(time.time()))

    def _adopt_embedder(self, connection: sqlite3.Connection) -> str:
        """Return the embedder's name. If it has changed, drop all vectors: two models' are never mixed."""
        name, former = self._models.embedder_name, get_meta(connection, "embedder")
        if name != former:
            if former and self._time_limit is not None:
                raise ElroyError(f"The index was made with {former}, not {name}. Run: elroy-like reindex")
            for table in ("passages", "vectors", "released", "dropped"):
                connection.execute(f"DELETE FROM {table}")
            connection.execute("UPDATE items SET searchable = 0")
            set_meta(connection, "seal", "")
            set_meta(connection, "embedder", name)
            set_meta(connection, "vectors", secrets.token_hex(8))
        return name

    def _index_all(self, embedder: Embedder, waiting: list[int]) -> int:
        started, embedded = time.monotonic(), 0
        size = _BATCH if self._time_limit is None else _HURRIED_BATCH
        self.left_out = len(waiting)
        with self._reporter.progress("Indexing", len(waiting)) as advance:
            for batch in (waiting[start : start + size] for start in range(0, len(waiting), size)):
                if self._time_limit is not None and time.monotonic() - started > self._time_limit:
                    break
                embedded += self._index(embedder, batch)
                self.left_out -= len(batch)
                advance(len(batch))
        if self._time_limit is not None and not self.left_out:  # Some may have been too long.
            with self._database.open() as connection:
                count = "SELECT count(*) FROM items WHERE NOT searchable AND length(text) > ?"
                self.left_out = connection.execute(count, (_HURRIED_CHARACTERS,)).fetchone()[0]
        return embedded

    def _index(self, embedder: Embedder, items: list[int]) -> int:
        """Index some items and count the new vectors. It embeds between two transactions, so nobody waits for it."""
        select = f"SELECT * FROM items WHERE n IN {JSON_LIST} AND NOT searchable"
        if self._time_limit is not None:
            select += f" AND length(text) <= {_HURRIED_CHARACTERS}"
        with self._database.open() as connection:
            cut = {row["n"]: passages(item_of(row)) for row in connection.execute(select, (json.dumps(items),))}
            texts = {files.digest(passage.searched): passage.searched for parts in cut.values() for passage in parts}
            missing = sorted(texts.keys() - _vector_rows(connection, list(texts)).keys())
        vectors = embedder.embed([texts[key] for key in missing]) if missing else stack([])
        with self._database.open() as connection:
            if get_meta(connection, "embedder") != embedder.name:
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

    def _tidy_vectors(self, connection: sqlite3.Connection) -> None:
        """Drop the vectors that no passage uses, and pass all changes on to Chroma if it is in use."""
        # A renamed note gives up its vector and takes it again, so none is dropped while items are waiting.
        is_waiting = connection.execute("SELECT 1 FROM items WHERE NOT searchable").fetchone()
        if not is_waiting and connection.execute("SELECT 1 FROM released").fetchone():
            connection.execute(
                """DELETE FROM vectors WHERE n IN (SELECT vector FROM released)
                AND NOT EXISTS (SELECT 1 FROM passages WHERE passages.vector = vectors.n)"""
            )
            connection.execute("DELETE FROM released")
        if not self._uses_chroma and self._time_limit is None:
            count = connection.execute("SELECT count(*) FROM vectors").fetchone()[0]
            self._uses_chroma = count > _MOST_FOR_EXACT_SEARCH
        if self._uses_chroma:
            with self._chroma.synced(connection):
                pass


def _vector_rows(connection: sqlite3.Connection, hashes: list[str]) -> dict[str, int]:
    return dict(connection.execute(f"SELECT hash, n FROM vectors WHERE hash IN {JSON_LIST}", (json.dumps(hashes),)))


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
