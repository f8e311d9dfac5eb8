"""Writing the catalogue's rows for notes and transcripts, and working out which of them are hidden."""

import json
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from itertools import chain

from elroy_like import files
from elroy_like.index import scope
from elroy_like.index.database import FILE_TABLES, get_meta, set_meta
from elroy_like.times import dates
from elroy_like.vault import notes, visibility
from elroy_like.vault.ids import MessageId, NoteRef
from elroy_like.vault.notes import Note, name_key
from elroy_like.vault.transcripts import Message, Transcript

_PART = "part"  # in place of a digest: the row has those sentences of a hidden message that are about other things


@dataclass
class Growth:
    """What a refresh added at the ends of transcripts."""

    is_only_change: bool = True  # whether nothing else changed
    messages: list[str] = field(default_factory=list)
    marks: list[tuple[str, str]] = field(default_factory=list)


def item_of(row: sqlite3.Row) -> Note | Message:
    if row["kind"] != "message":
        return note_of(row)
    at = dates.parse(row["at"]) if row["at"] else None
    project = (row["projects"] or "").strip() or None
    return Message(
        MessageId(row["id"]), row["path"], row["role"], row["text"], at, row["speaker"], project, row["digest"] == _PART
    )


def note_of(row: sqlite3.Row) -> Note:
    modified = date.fromisoformat(row["at"])
    return Note(row["id"], row["path"], json.loads(row["fields"]), row["text"], row["digest"], modified, row["problem"])


def drop(connection: sqlite3.Connection, path: str) -> None:
    if notes.is_utf8(path):
        for table in FILE_TABLES:
            connection.execute(f"DELETE FROM {table} WHERE path = ?", (path,))


def store_note(connection: sqlite3.Connection, note: Note, stamp: str) -> None:
    same = "SELECT 1 FROM items WHERE path = ? AND digest = ? AND at = ?"
    if not connection.execute(same, (note.path, note.digest, note.modified.isoformat())).fetchone():
        connection.execute("DELETE FROM items WHERE path = ?", (note.path,))
        ends = note.get_day("valid_until") if note.status == "superseded" else None
        ends = ends or (note.get_day("expires") if note.kind != "agenda" else None)
        identity = {"path": note.path, "id": note.id, "own_id": note.id, "kind": note.kind, "status": note.status}
        times = {"day": note.day.isoformat(), "ends": ends and ends.isoformat(), "at": note.modified.isoformat()}
        due = note.get_day("due") or (note.day if note.fields.get("repeat") else None)
        times["due"] = due.isoformat() if due and note.kind == "agenda" else None
        labels = {"tags": scope.as_column(note.tags), "projects": scope.as_column(note.projects), "position": 0}
        content = {"digest": note.digest, "body_hash": note.body_hash, "problem": note.problem, "text": note.body}
        row = _insert(connection, "items", **identity, **times, **labels, **content, fields=json.dumps(note.fields))
        connection.executemany("INSERT INTO names VALUES (?, ?)", [(row, name_key(name)) for name in note.entities])
    store_file(connection, note.path, stamp, note.problem)


def store_transcript(
    connection: sqlite3.Connection, transcript: Transcript, data: bytes, stamp: str, growth: Growth
) -> None:
    """Store a transcript's rows. If it has only grown, only new records are read. Unchanged messages keep theirs."""
    path = transcript.path
    known = connection.execute("SELECT * FROM files WHERE path = ? AND size", (path,)).fetchone()
    read_before = data[: known["size"]] if known else b""
    old = {}
    if read_before.endswith(b"\n") and files.digest(read_before) == known["digest"]:
        position, messages_read, marks_read = known["position"], known["messages"], known["marks"]
    else:
        position = messages_read = marks_read = 0
        if connection.execute("SELECT 1 FROM files WHERE path = ?", (path,)).fetchone():
            growth.is_only_change = False
        connection.execute("DELETE FROM items WHERE path = ? AND digest = ?", (path, _PART))
        old = dict(connection.execute("SELECT digest, n FROM items WHERE path = ?", (path,)).fetchall())
        connection.execute("DELETE FROM marks WHERE path = ?", (path,))
    for message in transcript.messages[messages_read:]:
        if message.text.strip():
            digest = files.digest(f"{position} {message}")
            if message.role not in ("system", "tool") and old.pop(digest, None) is None:
                _store_message(connection, message, position, digest)
                growth.messages.append(message.id)
            position += 1
    connection.executemany("DELETE FROM items WHERE n = ?", [(row,) for row in old.values()])
    marks = transcript.marks[marks_read:]
    connection.executemany("INSERT INTO marks VALUES (?, ?, ?, ?)", [(path, *mark) for mark in marks])
    growth.marks += [(message, target) for message, _, target in marks]
    connection.execute("DELETE FROM ratings WHERE path = ?", (path,))
    ratings = [(path, message, rating) for message, rating in transcript.ratings.items()]
    connection.executemany("INSERT INTO ratings VALUES (?, ?, ?)", ratings)
    counts = {"messages": len(transcript.messages), "marks": len(transcript.marks), "position": position}
    store_file(connection, path, stamp, transcript.problem, size=len(data), digest=files.digest(data), **counts)


