"""Settling pending memories: those that code could not vouch for, or that conflict with the user's own word."""

from dataclasses import dataclass

from elroy_like.errors import ElroyError
from elroy_like.memory import memories, superseding
from elroy_like.memory.memories import Saved
from elroy_like.memory.workspace import Workspace
from elroy_like.vault import changes
from elroy_like.vault.changes import Change, Plan
from elroy_like.vault.notes import Note


@dataclass(frozen=True)
class Pending:
    note: Note
    because: str
    conflicts: list[Note]  # the live memories that accepting it would replace


def pending(space: Workspace) -> list[Pending]:
    """Oldest first."""
    space.catalogue.refresh()
    waiting = sorted(space.catalogue.notes("memory", ["pending"]), key=lambda n: (n.day, n.get("created_at"), n.path))
    return [Pending(note, note.get("review_because"), _live(space, note, "conflicts_with")) for note in waiting]


def accept(space: Workspace, note: Note, words: str | None = None) -> Saved:
    """Make it active, perhaps in other words. What it conflicts with is superseded, or merged if it is a merge."""
    _require_pending(note)
    if words is not None and not words.strip():
        raise ElroyError("The memory would be empty. Give it some words, or reject it.")
    space.catalogue.refresh()
    conflicts = _live(space, note, "conflicts_with")
    merged = note.get_list("merged_from")
    # An original that was edited since says something that the merge does not.
    replaced = [old for old in conflicts if not merged or old.ref in merged or old.id in merged]
    fields = {"status": "active", "origin": "user", "confidence": None, "review_because": None, "conflicts_with": None}
    if note.origin == "external" and words is None:
        del fields["origin"]
    superseded = {"supersedes": [old.id for old in replaced]} if replaced and not merged else {}
    # The nightly run puts a conflict to the user as a copy of the newer memory, which needs no second life.
    original = next((each for each in _live(space, note, "sources") if each.body == note.body and not words), None)
    if original:
        plan = memories.archiving(space, note, merged_into=original.ref)
    else:
        plan = changes.revise(space.vault.root, note, space.now(), fields | superseded, words)
    kept = original or plan.note
    edits = [edit for old in replaced for edit in _retire(space, old, kept, bool(merged)).edits]
    return Saved(kept, space.apply(Change("review", memories.subject("Accept", kept), (*plan.edits, *edits))))


def reject(space: Workspace, note: Note) -> Saved:
    """It is archived, not deleted, so that it is not proposed again."""
    _require_pending(note)
    return memories.save(space, "review", "Reject", memories.archiving(space, note, archived_because="rejected"))


def _retire(space: Workspace, old: Note, new: Note, is_merge: bool) -> Plan:
    if is_merge:
        return memories.archiving(space, old, merged_into=new.ref)
    return superseding.plan(space, old, new, max(old.day, new.day))


def _live(space: Workspace, note: Note, field: str) -> list[Note]:
    """The active memories that a field names."""
    found = space.catalogue.items(note.get_list(field)).values()
    return [old for old in found if isinstance(old, Note) and old.kind == "memory" and old.status == "active"]


def _require_pending(note: Note) -> None:
    if note.status != "pending":
        raise ElroyError(f"{note.id} is not pending. See what is with: elroy-like review")
