"""Reversing an operation, as a new commit. Git never starts a revert, so it is never left in the middle of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from elroy_like import files, text
from elroy_like.errors import ConflictError, ElroyError
from elroy_like.history import timeline
from elroy_like.vault import forgotten, merging, notes, transcripts, visibility, writing
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.git import git_log
from elroy_like.vault.git.git_log import Commit, History
from elroy_like.vault.records import MessageRecord
from elroy_like.vault.vault import FORGOTTEN, SETTINGS_FILES
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace, with_one_scan

# These operations record what happened elsewhere, so they are reversed only when named.
_ONLY_WHEN_NAMED = ("", "log", "init", "edit", "sync", "follow")


@dataclass(frozen=True)
class UndoPlan:
    """An undo that is ready to be shown and applied."""

    commits: Sequence[Commit]  # newest first
    edits: Sequence[Edit]
    changes: Sequence[timeline.Difference]
    restored: int  # how many forgotten ids are visible again

    @property
    def subject(self) -> str:
        if len(self.commits) == 1:
            return self.commits[0].subject
        if self.commits[0].actor == "model":  # a turn of the chat
            return " · ".join(commit.subject for commit in reversed(self.commits))
        return f"{self.commits[0].operation} ({len(self.commits)} commits)"


def plan(space: Workspace, name: str | None = None) -> UndoPlan:
    """Work out how to reverse the named commit, or else all commits of the last operation that still stands."""
    with space.vault.lock():
        _require_idle(space)
        writing.commit_deferred(space.vault)
    log = History(space.vault)
    standing = _not_undone(log)
    if name:
        commit = log.named(name)
        _require_reversible(commit)
        # An entry that was undone already may have an equal one, which must stay.
        is_undone = commit.operation == merging.LOG_OPERATION and commit not in standing
        if not is_undone and (undoing := _reverse(space, log, [commit])):
            return undoing
        raise ElroyError(f"There is nothing left of {commit.short} to undo. See: elroy-like history")
    for commit in standing:
        if commit.operation not in _ONLY_WHEN_NAMED and len(commit.parents) == 1:
            _require_reversible(commit)
            run = commit.trailer("Run")
            commits = [each for each in standing if each.trailer("Run") == run] if run else [commit]
            if undoing := _reverse(space, log, commits):
                return undoing
    raise ElroyError("There is nothing to undo. To reverse an edit of your own, name its commit: elroy-like history")


def apply(space: Workspace, undoing: UndoPlan, actor: str = "user") -> Receipt:
    trailers = tuple(("Undoes", commit.hash) for commit in undoing.commits)
    with space.vault.lock():
        _require_idle(space)
        for edit in undoing.edits:
            is_removed = git_log.is_transcript(edit.path) and edit.content is None
            if is_removed and transcripts.is_open(space.vault, PurePosixPath(edit.path).stem):
                raise ElroyError(f"{edit.path} is open in a chat. Leave that, and try again.")
        return space.apply(Change("undo", f"Undo: {undoing.subject}", tuple(undoing.edits), actor, trailers=trailers))


def _require_idle(space: Workspace) -> None:
    if busy := space.vault.git.busy():
        raise ElroyError(f"Nothing was undone, because {busy}. Finish that, and try again.")


def _require_reversible(commit: Commit) -> None:
    if commit.operation == "purge":
        raise ElroyError("A purge cannot be undone. To undo something before it, name that: elroy-like history")
    if commit.operation == "init":
        raise ElroyError(f"{commit.short} sets up the vault, and cannot be undone. See: elroy-like history")
    if commit.operation == "log":
        raise ElroyError(f"{commit.short} only logs a conversation. Remove one with: elroy-like forget ID")
    if len(commit.parents) > 1:
        raise ElroyError(f"{commit.short} joins two histories. Undo one of their commits: elroy-like history")


def _not_undone(log: History) -> list[Commit]:
    """The commits, newest first, without reversals and what they reversed. So each undo goes one step further back."""
    undone: set[str] = set()
    standing = []
    for commit in log.commits.values():
        if commit.hash in undone:
            continue
        undone.update(commit.reverts)
        if not commit.reverts:
            standing.append(commit)
    return standing


@with_one_scan
def _reverse(space: Workspace, log: History, commits: Sequence[Commit]) -> UndoPlan | None:
    draft = _Draft(space, log)
    steps = log.steps(commits)
    blobs = log.contents(blob for step in steps for blob in (step.old, step.new))
    changed: dict[str, list[timeline.FileChange]] = {commit.hash: [] for commit in commits}
    for step in steps:
        changed[step.commit].append((step.path, blobs.get(step.old), blobs.get(step.new)))
    for commit in commits:
        draft.reverse(commit, changed[commit.hash])
    draft.keep_conversations_in_step()
    changed_now = [(path, draft.on_disk[path], new) for path, new in draft.files.items() if new != draft.on_disk[path]]
    if not changed_now:
        return None
    edits = [Edit(path, new, None if old is None else files.digest(old)) for path, old, new in changed_now]
    before, after = ((state.get(FORGOTTEN) or b"").count(b"\n") for state in (draft.on_disk, draft.files))
    shown = timeline.differences([(path, old, new) for path, old, new in changed_now if path != FORGOTTEN])
    return UndoPlan(commits, edits, shown, restored=max(0, before - after))


class _Draft:
    """The files as they will be, while commit after commit is taken back."""

    def __init__(self, space: Workspace, log: History) -> None:
        self._space = space
        self._log = log
        self.on_disk: dict[str, bytes | None] = {}
        self.files: dict[str, bytes | None] = {}

    def reverse(self, commit: Commit, changed: Sequence[timeline.FileChange]) -> None:
        moves = timeline.pair_moves(changed)
        sources = set(moves.values())
        before = {path: old for path, old, _ in changed}
        for path, old, new in changed:
            if path == FORGOTTEN:
                self.files[path] = forgotten.reverse(self._read(path), old, new)
            elif git_log.is_transcript(path):
                self._reverse_transcript(commit, path, old, new)
            elif notes.journal_day(path) and path not in sources and path not in moves:
                self._reverse_journal(commit, path, old, new)
            elif path not in sources and path not in SETTINGS_FILES:
                source = moves.get(path, path)
                self._reverse_note(commit, source, before[source], path, new)

    def keep_conversations_in_step(self) -> None:
        """Give the messages that are no longer forgotten their words back, and blank those that are forgotten again."""
        now, before = (visibility.forgotten_in(state.get(FORGOTTEN) or b"") for state in (self.files, self.on_disk))
        for path in forgotten.conversations_among(self._space.vault, now ^ before):
            if content := self._read(path):
                self.files[path] = forgotten.in_step(self._space.vault, path, content, now, before - now)

    def _reverse_note(self, commit: Commit, source: str, old: bytes | None, path: str, new: bytes | None) -> None:
        """Take back one note's change, from `old` at `source` to `new` at `path`, and keep later edits."""
        place = self._current_path(path, new or old or b"")
        now = self._read(place)
        if now == old and (place == source or source == path):
            return
        if new is None:
            if now is not None and place == source and _id(place, now) == _id(place, old or b""):
                raise self._conflict(commit, place, "is there again, with other text")
            if now is None or place == source:
                self._restore(commit, source, old)
            return  # or else it is back already, under another name
        if now is None:
            if self._read(source) == old:
                return
            raise self._conflict(commit, path, "was removed")
        untouched = now == new or (old is None and _reads_alike(path, now, new))
        content = old if untouched or old is None else _merge(path, new, now, old)
        if content is None and not untouched:
            raise self._conflict(commit, place, "was changed" + (" in the same place" if old else ""))
        if source == path:
            self.files[place] = content
        else:
            self.files[place] = None
            self._restore(commit, source, content)

    def _reverse_journal(self, commit: Commit, path: str, old: bytes | None, new: bytes | None) -> None:
        now = self._read(path)
        content = old or b"" if now == new else merging.reverse_in_journal(path, old or b"", new or b"", now or b"")
        if content is None and now != old:
            raise self._conflict(commit, path, "was changed in the same place")
        self.files[path] = old if content is None else content or None

    def _restore(self, commit: Commit, path: str, content: bytes | None) -> None:
        if self._read(path) not in (None, content):
            raise self._conflict(commit, path, "now holds another note")
        self.files[path] = content

    def _reverse_transcript(self, commit: Commit, path: str, old: bytes | None, new: bytes | None) -> None:
        """What was said stays said, so only an import or a removal is taken back."""
        now = self._read(path)
        if new is None:
            self.files[path] = old if now is None else now
        elif now is not None and commit.operation in ("import", "undo"):
            if old is not None and _message_ids(path, old) == _message_ids(path, new):
                return  # It only gave messages their words back.
            if _message_ids(path, now) != _message_ids(path, new):
                raise self._conflict(commit, path, "was continued")
            self.files[path] = old

    def _current_path(self, path: str, content: bytes) -> str:
        """Where the note that was at this path is now."""
        if self._read(path) is not None or self.on_disk[path] is not None or not git_log.is_note(path):
            return path
        key = _id(path, content)
        if key != notes.id_from_path(path):
            found = self._space.catalogue.items([key]).get(key)
            return found.path if found else path
        live = {note.path: note.id for note in self._space.catalogue.notes()}
        alike = self._space.catalogue.with_hash(git_log.parse_version(path, content).body_hash)
        renamed = [note.path for note in alike if (path, key) in self._log.follow([note.id], live)]
        return next(iter([place for place, each in live.items() if each == key] + renamed), path)

    def _read(self, path: str) -> bytes | None:
        if path not in self.files:
            place = self._space.vault.locate(path)
            self.files[path] = self.on_disk[path] = place.read_bytes() if place.is_file() else None
        return self.files[path]

    def _conflict(self, commit: Commit, path: str, what: str) -> ConflictError:
        git = self._space.vault.git
        later = git.run("log", "-1", "--format=%h %s", f"{commit.hash}..HEAD", "--", path).strip()
        by_hand = not later or writing.uncommitted(self._space.vault, path)
        cause = "by hand" if by_hand else f"by {text.shorten(later, 70)}"
        step = "Edit or forget it instead." if by_hand else f"Undo that first: elroy-like undo {later.split()[0]}"
        return ConflictError(f"Nothing was undone: since {commit.short}, {path} {what} ({cause}). {step}")


def _merge(path: str, after: bytes, now: bytes, before: bytes) -> bytes | None:
    if git_log.is_note(path):
        return merging.join_note(path, after, now, before)
    return merging.join_file(after, now, before)


def _id(path: str, content: bytes) -> str:
    return git_log.parse_version(path, content).id


def _reads_alike(path: str, first: bytes, second: bytes) -> bool:
    """Whether two versions differ at most in `updated_at`, which a later change leaves behind when it is undone."""
    one, other = (git_log.parse_version(path, data) for data in (first, second))
    return one.body == other.body and one.fields | {"updated_at": ""} == other.fields | {"updated_at": ""}


def _message_ids(path: str, content: bytes) -> list[str]:
    return [record.id for record in transcripts.parse(path, content).of_type(MessageRecord)]
