"""The SQLite file behind the catalogue and keyword search."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from elroy_like.errors import ElroyError
from elroy_like.vault.vault import Vault

T = TypeVar("T")
JSON_LIST = "(SELECT value FROM json_each(?))"  # SQL for a list of any length, which is passed as one JSON parameter
FILE_TABLES = ("files", "items", "marks", "ratings")  # the tables whose rows each come from one file
_VERSION = 4  # raise it when the tables, or what is derived into them, change: the file is then rebuilt
_SCHEMA = f"""
BEGIN;
CREATE TABLE meta (key TEXT PRIMARY KEY, value);
CREATE TABLE files (
    path TEXT PRIMARY KEY, stamp TEXT, problem TEXT,
    -- Of a transcript: how much of it was read, and whether learning has finished with it.
    size INTEGER, digest TEXT, messages INTEGER, marks INTEGER, position INTEGER, is_learned INTEGER DEFAULT 0
) WITHOUT ROWID;
CREATE TABLE items (
    n INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, id TEXT, own_id TEXT, kind TEXT, status TEXT, day TEXT,
    ends TEXT, due TEXT, digest TEXT, body_hash TEXT, position INTEGER, role TEXT, speaker TEXT, at TEXT, problem TEXT,
    tags TEXT, projects TEXT, language TEXT, hidden INTEGER DEFAULT 0, searchable INTEGER DEFAULT 0,
    fields TEXT, text TEXT
);
CREATE INDEX items_path ON items (path, position);
CREATE INDEX items_id ON items (id);
CREATE INDEX items_own_id ON items (own_id) WHERE own_id IS NOT NULL;
CREATE INDEX items_body ON items (body_hash) WHERE body_hash IS NOT NULL;
CREATE INDEX items_kind ON items (kind, status, hidden, day, ends);
CREATE INDEX items_language ON items (language);
CREATE INDEX items_hidden ON items (n) WHERE hidden;
CREATE INDEX items_unsearchable ON items (n) WHERE NOT searchable;
CREATE TABLE marks (path TEXT, message TEXT, how TEXT, target TEXT);
CREATE INDEX marks_path ON marks (path);
CREATE INDEX marks_message ON marks (message);
CREATE TABLE ratings (path TEXT, message TEXT, rating TEXT);
CREATE TABLE names (item INTEGER, name TEXT);
CREATE INDEX names_item ON names (item);
CREATE INDEX names_name ON names (name);
CREATE TABLE passages (
    n INTEGER PRIMARY KEY, item INTEGER, number INTEGER, vector INTEGER, section TEXT, text TEXT,
    to_embed TEXT  -- while it has no vector
);
CREATE INDEX passages_item ON passages (item);
CREATE INDEX passages_vector ON passages (vector);
CREATE VIRTUAL TABLE keywords USING fts5 (terms, tokenize = 'ascii');
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (keywords, 'row');
CREATE TABLE vectors (n INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT UNIQUE, stored INTEGER DEFAULT 0, vector BLOB);
CREATE INDEX vectors_unstored ON vectors (n) WHERE NOT stored;
CREATE TABLE released (vector INTEGER PRIMARY KEY);  -- those that a passage gave up, and that may now be unused
CREATE TABLE dropped (vector INTEGER PRIMARY KEY);  -- those that are gone, and that Chroma still holds
CREATE TRIGGER vector_removed AFTER DELETE ON vectors WHEN old.stored BEGIN
    INSERT OR IGNORE INTO dropped VALUES (old.n);
END;
CREATE TRIGGER item_removed AFTER DELETE ON items BEGIN
    DELETE FROM passages WHERE item = old.n;
    DELETE FROM names WHERE item = old.n;
END;
CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
    DELETE FROM keywords WHERE rowid = old.n;
    INSERT OR IGNORE INTO released SELECT old.vector WHERE old.vector IS NOT NULL;
END;
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class DamagedError(ElroyError):
    """The file was unreadable and has been deleted. Refreshing fills a new one."""


class Database:
    """The index's SQLite file. Each use locks and opens it anew, so another process may delete or replace it."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    @contextmanager
    def open(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection for one transaction. Do not nest these."""
        with self._vault.lock("index"):
            try:
                with closing(self._connect()) as connection, connection:
                    yield connection
            except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
                raise
            except sqlite3.DatabaseError as error:
                if step := _advice_for(error):
                    raise ElroyError(f"The index in {self._vault.state} cannot be written ({error}). {step}") from None
                self.delete()
                raise DamagedError(f"The index was damaged ({error}). Run: elroy-like reindex") from error

    def scrub(self) -> None:
        """Write the file anew, since deleted text and keywords stay in its free pages and older segments."""
        with self.open() as connection:
            connection.executescript("INSERT INTO keywords (keywords) VALUES ('rebuild'); VACUUM;")

    def delete(self) -> None:
        with self._vault.lock("index"):
            for path in self._vault.state.glob("catalogue.sqlite*"):
                path.unlink()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._vault.state / "catalogue.sqlite")
        connection.row_factory = sqlite3.Row
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version not in (0, _VERSION):
            connection.close()
            self.delete()
            return self._connect()
        connection.execute("PRAGMA synchronous = NORMAL")
        if not version:
            connection.executescript(_SCHEMA)
        return connection


def retry_if_damaged(work: Callable[[], T]) -> T:
    """Do work that begins by refreshing, and do it again if it found the file damaged."""
    try:
        return work()
    except DamagedError:
        return work()


def get_meta(connection: sqlite3.Connection, key: str) -> str:
    row = connection.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return str(row[0]) if row else ""


def set_meta(connection: sqlite3.Connection, key: str, value: str) -> None:
    if get_meta(connection, key) != value:
        connection.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))


def _advice_for(error: sqlite3.DatabaseError) -> str | None:
    """Return what the user can do about an error whose cause is not damage to the file, or else None."""
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return "Free some disk space and try again."
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM", "SQLITE_BUSY")):
        return "Make that folder writable, or delete it."
    return None
