"""Whether memories help: the user's ratings of the replies that they went into."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from elroy_like.memory import store
from elroy_like.memory.store import Saved
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace, with_one_scan

_BAD_FOR_REVIEW = 2  # new bad ratings, if the memory also has over twice as many bad ones as good


@dataclass(frozen=True)
class Doubted:
    """A memory that keeps appearing in bad replies."""

    note: Note
    good: int
    bad: int


@with_one_scan
def tally(space: Workspace) -> dict[str, Counter[str]]:
    """By a note's id, how many `good` and `bad` replies it went into. A reply that is hidden no longer counts."""
    rated = space.catalogue.ratings()
    visible = space.catalogue.items(rated)
    marks = [mark for mark in space.catalogue.marks() if mark.message in visible] if visible else []
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for reply, key in {(mark.message, mark.note_id) for mark in marks if mark.note_id}:
        found[key][rated[reply]] += 1
    return dict(found)


@with_one_scan
def doubted(space: Workspace) -> list[Doubted]:
    counts = tally(space)
    found = []
    for note in space.catalogue.items(counts).values():
        if isinstance(note, Note) and note.kind == "memory" and note.status == "active":
            good, bad, seen = counts[note.id]["good"], counts[note.id]["bad"], note.get("bad_ratings_seen")
            if bad > 2 * good and bad - (int(seen) if seen.isdecimal() else 0) >= _BAD_FOR_REVIEW:
                found.append(Doubted(note, good, bad))
    return found


def keep(space: Workspace, entry: Doubted, words: str | None = None) -> Saved:
    """Keep a doubted memory, perhaps in other words. It comes up again only after further bad replies."""
    return store.update(space, entry.note, words, {"bad_ratings_seen": entry.bad})
