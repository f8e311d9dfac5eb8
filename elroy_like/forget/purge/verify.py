"""Looking for purged text in every git object and every file. It trusts nothing that the purge worked out."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from elroy_like import config
from elroy_like.forget.finding.matching import ExactText
from elroy_like.forget.purge.purge_ids import FORMER_STAMPS
from elroy_like.vault.vault import Vault

_MOST_BYTES = 200_000_000  # of one file, unpacked
_MOST_WIDE_BYTES = 1_000_000
_DEEPEST = 3
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_ZLIB_HEADER = re.compile(rb"\x78[\x01\x5e\x9c\xda]")
_TAG = re.compile(rb"<[^<>]*>")
_REFTABLE, _ZIP = b"REFT", b"PK\3\4"
# These hold zlib streams, in which a text may still be in pieces.
_BUNDLES = dict.fromkeys((b"# v2 git bundle", b"# v3 git bundle"), "is a git bundle")
_PIECEMEAL = {b"%PDF-": "is a PDF", b"PACK\0\0\0": "is a git pack", **_BUNDLES}
_UNSUPPORTED = (b"7z\xbc\xaf", b"Rar!\x1a", b"\x28\xb5\x2f\xfd", b"age-encryption.org/", b"-----BEGIN PGP MESSAGE")
_UNOPENED = "is compressed or encrypted in a way that could not be opened"
_KNOWN = (*_OPENERS, *_PIECEMEAL, *_UNSUPPORTED, _REFTABLE, _ZIP)
_LOOSE_OBJECT = re.compile(r"objects/[0-9a-f]{2}/(?:[0-9a-f]{38}|[0-9a-f]{62})")
_PACK = re.compile(r"objects/pack/\w+-[0-9a-f]+\.(?:pack|idx|rev)")
_LARGE_TREE_BYTES = 4096
_ENTRY_BYTES = 600  # more than a name and its hash
# Git stores each name in these lists without the start that it shares with the one before.
_LISTS = {"git's refs": ("for-each-ref", "--format=%(refname)"), "git's index": ("ls-files",)}


@dataclass(frozen=True)
class Unpacked:
    parts: tuple[bytes, ...] = ()
    obstacle: str = ""  # why the parts may not show all that it says


@dataclass(frozen=True)
class Proof:
    """What was searched after a purge, and where the text still is."""

    texts: int  # how many were looked for
    objects: dict[str, int]  # by type
    files: int
    bytes: int
    found: Sequence[str]  # the places that still hold the text, or that we may not open
    unread: Mapping[str, str]  # the places in which the text would not be seen, each with the cause


def prove(
    vault: Vault, purged_text: ExactText, blobs: Set[str] = frozenset(), paths: Mapping[str, str] | None = None
) -> Proof:
    """Search the whole vault for the text, and for the erased `blobs`. `paths` gives blobs a name to report."""
    search, trees = _Search(purged_text), _TreeEntries()
    kinds: Counter[str] = Counter()

    def read_objects() -> None:
        for key, kind, data in vault.git.objects():
            kinds[kind] += 1
            place = f"git {kind} {key[:12]}"
            if kind == "tree":
                trees.add(data, place)
            elif key in blobs or search.holds(data, (paths or {}).get(key, place)):
                search.found.append(place)

    with ThreadPoolExecutor() as pool:  # The files are searched while git unpacks its objects.
        objects = pool.submit(read_objects)
        read = list(_files(vault, search.found))
        for file in read:
            search.read_file(*file)
        objects.result()
    search.found += trees.holding(purged_text)
    search.found += [name for name, command in _LISTS.items() if purged_text.stored_in(vault.git.run_bytes(*command))]
    size = trees.size + sum(search.sizes)
    return Proof(len(purged_text.texts), dict(kinds), len(read), size, sorted(search.found), search.unread)


class _Search:
    def __init__(self, purged_text: ExactText) -> None:
        self.found: list[str] = []
        self.unread: dict[str, str] = {}
        self.sizes: list[int] = []
        self._text = purged_text

    def holds(self, data: bytes, place: str) -> bool:
        self.sizes.append(len(data))
        unpacked = unpack(data)
        if any(map(self._text.stored_in, (data, *unpacked.parts))):
            return True
        if unpacked.obstacle:
            self.unread[place] = unpacked.obstacle
        return False

    def read_file(self, path: Path, shown: str, is_named_by_user: bool) -> None:
        try:
            data = _content(path)
        except FileNotFoundError:
            return
        except OSError as error:
            self.found.append(f"{shown} ({error.strerror})")
            return
        if self.holds(data, shown) or (is_named_by_user and self._text.matches_path(shown)):
            self.found.append(shown)
        elif path.is_symlink() and path.exists():
            self.unread[shown] = "is a link"


def _content(path: Path) -> bytes:
    if path.is_symlink():
        return os.fsencode(path.readlink())
    return path.read_bytes() if path.is_file() else b""


def _files(vault: Vault, closed: list[str]) -> Iterator[tuple[Path, str, bool]]:
    """Each file and empty folder, its shown name, and whether the user named it. Unopenable folders go in `closed`."""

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
            for path in (path for path in paths if not (is_ours and _needs_no_reading(git, path))):
                yield path, shown(path) + ("/" if path == Path(folder) else ""), not is_ours
    yield config.settings_path(), str(config.settings_path()), False


def _needs_no_reading(git: Path, path: Path) -> bool:
    """Objects are read through git. The list of stamps has only times and hashes, in which any number may be found."""
    name = str(path).removeprefix(f"{git}/")
    if name == FORMER_STAMPS:
        return True
    return bool(_LOOSE_OBJECT.fullmatch(name) or (_PACK.fullmatch(name) and path.with_suffix(".idx").exists()))


class _TreeEntries:
    """The distinct entries of git's trees. Thousands of large trees differ by one entry each."""

    def __init__(self) -> None:
        self.size = 0
        self._new: dict[str, str] = {}  # for each tree, the entries that no earlier one had
        self._seen: set[bytes] = set()
        self._last = b""  # the latest large one

    def add(self, tree: bytes, place: str) -> None:
        self.size += len(tree)
        is_large = len(tree) > _LARGE_TREE_BYTES
        entries = set((_new_part(tree, self._last) if is_large else tree).split(b"\0")) - self._seen
        self._new[place] = b"\n".join(entries).decode(errors="replace")
        self._seen |= entries
        if is_large and 2 * len(tree) > len(self._last):
            self._last = tree

    def holding(self, text: ExactText) -> list[str]:
        return [place for place, names in self._new.items() if text.stored_in(names) or text.matches_path(names)]


