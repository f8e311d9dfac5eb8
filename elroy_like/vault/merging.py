"""The three-way merge of a note, for sync and for undo: the header by fields, and the body by lines.

Git's own merge stops at changes to neighbouring lines, such as two ticks in one list.

In a day of the journal, two equal lines are two events and no line has an id. So its lines are counted, and git's
history tells which of them were logged.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from difflib import SequenceMatcher
from typing import Any

from elroy_like.vault import changes, header, notes, transcripts
from elroy_like.vault.fields import AGENDA_DATES, DATES
from elroy_like.vault.git.repository import Git
from elroy_like.vault.notes import Note

_BOX = re.compile(r"(\s*(?:[-*+]|\d+[.)])\s+\[)([ xX-])(\].*)", re.DOTALL)
_LIST_LINE = re.compile(r"\s*(?:(?:[-*+]|\d+[.)]|#{2,})\s|$)|\s{2,}\S")  # an entry, its remark, a heading or a blank
_JoinLines = Callable[[Sequence[str], Sequence[str], Sequence[str]], list[str]]
# Chooses the note whose value stays, for a field that both have changed. None if that is a conflict.
Arbiter = Callable[[str, Note, Note], Note | None]
_ALIKE = 0.5
LOG_OPERATION = "journal"  # of the commits that add entries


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
    rewritten = {transcripts.identity(line): line for line in added} if removed else {}
    kept = []
    for line in ours.splitlines():
        if not _take(removed, line):
            kept.append(line)
        elif (successor := rewritten.get(transcripts.identity(line))) and _take(added, successor):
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


def logged_lines(git: Git, path: str, commit: str, other: str) -> Counter[str]:
    """The lines that were logged in the history of one commit and not of the other.

    Learning's are left out, since two clones may both learn from one message.
    """
    wanted = (f"--grep=^Elroy-Operation: {LOG_OPERATION}$", "--no-merges", "--full-history", f"{other}..{commit}")
    lines: Counter[str] = Counter()
    for row in git.run(
        "log", "--format=%H %(trailers:key=Elroy-Actor,valueonly,separator=)", *wanted, "--", path
    ).splitlines():
        key, _, actor = row.partition(" ")
        before, after = (_lines(git.run_bytes("show", f"{at}:{path}", check=False)) for at in (f"{key}^", key))
        lines += after - before if actor != "learning" else Counter()
    return lines


def join_journal(
    path: str, base: bytes, ours: bytes, theirs: bytes, logged: tuple[Counter[str], Counter[str]]
) -> tuple[bytes | None, list[str]]:
    """Our day with their changes, and their rival lines. The day is None if the headers conflict.

    A line that both sides added counts twice only if both `logged` it. A line's new version is a rival if the other
    side changed that line too, or one event would count twice, or if it removed the line, which may be forgotten.
    """
    rivals: list[str] = []

    def join_lines(old: Sequence[str], mine: Sequence[str], other: Sequence[str]) -> list[str]:
        before = Counter(old)
        we_removed, they_removed = before - Counter(mine), before - Counter(other)
        we_added, they_added = Counter(mine) - before, Counter(other) - before
        we_wrote, they_wrote = we_added - logged[0], they_added - logged[1]
        added = they_added - (we_wrote & they_wrote)
        gone = [line for line in we_removed & they_removed if line.strip()]
        own, others = (
            [line for line in wrote.elements() if _is_version_of(line, gone)]
            for wrote in (we_wrote - they_wrote, they_wrote - we_wrote)
        )
        rivals.extend(others or own)
        removed = they_removed - we_removed + Counter([] if others else own)
        return _changed(mine, removed, added - Counter(others), other)

    return _or_empty(join_note(path, base, ours, theirs, lines=join_lines)), rivals


def reverse_in_journal(path: str, before: bytes, after: bytes, now: bytes) -> bytes | None:
    """The day as it is `now`, without the change from `before` to `after`. None if a line of that has changed since."""

    def join_lines(new: Sequence[str], present: Sequence[str], old: Sequence[str]) -> list[str]:
        added = Counter(new) - Counter(old)
        if any(map(str.strip, added - Counter(present))):
            raise MergeConflictError
        return _changed(present, added, Counter(old) - Counter(new), old)

    return _or_empty(join_note(path, after, now, before, lines=join_lines))


def _is_version_of(line: str, others: Sequence[str]) -> bool:
    return any(SequenceMatcher(None, line, other).ratio() > _ALIKE for other in others)


def _changed(lines: Sequence[str], removed: Counter[str], added: Counter[str], source: Sequence[str]) -> list[str]:
    """The lines less the `removed` ones. Each `added` one goes before the line that follows it in its `source`."""
    removed, added = removed.copy(), added.copy()
    backwards = []
    for line in reversed(lines):
        removed[line] -= 1
        if removed[line] < 0:
            backwards.append(line)
    position = 0
    for line in reversed(source):
        added[line] -= 1
        if added[line] >= 0:
            backwards.insert(position, line)
            position += 1
        elif line in backwards[position:]:
            position = backwards.index(line, position) + 1
    return backwards[::-1]


def _lines(content: bytes) -> Counter[str]:
    return Counter(notes.as_text(content).splitlines())


def _or_empty(content: bytes | None) -> bytes | None:
    return content if content is None or notes.as_text(content).strip() else b""
