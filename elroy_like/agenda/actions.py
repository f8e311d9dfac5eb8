"""Adding, changing, finishing and postponing items. Commands, the model's tools and MCP all come here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from elroy_like import text
from elroy_like.agenda import body, items, links, repeats, times, wording
from elroy_like.agenda.items import Item
from elroy_like.agenda.schedule import Moment, as_written, last_instant, utc
from elroy_like.errors import ElroyError
from elroy_like.memory.memories import USER, Author
from elroy_like.memory.workspace import Workspace
from elroy_like.vault import changes
from elroy_like.vault.changes import Change, Plan
from elroy_like.vault.writing import Receipt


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
) -> Changed:
    """`at` and `every` are the user's own words. `rests_on` holds memories' refs, beside those that code finds."""
    if not words.strip():
        raise ElroyError("There is nothing to be reminded of. Give the words.")
    content = body.compose(words)
    for step in filter(str.strip, steps):
        content = body.add_step(content, step)
    refs = list(dict.fromkeys([*rests_on, *links.suggest(space, words.strip().partition("\n")[0][:300])]))
    fields = {"status": "open", **_timing(space, at, every, by), "when": body.one_line(when) or None}
    plan = changes.create("agenda", content, space.now(), {**fields, "rests_on": refs, "sources": list(sources)})
    return _save(space, "remind", "Remind" if at or every or when else "Add goal", plan, by)


def finish(space: Workspace, item: Item, cancel: bool = False, by: Author = USER) -> Changed:
    """A repeating item moves on, past all that was missed. Cancelling ends the whole series."""
    require_open(item)
    now, schedule = space.now(), item.schedule
    fields: dict[str, Any] = {"status": "cancelled" if cancel else "done", "snoozed_until": None}
    content = None
    first = item.current(now) if item.is_event else next(item.unfinished(), None)
    if schedule and schedule.repeats and first and not cancel:
        through = max(first, schedule.latest(now) or first, key=schedule.instant)
        fields["done_through"] = as_written(through, item.zone)
        if not item.note.get("due"):  # it was anchored on the file's date, which this write changes
            fields["due"] = as_written(schedule.first, item.zone)
        if any(schedule.starts(last_instant(through, item.zone) + timedelta(seconds=1))):
            del fields["status"]
            for step in body.read(item.note.body).steps:  # a checklist starts afresh
                content = body.tick(content or item.note.body, step, done=False)
    return _revise(space, item, "done", "Cancel" if cancel else "Done", fields, content, by)


def snooze(space: Workspace, item: Item, until: str, by: Author = USER) -> Changed:
    require_open(item)
    now = space.now()
    moment = times.resolve(until, now)
    first = item.current(now) if item.is_event and not item.snoozed_until else next(item.unfinished(), None)
    if isinstance(first, datetime) and not isinstance(moment, datetime):  # "tomorrow" keeps the time of day
        moment = datetime.combine(moment, first.astimezone(now.tzinfo).timetz())
    if utc(moment, item.zone) <= now:
        raise ElroyError(
            f"{wording.absolute(moment, space.settings.zone)} is in the past or has begun. Give a later time."
        )
    if first and last_instant(moment, item.zone) < utc(first, item.zone):
        due = wording.absolute(first, space.settings.zone)
        raise ElroyError(f"It is not due until {due}. Give a later time, or change it with: elroy-like edit {item.id}")
    # With its offset: "in an hour" must not move when the user travels.
    return _revise(space, item, "snooze", "Snooze", {"snoozed_until": moment}, None, by)


def change(
    space: Workspace, item: Item, title: str = "", at: str = "", every: str = "", when: str = "", by: Author = USER
) -> Changed:
    """Reword or reschedule. Someone has looked at the item, so it is linked to the memories as they are now."""
    items.require_sound(item)
    fields: dict[str, Any] = {"when": body.one_line(when)} if when.strip() else {}
    if at.strip() or every.strip():
        fields |= {
            "status": "open",
            "done_through": None,
            "snoozed_until": None,
            **_retimed(space, item, at, every, by),
        }
    if title.strip() and item.note.get("title"):
        fields["title"] = body.one_line(title)
    content = body.retitle(item.note.body, title) if title.strip() and "title" not in fields else None
    fallen = links.changed(space, [item.note]).get(item.id, [])
    if not (fields or content or fallen):
        raise ElroyError("There is nothing to change. Give a title or a time.")
    if fallen:
        kept = [ref for ref in item.note.get_list("rests_on") if ref.partition("@")[0] not in fallen]
        fields["rests_on"] = list(dict.fromkeys([*kept, *links.suggest(space, title or item.title)])) or None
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


def _timing(space: Workspace, at: str, every: str, by: Author) -> dict[str, Any]:
    now, at, every = space.now(), at.strip(), every.strip()
    if not every and repeats.is_repeating(at):
        at, every = "", at
    if not (at or every):
        return {}
    rule, due = repeats.resolve(every, at, now) if every else (None, times.resolve(at, now))
    if times.is_past(due, now):
        if by != USER:  # a model that names a past date has mistaken the year
            raise times.past_error(at or every, due)
        space.reporter.notice(f"{wording.absolute(due, space.settings.zone)} is in the past, so the item is overdue.")
    days = (
        rule.get("BYMONTHDAY") or str(due.day) if rule and rule.frequency == "MONTHLY" and not rule.get("BYDAY") else ""
    )
    if days in ("29", "30", "31"):
        space.reporter.notice(f'Months without a day {days} are skipped. For all, say "the last day of the month".')
    zone = due.tzinfo if isinstance(due, datetime) else None
    return {
        "due": as_written(due, zone) if zone else due,
        "timezone": getattr(zone, "key", None),
        "repeat": rule and str(rule),
    }


def _retimed(space: Workspace, item: Item, at: str, every: str, by: Author) -> dict[str, Any]:
    """What the new words leave unsaid stays: the rule, the time of day, and the length."""
    old = item.schedule
    if old and len(old.rules) == 1 and not every.strip() and not repeats.is_repeating(at):
        every = str(old.rules[0])
    fields = _timing(space, at, "" if every.strip().lower() in ("never", "none") else every, by) or {"repeat": None}
    if old and "due" in fields:
        if isinstance(old.first, datetime) and not isinstance(fields["due"], datetime):
            kept = datetime.combine(fields["due"], old.first.timetz())
            fields |= {"due": as_written(kept, old.zone), "timezone": item.note.get("timezone") or None}
        if old.length:
            is_timed = isinstance(fields["due"], datetime)
            fields["ends"] = fields["due"] + (old.length if is_timed else max(old.length - timedelta(1), timedelta()))
    elif old and (current := item.current(space.now())):
        fields["due"] = as_written(current, item.zone)
    return fields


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
        detail = f" — {lead}{wording.absolute(shown, space.settings.zone)}"
    subject = f"{verb}: {text.shorten(item.title, 88 - len(detail))}{detail}"
    cites = (by.transcript,) if by.transcript else ()
    return Changed(item, space.apply(Change(operation, subject, plan.edits, by.actor, cites=cites)), due)
