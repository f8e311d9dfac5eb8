"""What learning leaves in the vault's state for others: notes to announce, and notes that need no second comparison."""

from contextlib import suppress

from elroy_like import text
from elroy_like.memory import store
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

_UNTOLD = "learned"  # the ids of the notes that no chat has announced
_COMPARED = "compared"  # the stamps of the notes that were compared with their neighbours as they were written
_TITLES_TOLD = 3


def note_down(space: Workspace, note: Note) -> None:
    for name, entry in ((_UNTOLD, note.id), (_COMPARED, store.stamp_of(note))):
        with (space.vault.state / name).open("a") as file:
            file.write(f"{entry}\n")


def compared(space: Workspace) -> set[str]:
    place = space.vault.state / _COMPARED
    return set(place.read_text(errors="replace").split()) if place.exists() else set()


def line(space: Workspace) -> str | None:
    """What was learned since this was last asked for."""
    place = space.vault.state / _UNTOLD
    if not place.exists():
        return None
    with space.vault.lock(), suppress(FileNotFoundError):
        ids = place.read_text(errors="replace").split()
        place.unlink()
        found = [note for note in space.catalogue.items(ids).values() if isinstance(note, Note)]
        titles = [text.shorten(note.title, 50).rstrip(".。") for note in found if note.status == "active"]
        more = f" and {len(titles) - _TITLES_TOLD} more" if len(titles) > _TITLES_TOLD else ""
        return f"Learned: {'; '.join(titles[:_TITLES_TOLD])}{more}." if titles else None
    return None
