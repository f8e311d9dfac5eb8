"""Moves the vault to another commit: all of its files or none, even if the disk fills up or the process is killed.

Git's own checkout writes each file in place, and a full disk leaves it cut off. Here git writes the new files into a
hidden folder, and they are exchanged for the old ones by renames. Moving the branch comes last. Until that has
happened, `roll_back_interrupted` puts the old files back, which needs no room.
"""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.vault.git.repository import SUBMODULE, Git
from elroy_like.vault.vault import Vault

_FOLDER = ".checkout.elroy-tmp"
_ABSENT = "000000"


@dataclass(frozen=True)
class _Difference:
    """How one path differs between two commits. Each side is a mode and a blob, as git's index takes them."""

    path: str
    old: str
    new: str

    @property
    def is_added(self) -> bool:
        return self.old.startswith((_ABSENT, SUBMODULE))

    @property
    def is_removed(self) -> bool:
        return self.new.startswith((_ABSENT, SUBMODULE))


def move_to(vault: Vault, target: str, overwrites: bool = False) -> None:
    """Check out `target`. Uncommitted changes stop it, unless it `overwrites` them. The caller holds the lock."""
    git, folder = vault.git, vault.root / _FOLDER
    start = git.run("rev-parse", "HEAD").strip()
    differences = _differences(git, start, target)
    if not overwrites and (blocked := uncommitted_among(git, (diff.path for diff in differences))):
        raise ElroyError(
            f"{text.shorten(', '.join(blocked), 160)} changed on the remote, and has uncommitted changes here. "
            "Commit them with git, and sync again."
        )
    roll_back_interrupted(vault)
    try:
        folder.mkdir()
        incoming = [diff for diff in differences if not diff.is_removed]
        own_index = {"GIT_INDEX_FILE": str(folder / "index")}
        _set_index(git, [(diff.path, diff.new) for diff in incoming], own_index)
        git.run("checkout-index", "--all", f"--prefix={_FOLDER}/new/", env=own_index)
        digests = {diff.path: _digest(folder / "new" / diff.path) for diff in incoming}
        journal = {"target": target, "differences": list(map(asdict, differences)), "digests": digests}
        files.write_atomically(folder / "journal.json", json.dumps(journal).encode())
        _exchange(vault, differences)
        _set_index(git, [(diff.path, diff.new) for diff in differences])
        git.run("update-ref", "-m", "sync", "HEAD", target, start)
    except BaseException:
        with suppress(ElroyError, OSError):  # The first error is the one to report.
            roll_back_interrupted(vault)
        raise
    shutil.rmtree(folder)
    git.run("update-index", "-q", "--refresh", check=False)


def was_interrupted(vault: Vault) -> bool:
    return (vault.root / _FOLDER).exists()


def roll_back_interrupted(vault: Vault) -> None:
    """Take back a move that failed or was cut off. A file that was changed since stays. The caller holds the lock."""
    git, folder = vault.git, vault.root / _FOLDER
    if not was_interrupted(vault):
        return
    git.wait_for_own()
    if (folder / "journal.json").exists():
        journal = json.loads((folder / "journal.json").read_bytes())
        if git.run("rev-list", "-1", journal["target"], "^HEAD"):
            differences = [_Difference(**diff) for diff in journal["differences"]]
            _put_back(vault, differences, journal["digests"])
            shutil.rmtree(folder / "new", ignore_errors=True)  # The index needs the room.
            _set_index(git, [(diff.path, diff.old) for diff in differences])
        (folder / "journal.json").unlink()
    shutil.rmtree(folder)


def uncommitted_among(git: Git, paths: Iterable[str]) -> list[str]:
    """Return the paths, of those given, at which there is something uncommitted."""
    dirty = {path for _, path in git.status("--ignored=matching")}
    folders = tuple(path for path in dirty if path.endswith("/"))
    return sorted(path for path in paths if path in dirty or (path.startswith(folders) and (git.root / path).exists()))


def _differences(git: Git, start: str, target: str) -> list[_Difference]:
    """Compare two commits. Removals come first, since a file may take the place of a folder."""
    fields = git.paths("diff-tree", "-r", "-z", "--no-renames", start, target)
    found = []
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = about.removeprefix(":").split()
        found.append(_Difference(path, f"{old_mode} {old}", f"{new_mode} {new}"))
    return sorted(found, key=lambda diff: not diff.is_removed)


def _set_index(git: Git, entries: Sequence[tuple[str, str]], env: dict[str, str] | None = None) -> None:
    listed = "".join(f"{entry}\t{path}\0" for path, entry in entries)
    git.run("update-index", "-z", "--index-info", stdin=os.fsencode(listed), env=env)


def _exchange(vault: Vault, differences: Sequence[_Difference]) -> None:
    folder = vault.root / _FOLDER
    for diff in differences:
        place = vault.locate(os.path.dirname(diff.path)) / os.path.basename(diff.path)
        if place.is_file() or place.is_symlink():
            _rename(place, folder / "old" / diff.path)
        if diff.is_removed:
            _remove_empty_folders(vault, place)
        else:
            _rename(folder / "new" / diff.path, place)


def _put_back(vault: Vault, differences: Sequence[_Difference], digests: dict[str, str]) -> None:
    for diff in reversed(differences):
        place, old = vault.root / diff.path, vault.root / _FOLDER / "old" / diff.path
        is_ours = diff.path in digests and (diff.is_added or os.path.lexists(old))
        if is_ours and (place.is_file() or place.is_symlink()) and _digest(place) == digests[diff.path]:
            place.unlink()
            if diff.is_added:
                _remove_empty_folders(vault, place)
        if os.path.lexists(old) and not os.path.lexists(place):
            _rename(old, place)


def _rename(source: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    source.rename(place)


def _remove_empty_folders(vault: Vault, place: Path) -> None:
    """Remove the empty folders above a removed file, except the vault and its top folders."""
    with suppress(OSError):
        for parent in place.relative_to(vault.root).parents[:-2]:
            (vault.root / parent).rmdir()


def _digest(place: Path) -> str:
    return files.digest(os.fsencode(place.readlink()) if place.is_symlink() else place.read_bytes())
