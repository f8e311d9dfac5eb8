"""Joining two versions of one file: a note field by field, and a log line by line."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from elroy_like.vault import header, notes
from elroy_like.vault.git import Git, GitError
from elroy_like.vault.notes import Note

_LATEST_WINS = ("updated_at", "done_through", "snoozed_until")
# Where both clones tidied a note, either outcome will do, and the one that is already published stays.
_PUBLISHED_WINS = ("merged_into", "archived_because", "superseded_by", "valid_until", "created_at")
_RETIRED = ("superseded", "archived")


def join_lines(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Our lines, less those that they removed, and then theirs, so that each side's turns stay together."""
    before, mine, others = (Counter(content.splitlines()) for content in (base, ours, theirs))
    removed = before - others - (before - mine)
    added = others - before - (mine - before)
    kept = [line for line in ours.splitlines() if not _take(removed, line)]
    new = [line for line in reversed(theirs.splitlines()) if _take(added, line)]
    return b"".join(line + b"\n" for line in (*kept, *reversed(new)))


def join_text(git: Git, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if the two changed the same lines."""
    if ours == theirs or base in (ours, theirs):
        return theirs if base == ours else ours
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for path, content in zip(paths, (ours, base, theirs), strict=True):
            path.write_bytes(content)
        try:
            return git.run_bytes("merge-file", "--stdout", *map(str, paths))
        except GitError:
            return None


def join_note(git: Git, base: Note | None, ours: Note, theirs: Note, our_file: bytes) -> bytes | None:
    """Our file with their changes, or None if the two disagree."""
    if ours.problem or theirs.problem:
        return None
    body = join_text(git, *(f"{note.body if note else ''}\n".encode() for note in (base, ours, theirs)))
    before = base.fields if base else {}
    changes: dict[str, Any] = {}
    for key in {**before, **theirs.fields}:
        old, mine, other = before.get(key), ours.fields.get(key), theirs.fields.get(key)
        if other in (old, mine):
            continue
        if mine == old or (other and key in _PUBLISHED_WINS):
            changes[key] = theirs.get_date(key) if key in notes.DATE_FIELDS + notes.AGENDA_DATE_FIELDS else other
        elif key in _LATEST_WINS:
            changes[key] = max(ours, theirs, key=lambda note: note.get(key)).get_date(key)
        elif key == "status" and mine in _RETIRED and other in _RETIRED:
            changes[key] = "superseded"
        elif isinstance(mine, list) and isinstance(other, list):
            dropped = [item for item in old if item not in other] if isinstance(old, list) else []
            changes[key] = [item for item in mine if item not in dropped]
            changes[key] += [item for item in other if item not in mine and item not in (old or [])]
        else:
            return None
    if body is None:
        return None
    return with_fields(our_file, changes, None if body.decode().strip() == ours.body else body.decode())


def with_fields(file: bytes, fields: dict[str, Any], body: str | None = None) -> bytes | None:
    """None if its header cannot be changed safely."""
    if not fields and body is None:
        return file
    content = notes.as_text(file)
    try:
        return None if header.split(content).problem else header.rewrite(content, fields, body).encode()
    except ValueError:
        return None


def _take(lines: Counter[bytes], line: bytes) -> bool:
    lines[line] -= 1
    return lines[line] >= 0
