"""The agenda as an iCalendar file: events as VEVENT, and all else as VTODO."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

import icalendar

from elroy_like import text
from elroy_like.agenda import body, items
from elroy_like.agenda.calendars import entries
from elroy_like.agenda.items import Item
from elroy_like.times import dates
from elroy_like.times.dates import Moment
from elroy_like.vault.notes import UID_SUFFIX, Note
from elroy_like.vault.schedule import Schedule, in_zone, last_instant
from elroy_like.workspace import Workspace

PRODUCT = "-//elroy-like//agenda//EN"
VERSION = "X-ELROY-LIKE-VERSION"  # By it an import tells whether an item was edited in the vault since the export.
_TODO_STATUS = {"done": "COMPLETED", "cancelled": "CANCELLED"}
_ZONE_YEARS_AHEAD = 30  # how far past the latest start the file defines its time zones


def export(space: Workspace) -> bytes:
    """The whole agenda as a calendar. A damaged item gets a warning, and goes in with as much as could be read."""
    among = [items.of(note, space.settings.zone) for note in space.catalogue.notes("agenda")]
    space.catalogue.warn({item.note.path: item.problem for item in among if item.problem})
    return calendar_of(among, space.now())


def calendar_of(among: Sequence[Item], now: datetime) -> bytes:
    calendar = icalendar.Calendar()
    calendar.add("VERSION", "2.0")
    calendar.add("PRODID", PRODUCT)
    among = [item for item in among if not (item.is_event and item.note.status == "cancelled")]
    masters: dict[str, Item] = {}
    for item in sorted(among, key=lambda item: len(item.note.path)):
        if not item.note.get("recurrence_id"):
            masters.setdefault(own_uid(item.note), item)
    replaced = {item.id: moment for item in among if (moment := _replaced(item, masters.get(item.note.get("uid"))))}
    changed: dict[str, list[Moment]] = {}
    for item in among:
        if item.id in replaced:
            changed.setdefault(item.note.get("uid"), []).append(replaced[item.id])
    for item in among:
        uid = item.note.get("uid") if item.id in replaced else own_uid(item.note)
        if not item.note.get("recurrence_id") and masters[uid] is not item:  # a copy of an imported file
            uid = item.id + UID_SUFFIX
        component = _component(item, uid, () if item.id in replaced else changed.get(uid, ()), now)
        if item.id in replaced:
            component.add("RECURRENCE-ID", _written(replaced[item.id], masters[uid]))
        component.add(VERSION, version_of(item.note))
        calendar.add_component(component)
    years = [now.year, *(min(item.schedule.first.year, 2200) for item in among if item.schedule)]
    calendar.add_missing_timezones(date(max(1970, min(years) - 1), 1, 1), date(max(years) + _ZONE_YEARS_AHEAD, 1, 1))
    return bytes(calendar.to_ical())


def own_uid(note: Note) -> str:
    """The UID of an item that stands by itself in a calendar."""
    return "/".join(filter(None, (note.get("uid") or note.id + UID_SUFFIX, note.get("recurrence_id"))))


def version_of(note: Note) -> str:
    return note.digest[:8]


def sequence_of(note: Note) -> int:
    """The calendar's version number for an item, cut to nine digits so that it fits iCalendar's integers."""
    return int(note.get("sequence")[:9]) if note.get("sequence").isdecimal() else 0


def _replaced(item: Item, master: Item | None) -> Moment | None:
    """The occurrence of a series that this item stands in for."""
    named = item.note.get_date("recurrence_id")
    if not (named and master and master.schedule and item.schedule) or item.schedule.repeats:
        return None
    series, named = master.schedule, in_zone(named, master.zone)
    return named if named in series.skipped and series.repeats and not master.done_through else None


def _component(item: Item, uid: str, changed: Sequence[Moment], now: datetime) -> icalendar.Component:
    note = item.note
    component = icalendar.Event() if item.is_event and item.schedule else icalendar.Todo()
    values: dict[str, Any] = {
        "UID": uid,
        "DTSTAMP": now.astimezone(UTC),
        "SEQUENCE": sequence_of(note),
        "SUMMARY": item.title,
        "DESCRIPTION": note.body.removeprefix(f"# {item.title}").strip() if note.body != item.title else "",
        "LOCATION": note.get("location"),
        "URL": "".join(note.get("url").split()),
        "CATEGORIES": note.get_list("tags"),
        "X-ELROY-WHEN": body.one_line(item.cue),
        # RFC 5545 has no rule that counts from completion, so other programs get only the next date.
        "X-ELROY-REPEAT-AFTER-DONE": item.schedule and item.schedule.after_done and str(item.schedule.after_done),
        "STATUS": _TODO_STATUS.get(note.status, "NEEDS-ACTION") if component.name == "VTODO" else None,
    }
    for name, value in values.items():
        if value:
            component.add(name, text.printable(value) if isinstance(value, str) else value)
    if schedule := _remaining(item, now):
        skipped = tuple(moment for moment in schedule.skipped if moment not in changed)
        _add_times(component, item, replace(schedule, skipped=skipped))
        for minutes in item.alarms:
            alarm = icalendar.Alarm({"ACTION": "DISPLAY", "DESCRIPTION": icalendar.vText(text.printable(item.title))})
            alarm.add("TRIGGER", -timedelta(minutes=minutes), {"RELATED": "END"} if component.name == "VTODO" else {})
            component.add_component(alarm)
    return component


def _remaining(item: Item, now: datetime) -> Schedule | None:
    """The schedule to export. A to-do starts at what is left of it, since `done_through` and snoozes are ours alone."""
    schedule = item.schedule
    if schedule and not item.is_event and item.is_open:
        if not schedule.repeats:
            schedule = replace(schedule, first=item.current(now) or schedule.first)
        elif item.done_through and (following := next(item.unfinished(), None)):
            schedule = schedule.starting_at(schedule.instant(following))
    return entries.in_known_zone(schedule, now) if schedule and schedule.repeats else schedule


def _add_times(component: icalendar.Component, item: Item, schedule: Schedule) -> None:
    first, is_timed = schedule.first, isinstance(schedule.first, datetime)

    def written(moment: Moment) -> Moment:
        return _written(in_zone(dates.instant(moment, schedule.zone), schedule.zone) if is_timed else moment, item)

    if component.name == "VEVENT" or schedule.repeats:
        component.add("DTSTART", written(first))
    if component.name == "VTODO":
        component.add("DUE", written(first))
    elif schedule.length:
        component.add("DTEND", written(first + schedule.length))
    for rule in schedule.rules:
        until = rule.until
        if until and is_timed:  # RFC 5545 wants UNTIL of the same kind as the start
            last = last_instant(until, schedule.zone)
            until = schedule.wall_time(last) if _floats(item) else last
        component.add("RRULE", icalendar.vRecur.from_ical(str(replace(rule.standard(), until=until))))
    for moment in schedule.also:
        component.add("RDATE", written(moment))
    unskipped = replace(schedule, skipped=())
    for skipped in schedule.skipped:
        through = last_instant(skipped, schedule.zone)
        for moment in unskipped.between(schedule.instant(skipped), through):
            component.add("EXDATE", written(moment))


def _written(moment: Moment, item: Item) -> Moment:
    if not isinstance(moment, datetime):
        return moment
    if _floats(item):
        return moment.replace(tzinfo=None)
    return moment if hasattr(moment.tzinfo, "key") and not moment.fold else moment.astimezone(UTC)


def _floats(item: Item) -> bool:
    """Whether the item was imported with times that name no zone. The user's own items go out in the user's zone."""
    due = item.note.get_date("due")
    return bool(item.note.get("uid")) and not item.note.get("timezone") and isinstance(due, datetime) and not due.tzinfo
