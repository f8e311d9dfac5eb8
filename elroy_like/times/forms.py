"""The forms that one part of a time can take: patterns over tokens, in the order in which they are tried.

In a pattern, a word in small letters is a token, and one in capitals is a class of tokens from `_CLASSES`. The rest is
regular expression syntax, in which a word counts as one item: `at? (N) oclock` is an optional "at", a number that is
captured, and "oclock". The function beside a pattern gets the captured groups, and returns fields of `Parts`, or None
to decline. An empty group, `()`, skips one of that function's arguments.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

from elroy_like.times import readers as read
from elroy_like.times.parts import LENGTHS, WORKDAYS, Clock, Span
from elroy_like.times.readers import Fields, number
from elroy_like.times.vocabulary import CONNECTIVES, MONTHS, PARTS_OF_DAY, SEASONS, STEPS, WEEKDAYS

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
    "PERIOD": "|".join(read.PERIODS),
    "STEP": "|".join(STEPS),
    "HOLIDAY": r"easter|holiday:\S+",
    "SUFFIX": "am|pm|oclock|military",  # "military" is a word such as "Uhr", which implies the 24-hour clock
    "SEP": "dash|slash",
    "CONNECTIVE": "|".join(CONNECTIVES),
}
# One unit with its number: "2 hours", "half an hour", "a quarter of an hour", "an hour and a half".
_AMOUNT = "(?:(?:COUNT (?:and? a? half)?|a? half a?|(?:a|COUNT)? quarter of? a?|COUNT half) UNIT (?:and a? half)?)"
_SPAN = f"(?:{_AMOUNT} (?:and? {_AMOUNT})*)"  # "2 hours and 10 minutes"
_DAY_OF_MONTH = "(?:N th|last day?|end)"
_STEPPED = "(WEEKDAY|MONTH|SEASON|HOLIDAY|PERIOD|day)"
_AFTER_DONE = "(?:after|from) (?:subject|the|every|day of)* (?:last? subject* done subject? last?|last time|time)"
_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_SIDES = {"before": -1, "after": 1}
_shift = partial(read.span_as, "shift")
_shift_back = partial(read.span_as, "shift", is_backwards=True)
_offset = partial(read.span_as, "offset")

_REPETITIONS: list[tuple[str, Reader]] = [
    (f"every? (COUNT)? (UNIT) {_AFTER_DONE}", read.every_after_done),
    (_AFTER_DONE, lambda: {"after_done": True}),
    ("every (other|N th|N|COMPACT)? (UNIT|quarter)(?!of the? (?:every|MONTH|month))", read.every),
    (f"every ({_SPAN})", read.every_span),
    ("every (other|N(?=WEEKDAY))", read.every),  # "every other Monday"
    ("^every? (other|FEW) every (?=WEEKDAY)", read.every),  # "alternate Mondays"
    ("every", lambda: {"repeats": True}),
    ("for? (N|COMPACT) time", lambda count: {"count": number(count)}),  # "5 times"
    ("from? (WEEKDAY (?:(?:and|to|SEP)? every? WEEKDAY)+)", read.weekdays),  # "Monday to Friday"
    (f"({_DAY_OF_MONTH} (?:and? the? {_DAY_OF_MONTH})+)", read.month_days),  # "the 1st and the 15th"
]

_SPANS: list[tuple[str, Reader]] = [
    (f"({_SPAN}) from now", _shift),
    (f"({_SPAN}) later", lambda tokens: _shift(tokens) | {"shift": replace(read.span(tokens), is_later=True)}),
    (f"({_SPAN}) in$", _shift),
    (f"({_SPAN}|UNIT) before", partial(read.span_as, "offset", is_backwards=True)),  # "2 days before Easter"
    (f"({_SPAN}|UNIT) (?:after|from)(?!next$)", _offset),  # "a week from Friday"
    (f"^in? ({_AMOUNT}) (?=today|tomorrow)", _offset),  # "a week tomorrow"
    ("^(a week|a fortnight) on (?=WEEKDAY)", _offset),  # "a week on Friday"
    (f"({_SPAN}) ago", _shift_back),
    (f"ago ({_SPAN})", _shift_back),  # "vor 2 Tagen"
    ("in (N) hour (MM)$", lambda hours, minutes: _shift(f"{hours} hour {number(minutes)} minute")),
    (f"in ({_SPAN}) time", lambda tokens: {"shift": replace(read.span(tokens), keeps_time=False)}),
    (f"(?:in|after|plus) around? ({_SPAN})", _shift),  # "in 2 days"
    ("^in (UNIT)$", _shift),
    (f"for ({_SPAN})", partial(read.span_as, "length")),
    (f"^(?!YEAR year)({_SPAN}) time?", _shift),  # "2 days"
    (f"(?:next|coming) ({_SPAN})", partial(read.span_as, "rolling")),  # "the next 3 days"
    (f"last ({_SPAN})", partial(read.span_as, "rolling", is_backwards=True)),
]

_CLOCKS: list[tuple[str, Reader]] = [
    (
        "at? (a? quarter|half|N minute|SPELLED) (past|after|to|before|until) (N|noon|midnight) (oclock|military)?",
        read.clock_near_hour,
    ),
    ("at? (N) (past) (N|noon|midnight) (oclock|military)?", read.clock_near_hour),  # "10 past 5"
    # "halb acht"
    ("at? halfto (N) (oclock|military)?", lambda hour, suffix: read.clock_near_hour("half", "to", hour, suffix)),
    ("at? half (N)", lambda hour: read.clock(hour, "half")),  # "half seven"
    (
        "at? (N) (oclock|military)? minus (quarter|N)",
        lambda hour, suffix, early: read.clock_near_hour(early, "to", hour, suffix),
    ),
    ("at? (N) (oclock|military)? and (half|quarter)", read.clock_with_suffix),  # "las cinco y media"
    ("at (N) (oclock|military)? and (N) minute?", read.clock_with_suffix),
    ("(N) (oclock|military) (N) minute (N) second", read.clock_with_suffix),  # "9点30分15秒"
    (
        "(N) (oclock|military) (half|MM|N(?=minute|$))(?!th|of? MONTH) minute?",
        read.clock_with_suffix,
    ),
    ("(COLON)() (oclock|military)?", read.clock),  # "9:30"
    ("(COLON|COMPACT) hour(?!before|after|ago|later)", lambda digits: read.clock(digits, "", "military")),
    ("(N|DOTTED|COMPACT)() (oclock|military|(?=am|pm))", read.clock),  # the 9 of 9pm
    ("(SPELLED) dash? (MM)(?!th)", read.clock),  # "nine thirty"
    ("(N) (MM)(?=SUFFIX)", read.clock),  # "9 30 pm"
    ("at (N) (MM)(?!th|of? MONTH)", read.clock),
    ("at around? (N|DOTTED|COMPACT)(?!SUFFIX|th|UNIT)", read.clock),  # "at 9"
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
    ("(NUMERIC)", read.numeric_date),  # "2027-03-22"
    ("(N) SEP (MONTH) SEP (SHORT_YEAR)", read.date),  # "3-Mar-27"
    ("(N) th? (MONTH) (SHORT_YEAR)$", read.date_with_short_year),
    ("(MONTH) (N) th? (SHORT_YEAR)$", lambda month, day, year: read.date_with_short_year(day, month, year)),
    ("(N) th? (?:day? of|SEP)? (MONTH)", read.date),  # "3rd of March"
    ("(MONTH) SEP? the? (N) th?", lambda month, day: read.date(day, month)),  # "March 3rd"
    ("(N) SEP (YEAR) SEP (MONTH)", lambda day, year, month: read.date(day, month, year)),
    ("(MONTH) SEP (YEAR) SEP (N)", lambda month, year, day: read.date(day, month, year)),
    # "last Friday of"
    ("(N th|last) (WEEKDAY|workday|day|week|weekend)(?=(?:of|in) |the? (?:every|month)|MONTH)", read.nth),
    ("(N th) (WEEKDAY|workday|day|week|weekend)", read.nth),  # "2nd Friday"
    ("(last) (workday|day)", read.nth),
    ("(WEEKDAY|PERIOD) after next", lambda token: read.stepped("afternext", token)),
    (f"(STEP) {_STEPPED}", read.stepped),  # "next week"
    (f"{_STEPPED} (STEP)(?!PERIOD|WEEKDAY|PART)", lambda token, step: read.stepped(step, token)),
    ("(WEEKDAY) (after|before)(?=.)", lambda day, side: read.weekdays(day) | {"toward": _SIDES[side]}),
    ("(WEEKDAY) (N)(?=at|COLON)", lambda weekday, day: read.weekdays(weekday) | {"day": number(day)}),
    # "Friday week"
    ("(WEEKDAY) (week|fortnight)$", lambda day, unit: read.weekdays(day) | {"offset": Span.of(1, unit)}),
    ("(WEEKDAY|MONTH|SEASON|HOLIDAY)", read.name),
    ("workday", lambda: {"weekdays": WORKDAYS}),
    ("weekend", lambda: {"period": ("weekend", 0)}),
    ("(start|middle|end) dash? of? the? (PERIOD)(?!STEP)", lambda edge, unit: {"edge": edge, "period": (unit, 0)}),
    ("(PERIOD) (start|end)", lambda unit, edge: {"edge": edge, "period": (unit, 0)}),  # "month end"
    ("(?:of|in) the? (month|year)(?!STEP|YEAR)", lambda unit: {"period": (unit, 0)}),  # "of the month"
    ("the (month)$", lambda unit: {"period": (unit, 0)}),
    ("(start|middle|end|early|late) dash?", lambda edge: {"edge": edge}),
    ("(N) th (N) th", read.date),  # "3. 5."
    ("(N) th of the month", lambda day: {"day": number(day)}),
    ("(N) th day?", lambda day: {"day": number(day)}),
    ("(?:the|on|day) (N)(?!SUFFIX|th|UNIT|SEP? of? MONTH)", lambda day: {"day": number(day)}),  # "on the 3"
    (
        "(N) dash (N)(?!SUFFIX|th|MONTH)",
        lambda one, other: read.numeric_date(f"{one}-{other}") if "#" not in one else None,
    ),
    ("SEP? year? (YEAR) year? SEP?(?=MONTH)", lambda year: {"year": number(year)}),
    ("SEP? year? (YEAR) year?", lambda year: {"year": number(year)}),
]

_REST: list[tuple[str, Reader]] = [
    ("CONNECTIVE", dict),  # these words add nothing
    ("(before|after)(?=.)", lambda side: {"relation": _SIDES[side]}),
    ("later", lambda: {"later": True}),
    ("(?:by|for|around|before|after) (N|DOTTED)(?!SUFFIX|th|UNIT)", read.clock),  # "by 5"
    ("(?<!in)(N|COMPACT)(?!UNIT)", lambda token: {"bare_number": token.lstrip("#")}),
    ("(DOTTED)", read.clock),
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
