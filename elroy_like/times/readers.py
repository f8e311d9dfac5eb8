"""The functions that turn the tokens matched by a form into fields of `Parts`.

Each takes the groups of its form's pattern as strings, where a group that did not match is empty. One that returns None
declines the match. A number's token starts with "#" if it was spelled out.
"""

import re
from functools import reduce
from operator import add
from typing import Any

from elroy_like.times.parts import LAST, LENGTHS, WORKDAYS, Clock, Span
from elroy_like.times.vocabulary import MONTHS, PARTS_OF_DAY, SEASONS, STEPS, WEEKDAYS

Fields = dict[str, Any]
PERIODS = ("weekend", "week", "month", "quarter", "year")
_FEW = 3
_FRACTIONS_OF_AN_HOUR = {"half": 30, "quarter": 15}
_FIRST_MONTHS = dict(zip(SEASONS, (3, 6, 9, 12), strict=True))
_MULTIPLES = {"fortnight": ("week", 2), "quarter": ("month", 3), "decade": ("year", 10)}


def number(token: str) -> int:
    return int(re.sub(r"\D", "", token))


def span(tokens: str) -> Span:
    """A length of time such as "2 hour and a half". A unit with no number before it counts once."""
    amounts: list[tuple[float, str]] = []
    count: float | None = None
    for token in tokens.split():
        if token in LENGTHS:
            amounts.append((1 if count is None else count, token))
            count = None
        elif token == "half":
            count = (count or 0) + 0.5
        elif token == "quarter":
            count = max(count or 0, 1) * 0.25
        elif token not in ("a", "and", "of"):
            count = _FEW if token == "few" else float(token.lstrip("#"))
    if count:  # the half in "an hour and a half" takes the unit before it
        _, last_unit = amounts[-1]
        amounts.append((count, last_unit))
    return reduce(add, (Span.of(amount, unit) for amount, unit in amounts))


def span_as(field: str, tokens: str, is_backwards: bool = False) -> Fields:
    """A length of time, put into the named field."""
    fields: Fields = {field: -span(tokens) if is_backwards else span(tokens)}
    if "few" in tokens:
        fields["is_vague"] = True
    return fields


def clock(hour: str, minute: str = "", suffix: str = "", second: str = "0") -> Fields:
    """A time of day. `hour` may hold all of it, as in "9:30:15", "9.30" and "0930"."""
    if written := re.fullmatch(r"(\d+)[:.](\d+)(?::(\d+))?", hour):
        hour, minute, second = written.groups("0")
    elif len(hour) > 2 and hour.isdecimal():
        hour, minute = hour[:-2], hour[-2:]
    return {"clock": Clock.written(hour, _minutes(minute) if minute else None, number(second), suffix == "military")}


def clock_with_suffix(hour: str, suffix: str, minute: str, second: str = "0") -> Fields:
    """A time of day whose minutes follow the word for "o'clock", as in "9 Uhr 30"."""
    return clock(hour, minute, suffix, second)


def clock_near_hour(minutes: str, direction: str, hour: str, suffix: str) -> Fields | None:
    """A time of day such as "ten past five" or "a quarter to noon"."""
    count = _minutes(minutes.removeprefix("a "))
    if count >= 60:
        return None
    fields: Fields = {}
    if hour in PARTS_OF_DAY:  # noon or midnight
        fields["part_of_day"] = hour
        hour = "12"
    if direction in ("past", "after"):
        return fields | {"clock": Clock(number(hour), count, is_24_hour=suffix == "military")}
    return fields | {"clock": Clock(number(hour), is_24_hour=suffix == "military", minutes_early=count)}


def date(day: str, month: str, year: str = "") -> Fields:
    fields = {"day": number(day), "month": MONTHS.index(month) + 1 if month in MONTHS else number(month)}
    if year:
        fields["year"] = _full_year(year.lstrip("#"))
    return fields


