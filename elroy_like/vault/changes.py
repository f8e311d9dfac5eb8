"""Plans: what an operation will do to files, made before anything is written."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path, PurePosixPath
from typing import Any

import webencodings

from elroy_like import files, text
from elroy_like.errors import ConflictError, ElroyError
from elroy_like.vault import header, notes
from elroy_like.vault.notes import Note

SUBJECT_WIDTH = 140


class LineProblem(str):
    """The description of a problem that costs a file one line, and leaves the rest readable."""


@dataclass(frozen=True)
class Edit:
    path: str
    content: bytes | None  # None removes the file
    expected: str | None = None  # the digest that was read; None if the file must not exist yet


@dataclass(frozen=True)
class Change:
    """The edits of one operation, which become one commit."""

    operation: str
    subject: str
    edits: tuple[Edit, ...]
    actor: str = "user"
    run: str | None = None  # shared by the commits of a long operation, so that undo reverses them together
    trailers: tuple[tuple[str, str], ...] = ()

    @property
    def message(self) -> str:
        trailers = (("Operation", self.operation), ("Actor", self.actor), ("Run", self.run), *self.trailers)
        lines = [f"Elroy-{name}: {text.shorten(value, 200)}" for name, value in trailers if value]
        return "\n".join([text.shorten(self.subject, SUBJECT_WIDTH), "", *lines]) + "\n"


@dataclass(frozen=True)
class Plan:
    """A note as it will be, and the edits that make it so."""

    note: Note
    edits: tuple[Edit, ...]


def create(folder: str, body: str, at: date | datetime, fields: Mapping[str, Any] | None = None) -> Plan:
    """Plan a new note. Its file name ends with part of its id, so that two machines never make the same one."""
    all_fields = {"id": notes.new_id(), "created_at": at, **(fields or {})}
    heading = body.partition("\n")[0] if body.startswith("# ") else None
    path = f"{folder}/{text.slug(all_fields.get('title') or heading or body)}-{all_fields['id'][:4]}.md"
    content = header.compose(all_fields, body.strip() + "\n").encode(errors="replace")
    return _plan(path, content, at, Edit(path, content))


def revise(
    root: Path, note: Note, at: datetime, fields: Mapping[str, Any], body: str | None = None, folder: str | None = None
) -> Plan:
    """Plan to change some fields (None removes one), and perhaps the body or the folder. Other lines are kept."""
    if note.problem:
        raise ElroyError(describe_problem(note.path, note.problem))
    data = (root / note.path).read_bytes() if (root / note.path).is_file() else b""
    if files.digest(data) != note.digest:
        raise conflict(note.path)
    path = note.path if folder is None else _free_path(root, note, folder)
    if path != note.path and note.get("id") != note.id:  # An id that comes from the path would be lost in a move.
        fields = {"id": note.id, **fields}
    try:
        new_body = None if body is None else body.strip() + "\n"
        content = encode_like(data, header.rewrite(notes.as_text(data), {**fields, "updated_at": at}, new_body))
    except ValueError as error:
        raise ElroyError(describe_problem(note.path, str(error))) from None
    if path == note.path:
        return _plan(path, content, note.modified, Edit(path, content, note.digest))
    return _plan(path, content, note.modified, Edit(path, content), remove(note))


def remove(note: Note) -> Edit:
    return Edit(note.path, None, note.digest)


def conflict(path: str) -> ConflictError:
    return ConflictError(f"{path} was changed meanwhile, so it was left as it is. Try again.")


def describe_problem(path: str, problem: str) -> str:
    """Return a message that names the file, its problem and what to do about it."""
    if not notes.is_utf8(path):
        return f"{os.fsencode(path).decode(errors='backslashreplace')}: {problem}. Rename it."
    if is_lost_line(path, problem):
        return f"{path}: {problem}. The other lines are read as usual."
    step = f"Fix it with: elroy-like edit {shlex.quote(path)}" if path.lower().endswith(".md") else "Fix or remove it."
    return f"{path}: {problem}. {step}"


def is_lost_line(path: str, problem: str) -> bool:
    return path.startswith("conversations/") and isinstance(problem, LineProblem)


def _plan(path: str, content: bytes, day: date, *edits: Edit) -> Plan:
    if len(content) > notes.MAX_NOTE_BYTES:
        raise ElroyError(f"A note can hold {notes.MAX_NOTE_BYTES // 10**6} MB at most. Split the text.")
    return Plan(notes.parse(path, content, date(day.year, day.month, day.day)), edits)


def _free_path(root: Path, note: Note, folder: str) -> str:
    name = PurePosixPath(note.path)
    path = f"{folder}/{name.name}"
    taken = path != note.path and (root / path).exists()
    return f"{folder}/{name.stem} {notes.new_id()[:4]}{name.suffix}" if taken else path


def with_line(data: bytes, number: int, change: Callable[[str], str]) -> bytes:
    """A file with one of its lines changed. Every other byte stays, even one that cannot be decoded."""
    codec = webencodings.decode(data, "utf-8")[1].codec_info.name
    parts = re.split(r"(\r\n|\r|\n)", data.decode(codec, "surrogateescape"))
    line = parts[2 * number].removeprefix("\ufeff")
    parts[2 * number] = parts[2 * number].removesuffix(line) + change(line)
    return "".join(parts).encode(codec, "surrogateescape")


def encode_like(original: bytes, content: str) -> bytes:
    """Encode `content` with the original's encoding, byte-order mark and line ends."""
    old, encoding = webencodings.decode(original, "utf-8")
    mark = webencodings.encode("\ufeff", encoding)
    ending = next((ending for ending in ("\r\n", "\n", "\r") if ending in old), "\n")
    encoded = webencodings.encode(content.replace("\n", ending), encoding, "replace")
    return (mark if original.startswith(mark) else b"") + encoded
