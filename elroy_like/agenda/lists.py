"""Named lists. A list is an agenda item with no date, and its entries are the item's `- [ ]` steps."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from elroy_like import text
from elroy_like.agenda import body, items
from elroy_like.agenda.body import Checkbox, one_line
from elroy_like.agenda.items import Item
from elroy_like.errors import ElroyError
from elroy_like.memory.store import USER
from elroy_like.vault import changes, notes
from elroy_like.vault.changes import Change, Plan
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace, with_one_scan

# Not the stop words of search: those would make "vitamin A" and "vitamin D" one entry, and leave nothing of "to do".
_DETERMINERS = ("a", "an", "the", "some", "my", "our")
_TYPE = "list"  # in the header, so that a list with no entries is not taken for a goal
_SUBJECT_WIDTH = 100
_NAMED_IN_ERRORS = 8


@dataclass(frozen=True)
class EntryMatch:
    distance: int  # 0 for an exact match, and more for each looser way of matching
    steps: Sequence[Checkbox]  # the entries that match equally well


@dataclass(frozen=True)
class ListChange:
    item: Item  # the list as it is now
    receipt: Receipt
    entries: tuple[str, ...]  # the texts that were added, ticked or removed


def open_lists(space: Workspace) -> list[Item]:
    """The open lists, in order of title. A goal that has steps counts as a list."""
    return [item for item in _undated(space) if is_list(item)]


def find(space: Workspace, name: str) -> Item | None:
    """The list with this name or id. A name that tells nothing, such as "my list", means the only list."""
    candidates = _undated(space)
    found = _named(candidates, name)
    if not found and is_unspecific(name):
        found = [item for item in candidates if is_list(item)]
    if len(found) > 1:
        raise ElroyError(f"That could be {_titles(found, 'or')}. Which list do you mean?")
    return found[0] if found else None


def require(space: Workspace, name: str) -> Item:
    """Find a list as `find` does, or raise an error that names the lists that exist."""
    if item := find(space, name):
        return item
    if others := open_lists(space):
        raise ElroyError(f"There is no list called {_quoted([name])}. You have {_titles(others)}.")
    raise ElroyError("You have no lists yet.")


def entries(item: Item) -> list[Checkbox]:
    """All of a list's entries, ticked or not, in the order in which they are numbered."""
    return body.read(item.note.body).steps


def add(space: Workspace, name: str, entries: Sequence[str], sources: Sequence[str] = (), by: str = USER) -> ListChange:
    """Add entries, making the list if there is none. A ticked entry is reopened. `sources` are message ids."""
    wanted = _cleaned(entries)
    item = find(space, name)
    content = item.note.body if item else body.compose(title_for(name))
    added, present = [], []
    for entry in wanted:
        same = [step for step in body.read(content).steps if is_same_entry(step.text, entry)]
        if still_open := [step.text for step in same if not step.done]:
            present.append(still_open[0])
        elif same:
            content = body.tick(content, same[0], done=False)
            added.append(same[0].text)
        else:
            content = body.add_step(content, entry)
            added.append(entry)
    if not item:
        new_id = notes.new_id()
        fields = {"id": new_id, "type": _TYPE, "status": "open", **_citing(new_id, sources)}
        return _save(space, "remind", "New list", changes.create("agenda", content, space.now(), fields), added, by)
    if present and not added:
        raise ElroyError(f"{_title(item)} already has {_quoted(present)}.")
    if not added:
        raise ElroyError(f"You already have the list {_title(item)}. What should go on it?")
    fields = _citing(item.id, [*item.note.get_list("sources"), *sources]) if sources else {}
    return _revise(space, item, "Add to", content, added, by, **fields)


def tick(space: Workspace, name: str, entries: Sequence[str], by: str = USER) -> ListChange:
    """Tick entries, given by number or words. An empty name means the one list that has them. The list stays open."""
    item, steps = _choose(space, name, entries, prefer_open=True)
    ticking = [step for step in steps if not step.done]
    if not ticking:
        raise ElroyError(f"You have already ticked {_quoted(step.text for step in steps)} on {_title(item)}.")
    content = body.tick(item.note.body, *ticking)
    return _revise(space, item, "Tick on", content, [step.text for step in ticking], by)


def remove(space: Workspace, name: str, entries: Sequence[str], by: str = USER) -> ListChange:
    """Remove entries, given by number or words. An empty name means the one list that has them."""
    item, steps = _choose(space, name, entries, prefer_open=False)
    return _remove(space, item, "Remove from", steps, by)


def clear(space: Workspace, name: str, by: str = USER) -> ListChange:
    """Remove every entry, and keep the list."""
    item = require(space, name)
    if not (steps := entries(item)):
        raise ElroyError(f"{_title(item)} is already empty.")
    return _remove(space, item, "Clear", steps, by)


