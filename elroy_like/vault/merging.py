"""The three-way merge of a note, for sync and for undo: the header by fields, and the body by lines.

Git's own merge stops at changes to neighbouring lines, such as two ticks in one list.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from difflib import SequenceMatcher
from typing import Any

from elroy_like.vault import blanking, changes, header, notes
from elroy_like.vault.fields import AGENDA_DATES, DATES
from elroy_like.vault.notes import Note

_BOX = re.compile(r"(\s*(?:[-*+]|\d+[.)])\s+\[)([ xX-])(\].*)", re.DOTALL)
_LIST_LINE = re.compile(r"\s*(?:(?:[-*+]|\d+[.)]|#{2,})\s|$)|\s{2,}\S")  # an entry, its remark, a heading or a blank
_JoinLines = Callable[[Sequence[str], Sequence[str], Sequence[str]], list[str]]
# Chooses the note whose value stays, for a field that both have changed. None if that is a conflict.
Arbiter = Callable[[str, Note, Note], Note | None]


class MergeConflictError(Exception):
    """Both sides changed the same thing, in different ways."""


def join_note(
    path: str, base: bytes, ours: bytes, theirs: bytes, arbiter: Arbiter | None = None, lines: _JoinLines | None = None
) -> bytes | None:
    """Return our note with their changes, in our encoding, or None if the two conflict."""
    old, mine, other = (notes.parse(path, data, date.min) for data in (base, ours, theirs))
    if mine.problem or other.problem:
        return join_file(base, ours, theirs)
    try:
        body = (lines or _join_lines)(*(note.body.split("\n") if note.body else [] for note in (old, mine, other)))
        fields = dict(_join_fields(old, mine, other, arbiter))
    except MergeConflictError:
        return None
    kept = mine
    if header.split(notes.as_text(ours)).source == header.split(notes.as_text(base)).source:
        kept, fields = other, {}  # Their header comes whole, with its comments.
    joined = "\n".join(body)
    file = with_fields(ours if kept is mine else theirs, fields, None if joined == kept.body else f"{joined}\n")
    return file and changes.encode_like(ours, notes.as_text(file))


def join_file(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Merge a file that is not a note, by lines. Returns None if the two conflict."""
    if ours == theirs or base in (ours, theirs):
        return theirs if base == ours else ours
    if b"\0" in base + ours + theirs:
        return None
    try:
        lines = _join_lines(*(data.decode(errors="surrogateescape").split("\n") for data in (base, ours, theirs)))
    except MergeConflictError:
        return None
    return "\n".join(lines).encode(errors="surrogateescape")


