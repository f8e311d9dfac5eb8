"""Git, confined to the vault's own repository and indifferent to the user's hooks, signing and staged files."""

import os
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from elroy_like import text
from elroy_like.errors import ElroyError

_OPTIONS = (
    "commit.gpgsign=false",
    f"core.hooksPath={os.devnull}",
    "core.quotepath=false",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "color.ui=false",
    "log.showSignature=false",
    "i18n.commitEncoding=utf-8",
    "i18n.logOutputEncoding=utf-8",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
)
_UNFINISHED = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}
_LOCK_WAIT_SECONDS = 1.5


class GitError(ElroyError):
    """Git ran and failed."""


class Git:
    def __init__(self, root: Path) -> None:
        self.root = root

    @staticmethod
    def require() -> None:
        if not shutil.which("git"):
            raise ElroyError("git was not found, and the vault's history needs it. Install git and try again.")

    @cached_property
    def folder(self) -> Path:
        """`.git`, or where a `.git` file points."""
        entry = self.root / ".git"
        return self.root / entry.read_text().removeprefix("gitdir:").strip() if entry.is_file() else entry

    def run(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, check: bool = True) -> str:
        return self.run_bytes(*arguments, stdin=stdin, env=env, check=check).decode(errors="surrogateescape")

    def run_bytes(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, check: bool = True
    ) -> bytes:
        self.require()
        import git

        environment = {
            "GIT_DIR": str(self.root / ".git"),
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(self.folder / "index"),
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_OPTIONAL_LOCKS": "0",
            **_identity("elroy-like", "elroy-like@localhost", "AUTHOR", "COMMITTER"),
            **(env or {}),
        }
        command = ["git", *(part for option in _OPTIONS for part in ("-c", option)), *arguments]
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            # In its own session git outlives a signal to ours, and so leaves no lock behind.
            status, output, errors = git.Git(self.root).execute(
                command,
                istream=source,
                env=environment,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                start_new_session=True,
            )
        if status and check:
            cause = text.shorten(errors or output.decode(errors="replace"), 200).rstrip(".")
            raise GitError(f"git {arguments[0]} failed: {cause}. Run: elroy-like doctor")
        return bytes(output)

    def paths(self, *arguments: str) -> list[str]:
        """The output of a command that lists paths and was given -z."""
        return [path for path in self.run(*arguments).split("\0") if path]

    def busy(self) -> str | None:
        """Why nothing may be staged or committed now. What we staged during a merge, its --abort would delete."""
        for name, work in _UNFINISHED.items():
            if (self.folder / name).exists():
                return f"git is in the middle of {work}"
        if not (self.folder / "HEAD").read_text().startswith("ref:"):
            return "git is not on a branch"
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while (self.folder / "index.lock").exists():
            if time.monotonic() > deadline:
                return "another git program holds .git/index.lock"
            time.sleep(0.02)
        return None

    def commit(self, paths: Sequence[str], message: str, as_user: bool = False) -> str | None:
        """Commit these paths as they are on disk, and nothing else. Returns the hash, or None if they are unchanged."""
        self.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=_listed(paths))
        changed = set(self.paths("diff", "--cached", "--name-only", "--no-renames", "-z")).intersection(paths)
        if not changed:
            return None
        self.run(
            *("commit", "--quiet", "--only", "--cleanup=whitespace", "--message", message),
            *("--pathspec-from-file=-", "--pathspec-file-nul"),
            stdin=_listed(sorted(changed)),
            env=self._user if as_user else None,
        )
        return self.run("rev-parse", "--short", "HEAD").strip()

    @cached_property
    def _user(self) -> dict[str, str]:
        name, email = (self.run("config", key, check=False).strip() for key in ("user.name", "user.email"))
        return _identity(name or "you", email or "you@localhost", "AUTHOR")


def _identity(name: str, email: str, *roles: str) -> dict[str, str]:
    return {f"GIT_{role}_{key}": value for role in roles for key, value in (("NAME", name), ("EMAIL", email))}


def _listed(paths: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
