"""A folder, a zip archive or one file, as a list of files that are only ever read."""

import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, tzinfo
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from elroy_like import clock, files, text
from elroy_like.errors import ElroyError
from elroy_like.report import Advance
from elroy_like.sources.incoming import Skipped
from elroy_like.vault import daily_names, ignoring, notes
from elroy_like.vault.vault import FORGOTTEN, SUFFIXES

MAX_UNPACKED_BYTES = 50 * 10**9
MAX_COMPRESSION = 100  # past a gigabyte; real text packs about ten times
_CHUNK_BYTES = 2**16
_MOST_NAME_BYTES = 180
_UTF8_FLAG = 0x800  # of a zip's entry
_CLUTTER = {
    *(".git", ".gitignore", ".gitattributes", ".elroy", ignoring.IGNORE),
    *(".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"),
}
_TRASH = re.compile(r"(?:[^/]+/)?_?trash/", re.IGNORECASE)
_HIDDEN = "it is hidden, or a program's own"
_LINK = "it is a link or a device; name its target"
# A missing password and an unknown compression are RuntimeErrors.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError)


class SourceError(ElroyError):
    """One file cannot be taken. The message is the reason, without the file's name."""


@dataclass(frozen=True)
class SourceFile:
    name: str  # relative, with forward slashes
    place: str  # in full
    size: int
    modified: datetime
    open: Callable[[], IO[bytes]]

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def written(self, zone: tzinfo) -> date | datetime:
        """The day in the file's name, or else its time. A name may end in a day that was still to come."""
        modified, at_the_end = self.modified.astimezone(zone), daily_names.day_ending(self.path.stem)
        is_past = at_the_end and at_the_end <= modified.date()
        return daily_names.day_in(self.name) or (at_the_end if is_past else None) or modified

    def chunks(self) -> Iterator[bytes]:
        try:
            with self.open() as file:
                while chunk := file.read(_CHUNK_BYTES):
                    yield chunk
        except OSError as error:
            raise SourceError(f"it cannot be read ({error.strerror or error})") from None
        except ZIP_ERRORS:
            raise SourceError("the archive is damaged or has a password; unpack it, or download it again") from None

    def read(self, limit: int = notes.MAX_NOTE_BYTES) -> bytes:
        if self.size > limit:
            raise too_large(limit)
        return b"".join(self.chunks())


@dataclass
class FileSet:
    """The files at the path that the user named, and those that were left out."""

    place: Path
    is_one_file: bool = False
    files: list[SourceFile] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    advance: Advance = lambda amount: None  # readers report the bytes that they have dealt with

    @property
    def name(self) -> str:
        return (self.place.name if self.place.is_dir() else self.place.stem) or "notes"

    def with_progress(self) -> Iterator[SourceFile]:
        for file in self.files:
            yield file
            self.advance(file.size)


def as_text(data: bytes, declared: str | None = None) -> str:
    """A file's text, with plain line ends. `declared` is the encoding that it or its server names."""
    content = files.decode_foreign(data, declared)
    if content is None:
        raise SourceError("it is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8 and try again")
    if "\0" in content:
        raise SourceError("it holds NUL bytes, as text does not; save it as UTF-8 without them and try again")
    return content.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn a library's failure on a damaged file into a refusal. Each library fails in its own ways."""
    try:
        yield
    except SourceError:
        raise
    except Exception as error:
        cause = text.shorten(str(error), 80).rstrip(".") or type(error).__name__
        raise SourceError(f"it is not a readable {what} ({cause})") from None


def too_large(limit: int) -> SourceError:
    return SourceError(f"it is over {limit // 10**6} MB; split it")


def safe_path(*parts: str) -> str:
    """A relative path that every file system takes, that the vault's scan sees, and that leads nowhere else."""
    cleaned = []
    for part in (piece for whole in parts for piece in whole.split("/") if piece):
        name = re.sub(r'[<>:"\\|?*\t\n]', "-", text.printable(unicodedata.normalize("NFC", part)))
        cleaned.append(name.strip(". ").encode()[:_MOST_NAME_BYTES].decode(errors="ignore") or "-")
    return "/".join(cleaned)


@contextmanager
def opened(path: Path, vault: Path) -> Iterator[FileSet]:
    """List the files at a path. The vault's own files are never among them."""
    place = path.expanduser().resolve()
    ours = {vault / name for name in (*SUFFIXES, FORGOTTEN, "elroy.toml", "persona.md")}
    if not place.exists():
        raise ElroyError(f"{path} does not exist. Check the path.")
    if any(place.is_relative_to(own) for own in ours):
        raise ElroyError(f"{path} is in the vault already. Name something outside it.")
    file_set = FileSet(place)
    with ExitStack() as stack:
        if place.is_dir():
            _list_folder(file_set, ours)
        elif not place.is_file():
            raise ElroyError(f"{path} is not a file or a folder. Save its content to a file first.")
        elif place.suffix.lower() == ".zip" or (place.suffix.lower() != ".docx" and _starts_as_zip(place)):
            try:
                _list_archive(file_set, stack.enter_context(zipfile.ZipFile(place)), place.stat().st_size)
            except ZIP_ERRORS:
                raise ElroyError(f"{path} is not a whole zip archive. Download it again.") from None
        else:
            file_set.is_one_file = True
            file_set.files.append(on_disk(place, place.name))
        _leave_out(file_set)
        file_set.files.sort(key=lambda file: file.name)
        yield file_set


