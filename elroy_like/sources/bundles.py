"""A folder, a zip archive or one file, as a list of members that are only ever read."""

import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from elroy_like import clock, files, text
from elroy_like.errors import ElroyError
from elroy_like.report import Advance
from elroy_like.sources.incoming import Skipped
from elroy_like.vault import ignoring, notes
from elroy_like.vault.vault import FORGOTTEN, SUFFIXES

MAX_UNPACKED_BYTES = 50 * 10**9
MAX_PACKING = 100  # past a gigabyte; real text packs about ten times
_CHUNK_BYTES = 2**16
_CLUTTER = {
    *(".git", ".gitignore", ".gitattributes", ".elroy", ignoring.IGNORE),
    *(".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"),
}
_TRASH = re.compile(r"(?:[^/]+/)?_?trash/", re.IGNORECASE)
_HIDDEN = "it is hidden, or a program's own"
_LINK = "it is a link or a device; name its target"
# A missing password and an unknown compression are RuntimeErrors.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError)


class UnreadableError(ElroyError):
    """One file cannot be taken. The message is the reason, without the file's name."""


@dataclass(frozen=True)
class Member:
    name: str  # relative, with forward slashes
    place: str  # in full
    size: int
    modified: datetime
    _open: Callable[[], IO[bytes]]

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def chunks(self) -> Iterator[bytes]:
        try:
            with self._open() as file:
                while chunk := file.read(_CHUNK_BYTES):
                    yield chunk
        except OSError as error:
            raise UnreadableError(f"it cannot be read ({error.strerror or error})") from None
        except ZIP_ERRORS:
            raise UnreadableError("the archive is damaged or has a password; unpack it, or download it again") from None

    def read(self, limit: int = notes.MAX_NOTE_BYTES) -> bytes:
        if self.size > limit:
            raise too_large(limit)
        return b"".join(self.chunks())


@dataclass
class Bundle:
    place: Path
    is_file: bool = False
    members: list[Member] = field(default_factory=list)
    passed_over: list[Skipped] = field(default_factory=list)
    advance: Advance = lambda amount: None  # readers report the bytes that they have dealt with

    @property
    def name(self) -> str:
        return (self.place.name if self.place.is_dir() else self.place.stem) or "notes"

    def each(self) -> Iterator[Member]:
        for member in self.members:
            yield member
            self.advance(member.size)


def as_text(data: bytes) -> str:
    try:
        files.decode(data, "strict")
    except UnicodeDecodeError:
        raise UnreadableError("it is not UTF-8; save it as UTF-8 and try again") from None
    if "\0" in (content := notes.as_text(data)):
        raise UnreadableError("it is not UTF-8 text; save it as UTF-8 and try again")
    return content


def too_large(limit: int) -> UnreadableError:
    return UnreadableError(f"it is over {limit // 10**6} MB; split it")


def safe_path(*parts: str) -> str:
    """A relative path that every file system takes, that the vault's scan sees, and that leads nowhere else."""
    cleaned = []
    for part in (piece for whole in parts for piece in whole.split("/") if piece):
        name = "".join("-" if c in '<>:"\\|?*\t\n' else c for c in text.printable(unicodedata.normalize("NFC", part)))
        cleaned.append(name.strip(". ").encode()[:180].decode(errors="ignore") or "-")
    return "/".join(cleaned)


@contextmanager
def opened(path: Path, vault: Path) -> Iterator[Bundle]:
    """What the vault already holds is never part of a bundle."""
    place = path.expanduser().resolve()
    ours = {vault / name for name in (*SUFFIXES, FORGOTTEN, "elroy.toml", "persona.md")}
    if not place.exists():
        raise ElroyError(f"{path} does not exist. Check the path.")
    if any(place.is_relative_to(own) for own in ours):
        raise ElroyError(f"{path} is in the vault already. Name something outside it.")
    bundle = Bundle(place)
    with ExitStack() as stack:
        if place.is_dir():
            _list_folder(bundle, ours)
        elif not place.is_file():
            raise ElroyError(f"{path} is not a file or a folder. Save its content to a file first.")
        elif place.suffix.lower() == ".zip" or (place.suffix.lower() != ".docx" and _starts_as_zip(place)):
            try:
                _list_archive(bundle, stack.enter_context(zipfile.ZipFile(place)), place.stat().st_size)
            except ZIP_ERRORS:
                raise ElroyError(f"{path} is not a whole zip archive. Download it again.") from None
        else:
            bundle.is_file = True
            bundle.members.append(on_disk(place, place.name))
        _leave_out(bundle)
        bundle.members.sort(key=lambda member: member.name)
        yield bundle


