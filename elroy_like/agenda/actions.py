"""Adding, changing, finishing and postponing items. Commands, the model's tools and MCP all come here."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from elroy_like import text
from elroy_like.agenda import body, descriptions, items, memory_links, schedule_fields
from elroy_like.agenda.items import Item
from elroy_like.agenda.schedule import SECOND, as_written, last_instant, utc
from elroy_like.agenda.schedule_fields import NewTime
from elroy_like.errors import ElroyError
from elroy_like.memory import projects
from elroy_like.memory.store import USER
from elroy_like.times import moments
from elroy_like.times.dates import Moment
from elroy_like.times.errors import TimeError
from elroy_like.vault import changes
from elroy_like.vault.changes import Change, Plan
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

_TITLE_SEARCHED = 300  # characters in which to look for words of related memories
_SUBJECT_WIDTH = 88  # for a commit subject's title and time together
_MIN_TITLE_WIDTH = 40


@dataclass(frozen=True)
class ItemChange:
    item: Item  # as it is now
    receipt: Receipt
    due: Moment | None  # the item's next occurrence


def add(
    space: Workspace,
    words: str,
    at: str = "",
    every: str = "",
    when: str = "",
    steps: Sequence[str] = (),
    rests_on: Sequence[str] = (),
    sources: Sequence[str] = (),
    by: str = USER,
    guess: bool = False,
    project: str | None = None,
) -> ItemChange:
    """Add an item. `at` and `every` are the user's words; `rests_on` adds refs of memories to those found by title.

    With `guess`, an unclear time gets its likeliest meaning instead of a refusal. The receipt shows the result.
    """
    if not words.strip():
        raise ElroyError("There is nothing to be reminded of. Give the words.")
    content = body.compose(words)
    for step in filter(str.strip, steps):
        content = body.add_step(content, step)
    title = words.strip().partition("\n")[0]
    refs = list(dict.fromkeys([*rests_on, *memory_links.suggest(space, title[:_TITLE_SEARCHED])]))
    fields = {
        "status": "open",
        **schedule_fields.for_new_item(space, at, every, by, guess),
        "when": body.one_line(when) or None,
        **projects.fields_for(project),
    }
    plan = changes.create("agenda", content, space.now(), {**fields, "rests_on": refs, "sources": list(sources)})
    return _save(space, "remind", "Remind" if at or every or when else "Add goal", plan, by)


def finish(space: Workspace, item: Item, cancel: bool = False, by: str = USER) -> ItemChange:
    """Mark an item done or cancelled. Done moves a repeating item past all missed dates; cancelling ends the series."""
    require_open(item)
    now, schedule = space.now(), item.schedule
    fields: dict[str, Any] = {"status": "cancelled" if cancel else "done", "snoozed_until": None}
    content = None
    first = item.current(now) if item.is_event else next(item.unfinished(), None)
    if schedule and schedule.after_done and not cancel:
        if following := schedule_fields.after_done(item, schedule, schedule.after_done, now):
            fields, content = {"snoozed_until": None, **following}, _unticked(item)
    elif schedule and schedule.repeats and first and not cancel:
        through = max(first, schedule.latest(now) or first, key=schedule.instant)
        fields["done_through"] = as_written(through, item.zone)
        if not item.note.get("due"):  # the rule counted from the file's date, which this write changes
            fields["due"] = as_written(schedule.first, item.zone)
        if any(schedule.starts(last_instant(through, item.zone) + SECOND)):
            del fields["status"]
            content = _unticked(item)
    plan = changes.revise(space.vault.root, item.note, space.now(), fields, content)
    return _save(space, "done", "Cancel" if cancel else "Done", plan, by)


def snooze(space: Workspace, item: Item, until: str, by: str = USER, guess: bool = False) -> ItemChange:
    """Put an item off until a time given in the user's words."""
    require_open(item)
    now = space.now()
    moment = moments.resolve(until, now, guess)
    first = item.current(now) if item.is_event and not item.snoozed_until else next(item.unfinished(), None)
    if isinstance(first, datetime) and not isinstance(moment, datetime):  # "tomorrow" keeps the time of day
        moment = datetime.combine(moment, first.astimezone(now.tzinfo).timetz())
    if utc(moment, item.zone) <= now:
        asked = descriptions.absolute(moment, space.settings.zone)
        raise TimeError(f"{asked} is in the past or has begun. Give a later time.")
    if first and last_instant(moment, item.zone) < utc(first, item.zone):
        due = descriptions.absolute(first, space.settings.zone)
        raise TimeError(f"It is not due until {due}. Give a later time, or change it with: elroy-like edit {item.id}")
    # The time is stored with its offset: "in an hour" must not move when the user travels.
    plan = changes.revise(space.vault.root, item.note, space.now(), {"snoozed_until": moment})
    return _save(space, "snooze", "Snooze", plan, by)


