"""The header fields that say when an item happens: for a new item, a changed one, and one that was just done."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from elroy_like import clock
from elroy_like.agenda import descriptions, items
from elroy_like.agenda.items import Item
from elroy_like.memory.store import USER
from elroy_like.times import dates, finding, grammar, moments, periods, timing
from elroy_like.times.dates import Moment
from elroy_like.times.errors import TimeError
from elroy_like.times.parts import Span
from elroy_like.times.rules import Rule
from elroy_like.times.timing import Timing
from elroy_like.vault.schedule import Schedule, as_written, in_zone, utc
from elroy_like.workspace import Workspace

_NO_REPETITION = ("never", "none", "no", "once")


@dataclass(frozen=True)
class NewTime:
    """A change to when an item happens, in words."""

    at: str = ""
    every: str = ""
    later_by: str = ""
    earlier_by: str = ""
    lasts: str = ""
    ends_at: str = ""
    longer_by: str = ""

    def __bool__(self) -> bool:
        return any(words.strip() for words in astuple(self))


def for_new_item(space: Workspace, at: str, every: str, by: str, guess: bool) -> dict[str, Any]:
    """The fields for a time and a repetition in words. With `guess`, unclear words get their likeliest meaning."""
    if every.strip().lower() in _NO_REPETITION:
        every = ""
    if not (at.strip() or every.strip()):
        return {}
    return _fields(space, timing.resolve(at, every, space.now(), guess), at or every, by)


def for_changed_item(
    space: Workspace, item: Item, new: NewTime, by: str, guess: bool, near: Moment | None = None
) -> dict[str, Any]:
    """The fields for a new time, repetition or length. What the words do not give stays as it is.

    A bare weekday is that of the week of the occurrence `near`, if one is given and that day is still to come.
    """
    at = new.at if new.at.strip() and not timing.is_shift(new.at) else _shifted(space, item, new)
    at = timing.in_the_week_of(at, dates.day_of(near), space.now()) if near and at else at
    fields = _rescheduled(space, item, at, new.every, by, guess) if at or new.every.strip() else {}
    if words := new.lasts.strip() or new.ends_at.strip() or new.longer_by.strip():
        zone = clock.zone_named(fields["timezone"]) if fields.get("timezone") else item.zone
        start = in_zone(fields["due"], zone) if "due" in fields else _schedule_of(item).first
        with moments.within_the_calendar(words):
            if new.lasts.strip():
                ends = periods.end_after(start, timing.span(new.lasts))
            elif new.ends_at.strip():
                ends = periods.end_of(start, grammar.read(new.ends_at).without("is_deadline"), space.now(), guess)
            elif not (ends_now := _schedule_of(item).ends(start)):
                raise TimeError("That item has no end yet. Say how long it lasts.")
            else:
                ends = ends_now
            if new.longer_by.strip():
                ends = _moved_by(ends, timing.span(new.longer_by))
        if utc(ends, zone) < utc(start, zone):
            raise TimeError("That would end before it begins. Give a later end.")
        fields |= {"type": "event", "ends": as_written(ends, zone)}
    return fields


def _schedule_of(item: Item) -> Schedule:
    if not item.schedule:
        raise TimeError("That item has no time yet. Give it one first.")
    return item.schedule


def _shifted(space: Workspace, item: Item, new: NewTime) -> str:
    """The item's next start in ISO 8601, moved by the amount that the words give. Empty if they give none."""
    if not (words := new.earlier_by.strip() or new.later_by.strip() or new.at.strip()):
        return ""
    span = -timing.span(words) if new.earlier_by.strip() else timing.span(words)
    start = item.current(space.now()) or _schedule_of(item).first
    with moments.within_the_calendar(words):
        return _moved_by(start, span).isoformat()


def _moved_by(moment: Moment, span: Span) -> Moment:
    if isinstance(moment, datetime):
        return moments.moved(moment, span)
    if span.seconds:
        raise TimeError("That item has no time of day. Give it one first.")
    return moment + span.on_calendar


def _rescheduled(space: Workspace, item: Item, at: str, every: str, by: str, guess: bool) -> dict[str, Any]:
    old, now = item.schedule, space.now()
    plain = replace(item, schedule=replace(old, also=(), skipped=())) if old and old.rules else item
    current = plain.current(now)
    keeps_rule = not every.strip() and not timing.is_repeating(at)
    if old and keeps_rule and (old.after_done or len(old.rules) == 1):
        every = str(old.after_done or _for_another_day(old.rules[0], at, now))
    if every.strip().lower() in _NO_REPETITION:
        every = ""
    if not (at.strip() or every):
        single = dict.fromkeys(("repeat", "repeat_from", "also", "except", "done_on"))
        return single | (placed(item, old, following) if old and (following := item.current(now)) else {})
    former = in_zone(current, space.settings.zone) if current and keeps_rule else None
    found = timing.resolve(at, every, now, guess, former)
    if old and old.after_done and keeps_rule:
        found = replace(found, after_done=True)
    fields = _fields(space, found, at or every, by)
    if old and not found.ends:
        if isinstance(old.first, datetime) and not isinstance(found.first, datetime):
            kept = datetime.combine(found.first, old.first.timetz())
            fields |= {"due": as_written(kept, old.zone), "timezone": item.note.get("timezone") or None}
        if old.length:
            fields["ends"] = old.ends(fields["due"]) or fields["due"]
    if old and old.skipped and current and found.rule:
        fields["except"] = _still_skipped(item, old, current, fields, keeps_rule)
    return fields


