"""Merging and undoing in a day of the journal, where two equal lines are two events and no line has an id.

So lines are counted. Git's history tells which of them were logged, and so are events of their own.
"""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from elroy_like.vault import merging, notes
from elroy_like.vault.git.repository import Git

_ALIKE = 0.5
OPERATION = "journal"  # of the commits that add entries


def logged_lines(git: Git, path: str, commit: str, other: str) -> Counter[str]:
    """The lines that were logged in the history of one commit and not of the other.

    Learning's are left out, since two clones may both learn from one message.
    """
    wanted = (f"--grep=^Elroy-Operation: {OPERATION}$", "--no-merges", "--full-history", f"{other}..{commit}")
    lines: Counter[str] = Counter()
    for row in git.run(
        "log", "--format=%H %(trailers:key=Elroy-Actor,valueonly,separator=)", *wanted, "--", path
    ).splitlines():
        key, _, actor = row.partition(" ")
        before, after = (_lines(git.run_bytes("show", f"{at}:{path}", check=False)) for at in (f"{key}^", key))
        lines += after - before if actor != "learning" else Counter()
    return lines


def join(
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

    return _or_empty(merging.join_note(path, base, ours, theirs, lines=join_lines)), rivals


def reverse(path: str, before: bytes, after: bytes, now: bytes) -> bytes | None:
    """The day as it is `now`, without the change from `before` to `after`. None if a line of that has changed since."""

    def join_lines(new: Sequence[str], present: Sequence[str], old: Sequence[str]) -> list[str]:
        added = Counter(new) - Counter(old)
        if any(map(str.strip, added - Counter(present))):
            raise merging.MergeConflictError
        return _changed(present, added, Counter(old) - Counter(new), old)

    return _or_empty(merging.join_note(path, after, now, before, lines=join_lines))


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
