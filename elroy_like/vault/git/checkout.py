"""Moving the vault to another commit: all of its files or none, through a full disk and through a kill.

Git's own checkout writes each file in place, and a full disk leaves it cut off. Here git writes the new files into a
hidden folder, and they are exchanged for the old ones by renames. Moving the branch comes last. Until that has
happened, `settle` puts the old files back, which needs no room.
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
    """Of one path. Each side is a mode and a blob, as git's index takes them."""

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
    """The caller holds the lock. Uncommitted changes to a file that differs stop it, unless it `overwrites` them."""
    git, folder = vault.git, vault.root / _FOLDER
    start = git.run("rev-parse", "HEAD").strip()
    differences = _differences(git, start, target)
    if not overwrites and (blocked := in_the_way(git, (each.path for each in differences))):
        raise ElroyError(
            f"{text.shorten(', '.join(blocked), 160)} changed on the remote, and has uncommitted changes here. "
            "Commit them with git, and sync again."
        )
    settle(vault)
    try:
        folder.mkdir()
        coming = [each for each in differences if not each.is_removed]
        apart = {"GIT_INDEX_FILE": str(folder / "index")}
        _set_index(git, [(each.path, each.new) for each in coming], apart)
        git.run("checkout-index", "--all", f"--prefix={_FOLDER}/new/", env=apart)
        digests = {each.path: _digest(folder / "new" / each.path) for each in coming}
        journal = {"target": target, "differences": list(map(asdict, differences)), "digests": digests}
        files.write_atomically(folder / "journal.json", json.dumps(journal).encode())
        _exchange(vault, differences)
        _set_index(git, [(each.path, each.new) for each in differences])
        git.run("update-ref", "-m", "sync", "HEAD", target, start)
    except BaseException:
        with suppress(ElroyError, OSError):  # The first error is the one to report.
            settle(vault)
        raise
    shutil.rmtree(folder)
    git.run("update-index", "-q", "--refresh", check=False)


def is_unsettled(vault: Vault) -> bool:
    return (vault.root / _FOLDER).exists()


def settle(vault: Vault) -> None:
    """Take back a move that failed or was cut off. A file that was changed since stays. The caller holds the lock."""
    git, folder = vault.git, vault.root / _FOLDER
    if not is_unsettled(vault):
        return
    git.wait_for_own()
    if (folder / "journal.json").exists():
        journal = json.loads((folder / "journal.json").read_bytes())
        if git.run("rev-list", "-1", journal["target"], "^HEAD"):
            differences = [_Difference(**each) for each in journal["differences"]]
            _put_back(vault, differences, journal["digests"])
            shutil.rmtree(folder / "new", ignore_errors=True)  # The index needs the room.
            _set_index(git, [(each.path, each.old) for each in differences])
        (folder / "journal.json").unlink()
    shutil.rmtree(folder)


def in_the_way(git: Git, paths: Iterable[str]) -> list[str]:
    """Those of these paths at which there is something that is not committed."""
    status = git.paths("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
    dirty = {line[3:] for line in status}
    folders = tuple(path for path in dirty if path.endswith("/"))
    return sorted(path for path in paths if path in dirty or (path.startswith(folders) and (git.root / path).exists()))


def _differences(git: Git, start: str, target: str) -> list[_Difference]:
    """Removals first, since a file may take the place of a folder."""
    fields = git.paths("diff-tree", "-r", "-z", "--no-renames", start, target)
    found = []
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = about.removeprefix(":").split()
        found.append(_Difference(path, f"{old_mode} {old}", f"{new_mode} {new}"))
    return sorted(found, key=lambda each: not each.is_removed)


def _set_index(git: Git, entries: Sequence[tuple[str, str]], env: dict[str, str] | None = None) -> None:
    listed = "".join(f"{entry}\t{path}\0" for path, entry in entries)
    git.run("update-index", "-z", "--index-info", stdin=os.fsencode(listed), env=env)


def _exchange(vault: Vault, differences: Sequence[_Difference]) -> None:
    folder = vault.root / _FOLDER
    for each in differences:
        place = vault.locate(os.path.dirname(each.path)) / os.path.basename(each.path)
        if place.is_file() or place.is_symlink():
            _rename(place, folder / "old" / each.path)
        if each.is_removed:
            _remove_empty_folders(vault, place)
        else:
            _rename(folder / "new" / each.path, place)


def _put_back(vault: Vault, differences: Sequence[_Difference], digests: dict[str, str]) -> None:
    for each in reversed(differences):
        place, old = vault.root / each.path, vault.root / _FOLDER / "old" / each.path
        is_ours = each.path in digests and (each.is_added or os.path.lexists(old))
        if is_ours and (place.is_file() or place.is_symlink()) and _digest(place) == digests[each.path]:
            place.unlink()
            if each.is_added:
                _remove_empty_folders(vault, place)
        if os.path.lexists(old) and not os.path.lexists(place):
            _rename(old, place)


def _rename(source: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    source.rename(place)


def _remove_empty_folders(vault: Vault, place: Path) -> None:
    """Those above a file that has gone. The vault's own folders stay."""
    with suppress(OSError):
        for parent in place.relative_to(vault.root).parents[:-2]:
            (vault.root / parent).rmdir()


def _digest(place: Path) -> str:
    return files.digest(os.fsencode(place.readlink()) if place.is_symlink() else place.read_bytes())
