"""Two live memories that cannot both be true: the newer supersedes the older, or the user is asked."""

from datetime import datetime

from elroy_like import files
from elroy_like.memory import merging, rivalry, superseding
from elroy_like.memory.memories import subject
from elroy_like.memory.tidying import Deed, Tidying
from elroy_like.vault import changes
from elroy_like.vault.notes import Note


def is_evident(tidying: Tidying, one: Note, other: Note) -> bool:
    """Whether code sees a conflict by itself."""
    old, new = _in_order(tidying, one, other)
    return rivalry.contradicts(new.body, old.body) and _can_conflict(old, new)


def settle(tidying: Tidying, one: Note, other: Note, by_model: bool) -> None:
    """A model's word alone never ends a fact. While a conflict waits for review, both notes stay as they are."""
    old, new = _in_order(tidying, one, other)
    deed = Deed("superseded", old.id, new.id)
    if {deed, Deed("superseded", new.id, old.id)} & tidying.overruled or not _can_conflict(old, new):
        return
    space = tidying.space
    if not (doubt := _doubt(tidying, old, new, by_model)):
        title = subject("Supersede", new, was=old)
        until = _last_stated(tidying, new).date()
        tidying.land("superseded", title, lambda: superseding.plan(space, old, new, until).edits, [deed], [new])
    elif rivalry.is_same_subject(new.body, old.body):
        fields = {
            "id": "r" + files.digest(f"{old.ref} {new.ref}")[:7],
            "origin": new.origin,
            "sources": [new.id, *new.get_list("sources")],
            **superseding.pending(doubt, [old]),
        }
        plan = changes.create("memories", new.body, new.get_date("created_at") or new.day, fields)
        tidying.land("review", subject("For review", new), lambda: plan.edits, [deed], [old, new])


def _can_conflict(old: Note, new: Note) -> bool:
    """Outside text ends nothing. Neither does one occasion, or a passing state."""
    is_occasion = new.get("type").lower() == "event" and not rivalry.CHANGE.search(new.body)
    is_passing = bool(new.get("expires")) and not old.get("expires")
    is_apart = "external" in (old.origin, new.origin) or superseding.predates(new.body, old)
    return not (is_occasion or is_passing or is_apart) and merging.is_same_subject(old, new)


def _doubt(tidying: Tidying, old: Note, new: Note, by_model: bool) -> str:
    if not rivalry.contradicts(new.body, old.body):
        return "the model says that it conflicts with another memory, and code cannot tell"
    if objection := superseding.objection(new.body, new.origin, old):
        return objection
    is_in_order = _last_stated(tidying, old) < _last_stated(tidying, new) <= tidying.space.now()
    if not (is_in_order and superseding.is_dated(old) and superseding.is_dated(new)):
        return superseding.MAY_BE_NEWER
    if not by_model and not rivalry.CHANGE.search(new.body):
        return "it seems to conflict with an older memory"
    return ""


def _in_order(tidying: Tidying, one: Note, other: Note) -> tuple[Note, Note]:
    old, new = sorted((one, other), key=lambda note: (_last_stated(tidying, note), note.id))
    return old, new


def _last_stated(tidying: Tidying, note: Note) -> datetime:
    """A duplicate that was merged into a note says that the fact still held on its day."""
    return max(superseding.stated_at(tidying.space, each) for each in (note, *tidying.absorbed.get(note.id, ())))
