"""Replacing a memory with a newer one. The old note is kept, with the day on which it stopped being true."""

from collections.abc import Sequence
from datetime import date, datetime

import regex

from elroy_like import dates
from elroy_like.memory import lexicon, memories, rivalry, traits
from elroy_like.memory.workspace import Workspace
from elroy_like.vault import changes
from elroy_like.vault.changes import Edit, Plan
from elroy_like.vault.notes import Note

MAY_BE_NEWER = "it conflicts with a memory that may be newer"
_HOME_WITH = regex.compile(
    rf"(?i)(?P<lives>.*\b(?:lives?|living)) (?:in|at) .+?,? (?P<company>with .*\b(?:{lexicon.PEOPLE})s?\b.*?)[.!]?"
)


def plan(space: Workspace, old: Note, new: Note, until: date | None = None) -> Plan:
    """The edits that retire `old` in favour of `new`: from `until`, or else from the day of `new`."""
    retired = memories.archiving(space, old, **fields(new, until))
    return Plan(retired.note, (*retired.edits, *_household(space, old, new)))


def fields(new: Note, until: date | None = None) -> dict[str, object]:
    return {"status": "superseded", "superseded_by": new.id, "valid_until": until or new.day}


def pending(because: str, conflicts: Sequence[Note]) -> dict[str, object]:
    """The fields of a note that would replace others, if the user agrees."""
    return {"status": "pending", "review_because": because, "conflicts_with": [note.id for note in conflicts]}


def objection(words: str, origin: str, old: Note) -> str:
    """Why the user has to be asked before a new fact ends an old one. Empty if there is no need."""
    if origin != "user" and old.origin == "user":
        return "it is a model's inference, and conflicts with what you said"
    return "it conflicts with a memory that says other things too" if rivalry.says_more(old.body, words) else ""


def predates(words: str, old: Note) -> bool:
    """`We moved to Porto in 2009` ends nothing that was stated years after that."""
    return any(int(year) < old.day.year - 1 for year in regex.findall(r"\bin (?:\w+ )?((?:19|20)\d\d)\b", words))


def is_dated(note: Note) -> bool:
    return any(note.get_day(key) for key in ("created_at", "created", "date"))


def stated_at(space: Workspace, note: Note) -> datetime:
    """When a note's fact was given, for telling which of two is the newer."""
    return dates.instant(note.get_date("created_at") or note.day, space.settings.zone)


def _household(space: Workspace, old: Note, new: Note) -> tuple[Edit, ...]:
    """A move ends `I live in Ghent with my wife Ana`, but not Ana. She may not have come along, hence the date."""
    home = _HOME_WITH.fullmatch(old.body)
    if not home or lexicon.terms(home["company"]) <= lexicon.terms(new.body):
        return ()
    words = f"{home['lives']} {home['company']} (as of {old.day})."
    sources = old.get_list("sources") or [old.id]  # so that forgetting the message takes this too
    kept = {"origin": old.get("origin"), "entities": traits.entities(words), "sources": sources}
    return changes.create("memories", words, stated_at(space, old), kept).edits
