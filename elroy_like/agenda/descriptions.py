"""Times and rules in words, always in the user's own zone."""

import calendar
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from elroy_like import text
from elroy_like.times import dates
from elroy_like.times.dates import Moment
from elroy_like.times.rules import WEEKDAYS, Rule
from elroy_like.vault.schedule import Schedule, in_zone

NEAR_DAYS = {0: "today", 1: "tomorrow", -1: "yesterday"}  # by the days from today


def absolute(moment: Moment, zone: tzinfo) -> str:
    local = in_zone(moment, zone)
    return f"{day(local)} {local:%H:%M %Z}" if isinstance(local, datetime) else day(local)


def start_and_end(start: Moment, ends: Moment | None, zone: tzinfo) -> str:
    """An occurrence's start in full, and its end if it has one."""
    if not ends:
        return absolute(start, zone)
    first, last = in_zone(start, zone), _shown_end(ends, zone)
    if isinstance(first, datetime) and isinstance(last, datetime) and first.date() == last.date():
        return f"{day(first)} {first:%H:%M} to {last:%H:%M %Z}"
    return f"{absolute(first, zone)} to {absolute(last, zone)}"


def until(start: Moment, ends: Moment, now: datetime) -> str:
    """An occurrence's end, as in "until 17:00", for when its start is already on the screen."""
    zone = now.tzinfo or UTC
    last = _shown_end(ends, zone)
    is_same_day = isinstance(last, datetime) and last.date() == dates.day_of(in_zone(start, zone))
    return f"until {last:%H:%M}" if is_same_day else f"until {relative(last, now)}"


def _shown_end(ends: Moment, zone: tzinfo) -> Moment:
    """An end in the user's zone. An end at midnight is given as the day before."""
    last = in_zone(ends, zone)
    return last.date() - timedelta(1) if isinstance(last, datetime) and last.time() == time() else last


def day(moment: date) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y}"


def relative(moment: Moment, now: datetime) -> str:
    """A moment as briefly as is clear at `now`: "tomorrow 09:00", or a date without the current year."""
    local = in_zone(moment, now.tzinfo) if now.tzinfo else moment
    named = NEAR_DAYS.get((dates.day_of(local) - now.date()).days)
    written = named or day(local).removesuffix(f" {now.year}")
    return f"{written} {local:%H:%M}" if isinstance(local, datetime) else written


def repetition(schedule: Schedule) -> str:
    if schedule.after_done:
        return f"{_rule(schedule.after_done)} after it is done"
    return "; ".join(map(_rule, schedule.rules)) or ("on several dates" if schedule.also else "")


def situation(cue: str) -> str:
    """An item's cue as a clause that starts with "when" or a word like it. A single word is a topic."""
    if len(cue.split()) == 1 and not text.is_unspaced(cue):
        return f"when “{cue}” comes up"
    return cue if re.match(r"(?:when(?:ever)?|if|(?:the )?next time)\b", cue, re.IGNORECASE) else f"when {cue}"


def _rule(rule: Rule) -> str:
    words = f"every {rule.unit}" if rule.interval == 1 else f"every {rule.interval} {rule.unit}s"
    for name, value in rule.parts:
        if name == "BYDAY":
            words += " on " + ("weekdays" if value == "MO,TU,WE,TH,FR" else ", ".join(map(_weekday, value.split(","))))
        elif name == "BYMONTHDAY":
            days = ", ".join(_ordinal(int(number)) for number in value.split(","))
            words += f" on the {days} day" if "-" in value else f" on the {days}"
        elif name == "BYMONTH":
            words += " in " + ", ".join(calendar.month_abbr[int(number)] for number in value.split(","))
        elif name == "BYHOUR" and rule.frequency == "DAILY" and rule.get("BYMINUTE"):
            words += f" at {' and '.join(_times(rule))}"
        elif name != "WKST" and not (name in ("BYMINUTE", "BYSETPOS") and " at " in words):
            return str(rule)
    if rule.count:
        words += f", {text.counted(rule.count, 'time')}"
    return f"{words} until {day(rule.until)}" if rule.until else words


def _times(rule: Rule) -> list[str]:
    hours, minutes = (sorted(map(int, rule.get(name).split(","))) for name in ("BYHOUR", "BYMINUTE"))
    times, places = [f"{hour:02}:{minute:02}" for hour in hours for minute in minutes], rule.get("BYSETPOS").split(",")
    return [each for place, each in enumerate(times, 1) if places == [""] or str(place) in places]


def alarms(minutes: Sequence[int]) -> str:
    """Such as "rings 1 day and 15 minutes before too". It is empty for no alarms."""
    sizes = [
        next(pair for pair in ((1440, "day"), (60, "hour"), (1, "minute")) if not each % pair[0]) for each in minutes
    ]
    spans = [text.counted(each // size, unit) for each, (size, unit) in zip(minutes, sizes, strict=True)]
    return f"rings {' and '.join(spans)} before too" if spans else ""


def _weekday(code: str) -> str:
    position, weekday = code[:-2], code[-2:]  # as in 2MO, the second Monday
    name = calendar.day_abbr[WEEKDAYS.index(weekday)]
    return f"the {_ordinal(int(position))} {name}" if position else name


def _ordinal(number: int) -> str:
    if number < 0:
        return "last" if number == -1 else f"{_ordinal(-number)} last"
    suffix = {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}th" if number in (11, 12, 13) else f"{number}{suffix}"
