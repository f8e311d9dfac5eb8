"""Adding, changing, finishing and postponing items. Commands, the model's tools and MCP all come here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from itertools import islice
from typing import Any

from elroy_like import text
from elroy_like.agenda import body, descriptions, items, listing, memory_links, occurrences, schedule_fields, tasks
from elroy_like.agenda.items import Item
from elroy_like.agenda.listing import Row
from elroy_like.agenda.schedule_fields import NewTime
from elroy_like.agenda.tasks import Task
from elroy_like.errors import ElroyError
from elroy_like.memory import projects
from elroy_like.memory.store import USER
from elroy_like.times import moments
from elroy_like.times.dates import Moment
from elroy_like.times.errors import TimeError
from elroy_like.vault import changes, notes
from elroy_like.vault.changes import Change, Edit, Plan
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.schedule import SECOND, Schedule, as_written, in_zone, last_instant, utc
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

_TITLE_SEARCHED = 300  # characters in which to look for words of related memories
_SUBJECT_WIDTH = 88  # for a commit subject's title and time together
_MIN_TITLE_WIDTH = 40
_OCCURRENCES_COMPARED, _COMPARED_WITHIN = 30, timedelta(31)  # of a new series, in the search for clashes
_OF_AN_OCCURRENCE = ("type", "timezone", "location", "url", "tags", "origin", "project", "project_id", "shared")


@dataclass(frozen=True)
class ItemChange:
    item: Item  # as it is now
    receipt: Receipt
    due: Moment | None  # the item's next occurrence, or the one that was moved
    occurrence: Moment | None = None  # the one that was changed, where the others were not
    clashes: Sequence[Row] = ()  # what else is on at its new time

    def clash_lines(self, zone: tzinfo) -> list[str]:
        timed = [(row, descriptions.start_and_end(row.due, row.ends, zone)) for row in self.clashes[:3] if row.due]
        return [f"That clashes with “{text.shorten(row.item.title)}”, {when}." for row, when in timed]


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
    alarms: Sequence[str] = (),
    is_event: bool = False,
) -> ItemChange:
    """Add an item. `at` and `every` are the user's words; `rests_on` adds refs of memories to those found by title.

    With `guess`, an unclear time gets its likeliest meaning instead of a refusal. The receipt shows the result.
    An event is over once its time has passed, where any other item is overdue. A range of time always makes one.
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
        "alarm_minutes": schedule_fields.alarm_minutes(alarms),
        **projects.fields_for(project),
    }
    if fields["alarm_minutes"] and "due" not in fields:
        raise ElroyError("An alarm rings before a time, and this has none. Give it a time too.")
    if is_event and "due" in fields and not fields["repeat_from"]:
        fields["type"] = "event"
    plan = changes.create("agenda", content, space.now(), {**fields, "rests_on": refs, "sources": list(sources)})
    return _save(space, "remind", "Remind" if at or every or when else "Add goal", plan, by, is_moved=True)


def finish(space: Workspace, item: Item, cancel: bool = False, by: str = USER, on: str = "") -> ItemChange:
    """Mark an item done or cancelled. Done moves a repeating item past all missed dates; cancelling ends the series.

    `on` names a day in the user's words, and then only that day's occurrence is finished or skipped.
    """
    require_open(item)
    now, schedule = space.now(), item.schedule
    meant = occurrences.meant(item, on, now, prefers_past=not cancel) if on.strip() else []
    if meant and schedule and schedule.repeats:
        return _finish_only(space, item, meant if cancel else meant[:1], cancel, by)
    if isinstance(item.note, Task):
        edit = tasks.with_status(space.vault.root, item.note, "cancelled" if cancel else "done")
        return _save_task(space, "done", "Cancel" if cancel else "Done", item.note, edit, by)
    cancel = cancel and not (meant and schedule and schedule.after_done)  # Skipped, it returns as if it were done.
    fields: dict[str, Any] = {"status": "cancelled" if cancel else "done", "snoozed_until": None}
    content = None
    first = _nearest_occurrence(item, now) if item.is_event else next(item.unfinished(), None)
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
    plan = changes.revise(space.vault.root, item.note, now, fields | ({} if cancel else {"done_at": now}), content)
    return _save(space, "done", "Cancel" if cancel else "Done", plan, by)


def _nearest_occurrence(item: Item, now: datetime) -> Moment | None:
    """An event's last or next open occurrence. "I went to choir", said the morning after, is not about next week's."""
    if not (schedule := item.schedule):
        return None
    latest = schedule.latest(now)
    around = islice(item.unfinished(schedule.instant(latest) if latest else now), 2)
    return min(around, key=lambda at: max(schedule.instant(at) - now, now - schedule.end_of(at)), default=None)