def store_file(connection: sqlite3.Connection, path: str, stamp: str, problem: str | None, **more: object) -> None:
    _insert(connection, "files", path=path, stamp=stamp, problem=problem, **more)


def update_hidden(connection: sqlite3.Connection, forgotten: frozenset[str], growth: Growth) -> None:
    """Work out which rows are hidden, once the files are stored. New lines in a chat seldom hide anything."""

    def notes_where(where: str, value: str) -> list[Note]:
        return [note_of(row) for row in connection.execute(f"SELECT * FROM items WHERE {where}", (value,))]

    notes_saying = partial(notes_with_text, notes_where)
    if growth.is_only_change:
        hidden = forgotten.union(row[0] for row in connection.execute("SELECT id FROM items WHERE hidden"))
        is_forgotten = any(visibility.is_forgotten(message, forgotten) for message in growth.messages)
        if not is_forgotten and visibility.hidden(growth.marks, notes_saying, hidden) == hidden:
            return
    connection.execute("DELETE FROM items WHERE id IN (SELECT id FROM items WHERE hidden) AND digest = ?", (_PART,))
    _assign_ids(connection)
    ids = visibility.hidden(connection.execute("SELECT message, target FROM marks"), notes_saying, forgotten)
    connection.execute("UPDATE items SET hidden = 0 WHERE hidden")
    if forgotten:  # Their words leave the files, but a copy or a vault that cannot be written may have them still.
        stored = connection.execute("SELECT id FROM items WHERE kind = 'message'")
        ids.update(key for (key,) in stored if visibility.is_forgotten(key, forgotten))
    connection.executemany("UPDATE items SET hidden = 1 WHERE id = ?", [(item,) for item in ids])
    for row in connection.execute("SELECT * FROM items WHERE hidden AND role = 'user'").fetchall():
        if isinstance(message := item_of(row), Message) and not visibility.is_forgotten(message.id, forgotten):
            refs = [ref for (ref,) in connection.execute("SELECT target FROM marks WHERE message = ?", (message.id,))]
            changed = [
                notes_where("id = ?", NoteRef(ref).note_id) for ref in refs if not visibility.stands(ref, notes_saying)
            ]
            if changed and all(changed) and (rest := visibility.other_sentences(message.text, chain(*changed))):
                _store_message(connection, replace(message, text=rest), row["position"], _PART)


def notes_with_text(notes_where: Callable[[str, str], list[Note]], ref: str) -> list[Note]:
    """The notes whose body has the ref's hash, or else the ref's own note, if one of its sentences has that hash."""
    note_id, digest = NoteRef(ref).note_id, NoteRef(ref).body_hash
    whole = notes_where("body_hash = ?", digest)
    return whole or [note for note in notes_where("id = ?", note_id) if digest in note.sentence_hashes]


def _store_message(connection: sqlite3.Connection, message: Message, position: int, digest: str) -> None:
    identity = {"path": message.path, "id": message.id, "kind": "message", "status": "active", "position": position}
    times = {"day": message.at and dates.day_of(message.at).isoformat(), "at": message.at and message.at.isoformat()}
    content = {"role": message.role, "speaker": message.speaker, "digest": digest, "text": message.text}
    projects = scope.as_column([message.project] if message.project else [])
    _insert(connection, "items", **identity, **times, **content, projects=projects)


def _insert(connection: sqlite3.Connection, table: str, **values: object) -> int | None:
    statement = f"INSERT OR REPLACE INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
    return connection.execute(statement, list(values.values())).lastrowid


def _assign_ids(connection: sqlite3.Connection) -> None:
    """Of notes that share an id, the one that looks like the original keeps it. The others go by their paths."""
    shared = "SELECT own_id FROM items WHERE own_id IS NOT NULL GROUP BY own_id HAVING count(*) > 1"
    renamed = get_meta(connection, "renamed") or "[]"
    query = f"""SELECT n, own_id, path FROM items WHERE own_id IN ({shared} UNION SELECT value FROM json_each(?))
        ORDER BY path NOT LIKE '%-' || substr(own_id, 1, 4) || '.md', length(path), path"""
    taken: set[str] = set()
    copied: set[str] = set()
    for row, own_id, path in connection.execute(query, (renamed,)).fetchall():
        note_id = own_id
        if own_id in taken:
            note_id = notes.id_from_path(path)
            copied.add(own_id)
        taken.add(own_id)
        connection.execute("UPDATE items SET id = ? WHERE n = ?", (note_id, row))
    set_meta(connection, "renamed", json.dumps(sorted(copied)))
