"""`history`: commits as a person reads them, with the words that changed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from elroy_like.errors import ElroyError
from elroy_like.history import lineage
from elroy_like.vault import notes, writing
from elroy_like.vault.git import git_log
from elroy_like.vault.git.git_log import Commit, History, HistoryStep
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace, with_one_scan

FileChange = tuple[str, bytes | None, bytes | None]  # path, before, after; None where there is no file
_TOKEN = re.compile(r"\[[ xX]\]|\s+|[\u2e80-\ud7af]|[^\W\u2e80-\ud7af]+|.")
_MAX_TOKENS = 4000  # comparing is quadratic, so more are shown as replaced whole
_FILES_SHOWN = 20
_ROUTINE_FIELDS = ("id", "created_at", "updated_at")


@dataclass(frozen=True)
class DiffPiece:
    change: str  # same, removed or added
    text: str


@dataclass(frozen=True)
class Difference:
    """How one file changed."""

    id: str | None
    path: str
    change: str  # added, edited, moved or removed
    moved_from: str | None
    words: Sequence[DiffPiece]
    fields: Mapping[str, tuple[str | None, str | None]]


@dataclass(frozen=True)
class TimelineEntry:
    commit: str | None  # None for edits that are not committed yet
    at: datetime | None
    actor: str
    operation: str
    subject: str
    changes: Sequence[Difference]
    more: int = 0  # changed files that are not shown


def recent(space: Workspace, count: int) -> list[TimelineEntry]:
    """The latest commits and uncommitted edits, newest first, without those that only log conversations."""
    log = History(space.vault)
    commits = [c for c in log.commits.values() if c.operation not in ("log", "init") and len(c.parents) < 2][:count]
    pending = writing.uncommitted(space.vault, *notes.KINDS, "persona.md")
    return _pending(space, log, pending) + _entries(log, commits, log.steps(commits))


@with_one_scan
def of_note(space: Workspace, query: str, count: int | None = None) -> list[TimelineEntry]:
    """A note's history, through its renames and the notes that it replaced or was merged from. It may be long gone."""
    log = History(space.vault)
    present = space.catalogue.notes()
    note = lineage.find(space, log, query)
    if not isinstance(note, Note):
        raise ElroyError(f"{query} is a conversation or a message, which only grows. Read it with: elroy-like show")
    known = [note, *present]
    ids = lineage.reach([note.id], lineage.links(known, "merged") + lineage.links(known, "superseded"))
    live = {each.path: each.id for each in present}
    steps = own_steps(log, ids, live)
    paths = {step.path for step in steps} | {path for path, key in live.items() if key in ids}
    pending = [path for path in writing.uncommitted(space.vault, *paths) if path not in live or live[path] in ids]
    commits = [log.commits[key] for key in dict.fromkeys(step.commit for step in steps)]
    return (_pending(space, log, pending) + _entries(log, commits[:count], steps))[:count]


def own_steps(log: History, ids: Iterable[str], live: Mapping[str, str]) -> list[HistoryStep]:
    """The changes to these notes, newest first. A merge commit counts only where it made a version of its own."""
    names = log.follow(set(ids), live)
    steps = [step for step in log.steps() if (step.path, step.old_id) in names or (step.path, step.new_id) in names]
    made = {(step.path, step.new) for step in steps if len(log.commits[step.commit].parents) < 2}
    return [s for s in steps if len(log.commits[s.commit].parents) < 2 or (s.path, s.new) not in made]


def differences(changed: Sequence[FileChange]) -> list[Difference]:
    """How each file changed. A removed file and an added one are a move if they hold the same note."""
    moves = pair_moves(changed)
    before = {path: old for path, old, _ in changed}
    return [
        _difference(path, moves.get(path), before[moves.get(path, path)], new)
        for path, _, new in changed
        if path not in moves.values()
    ]


def pair_moves(changed: Sequence[FileChange]) -> dict[str, str]:
    """For each note that was moved, its new path and its old one."""
    removed = [(path, old) for path, old, new in changed if old is not None and new is None and git_log.is_note(path)]
    added = [(path, new) for path, old, new in changed if old is None and new is not None and git_log.is_note(path)]
    if not (removed and added):
        return {}
    by_id = {git_log.parse_version(path, old).id: path for path, old in removed}
    by_content = {old: path for path, old in removed}
    moves = {by_content.get(new) or by_id.get(git_log.parse_version(path, new).id): path for path, new in added}
    return {path: source for source, path in moves.items() if source}