def _finish_only(space: Workspace, item: Item, meant: Sequence[Moment], cancel: bool, by: str) -> ItemChange:
    fields = occurrences.without(item, meant)
    if not cancel:
        fields["done_on"] = occurrences.listed(item, [*item.done_on, *meant])
    plan = changes.revise(space.vault.root, item.note, space.now(), fields)
    if not (item.is_event or any(items.of(plan.note, space.settings.zone).unfinished())):
        plan = changes.revise(space.vault.root, item.note, space.now(), fields | {"status": "done"})
    detail = f" — only {descriptions.absolute(meant[0], space.settings.zone)}"
    return replace(_save(space, "done", "Skip" if cancel else "Done", plan, by, detail), occurrence=meant[0])


def reopen(space: Workspace, item: Item, on: str = "", by: str = USER) -> ItemChange:
    """Open a closed item again. Of one that repeats, the occurrence `on` a day returns, or the last one done."""
    items.require_sound(item)
    if isinstance(item.note, Task) and not item.is_open:
        return _save_task(
            space, "update", "Reopen", item.note, tasks.with_status(space.vault.root, item.note, "open"), by
        )
    fields: dict[str, Any] = {"status": "open", "done_at": None}
    if on.strip() and item.schedule and item.schedule.repeats:
        fields |= occurrences.restored(item, on, space.now())
    elif item.schedule and item.done_through and item.note.status != "cancelled":
        last = item.schedule.latest(item.done_through)
        before = last and item.schedule.latest(item.schedule.instant(last) - SECOND)
        fields["done_through"] = before and as_written(before, item.zone)
    elif item.is_open:
        raise ElroyError(f"“{text.shorten(item.title)}” is open already.")
    return _save(space, "update", "Reopen", changes.revise(space.vault.root, item.note, space.now(), fields), by)


def snooze(space: Workspace, item: Item, until: str, by: str = USER, guess: bool = False) -> ItemChange:
    """Put an item off until a time given in the user's words."""
    require_open(item)
    now = space.now()
    moment = moments.resolve(until, now, guess)
    first = replace(item, snoozed_until=None).current(now)
    if isinstance(first, datetime) and not isinstance(moment, datetime):  # "tomorrow" keeps the time of day
        moment = datetime.combine(moment, first.astimezone(now.tzinfo).timetz())
    if utc(moment, item.zone) <= now:
        asked = descriptions.absolute(moment, space.settings.zone)
        raise TimeError(f"{asked} is in the past or has begun. Give a later time.")
    if first and last_instant(moment, item.zone) < utc(first, item.zone):
        due = descriptions.absolute(first, space.settings.zone)
        raise TimeError(f"It is not due until {due}. Give a later time, or move it with: elroy-like change {item.id}")
    if isinstance(item.note, Task):
        return change(space, item, new_time=NewTime(moment.isoformat()), by=by)
    if item.is_event and item.schedule and item.schedule.repeats:
        return change(space, item, new_time=NewTime(moment.isoformat()), by=by, on=occurrences.NEXT)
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
    alarms: Sequence[str] = (),
    on: str = "",
) -> ItemChange:
    """Reword or reschedule an item. This counts as checking it, so its links to changed memories are renewed.

    `alarms` take the place of those that it has. With `on`, only the occurrence on that day changes.
    """
    items.require_sound(item)
    if isinstance(item.note, Task):
        if title or when or alarms or not new_time or replace(new_time, at="", later_by="", earlier_by=""):
            raise ElroyError(f"That is a task in a note, so only its day can be changed here. Edit {item.note.path}.")
        due = schedule_fields.for_changed_item(space, item, new_time, by, guess)["due"]
        return _save_task(space, "update", "Change", item.note, tasks.with_due(space.vault.root, item.note, due), by)
    if (
        on.strip()
        and (occurrence := occurrences.the_one(item, on, space.now()))
        and item.schedule
        and item.schedule.repeats
    ):
        return _change_only(space, item, occurrence, title, new_time or NewTime(), alarms, by, guess)
    fields: dict[str, Any] = {"when": body.one_line(when)} if when.strip() else {}
    if new_time:
        fields |= {"status": "open", "done_through": None, "snoozed_until": None}
        fields |= schedule_fields.for_changed_item(space, item, new_time, by, guess)
    if alarms and not (item.schedule or "due" in fields):
        raise ElroyError("An alarm rings before a time, and this has none. Give it a time too.")
    if alarms:
        fields["alarm_minutes"] = schedule_fields.alarm_minutes(alarms)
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
    return _save(space, "update", "Change", plan, by, is_moved=bool(new_time))


