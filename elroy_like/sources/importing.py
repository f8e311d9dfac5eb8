"""`import`: recognising another tool's data, and bringing it in."""

import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from elroy_like import files
from elroy_like.config import Settings
from elroy_like.errors import ElroyError
from elroy_like.sources import export, file_sets, storing
from elroy_like.sources.file_sets import FileSet, SourceFile
from elroy_like.sources.formats import chat_exports, coding_agents, elroy, markdown
from elroy_like.sources.incoming import Incoming, Skipped
from elroy_like.sources.storing import Summary
from elroy_like.workspace import Workspace

MAX_CALENDAR_BYTES = 100_000_000


def run(space: Workspace, path: Path, dry_run: bool = False, operation: str = "import", followed: str = "") -> Summary:
    """Import what is at a path. `followed` is the id of a source that is kept current."""
    path = path.expanduser()
    # Without its database, Elroy's superseded memories would look current.
    if path.name in (elroy.DATABASE, "memories", "agenda") and (path.parent / elroy.DATABASE).is_file():
        path = path.parent
    with file_sets.opened(path, space.vault.root) as file_set, ExitStack() as stack:
        chat_exports.open_parts(file_set, stack)
        if _holds_calendars(file_set):
            return _import_calendars(space, file_set, dry_run, operation, followed)
        name, found = _recognise(file_set, space.settings)
        total, done = 1 + sum(file.size for file in file_set.files), 0
        with space.reporter.progress(f"Importing from {name}", 100) as advance:

            def count(size: int) -> None:
                nonlocal done
                advance(100 * (done + size) // total - 100 * done // total)
                done += size

            file_set.advance = count
            items = chain(found, file_set.skipped)
            folder = file_set.place if name == "Markdown" and file_set.place.is_dir() else None
            return storing.take(space, items, operation, Summary(name), str(file_set.place), dry_run, folder)


def followed_calendar(space: Workspace, place: str | Path, followed: str, operation: str) -> Summary:
    """Import a calendar from its URL or file, and cancel what has left it."""
    from elroy_like.sources.documents import fetching

    if isinstance(place, str):
        data = fetching.fetch(place, is_secret=True).content
    else:
        data = file_sets.on_disk(place, place.name).read(MAX_CALENDAR_BYTES)
    summary = Summary("iCalendar", secrets.token_hex(4))
    _import_calendar(space, data, summary, False, operation, followed)
    return summary


def _is_calendar(file: SourceFile, is_alone: bool) -> bool:
    if file.suffix in (".ics", ".ical"):
        return True
    return is_alone and files.decode(next(file.chunks(), b"")).lstrip().upper().startswith("BEGIN:VCALENDAR")


def _holds_calendars(file_set: FileSet) -> bool:
    """Whether this is one calendar, or a zip of them such as Google's. Among other data, one is an attachment."""
    others = any(file.suffix in (".md", ".markdown", ".json", ".db") for file in file_set.files)
    return not others and any(_is_calendar(file, file_set.is_one_file) for file in file_set.files)


def _import_calendars(space: Workspace, file_set: FileSet, dry_run: bool, operation: str, followed: str) -> Summary:
    summary = Summary("iCalendar", secrets.token_hex(4), skipped=file_set.skipped)
    for file in file_set.files:
        if not _is_calendar(file, file_set.is_one_file):
            summary.skipped.append(Skipped(file.name, "it is not a calendar"))
            continue
        try:
            own = followed and f"{followed}-{files.digest(file.name)[:4]}"
            _import_calendar(space, file.read(MAX_CALENDAR_BYTES), summary, dry_run, operation, own)
        except ElroyError as error:
            if file_set.is_one_file:
                raise ElroyError(f"{file.name} was not imported: {str(error).rstrip('.')}.") from None
            summary.skipped.append(Skipped(file.name, str(error).rstrip("."), failed=True))
    return summary


def _import_calendar(
    space: Workspace, data: bytes, summary: Summary, dry_run: bool, operation: str, followed: str
) -> None:
    from elroy_like.agenda import calendars

    result = calendars.import_calendar(space, data, dry_run, summary.run, operation, followed)
    summary.added += Counter(agenda=result.added)
    summary.updated += Counter(agenda=result.updated)
    summary.left += Counter(agenda=result.left)
    summary.unchanged += result.unchanged
    nothing_read = not (result.added or result.updated or result.unchanged)
    for what, why in result.skipped:
        summary.skipped.append(Skipped(what, why, failed=nothing_read and (what, why) in result.unreadable))
    if result.receipt:
        summary.receipts.append(result.receipt)


def _recognise(file_set: FileSet, settings: Settings) -> tuple[str, Iterator[Incoming]]:
    """The name of the format, and what its reader yields."""
    if not file_set.is_one_file and (manifest := export.manifest(file_set)):
        return "elroy-like", export.read_archive(file_set, manifest)
    if elroy.recognises(file_set):
        return "Elroy", elroy.read(file_set, settings.zone)
    if name := coding_agents.recognise(file_set):
        return name, coding_agents.read(file_set, settings)
    if name := chat_exports.recognise(file_set):
        return name, chat_exports.read(file_set)
    if markdown.recognises(file_set):
        return "Markdown", markdown.read(file_set, settings.zone)
    inner = next((file.name for file in file_set.files if file.suffix == ".zip"), None)
    step = f"Import {inner} from inside it by itself." if inner else "For documents, use: elroy-like ingest"
    raise ElroyError(
        f"{file_set.place} is not a ChatGPT, Claude, Elroy or elroy-like export, a coding agent's transcripts,"
        f" a calendar, or Markdown notes. {step}"
    )
