"""Replacing a memory with a newer one. The old note is kept, with the day on which it stopped being true."""

from datetime import date, datetime

from elroy_like import dates
from elroy_like.memory.memories import ARCHIVE
from elroy_like.memory.workspace import Workspace
from elroy_like.vault import changes
from elroy_like.vault.changes import Plan
from elroy_like.vault.notes import Note


def plan(space: Workspace, old: Note, new: Note, until: date | None = None) -> Plan:
    """The edits that retire `old` in favour of `new`: from `until`, or else from the day of `new`."""
    return changes.revise(space.vault.root, old, space.now(), fields(new, until), folder=ARCHIVE)


def fields(new: Note, until: date | None = None) -> dict[str, object]:
    return {"status": "superseded", "superseded_by": new.id, "valid_until": until or new.day}


def stated_at(space: Workspace, note: Note) -> datetime:
    """When a note's fact was given, for telling which of two is the newer."""
    return dates.instant(note.get_date("created_at") or note.day, space.settings.zone)
