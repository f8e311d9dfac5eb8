"""Looking for purged text in every git object and every file. It trusts nothing that the purge worked out."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from elroy_like import config
from elroy_like.forget.finding.matching import Literal
from elroy_like.forget.purge import unpacking
from elroy_like.vault.vault import Vault

_LOOSE_OBJECT = re.compile(r"objects/[0-9a-f]{2}/(?:[0-9a-f]{38}|[0-9a-f]{62})")
_PACK = re.compile(r"objects/pack/\w+-[0-9a-f]+\.(?:pack|idx|rev)")
_LARGE_TREE = 4096
_ENTRY = 600  # bytes: more than a name and its hash
# Git stores each name in these lists without the start that it shares with the one before.
_LISTS = {"git's refs": ("for-each-ref", "--format=%(refname)"), "git's index": ("ls-files",)}


@dataclass(frozen=True)
class Proof:
    texts: int  # how many were looked for
    objects: dict[str, int]  # by type
    files: int
    bytes: int
    found: Sequence[str]  # the places that still hold the text, or that we may not open
    unread: Mapping[str, str]  # the places in which the text would not be seen, each with the cause


def prove(
    vault: Vault, needles: Literal, blobs: Set[str] = frozenset(), paths: Mapping[str, str] | None = None
) -> Proof:
    """`blobs` are the hashes of the versions that were erased, none of which may exist. `paths` names any blob."""
    search = _Search(needles)
    kinds: Counter[str] = Counter()
    for key, kind, data in vault.git.objects():
        kinds[kind] += 1
        place = f"git {kind} {key[:12]}"
        if key in blobs or search.holds(data, (paths or {}).get(key, place), is_tree=kind == "tree"):
            search.found.append(place)
    search.found += [name for name, command in _LISTS.items() if needles.stored_in(vault.git.run_bytes(*command))]
    count = 0
    for path, shown, is_named_by_user in _files(vault, search.found):
        count += 1
        search.read_file(path, shown, is_named_by_user)
    return Proof(len(needles.texts), dict(kinds), count, search.size, search.found, search.unread)


class _Search:
    def __init__(self, needles: Literal) -> None:
        self.found: list[str] = []
        self.unread: dict[str, str] = {}
        self.size = 0
        self._needles = needles
        self._trees = _Trees(needles)

    def holds(self, data: bytes, place: str, is_tree: bool = False) -> bool:
        self.size += len(data)
        if is_tree:
            return self._trees.hold_it(data)
        unpacked = unpacking.unpack(data)
        if any(map(self._needles.stored_in, (data, *unpacked.parts))):
            return True
        if unpacked.obstacle:
            self.unread[place] = unpacked.obstacle
        return False

    def read_file(self, path: Path, shown: str, is_named_by_user: bool) -> None:
        try:
            data = os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes() if path.is_file() else b""
        except FileNotFoundError:
            return
        except OSError as error:
            self.found.append(f"{shown} ({error.strerror})")
            return
        if self.holds(data, shown) or (is_named_by_user and self._needles.names(shown)):
            self.found.append(shown)
        elif path.is_symlink() and path.exists():
            self.unread[shown] = "is a link"


def _files(vault: Vault, closed: list[str]) -> Iterator[tuple[Path, str, bool]]:
    """Empty folders count, for their names. A folder that we may not open is added to `closed`."""

    def shown(path: Path | str) -> str:
        return str(path).removeprefix(f"{vault.root}/")

    git = vault.git.folder.resolve()
    for top in (vault.root, *([] if git.is_relative_to(vault.root) else [git])):
        for folder, folders, names in os.walk(
            top, onerror=lambda e: closed.append(f"{shown(e.filename)} ({e.strerror})")
        ):
            links = [name for name in folders if Path(folder, name).is_symlink()]
            is_ours = f"{folder}/".startswith((f"{git}/", f"{vault.state}/")) or folder == str(vault.root / ".git")
            paths = [Path(folder, name) for name in (*names, *links)] or ([] if folders else [Path(folder)])
            for path in (path for path in paths if not (is_ours and _was_read_through_git(git, path))):
                yield path, shown(path) + ("/" if path == Path(folder) else ""), not is_ours
    yield config.settings_path(), str(config.settings_path()), False


def _was_read_through_git(git: Path, path: Path) -> bool:
    name = str(path).removeprefix(f"{git}/")
    return bool(_LOOSE_OBJECT.fullmatch(name) or (_PACK.fullmatch(name) and path.with_suffix(".idx").exists()))


class _Trees:
    """Thousands of large trees differ by one entry each, so an entry that was clean once is not folded again."""

    def __init__(self, needles: Literal) -> None:
        self._needles = needles
        self._entries: set[bytes] = set()
        self._last = b""  # the latest large one that was clean

    def hold_it(self, tree: bytes) -> bool:
        is_large = len(tree) > _LARGE_TREE
        entries = set((_new_part(tree, self._last) if is_large else tree).split(b"\0")) - self._entries
        names = b"\n".join(entries).decode(errors="replace")
        if self._needles.stored_in(names) or self._needles.names(names):
            return True
        self._entries |= entries
        self._last = tree if is_large and 2 * len(tree) > len(self._last) else self._last
        return False


def _new_part(tree: bytes, clean: bytes) -> bytes:
    """Without the start and the end that it shares with a clean one."""
    view = memoryview(tree)
    start, end = 0, 0
    step = 1 << len(tree).bit_length()
    while step := step // 2:
        if start + step <= len(tree) and clean.startswith(view[start : start + step], start):
            start += step
        last = len(tree) - end
        if step <= last and end < len(clean) and clean.endswith(view[last - step : last], 0, len(clean) - end):
            end += step
    first, last = sorted((start, len(tree) - end))
    return tree[max(0, first - _ENTRY) : last + _ENTRY]
