"""Making, changing and listing memories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.index.scope import EVERYTHING, Scope
from elroy_like.times import dates
from elroy_like.vault import changes
from elroy_like.vault.changes import Change, Plan
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.notes import Note
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

USER = "user"  # who makes a change, unless a model or another program does
ARCHIVE = "memories/archive"
AUDIENCE = ("project", "project_id", "shared")  # the fields that say which programs see a note


@dataclass(frozen=True)
class Saved:
    note: Note
    receipt: Receipt


def subject(verb: str, note: Note, was: Note | None = None) -> str:
    """A commit's subject, such as `Remember: Ana keeps bees.`"""
    if was:
        return f"{verb}: {text.shorten(note.title, 46)} (was: {text.shorten(was.title, 34)})"
    return f"{verb}: {text.shorten(note.title, 70)}"


def stamp_of(note: Note) -> str:
    """A key for a note as it reads now. It has too little of the hash to confirm a guess at a purged text."""
    return NoteRef.of(note.id, note.body_hash[:4])


def stated_at(space: Workspace, note: Note) -> datetime:
    """When a note's fact was given, for telling which of two is the newer."""
    moment = note.get_date("created_at") if note.get_day("created_at") == note.day else None
    return dates.instant(moment or note.day, space.settings.zone)


def inherited_fields(old: Note) -> dict[str, object]:
    """The header fields that a rewritten memory takes over from the one that it replaces."""
    return {key: old.fields.get(key) for key in ("type", "priority", "tags", "entities", "cues", *AUDIENCE)}


def as_links(names: Sequence[str]) -> list[str]:
    """Names as wikilinks, which Obsidian draws as a graph. A name that cannot be a note's stays plain."""
    return [f"[[{name}]]" if set(name).isdisjoint("[]|#^/\\:") else name for name in dict.fromkeys(names)]


def entities_left(note: Note, body: str) -> dict[str, object]:
    """The change to a note's `entities`, if any, that drops the names which its new body has lost."""
    listed = note.get_list("entities")
    kept = [name for name in listed if name.strip("[]") not in note.body or name.strip("[]") in body]
    return {} if kept == listed else {"entities": kept or None}


def most_changed_at_once(count: int) -> int:
    """How many of `count` memories one run may retire or merge without asking."""
    return max(10, count // 10)


def archiving(space: Workspace, note: Note, **fields: object) -> Plan:
    """The plan that moves a note to the archive, with the fields that say why."""
    return changes.revise(space.vault.root, note, space.now(), {"status": "archived", **fields}, folder=ARCHIVE)


def save(space: Workspace, operation: str, verb: str, plan: Plan, by: str = USER) -> Saved:
    """Commit a plan for one note."""
    change = Change(operation, subject(verb, plan.note), plan.edits, by)
    return Saved(plan.note, space.apply(change))


def remember(space: Workspace, words: str, fields: Mapping[str, Any] | None = None, by: str = USER) -> Saved:
    """Store these words as they are."""
    return save(
        space, "remember", "Remember", changes.create("memories", require_words(words), space.now(), fields), by
    )


def update(space: Workspace, note: Note, words: str | None, fields: Mapping[str, Any], by: str = USER) -> Saved:
    body = None if words is None else require_words(words)
    return save(space, "update", "Update", changes.revise(space.vault.root, note, space.now(), fields, body), by)


def archive(space: Workspace, note: Note, by: str = USER) -> Saved:
    return save(space, "archive", "Archive", archiving(space, note), by)


def live(space: Workspace, scope: Scope = EVERYTHING) -> list[Note]:
    """The memories that hold today."""
    today = space.today()
    return [note for note in space.catalogue.notes("memory", ["active"], scope) if note.status_on(today) == "active"]


def require_words(words: str) -> str:
    if not words.strip():
        raise ElroyError("There is nothing to remember. Give the words to keep.")
    return words.replace("\r\n", "\n")
