"""The catalogue: every note and message as last read, brought up to date by comparing stamps. It needs no model."""

import json
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial

from elroy_like import dates, files, text
from elroy_like.errors import ElroyError, UnknownIdError
from elroy_like.index.database import Database, get_meta, healing, set_meta
from elroy_like.report import Reporter
from elroy_like.vault import changes, notes, transcripts, visibility
from elroy_like.vault.notes import BAD_NAME, Note
from elroy_like.vault.transcripts import Message
from elroy_like.vault.vault import Vault

_PROBLEMS_SHOWN = 3
_ADD_ITEM = """INSERT INTO items (path, id, own_id, kind, status, day, ends, digest, body_hash, position, role, speaker,
    at, problem, fields, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""


@dataclass(frozen=True)
class Mark:
    message: str
    how: str  # stated, used or given
    target: str  # a note's ref, or a message's id


@dataclass(frozen=True)
class ConversationRow:
    id: str
    path: str
    title: str
    date: str | None
    messages: int


class Catalogue:
    """Call `refresh` first; the other methods read what it found."""

    def __init__(self, vault: Vault, reporter: Reporter) -> None:
        self.database = Database(vault)
        self._vault = vault
        self._reporter = reporter
        self._warned: set[tuple[str, str]] = set()
        self._seen: tuple[str, dict[str, str]] = ("", {})  # a generation and its stamps, to save reading them back

    def refresh(self) -> int:
        """Read what changed on disk. Returns the number of files that differed."""
        return healing(self._refresh)

    @property
    def generation(self) -> str:
        """It differs after each refresh that found a change."""
        return self._seen[0]

    def transcript_paths(self) -> list[str]:
        """Hidden conversations too."""
        return [path for path, stamp in self._seen[1].items() if path.startswith("conversations/") and stamp != "link"]

    def notes(self, kind: str | None = None, statuses: Sequence[str] = ()) -> list[Note]:
        """By path. Forgotten ones are left out."""
        kinds = [kind] if kind else list(notes.FOLDERS)
        where = f"kind IN {slots(kinds)} AND NOT hidden" + (f" AND status IN {slots(statuses)}" if statuses else "")
        return [_note(row) for row in self._rows(f"SELECT * FROM items WHERE {where} ORDER BY path", *kinds, *statuses)]

    def mentioning(self, *words: str) -> list[Note]:
        """The active memories that have one of these words somewhere in their header."""
        where = " OR ".join("fields LIKE ?" for _ in words)
        query = f"SELECT * FROM items WHERE kind = 'memory' AND status = 'active' AND NOT hidden AND ({where})"
        return [_note(row) for row in self._rows(query, *(f"%{word}%" for word in words))]

    def items(self, ids: Iterable[str]) -> dict[str, Note | Message]:
        """Those of these notes and messages that exist and are visible."""
        query = "SELECT * FROM items WHERE id IN (SELECT value FROM json_each(?)) AND NOT hidden"
        return {row["id"]: item_of(row) for row in self._rows(query, json.dumps(list(ids)))}

    def hidden(self) -> set[str]:
        """The ids of the messages and notes that exist but must not be served."""
        return {row["id"] for row in self._rows("SELECT id FROM items WHERE hidden")}

    def with_hash(self, body_hash: str) -> list[Note]:
        return [_note(row) for row in self._rows("SELECT * FROM items WHERE body_hash = ? AND NOT hidden", body_hash)]

    def saying(self, ref: str) -> list[Note]:
        return _saying(lambda query, value: self._rows(f"{query} AND NOT hidden", value), ref)

    def stands(self, ref: str) -> bool:
        """Whether a note still reads as it did when this ref to it was made."""
        return not visibility.hidden([("#", ref if "@" in ref else f"@{ref}")], self.saying, frozenset())

    def marks(self) -> list[Mark]:
        return [Mark(*row) for row in self._rows("SELECT message, how, target FROM marks")]

    def resting_on_notes(self, messages: Sequence[str]) -> set[str]:
        """Those of these messages that stated or used a note which is live."""
        query = f"""SELECT message FROM marks JOIN items ON body_hash = substr(target, instr(target, '@') + 1)
            WHERE message IN {slots(messages)} AND +status != 'pending'"""
        return {row[0] for row in self._rows(query, *messages)}

    def conversations(self) -> list[ConversationRow]:
        """Those with something visible in them, newest first."""
        query = """SELECT path, id, text, day, min(position), count(*) AS size FROM items
            WHERE kind = 'message' AND role != 'summary' AND NOT hidden GROUP BY path ORDER BY at DESC, path DESC"""
        return [
            ConversationRow(
                row["id"].rpartition("#")[0], row["path"], text.shorten(row["text"]), row["day"], row["size"]
            )
            for row in self._rows(query)
        ]

    def last_said(self, count: int) -> list[str]:
        """The user's latest visible messages, oldest first. It reads the catalogue as it is, even if that is empty."""
        query = "SELECT text FROM items WHERE role = 'user' AND NOT hidden ORDER BY n DESC LIMIT ?"
        with suppress(ElroyError), self.database.open() as connection:
            return [row[0] for row in connection.execute(query, (count,))][::-1]
        return []

    def named(self, name: str) -> list[Note]:
        """The notes that list or link this entity."""
        query = "SELECT * FROM items WHERE n IN (SELECT item FROM names WHERE name = ?) AND NOT hidden"
        return [_note(row) for row in self._rows(query, name_key(name))]

    def resolve(self, wanted: str) -> Note | Message | ConversationRow:
        """What an id, a path in the vault, or a unique prefix of either names."""
        self.refresh()
        wanted = wanted.removeprefix(f"{self._vault.root}/").removeprefix("./")
        kinds = "kind = 'message'" if "#" in wanted else "kind != 'message'"
        if rows := self._rows(f"SELECT * FROM items WHERE (id = ?1 OR path = ?1) AND +{kinds} AND NOT hidden", wanted):
            return item_of(rows[0])
        found: dict[str, Note | Message | ConversationRow] = {}
        for conversation in self.conversations():
            if wanted in (conversation.id, conversation.path):
                return conversation
            if conversation.id.startswith(wanted) or conversation.path.startswith(wanted):
                found[conversation.id] = conversation
        prefix = "(id BETWEEN ?1 AND ?2 OR path BETWEEN ?1 AND ?2)"
        for row in self._rows(
            f"SELECT * FROM items WHERE {prefix} AND +{kinds} AND NOT hidden", wanted, wanted + "\U0010ffff"
        ):
            found[row["id"]] = item_of(row)
        if not found or not wanted:
            self.warn({path: problem for path, problem in self.problems().items() if wanted and wanted in path})
            raise UnknownIdError(f"Nothing has the id or path {wanted!r}. Find one with: elroy-like list")
        if len(found) > 1:
            shown = ", ".join(f"{key} ({item.path})" for key, item in list(found.items())[:10])
            more = f" and {len(found) - 10} more" if len(found) > 10 else ""
            raise ElroyError(f"{wanted} matches {shown}{more}. Give more of the id.")
        return found.popitem()[1]

    def resolve_note(self, wanted: str, kind: str | None = None) -> Note:
        found = self.resolve(wanted)
        if not isinstance(found, Note) or kind not in (None, found.kind):
            place = f"in {notes.FOLDERS[kind]}/" if kind else "a note"
            raise ElroyError(f"{wanted} is not {place}. Find the right id with: elroy-like recall")
        return found

    def problems(self) -> dict[str, str]:
        rows = self._rows("SELECT path, problem FROM files WHERE problem IS NOT NULL ORDER BY path")
        unstorable = [path for path in self._seen[1] if path.encode(errors="ignore").decode() != path]
        return {row["path"]: row["problem"] for row in rows} | dict.fromkeys(unstorable, BAD_NAME)

    def warn(self, problems: dict[str, str]) -> None:
        """One line for each damaged file, once in a process."""
        new = [entry for entry in problems.items() if entry not in self._warned]
        self._warned.update(new)
        shown = new if len(new) <= _PROBLEMS_SHOWN + 2 else new[:_PROBLEMS_SHOWN]
        for path, problem in shown:
            self._reporter.notice(changes.describe_problem(path, problem))
        if len(shown) < len(new):
            self._reporter.notice(f"{len(new) - len(shown)} more files have problems. See them with: elroy-like doctor")

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        def read() -> list[sqlite3.Row]:
            with self.database.open() as connection:
                if get_meta(connection, "generation"):
                    return connection.execute(query, values).fetchall()
            self._refresh()  # it is new, or was deleted since
            return read()

        return healing(read)

    def _refresh(self) -> int:
        problems = {}
        with self.database.open() as connection:
            on_disk = self._vault.scan()
            generation, known = self._seen
            if generation != get_meta(connection, "generation") or not generation:
                generation = get_meta(connection, "generation")
                known = dict(connection.execute("SELECT path, stamp FROM files").fetchall())
            changed = sorted([path for path, stamp in on_disk.items() if not stamp or known.get(path) != stamp])
            gone = known.keys() - on_disk.keys() if changed or len(known) != len(on_disk) else set()
            forgotten = visibility.read_forgotten(self._vault)
            forgotten_digest = files.digest(" ".join(sorted(forgotten)))
            if changed or gone or forgotten_digest != get_meta(connection, "forgotten"):
                for path in gone:
                    _drop(connection, path)
                with self._reporter.progress("Reading", len(changed)) as advance:
                    for path in changed:
                        if problem := self._read(connection, path, on_disk[path]):
                            problems[path] = problem
                        advance(1)
                _settle_ids(connection)
                _settle_visibility(connection, forgotten)
                set_meta(connection, "forgotten", forgotten_digest)
                set_meta(connection, "generation", generation := secrets.token_hex(8))
        self._seen = (generation, on_disk)
        self.warn(problems)
        return len(changed) + len(gone)

    def _read(self, connection: sqlite3.Connection, path: str, stamp: str) -> str | None:
        try:
            if stamp == "link":
                raise ElroyError("it is a symbolic link, which is not followed")
            if path.startswith("conversations/"):
                problem = _store_transcript(connection, transcripts.read(self._vault, path))
            else:
                problem = _store_note(connection, self._vault.read_note(path))
        except UnicodeEncodeError:
            return BAD_NAME
        except FileNotFoundError:
            _drop(connection, path)
            problem = None
        except (OSError, ElroyError) as error:
            _drop(connection, path)
            problem = getattr(error, "strerror", None) or str(error)
        connection.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", (path, stamp, problem))
        return problem


