"""One entity's timeline: every note about a person, place or thing, with what was true when."""

from dataclasses import dataclass
from datetime import date

from elroy_like import text
from elroy_like.memory.workspace import Workspace
from elroy_like.vault.notes import Note


@dataclass(frozen=True)
class Entry:
    note: Note
    status: str
    until: date | None


def timeline(space: Workspace, name: str) -> list[Entry]:
    """Oldest first. A note counts if it lists or links the name, or if it is a memory or agenda item that says it."""
    space.catalogue.refresh()
    found = {note.id: note for note in space.catalogue.named(name)}
    if wanted := text.words(name):
        for note in (*space.catalogue.notes("memory"), *space.catalogue.notes("agenda")):
            content = text.fold(f"{note.name}\n{note.body}")
            if wanted[0] in content and set(wanted) <= set(text.words(content)):
                found[note.id] = note
    shown = [note for note in found.values() if not note.get("merged_into") and note.status != "pending"]
    return [
        Entry(note, note.status_on(space.today()), note.get_day("valid_until") or note.get_day("expires"))
        for note in sorted(shown, key=lambda note: (note.day, note.get("created_at"), note.path))
    ]