def _entries(log: History, commits: Sequence[Commit], steps: Sequence[HistoryStep]) -> list[TimelineEntry]:
    by_commit = defaultdict(list)
    for step in steps:
        if step.old_id or step.new_id or git_log.is_transcript(step.path) or step.path == "persona.md":
            by_commit[step.commit].append(step)
    listed = [step for commit in commits for step in by_commit[commit.hash][:_FILES_SHOWN]]
    blobs = log.contents(blob for s in listed if not git_log.is_transcript(s.path) for blob in (s.old, s.new))
    entries = []
    for commit in commits:
        own = by_commit[commit.hash]
        changed = [
            (s.path, blobs.get(s.old, b"") if s.old else None, blobs.get(s.new, b"") if s.new else None)
            for s in own[:_FILES_SHOWN]
        ]
        operation = commit.operation or ("revert" if commit.reverts else "commit")
        shown, more = differences(changed), len(own) - len(changed)
        entries.append(TimelineEntry(commit.short, commit.at, commit.actor, operation, commit.subject, shown, more))
    return entries


def _pending(space: Workspace, log: History, paths: Sequence[str]) -> list[TimelineEntry]:
    shown = paths[:_FILES_SHOWN]
    tree = space.vault.git.tree("HEAD", *shown, check=False) if shown else {}
    committed = {path: blob for path, (_, blob) in tree.items()}
    blobs = log.contents(committed.values())
    places = {path: space.vault.root / path for path in shown if not (space.vault.root / path).is_symlink()}
    changed = [
        (path, blobs.get(committed.get(path, "")), place.read_bytes() if place.is_file() else None)
        for path, place in places.items()
    ]
    entry = TimelineEntry(None, None, "user", "edit", "Edited by hand", differences(changed), len(paths) - len(shown))
    return [entry] if changed else []


def _difference(path: str, source: str | None, old: bytes | None, new: bytes | None) -> Difference:
    change = "moved" if source else _kind_of_change(old, new)
    if git_log.is_transcript(path):
        return Difference(PurePosixPath(path).stem, path, change, None, (), {})
    if not path.lower().endswith(".md"):
        return Difference(None, path, change, None, (), {})
    before, after = git_log.parse_version(source or path, old or b""), git_log.parse_version(path, new or b"")
    values = {key: (_field(before, key), _field(after, key)) for key in {**before.fields, **after.fields}}
    fields = {key: pair for key, pair in values.items() if pair[0] != pair[1] and key not in _ROUTINE_FIELDS}
    key = (before if new is None else after).id if git_log.is_note(path) else None
    return Difference(key, path, change, source, _word_diff(before.body, after.body), fields)


def _kind_of_change(old: bytes | None, new: bytes | None) -> str:
    if old is None:
        return "added"
    return "removed" if new is None else "edited"


def _field(note: Note, key: str) -> str | None:
    return note.get(key) or ", ".join(note.get_list(key)) or None


def _word_diff(old: str, new: str) -> list[DiffPiece]:
    """Compare the lines first, and then the words of the lines that differ. Empty if the texts are equal."""
    if old == new:
        return []
    pieces: list[DiffPiece] = []
    for tag, before, after in _runs(old.splitlines(keepends=True), new.splitlines(keepends=True), autojunk=True):
        words = _TOKEN.findall(before), _TOKEN.findall(after)
        if tag != "replace" or max(map(len, words)) > _MAX_TOKENS:
            words = [before], [after]
        for kind, removed, added in _runs(*words, autojunk=False):
            pieces += (
                [DiffPiece("same", added)]
                if kind == "equal"
                else [DiffPiece("removed", removed), DiffPiece("added", added)]
            )
    return _joined([piece for piece in pieces if piece.text])


def _runs(old: Sequence[str], new: Sequence[str], autojunk: bool) -> Iterator[tuple[str, str, str]]:
    """Each of difflib's opcodes, with its old and its new text."""
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk).get_opcodes():
        yield tag, "".join(old[start:end]), "".join(new[new_start:new_end])


def _joined(pieces: Sequence[DiffPiece]) -> list[DiffPiece]:
    """Join changes that have only a space between them, which read better as one."""
    result: list[DiffPiece] = []
    removed, added = "", ""
    for position, piece in enumerate(pieces):
        between = piece.text == " " and removed and added and position + 1 < len(pieces)
        if piece.change == "same" and not between:
            result += [DiffPiece("removed", removed), DiffPiece("added", added), piece]
            removed, added = "", ""
        else:
            removed += piece.text if piece.change != "added" else ""
            added += piece.text if piece.change != "removed" else ""
    return [piece for piece in (*result, DiffPiece("removed", removed), DiffPiece("added", added)) if piece.text]