def slots(values: Sequence[object]) -> str:
    return f"({', '.join('?' * len(values))})"


def name_key(name: str) -> str:
    return " ".join(text.fold(name).split())


def item_of(row: sqlite3.Row) -> Note | Message:
    if row["kind"] != "message":
        return _note(row)
    at = dates.parse(row["at"]) if row["at"] else None
    return Message(row["id"], row["path"], row["role"], row["text"], at, row["speaker"])


def _note(row: sqlite3.Row) -> Note:
    modified = date.fromisoformat(row["at"])
    return Note(row["id"], row["path"], json.loads(row["fields"]), row["text"], row["digest"], modified, row["problem"])


def _drop(connection: sqlite3.Connection, path: str) -> None:
    if path.encode(errors="ignore").decode() == path:
        for table in ("files", "items", "marks"):
            connection.execute(f"DELETE FROM {table} WHERE path = ?", (path,))


def _store_note(connection: sqlite3.Connection, note: Note) -> str | None:
    same = "SELECT 1 FROM items WHERE path = ? AND digest = ? AND at = ?"
    if not connection.execute(same, (note.path, note.digest, note.modified.isoformat())).fetchone():
        connection.execute("DELETE FROM items WHERE path = ?", (note.path,))
        ends = note.get_day("valid_until") if note.status == "superseded" else None
        ends = ends or (note.get_day("expires") if note.kind != "agenda" else None)
        identity = (
            note.path,
            note.id,
            note.id,
            note.kind,
            note.status,
            note.day.isoformat(),
            ends and ends.isoformat(),
        )
        content = (note.modified.isoformat(), note.problem, json.dumps(note.fields), note.body)
        row = connection.execute(_ADD_ITEM, (*identity, note.digest, note.body_hash, 0, None, None, *content)).lastrowid
        connection.executemany("INSERT INTO names VALUES (?, ?)", [(row, name_key(name)) for name in note.entities])
    return note.problem


