"""The catalogue: every note and message as last read, brought up to date by comparing stamps. It needs no model."""

import json
import secrets
import sqlite3
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, tzinfo
from typing import NamedTuple

from elroy_like import files, text
from elroy_like.errors import ElroyError, UnknownIdError
from elroy_like.index import storing
from elroy_like.index.database import JSON_LIST, Database, get_meta, retry_if_damaged, set_meta
from elroy_like.index.scope import EVERYTHING, Scope, in_projects
from elroy_like.index.storing import item_of, note_of
from elroy_like.report import Reporter
from elroy_like.vault import changes, notes, transcripts, visibility
from elroy_like.vault.ids import MessageId, NoteRef, is_message_id, is_note_ref
from elroy_like.vault.notes import BAD_NAME, Note, name_key
from elroy_like.vault.transcripts import Mark, Message
from elroy_like.vault.vault import LINK_STAMP, Vault

_PROBLEMS_SHOWN = 3
_MATCHES_SHOWN = 10
_VISIBLE_MESSAGES = "kind = 'message' AND role != 'summary' AND NOT hidden"


@dataclass(frozen=True)
class ConversationRow:
    id: str
    path: str
    title: str
    date: str | None
    messages: int


class _Scan(NamedTuple):
    generation: str
    stamps: dict[str, str]


class _SharedScan(threading.local):
    depth = 0  # of the `one_scan` blocks that the thread is in
    valid_at: int | None = None  # the vault's count of write locks when the shared look was taken


