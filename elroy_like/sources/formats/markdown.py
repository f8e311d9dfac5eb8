"""Folders of Markdown: Obsidian vaults, basic-memory projects, Claude Code memory folders, or plain notes."""

import re
from collections.abc import Iterator
from datetime import date, datetime, tzinfo
from typing import Any

from elroy_like.sources import bundles
from elroy_like.sources.bundles import Bundle, Member, UnreadableError
from elroy_like.sources.documents import ingesting
from elroy_like.sources.formats import foreign_headers
from elroy_like.sources.formats.foreign_headers import Adopted
from elroy_like.sources.incoming import Arrival, Draft, Skipped
from elroy_like.times import dates
from elroy_like.vault import daily_names, notes

_INDEX_LINE = re.compile(r"\s*(?:[-*+|]|\d+\.)?\s*\**(?:\[[^\n]*\]\([^\n]*\.md\)|\[\[.*\]\]|`?[\w./-]+\.md\b)")


def recognises(bundle: Bundle) -> bool:
    return any(_is_markdown(member) for member in bundle.members)


def read(bundle: Bundle, zone: tzinfo) -> Iterator[Arrival]:
    name = bundle.place.parent.name if bundle.is_file else bundle.name
    if name == "memory" and not bundle.is_file:  # each of Claude Code's projects has a folder of that name
        name = f"{bundle.place.parent.name.strip('-')} memory"
    for member in bundle.each():
        if not _is_markdown(member):
            step = "; ingest takes it as a document" if member.suffix in ingesting.FORMATS else ""
            yield Skipped(
                member.name, "it is not Markdown" + ("; import it by itself" if member.suffix == ".ics" else step)
            )
            continue
        try:
            yield _draft(member, name, bundle.is_file, zone)
        except UnreadableError as error:
            yield Skipped(member.name, str(error), failed=bundle.is_file)


def _is_markdown(member: Member) -> bool:
    return ingesting.FORMATS.get(member.suffix) == "markdown"


def _draft(member: Member, folder: str, alone: bool, zone: tzinfo) -> Draft | Skipped:
    own = foreign_headers.adopt(bundles.as_text(member.read()))
    body = own.body
    if member.path.name == "MEMORY.md":
        body = "\n".join(line for line in body.split("\n") if not _INDEX_LINE.match(line))
        if all(not line.strip() or line.startswith("#") for line in body.split("\n")):
            return Skipped(member.name, "it is only an index of the other files")
    metadata = own.fields.get("metadata")
    nested_type = metadata.get("type") if isinstance(metadata, dict) else None
    fields: dict[str, Any] = {
        "created_at": _created(own, member, zone),
        # In these tools the file's name is the title, and a first heading such as "Notes" is not.
        "title": own.get("name") or (None if re.match(r"\s*# ", body) else member.path.stem),
        "type": nested_type if isinstance(nested_type, str) else None,
    }
    # What lies in memories/archive/ is not listed.
    top = "" if alone else f"{folder} notes" if folder.lower() == "archive" else folder
    path = f"memories/{bundles.safe_path(top, str(member.path.with_suffix('')))}.md"
    unstated = {key: value for key, value in fields.items() if key not in own.fields}
    return Draft(member.name, path, "markdown", member.place, body, unstated, own.lines, f"{folder}/{member.name}")


def _created(own: Adopted, member: Member, zone: tzinfo) -> date | datetime:
    """From the header, or else a daily note's name, or else the file's time."""
    for written in map(own.get, notes.OTHER_TOOLS_DATES):
        try:
            if written:
                return dates.parse(written)
        except ValueError:
            continue
    return daily_names.day_in(member.name) or member.modified.astimezone(zone)
