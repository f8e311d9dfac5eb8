"""Looking for purged text in every git object and every file. It trusts nothing that the purge worked out."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from elroy_like import config
from elroy_like.upkeep.wording import Literal
from elroy_like.vault.vault import Vault

_STORED_OBJECT = re.compile(r"objects/(?:[0-9a-f]{2}/[0-9a-f]{38,}|pack/pack-[0-9a-f]+\.(?:pack|idx|rev))")
_LARGE_TREE = 4096
_ENTRY = 600  # bytes: more than a name and its hash


@dataclass(frozen=True)
class Proof:
    texts: int  # how many were looked for
    objects: dict[str, int]  # by type
    files: int
    bytes: int
    found: Sequence[str]  # the places that still hold the text, or could not be read


def prove(vault: Vault, needles: Literal, blobs: Set[str] = frozenset()) -> Proof:
    """`blobs` are the hashes of the versions that were erased, none of which may exist."""
    kinds: Counter[str] = Counter()
    found = []
    size = count = 0
    trees = _Trees(needles)
    for key, kind, data in vault.git.objects():
        kinds[kind] += 1
        size += len(data)
        if key in blobs or (trees.hold_it(data) if kind == "tree" else needles.stored_in(data)):
            found.append(f"git {kind} {key[:12]}")
    for path, shown in _files(vault):
        count += 1
        try:
            data = os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes() if path.is_file() else b""
        except FileNotFoundError:
            continue
        except OSError as error:
            found.append(f"{shown} ({error.strerror})")
            continue
        size += len(data)
        if needles.stored_in(data) or needles.names(path.name):
            found.append(shown)
    return Proof(len(needles.texts), dict(kinds), count, size, found)


def _files(vault: Vault) -> Iterator[tuple[Path, str]]:
    """Git's stored objects are compressed, and were read through git. Empty folders count, for their names."""
    git = vault.git.folder.resolve()
    for top in (vault.root, *([] if git.is_relative_to(vault.root) else [git])):
        for folder, folders, names in os.walk(top):
            for path in [Path(folder, name) for name in names] or ([] if folders else [Path(folder)]):
                if not _STORED_OBJECT.fullmatch(str(path).removeprefix(f"{git}/")):
                    yield path, str(path).removeprefix(f"{vault.root}/")
    yield config.settings_path(), str(config.settings_path())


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
