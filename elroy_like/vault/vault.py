"""The vault's folder: making it, listing its files, and its locks."""

import os
import re
import tempfile
import time
import tomllib
from contextlib import ExitStack, suppress
from datetime import date
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from elroy_like import files
from elroy_like.errors import ElroyError
from elroy_like.vault import ignoring, notes
from elroy_like.vault.changes import Change
from elroy_like.vault.git.repository import Git
from elroy_like.vault.notes import Note

FORMAT = 1
FORGOTTEN = "forgotten.jsonl"
PROJECTS = "projects.jsonl"
SETTINGS_FILES = ("elroy.toml", ".gitignore", ".gitattributes")  # They are ours, and hold none of the user's words.
KILLED_LOCK_SECONDS = 2  # A killed command's lock lasts until the git that it was starting has started.
SUFFIXES = {**dict.fromkeys(notes.KINDS, ".md"), "conversations": ".jsonl"}
_GIT_FILES = {
    ".gitignore": [".elroy/", ".*.elroy-tmp"],
    ".gitattributes": ["conversations/** -diff merge=union", f"{FORGOTTEN} merge=union"],
}
# If a later commit made these, reverting it would remove them, and conflict with every commit that used them since.
_ALWAYS_THERE = (FORGOTTEN, "memories/archive/.gitkeep")
LINK_STAMP = "link"
_SECOND_NS = 10**9
_CLOCK_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2 * _SECOND_NS  # on file systems that keep only whole seconds


