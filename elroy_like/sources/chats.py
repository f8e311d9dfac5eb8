"""Chat exports: finding their JSON files, and giving each item to the reader that knows it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from elroy_like.report import Advance
from elroy_like.sources import chatgpt, claude, streams
from elroy_like.sources.arrivals import Arrival, Skipped
from elroy_like.sources.bundles import Bundle, Member, UnreadableError

_CONVERSATIONS = re.compile(r"conversations(?:[-_ ]\(?\d+\)?)?\.json", re.IGNORECASE)
_BESIDE = re.compile(r"(?:^|/)(?:memories|projects|projects/[^/]+)\.json$", re.IGNORECASE)


def recognise(bundle: Bundle) -> str | None:
    """Whose export it is."""
    named = [member for member in bundle.members if _CONVERSATIONS.fullmatch(member.path.name)]
    lone = [member for member in bundle.members if bundle.is_file and member.suffix in (".json", ".txt", "")]
    for member in named or lone:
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
    for item in map(streams.table, streams.items(member, advance)):
        yield from streams.tables(item.get("conversations")) or [item]
