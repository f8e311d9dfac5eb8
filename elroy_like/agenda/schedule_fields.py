"""The header fields that say when an item happens: for a new item, a changed one, and one that was just done."""

from dataclasses import astuple, dataclass, replace
from datetime import datetime
from typing import Any

from elroy_like import clock
from elroy_like.agenda import descriptions
from elroy_like.agenda.items import Item
from elroy_like.agenda.schedule import Schedule, as_written, in_zone, utc
from elroy_like.memory.store import USER
from elroy_like.times import dates, grammar, moments, ranges, timing
from elroy_like.times.dates import Moment
from elroy_like.times.errors import TimeError
from elroy_like.times.parts import Span
from elroy_like.times.rules import Rule
from elroy_like.times.timing import Timing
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


def for_changed_item(space: Workspace, item: Item, new: NewTime, by: str, guess: bool) -> dict[str, Any]:
    """The fields for a new time, repetition or length. What the words do not give stays as it is."""
    at = new.at if new.at.strip() and not timing.is_shift(new.at) else _shifted(space, item, new)
    fields = _rescheduled(space, item, at, new.every, by, guess) if at or new.every.strip() else {}
    if words := new.lasts.strip() or new.ends_at.strip() or new.longer_by.strip():
        zone = clock.zone_named(fields["timezone"]) if fields.get("timezone") else item.zone
        start = in_zone(fields["due"], zone) if "due" in fields else _schedule_of(item).first
        with moments.within_the_calendar(words):
            if new.lasts.strip():
                ends = ranges.after(start, timing.span(new.lasts))
            elif new.ends_at.strip():
                ends = ranges.end_of(start, grammar.read(new.ends_at).without("is_deadline"), space.now(), guess)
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
    current = item.current(now)
    keeps_rule = not every.strip() and not timing.is_repeating(at)
    if old and keeps_rule and (old.after_done or len(old.rules) == 1):
        every = str(old.after_done or old.rules[0])
    if every.strip().lower() in _NO_REPETITION:
        every = ""
    if not (at.strip() or every):
        return {"repeat": None, "repeat_from": None} | (_moved(item, old, current) if old and current else {})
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
    return fields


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
    return {**_moved(item, schedule, due), "repeat": str(rest), "repeat_from": "done", "done_through": None}


def _moved(item: Item, schedule: Schedule, due: Moment) -> dict[str, Any]:
    ends = schedule.ends(due)
    return {"due": as_written(due, item.zone), "ends": ends and as_written(ends, item.zone)}


def _fields(space: Workspace, found: Timing, typed: str, by: str) -> dict[str, Any]:
    due, ends = found.first, found.ends
    if moments.is_past(ends or due, space.now()):
        if by != USER:  # a model that names a past date has mistaken the year
            raise moments.past_error(typed, due)
        consequence = "" if ends else ", so the item is overdue"
        space.reporter.notice(f"{descriptions.absolute(due, space.settings.zone)} is in the past{consequence}.")
    if found.rule and not found.after_done and (warning := _skipped_dates(found.rule, due)):
        space.reporter.notice(warning)
    zone = due.tzinfo if isinstance(due, datetime) else None
    fields = {
        "due": as_written(due, zone) if zone else due,
        "timezone": getattr(zone, "key", None),
        "repeat": found.rule and str(found.rule),
        "repeat_from": "done" if found.after_done else None,
    }
    return fields | ({"type": "event", "ends": as_written(ends, zone) if zone else ends} if ends else {})


def _skipped_dates(rule: Rule, first: Moment) -> str:
    """A warning for a rule that names a day which some months or years lack."""
    if rule.frequency == "YEARLY" and not rule.parts and (first.month, first.day) == (2, 29):
        return "Years without a 29 February are skipped."
    if rule.frequency in ("MONTHLY", "YEARLY") and rule.get("BYDAY").startswith("5"):
        return 'Months without a fifth such weekday are skipped. For all, say "the last".'
    if rule.frequency == "MONTHLY" and not rule.get("BYDAY"):
        latest = max(map(int, (rule.get("BYMONTHDAY") or str(first.day)).split(",")))
        if latest > 28:
            return f'Months without a day {latest} are skipped. For all, say "the last day of the month".'
    return ""
