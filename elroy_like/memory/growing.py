"""Notes that grow: adding to the memory that has a title."""

import re
from collections.abc import Mapping
from typing import Any

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.journal import fields as journal_fields
from elroy_like.memory import store
from elroy_like.memory.store import Saved
from elroy_like.vault import changes, daily_names, notes
from elroy_like.vault.changes import Change, Plan
from elroy_like.vault.notes import Note, name_key
from elroy_like.workspace import Workspace

_LIST_MARK = re.compile(r"[-*+] (?!\[.\])")


def titled(space: Workspace, title: str) -> Note | None:
    """The live memory with this title, in any case. Failing that, the one with such a file name or alias."""
    if not (key := name_key(title)):
        raise ElroyError("The title is empty. Name the note.")
    live = [note for note in store.live(space) if not notes.CONFLICT_MARK.search(note.path)]
    found = [note for note in live if name_key(note.name) == key]
    found = found or [note for note in live if key in map(name_key, [note.file_name, *note.aliases])]
    if len(found) > 1:
        found = [note for note in live if note.path == title] or found
    if len(found) > 1:
        paths = ", ".join(note.path for note in found[:5])
        raise ElroyError(f"Several notes are called “{text.shorten(title)}”: {paths}. Give the path of one instead.")
    return found[0] if found else next((note for note in live if note.path == title), None)


def growing(space: Workspace, note: Note, words: str, fields: Mapping[str, Any] | None = None) -> Plan:
    """The plan that puts the words at the note's end: as one more item if it ends in a list, or else as a paragraph."""
    lines = store.require_words(words).strip().split("\n")
    if note.day != space.today() and not daily_names.day_in(note.path):  # An amount would count on the note's day.
        lines = [f"{line} [date:: {space.today()}]" if _has_undated_field(line) else line for line in lines]
    words, mark = "\n".join(lines), _LIST_MARK.match(note.body.rpartition("\n")[2])
    if mark and len(lines) == 1 and not words.startswith(">"):
        body = f"{note.body}\n{'' if _LIST_MARK.match(words) else mark[0]}{words}"
    else:
        body = f"{note.body}\n\n{words}"
    return changes.revise(space.vault.root, note, space.now(), fields or {}, body)


def _has_undated_field(line: str) -> bool:
    names = [journal_fields.key_of(name) for name, _ in journal_fields.in_line(line)]
    return bool(names) and "date" not in names and "::" not in journal_fields.without_inline(line)


def remember(space: Workspace, words: str, to: str | None, fields: Mapping[str, Any], by: str = store.USER) -> Saved:
    """Store the words as a memory of their own, or in the note that they are to be added `to`."""
    return store.remember(space, words, fields, by) if to is None else add(space, to, words, fields, by)


def add(
    space: Workspace, title: str, words: str, fields: Mapping[str, Any] | None = None, by: str = store.USER
) -> Saved:
    """Add the words to the note with this title, and make the note if there is none."""
    given = {key: value for key, value in (fields or {}).items() if value}
    with space.vault.lock():
        if note := titled(space, title):
            given.pop("origin", None)  # The rest of the note is still its author's.
            if any(note.get(key).lower() != str(given[key]).lower() for key in store.AUDIENCE if key in given):
                raise ElroyError(
                    f"That would show all of {note.path} to other programs. Leave out the project and sharing,"
                    f" or set them in its header: elroy-like edit {note.id}"
                )
            plan = growing(space, note, words, given)
        else:
            body = f"# {text.shorten(title, 200)}\n\n{store.require_words(words).strip()}"
            plan = changes.create("memories", body, space.now(), given)
        verb = "Add to" if note else "Start"
        subject = f"{verb} {text.shorten(plan.note.title, 36)}: {text.shorten(words, 54)}"
        return Saved(plan.note, space.apply(Change("update" if note else "remember", subject, plan.edits, by)))


def as_the_assistants(space: Workspace, words: str) -> str:
    """The words in a callout that says who wrote them. A field in them becomes text, or it would count twice."""
    words = words.replace(":: ", ": ")
    lines = [f"[!note] Written by the assistant, {space.now():%Y-%m-%d %H:%M}", *words.strip().splitlines()]
    return "\n".join(f"> {line}".rstrip() for line in lines)
