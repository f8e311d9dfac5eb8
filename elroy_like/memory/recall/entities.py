"""One entity's timeline: every note about a person, place or thing, with what was true when."""

from dataclasses import dataclass
from datetime import date

from elroy_like import text
from elroy_like.vault.notes import Note, name_key
from elroy_like.workspace import Workspace, with_one_scan


@dataclass(frozen=True)
class KnownNote:
    note: Note
    status: str
    until: date | None


@with_one_scan
def timeline(space: Workspace, name: str) -> list[KnownNote]:
    """The notes that list or link a name, and the memories and agenda items that say it, oldest first."""
    own = [*space.catalogue.notes("memory"), *space.catalogue.notes("agenda")]
    found = {note.id: note for note in own if name_key(name) in map(name_key, _names_of(note))}
    # Two people can share an alias, so the other names of an alias's other owners are not followed.
    for spelling in {name, *(alias for note in found.values() for alias in _names_of(note))}:
        found |= {note.id: note for note in space.catalogue.named(spelling)}
        wanted = text.words(spelling)
        for note in own if wanted else ():
            content = text.fold(f"{note.name}\n{note.body}")
            if wanted[0] in content and set(wanted) <= set(text.words(content)):
                found[note.id] = note
    shown = [note for note in found.values() if not note.get("merged_into") and note.status != "pending"]
    return [
        KnownNote(note, note.status_on(space.today()), note.get_day("valid_until") or note.get_day("expires"))
        for note in sorted(shown, key=lambda note: (note.day, note.get("created_at"), note.path))
    ]


def _names_of(note: Note) -> list[str]:
    """All the names of what a note with aliases is about."""
    return [name for name in (note.name, note.file_name, *note.aliases) if name] if note.aliases else []
