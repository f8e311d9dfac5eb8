"""The forms that one part of a time can take: patterns over tokens, in the order in which they are tried.

In a pattern, a word in small letters is a token, and one in capitals is a class of tokens from `_CLASSES`. The rest is
regular expression syntax, in which a word counts as one item: `at? (N) oclock` is an optional "at", a number that is
captured, and "oclock". The function beside a pattern gets the captured groups, and returns fields of `Parts`, or None
to decline. An empty group, `()`, skips one of that function's arguments.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from operator import add
from typing import Any

from elroy_like.times.parts import LAST, LENGTHS, WORKDAYS, Clock, Parts, Span
from elroy_like.times.vocabulary import CONNECTIVES, MONTHS, PARTS_OF_DAY, SEASONS, STEPS, WEEKDAYS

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


def not_weekdays(tokens: str) -> Fields:
    return {"not_weekdays": weekdays(tokens.replace("weekend", "saturday sunday"))["weekdays"]}


def places(tokens: str, weekday: str) -> Fields:
    first, *more = month_days(tokens)["month_days"]
    return {"nth": (first, "weekday"), "more_places": tuple(more), **weekdays(weekday)}


def times(tokens: str) -> Fields:
    found = re.findall(rf"([\d#:.]+)(?: (am|pm)| (military))?|\b({'|'.join(PARTS_OF_DAY)})", tokens)
    each = (
        Parts(part_of_day=part) if part else Parts(am_pm=half or None, **clock(hour, "", suffix))
        for hour, half, suffix, part in found
    )
    return {"times": tuple(each)}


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


Reader = Callable[..., Fields | None]
_CLASSES = {
    "N": r"#?\d\d?",  # a number of one or two digits; "#" marks one that was spelled out
    "FEW": "#?[2-4]",
    "SPELLED": r"#\d\d?",
    "MM": r"#?[0-5]\d|#0 #\d",  # minutes; "#0 #5" is "oh five"
    "COUNT": r"#?\d{1,6}(?:\.\d+)?|a|few",
    "YEAR": r"#?(?:19|2[0-3])\d\d",
    "SHORT_YEAR": r"\d\d",
    "COLON": r"\d\d?(?::\d\d){1,2}",
    "DOTTED": r"\d\d?\.\d\d",
    "COMPACT": r"\d{3,4}",  # "0930"
    "NUMERIC": r"\d{1,4}[-/.]\d\d?(?:[-/.]\d{1,4})?",  # a date in digits
    "MONTH": "|".join(MONTHS),
    "WEEKDAY": "|".join(WEEKDAYS),
    "SEASON": "|".join(SEASONS),
    "PART": "|".join(PARTS_OF_DAY),
    "UNIT": "|".join(LENGTHS),
    "PERIOD": "|".join(PERIODS),
    "STEP": "|".join(STEPS),
    "HOLIDAY": r"easter|holiday:\S+",
    "SUFFIX": "am|pm|oclock|military",  # "military" is a word such as "Uhr", which implies the 24-hour clock
    "SEP": "dash|slash",
    "CONNECTIVE": "|".join(CONNECTIVES),
}
# One unit with its number: "2 hours", "half an hour", "a quarter of an hour", "an hour and a half".
_AMOUNT = "(?:(?:COUNT (?:and? a? half)?|a? half a?|(?:a|COUNT)? quarter of? a?|COUNT half) UNIT (?:and a? half)?)"
_SPAN = f"(?:{_AMOUNT} (?:and? {_AMOUNT})*)"  # "2 hours and 10 minutes"
_TIME_OF_DAY = "(?:(?:COLON|N|DOTTED) (?:am|pm|military)|COLON|PART)"
_DAY_OF_MONTH = "(?:N th|last day?|end)"
_STEPPED = "(WEEKDAY|MONTH|SEASON|HOLIDAY|PERIOD|day)"
_AFTER_DONE = "(?:after|from) (?:subject|the|every|day of)* (?:last? subject* done subject? last?|last time|time)"
_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_SIDES = {"before": -1, "after": 1}
_shift = partial(span_as, "shift")
_shift_back = partial(span_as, "shift", is_backwards=True)
_offset = partial(span_as, "offset")

_REPETITIONS: list[tuple[str, Reader]] = [
    (f"every? (COUNT)? (UNIT) {_AFTER_DONE}", every_after_done),
    (_AFTER_DONE, lambda: {"after_done": True}),
    ("every (other|N th|N|COMPACT)? (UNIT|quarter)(?!of the? (?:every|MONTH|month))", every),
    (f"every ({_SPAN})", every_span),
    ("every (other|N(?=WEEKDAY))", every),  # "every other Monday"
    ("^every? (other|FEW) every (?=WEEKDAY)", every),  # "alternate Mondays"
    ("every", lambda: {"repeats": True}),
    ("for? (N|COMPACT) time", lambda count: {"count": number(count)}),  # "5 times"
    ("except (every? (?:WEEKDAY|weekend) (?:and? every? WEEKDAY)*)", not_weekdays),
    ("((?:N th|last) (?:and? the? (?:N th|last))+) (WEEKDAY)", places),  # "2nd and 4th Friday"
    (f"at? ({_TIME_OF_DAY} (?:and? at? {_TIME_OF_DAY})*? and at? {_TIME_OF_DAY})", times),  # "8am and 8pm"
    ("from? (WEEKDAY (?:(?:and|to|SEP)? every? WEEKDAY)+)", weekdays),  # "Monday to Friday"
    (f"({_DAY_OF_MONTH} (?:and? the? {_DAY_OF_MONTH})+)", month_days),  # "the 1st and the 15th"
]

_SPANS: list[tuple[str, Reader]] = [
    (f"({_SPAN}) from now", _shift),
    (f"({_SPAN}) later", lambda tokens: _shift(tokens) | {"shift": replace(span(tokens), is_later=True)}),
    (f"({_SPAN}) in$", _shift),
    (f"({_SPAN}|UNIT) before", partial(span_as, "offset", is_backwards=True)),  # "2 days before Easter"
    (f"({_SPAN}|UNIT) (?:after|from)(?!next$)", _offset),  # "a week from Friday"
    (f"^in? ({_AMOUNT}) (?=today|tomorrow)", _offset),  # "a week tomorrow"
    ("^(a week|a fortnight) on (?=WEEKDAY)", _offset),  # "a week on Friday"
    (f"({_SPAN}) ago", _shift_back),
    (f"ago ({_SPAN})", _shift_back),  # "vor 2 Tagen"
    ("in (N) hour (MM)$", lambda hours, minutes: _shift(f"{hours} hour {number(minutes)} minute")),
    (f"in ({_SPAN}) time", lambda tokens: {"shift": replace(span(tokens), keeps_time=False)}),
    (f"(?:in|after|plus) around? ({_SPAN})", _shift),  # "in 2 days"
    ("^in (UNIT)$", _shift),
    ("(?:in|after|plus|^) (N) workday (?:from now|from today|time)?", lambda count: {"workdays": number(count)}),
    ("(?:next|in a) workday", lambda: {"workdays": 1}),
    (f"for ({_SPAN})", partial(span_as, "length")),
    (f"^(?!YEAR year)({_SPAN}) time?", _shift),  # "2 days"
    (f"(?:next|coming) ({_SPAN})", partial(span_as, "rolling")),  # "the next 3 days"
    (f"last ({_SPAN})", partial(span_as, "rolling", is_backwards=True)),
]

_CLOCKS: list[tuple[str, Reader]] = [
    (
        "at? (a? quarter|half|N minute|SPELLED) (past|after|to|before|until) (N|noon|midnight) (oclock|military)?",
        clock_near_hour,
    ),
    ("at? (N) (past) (N|noon|midnight) (oclock|military)?", clock_near_hour),  # "10 past 5"
    # "halb acht"
    ("at? halfto (N) (oclock|military)?", lambda hour, suffix: clock_near_hour("half", "to", hour, suffix)),
    ("at? half (N)", lambda hour: clock(hour, "half")),  # "half seven"
    (
        "at? (N) (oclock|military)? minus (quarter|N)",
        lambda hour, suffix, early: clock_near_hour(early, "to", hour, suffix),
    ),
    ("at? (N) (oclock|military)? and (half|quarter)", clock_with_suffix),  # "las cinco y media"
    ("at (N) (oclock|military)? and (N) minute?", clock_with_suffix),
    ("(N) (oclock|military) (N) minute (N) second", clock_with_suffix),  # "9点30分15秒"
    (
        "(N) (oclock|military) (half|MM|N(?=minute|$))(?!th|of? MONTH) minute?",
        clock_with_suffix,
    ),
    ("(COLON)() (oclock|military)?", clock),  # "9:30"
    ("(COLON|COMPACT) hour(?!before|after|ago|later)", lambda digits: clock(digits, "", "military")),
    ("(N|DOTTED|COMPACT)() (oclock|military|(?=am|pm))", clock),  # the 9 of 9pm
    ("(SPELLED) dash? (MM)(?!th)", clock),  # "nine thirty"
    ("(N) (MM)(?=SUFFIX)", clock),  # "9 30 pm"
    ("at (N) (MM)(?!th|of? MONTH)", clock),
    ("at around? (N|DOTTED|COMPACT)(?!SUFFIX|th|UNIT)", clock),  # "at 9"
    ("(am|pm)", lambda am_pm: {"am_pm": am_pm}),
    ("in the (am|pm)", lambda am_pm: {"part_of_day": "morning" if am_pm == "am" else "afternoon"}),
    ("this (PART)", lambda part: {"part_of_day": part, "days": 0}),
    ("(PART) before", lambda part: {"part_of_day": part, "offset": Span(days=-1)}),
    ("(PART)", lambda part: {"part_of_day": part}),
    ("end of? the? (?:day|(?=STEP? WEEKDAY|today|tomorrow))", lambda: {"clock": Clock(23, 59, 59, is_24_hour=True)}),
]

_DAYS: list[tuple[str, Reader]] = [
    ("(today|tomorrow|yesterday)", lambda day: {"days": _NEAR_DAYS[day]}),
    ("now", lambda: {"is_now": True}),
    ("(NUMERIC)", numeric_date),  # "2027-03-22"
    ("(N) SEP (MONTH) SEP (SHORT_YEAR)", date),  # "3-Mar-27"
    ("(N) th? (MONTH) (SHORT_YEAR)$", date_with_short_year),
    ("(MONTH) (N) th? (SHORT_YEAR)$", lambda month, day, year: date_with_short_year(day, month, year)),
    ("(N) th? (?:day? of|SEP)? (MONTH)", date),  # "3rd of March"
    ("(MONTH) SEP? the? (N) th?", lambda month, day: date(day, month)),  # "March 3rd"
    ("(N) SEP (YEAR) SEP (MONTH)", lambda day, year, month: date(day, month, year)),
    ("(MONTH) SEP (YEAR) SEP (N)", lambda month, year, day: date(day, month, year)),
    # "last Friday of"
    ("(N th|last) (WEEKDAY|workday|day|week|weekend)(?=(?:of|in) |the? (?:every|month)|MONTH)", nth),
    ("(N th) (WEEKDAY|workday|day|week|weekend)", nth),  # "2nd Friday"
    ("(last) (workday|day)", nth),
    ("(WEEKDAY|PERIOD) after next", lambda token: stepped("afternext", token)),
    (f"(STEP) {_STEPPED}", stepped),  # "next week"
    (f"{_STEPPED} (STEP)(?!PERIOD|WEEKDAY|PART)", lambda token, step: stepped(step, token)),
    ("(WEEKDAY) (after|before)(?=.)", lambda day, side: weekdays(day) | {"toward": _SIDES[side]}),
    ("(WEEKDAY) (N)(?=at|COLON)", lambda weekday, day: weekdays(weekday) | {"day": number(day)}),
    # "Friday week"
    ("(WEEKDAY) (week|fortnight)$", lambda day, unit: weekdays(day) | {"offset": Span.of(1, unit)}),
    ("(WEEKDAY|MONTH|SEASON|HOLIDAY)", name),
    ("(?<!every)week (N)(?!SUFFIX|th|UNIT|time|MONTH)", lambda week: {"week": number(week)}),
    ("workday", lambda: {"weekdays": WORKDAYS}),
    ("weekend", lambda: {"period": ("weekend", 0)}),
    ("(start|middle|end) dash? of? the? (PERIOD)(?!STEP)", lambda edge, unit: {"edge": edge, "period": (unit, 0)}),
    ("(PERIOD) (start|end)", lambda unit, edge: {"edge": edge, "period": (unit, 0)}),  # "month end"
    ("(?:of|in) the? (month|year)(?!STEP|YEAR)", lambda unit: {"period": (unit, 0)}),  # "of the month"
    ("the (month)$", lambda unit: {"period": (unit, 0)}),
    ("(start|middle|end|early|late) dash?", lambda edge: {"edge": edge}),
    ("(N) th (N) th", date),  # "3. 5."
    ("(N) th of the month", lambda day: {"day": number(day)}),
    ("(N) th day?", lambda day: {"day": number(day)}),
    ("(?:the|on|day) (N)(?!SUFFIX|th|UNIT|SEP? of? MONTH)", lambda day: {"day": number(day)}),  # "on the 3"
    (
        "(N) dash (N)(?!SUFFIX|th|MONTH)",
        lambda one, other: numeric_date(f"{one}-{other}") if "#" not in one else None,
    ),
    ("SEP? year? (YEAR) year? SEP?(?=MONTH)", lambda year: {"year": number(year)}),
    ("SEP? year? (YEAR) year?", lambda year: {"year": number(year)}),
]

_REST: list[tuple[str, Reader]] = [
    ("CONNECTIVE", dict),  # these words add nothing
    ("(before|after)(?=.)", lambda side: {"relation": _SIDES[side]}),
    ("later", lambda: {"later": True}),
    ("(?:by|for|around|before|after) (N|DOTTED)(?!SUFFIX|th|UNIT)", clock),  # "by 5"
    ("(?<!in)(N|COMPACT)(?!UNIT)", lambda token: {"bare_number": token.lstrip("#")}),
    ("(DOTTED)", clock),
]


@dataclass(frozen=True)
class Form:
    """A compiled pattern, and the function that turns its groups into fields."""

    pattern: re.Pattern[str]
    read: Reader


@cache
def forms() -> list[Form]:
    """All forms, in order. They are compiled on first use, since most commands need none."""
    table = (*_REPETITIONS, *_SPANS, *_CLOCKS, *_DAYS, *_REST)
    return [Form(_compile(pattern), reader) for pattern, reader in table]


def _compile(pattern: str) -> re.Pattern[str]:
    """A regular expression for a line of tokens in which each token is followed by one space."""

    def expand(word: re.Match[str]) -> str:
        return f"(?:(?:{_CLASSES.get(word[1], word[1])}) )" if word[1] else ""

    return re.compile(re.sub(r"([A-Z_]+|[a-z]+)| ", expand, pattern))
