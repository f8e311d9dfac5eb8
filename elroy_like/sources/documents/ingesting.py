"""`ingest`: files, folders and URLs become Markdown in `documents/`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path, PurePosixPath

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.sources import file_sets, storing
from elroy_like.sources.documents import converters
from elroy_like.sources.documents.converters import FORMATS, UNKNOWN
from elroy_like.sources.file_sets import FileSet, SourceError
from elroy_like.sources.formats import foreign_headers
from elroy_like.sources.incoming import Draft, Incoming, Skipped
from elroy_like.sources.storing import Summary
from elroy_like.workspace import Workspace

_URL = re.compile(r"https?://", re.IGNORECASE)


@dataclass(frozen=True)
class _Original:
    label: str
    source: str
    path: str  # under documents/, without a suffix
    format: str
    content: bytes
    at: date | datetime
    encoding: str | None = None


def ingest(space: Workspace, wanted: str, dry_run: bool = False) -> Summary:
    if _URL.match(wanted):
        found = list(_from_url(space, wanted))
        return _raise_if_failed(storing.take(space, found, "ingest", Summary("URL"), wanted, dry_run))
    if re.match(r"[a-z][a-z+.-]+://", wanted, re.IGNORECASE):
        raise ElroyError("Only http:// and https:// addresses are fetched. Save it and ingest the file.")
    with file_sets.opened(Path(wanted), space.vault.root) as file_set:
        with space.reporter.progress("Ingesting", len(file_set.files)) as advance:
            file_set.advance = lambda size: advance(1)
            summary = storing.take(space, _from_files(space, file_set), "ingest", Summary("files"), wanted, dry_run)
        if not file_set.is_one_file and not any(file.suffix in FORMATS for file in file_set.files):
            raise ElroyError(f"{wanted} holds no {converters.NAMES} file. Check the path.")
        return _raise_if_failed(summary) if file_set.is_one_file else summary


def ingest_one(space: Workspace, wanted: str) -> Summary:
    """Ingest one file or page, of any kind that `as_text` can read."""
    found = _read_one(space, wanted)
    return _raise_if_failed(storing.take(space, found, "ingest", Summary("files"), wanted, dry_run=False))


def as_text(space: Workspace, wanted: str) -> tuple[str, str]:
    """The title and the Markdown of one file or page. Nothing is stored."""
    found = _read_one(space, wanted)
    if draft := next((item for item in found if isinstance(item, Draft)), None):
        return str(draft.fields.get("title") or draft.label), f"{draft.own_header}{draft.body}"
    cause = next((item.why for item in found if isinstance(item, Skipped)), UNKNOWN)
    raise ElroyError(f"{wanted} could not be read: {cause}.")


def _read_one(space: Workspace, wanted: str) -> list[Incoming]:
    """Read one file or page. A file that has no converter, such as source code, is taken as text."""
    if _URL.match(wanted):
        return list(_from_url(space, wanted))
    if not Path(wanted).is_dir():
        with file_sets.opened(Path(wanted), space.vault.root) as file_set:
            if file_set.is_one_file:
                return list(_from_files(space, file_set, is_any_text=True))
    raise ElroyError(f"{wanted} holds several files. Name one of them, or add them all with: elroy-like ingest")


def _raise_if_failed(summary: Summary) -> Summary:
    """When the one thing that was named cannot be read, that is an error and not a line in a list."""
    for skipped in summary.skipped:
        if skipped.failed:
            raise ElroyError(f"{skipped.what} was not ingested: {skipped.why}.")
    return summary


def _from_url(space: Workspace, url: str) -> Iterator[Incoming]:
    from elroy_like.sources.documents import fetching

    with space.reporter.progress("Fetching"):
        page = fetching.fetch(url)
    name = PurePosixPath(page.name or page.host)
    plain = "text" if page.media_type.startswith("text/") else None
    form = converters.MEDIA_TYPES.get(page.media_type) or FORMATS.get(name.suffix.lower()) or plain
    if page.content.startswith(b"%PDF-"):
        form = "pdf"
    if not form:
        yield Skipped(page.address, UNKNOWN, failed=True)
        return
    path = file_sets.safe_path(page.host, name.stem if name.suffix.lower() in FORMATS else name.name)
    yield from _convert(_Original(page.address, page.address, path, form, page.content, space.now(), page.encoding))


def _from_files(space: Workspace, file_set: FileSet, is_any_text: bool = False) -> Iterator[Incoming]:
    yield from file_set.skipped
    for file in file_set.with_progress():
        may_be_text = is_any_text or (file_set.is_one_file and not file.suffix)
        form = FORMATS.get(file.suffix, "text" if may_be_text else None)
        if not form:
            yield Skipped(file.name, UNKNOWN, failed=file_set.is_one_file)
            continue
        path = file_sets.safe_path("" if file_set.is_one_file else file_set.name, str(file.path.with_suffix("")))
        at = file.written(space.settings.zone)
        try:
            yield from _convert(
                _Original(file.name, file.place, path, form, file.read(converters.most_bytes(form)), at)
            )
        except SourceError as error:
            yield Skipped(file.name, str(error), failed=file_set.is_one_file)


def _convert(original: _Original) -> Iterator[Incoming]:
    try:
        converted = converters.convert(original.format, original.content, original.encoding)
    except SourceError as error:
        yield Skipped(original.label, str(error), failed=True)
        return
    is_markdown = original.format == "markdown"
    own = foreign_headers.adopt(converted.body) if is_markdown else foreign_headers.Adopted("", {}, converted.body)
    if not own.body.strip() and not own.lines:
        yield Skipped(original.label, "it has no text", failed=True)
        return
    yield from (Skipped(f"{original.label}, {what}", why) for what, why in converted.left_out.items())
    heading = re.match(r"\s*# +(.*\S)", own.body)
    title = converted.title or (heading[1] if heading else original.path.rpartition("/")[2])
    fields = {"created_at": converted.at or original.at, "title": text.shorten(title, 200), "origin": "external"}
    unstated = {key: value for key, value in fields.items() if key not in own.fields}
    path = f"documents/{original.path}.md"
    yield Draft(original.label, path, original.source, "", own.body, unstated, own.lines)