def date_with_short_year(day: str, month: str, year: str) -> Fields | None:
    """A date such as "3 March 27". A last number that could be an hour is not taken for the year."""
    return date(day, month, year) if int(year) > 24 else None


def numeric_date(token: str) -> Fields | None:
    """A date in digits. If the order of day and month is unclear, or it may be a time, it is kept as `either`."""
    first, second, *rest = re.split("[-/.]", token)
    third = rest[0] if rest else ""
    if len(first) == 4:
        fields: Fields = {"year": int(first), "month": int(second)}
        return fields | {"day": int(third)} if third else fields
    if len(first) > 2 or len(third) not in (0, 2, 4):
        return None
    fields = {"year": _full_year(third)} if third else {}
    low, high = sorted((int(first), int(second)))
    could_be_clock = not third and "." in token and len(second) == 2 and (int(second) > 12 or second == "00")
    if could_be_clock or 0 < low < high <= 12:
        return fields | {"either": token}
    return fields | {"month": low, "day": high}


def weekdays(tokens: str) -> Fields:
    """One weekday, a list of them, or a run such as "monday to friday"."""
    days: list[int] = []
    is_run = False
    for token in tokens.split():
        if token in WEEKDAYS:
            day = WEEKDAYS.index(token)
            while is_run and days[-1] != day:
                days.append((days[-1] + 1) % 7)
            days.append(day)
        is_run = token in ("to", "dash")
    return {"weekdays": tuple(dict.fromkeys(days))}


def nth(position: str, counted: str) -> Fields | None:
    """A position within a period, such as "the 2nd Friday" or "the last week"."""
    place = LAST if position == "last" else number(position)
    if counted == "workday":
        return {"nth": (place, "weekday"), "weekdays": WORKDAYS}
    if not place:
        return None
    if counted in WEEKDAYS:
        return {"nth": (place, "weekday"), **weekdays(counted)} if place <= 5 else None
    return {"nth": (place, counted)}


def month_days(tokens: str) -> Fields:
    days = re.findall(r"\d+|last|end", tokens)
    return {"month_days": tuple(int(day) if day.isdecimal() else LAST for day in days)}


def name(token: str) -> Fields:
    """A weekday, month, season or holiday."""
    if token in WEEKDAYS:
        return weekdays(token)
    if token in MONTHS:
        return {"month": MONTHS.index(token) + 1}
    return {"season": _FIRST_MONTHS[token]} if token in SEASONS else {"holiday": token}


def stepped(step: str, token: str) -> Fields:
    """A day, period or name with a step before it, such as "next week" or "last May"."""
    if token == "day":
        return {"days": STEPS[step]}
    if token in PERIODS:
        return {"period": (token, 0 if (step, token) == ("coming", "weekend") else STEPS[step])}
    return name(token) | {"step": step}


def every(count: str, unit: str = "") -> Fields:
    """A repetition such as "every day", "every 3 weeks" or "every other"."""
    times = 2 if count == "other" else number(count or "1")
    unit, multiple = _MULTIPLES.get(unit, (unit, 1))
    fields: Fields = {"repeats": True, "interval": times * multiple}
    return fields | {"unit": unit} if unit else fields


def every_span(tokens: str) -> Fields | None:
    """A repetition such as "every hour and a half", if it comes to whole minutes or whole days."""
    length = span(tokens)
    if length.months or length.seconds % 60:
        return None
    if length.seconds:
        return every(str(length.days * 24 * 60 + length.seconds // 60), "minute")
    return every(str(length.days), "day") if length.days else None


def every_after_done(count: str, unit: str) -> Fields | None:
    """A repetition such as "3 weeks after I last did it"."""
    if "." in count:
        fields = every_span(f"{count} {unit}")
    else:
        fields = every({"a": "1", "few": str(_FEW)}.get(count, count), unit)
    return fields | {"after_done": True} if fields else None


def _minutes(tokens: str) -> int:
    return _FRACTIONS_OF_AN_HOUR.get(tokens) or number(tokens)


def _full_year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else 2000 + int(digits)
