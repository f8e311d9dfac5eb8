"""Folders of Markdown: Obsidian vaults, basic-memory projects, Claude Code memory folders, or plain notes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, tzinfo
from typing import Any

from elroy_like.memory import projects
from elroy_like.sources import file_sets
from elroy_like.sources.documents import converters
from elroy_like.sources.file_sets import FileSet, SourceError, SourceFile
from elroy_like.sources.formats import coding_agents, foreign_headers
from elroy_like.sources.formats.foreign_headers import Adopted
from elroy_like.sources.incoming import Draft, Incoming, Skipped
from elroy_like.times import dates
from elroy_like.vault import header, notes

_INDEX_LINE = re.compile(r"\s*(?:[-*+|]|\d+\.)?\s*\**(?:\[[^\n]*\]\([^\n]*\.md\)|\[\[.*\]\]|`?[\w./-]+\.md\b)")
_ADVICE = dict.fromkeys(converters.FORMATS, "; ingest takes it as a document") | {".ics": "; import it by itself"}


def recognises(file_set: FileSet) -> bool:
    return any(_is_markdown(file) for file in file_set.files)


def read(file_set: FileSet, zone: tzinfo) -> Iterator[Incoming]:
    name = file_set.place.parent.name if file_set.is_one_file else file_set.name
    if name == "memory" and not file_set.is_one_file:  # each of Claude Code's projects has a folder of that name
        name = f"{file_set.place.parent.name.strip('-')} memory"
    for file in file_set.with_progress():
        if not _is_markdown(file):
            yield Skipped(file.name, "it is not Markdown" + _ADVICE.get(file.suffix, ""))
            continue
        try:
            yield _draft(file, name, file_set.is_one_file, zone)
        except SourceError as error:
            yield Skipped(file.name, str(error), failed=file_set.is_one_file)


def _is_markdown(file: SourceFile) -> bool:
    return converters.FORMATS.get(file.suffix) == "markdown"


def _draft(file: SourceFile, folder: str, is_alone: bool, zone: tzinfo) -> Draft | Skipped:
    own = foreign_headers.adopt(file_sets.as_text(file.read()))
    body = own.body
    if file.path.name == "MEMORY.md":
        body = "\n".join(line for line in body.split("\n") if not _INDEX_LINE.match(line))
        if all(not line.strip() or line.startswith("#") for line in body.split("\n")):
            return Skipped(file.name, "it is only an index of the other files")
    metadata = own.fields.get("metadata")
    nested_type = metadata.get("type") if isinstance(metadata, dict) else None
    fields: dict[str, Any] = {
        "created_at": _created(own, file, zone),
        # In these tools the file's name is the title, and a first heading such as "Notes" is not.
        "title": own.get("name") or (None if re.match(r"\s*# ", body) else file.path.stem),
        "type": nested_type if isinstance(nested_type, str) else None,
    }
    if project := coding_agents.project_of_memory(file):
        fields |= projects.fields_for(project)
    # What lies in memories/archive/ is not listed.
    top = f"{folder} notes" if folder.lower() == "archive" else folder
    path = f"memories/{file_sets.safe_path('' if is_alone else top, str(file.path.with_suffix('')))}.md"
    unstated = {key: value for key, value in fields.items() if key not in own.fields}
    return Draft(file.name, path, "markdown", file.place, body, unstated, own.lines, f"{folder}/{file.name}")


def _created(own: Adopted, file: SourceFile, zone: tzinfo) -> date | datetime:
    """When a note was written: from its header or its properties, or else from its file's name or time."""
    properties = header.page_properties(own.body)
    for written in (own.get(name) or properties.get(name) for name in (*notes.OTHER_TOOLS_DATES, "created time")):
        with suppress(ValueError):
            if written:
                return dates.parse(written)
    return file.written(zone)