def _undated(space: Workspace) -> list[Item]:
    """The open items with no date, cue or repetition, in order of title. A snooze does not count as a date."""
    undated = (item for item in items.open_items(space) if not (item.note.get("due") or item.cue))
    found = (item for item in undated if not (item.schedule and item.schedule.repeats))
    return sorted(found, key=lambda item: (text.fold(item.title), item.id))


def is_list(item: Item) -> bool:
    return item.note.get("type").lower() == _TYPE or bool(entries(item))


def _named(candidates: Sequence[Item], name: str) -> list[Item]:
    """The items that a name or id means. An exact title wins, so that lists with similar names can each be reached."""
    name = body.one_line(name)
    if exact := [item for item in candidates if name in (item.id, item.note.path)]:
        return exact
    similar = [item for item in candidates if is_same_name(item.title, name)]
    # A hand-written file may have no title of its own, and then its first heading is only that of a section.
    in_files = (item for item in candidates if item.note.file_name)
    similar = similar or [item for item in in_files if is_same_name(item.note.file_name, name)]
    similar = [item for item in similar if is_list(item)] or similar
    return [item for item in similar if text.fold(item.title) == text.fold(name)] or similar


@with_one_scan
def _choose(space: Workspace, name: str, given: Sequence[str], prefer_open: bool) -> tuple[Item, list[Checkbox]]:
    """The list and the entries that are meant. Numbers count in the list as it is before any change."""
    if not (wanted := _cleaned(given)):
        raise ElroyError("Which entry do you mean?")
    is_unnamed = is_unspecific(name) and not _named(_undated(space), name)
    item = _list_with(open_lists(space), wanted, prefer_open) if is_unnamed else require(space, name)
    items.require_sound(item)
    chosen = []
    for entry in wanted:
        match = closest(entries(item), entry, prefer_open)
        if not match:
            raise ElroyError(f"{_quoted([entry])} is not on {_title(item)}, so nothing was changed.")
        if len({text.fold(step.text) for step in match.steps}) > 1:
            choices = _quoted((step.text for step in match.steps), "or")
            raise ElroyError(f"{_quoted([entry])} could be {choices} on {_title(item)}. Which do you mean?")
        chosen.append(match.steps[0])
    return item, list(dict.fromkeys(chosen))


def _list_with(candidates: Sequence[Item], wanted: Sequence[str], prefer_open: bool) -> Item:
    """The one list that has all these entries. Closer matches win, and then open entries over ticked ones."""
    by_rank: dict[tuple[int, bool], list[Item]] = {}
    seen: set[str] = set()
    for item in candidates:
        steps = entries(item)
        matches = {entry: match for entry in wanted if (match := closest(steps, entry, prefer_open))}
        seen.update(matches)
        if len(matches) == len(wanted):
            is_all_ticked = prefer_open and all(match.steps[0].done for match in matches.values())
            by_rank.setdefault((max(match.distance for match in matches.values()), is_all_ticked), []).append(item)
    if missing := [entry for entry in wanted if entry not in seen]:
        raise ElroyError(f"None of your lists has {_quoted(missing, 'or')}, so nothing was changed.")
    if not by_rank:
        raise ElroyError(f"{_quoted(wanted)} are on different lists, so nothing was changed. Take one list at a time.")
    best = by_rank[min(by_rank)]
    if len(best) > 1:
        raise ElroyError(f"You have {_quoted(wanted)} on {_titles(best)}. Which list do you mean?")
    return best[0]


def _citing(list_id: str, sources: Sequence[str]) -> dict[str, Any]:
    """The `sources` field. A note is forgotten with its last source, so a list cites itself to outlive its messages."""
    return {"sources": list(dict.fromkeys([list_id, *sources]))} if sources else {}


def _remove(space: Workspace, item: Item, verb: str, steps: Sequence[Checkbox], by: str) -> ListChange:
    is_emptied = len(steps) == len(entries(item))
    fields = {"type": _TYPE} if is_emptied and "type" not in item.note.fields else {}
    content = body.remove_steps(item.note.body, steps)
    return _revise(space, item, verb, content, [step.text for step in steps], by, **fields)


def _revise(
    space: Workspace, item: Item, verb: str, content: str, changed: Sequence[str], by: str, **fields: Any
) -> ListChange:
    items.require_sound(item)
    plan = changes.revise(space.vault.root, item.note, space.now(), fields, content)
    return _save(space, "update", verb, plan, changed, by)


def _save(space: Workspace, operation: str, verb: str, plan: Plan, changed: Sequence[str], by: str) -> ListChange:
    item = items.of(plan.note, space.settings.zone)
    subject = _subject(f"{verb} {text.shorten(item.title, 40)}", changed)
    return ListChange(item, space.apply(Change(operation, subject, plan.edits, by)), tuple(changed))


