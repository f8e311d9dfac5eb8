"""Archiving what has expired, and what a model inferred and nobody has needed. No model is asked."""

from collections import defaultdict
from datetime import date, timedelta
from functools import partial

from elroy_like.memory.automatic_changes import NoteChange
from elroy_like.memory.store import archiving, subject
from elroy_like.memory.tidy.cleanup import Cleanup
from elroy_like.times import dates
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message
from elroy_like.workspace import Workspace, with_one_scan

_UNUSED_FOR = timedelta(days=180)


def archive_expired(cleanup: Cleanup) -> None:
    today = cleanup.space.today()
    for note in [note for note in cleanup.notes.values() if note.status_on(today) == "expired"]:
        _archive(cleanup, note, NoteChange("expired", note.id, str(note.get_day("expires"))), capped=False)


def archive_unused(cleanup: Cleanup) -> None:
    since = cleanup.space.today() - _UNUSED_FOR
    old = [note for note in cleanup.notes.values() if _may_go_unused(note) and _last_written(note) < since]
    used = uses(cleanup.space) if old else {}
    for note in sorted(old, key=_last_written):
        # A duplicate that was merged into a note says that the fact came up again.
        family = (note, *cleanup.absorbed[note.id])
        last_needed = max(day for member in family for day in (member.day, *used.get(member.id, ())))
        if last_needed < since and cleanup.may_change_another():
            _archive(cleanup, note, NoteChange("unused", note.id), capped=True)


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


def _may_go_unused(note: Note) -> bool:
    """Whether a note may be archived for lack of use. A merged one may not: the merge could not be reverted."""
    is_minor = note.priority == "low" and note.origin == "inferred" and note.get("type").lower() != "instruction"
    return is_minor and not note.get_list("merged_from")


def _last_written(note: Note) -> date:
    return note.get_day("updated_at") or note.day


def _archive(cleanup: Cleanup, note: Note, change: NoteChange, capped: bool) -> None:
    if cleanup.may_touch(note) and change not in cleanup.overruled:
        plan = partial(archiving, cleanup.space, note, archived_because=change.verb)
        title = subject(f"Archive, {change.verb}", note)
        cleanup.commit(change.verb, title, lambda: plan().edits, [change], capped=capped)
