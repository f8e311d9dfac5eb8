"""Chat exports: finding their JSON files, and giving each item to the reader that knows it."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from elroy_like import files
from elroy_like.errors import ElroyError
from elroy_like.report import Advance
from elroy_like.sources import bundles
from elroy_like.sources.bundles import Bundle, Member, UnreadableError
from elroy_like.sources.formats import chatgpt, claude, json_lists
from elroy_like.sources.incoming import Arrival, Skipped

_CONVERSATIONS = re.compile(r"conversations(?:[-_ ]\(?\d+\)?)?\.json", re.IGNORECASE)
_BESIDE = re.compile(r"(?:^|/)(?:memories|projects|(?:memories|projects|conversations)/[^/]+)\.json$", re.IGNORECASE)
_PART = re.compile(r"((?:conversations|projects|memories)-\d{3})(?: ?\(\d+\))?\.zip", re.IGNORECASE)
_MANIFEST = re.compile(r".*manifest.*\.json", re.IGNORECASE)
_MANIFEST_BYTES = 10**6


def open_parts(bundle: Bundle, stack: ExitStack) -> None:
    """Claude's export is a manifest and a zip for each category. The members of those take the zips' place."""
    manifests = [
        member for member in bundle.members if _MANIFEST.fullmatch(member.path.name) and member.size < _MANIFEST_BYTES
    ]
    listed = {part[1] for member in manifests for part in _PART.finditer(files.decode(member.read()))}
    if listed and bundle.is_file:
        bundle.is_file = False
        bundle.members += [
            bundles.on_disk(place, place.name)
            for place in sorted(bundle.place.parent.glob("*-*.zip"))
            if _PART.fullmatch(place.name)
        ]
    parts = {member: part[1] for member in bundle.members if (part := _PART.fullmatch(member.path.name))}
    unpacked = {folder for member in bundle.members for folder in member.path.parts[:-1]}
    if listed and not parts and bundle.members == manifests:
        raise ElroyError(
            f"{manifests[0].name} only lists the parts of the export. Download its zips into the same folder."
        )
    bundle.members = [
        member for member in bundle.members if member not in parts and not (listed and member in manifests)
    ]
    for name in sorted(listed - set(parts.values()) - unpacked if parts else ()):
        bundle.passed_over.append(Skipped(f"{name}.zip", "the manifest lists it, and it is not here", failed=True))
    for member in parts:
        try:
            inner = bundles.open_inner(bundle, member, stack)
        except UnreadableError as error:
            bundle.passed_over.append(Skipped(member.name, str(error), failed=True))
        else:
            bundle.members += [replace(each, name=f"{member.name}/{each.name}") for each in inner.members]
            bundle.passed_over += inner.passed_over


def recognise(bundle: Bundle) -> str | None:
    """Whose export it is."""
    named = [member for member in bundle.members if _CONVERSATIONS.fullmatch(member.path.name)]
    lone = [member for member in bundle.members if bundle.is_file and member.suffix in (".json", ".txt", "")]
    beside = [member for member in bundle.members if _BESIDE.search(member.name)]
    for member in named or lone or beside:
        with suppress(UnreadableError):
            for item in islice(_items(member), 20):
                if chatgpt.recognises(item) or claude.recognises(item):
                    return "ChatGPT" if chatgpt.recognises(item) else "Claude"
    # An empty or damaged file of that name is still an export, unless it lies among notes.
    among_notes = any(member.suffix == ".md" for member in bundle.members)
    return "a chat export" if (named and not among_notes) or (lone and lone[0].suffix == ".json") else None


def read(bundle: Bundle) -> Iterator[Arrival]:
    for member in bundle.members:
        if not (bundle.is_file or _CONVERSATIONS.fullmatch(member.path.name) or _BESIDE.search(member.name)):
            yield Skipped(member.name, "it is not the text of conversations; ingest takes documents")
            bundle.advance(member.size)
            continue
        known = unknown = 0
        try:
            for item in _items(member, bundle.advance):
                reader = chatgpt if chatgpt.recognises(item) else claude if claude.recognises(item) else None
                known, unknown = known + bool(reader), unknown + (not reader)
                yield from reader.read(item) if reader else ()
        except UnreadableError as error:
            yield Skipped(member.name, str(error), failed=True)
        if unknown:
            what = f"{unknown} of the items in {member.name}" if known else member.name
            yield Skipped(
                what, "it is in neither ChatGPT's format nor Claude's", not known and not _BESIDE.search(what)
            )


def _items(member: Member, advance: Advance = lambda amount: None) -> Iterator[dict[str, Any]]:
    for item in map(json_lists.table, json_lists.items(member, advance)):
        yield from json_lists.tables(item.get("conversations")) or [item]
