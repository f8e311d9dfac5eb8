"""What is known about the user, or about one person, place or thing. It is worked out each time, and never stored."""

from dataclasses import dataclass
from datetime import date

from elroy_like import prompts, text
from elroy_like.errors import ElroyError
from elroy_like.memory import store
from elroy_like.vault.notes import Note, name_key
from elroy_like.workspace import Workspace, with_one_scan

_INSTRUCTIONS, _PREFERENCES, _OTHER = "Instructions", "Preferences", "Other"
_LEAST_ALIKE = 0.15
_AVERAGED = 2  # A group is as near as the mean of its nearest examples.


@dataclass(frozen=True)
class KnownNote:
    note: Note
    status: str
    until: date | None


@with_one_scan
def groups(space: Workspace) -> dict[str, list[Note]]:
    """The live memories by subject, newest first. Outside text and the journal are left out."""
    examples = {group: lines.splitlines() for group, lines in prompts.examples("groups")}
    own = (note for note in store.live(space) if note.origin != "external" and not note.journal_day)
    notes = sorted(own, key=lambda note: note.day)[::-1]
    names = [*examples, _INSTRUCTIONS, _OTHER]
    stated = {note.id: group for note in notes if (group := _stated_group(note, names))}
    nearest = _nearest_groups(space, [note for note in notes if note.id not in stated], examples)
    found: dict[str, list[Note]] = {name: [] for name in names}
    for note in notes:
        fallback = _PREFERENCES if note.get("type").lower() == "preference" else _OTHER
        found.setdefault(stated.get(note.id) or nearest.get(note.id, fallback), []).append(note)
    return {name: listed for name, listed in found.items() if listed}


def _stated_group(note: Note, names: list[str]) -> str | None:
    """The group that a note's project, tag, folder or type names, if any."""
    if note.projects:
        return f"Project {note.get_list('project')[0]}"
    labels = set(map(name_key, [*note.tags, *note.path.split("/")[1:-1], f"{note.get('type')}s"]))
    return next((name for name in names if name_key(name) in labels), None)


def _nearest_groups(space: Workspace, notes: list[Note], examples: dict[str, list[str]]) -> dict[str, str]:
    if not notes:
        return {}
    import numpy as np

    try:
        space.vectors.refresh()
        ids, vectors = space.vectors.of_items([note.id for note in notes])
        cosines = [vectors @ space.models.embedder.embed(lines).T for lines in examples.values()] if ids else []
    except ElroyError as error:
        space.reporter.notice(f"Memories are grouped by their headers alone. {error}")
        return {}
    nearness = np.array([np.sort(group)[:, -_AVERAGED:].mean(axis=1) for group in cosines]).T
    names = list(examples)
    return {key: names[row.argmax()] for key, row in zip(ids, nearness, strict=True) if row.max() >= _LEAST_ALIKE}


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
