"""Finding the notes on how the user likes to work, which `connect` offers to share."""

from elroy_like.memory import store
from elroy_like.memory.checks import similar
from elroy_like.vault import changes
from elroy_like.vault.notes import Note
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

_EXAMPLES = (
    "I prefer short answers.",
    "I like small commits, with tests.",
    "I write code in this language and style.",
    "I use this editor, shell and these tools.",
    "Explain the change before you make it.",
)
_ALIKE = 0.33  # the cosine with the nearest of those
_MOST = 8


def likely_notes(space: Workspace) -> list[Note]:
    """Standing instructions and the like, among the private notes of no project. The user decides on each."""
    short = [note for note in store.live(space) if similar.is_comparable(note) and not similar.is_long(note)]
    notes = [note for note in short if not (note.projects or note.is_shared)]
    ids, vectors = space.vectors.of_items([note.id for note in notes])
    if not ids:
        return []
    cosines = dict(zip(ids, (vectors @ space.models.embedder.embed(list(_EXAMPLES)).T).max(axis=1), strict=True))
    likely = [note for note in notes if note.get("type").lower() == "instruction" or cosines.get(note.id, 0) >= _ALIKE]
    return sorted(likely, key=lambda note: -cosines.get(note.id, 0))[:_MOST]


def share(space: Workspace, note: Note) -> Receipt:
    plan = changes.revise(space.vault.root, note, space.now(), {"shared": True})
    return store.save(space, "update", "Share", plan).receipt
