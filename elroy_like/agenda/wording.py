"""Times and rules in words, always in the user's own zone."""

import calendar
import re
from datetime import date, datetime, tzinfo

from elroy_like import dates
from elroy_like.agenda.repeats import UNITS
from elroy_like.agenda.rules import WEEKDAYS, Rule
from elroy_like.agenda.schedule import Moment, Schedule, in_zone


def absolute(moment: Moment, zone: tzinfo) -> str:
    local = in_zone(moment, zone)
    return f"{day(local)} {local:%H:%M %Z}" if isinstance(local, datetime) else day(local)


def day(moment: date) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y}"


def near(moment: Moment, now: datetime) -> str:
    """As short as is clear beside `now`."""
    local = in_zone(moment, now.tzinfo) if now.tzinfo else moment
    named = {0: "today", 1: "tomorrow", -1: "yesterday"}.get((dates.day_of(local) - now.date()).days)
    written = named or day(local).removesuffix(f" {now.year}")
    return f"{written} {local:%H:%M}" if isinstance(local, datetime) else written


def repetition(schedule: Schedule) -> str:
    return "; ".join(map(_rule, schedule.rules)) or ("on several dates" if schedule.also else "")


def situation(cue: str) -> str:
    """People and models often begin it with "when" themselves."""
    return cue if re.match(r"(?:when(?:ever)?|if|(?:the )?next time)\b", cue, re.IGNORECASE) else f"when {cue}"


def _rule(rule: Rule) -> str:
    unit = next(name for name, frequency in UNITS.items() if frequency == rule.frequency)
    words = f"every {unit}" if rule.interval == 1 else f"every {rule.interval} {unit}s"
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
    return words + (f", {rule.count} times" if rule.count else "") + (f" until {day(rule.until)}" if rule.until else "")


def _weekday(code: str) -> str:
    name = calendar.day_abbr[WEEKDAYS.index(code[-2:])]
    return f"the {_ordinal(int(code[:-2]))} {name}" if code[:-2] else name


def _ordinal(number: int) -> str:
    if number < 0:
        return "last" if number == -1 else f"{_ordinal(-number)} last"
    return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
