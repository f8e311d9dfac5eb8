"""Merging duplicates: which notes may become one, which of them stays, and what it takes over from the rest.

Git cannot revert a commit by itself once a later one has changed the same note. So the note that stays is left
untouched wherever it can be, and one that a merge did write is not merged away again for its wording.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import PurePosixPath
from typing import Any

import regex

from elroy_like import text
from elroy_like.memory import profile
from elroy_like.memory.automatic_changes import NoteChange
from elroy_like.memory.store import archiving, stated_at, subject
from elroy_like.memory.tidy.cleanup import Cleanup
from elroy_like.times import finding
from elroy_like.vault import changes, daily_names, notes
from elroy_like.vault.changes import Edit
from elroy_like.vault.fields import RESERVED
from elroy_like.vault.notes import Note

_UNITED_LISTS = ("tags", "entities", "related_entities", "aliases", "cues", "sources")  # A merge keeps every entry.
_COPY_MARK = regex.compile(r" ?\(\d+\)$|\bcopy \d+$", regex.IGNORECASE)
_DATED_CHARACTERS = 2000
_PRIORITIES = ("low", "medium", "high")
_GENERIC_TERMS = frozenset(
    text.terms("note memory fact copy dup dupe duplicate untitled new old one two three first second third 副本")
)


def merge_exact(cleanup: Cleanup) -> None:
    """Merge the notes that have the same words. That needs no model, and counts against no cap."""
    today = cleanup.space.today()
    groups = defaultdict(list)
    for note in cleanup.notes.values():
        if note.body and cleanup.may_touch(note) and note.status_on(today) == "active":
            groups[_wording(note)].append(note)
    for group in (group for group in groups.values() if len(group) > 1):
        waiting = best_first(cleanup, group)
        while waiting:
            keeper, *rest = waiting
            absorbed, waiting, distinctive = [], [], [keeper]
            for note in rest:
                if _can_absorb(cleanup, keeper, note) and all(are_alike(note, other) for other in distinctive):
                    absorbed.append(note)
                    if _own_fields(note) or note.entities:
                        distinctive.append(note)
                else:
                    waiting.append(note)
            if absorbed:
                merge_into(cleanup, keeper, absorbed, capped=False)


def _wording(note: Note) -> str:
    """The body, blind to spacing, the first letter's case and a final stop. Other case can matter, as in a code."""
    words = unicodedata.normalize("NFC", " ".join(note.body.split())).rstrip(".!。！")
    return words[:1].lower() + words[1:]


def best_first(cleanup: Cleanup, group: Sequence[Note]) -> list[Note]:
    """The notes in the order in which they deserve to be kept."""

    def rank(note: Note) -> tuple[object, ...]:
        return (
            note.origin != "user",
            not _is_pinned(cleanup, note),
            date.max - _last_day(note),
            -len(_label_terms(note)),
            not _figures(note),
            not note.get_list("merged_from"),
            -_PRIORITIES.index(note.priority),
            stated_at(cleanup.space, note),
            len(note.path),
            note.path,
        )

    return sorted(group, key=rank)


def _is_pinned(cleanup: Cleanup, note: Note) -> bool:
    """Whether the note was part of a merge that the user took back, turned down or has yet to review."""
    return any(change.verb == "merged" and note.id in (change.note, change.detail) for change in cleanup.overruled)


def _can_absorb(cleanup: Cleanup, keeper: Note, other: Note) -> bool:
    is_outranked = other.origin == "user" and keeper.origin != "user"
    stays = is_outranked or _is_pinned(cleanup, other)
    return not stays and _last_day(keeper) >= _last_day(other) and _label_terms(other) <= _label_terms(keeper)


def can_replace(cleanup: Cleanup, keeper: Note, other: Note) -> bool:
    """Whether `keeper` may replace a note in other words. One in the profile never goes on a model's word."""
    stays = other.get_list("merged_from") or profile.belongs(cleanup.space, other)
    return _can_absorb(cleanup, keeper, other) and not stays


def are_alike(one: Note, other: Note) -> bool:
    """Whether all but their words lets two notes be about the same thing."""
    is_dated = one.day != other.day and (_is_tied_to_its_day(one) or _is_tied_to_its_day(other))
    shared = _own_fields(one).keys() & _own_fields(other).keys()
    return (
        (one.origin == "external") == (other.origin == "external")
        and (one.projects, one.is_shared) == (other.projects, other.is_shared)
        and not is_dated
        and all(one.fields[key] == other.fields[key] for key in shared)
        and len({daily_names.day_in(note.path) for note in (one, other)}) == 1
        and is_same_subject(one, other)
    )


def _is_tied_to_its_day(note: Note) -> bool:
    """Whether the note is an event, or has words such as "today" that name another day on another day."""
    opening, later = note.body[:_DATED_CHARACTERS], note.day + timedelta(days=400)
    is_relative = finding.days_named(opening, note.day) != finding.days_named(opening, later)
    return is_relative or note.get("type").lower() == "event"


