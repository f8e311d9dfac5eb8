"""Recalled notes and messages as the model reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from elroy_like import text
from elroy_like.agenda import items, outlook
from elroy_like.index.hits import Hit
from elroy_like.index.passages import cut
from elroy_like.memory.recall import browsing
from elroy_like.models import markup
from elroy_like.models.interface import Entry
from elroy_like.times import dates
from elroy_like.vault.notes import Note
from elroy_like.vault.records import OutsidePage, ShownPart
from elroy_like.vault.transcripts import Message

_FORMER = ("superseded", "expired", "archived")
_LEAST_ENTRY_TOKENS = 60


@dataclass(frozen=True)
class Shown:
    """What a search or a tool puts before the model, in the form in which it is logged: ids, and never text."""

    hits: Sequence[Hit] = ()
    passages: Mapping[str, ShownPart] = field(default_factory=dict)
    parts: Mapping[str, ShownPart] = field(default_factory=dict)
    opened: OutsidePage | None = None

    @property
    def ids(self) -> list[str]:
        return [hit.id for hit in self.hits]

    @property
    def former(self) -> list[str]:
        return [hit.id for hit in self.hits if hit.status in _FORMER]


def entry(item: Note | Message, passage: int, limit: int, asked_at: datetime | None = None) -> Entry:
    """One passage of an item, within `limit` tokens. Nothing in it changes with the clock, so prompt caches hold.

    An agenda item's time is put in words, as seen from the time at which it was `asked_at`.
    """
    body = browsing.words_of(item)
    section = ""
    if text.count_tokens(body[: 8 * limit]) > limit or (isinstance(item, Note) and item.kind == "document"):
        parts = cut(body)
        section, body = parts[min(passage, len(parts) - 1)]
    whole = _entry(item, section, body)
    if asked_at and isinstance(item, Note) and item.kind == "agenda":
        when = outlook.when(items.of(item, asked_at.tzinfo or UTC), asked_at)
        whole = replace(whole, day=None, labels=[*_labels(item), when], text=whole.text.removeprefix("# "))
    return replace(whole, text=text.clip_tokens(whole.text, limit))


def part(item: Note | Message, number: int, tokens: int) -> Entry:
    """One of the pieces in which `read` gives an item."""
    return _entry(item, "", browsing.piece(browsing.words_of(item), number, tokens))


def _entry(item: Note | Message, section: str, body: str) -> Entry:
    if isinstance(item, Message):
        who = "summary of a conversation" if item.role == "summary" else f"{item.speaker or 'the ' + item.role} said"
        return Entry(f"conversation {item.id.conversation}", item.at and dates.day_of(item.at), [who], body.strip())
    titles = [title for title in dict.fromkeys((item.name, section)) if title and title not in body]
    details = [f"{key}: {value}" for key, value in item.details.items() if key not in ("tags", "entities")]
    body = "\n".join([": ".join([*titles, body]), *details])
    schedule = [f"{key} {item.get(key)}" for key in ("due", "repeat", "done_through") if item.get(key)]
    return Entry(f"{item.kind} {item.id}", item.day, [*_labels(item), *schedule], body.strip())


def fit(hits: Sequence[Hit], found: Mapping[str, Note | Message], budget: int) -> Shown:
    """As many of these hits as fit in `budget` tokens. Each may take from a quarter to a half of that."""
    limit = max(_LEAST_ENTRY_TOKENS, budget // max(2, min(len(hits), 4)))
    passages = {}
    for hit in (hit for hit in hits if hit.id in found):
        cost = text.count_tokens(markup.join_lines([entry(found[hit.id], hit.ranking.passage, limit)]))
        if cost <= budget:
            passages[hit.id] = ShownPart(hit.ranking.passage, limit)
            budget -= cost
    return Shown([hit for hit in hits if hit.id in passages], passages)


def _labels(note: Note) -> list[str]:
    source = {"inferred": "inferred by a model", "external": "outside text"}.get(note.origin, "")
    state = ""
    if note.status not in ("active", "open"):
        state = "no longer true" if note.kind == "memory" else note.status
    ends = note.get_day("valid_until") or note.get_day("expires")
    return [source, state, f"until {ends}" if ends else ""]
