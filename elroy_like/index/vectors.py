"""Keeping passages, keywords and vectors in step with the catalogue."""

import json
import math
import secrets
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from filelock import Timeout

from elroy_like import config, files, text
from elroy_like.errors import ElroyError, ModelError
from elroy_like.index import languages
from elroy_like.index.catalogue import Catalogue
from elroy_like.index.database import FILE_TABLES, JSON_LIST, get_meta, retry_if_damaged, set_meta
from elroy_like.index.nearest import ChromaSearch, ExactSearch, stack
from elroy_like.index.passages import passages
from elroy_like.index.storing import item_of
from elroy_like.models.encoders.loading import Vectors
from elroy_like.models.registry import ModelRegistry
from elroy_like.report import Reporter
from elroy_like.vault.vault import Vault

_BATCH = 500
_HURRIED_BATCH = 16
_HURRIED_CHARACTERS = 110_000  # more than a hook logs. A longer text alone would take too long.
_MOST_AWAITED = 3000  # passages, which take about ten seconds to embed
_BACKLOG = "SELECT (SELECT count(*) FROM items WHERE NOT searchable) + count(*) FROM passages WHERE vector IS NULL"
_MOST_FOR_EXACT_SEARCH = 30_000  # vectors
_RETRY_SECONDS = 3600  # after a failed download


class _LastRefresh(threading.local):
    left_out = 0


