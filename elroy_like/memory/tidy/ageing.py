"""Archiving what has expired, and what a model inferred and nobody has needed. No model is asked."""

from collections import defaultdict
from datetime import date, timedelta
from functools import partial

from elroy_like.memory.automatic_changes import NoteChange
from elroy_like.memory.store import archiving, subject
from elroy_like.memory.tidy.tidying import Tidying
from elroy_like.times import dates
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message
from elroy_like.workspace import Workspace, with_one_scan

_UNUSED_FOR = timedelta(days=180)


def archive_expired(tidying: Tidying) -> None:
    today = tidying.space.today()
    for note in [note for note in tidying.notes.values() if note.status_on(today) == "expired"]:
        _archive(tidying, note, NoteChange("expired", note.id, str(note.get_day("expires"))), capped=False)


def archive_unused(tidying: Tidying) -> None:
    since = tidying.space.today() - _UNUSED_FOR
    old = [note for note in tidying.notes.values() if _can_decay(note) and _last_written(note) < since]
    used = uses(tidying.space) if old else {}
    for note in sorted(old, key=_last_written):
        # A duplicate that was merged into a note says that the fact came up again.
        family = (note, *tidying.absorbed[note.id])
        if max(day for each in family for day in (each.day, *used.get(each.id, ()))) < since and tidying.may_change(1):
            _archive(tidying, note, NoteChange("unused", note.id), capped=True)


@with_one_scan
def uses(space: Workspace) -> dict[str, list[date]]:
    """For each note's id, the day of each reply that used it."""
    marks = {(mark.message, mark.note_id) for mark in space.catalogue.marks() if mark.note_id and mark.how != "stated"}
    replies = space.catalogue.items({message for message, _ in marks})
    found = defaultdict(list)
    for message, key in marks:
        if isinstance(reply := replies.get(message), Message) and reply.at:
            found[key].append(dates.day_of(reply.at))
    return dict(found)


def _can_decay(note: Note) -> bool:
    """Archiving a merged note would make its merge impossible to revert by itself."""
    is_minor = note.priority == "low" and note.origin == "inferred" and note.get("type").lower() != "instruction"
    return is_minor and not note.get_list("merged_from")


def _last_written(note: Note) -> date:
    return note.get_day("updated_at") or note.day


def _archive(tidying: Tidying, note: Note, change: NoteChange, capped: bool) -> None:
    if tidying.is_free(note) and change not in tidying.overruled:
        plan = partial(archiving, tidying.space, note, archived_because=change.verb)
        tidying.land(
            change.verb, subject(f"Archive, {change.verb}", note), lambda: plan().edits, [change], capped=capped
        )