class Vault:
    def __init__(self, root: Path, patience: float = -1) -> None:
        """Waiting for a lock raises Timeout after `patience` seconds. By default it waits for ever."""
        self.root = root
        self._patience = patience
        self.git = Git(root)
        self.write_locks_taken = 0  # Every write takes that lock, so a reader can tell that files may have changed.
        self._locks: dict[str, FileLock] = {}
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    @cached_property
    def state(self) -> Path:
        """The folder `.elroy/`, or for a read-only vault a temporary one, so that it can still be searched."""
        state = self.root / ".elroy"
        if os.access(state if state.exists() else self.root, os.W_OK):
            return state
        self._scratch = tempfile.TemporaryDirectory(prefix="elroy-like-")
        return Path(self._scratch.name)

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    def lock(self, name: str = "write") -> FileLock:
        """Return a re-entrant lock between processes and threads. Take `write` before `index`, if both."""
        if name == "write":
            self.write_locks_taken += 1
        path = self.state / "locks" / f"{name}.lock"
        path.parent.mkdir(parents=True, exist_ok=True)
        return self._locks.get(name) or self._locks.setdefault(name, FileLock(path, self._patience, poll_interval=0.01))

    def open(self) -> str:
        """Create what is missing of the vault, leaving any notes as they are. Returns a report, if anything was."""
        if (self.root / "elroy.toml").exists():
            self.read_manifest()
            if (self.git.folder / "HEAD").exists() or not os.access(self.root, os.W_OK):
                return ""
        if self.root.is_file():
            raise ElroyError(f"{self.root} is a file, and a vault is a folder. Choose another place with --vault.")
        self.git.require()
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.lock():
            report = self._describe_making()
            self._create()
        return report

    def _describe_making(self) -> str:
        if (self.root / "elroy.toml").exists():
            return f"{self.root} had no .git, so its history begins anew."
        if self._last_manifest():
            return f"{self.root / 'elroy.toml'} had gone, and was restored from git."
        return f"Made a vault at {self.root}"

    def _create(self) -> None:
        self.git.folder.mkdir(exist_ok=True)
        self.git.wait_for_own()
        if not (self.git.folder / "HEAD").exists():
            self.git.run("init", "--quiet", "--initial-branch=main", "--template=")
        self.git.run("config", "--unset", "core.worktree", check=False)  # it would break a moved vault
        self.root.chmod(0o700)
        for folder in ("memories/archive", "agenda"):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name in _ALWAYS_THERE:
            (self.root / name).touch()
        for name, lines in _GIT_FILES.items():
            old = (self.root / name).read_bytes() if (self.root / name).exists() else b""
            missing = [line.encode() for line in lines if line.encode() not in old.splitlines()]
            if missing:
                files.write_atomically(self.root / name, b"\n".join([*old.splitlines(), *missing, b""]))
        if not (self.root / "elroy.toml").exists():
            files.write_atomically(self.root / "elroy.toml", self._last_manifest() or f"format = {FORMAT}\n".encode())
        if not self.git.busy():
            self.git.commit(["elroy.toml", *_GIT_FILES, *_ALWAYS_THERE], Change("init", "Create the vault", ()).message)

    def _last_manifest(self) -> bytes:
        """`elroy.toml` as git last had it. Without its list of purges, a sync would bring back what they erased."""
        commit = self.git.run("log", "-1", "--diff-filter=AM", "--format=%H", "--", "elroy.toml", check=False).strip()
        return self.git.run_bytes("show", f"{commit}:elroy.toml") if commit else b""

    def read_manifest(self) -> dict[str, object]:
        path = self.root / "elroy.toml"
        try:
            manifest = tomllib.loads(files.decode(path.read_bytes()))
            found = int(manifest.get("format", FORMAT))
        except (ValueError, TypeError) as error:
            raise ElroyError(f"{path}: {error}. Restore it with: git checkout -- elroy.toml") from None
        if found > FORMAT:
            raise ElroyError(f"{self.root} has format {found}, and this release reads {FORMAT}. Upgrade elroy-like.")
        return manifest

    def purges(self) -> list[str]:
        return purges_in(self.read_manifest())

    def locate(self, path: str) -> Path:
        """Return where a relative path is on disk. Refuses one that leads out of the vault or into `.git`."""
        place = (self.root / path).resolve()
        if not place.is_relative_to(self.root) or ".git" in (part.lower() for part in Path(path).parts):
            raise ElroyError(f"{path} leads outside the vault. Move the file itself into {self.root}.")
        return place

    def scan(self) -> dict[str, str]:
        """Return a stamp for each note and transcript, which changes when the file does.

        A symbolic link has `LINK_STAMP`, and so has a folder that may not be opened. A file that has only just changed
        has an empty stamp, and must be read again.
        """
        stamps: dict[str, str] = {}
        for folder, suffix in SUFFIXES.items():
            self._scan(folder, suffix, time.time_ns() - _CLOCK_TICK_NS, stamps)
        is_ignored = ignoring.rules_in(self.root)
        return {path: stamp for path, stamp in stamps.items() if not is_ignored(path)} if is_ignored else stamps

    def _scan(self, folder: str, suffix: str, recent: int, stamps: dict[str, str]) -> None:
        """Add a folder's stamps. This runs before every read, so it uses a handle: no stat resolves a whole path."""
        with ExitStack() as stack, suppress(FileNotFoundError, NotADirectoryError):
            try:
                handle = os.open(f"{self.root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
            except PermissionError:
                stamps[f"{folder}/"] = LINK_STAMP
                return
            stack.callback(os.close, handle)
            prefix, settled = f"{folder}/", recent - _COARSE_TICK_NS
            for entry in list(os.scandir(handle)):
                name = entry.name
                if name[0] == ".":  # editors' swap and lock files, and our own temporary ones
                    continue
                if entry.is_file(follow_symlinks=False):
                    if name.endswith(suffix) or name.lower().endswith(suffix):
                        try:
                            stat = entry.stat()
                        except OSError:
                            continue
                        changed = stat.st_ctime_ns
                        is_new = changed > settled and _is_within_a_tick(changed, recent)
                        stamps[prefix + name] = "" if is_new else str(hash((stat.st_mtime_ns, changed, stat.st_size)))
                elif entry.is_symlink():
                    stamps[prefix + name] = LINK_STAMP
                elif entry.is_dir() and not ignoring.is_backup(f"{folder}/{name}/"):
                    self._scan(f"{folder}/{name}", suffix, recent, stamps)

    def read_note(self, path: str) -> Note:
        """Read a note from disk. A copy has its original's id here; only the catalogue tells the two apart."""
        with open(f"{self.root}/{path}", "rb") as file:
            stat = os.fstat(file.fileno())
            if stat.st_size > notes.MAX_NOTE_BYTES:
                raise ElroyError(f"it is over {notes.MAX_NOTE_BYTES // 10**6} MB, so it is not read")
            return notes.parse(path, file.read(), date.fromtimestamp(stat.st_mtime))

    def outside_notes(self) -> list[Path]:
        """Markdown files that lie in none of our folders, and so are not read."""
        ours = {*SUFFIXES, "persona.md"}
        tops = [top for top in self.root.iterdir() if top.name not in ours and not top.name.startswith(".")]
        found = [path for top in tops for path in (top, *top.rglob("*"))]
        return [path for path in found if re.fullmatch(r"[^.].*\.md", path.name, re.IGNORECASE) and path.is_file()]

    def misnamed_notes(self) -> list[Path]:
        """Text files in the notes' folders that are not read, since their names do not end in `.md`."""
        found = [path for folder in notes.KINDS for path in (self.root / folder).rglob("[!.]*")]
        return sorted(path for path in found if path.suffix.lower() in (".txt", ".markdown"))


def purges_in(manifest: dict[str, object]) -> list[str]:
    """The id of each purge that a vault has been through, oldest first."""
    listed = manifest.get("purges") or []
    return list(map(str, listed if isinstance(listed, list) else [listed]))


def _is_within_a_tick(changed: int, recent: int) -> bool:
    """Whether a file changed so lately that a second write could leave its stamp the same."""
    if changed % _SECOND_NS == 0:
        changed += _COARSE_TICK_NS
    return 0 < changed - recent < 10 * _SECOND_NS  # A time further ahead comes from a wrong clock.