class VectorIndex:
    """The searchable passages. SQLite caches their vectors by text, so rebuilding Chroma embeds nothing."""

    def __init__(self, vault: Vault, catalogue: Catalogue, models: ModelRegistry, reporter: Reporter) -> None:
        self._last_refresh = _LastRefresh()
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

    @property
    def left_out(self) -> int:
        """How many passages and items this thread's last refresh put off, or had no time for."""
        return self._last_refresh.left_out

    def use_chroma(self) -> None:
        """Search with Chroma, as a long-lived process should. Others do only for a large vault or a server."""
        self._uses_chroma = True

    def limit_indexing(self, seconds: float, spared: str) -> None:
        """From now on embed for at most `seconds` at a time, skip the file `spared`, and use no Chroma or download."""
        self._time_limit, self._skipped_path, self._uses_chroma = seconds, spared, False
        self._models.may_download = False

    def refresh(self, may_put_off: Sequence[str] = ()) -> int:
        """Bring everything up to date with the files. Returns the number of passages that had to be embedded.

        If thousands are waiting, those of the kinds that it `may_put_off` get only their keywords for now.
        """
        return retry_if_damaged(lambda: self._refresh(may_put_off))

    def embed(self, rows: Sequence[int]) -> int:
        """Give these passages their vectors, and count the new ones. That takes no lock, so nobody waits for it."""
        if not rows:
            return 0
        select = f"SELECT n, to_embed FROM passages WHERE n IN {JSON_LIST} AND +vector IS NULL"
        with self._database.open() as connection:
            name, waiting = get_meta(connection, "embedder"), connection.execute(select, (json.dumps(rows),)).fetchall()
            texts = {files.digest(words): words for _, words in waiting}
            missing = sorted(texts.keys() - _vector_rows(connection, list(texts)).keys())
        vectors = self._models.embedder_named(name).embed([texts[key] for key in missing]) if missing else stack([])
        new = dict(zip(missing, vectors, strict=True))
        with self._database.open() as connection:
            if get_meta(connection, "embedder") != name:
                return 0
            # A passage may have gone meanwhile, and another may have taken its row.
            keys = {row: files.digest(words) for row, words in connection.execute(select, (json.dumps(rows),))}
            stored = [(key, new[key].tobytes()) for key in sorted(new.keys() & set(keys.values()))]
            connection.executemany("INSERT OR IGNORE INTO vectors (hash, vector) VALUES (?, ?)", stored)
            known = _vector_rows(connection, list(keys.values()))
            links = [(known[key], row) for row, key in keys.items() if key in known]
            connection.executemany("UPDATE passages SET vector = ?, to_embed = NULL WHERE n = ?", links)
        return len(missing)

    def finish_embedding(self) -> None:
        """Embed all that waits, unless another thread or process is already doing that."""
        with suppress(Timeout), self._vault.lock("embedding").acquire(blocking=False):
            self.refresh()

    def embed_in_the_background(self) -> None:
        """Have a process of its own finish embedding. It outlives this one, and whatever fails is tried again later."""
        with suppress(Timeout, OSError):
            with self._vault.lock("embedding").acquire(blocking=False):  # This fails if one is at it already.
                command = [sys.executable, "-P", "-m", "elroy_like", "--vault", str(self._vault.root), "embed"]
            silent = subprocess.DEVNULL
            subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, start_new_session=True)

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
        if self.left_out and self._time_limit is None:
            self.embed_in_the_background()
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

    def _refresh(self, may_put_off: Sequence[str]) -> int:
        self._catalogue.refresh()
        with self._database.open() as connection:
            backlog = connection.execute(_BACKLOG).fetchone()[0]
        if "memory" not in may_put_off or backlog <= _MOST_AWAITED:  # Keyword hits need not wait for a download.
            with self._switching:
                self._switch_models_if_multilingual()
        deadline = time.monotonic() + (math.inf if self._time_limit is None else self._time_limit)
        longest = "" if self._time_limit is None else f"AND length(text) <= {_HURRIED_CHARACTERS}"
        uncut = "FROM items WHERE NOT searchable AND path != ?"
        unembedded = "FROM passages CROSS JOIN items ON items.n = item WHERE vector IS NULL AND path != ?"
        spared = (self._skipped_path,)
        with self._database.open() as connection:
            self._adopt_embedder(connection)
            items = connection.execute(f"SELECT n {uncut} {longest} ORDER BY kind != 'memory', n", spared).fetchall()
        self._in_batches("Reading words", [row[0] for row in items], self._store_passages, deadline)
        with self._database.open() as connection:
            select = f"SELECT passages.n, kind {unembedded} ORDER BY kind != 'memory', passages.n"
            waiting = connection.execute(select, spared).fetchall()
        is_kept = self._vault.state.parent == self._vault.root  # A read-only vault's index lasts for one process.
        put_off = may_put_off if len(waiting) > _MOST_AWAITED and is_kept and self._time_limit is None else ()
        embedded = self._in_batches(
            "Indexing", [row for row, kind in waiting if kind not in put_off], self.embed, deadline
        )
        with self._database.open() as connection:
            self._tidy_vectors(connection)
            counts = (
                connection.execute(f"SELECT count(*) {each}", spared).fetchone()[0] for each in (uncut, unembedded)
            )
            self._last_refresh.left_out = sum(counts) if put_off or self._time_limit is not None else 0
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

    def _adopt_embedder(self, connection: sqlite3.Connection) -> None:
        """If the embedder has changed, drop all vectors: two models' are never mixed."""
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

    def _in_batches(self, label: str, rows: list[int], work: Callable[[list[int]], int], deadline: float) -> int:
        size, done = _BATCH if self._time_limit is None else _HURRIED_BATCH, 0
        with self._reporter.progress(label, len(rows)) as advance:
            for batch in (rows[start : start + size] for start in range(0, len(rows), size)):
                if time.monotonic() > deadline:
                    break
                done += work(batch)
                advance(len(batch))
        return done

    def _store_passages(self, items: list[int]) -> int:
        """Cut items into passages, each with its keywords, and with its vector if that is cached."""
        select = f"SELECT * FROM items WHERE n IN {JSON_LIST} AND NOT searchable"
        with self._database.open() as connection:
            rows = connection.execute(select, (json.dumps(items),)).fetchall()
            cut = [(row["n"], part, files.digest(part.searched)) for row in rows for part in passages(item_of(row))]
            known = _vector_rows(connection, [key for _, _, key in cut])
            for item, part, key in cut:
                values = (item, part.number, known.get(key), part.section, part.text)
                to_embed = None if key in known else part.searched
                row = connection.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)", (*values, to_embed))
                terms = " ".join([*text.terms(part.searched), *text.other_spellings(part.searched)])
                connection.execute("INSERT INTO keywords (rowid, terms) VALUES (?, ?)", (row.lastrowid, terms))
            connection.execute(f"UPDATE items SET searchable = 1 WHERE n IN {JSON_LIST}", (json.dumps(items),))
        return len(cut)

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