def _for_another_day(rule: Rule, at: str, now: datetime) -> Rule:
    """A rule without the one weekday or date that it names, if the words name a day, from which it then counts."""
    names_day = moments.written_in_full(at, now) or any(phrase.parts.names_day for phrase in finding.find(f"on {at}"))
    day = rule.get("BYDAY" if rule.frequency == "WEEKLY" else "BYMONTHDAY")
    is_single = day.isalnum() and dict(rule.parts).keys() <= {"BYDAY", "BYMONTHDAY", "BYMONTH", "WKST"}
    return replace(rule, parts=()) if names_day and is_single else rule


def _still_skipped(item: Item, old: Schedule, current: Moment, fields: dict[str, Any], keeps_rule: bool) -> list[str]:
    """The skipped occurrences of a series that is moved: those of the same weeks, or with a new rule, the same days."""
    due = fields["due"]
    days = (dates.day_of(due) - dates.day_of(current)).days if keeps_rule else 0
    if old.rules and old.rules[0].frequency == "WEEKLY":
        days = due.weekday() - current.weekday() if keeps_rule else 0
    moved = {dates.day_of(in_zone(at, old.zone)) + timedelta(days) for at in old.skipped}
    return sorted(
        (datetime.combine(day, due.time()) if isinstance(due, datetime) else day).isoformat() for day in moved
    )


def after_done(item: Item, schedule: Schedule, rule: Rule, now: datetime) -> dict[str, Any]:
    """The fields for the next date of an item that repeats from when it is done. Empty if the rule has run out."""
    done = now.astimezone(schedule.zone)
    due: Moment = moments.moved(done.replace(second=0), Span.of(rule.interval, rule.unit))
    if not rule.is_hourly_or_minutely:
        day = dates.day_of(due)
        due = datetime.combine(day, schedule.first.timetz()) if isinstance(schedule.first, datetime) else day
    if rule.count == 1 or schedule.wall_time(due) > rule.last_wall_time(schedule.zone):
        return {}
    rest = replace(rule, count=rule.count and rule.count - 1)
    return {**placed(item, schedule, due), "repeat": str(rest), "repeat_from": "done", "done_through": None}


def placed(item: Item, schedule: Schedule, due: Moment) -> dict[str, Any]:
    """The start and end of one of the item's occurrences."""
    ends = schedule.ends(due)
    return {"due": as_written(due, item.zone), "ends": ends and as_written(ends, item.zone)}


def _fields(space: Workspace, found: Timing, typed: str, by: str) -> dict[str, Any]:
    due, ends = found.first, found.ends
    if moments.is_past(ends or due, space.now()):
        if by != USER:  # a model that names a past date has mistaken the year
            raise moments.past_error(typed, due)
        consequence = "" if ends else ", so the item is overdue"
        space.reporter.notice(f"{descriptions.absolute(due, space.settings.zone)} is in the past{consequence}.")
    if found.rule and re.search(r"(?<!\d)5[A-Z]", found.rule.get("BYDAY")):
        space.reporter.notice('Months without a fifth such day are skipped. For all of them, say "last".')
    zone = due.tzinfo if isinstance(due, datetime) else None
    fields = {
        "due": as_written(due, zone) if zone else due,
        "timezone": getattr(zone, "key", None),
        "repeat": found.rule and str(found.rule),
        "repeat_from": "done" if found.after_done else None,
    }
    return fields | ({"type": "event", "ends": as_written(ends, zone) if zone else ends} if ends else {})


def alarm_minutes(spans: Sequence[str]) -> list[int] | None:
    """The `alarm_minutes` for spans such as "15m" and "a day before". The word "none" gives none."""
    found = set()
    for words in (re.sub(r"\s+(?:before|early|earlier|ahead)$", "", span.strip()) for span in spans):
        if words.lower() not in _NO_REPETITION:
            span = timing.span(f"{words} minutes" if words.isdecimal() else words)
            found.add((span.months * 30 + span.days) * 24 * 60 + span.seconds // 60)
    if len(found) > items.MAX_ALARMS or not all(0 < minutes <= items.MAX_ALARM_MINUTES for minutes in found):
        raise TimeError(f"An item takes up to {items.MAX_ALARMS} alarms, each from a minute to a year before it.")
    return sorted(found, reverse=True) or None
