"""Git, confined to the vault's own repository and indifferent to the user's hooks, signing and staged files."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from elroy_like import text
from elroy_like.errors import ElroyError, explain

Entry = tuple[str, str]  # a file's mode and blob
Tree = dict[str, Entry]  # by path
_OPTIONS = (
    "commit.gpgsign=false",
    f"core.hooksPath={os.devnull}",
    "core.quotepath=false",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "core.filesRefLockTimeout=1500",  # the push of a killed sync may still be moving its ref
    "reftable.lockTimeout=1500",
    "color.ui=false",
    "log.showSignature=false",
    "i18n.commitEncoding=utf-8",
    "i18n.logOutputEncoding=utf-8",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
)


class Busy(StrEnum):
    """Why git cannot commit now, in the words that the user is told."""

    MERGE = "git is in the middle of a merge"
    REBASE = "git is in the middle of a rebase"
    CHERRY_PICK = "git is in the middle of a cherry-pick"
    REVERT = "git is in the middle of a revert"
    DETACHED = "git is not on a branch"
    OWN_COMMAND = "git is still at work for another command"
    LOCKED = "another git program holds .git/index.lock"


_UNFINISHED = {
    "MERGE_HEAD": Busy.MERGE,
    "rebase-merge": Busy.REBASE,
    "rebase-apply": Busy.REBASE,
    "CHERRY_PICK_HEAD": Busy.CHERRY_PICK,
    "REVERT_HEAD": Busy.REVERT,
}
# The commands that make lock files or delete objects.
_WRITING = (
    *("init", "config", "remote", "commit", "update-index", "update-ref", "symbolic-ref", "merge", "reset"),
    *("read-tree", "reflog", "repack", "prune", "checkout-index", "pack-refs"),
)
LOCK_WAIT_SECONDS = 1.5  # for the user's git, which may be waiting for an editor
_OWN_WAIT_SECONDS = 30  # for ours, which ends by itself
_PIPE_BYTES = 2**20  # Verifying a purge reads gigabytes of trees.
_NO_ROOM = re.compile(r"No space left|Disk quota|File too large|[Oo]ut of diskspace|[Uu]nable to write (?:file|new)")
_LEAST_FREE_BYTES = 2**16
SUBMODULE = "160000"  # a submodule's file mode
DISK_FULL = "the disk is full. Free some disk space and try again."
PURGE_CUT_OFF = "A purge was cut off, so its text may still be in git. Run the same forget --purge again."


class GitError(ElroyError):
    """Git ran and failed."""


class RepositoryError(GitError):
    """Git failed for a reason that may be damage to the repository."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. Run: elroy-like doctor")
        self.cause = cause


