"""Reading inside what is compressed, so that a search of its bytes can find a text."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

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


@dataclass(frozen=True)
class Unpacked:
    parts: tuple[bytes, ...] = ()
    obstacle: str = ""  # why the parts may not show all that it says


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