def open_inner(bundle: Bundle, member: Member, stack: ExitStack) -> Bundle:
    """An archive that lies in a folder or in another archive."""
    inner = Bundle(bundle.place)
    try:
        _list_archive(inner, stack.enter_context(zipfile.ZipFile(stack.enter_context(member._open()))), member.size)
    except (*ZIP_ERRORS, OSError):
        raise UnreadableError("it is not a whole zip archive; download it again") from None
    return inner


def _leave_out(bundle: Bundle) -> None:
    """Note tools' backups and trash, and what the `.elroyignore` at the top of a folder names."""
    is_ignored = ignoring.rules_in(bundle.place) if bundle.place.is_dir() else None
    skipped, kept = {}, []
    for member in bundle.members:
        folders = [f"{parent}/" for parent in reversed(member.path.parents[:-1])]
        if backup := next((each for each in folders if ignoring.is_backup(each) or _TRASH.fullmatch(each)), None):
            skipped[backup] = "it holds a note tool's backups, old versions or trash"
        elif is_ignored and is_ignored(member.name):
            skipped[next(filter(is_ignored, folders), member.name)] = f"{ignoring.IGNORE} names it"
        else:
            kept.append(member)
    bundle.members = kept
    bundle.passed_over += [Skipped(*entry) for entry in skipped.items()]


def _starts_as_zip(place: Path) -> bool:
    with place.open("rb") as file:
        return file.read(4) == b"PK\3\4" and place.suffix.lower() not in (".xlsx", ".pptx", ".odt", ".epub")


def on_disk(place: Path, name: str) -> Member:
    status = place.stat()
    modified = datetime.fromtimestamp(int(status.st_mtime), UTC)
    return Member(_spelled(name), _spelled(str(place)), status.st_size, modified, lambda: place.open("rb"))


def _spelled(name: str) -> str:
    """The same on macOS as elsewhere, and storable even if its bytes are not UTF-8."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _list_folder(bundle: Bundle, ours: set[Path]) -> None:
    folders = [bundle.place]
    while folders:
        folder = folders.pop()
        try:
            for place in sorted(folder.iterdir()):
                name = place.relative_to(bundle.place).as_posix()
                if place in ours or place.name in _CLUTTER:
                    continue
                if place.name.startswith((".", "~$")) or place.name == "node_modules":
                    bundle.passed_over.append(Skipped(_spelled(name), _HIDDEN))
                elif place.is_symlink() or not (place.is_dir() or place.is_file()):
                    bundle.passed_over.append(Skipped(_spelled(name), _LINK))
                elif place.is_dir():
                    folders.append(place)
                else:
                    bundle.members.append(on_disk(place, name))
        except OSError as error:
            bundle.passed_over.append(Skipped(_spelled(os.fspath(folder)), f"it cannot be read ({error.strerror})"))


def _list_archive(bundle: Bundle, archive: zipfile.ZipFile, packed: int) -> None:
    unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES:
        raise ElroyError(f"{bundle.place} unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB. Import it in parts.")
    if unpacked > max(10**9, MAX_PACKING * packed):
        raise ElroyError(
            f"{bundle.place} unpacks to over {MAX_PACKING} times its size. If you trust it, unpack it first."
        )
    tops = {name.partition("/")[0] for name in archive.namelist()} - {"__MACOSX"}
    for entry in archive.infolist():
        path = PurePosixPath(_spelled(_entry_name(entry)).replace("\\", "/"))
        # The one folder around everything may be a hidden one, such as .elroy.
        inner = path.parts[1:] if tops == set(path.parts[:1]) and len(path.parts) > 1 else path.parts
        if entry.is_dir() or _CLUTTER.intersection(inner):
            continue
        if path.is_absolute() or ".." in path.parts:
            bundle.passed_over.append(Skipped(str(path), "its name leads outside the archive"))
        elif stat.S_ISLNK(entry.external_attr >> 16):
            bundle.passed_over.append(Skipped(str(path), _LINK))
        elif any(part.startswith(".") for part in inner):
            bundle.passed_over.append(Skipped(str(path), _HIDDEN))
        else:
            place = f"{_spelled(str(bundle.place))}/{path}"
            bundle.members.append(Member(str(path), place, entry.file_size, _time(entry), partial(archive.open, entry)))


def _entry_name(entry: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so."""
    try:
        return entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


def _time(entry: zipfile.ZipInfo) -> datetime:
    try:
        return datetime(*entry.date_time).astimezone()
    except ValueError:
        return clock.now()
