"""Writing thousands of commits into one pack, in the format that `man gitformat-pack` describes.

Git's fast-import sorts, copies and compares a whole folder for every commit that changes one file in it. With 10,000
notes that is ten times slower than splicing the change into the folder's listing, which also yields the delta to store.
"""

import hashlib
import os
import struct
import zlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from elroy_like import files
from elroy_like.vault.git.repository import Entry, Git

LONGEST_CHAIN = 125  # of deltas. That many versions of a large folder still fit in the cache of a git that reads them.
_TYPES = {"commit": 1, "tree": 2, "blob": 3, "tag": 4, "delta": 7}
_FOLDER_MODE = "40000"
_MOST_INSERTED, _MOST_COPIED = 0x7F, 0xFFFFFF  # bytes, by one instruction of a delta
_LARGE_OFFSET = 2**31


@dataclass(frozen=True)
class Folder:
    """One version of a folder. Its entries are in git's order, in which a folder's name ends with a slash."""

    hash: str = ""
    listing: bytes = b""  # as git stores it
    names: list[bytes] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)  # of each name's entry in the listing
    folders: Mapping[str, "Folder"] = field(default_factory=dict)
    chain: int = LONGEST_CHAIN  # how many deltas lead to it


class Pack:
    """New objects. Git knows of none of them until `save`."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._algorithm = git.run("rev-parse", "--show-object-format").strip()
        self._objects: dict[bytes, bytes] = {}  # by hash, as they are stored

    def add(self, kind: str, content: bytes, delta: bytes = b"") -> str:
        """Add an object, and return its hash. A `delta` starts with its base's hash, and is stored in its place."""
        digest = hashlib.new(self._algorithm, b"%s %d\0" % (kind.encode(), len(content)))
        digest.update(content)
        base, stored = (delta[: digest.digest_size], delta[digest.digest_size :]) if delta else (b"", content)
        size = len(stored) >> 4 << 7 | _TYPES["delta" if delta else kind] << 4 | len(stored) & 15
        self._objects.setdefault(digest.digest(), _number(size) + base + zlib.compress(stored, 1))
        return digest.hexdigest()

    def change(self, folder: Folder, changes: Mapping[str, Entry | None]) -> Folder:
        """The folder with these paths set, or removed where the entry is None."""
        new: dict[bytes, bytes] = {}
        inner: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        for path, entry in changes.items():
            name, slash, rest = path.partition("/")
            if slash:
                inner[name][rest] = entry
            else:
                new[os.fsencode(name)] = _listed(name, *entry) if entry else b""
        folders = {name: self.change(folder.folders.get(name, Folder()), inner[name]) for name in inner}
        for name, changed in folders.items():
            new[os.fsencode(f"{name}/")] = _listed(name, _FOLDER_MODE, changed.hash) if changed.names else b""

        names, sizes = folder.names.copy(), folder.sizes.copy()
        spans = [(bisect_left(names, key), bisect_right(names, key), key) for key in sorted(new)]
        for start, end, key in reversed(spans):
            names[start:end], sizes[start:end] = ([key], [len(new[key])]) if new[key] else ([], [])
        content, delta = _spliced(folder, [(start, end, new[key]) for start, end, key in spans])
        chain = folder.chain + 1 if content and folder.chain < LONGEST_CHAIN else 0  # Git refuses an empty delta.
        before = len(self._objects)
        tree = self.add("tree", content, bytes.fromhex(folder.hash) + delta if chain else b"")
        # A listing that was met before lies at the end of another chain, of a length that is not known here.
        chain = chain if len(self._objects) > before else LONGEST_CHAIN
        return Folder(tree, content, names, sizes, {**folder.folders, **folders}, chain)

    def save(self) -> None:
        """Write the pack, and then the index by which git finds it."""
        if not self._objects:
            return
        pack = bytearray(struct.pack(">4sII", b"PACK", 2, len(self._objects)))
        offsets = {}
        for key, stored in self._objects.items():
            offsets[key] = len(pack)
            pack += stored
        checksum = hashlib.new(self._algorithm, pack).digest()
        index = self._index(offsets) + checksum
        place = self._git.folder / "objects" / "pack" / f"pack-{checksum.hex()}"
        files.write_atomically(place.with_suffix(".pack"), bytes(pack) + checksum)
        files.write_atomically(place.with_suffix(".idx"), index + hashlib.new(self._algorithm, index).digest())

    def _index(self, offsets: Mapping[bytes, int]) -> bytes:
        keys = sorted(offsets)
        counts = [bisect_right(keys, first, key=lambda key: key[0]) for first in range(256)]
        large = {key: n for n, key in enumerate(key for key in keys if offsets[key] >= _LARGE_OFFSET)}
        columns = [zlib.crc32(self._objects[key]) for key in keys]
        columns += [_LARGE_OFFSET + large[key] if key in large else offsets[key] for key in keys]
        tail = struct.pack(f">{len(columns)}I{len(large)}Q", *columns, *(offsets[key] for key in large))
        return struct.pack(">4sI256I", b"\xfftOc", 2, *counts) + b"".join(keys) + tail


def _listed(name: str, mode: str, key: str) -> bytes:
    return os.fsencode(f"{mode} {name}\0") + bytes.fromhex(key)


def _spliced(folder: Folder, edits: list[tuple[int, int, bytes]]) -> tuple[bytes, bytes]:
    """The folder's listing with each span of its entries replaced, and the delta that makes it of the old one."""
    old = memoryview(folder.listing)
    parts: list[bytes | memoryview] = []
    instructions: list[bytes] = []
    position = offset = 0
    for start, end, entry in edits:
        kept = sum(folder.sizes[position:start])
        parts += [old[offset : offset + kept], entry]
        instructions += _instructions(offset, kept, entry)
        position, offset = end, offset + kept + sum(folder.sizes[start:end])
    content = b"".join([*parts, old[offset:]])
    instructions += _instructions(offset, len(old) - offset, b"")
    return content, _number(len(old)) + _number(len(content)) + b"".join(instructions)


def _instructions(offset: int, size: int, inserted: bytes) -> Iterator[bytes]:
    """Those of a delta that copy a stretch of its base, and then insert some bytes."""
    for done in range(0, size, _MOST_COPIED):
        yield b"\xff" + (offset + done).to_bytes(4, "little") + min(size - done, _MOST_COPIED).to_bytes(3, "little")
    for done in range(0, len(inserted), _MOST_INSERTED):
        piece = inserted[done : done + _MOST_INSERTED]
        yield bytes([len(piece)]) + piece


def _number(value: int) -> bytes:
    """Seven bits a byte, the lowest first. The top bit says that more follow."""
    return bytes([value & 0x7F | 0x80]) + _number(value >> 7) if value > 0x7F else bytes([value])