def open_inner(file_set: FileSet, file: SourceFile, stack: ExitStack) -> FileSet:
    """List an archive that lies in a folder or in another archive. It stays open as long as `stack`."""
    inner = FileSet(file_set.place)
    try:
        _list_archive(inner, stack.enter_context(zipfile.ZipFile(stack.enter_context(file.open()))), file.size)
    except (*ZIP_ERRORS, OSError):
        raise SourceError("it is not a whole zip archive; download it again") from None
    return inner


def _leave_out(file_set: FileSet) -> None:
    """Skip note tools' backups and trash, and what the `.elroyignore` at the top of a folder names."""
    is_ignored = ignoring.rules_in(file_set.place) if file_set.place.is_dir() else None
    skipped, kept = {}, []
    for file in file_set.files:
        folders = [f"{parent}/" for parent in reversed(file.path.parents[:-1])]
        if backup := next((name for name in folders if ignoring.is_backup(name) or _TRASH.fullmatch(name)), None):
            skipped[backup] = "it holds a note tool's backups, old versions or trash"
        elif is_ignored and is_ignored(file.name):
            skipped[next(filter(is_ignored, folders), file.name)] = f"{ignoring.IGNORE} names it"
        else:
            kept.append(file)
    file_set.files = kept
    file_set.skipped += [Skipped(*entry) for entry in skipped.items()]


def _starts_as_zip(place: Path) -> bool:
    with place.open("rb") as file:
        return file.read(4) == b"PK\3\4" and place.suffix.lower() not in (".xlsx", ".pptx", ".odt", ".epub")


def on_disk(place: Path, name: str) -> SourceFile:
    status = place.stat()
    modified = datetime.fromtimestamp(int(status.st_mtime), UTC)
    return SourceFile(_storable(name), _storable(str(place)), status.st_size, modified, lambda: place.open("rb"))


def _storable(name: str) -> str:
    """A name that is the same on macOS as elsewhere, and can be stored even if its bytes are not UTF-8."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _list_folder(file_set: FileSet, ours: set[Path]) -> None:
    folders = [file_set.place]
    while folders:
        folder = folders.pop()
        try:
            for place in sorted(folder.iterdir()):
                name = place.relative_to(file_set.place).as_posix()
                if place in ours or place.name in _CLUTTER:
                    continue
                if place.name.startswith((".", "~$")) or place.name == "node_modules":
                    file_set.skipped.append(Skipped(_storable(name), _HIDDEN))
                elif place.is_symlink() or not (place.is_dir() or place.is_file()):
                    file_set.skipped.append(Skipped(_storable(name), _LINK))
                elif place.is_dir():
                    folders.append(place)
                else:
                    file_set.files.append(on_disk(place, name))
        except OSError as error:
            file_set.skipped.append(Skipped(_storable(str(folder)), f"it cannot be read ({error.strerror})"))


def _list_archive(file_set: FileSet, archive: zipfile.ZipFile, packed: int) -> None:
    unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES:
        raise ElroyError(f"{file_set.place} unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB. Import it in parts.")
    if unpacked > max(10**9, MAX_COMPRESSION * packed):
        advice = "If you trust it, unpack it first."
        raise ElroyError(f"{file_set.place} unpacks to over {MAX_COMPRESSION} times its size. {advice}")
    tops = {name.partition("/")[0] for name in archive.namelist()} - {"__MACOSX"}
    for entry in archive.infolist():
        path = PurePosixPath(_storable(_entry_name(entry)).replace("\\", "/"))
        # The one folder around everything may be a hidden one, such as .elroy.
        inner = path.parts[1:] if tops == set(path.parts[:1]) and len(path.parts) > 1 else path.parts
        if entry.is_dir() or _CLUTTER.intersection(inner):
            continue
        if path.is_absolute() or ".." in path.parts:
            file_set.skipped.append(Skipped(str(path), "its name leads outside the archive"))
        elif stat.S_ISLNK(entry.external_attr >> 16):
            file_set.skipped.append(Skipped(str(path), _LINK))
        elif any(part.startswith(".") for part in inner):
            file_set.skipped.append(Skipped(str(path), _HIDDEN))
        else:
            place = f"{_storable(str(file_set.place))}/{path}"
            file = SourceFile(str(path), place, entry.file_size, _entry_time(entry), partial(archive.open, entry))
            file_set.files.append(file)


def _entry_name(entry: zipfile.ZipInfo) -> str:
    """An entry's name. macOS writes UTF-8 names without the flag that says so."""
    try:
        return entry.filename if entry.flag_bits & _UTF8_FLAG else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


def _entry_time(entry: zipfile.ZipInfo) -> datetime:
    try:
        return datetime(*entry.date_time).astimezone()
    except ValueError:
        return clock.now()