def is_same_subject(one: Note, other: Note) -> bool:
    """Whether titles and entities allow one subject. `ana.md` and `tomas.md` can both say "Has asthma"."""
    in_bodies = set(text.terms(f"{one.body} {other.body}"))
    labels = [_label_terms(note) - in_bodies for note in (one, other)]
    entities = [set(text.terms(" ".join(note.entities))) - in_bodies for note in (one, other)]
    figures = [_figures(note) for note in (one, other)]
    is_other_figure = all(figures) and figures[0] != figures[1]
    return not is_other_figure and all(first <= second or second <= first for first, second in (labels, entities))


def merge_into(cleanup: Cleanup, keeper: Note, others: Sequence[Note], capped: bool = True) -> bool:
    """Archive the others in favour of a note that says all that they say. Its words stay as they are."""
    space = cleanup.space
    fields = _taken_over(keeper, others)
    has_material = bool(fields.keys() - {"cues", "sources"})
    wants_cues = "cues" in fields and not keeper.get_list("merged_from") and not keeper.get("expires")
    kept = keeper

    def plan() -> list[Edit]:
        nonlocal kept
        edits = _archiving_edits(cleanup, others, keeper)
        if has_material or wants_cues:
            links = {"merged_from": [*keeper.get_list("merged_from"), *(note.ref for note in others)]}
            revision = changes.revise(space.vault.root, keeper, space.now(), fields | links)
            kept = revision.note
            return [*revision.edits, *edits]
        return edits

    done = [NoteChange("merged", note.id, keeper.id) for note in others]
    title = subject(f"Merge {len(others) + 1} duplicates", keeper)
    is_done = cleanup.commit("merged", title, plan, done, [keeper], capped)
    if is_done and not cleanup.dry_run:
        cleanup.notes[keeper.id] = kept
    return is_done


def _taken_over(keeper: Note, others: Sequence[Note]) -> dict[str, Any]:
    """The fields that the keeper needs, to stand in for the others."""
    fields: dict[str, Any] = {}
    for note in others:
        fields |= {key: value for key, value in _own_fields(note).items() if key not in _own_fields(keeper)}
    for key in _UNITED_LISTS:
        values = list(dict.fromkeys(value for note in (keeper, *others) for value in note.get_list(key)))
        if not set(values) <= set(keeper.get_list(key)):
            fields[key] = values
    priority = max((note.priority for note in (keeper, *others)), key=_PRIORITIES.index)
    if priority != keeper.priority:
        fields["priority"] = priority
    if keeper.get("type").lower() != "instruction" and "instruction" in (note.get("type").lower() for note in others):
        fields["type"] = "instruction"
    return fields


def _own_fields(note: Note) -> dict[str, Any]:
    return {key: value for key, value in note.fields.items() if value and key not in (*RESERVED, *_UNITED_LISTS)}


def _names(note: Note) -> list[str]:
    """A note's title and file name, without what a copy's name may have: a conflict's mark, and the start of an id."""
    names = [notes.CONFLICT_MARK.sub("", name) for name in dict.fromkeys((note.name, note.file_name))]
    is_copy = note.get("id") not in ("", note.id)
    return [name.replace(f"-{note.get('id')[:4]}", "") for name in names] if is_copy else names


def _label_terms(note: Note) -> set[str]:
    """The terms that a note's title, file name and folder have, and its body does not."""
    name = " ".join([*PurePosixPath(note.path).parts[1:-1], *map(daily_names.without_day, _names(note))])
    words = {term for term in text.terms(name) if term.isalpha() and (len(term) > 1 or text.is_unspaced(term))}
    return words - _GENERIC_TERMS - set(text.terms(note.body))


def _figures(note: Note) -> tuple[str, ...]:
    """The numbers in a note's title and file name, as in "Room 12". The counter in "note 2" does not count."""
    if daily_names.day_in(note.path):  # A later day's journal may end what an earlier one says.
        return ()
    names = [_COPY_MARK.sub("", name) for name in _names(note)]
    words = {text.stem(word) for name in names for word in regex.findall(r"\p{L}+", text.fold(name))}
    is_a_counter = bool(words) and all(word in _GENERIC_TERMS or (len(word) == 1 and word.islower()) for word in words)
    is_capital = any(regex.match(r"\p{Lu}-?\d", name) for name in names)  # as of a road or a seat
    if is_a_counter and not is_capital:
        return ()
    return tuple(figure for name in names for figure in regex.findall(r"\d+\p{L}?\b|\d+", name))


def _last_day(note: Note) -> date:
    return note.get_day("expires") or date.max


def _archiving_edits(cleanup: Cleanup, originals: Sequence[Note], into: Note) -> list[Edit]:
    """The edits that archive merged notes. Notes from two folders can share a name, so the second gets a suffix."""
    found: dict[str, Edit] = {}
    for edit in (edit for note in originals for edit in archiving(cleanup.space, note, merged_into=into.ref).edits):
        path = PurePosixPath(edit.path)
        if edit.content is not None and edit.path.casefold() in found:
            edit = Edit(str(path.with_stem(f"{path.stem} {notes.new_id()[:4]}")), edit.content)
        found[edit.path.casefold() if edit.content is not None else f"-{edit.path}"] = edit
    return list(found.values())
