"""The remote that `sync` talks to. Nothing else in the product runs git over a network."""

import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.text.redaction import redact
from elroy_like.vault.git.repository import DISK_FULL
from elroy_like.vault.vault import Vault

_TIMEOUT_SECONDS = 600
STOP_GRACE_SECONDS = 1  # for git to end by itself after an interruption
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


class PushRaceError(ElroyError):
    """Another clone pushed first."""


@dataclass(frozen=True)
class Remote:
    vault: Vault
    address: str
    name: str | None  # in git's settings. A new address gets one only once it has worked

    @property
    def shown(self) -> str:
        return _without_passwords(self.address)

    @property
    def _location(self) -> str:
        return self.name or self.address

    def is_upstream_of(self, local_branch: str) -> bool:
        return bool(self.name) and _setting(self.vault, f"branch.{local_branch}.remote") == self.name

    def head(self, local_branch: str) -> tuple[str, str | None]:
        """The branch to sync with, and its commit if it exists. Hosts differ in what they call their first branch."""
        listed = self._call("ls-remote", "--symref", "--", self._location, "HEAD", "refs/heads/*")
        heads = {branch: commit for commit, branch in re.findall(r"^(\w+)\trefs/heads/(.+)$", listed, re.MULTILINE)}
        upstream = _setting(self.vault, f"branch.{local_branch}.merge").removeprefix("refs/heads/")
        default = re.findall(r"^ref: refs/heads/(.+)\tHEAD$", listed, re.MULTILINE)
        usual = [*default, "main", "master"] if local_branch in ("main", "master") else []
        branch = next((name for name in (upstream, local_branch, *usual) if name in heads), local_branch)
        return branch, heads.get(branch)

    @contextmanager
    def fetched(self, branch: str) -> Iterator[dict[str, str]]:
        """Fetch beside the repository, and give the environment in which git sees the result.

        The remote may still hold what was purged here, so nothing of it enters `.git` before `admit`.
        """
        # The folder is new each time, since a killed sync's fetch may still be writing to its own.
        incoming = self.vault.state / "incoming" / secrets.token_hex(4)
        (incoming / "info").mkdir(parents=True)
        (incoming / "info" / "alternates").write_bytes(os.fsencode(self._objects()) + b"\n")
        quarantine = {"GIT_OBJECT_DIRECTORY": str(incoming)}
        try:
            quiet = ("--quiet", "--refmap=", "--no-tags", "--no-write-fetch-head", "--no-auto-gc")
            self._call("fetch", *quiet, "--", self._location, f"refs/heads/{branch}", env=quarantine)
            yield quarantine
        finally:
            shutil.rmtree(incoming.parent, ignore_errors=True)

    def admit(self, commit: str, quarantine: Mapping[str, str]) -> None:
        """Copy the fetched objects of this commit into the repository."""
        packing = ("pack-objects", "--quiet", "--revs", "--local", "--non-empty", "--stdout")
        if pack := self.vault.git.run_bytes(*packing, stdin=f"{commit}\n^HEAD\n".encode(), env=quarantine):
            self.vault.git.run("index-pack", "--stdin", stdin=pack)

    def exchange_large_files(self, direction: Literal["fetch", "checkout", "push"], commit: str) -> None:
        """Move the contents that git LFS keeps apart. Its own hooks would do that, but we run none."""
        attributes = self.vault.git.run("show", f"{commit}:.gitattributes", check=False)
        if "filter=lfs" in attributes:
            if not shutil.which("git-lfs"):
                raise ElroyError(
                    "This vault keeps files in git LFS, which is not installed. Install it and sync again."
                )
            place = Path(self.address).as_uri() if not self.name and self._is_local() else self._location
            self._call("lfs", direction, *(() if direction == "checkout" else (place, commit)))

    def push(self, commit: str, branch: str, replacing: str | None = None) -> None:
        lease = [f"--force-with-lease=refs/heads/{branch}:{replacing}"] if replacing else []
        target = f"{commit}:refs/heads/{branch}"
        self.exchange_large_files("push", commit)
        self._call("push", "--quiet", "--no-verify", "--no-follow-tags", *lease, "--", self._location, target)
        self._set_default_branch(branch)

    def set_upstream(self, local_branch: str, branch: str, commit: str) -> None:
        """Make this remote the branch's upstream, for the next `sync` and for the user's own git."""
        git = self.vault.git
        taken = git.run("remote").split()
        name = self.name or next(n for n in ("origin", *(f"origin{i}" for i in range(2, 1000))) if n not in taken)
        if not self.name:
            git.run("remote", "add", "--", name, self.address)
        git.run("config", f"branch.{local_branch}.remote", name)
        git.run("config", f"branch.{local_branch}.merge", f"refs/heads/{branch}")
        git.run("update-ref", f"refs/remotes/{name}/{branch}", commit)

    def _set_default_branch(self, branch: str) -> None:
        """Point a local remote's HEAD to its only branch, as hosts do. Otherwise a clone of it might be empty."""
        if not self._is_local():
            return
        git, there = self.vault.git, {"GIT_DIR": self.address}
        with suppress(ElroyError):  # the push itself has worked
            if git.run("branch", "--format=%(HEAD)%(refname)", env=there).split() == [f"refs/heads/{branch}"]:
                git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}", env=there)

    def _is_local(self) -> bool:
        return os.path.isfile(self.vault.root / self.address / "HEAD")

    def _objects(self) -> Path:
        return (self.vault.root / self.vault.git.run("rev-parse", "--git-path", "objects").strip()).resolve()

    def _call(self, *arguments: str, env: Mapping[str, str] | None = None) -> str:
        """Run git. At a terminal it may ask for a password; elsewhere it may not, and it outlives a signal to us."""
        can_ask = sys.stdin is not None and sys.stdin.isatty() and not self._is_local()
        environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
        environment |= {"LC_ALL": "C", **({} if can_ask else {"GIT_TERMINAL_PROMPT": "0"}), **(env or {})}
        process = subprocess.Popen(
            ["git", "--git-dir", str(self.vault.root / ".git"), "-c", f"core.hooksPath={os.devnull}", *arguments],
            cwd=self.vault.root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=not can_ask,
            restore_signals=False,
        )
        try:
            output, errors = process.communicate(timeout=_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise ElroyError(f"{self.shown} took over {_TIMEOUT_SECONDS} s. Check the network and try again.") from None
        finally:
            _stop(process, with_children=not can_ask)
        if process.returncode:
            raise self._failure(errors.decode(errors="replace"))
        return os.fsdecode(output)

    def _failure(self, stderr: str) -> ElroyError:
        if self.vault.git.ran_out_of_room(stderr):
            return ElroyError(f"Could not sync with {self.shown}, because on this machine or the remote {DISK_FULL}")
        if re.search(r"fetch first|non-fast-forward|stale info|cannot lock ref|failed to update ref", stderr):
            return PushRaceError(f"{self.shown} kept changing during the push. Try again in a moment.")
        if "checked out branch" in stderr:
            return ElroyError(f"{self.shown} has a working folder. Sync through a bare one: git init --bare PATH")
        cause = text.shorten(_without_passwords(stderr).strip().split("\n")[0].removeprefix("fatal: "), 160).rstrip(".")
        return ElroyError(f"Could not sync with {self.shown} ({cause}). Check the address and your access to it.")


def choose(vault: Vault, local_branch: str, named: str | None) -> Remote:
    """The remote with this name or address, or by default the branch's upstream."""
    known = {name: _setting(vault, f"remote.{name}.url") for name in vault.git.run("remote").split()}
    if not named:
        usual = (_setting(vault, f"branch.{local_branch}.remote"), "origin", *(known if len(known) == 1 else ()))
        named = next((name for name in usual if name in known), None)
        if not named:
            raise ElroyError("No remote is set. Name one, such as a private repository: elroy-like sync URL")
    if named in known:
        return Remote(vault, known[named], named)
    is_path = ":" not in named.partition("/")[0]
    address = str(Path(named).expanduser().resolve()) if is_path else named
    if address.startswith("-"):
        raise ElroyError(f"{named} is not an address. Give a URL, a path, or the name of a git remote.")
    return Remote(vault, address, next((name for name, url in known.items() if url == address), None))


def _stop(process: subprocess.Popen[bytes], with_children: bool) -> None:
    """End git if it still runs. Never by SIGKILL, as `subprocess.run` would: git would leave its lock files behind."""
    try:
        process.wait(STOP_GRACE_SECONDS)
    except subprocess.TimeoutExpired:  # so it is waiting for the network
        (os.killpg if with_children else os.kill)(process.pid, signal.SIGTERM)


def _setting(vault: Vault, key: str) -> str:
    return vault.git.run("config", "--get", key, check=False).strip()


def _without_passwords(words: str) -> str:
    return redact(re.sub(r"(https?://)[^/@\s]+@", r"\1", words))
