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
from elroy_like.sources import file_sets
from elroy_like.sources.file_sets import FileSet, SourceError, SourceFile
from elroy_like.sources.formats import chatgpt, claude, json_lists
from elroy_like.sources.incoming import Incoming, Skipped

_CONVERSATIONS = re.compile(r"conversations(?:[-_ ]\(?\d+\)?)?\.json", re.IGNORECASE)
_EXTRAS = re.compile(r"(?:^|/)(?:memories|projects|(?:memories|projects|conversations)/[^/]+)\.json$", re.IGNORECASE)
_PART = re.compile(r"((?:conversations|projects|memories)-\d{3})(?: ?\(\d+\))?\.zip", re.IGNORECASE)
_MANIFEST = re.compile(r".*manifest.*\.json", re.IGNORECASE)
_MANIFEST_BYTES = 10**6
_ITEMS_TO_RECOGNISE = 20


def open_parts(file_set: FileSet, stack: ExitStack) -> None:
    """Replace the zips of a Claude export with the files in them. It comes as a manifest and a zip a category."""
    manifests = [file for file in file_set.files if _MANIFEST.fullmatch(file.path.name) and file.size < _MANIFEST_BYTES]
    listed = {part[1] for file in manifests for part in _PART.finditer(files.decode(file.read()))}
    if listed and file_set.is_one_file:
        file_set.is_one_file = False
        beside = sorted(file_set.place.parent.glob("*-*.zip"))
        file_set.files += [file_sets.on_disk(place, place.name) for place in beside if _PART.fullmatch(place.name)]
    parts = {file: part[1] for file in file_set.files if (part := _PART.fullmatch(file.path.name))}
    unpacked = {folder for file in file_set.files for folder in file.path.parts[:-1]}
    if listed and not parts and file_set.files == manifests:
        advice = "Download its zips into the same folder."
        raise ElroyError(f"{manifests[0].name} only lists the parts of the export. {advice}")
    file_set.files = [file for file in file_set.files if file not in parts and not (listed and file in manifests)]
    for name in sorted(listed - set(parts.values()) - unpacked if parts else ()):
        file_set.skipped.append(Skipped(f"{name}.zip", "the manifest lists it, and it is not here", failed=True))
    for file in parts:
        try:
            inner = file_sets.open_inner(file_set, file, stack)
        except SourceError as error:
            file_set.skipped.append(Skipped(file.name, str(error), failed=True))
        else:
            file_set.files += [replace(part_file, name=f"{file.name}/{part_file.name}") for part_file in inner.files]
            file_set.skipped += inner.skipped


def recognise(file_set: FileSet) -> str | None:
    """The name of the program whose export this is, or None if it is no chat export."""
    named = [file for file in file_set.files if _CONVERSATIONS.fullmatch(file.path.name)]
    lone = [file for file in file_set.files if file_set.is_one_file and file.suffix in (".json", ".txt", "")]
    extras = [file for file in file_set.files if _EXTRAS.search(file.name)]
    for file in named or lone or extras:
        with suppress(SourceError):
            for item in islice(_items(file), _ITEMS_TO_RECOGNISE):
                if chatgpt.recognises(item) or claude.recognises(item):
                    return "ChatGPT" if chatgpt.recognises(item) else "Claude"
    # An empty or damaged file of that name is still an export, unless it lies among notes.
    among_notes = any(file.suffix == ".md" for file in file_set.files)
    return "a chat export" if (named and not among_notes) or (lone and lone[0].suffix == ".json") else None


def read(file_set: FileSet) -> Iterator[Incoming]:
    for file in file_set.files:
        if not (file_set.is_one_file or _CONVERSATIONS.fullmatch(file.path.name) or _EXTRAS.search(file.name)):
            yield Skipped(file.name, "it is not the text of conversations; ingest takes documents")
            file_set.advance(file.size)
            continue
        total = unknown = 0
        try:
            for item in _items(file, file_set.advance):
                total += 1
                if chatgpt.recognises(item):
                    yield from chatgpt.read(item)
                elif claude.recognises(item):
                    yield from claude.read(item)
                else:
                    unknown += 1
        except SourceError as error:
            yield Skipped(file.name, str(error), failed=True)
        if unknown:
            what = file.name if unknown == total else f"{unknown} of the items in {file.name}"
            failed = unknown == total and not _EXTRAS.search(file.name)
            yield Skipped(what, "it is in neither ChatGPT's format nor Claude's", failed)


def _items(file: SourceFile, advance: Advance = lambda amount: None) -> Iterator[dict[str, Any]]:
    for item in map(json_lists.as_dict, json_lists.items(file, advance)):
        yield from json_lists.as_dicts(item.get("conversations")) or [item]