def _change_only(
    space: Workspace,
    item: Item,
    old: Moment,
    title: str,
    new_time: NewTime,
    alarms: Sequence[str],
    by: str,
    guess: bool,
) -> ItemChange:
    """A new time stays in the series' file. With any other change, the occurrence becomes an item of its own."""
    if new_time.every.strip() or not (new_time or title.strip() or alarms):
        raise ElroyError("One occurrence can get a new time, title or alarm, but no repetition. Give one of those.")
    series, zone = occurrences.series_of(item), space.settings.zone
    alone = replace(
        item, schedule=Schedule(old, series.zone, length=series.length), done_through=None, snoozed_until=None
    )
    fields = {key: item.note.fields.get(key) for key in _OF_AN_OCCURRENCE} | {
        "status": "open",
        "alarm_minutes": list(item.alarms),
    }
    fields |= schedule_fields.placed(item, series, old) | schedule_fields.for_changed_item(
        space, alone, new_time, by, guess, old
    )
    if alarms:
        fields["alarm_minutes"] = schedule_fields.alarm_minutes(alarms)
    content = body.retitle(item.note.body, title if title.strip() else item.title)
    own = changes.create("agenda", content, space.now(), fields)
    new = items.of(own.note, zone).schedule or series
    is_alike = not (title.strip() or alarms) and new.length == series.length
    if is_alike and series.instant(new.first) == series.instant(old):
        raise ElroyError(f"That occurrence is on {descriptions.absolute(old, zone)} already, so nothing was changed.")
    within = occurrences.moved(item, old, in_zone(new.first, series.zone)) if is_alike else None
    plan = changes.revise(
        space.vault.root, item.note, space.now(), (within or occurrences.without(item, [old])) | {"snoozed_until": None}
    )
    plan = plan if within else Plan(own.note, (*own.edits, *plan.edits))
    when = descriptions.start_and_end(new.first, new.ends(new.first), zone)
    saved = _save(space, "update", "Change", plan, by, f" — {when}, only this once")
    return replace(saved, due=new.first, occurrence=old, clashes=listing.clashes(space, saved.item, [new.first]))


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
    if isinstance(item.note, Task):
        raise ElroyError(f"That is a task in a note, and has no steps of its own. Edit {item.note.path}.")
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
        raise ElroyError(f"That item is already {item.note.status}. Reopen it with: elroy-like done {item.id} --reopen")


def _save_task(space: Workspace, operation: str, verb: str, task: Task, edit: Edit, by: str) -> ItemChange:
    holder = replace(notes.parse(edit.path, edit.content or b"", task.modified), id=(task.holder or task).id)
    if task.holder and "🔁" in task.holder.body.split("\n")[task.line] and verb == "Done":
        space.reporter.notice(f"That task repeats, and its next one was not written. Add it in {task.path}.")
    changed = next(each for each in tasks.in_note(holder) if each.line == task.line)
    return _save(space, operation, verb, Plan(changed, (edit,)), by)


def _save(
    space: Workspace, operation: str, verb: str, plan: Plan, by: str, detail: str = "", is_moved: bool = False
) -> ItemChange:
    """Commit a plan. The subject names the item's time, so every receipt shows how the user's words were read."""
    item = items.of(plan.note, space.settings.zone)
    items.require_sound(item)
    due = item.current(space.now()) if item.is_open else None
    shown = due or item.snoozed_until
    if shown and item.is_open and not detail:
        lead = {"done": "next ", "snooze": "until "}.get(operation, "")
        ends = item.schedule.ends(shown) if item.schedule and not lead else None
        detail = f" — {lead}{descriptions.start_and_end(shown, ends, space.settings.zone)}"
        if not lead and item.schedule and (rule := descriptions.repetition(item.schedule)):
            detail += f", {rule}"
    subject = f"{verb}: {text.shorten(item.title, max(_MIN_TITLE_WIDTH, _SUBJECT_WIDTH - len(detail)))}{detail}"
    starts = list(islice(item.upcoming(space.now()), _OCCURRENCES_COMPARED)) if is_moved else []
    soon = [start for start in starts if utc(start, item.zone) - utc(starts[0], item.zone) <= _COMPARED_WITHIN]
    clashes = listing.clashes(space, item, soon)
    return ItemChange(item, space.apply(Change(operation, subject, plan.edits, by)), due, clashes=clashes)