class Git:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.inherited: tuple[int, ...] = ()  # descriptors of locks that must last for as long as git runs

    @staticmethod
    def require() -> None:
        if not shutil.which("git"):
            raise ElroyError("git was not found, and the vault's history needs it. Install git and try again.")

    @cached_property
    def folder(self) -> Path:
        """The folder `.git`, or the one to which a `.git` file points."""
        entry = self.root / ".git"
        return self.root / entry.read_text().removeprefix("gitdir:").strip() if entry.is_file() else entry

    @property
    def uses_reftable(self) -> bool:
        return (self.folder / "reftable" / "tables.list").exists()

    def run(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, check: bool = True) -> str:
        return self.run_bytes(*arguments, stdin=stdin, env=env, check=check).decode(errors="surrogateescape")

    def run_bytes(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, check: bool = True
    ) -> bytes:
        self.require()
        import git

        with _as_git_error(), _as_file(stdin) as source, self._folder_lock(arguments[0]) as locks:
            # In its own session git outlives a signal to ours, and so leaves no lock behind.
            status, output, errors = git.Git(self.root).execute(
                _command(arguments),
                istream=source,
                env=self._environment(env),
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                start_new_session=True,
                restore_signals=False,  # At a limit on file sizes git then fails in order, and leaves no lock.
                pass_fds=(*self.inherited, *locks),
            )
        if status and check:
            raise self._failure(arguments[0], errors or output.decode(errors="replace"))
        return bytes(output)

    def ran_out_of_room(self, output: str) -> bool:
        """Whether git failed for lack of disk space. Its output does not always say so."""
        return bool(_NO_ROOM.search(output)) or shutil.disk_usage(self.root).free < _LEAST_FREE_BYTES

    def _failure(self, command: str, output: str) -> GitError:
        if lock := re.search(r"([^/\s]+?)(?:\.lock')?: File exists", output):
            return GitError(f"another git program holds {lock[1]}.lock. If none is running, run: elroy-like doctor")
        if self.ran_out_of_room(output):
            return GitError(f"git {command} failed, because {DISK_FULL}")
        return RepositoryError(f"git {command} failed: {text.shorten(output, 200).rstrip('.')}")

    def objects(self, hashes: Iterable[str] | None = None) -> Iterator[tuple[str, str, bytes]]:
        """(hash, type, content) of these objects, or of every one, reachable or not. One is in memory at a time."""
        arguments = ["cat-file", "--batch", "--buffer"]
        wanted = "".join(f"{key}\n" for key in hashes or ()).encode()
        if hashes is None:
            arguments += ["--batch-all-objects", "--unordered"]
        elif not wanted:
            return
        with (
            _as_file(wanted) as source,
            subprocess.Popen(
                _command(arguments),
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, **self._environment()},
                pipesize=_PIPE_BYTES,
            ) as process,
        ):
            assert process.stdout
            while fields := process.stdout.readline().decode().split():
                if len(fields) != 3:
                    raise RepositoryError(f"git has lost the object {fields[0]}")
                yield fields[0], fields[1], process.stdout.read(int(fields[2]))
                process.stdout.read(1)
        if process.returncode:
            raise RepositoryError("git could not read its objects")

    @contextmanager
    def _folder_lock(self, command: str) -> Iterator[tuple[int, ...]]:
        """Lock git's folder for a writing command. Git inherits the lock, so it lasts if we are killed."""
        if command not in _WRITING:
            yield ()
            return
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            with suppress(OSError):  # some network file systems cannot lock a folder
                fcntl.flock(descriptor, fcntl.LOCK_SH)
            yield (descriptor,)
        finally:
            os.close(descriptor)

    def _environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        return {
            "GIT_DIR": str(self.root / ".git"),
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(self.folder / "index"),
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_NO_REPLACE_OBJECTS": "1",
            **_identity("elroy-like", "elroy-like@localhost", "AUTHOR", "COMMITTER"),
            **(extra or {}),
        }

    def paths(self, *arguments: str) -> list[str]:
        """The output of a command that lists paths and was given -z."""
        return [path for path in self.run(*arguments).split("\0") if path]

    def tree(self, commit: str, *paths: str, env: Mapping[str, str] | None = None, check: bool = True) -> Tree:
        """The files of a commit, or only those at these paths."""
        listing = self.run("ls-tree", "-r", "-z", commit, "--", *paths, env=env, check=check)
        rows = [row.partition("\t") for row in listing.split("\0") if row]
        return {path: (about.split()[0], about.split()[2]) for about, _, path in rows}

    def status(self, *arguments: str) -> list[tuple[str, str]]:
        """The two-letter code and the path of each file that differs from the last commit."""
        lines = self.paths("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", *arguments)
        return [(line[:2], line[3:]) for line in lines]

    def busy(self) -> Busy | None:
        """Return why nothing may be staged now, or None. A merge's --abort would delete what we had staged."""
        present = {name for name in _UNFINISHED if (self.folder / name).exists()}
        is_on_branch = (self.folder / "HEAD").read_text().startswith("ref:")
        if self.uses_reftable:  # There HEAD is a stand-in, and most such marks are no files.
            found = self.run("cat-file", "--batch-check", stdin="\n".join(_UNFINISHED).encode()).splitlines()
            present |= {name for name, row in zip(_UNFINISHED, found, strict=True) if not row.endswith(" missing")}
            is_on_branch = bool(self.run("symbolic-ref", "--quiet", "HEAD", check=False))
        if work := next((work for name, work in _UNFINISHED.items() if name in present), None):
            return work
        if not is_on_branch:
            return Busy.DETACHED
        if not self.wait_for_own():
            return Busy.OWN_COMMAND
        if _stays_true((self.folder / "index.lock").exists, LOCK_WAIT_SECONDS):
            return Busy.LOCKED
        return None

    def wait_for_own(self) -> bool:
        """Wait for the git processes of our other commands, even killed ones. Returns whether all have ended."""
        return not _stays_true(lambda: _is_locked(self.folder, fcntl.LOCK_EX) or self._is_purging(), _OWN_WAIT_SECONDS)

    @contextmanager
    def purging(self) -> Iterator[None]:
        """Mark a purge as under way with a locked file, which is removed only if the purge succeeds.

        Git inherits the lock: it outlives a kill of ours, and its pruning would delete another process's new objects.
        """
        with self._purge_mark.open("a") as mark:
            fcntl.flock(mark, fcntl.LOCK_EX)
            self.inherited = (mark.fileno(),)
            try:
                yield
            finally:
                self.inherited = ()
            self._purge_mark.unlink()

    def purge_was_cut_off(self) -> bool:
        return self._purge_mark.exists() and not self.inherited and not self._is_purging()

    @property
    def _purge_mark(self) -> Path:
        return self.folder / "elroy-purging"

    def _is_purging(self) -> bool:
        """Whether another process is purging."""
        return not self.inherited and _is_locked(self._purge_mark, fcntl.LOCK_SH)

    def commit(self, paths: Sequence[str], message: str, as_user: bool = False) -> str | None:
        """Commit these paths as they are on disk, and nothing else. Returns the hash, or None if they are unchanged."""
        self.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=_nul_separated(paths))
        changed = set(self.paths("diff", "--cached", "--name-only", "--no-renames", "-z")).intersection(paths)
        if not changed:
            return None
        message_file = self.folder / "COMMIT_EDITMSG"
        with _as_git_error():
            message_file.write_bytes(message.encode(errors="replace"))
        self.run(
            *("commit", "--quiet", "--only", "--cleanup=whitespace", "--file", str(message_file)),
            *("--pathspec-from-file=-", "--pathspec-file-nul"),
            stdin=_nul_separated(sorted(changed)),
            env=self._user_identity if as_user else None,
        )
        return self.run("rev-parse", "--short", "HEAD").strip()

    @cached_property
    def _user_identity(self) -> dict[str, str]:
        name, email = (self.run("config", key, check=False).strip() for key in ("user.name", "user.email"))
        return _identity(name or "you", email or "you@localhost", "AUTHOR")


def _stays_true(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while condition():
        if time.monotonic() > deadline:
            return True
        time.sleep(0.02)
    return False


def _is_locked(path: Path, against: int) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, against | fcntl.LOCK_NB)
        finally:
            os.close(descriptor)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _command(arguments: Sequence[str]) -> list[str]:
    return ["git", *(part for option in _OPTIONS for part in ("-c", option)), *arguments]


@contextmanager
def _as_git_error() -> Iterator[None]:
    """Turn an OSError into a GitError, so that a saved change is committed later and not reported as failed."""
    try:
        yield
    except OSError as error:
        raise GitError(explain(error)) from error


@contextmanager
def _as_file(data: bytes) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as source:
        source.write(data)
        source.seek(0)
        yield source


def _identity(name: str, email: str, *roles: str) -> dict[str, str]:
    return {f"GIT_{role}_{key}": value for role in roles for key, value in (("NAME", name), ("EMAIL", email))}


def _nul_separated(paths: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