def join_log(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Merge a log: our lines, less those that they removed, and then theirs, so that turns stay together.

    A record that they blanked or restored stays in its place.
    """
    before, mine, others = (Counter(content.splitlines()) for content in (base, ours, theirs))
    removed = before - others - (before - mine)
    added = others - before - (mine - before)
    rewritten = {blanking.identity(line): line for line in added} if removed else {}
    kept = []
    for line in ours.splitlines():
        if not _take(removed, line):
            kept.append(line)
        elif (successor := rewritten.get(blanking.identity(line))) and _take(added, successor):
            kept.append(successor)
    new = [line for line in reversed(theirs.splitlines()) if _take(added, line)]
    return b"".join(line + b"\n" for line in (*kept, *reversed(new)))


def with_fields(file: bytes, fields: dict[str, Any], body: str | None = None) -> bytes | None:
    """Return the file with these fields and this body, or None if its header cannot be changed safely."""
    if not fields and body is None:
        return file
    content = notes.as_text(file)
    parts = header.split(content)
    if parts.source is None and not fields and body is not None:
        return changes.encode_like(file, body)
    try:
        return None if parts.problem else changes.encode_like(file, header.rewrite(content, fields, body))
    except ValueError:
        return None


def _take(lines: Counter[bytes], line: bytes) -> bool:
    lines[line] -= 1
    return lines[line] >= 0


def _join_fields(base: Note, ours: Note, theirs: Note, arbiter: Arbiter | None) -> Iterator[tuple[str, Any]]:
    """Yield each field of ours that the merge changes, with its new value."""
    for key in {**base.fields, **theirs.fields}:
        old, mine, other = (note.fields.get(key) for note in (base, ours, theirs))
        if other in (old, mine):
            continue
        if key == "updated_at" and mine != old:
            winner: Note | None = max(ours, theirs, key=lambda note: note.get("updated_at"))
        else:
            winner = theirs if mine == old else arbiter and arbiter(key, ours, theirs)
        if winner is theirs:
            yield key, theirs.get_date(key) if key in DATES + AGENDA_DATES else other
        elif winner is None:
            if not all(value is None or isinstance(value, list) for value in (old, mine, other)):
                raise MergeConflictError
            before, own, added = old or [], mine or [], other or []
            kept = [item for item in own if item in added or item not in before]
            yield key, [*kept, *(item for item in added if item not in own and item not in before)] or None


@dataclass(frozen=True, order=True)
class _Hunk:
    """Lines that take the place of the base's, from `start` up to `end`."""

    start: int
    end: int
    lines: tuple[str, ...]


def _join_lines(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    joined: list[str] = []
    position = 0
    for hunk in _join_hunks(base, _hunks(base, ours), _hunks(base, theirs)):
        joined += [*base[position : hunk.start], *hunk.lines]
        position = hunk.end
    return [*joined, *base[position:]]


def _join_hunks(base: Sequence[str], ours: Sequence[_Hunk], theirs: Sequence[_Hunk]) -> list[_Hunk]:
    joined: list[_Hunk] = []
    for hunk in sorted([*ours, *theirs], key=lambda hunk: (hunk.start, hunk.end)):
        last = joined[-1] if joined else None
        if last and (last.start, last.end) == (hunk.start, hunk.end):
            joined[-1] = _Hunk(hunk.start, hunk.end, _join_both(base[hunk.start : hunk.end], last.lines, hunk.lines))
        elif last and hunk.start < last.end:
            raise MergeConflictError
        else:
            joined.append(hunk)
    return joined


def _join_both(old: Sequence[str], ours: tuple[str, ...], theirs: tuple[str, ...]) -> tuple[str, ...]:
    """Merge two changes in the same place: both add to a list, or one only ticks a box."""
    if ours == theirs:
        return ours
    if not old and all(_LIST_LINE.match(line) for line in (*ours, *theirs)):
        have = set(map(_unticked, ours))
        ticked = {_unticked(line): line for line in theirs if line != _unticked(line)}
        return (*(ticked.get(line, line) for line in ours), *(line for line in theirs if _unticked(line) not in have))
    if len(old) == 1:
        for tick, other in ((ours, theirs), (theirs, ours)):
            if len(tick) == 1 and len(other) < 2 and _unticked(tick[0]) == _unticked(old[0]):
                state = _BOX.sub(r"\2", tick[0])
                return tuple(_BOX.sub(rf"\g<1>{state}\3", line) for line in other)
    raise MergeConflictError


def _hunks(base: Sequence[str], side: Sequence[str]) -> list[_Hunk]:
    """Return one side's changes, line by line where possible. A ticked line still counts as the same line."""
    found = []
    matcher = SequenceMatcher(None, list(map(_unticked, base)), list(map(_unticked, side)))
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        old, new = base[start:end], side[new_start:new_end]
        if len(old) == len(new):
            found += [_Hunk(n, n + 1, (line,)) for n, line in enumerate(new, start) if line != base[n]]
        elif not new or all(_LIST_LINE.match(line) for line in (*old, *new)):
            found += [_Hunk(n, n + 1, tuple(new[n - start : n - start + 1])) for n in range(start, end)]
            if len(new) > len(old):
                found.append(_Hunk(end, end, tuple(new[len(old) :])))
        else:
            found.append(_Hunk(start, end, tuple(new)))
    return found


def _unticked(line: str) -> str:
    return f"{box[1]} {box[3]}" if (box := _BOX.match(line)) else line
