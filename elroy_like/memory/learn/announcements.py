"""Two lists that learning keeps in the vault's state: notes to announce, and notes that it has compared already."""

from contextlib import suppress

from elroy_like import text
from elroy_like.memory import store
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

_UNANNOUNCED = "learned"  # the ids of the notes that no chat has announced
_COMPARED = "compared"  # the stamps of the notes that were compared with their neighbours as they were written
_TITLES_SHOWN = 3


def add(space: Workspace, note: Note) -> None:
    for name, entry in ((_UNANNOUNCED, note.id), (_COMPARED, store.stamp_of(note))):
        with (space.vault.state / name).open("a") as file:
            file.write(f"{entry}\n")


def compared(space: Workspace) -> set[str]:
    path = space.vault.state / _COMPARED
    return set(path.read_text(errors="replace").split()) if path.exists() else set()


def take_line(space: Workspace) -> str | None:
    """A line that names what was learned since the last call, or None if nothing was."""
    path = space.vault.state / _UNANNOUNCED
    if not path.exists():
        return None
    with space.vault.lock(), suppress(FileNotFoundError):  # Another process may have taken the list.
        ids = path.read_text(errors="replace").split()
        path.unlink()
        found = [note for note in space.catalogue.items(ids).values() if isinstance(note, Note)]
        titles = [text.shorten(note.title, 50).rstrip(".。") for note in found if note.status == "active"]
        more = f" and {len(titles) - _TITLES_SHOWN} more" if len(titles) > _TITLES_SHOWN else ""
        return f"Learned: {'; '.join(titles[:_TITLES_SHOWN])}{more}." if titles else None
    return None