def _store_transcript(connection: sqlite3.Connection, transcript: transcripts.Transcript) -> str | None:
    """A transcript mostly grows, so the rows of unchanged messages are kept."""
    path = transcript.path
    old = dict(connection.execute("SELECT digest, n FROM items WHERE path = ?", (path,)).fetchall())
    for position, message in enumerate(message for message in transcript.messages if message.text.strip()):
        digest = files.digest(f"{position} {message}")
        if message.role not in ("system", "tool") and old.pop(digest, None) is None:
            day = message.at and dates.day_of(message.at).isoformat()
            identity = (path, message.id, None, "message", "active", day, None, digest, None, position)
            content = (message.role, message.speaker, message.at and message.at.isoformat(), None, None, message.text)
            connection.execute(_ADD_ITEM, (*identity, *content))
    connection.executemany("DELETE FROM items WHERE n = ?", [(row,) for row in old.values()])
    connection.execute("DELETE FROM marks WHERE path = ?", (path,))
    connection.executemany("INSERT INTO marks VALUES (?, ?, ?, ?)", [(path, *mark) for mark in transcript.marks])
    return transcript.problem


def _settle_ids(connection: sqlite3.Connection) -> None:
    """Of notes that share an id, the one that looks like the original keeps it. The others go by their paths."""
    shared = "SELECT own_id FROM items WHERE own_id IS NOT NULL GROUP BY own_id HAVING count(*) > 1"
    renamed = get_meta(connection, "renamed") or "[]"
    query = f"""SELECT n, own_id, path FROM items WHERE own_id IN ({shared} UNION SELECT value FROM json_each(?))
        ORDER BY path NOT LIKE '%-' || substr(own_id, 1, 4) || '.md', length(path), path"""
    taken: set[str] = set()
    copied: set[str] = set()
    for row, own_id, path in connection.execute(query, (renamed,)).fetchall():
        connection.execute(
            "UPDATE items SET id = ? WHERE n = ?", (notes.id_from_path(path) if own_id in taken else own_id, row)
        )
        (copied if own_id in taken else taken).add(own_id)
    set_meta(connection, "renamed", json.dumps(sorted(copied)))


def _saying(select: Callable[[str, str], Iterable[sqlite3.Row]], ref: str) -> list[Note]:
    """The notes whose body has the ref's hash, or else its own note, if a sentence of that has."""
    key, _, digest = ref.rpartition("@")
    if whole := [_note(row) for row in select("SELECT * FROM items WHERE body_hash = ?", digest)]:
        return whole
    own = map(_note, select("SELECT * FROM items WHERE id = ?", key))
    return [note for note in own if digest in note.sentence_hashes]


def _settle_visibility(connection: sqlite3.Connection, forgotten: frozenset[str]) -> None:
    saying = partial(_saying, lambda query, value: connection.execute(query, (value,)))
    ids = visibility.hidden(connection.execute("SELECT message, target FROM marks"), saying, forgotten)
    connection.execute("UPDATE items SET hidden = 0 WHERE hidden")
    connection.executemany("UPDATE items SET hidden = 1 WHERE id = ?", [(item,) for item in ids])
    # A forgotten conversation takes its messages with it: `$` is the character after `#`.
    whole = "UPDATE items SET hidden = 1 WHERE id > ?1 || '#' AND id < ?1 || '$'"
    connection.executemany(whole, [(item,) for item in forgotten if "#" not in item])