class Catalogue:
    """Each read first looks at the files for changes, so none is ever stale. `one_scan` saves repeating that."""

    def __init__(self, vault: Vault, reporter: Reporter) -> None:
        self.database = Database(vault)
        self.admitted = ""  # SQL for the rows of `items` that reads may find, if not all. `audience` sets it.
        self._vault = vault
        self._reporter = reporter
        self._warned: set[tuple[str, str]] = set()
        self._last_scan = _Scan("", {})  # kept to save reading the stamps back from the database
        self._sharing = _SharedScan()

    @contextmanager
    def one_scan(self) -> Iterator[None]:
        """Let this thread's reads share one look at the files, which takes about 5 ms for each 1,000 of them.

        Taking the vault's write lock calls for a new look, so our own changes and checks under the lock are current.
        """
        self._sharing.depth += 1
        try:
            yield
        finally:
            self._sharing.depth -= 1
            if not self._sharing.depth:
                self._sharing.valid_at = None

    def refresh(self) -> int:
        """Read what changed on disk now, and return the number of files that differed."""
        locks_taken = self._vault.write_locks_taken
        changed = retry_if_damaged(self._refresh)
        if self._sharing.depth:
            self._sharing.valid_at = locks_taken
        return changed

    def _ensure_current(self) -> None:
        if self._sharing.valid_at != self._vault.write_locks_taken:
            self.refresh()

    @property
    def generation(self) -> str:
        """A token that changes whenever the vault's files do."""
        self._ensure_current()
        return self._last_scan.generation

    def transcript_paths(self) -> list[str]:
        """The paths of all conversations, hidden ones included."""
        self._ensure_current()
        stamps = self._last_scan.stamps
        return [path for path, stamp in stamps.items() if path.startswith("conversations/") and stamp != LINK_STAMP]

    def notes(self, kind: str | None = None, statuses: Sequence[str] = (), scope: Scope = EVERYTHING) -> list[Note]:
        """The notes that are not forgotten, in the order of their paths."""
        kinds = [kind] if kind else list(notes.FOLDERS)
        where = f"kind IN {_placeholders(kinds)} AND {scope.condition}"
        if statuses:
            where += f" AND status IN {_placeholders(statuses)}"
        return self._visible_notes(f"{where} ORDER BY path", *kinds, *statuses)

    def messages(self, scope: Scope) -> list[Message]:
        """The visible messages of the user and the assistant, by conversation and in order."""
        where = f"{_VISIBLE_MESSAGES} AND {scope.condition}"
        found = map(item_of, self._rows(f"SELECT * FROM items WHERE {where} ORDER BY path, position"))
        return [message for message in found if isinstance(message, Message)]

    def ratings(self) -> dict[str, str]:
        """`good` or `bad`, by the id of the reply."""
        return {row["message"]: row["rating"] for row in self._rows("SELECT message, rating FROM ratings")}

    def unlearned(self) -> dict[str, str]:
        """The path and stamp of each transcript that has changed since `set_learned`."""
        query = "SELECT path, stamp FROM files WHERE size AND NOT is_learned"
        return {row["path"]: row["stamp"] for row in self._rows(query)}

    def set_learned(self, stamps: dict[str, str]) -> None:
        """Record that these transcripts, as they were at these stamps, hold nothing more to learn from."""
        with self.database.open() as connection:
            update = "UPDATE files SET is_learned = 1 WHERE path = ? AND stamp = ? AND stamp != ''"
            connection.executemany(update, stamps.items())

    def memories_with_header_word(self, *words: str) -> list[Note]:
        """The active memories that have one of these words somewhere in their header."""
        where = " OR ".join("fields LIKE ?" for _ in words)
        patterns = [f"%{word}%" for word in words]
        return self._visible_notes(f"kind = 'memory' AND status = 'active' AND ({where})", *patterns)

    def latest_with_fields(self, most: int) -> list[Note]:
        """The latest active memories that may have Dataview's fields: daily notes, and any with `::` in its text."""
        may_have = "instr(text, '::') OR path LIKE '%' || day || '.md'"
        return self._visible_notes(
            f"kind = 'memory' AND status = 'active' AND ({may_have}) ORDER BY day DESC, n DESC LIMIT ?", most
        )

    def live_notes_with(self, signs: Sequence[str]) -> list[Note]:
        """The active memories and open agenda items that have one of these signs in their text, in any case."""
        has_one = " OR ".join("text LIKE ?" for _ in signs)
        where = f"kind IN ('memory', 'agenda') AND status IN ('active', 'open') AND ({has_one}) ORDER BY path"
        return self._visible_notes(where, *(f"%{sign}%" for sign in signs))

    def happening(self, first: date, last: date, zone: tzinfo) -> frozenset[str]:
        """The ids of the agenda items that have an occurrence on one of these days."""
        from elroy_like.vault import schedule

        is_near = "julianday(due) BETWEEN julianday(?) - 2 AND julianday(?) + 2"  # Its own zone may be another.
        has_more_days = " OR ".join(f"instr(fields, '\"{name}\"')" for name in ("repeat", "also", "ends"))
        found = self._visible_notes(f"kind = 'agenda' AND ({is_near} OR {has_more_days})", str(first), str(last))
        return frozenset(note.id for note in found if schedule.happens_between(note, first, last, zone))

    def project_ids(self) -> set[str]:
        """The ids and bare names of the projects that notes and messages belong to, whoever reads."""
        rows = self._rows("SELECT DISTINCT projects FROM main.items WHERE projects IS NOT NULL AND NOT hidden")
        return {name for (column,) in rows for name in column.strip("\n").split("\n")}

    def replies_drawing_on_more_than(self, admitted: str) -> list[str]:
        """The ids of the admitted replies and summaries that rest on an item which is not, at any remove."""
        query = f"""WITH RECURSIVE
            own AS MATERIALIZED (
                SELECT message, substr(target, 1, instr(target || '@', '@') - 1) AS source FROM marks
                WHERE message IN (
                    SELECT id FROM main.items WHERE kind = 'message' AND role != 'user' AND ({admitted}))),
            drawing(id) AS (
                SELECT message FROM own JOIN main.items ON id = source WHERE NOT coalesce({admitted}, 0)
                UNION SELECT message FROM own JOIN drawing ON source = drawing.id)
            SELECT id FROM drawing"""
        return [row[0] for row in self._rows(query)]

    def has_memories(self) -> bool:
        return bool(self._rows("SELECT 1 FROM items WHERE kind = 'memory' LIMIT 1"))

    def memories_with_term(self, term: str, most: int) -> list[Note]:
        """Up to `most` active memories that have this stem of a word, among those that a search has indexed."""
        passages = "SELECT item FROM passages WHERE n IN (SELECT rowid FROM keywords WHERE keywords MATCH ?)"
        where = f"kind = 'memory' AND status = 'active' AND n IN ({passages}) ORDER BY path LIMIT ?"
        return self._visible_notes(where, f'"{term}"', most)

    def items(self, ids: Iterable[str]) -> dict[str, Note | Message]:
        """The visible notes and messages that have these ids, by id."""
        query = f"SELECT * FROM items WHERE id IN {JSON_LIST} AND NOT hidden"
        return {row["id"]: item_of(row) for row in self._rows(query, json.dumps(list(ids)))}

    def hidden(self) -> set[str]:
        """The ids of the messages and notes that exist but must not be served."""
        return {row["id"] for row in self._rows("SELECT id FROM items WHERE hidden")}

    def with_hash(self, body_hash: str) -> list[Note]:
        return self._visible_notes("body_hash = ?", body_hash)

    def notes_with_text(self, ref: str) -> list[Note]:
        """The visible notes that still have the text to which `ref` points."""
        return storing.notes_with_text(self._visible_notes, ref)

    def stands(self, ref: str) -> bool:
        """Whether a note still reads as it did when this ref to it was made."""
        return visibility.stands(ref if is_note_ref(ref) else NoteRef.of("", ref), self.notes_with_text)

    def marks(self) -> list[Mark]:
        return [Mark(*row) for row in self._rows("SELECT message, how, target FROM marks")]

    def resting_on_notes(self, messages: Sequence[str]) -> set[str]:
        """The messages, of those given, that stated or used a note which exists and is not pending."""
        query = f"""SELECT message FROM marks JOIN items ON body_hash = substr(target, instr(target, '@') + 1)
            WHERE message IN {_placeholders(messages)} AND +status != 'pending'"""
        return {row[0] for row in self._rows(query, *messages)}

    def conversations(self) -> list[ConversationRow]:
        """The conversations that have a visible message, newest first."""
        query = f"""SELECT path, id, text, day, count(*), min(position) FROM items
            WHERE {_VISIBLE_MESSAGES} GROUP BY path ORDER BY at DESC, path DESC"""
        return [
            ConversationRow(MessageId(first_id).conversation, path, text.shorten(opening), day, count)
            for path, first_id, opening, day, count, _ in self._rows(query)
        ]

    def latest_conversation(self, projects: Sequence[str], other_than: str) -> list[Message]:
        """The visible messages and summaries that these projects have in their latest conversation, in order."""
        own = f"kind = 'message' AND NOT hidden AND ({in_projects(projects)})"
        latest = (
            f"SELECT path FROM items WHERE {own} AND role = 'user' AND path != ? ORDER BY julianday(at) DESC, n DESC"
        )
        rows = self._rows(
            f"SELECT * FROM items WHERE {own} AND path = ({latest} LIMIT 1) ORDER BY position", other_than
        )
        return [message for message in map(item_of, rows) if isinstance(message, Message)]

    def latest_user_messages(self, count: int) -> list[str]:
        """The user's latest visible messages, oldest first. It reads the catalogue as it is, even if that is empty."""
        query = "SELECT text FROM items WHERE role = 'user' AND NOT hidden ORDER BY n DESC LIMIT ?"
        with suppress(ElroyError), self.database.open() as connection:
            return [row[0] for row in connection.execute(query, (count,))][::-1]
        return []

    def named(self, name: str) -> list[Note]:
        """The notes that list or link this entity."""
        return self._visible_notes("n IN (SELECT item FROM names WHERE name = ?)", name_key(name))

    def resolve(self, wanted: str) -> Note | Message | ConversationRow:
        """Find the note, message or conversation that an id, a path, or a unique prefix of either names."""
        with self.one_scan():
            return self._resolve(wanted.removeprefix(f"{self._vault.root}/").removeprefix("./"))

    def _resolve(self, wanted: str) -> Note | Message | ConversationRow:
        kinds = "kind = 'message'" if is_message_id(wanted) else "kind != 'message'"
        if rows := self._rows(f"SELECT * FROM items WHERE (id = ?1 OR path = ?1) AND +{kinds} AND NOT hidden", wanted):
            return item_of(rows[0])
        found: dict[str, Note | Message | ConversationRow] = {}
        for conversation in self.conversations():
            if wanted in (conversation.id, conversation.path):
                return conversation
            if conversation.id.startswith(wanted) or conversation.path.startswith(wanted):
                found[conversation.id] = conversation
        has_prefix = "(id BETWEEN ?1 AND ?2 OR path BETWEEN ?1 AND ?2)"
        query = f"SELECT * FROM items WHERE {has_prefix} AND +{kinds} AND NOT hidden"
        for row in self._rows(query, wanted, wanted + chr(sys.maxunicode)):
            found[row["id"]] = item_of(row)
        if not found or not wanted:
            self.warn({path: problem for path, problem in self.problems().items() if wanted and wanted in path})
            raise UnknownIdError(f"Nothing has the id or path {wanted!r}. Find one with: elroy-like list")
        if len(found) > 1:
            shown = ", ".join(f"{key} ({item.path})" for key, item in list(found.items())[:_MATCHES_SHOWN])
            more = f" and {len(found) - _MATCHES_SHOWN} more" if len(found) > _MATCHES_SHOWN else ""
            raise ElroyError(f"{wanted} matches {shown}{more}. Give more of the id.")
        return found.popitem()[1]

    def resolve_note(self, wanted: str, kind: str | None = None) -> Note:
        found = self.resolve(wanted)
        if not isinstance(found, Note) or kind not in (None, found.kind):
            place = f"in {notes.FOLDERS[kind]}/" if kind else "a note"
            raise ElroyError(f"{wanted} is not {place}. Find the right id with: elroy-like recall")
        return found

    def problems(self) -> dict[str, str]:
        """What is wrong with each damaged file, by path."""
        rows = self._rows("SELECT path, problem, size FROM files WHERE problem IS NOT NULL ORDER BY path")
        # Only a transcript that could be read has a size, and all that can be wrong with that is a line.
        stored = {path: changes.LineProblem(problem) if size else problem for path, problem, size in rows}
        return stored | {path: BAD_NAME for path in self._last_scan.stamps if not notes.is_utf8(path)}

    def warn(self, problems: dict[str, str]) -> None:
        """Show one line for each damaged file, once in a process."""
        new = [entry for entry in problems.items() if entry not in self._warned]
        self._warned.update(new)
        shown = new if len(new) <= _PROBLEMS_SHOWN + 2 else new[:_PROBLEMS_SHOWN]
        for path, problem in shown:
            self._reporter.notice(changes.describe_problem(path, problem))
        if len(shown) < len(new):
            self._reporter.notice(f"{len(new) - len(shown)} more files have problems. See them with: elroy-like doctor")

    def _visible_notes(self, where: str, *values: object) -> list[Note]:
        return [note_of(row) for row in self._rows(f"SELECT * FROM items WHERE NOT hidden AND {where}", *values)]

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        def read() -> list[sqlite3.Row]:
            with self.database.open() as connection:
                if self.admitted:  # For this connection, the view stands in the table's place.
                    connection.execute(f"CREATE TEMP VIEW items AS SELECT * FROM main.items WHERE {self.admitted}")
                if get_meta(connection, "generation"):
                    return connection.execute(query, values).fetchall()
            self._refresh()  # The database is new, or was deleted since the scan.
            return read()

        self._ensure_current()
        return retry_if_damaged(read)

    def _refresh(self) -> int:
        problems = {}
        with self.database.open() as connection:
            on_disk = self._vault.scan()
            generation, known = self._last_scan
            if generation != get_meta(connection, "generation") or not generation:
                generation = get_meta(connection, "generation")
                known = dict(connection.execute("SELECT path, stamp FROM files").fetchall())
            changed = []
            if on_disk != known or not all(on_disk.values()):
                changed = sorted(path for path, stamp in on_disk.items() if not stamp or known.get(path) != stamp)
            gone = known.keys() - on_disk.keys() if changed or len(known) != len(on_disk) else set()
            forgotten = visibility.read_forgotten(self._vault)
            forgotten_digest = files.digest(" ".join(sorted(forgotten)))
            growth = storing.Growth(is_only_change=not gone and forgotten_digest == get_meta(connection, "forgotten"))
            if changed or not growth.is_only_change:
                for path in gone:
                    storing.drop(connection, path)
                with self._reporter.progress("Reading", len(changed)) as advance:
                    for path in changed:
                        if problem := self._read(connection, path, on_disk[path], growth):
                            problems[path] = problem
                        advance(1)
                storing.update_hidden(connection, forgotten, growth)
                set_meta(connection, "forgotten", forgotten_digest)
                generation = secrets.token_hex(8)
                set_meta(connection, "generation", generation)
        self._last_scan = _Scan(generation, on_disk)
        self.warn(problems)
        return len(changed) + len(gone)

    def _read(self, connection: sqlite3.Connection, path: str, stamp: str, growth: storing.Growth) -> str | None:
        """Store one file's rows, and return its problem, if it has one."""
        if not notes.is_utf8(path):
            return BAD_NAME
        try:
            if stamp == LINK_STAMP:
                is_folder = path.endswith("/")
                raise ElroyError("you may not open it" if is_folder else "it is a symbolic link, which is not followed")
            if path.startswith("conversations/"):
                data = (self._vault.root / path).read_bytes()
                transcript = transcripts.parse_growing(self._vault, path, data)
                storing.store_transcript(connection, transcript, data, stamp, growth)
                return transcript.problem
            growth.is_only_change = False
            note = self._vault.read_note(path)
            storing.store_note(connection, note, stamp)
            return note.problem
        except (OSError, ElroyError, UnicodeEncodeError) as error:
            growth.is_only_change = False
            problem = None if isinstance(error, FileNotFoundError) else getattr(error, "strerror", None) or str(error)
            storing.drop(connection, path)
            storing.store_file(connection, path, stamp, problem)
            return problem


def _placeholders(values: Sequence[object]) -> str:
    return f"({', '.join('?' * len(values))})"