def change(
    space: Workspace,
    item: Item,
    title: str = "",
    new_time: NewTime | None = None,
    when: str = "",
    by: str = USER,
    guess: bool = False,
) -> ItemChange:
    """Reword or reschedule an item. This counts as checking it, so its links to changed memories are renewed."""
    items.require_sound(item)
    fields: dict[str, Any] = {"when": body.one_line(when)} if when.strip() else {}
    if new_time:
        fields |= {"status": "open", "done_through": None, "snoozed_until": None}
        fields |= schedule_fields.for_changed_item(space, item, new_time, by, guess)
    content = None
    if title.strip() and item.note.get("title"):
        fields["title"] = body.one_line(title)
    elif title.strip():
        content = body.retitle(item.note.body, title)
    outdated = memory_links.changed(space, [item.note]).get(item.id, [])
    if not (fields or content or outdated):
        raise ElroyError("There is nothing to change. Give a title or a time.")
    if outdated:
        kept = [ref for ref in item.note.get_list("rests_on") if NoteRef(ref).note_id not in outdated]
        fields["rests_on"] = list(dict.fromkeys([*kept, *memory_links.suggest(space, title or item.title)])) or None
    plan = changes.revise(space.vault.root, item.note, space.now(), fields, content)
    return _save(space, "update", "Change", plan, by)


def progress(
    space: Workspace,
    item: Item,
    done: Sequence[str] = (),
    steps: Sequence[str] = (),
    update: str = "",
    decision: str = "",
    by: str = USER,
) -> ItemChange:
    """Tick steps, add steps, and note an update or a decision under today's date."""
    items.require_sound(item)
    content = item.note.body
    for step in filter(str.strip, steps):
        content = body.add_step(content, step)
    for wanted in done:
        content = body.tick(content, body.find_step(content, wanted))
    for section, words in ((body.UPDATES, update), (body.DECISIONS, decision)):
        if words.strip():
            content = body.add_entry(content, section, space.today(), words)
    if content == item.note.body:
        raise ElroyError("The item already says that, so nothing was changed.")
    plan = changes.revise(space.vault.root, item.note, space.now(), {}, content)
    listed = body.read(content).steps
    tally = f" ({sum(step.done for step in listed)}/{len(listed)} steps)" if listed else ""
    return _save(space, "update", "Progress", plan, by, tally)


def _unticked(item: Item) -> str | None:
    """The body with its checklist started afresh, or None if it has none."""
    steps = body.read(item.note.body).steps
    return body.tick(item.note.body, *steps, done=False) if steps else None


def require_open(item: Item) -> None:
    items.require_sound(item)
    if not item.is_open:
        raise ElroyError(f"That item is already {item.note.status}. Reopen it with: elroy-like edit {item.id}")


def _save(space: Workspace, operation: str, verb: str, plan: Plan, by: str, detail: str = "") -> ItemChange:
    """Commit a plan. The subject names the item's time, so every receipt shows how the user's words were read."""
    item = items.of(plan.note, space.settings.zone)
    items.require_sound(item)
    due = item.current(space.now()) if item.is_open else None
    shown = due or item.snoozed_until
    if shown and item.is_open and not detail:
        lead = {"done": "next ", "snooze": "until "}.get(operation, "")
        ends = item.schedule.ends(shown) if item.schedule and not lead else None
        detail = f" — {lead}{descriptions.start_and_end(shown, ends, space.settings.zone)}"
    subject = f"{verb}: {text.shorten(item.title, max(_MIN_TITLE_WIDTH, _SUBJECT_WIDTH - len(detail)))}{detail}"
    return ItemChange(item, space.apply(Change(operation, subject, plan.edits, by)), due)
