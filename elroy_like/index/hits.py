"""A hit: a note or a message, in the one shape that searches and lists give."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

from elroy_like import text
from elroy_like.times import dates
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message

KINDS = ("memory", "agenda", "document", "message")


@dataclass(frozen=True)
class Ranking:
    """Why a search gave a hit its place. The names of signals and measures may change between releases."""

    passage: int = 0  # the number of the passage that matched best
    signals: dict[str, float] = field(default_factory=dict)  # They add up to the hit's score.
    measures: dict[str, float] = field(default_factory=dict)  # the values from which the signals were weighed


@dataclass(frozen=True)
class Hit:
    id: str
    kind: str
    title: str
    text: str
    path: str
    date: str | None
    status: str
    score: float = 0.0
    speaker: str | None = None  # of a message: a name, `user` or `assistant`
    section: str | None = None  # of a long text: the heading or page of the passage that matched
    ranking: Ranking = field(default_factory=Ranking, repr=False, compare=False)

    def as_dict(self, scored: bool = True) -> dict[str, Any]:
        """The hit as `--json` prints it."""
        names = ["id", "kind", "title", "text", "path", "date", "status"]
        if scored:
            names.append("score")
        names += [name for name in ("speaker", "section") if getattr(self, name)]
        return {name: getattr(self, name) for name in names}


def hit_of(item: Note | Message, today: date) -> Hit:
    if isinstance(item, Note):
        return Hit(item.id, item.kind, item.title, item.body, item.path, item.day.isoformat(), item.status_on(today))
    day = dates.day_of(item.at).isoformat() if item.at else None
    title = text.shorten(item.text, 100)
    return Hit(item.id, "message", title, item.text, item.path, day, "active", speaker=item.speaker or item.role)
