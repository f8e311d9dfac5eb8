"""Times and rules in words, always in the user's own zone."""

import calendar
import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from elroy_like import text
from elroy_like.agenda.schedule import Moment, Schedule, in_zone
from elroy_like.times import dates
from elroy_like.times.rules import WEEKDAYS, Rule


def absolute(moment: Moment, zone: tzinfo) -> str:
    local = in_zone(moment, zone)
    return f"{day(local)} {local:%H:%M %Z}" if isinstance(local, datetime) else day(local)


def stretch(start: Moment, ends: Moment | None, zone: tzinfo) -> str:
    """The start, and the end if there is one."""
    if not ends:
        return absolute(start, zone)
    first, last = in_zone(start, zone), _last(ends, zone)
    if isinstance(first, datetime) and isinstance(last, datetime) and first.date() == last.date():
        return f"{day(first)} {first:%H:%M} to {last:%H:%M %Z}"
    return f"{absolute(first, zone)} to {absolute(last, zone)}"


def until(start: Moment, ends: Moment, now: datetime) -> str:
    """The end of something whose start is already on the screen."""
    zone = now.tzinfo or UTC
    last = _last(ends, zone)
    is_same_day = isinstance(last, datetime) and last.date() == dates.day_of(in_zone(start, zone))
    return f"until {last:%H:%M}" if is_same_day else f"until {near(last, now)}"


def _last(ends: Moment, zone: tzinfo) -> Moment:
    """What ends at midnight ends with the day before."""
    last = in_zone(ends, zone)
    return last.date() - timedelta(1) if isinstance(last, datetime) and last.time() == time() else last


def day(moment: date) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y}"


def near(moment: Moment, now: datetime) -> str:
    """As short as is clear beside `now`."""
    local = in_zone(moment, now.tzinfo) if now.tzinfo else moment
    named = {0: "today", 1: "tomorrow", -1: "yesterday"}.get((dates.day_of(local) - now.date()).days)
    written = named or day(local).removesuffix(f" {now.year}")
    return f"{written} {local:%H:%M}" if isinstance(local, datetime) else written


def repetition(schedule: Schedule) -> str:
    if schedule.after_done:
        return f"{_rule(schedule.after_done)} after it is done"
    return "; ".join(map(_rule, schedule.rules)) or ("on several dates" if schedule.also else "")


def situation(cue: str) -> str:
    """People and models often begin it with "when" themselves."""
    return cue if re.match(r"(?:when(?:ever)?|if|(?:the )?next time)\b", cue, re.IGNORECASE) else f"when {cue}"


def _rule(rule: Rule) -> str:
    words = f"every {rule.unit}" if rule.interval == 1 else f"every {rule.interval} {rule.unit}s"
    for name, value in rule.parts:
        if name == "BYDAY":
            words += " on " + ("weekdays" if value == "MO,TU,WE,TH,FR" else ", ".join(map(_weekday, value.split(","))))
        elif name == "BYMONTHDAY":
            words += (
                " on the " + ", ".join(_ordinal(int(number)) for number in value.split(",")) + " day" * ("-" in value)
            )
        elif name == "BYMONTH":
            words += " in " + ", ".join(calendar.month_abbr[int(number)] for number in value.split(","))
        elif name != "WKST":
            return str(rule)
    return (
        words
        + (f", {text.counted(rule.count, 'time')}" if rule.count else "")
        + (f" until {day(rule.until)}" if rule.until else "")
    )


def _weekday(code: str) -> str:
    name = calendar.day_abbr[WEEKDAYS.index(code[-2:])]
    return f"the {_ordinal(int(code[:-2]))} {name}" if code[:-2] else name


def _ordinal(number: int) -> str:
    if number < 0:
        return "last" if number == -1 else f"{_ordinal(-number)} last"
    return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
