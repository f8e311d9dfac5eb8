"""Exporting the vault as one archive or the agenda as a calendar, and reading such an archive or another vault."""

import json
import os
import tempfile
import tomllib
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from elroy_like import files
from elroy_like.errors import ElroyError
from elroy_like.index.hits import hit_of
from elroy_like.sources import storing
from elroy_like.sources.file_sets import FileSet, SourceError, SourceFile
from elroy_like.sources.incoming import Copy, Incoming, Skipped
from elroy_like.vault import forgotten, visibility
from elroy_like.vault.git import git_log
from elroy_like.vault.vault import FORGOTTEN, FORMAT
from elroy_like.workspace import Workspace, with_one_scan

CONTENTS = "elroy-like-export.json"
MAX_FILE_BYTES = 200_000_000
_MANIFESTS = (CONTENTS, "elroy.toml")


@with_one_scan
def to_archive(space: Workspace, target: Path) -> Counter[str]:
    """Write the archive, without what was forgotten or git's history. Return the counts of its files by kind."""
    counts: Counter[str] = Counter()
    with (
        _writing(space, target) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        space.vault.lock(),  # so that it shows one moment
    ):
        forgotten.keep_in_step(space.vault)
        listed = visibility.read_forgotten(space.vault)
        paths = sorted(_files(space, space.vault.root))
        with space.reporter.progress("Exporting", len(paths)) as advance:
            for path in paths:
                content = (space.vault.root / path).read_bytes()
                if not (git_log.is_note(path) and git_log.parse_version(path, content).id in listed):
                    name = path.encode(errors="backslashreplace").decode()
                    entry = zipfile.ZipInfo.from_file(space.vault.root / path, name, strict_timestamps=False)
                    archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
                    counts[storing.kind_of(path)] += 1
                advance(1)
        listing = json.dumps(_listing(space), ensure_ascii=False, indent=1)
        archive.writestr(CONTENTS, listing.encode(errors="replace"))
    del counts["file"]
    return counts


def to_calendar(space: Workspace, target: Path) -> None:
    from elroy_like.agenda import calendars

    with _writing(space, target) as file:
        file.write(calendars.export(space))


@contextmanager
def _writing(space: Workspace, target: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that appears whole or not at all."""
    if target.resolve().is_relative_to(space.vault.root):
        raise ElroyError(f"{target} is inside the vault, where forgetting would miss it. Name a place outside.")
    if not target.parent.is_dir():
        raise ElroyError(f"{target.parent} is not a folder. Make it, or name another place.")
    if target.exists() and not target.is_file():
        raise ElroyError(f"{target} is not an ordinary file. Name another place.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".elroy-like-") as folder:
        draft = Path(folder, "export")
        draft.touch(0o600)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


def _files(space: Workspace, folder: Path) -> Iterator[str]:
    for place in folder.iterdir():
        path = place.relative_to(space.vault.root).as_posix()
        if place.name.startswith(".") or path == CONTENTS:
            continue
        if place.is_symlink():
            space.reporter.notice(f"{path} is a symbolic link, so it is not exported.")
        elif place.is_dir():
            yield from _files(space, place)
        elif place.is_file():
            yield path


def _listing(space: Workspace) -> dict[str, Any]:
    today, stored = space.today(), space.catalogue.notes()
    return {
        "format": FORMAT,
        "exported_at": space.now().isoformat(),
        "notes": [hit_of(note, today).as_dict(scored=False) | {"fields": note.fields} for note in stored],
        "conversations": [asdict(row) for row in space.catalogue.conversations()],
    }


def manifest(file_set: FileSet) -> SourceFile | None:
    """The file that marks a vault or its export: at the top, or in the one folder that repacking puts around it."""
    tops = {file.path.parts[0] for file in file_set.files}
    depth = 2 if len(tops) == 1 else 1
    near_top = (file for file in file_set.files if len(file.path.parts) <= depth)
    return next((file for file in near_top if file.path.name in _MANIFESTS), None)


def read_archive(file_set: FileSet, found: SourceFile) -> Iterator[Incoming]:
    _check_format(found)
    top = found.name.removesuffix(found.path.name)
    # What was forgotten goes in first, so that an import that is cut off never serves it.
    file_set.files.sort(key=lambda file: (file.name != top + FORGOTTEN, "conversations" in file.path.parts))
    for file in file_set.with_progress():
        path = file.name.removeprefix(top)
        try:
            if path not in _MANIFESTS:
                yield Copy(path, file.read(MAX_FILE_BYTES), file.modified)
        except SourceError as error:
            yield Skipped(file.name, str(error), failed=True)


def _check_format(file: SourceFile) -> None:
    try:
        written = files.decode(file.read(MAX_FILE_BYTES))
        fields = json.loads(written) if file.suffix == ".json" else tomllib.loads(written)
        stated = int(fields.get("format", FORMAT))
    except (ValueError, TypeError, AttributeError, RecursionError, SourceError) as error:
        raise ElroyError(f"{file.place}: {error}. Export it again.") from None
    if stated > FORMAT:
        raise ElroyError(f"{file.place} has format {stated}, and this release reads {FORMAT}. Upgrade elroy-like.")
