"""Reading an agenda item's header into the schedule of its occurrences."""

import re
from dataclasses import replace
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import takewhile

from elroy_like import clock
from elroy_like.errors import ElroyError
from elroy_like.times import dates, rules
from elroy_like.times.dates import Moment
from elroy_like.times.rules import Rule
from elroy_like.vault.notes import Note
from elroy_like.vault.schedule import Schedule, in_zone, last_instant, utc

MAX_RULES = 10
_NEVER = ("", "none", "never", "no", "false", "once")  # values of `repeat` that mean no repetition


def read(note: Note, home: tzinfo) -> tuple[Schedule | None, tzinfo]:
    """The item's schedule, if it has a date, and the zone of its times. A ValueError says what cannot be read."""
    due, written_rules = moment_in(note, "due"), _rules(note)
    zone = _zone_named(note.get("timezone")) if note.get("timezone") else home
    if isinstance(due, datetime) and due.tzinfo and not note.get("timezone"):
        # An offset that is the user's own stands for their zone, with its clock changes.
        zone = home if due.astimezone(home).utcoffset() == due.utcoffset() else due.tzinfo
    first = due or (note.day if written_rules else None)
    schedule = _schedule(note, first, written_rules, zone, home) if first else None
    return schedule, schedule.zone if schedule else zone


def happens_between(note: Note, first: date, last: date, home: tzinfo) -> bool:
    """Whether an occurrence falls on one of these days. That of a damaged item does not."""
    start, end = utc(max(first, date(1000, 1, 1)), home), last_instant(min(last, date(9000, 1, 1)), home)
    try:
        schedule, _ = read(note, home)
        if not schedule:
            return False
        begun = takewhile(lambda at: schedule.instant(at) <= end, schedule.starts(start - schedule.length))
        return any(schedule.instant(at) >= start or schedule.end_of(at) > start for at in begun)
    except (ValueError, OverflowError, ElroyError):
        return False


@lru_cache(maxsize=1024)
def _zone_named(name: str) -> tzinfo:
    """The zone for a name such as Europe/Berlin, or for an offset such as UTC+2."""
    if match := re.fullmatch(r"(?:UTC|GMT)? ?([+-])([01]?\d)(?::?([0-5]\d))?", name.upper()):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    return clock.zone_named(name)


def _schedule(note: Note, first: Moment, written: list[str], zone: tzinfo, home: tzinfo) -> Schedule:
    if not (written or note.fields.keys() & {"also", "except", "ends"}):  # most items
        return Schedule(in_zone(first, zone), zone if isinstance(first, datetime) else home)
    parsed: list[Rule] = []
    ends = moment_in(note, "ends")
    if (repeat_from := note.get("repeat_from").lower()) not in ("", "due", "done"):
        raise ValueError("repeat_from: write done, or due")
    after_done = repeat_from == "done"
    for written_rule in written:
        try:
            if rules.is_rule(written_rule) and note.get("due"):  # an RRULE needs no slow grammar of times
                parsed.append(rules.parse(written_rule))
                continue
            from elroy_like.times import timing

            found = timing.from_header(written_rule, first, zone, is_anchored=bool(note.get("due")))
        except (ValueError, ElroyError) as error:
            raise ValueError(f"repeat: {error}") from None
        first, ends, after_done = found.first, ends or found.ends, after_done or found.after_done
        if found.rule:
            parsed.append(found.rule)
    if not isinstance(first, datetime) and any(rule.is_hourly_or_minutely or rule.get("BYHOUR") for rule in parsed):
        first = datetime.combine(first, time())
    also, skipped = ([in_zone(moment, zone) for moment in moments_in(note, key)] for key in ("also", "except"))
    if not isinstance(first, datetime):  # a day is the user's own day, wherever they are
        parsed = [replace(rule, until=rule.until and dates.day_of(rule.until)) for rule in parsed]
        zone, skipped = home, [dates.day_of(moment) for moment in skipped]
    first = in_zone(first, zone)
    if not (note.get("uid") or after_done):  # A calendar's own rule means what RFC 5545 says.
        parsed = [rule.falling_back(first) for rule in parsed]
    schedule = Schedule(first, zone, tuple(parsed), tuple(also), tuple(skipped))
    if after_done and parsed:
        if len(parsed) > 1:
            raise ValueError("repeat_from: an item that repeats from when it is done can have one rule")
        schedule = replace(schedule, rules=(), after_done=parsed[0])
    if ends:
        end = schedule.wall_time(ends if isinstance(ends, datetime) else ends + timedelta(1))
        schedule = replace(schedule, length=max(timedelta(), end - schedule.wall_time(first)))
    for rule in parsed:
        # Any other rule always has a next date, and looking for it would cost time for every item.
        can_be_empty = rule.get("BYMONTH") or rule.get("BYSETPOS") or (rule.parts and rule.interval > 1)
        if can_be_empty and not any(replace(rule, until=None).expand(schedule.wall_time(first), zone)):
            raise ValueError(f"repeat: no date fits {rule}")
    return schedule


def _rules(note: Note) -> list[str]:
    if not (value := note.fields.get("repeat")):
        return []
    if isinstance(value, dict):
        raise ValueError("repeat: write the rule on one line, such as FREQ=WEEKLY;BYDAY=MO")
    written = note.get_list("repeat") if isinstance(value, list) else [note.get("repeat")]
    if not all("FREQ" in rule.upper() for rule in written):  # YAML splits [FREQ=WEEKLY;BYDAY=MO,WE] at its comma
        written = [",".join(written)]
    if len(written) > MAX_RULES:
        raise ValueError(f"repeat: an item can have {MAX_RULES} rules at most")
    return [rule for rule in written if rule.lower() not in _NEVER]


def moment_in(note: Note, key: str) -> Moment | None:
    if not note.fields.get(key):
        return None
    if "," not in note.fields[key] and (moment := note.get_date(key)):
        return moment
    found = moments_in(note, key)
    if len(found) > 1:
        raise ValueError(f"{key}: give one date")
    return found[0] if found else None


def moments_in(note: Note, key: str) -> list[Moment]:
    if not note.fields.get(key):
        return []
    try:
        if isinstance(note.fields[key], dict):
            raise ValueError("write a date such as 2027-03-22 or 2027-03-22T08:00")
        return [dates.parse(value) for value in note.get_list(key)]
    except ValueError as error:
        if whole := note.get_date(key):  # "March 29, 2027" is not a list
            return [whole]
        raise ValueError(f"{key}: {error}") from None
