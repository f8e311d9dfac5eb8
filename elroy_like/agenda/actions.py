"""Adding, changing, finishing and postponing items. Commands, the model's tools and MCP all come here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from elroy_like import text
from elroy_like.agenda import body, descriptions, items, memory_links, schedule_fields
from elroy_like.agenda.items import Item
from elroy_like.agenda.schedule import Moment, as_written, last_instant, utc
from elroy_like.errors import ElroyError
from elroy_like.memory.store import USER, Author
from elroy_like.times import moments
from elroy_like.times.errors import TimeError
from elroy_like.vault import changes
from elroy_like.vault.changes import Change, Plan
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace


@dataclass(frozen=True)
class Changed:
    item: Item  # as it is now
    receipt: Receipt
    due: Moment | None  # when it comes up next


def add(
    space: Workspace,
    words: str,
    at: str = "",
    every: str = "",
    when: str = "",
    steps: Sequence[str] = (),
    rests_on: Sequence[str] = (),
    sources: Sequence[str] = (),
    by: Author = USER,
    guess: bool = False,
) -> Changed:
    """`at` and `every` are the user's own words. `rests_on` holds memories' refs, beside those that code finds.

    With `guess`, an unclear time gets its likeliest meaning instead of a refusal. The receipt shows the result.
    """
    if not words.strip():
        raise ElroyError("There is nothing to be reminded of. Give the words.")
    content = body.compose(words)
    for step in filter(str.strip, steps):
        content = body.add_step(content, step)
    refs = list(dict.fromkeys([*rests_on, *memory_links.suggest(space, words.strip().partition("\n")[0][:300])]))
    fields = {"status": "open", **schedule_fields.new(space, at, every, by, guess), "when": body.one_line(when) or None}
    plan = changes.create("agenda", content, space.now(), {**fields, "rests_on": refs, "sources": list(sources)})
    return _save(space, "remind", "Remind" if at or every or when else "Add goal", plan, by)


def finish(space: Workspace, item: Item, cancel: bool = False, by: Author = USER) -> Changed:
    """A repeating item moves on, past all that was missed. Cancelling ends the whole series."""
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
        if not item.note.get("due"):  # it was anchored on the file's date, which this write changes
            fields["due"] = as_written(schedule.first, item.zone)
        if any(schedule.starts(last_instant(through, item.zone) + timedelta(seconds=1))):
            del fields["status"]
            content = _unticked(item)
    return _revise(space, item, "done", "Cancel" if cancel else "Done", fields, content, by)


def snooze(space: Workspace, item: Item, until: str, by: Author = USER, guess: bool = False) -> Changed:
    require_open(item)
    now = space.now()
    moment = moments.resolve(until, now, guess)
    first = item.current(now) if item.is_event and not item.snoozed_until else next(item.unfinished(), None)
    if isinstance(first, datetime) and not isinstance(moment, datetime):  # "tomorrow" keeps the time of day
        moment = datetime.combine(moment, first.astimezone(now.tzinfo).timetz())
    if utc(moment, item.zone) <= now:
        raise TimeError(
            f"{descriptions.absolute(moment, space.settings.zone)} is in the past or has begun. Give a later time."
        )
    if first and last_instant(moment, item.zone) < utc(first, item.zone):
        due = descriptions.absolute(first, space.settings.zone)
        raise TimeError(f"It is not due until {due}. Give a later time, or change it with: elroy-like edit {item.id}")
    # With its offset: "in an hour" must not move when the user travels.
    return _revise(space, item, "snooze", "Snooze", {"snoozed_until": moment}, None, by)


def change(
    space: Workspace,
    item: Item,
    title: str = "",
    at: str = "",
    every: str = "",
    when: str = "",
    by: Author = USER,
    guess: bool = False,
) -> Changed:
    """Reword or reschedule. Someone has looked at the item, so it is linked to the memories as they are now."""
    items.require_sound(item)
    fields: dict[str, Any] = {"when": body.one_line(when)} if when.strip() else {}
    if at.strip() or every.strip():
        fields |= {
            "status": "open",
            "done_through": None,
            "snoozed_until": None,
            **schedule_fields.changed(space, item, at, every, by, guess),
        }
    if title.strip() and item.note.get("title"):
        fields["title"] = body.one_line(title)
    content = body.retitle(item.note.body, title) if title.strip() and "title" not in fields else None
    fallen = memory_links.changed(space, [item.note]).get(item.id, [])
    if not (fields or content or fallen):
        raise ElroyError("There is nothing to change. Give a title or a time.")
    if fallen:
        kept = [ref for ref in item.note.get_list("rests_on") if NoteRef(ref).note_id not in fallen]
        fields["rests_on"] = list(dict.fromkeys([*kept, *memory_links.suggest(space, title or item.title)])) or None
    return _revise(space, item, "update", "Change", fields, content, by)


def progress(
    space: Workspace,
    item: Item,
    done: Sequence[str] = (),
    steps: Sequence[str] = (),
    update: str = "",
    decision: str = "",
    by: Author = USER,
) -> Changed:
    """Tick steps, add steps, and note an update or a decision under today's date."""
    items.require_sound(item)
    content = item.note.body
    for step in filter(str.strip, steps):
        content = body.add_step(content, step)
    for wanted in done:
        content = body.tick(content, body.find_step(content, wanted))
    for section, words in ((body.UPDATES, update), (body.DECISIONS, decision)):
        content = body.add_entry(content, section, space.today(), words) if words.strip() else content
    if content == item.note.body:
        raise ElroyError("The item already says that, so nothing was changed.")
    plan = changes.revise(space.vault.root, item.note, space.now(), {}, content)
    listed = body.read(content).steps
    tally = f" ({sum(step.done for step in listed)}/{len(listed)} steps)" if listed else ""
    return _save(space, "update", "Progress", plan, by, tally)


def _unticked(item: Item) -> str | None:
    """The body with its checklist started afresh, or None if it has none."""
    content = None
    for step in body.read(item.note.body).steps:
        content = body.tick(content or item.note.body, step, done=False)
    return content


def require_open(item: Item) -> None:
    items.require_sound(item)
    if not item.is_open:
        raise ElroyError(f"That item is already {item.note.status}. Reopen it with: elroy-like edit {item.id}")


def _revise(
    space: Workspace, item: Item, operation: str, verb: str, fields: Mapping[str, Any], content: str | None, by: Author
) -> Changed:
    return _save(space, operation, verb, changes.revise(space.vault.root, item.note, space.now(), fields, content), by)


def _save(space: Workspace, operation: str, verb: str, plan: Plan, by: Author, detail: str = "") -> Changed:
    """The time is in the commit's subject, so every receipt shows what code made of the user's words."""
    item = items.of(plan.note, space.settings.zone)
    items.require_sound(item)
    due = item.current(space.now()) if item.is_open else None
    shown = due or (item.snoozed_until if item.is_open else None)
    if shown and not detail:
        lead = {"done": "next ", "snooze": "until "}.get(operation, "")
        ends = item.schedule.ends(shown) if item.schedule and not lead else None
        detail = f" — {lead}{descriptions.stretch(shown, ends, space.settings.zone)}"
    subject = f"{verb}: {text.shorten(item.title, max(40, 88 - len(detail)))}{detail}"
    cites = (by.transcript,) if by.transcript else ()
    return Changed(item, space.apply(Change(operation, subject, plan.edits, by.actor, cites=cites)), due)