def _new_part(tree: bytes, known: bytes) -> bytes:
    """The tree without the start and the end that it shares with a known one, found by bisection."""
    view = memoryview(tree)
    start, end = 0, 0
    step = 1 << len(tree).bit_length()
    while step := step // 2:
        if start + step <= len(tree) and known.startswith(view[start : start + step], start):
            start += step
        last = len(tree) - end
        if step <= last and end < len(known) and known.endswith(view[last - step : last], 0, len(known) - end):
            end += step
    first, last = sorted((start, len(tree) - end))
    return tree[max(0, first - _ENTRY_BYTES) : last + _ENTRY_BYTES]


def unpack(data: bytes, depth: int = 0) -> Unpacked:
    """The contents of a compressed file, and of those inside it."""
    if not (data.startswith(_KNOWN) or _ZLIB_HEADER.match(data)):
        return Unpacked(tuple(_in_two_bytes(data)) if b"\0" in data[:_MOST_WIDE_BYTES] else ())
    if data.startswith(_UNSUPPORTED) or depth == _DEEPEST:
        return Unpacked((), _UNOPENED)
    obstacle = next((cause for start, cause in _PIECEMEAL.items() if data.startswith(start)), "")
    parts: list[bytes] = []
    size = 0
    try:
        for part in _parts(data):
            inner = unpack(part, depth + 1)
            parts += [part, *inner.parts]
            obstacle = obstacle or (inner.obstacle and f"holds a file that {inner.obstacle}")
            size += len(part) + sum(map(len, inner.parts))
            if size >= _MOST_BYTES:
                return Unpacked(tuple(parts), "is too large to unpack")
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        obstacle = _UNOPENED
    return Unpacked(tuple(parts), obstacle)


def _in_two_bytes(data: bytes) -> Iterator[bytes]:
    """The data as it reads in UTF-16, from either byte, as macOS and Windows keep names inside other files."""
    for start, encoding in product((0, 1), ("utf-16-be", "utf-16-le")):
        yield data[start:_MOST_WIDE_BYTES].decode(encoding, "replace").encode()


def _parts(data: bytes) -> Iterator[bytes]:
    if data.startswith(_ZIP):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for entry in archive.infolist():
                with archive.open(entry) as member:
                    content = member.read(_MOST_BYTES)
                yield content
                if entry.filename.endswith(".xml"):  # A word processor may split a word between tags.
                    yield _TAG.sub(b"", content)
    elif opener := next((opener for start, opener in _OPENERS.items() if data.startswith(start)), None):
        with opener(io.BytesIO(data)) as stream:
            yield stream.read(_MOST_BYTES)
    else:
        yield from _zlib_streams(data)


def _zlib_streams(data: bytes) -> Iterator[bytes]:
    """Each zlib stream in the data, wherever it begins. Git keeps its objects and a reftable's logs in them."""
    for header in _ZLIB_HEADER.finditer(data):
        with suppress(zlib.error):
            yield zlib.decompressobj().decompress(memoryview(data)[header.start() :], _MOST_BYTES)