def _subject(opening: str, changed: Sequence[str]) -> str:
    """`Add to Shopping: milk, eggs`, with a count of the entries that do not fit."""
    if not changed:
        return opening
    room = _SUBJECT_WIDTH - len(opening) - len(": ")
    if len(whole := ", ".join(changed)) <= room or len(changed) == 1:
        return f"{opening}: {text.shorten(whole, room)}"
    room -= len(f" and {len(changed)} more")
    shown = [text.shorten(changed[0], room)]
    for entry in changed[1:-1]:
        if len(", ".join([*shown, entry])) > room:
            break
        shown.append(entry)
    return f"{opening}: {', '.join(shown)} and {len(changed) - len(shown)} more"


def _cleaned(given: Sequence[str]) -> list[str]:
    lines = (body.one_line(text.printable(body.one_line(entry))) for entry in given)
    return list(dict.fromkeys(line for line in lines if line))


def _title(item: Item) -> str:
    return _quoted([item.title])


def _titles(found: Sequence[Item], conjunction: str = "and") -> str:
    """The lists' quoted titles as a series. Lists that share a title are told apart by their ids."""
    counts = Counter(text.fold(item.title) for item in found)
    named = [f"{_title(item)} ({item.id})" if counts[text.fold(item.title)] > 1 else _title(item) for item in found]
    return _series(named, conjunction)


def _quoted(texts: Iterable[str], conjunction: str = "and") -> str:
    return _series([f"“{text.shorten(words)}”" for words in dict.fromkeys(texts)], conjunction)


def _series(parts: Sequence[str], conjunction: str) -> str:
    if len(parts) > _NAMED_IN_ERRORS + 1:
        parts = [*parts[:_NAMED_IN_ERRORS], text.counted(len(parts) - _NAMED_IN_ERRORS, "other")]
    *most, last = parts
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def title_for(name: str) -> str:
    """The title of a new list: "my shopping list" gives "Shopping list"."""
    words = one_line(text.printable(one_line(name))).removeprefix("我的").split()
    title = " ".join(_without_determiner(words)) or "list"
    return title[0].upper() + title[1:] if title.split()[0].islower() else title


def is_unspecific(name: str) -> bool:
    """Whether the name could be that of any list, as "my list" or an empty one could."""
    return not _name_words(name)


def is_same_name(title: str, name: str) -> bool:
    """Whether a name fits a list's title, ignoring case, accents, plurals, hyphens, "my" and "list"."""
    if not name.strip():
        return False
    one, other = _name_words(title), _name_words(name)
    return _stems(one) == _stems(other) or text.stem("".join(one)) == text.stem("".join(other))


def is_same_entry(one: str, other: str) -> bool:
    """Whether two entries differ only in case, accents, a determiner or plurals, unlike "paint" and "painting"."""
    ones, others = (_without_determiner(text.fold(entry).rstrip(".!。").split()) for entry in (one, other))
    return len(ones) == len(others) and all(map(_is_same_noun, ones, others))


def closest(steps: Sequence[Checkbox], wanted: str, prefer_open: bool) -> EntryMatch | None:
    """Match entries by exact words, else by number, else by the same stems, else by containing all the stems."""
    stems = _stems(_without_determiner(text.words(wanted)))
    is_number = wanted.isdecimal()
    ways = (
        [step for step in steps if text.fold(one_line(step.text)) == text.fold(wanted)],
        [step for number, step in enumerate(steps, 1) if str(number) == text.fold(wanted)],
        [step for step in steps if is_same_entry(step.text, wanted)],
        [step for step in steps if stems and stems == _stems(_without_determiner(text.words(step.text)))],
        # A number that is too high is a mistake, and does not mean "12 eggs".
        [step for step in steps if stems and not is_number and set(stems) <= set(_stems(text.words(step.text)))],
    )
    for distance, found in enumerate(ways):
        if found:
            still_open = [step for step in found if not step.done]
            return EntryMatch(distance, still_open if prefer_open and still_open else found)
    return None


def _name_words(name: str) -> list[str]:
    bare = one_line(name).removeprefix("我的").removesuffix("清单").removesuffix("列表")
    words = _without_determiner(text.words(bare)) or bare.split()  # a name may be a symbol alone
    if words[:2] == ["list", "of"]:
        words = words[2:]
    return [word for word in words if word not in ("list", "lists")]


def _without_determiner(words: Sequence[str]) -> Sequence[str]:
    return words[1:] if len(words) > 1 and words[0].lower() in _DETERMINERS else words


def _stems(words: Sequence[str]) -> list[str]:
    return [text.stem(word) for word in words]


def _is_same_noun(one: str, other: str) -> bool:
    return one == other or (one.endswith("s") != other.endswith("s") and text.stem(one) == text.stem(other))
