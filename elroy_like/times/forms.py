"""The forms that one part of a time can take, as short patterns over tokens, in the order in which they are tried.

In a pattern, a word in small letters is a token, and one in capitals is a class of tokens. The rest is regular
expression syntax. Each form has a function from its groups to fields of `Parts`, which returns None to decline.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, reduce
from operator import add
from typing import Any

from elroy_like.times.parts import LENGTHS, Clock, Span
from elroy_like.times.vocabulary import MONTHS, PARTS_OF_DAY, SEASONS, WEEKDAYS

Fields = dict[str, Any]
STEPS = {"last": -1, "this": 0, "coming": 1, "next": 1, "afternext": 2}
CONNECTIVES = ("on", "at", "the", "of", "in", "for", "by", "around")
_CLASSES = {
    "N": r"#?\d\d?",
    "FEW": "#?[2-4]",
    "SPELLED": r"#\d\d?",
    "MM": r"#?[0-5]\d|#0 #\d",
    "COUNT": r"#?\d{1,6}(?:\.\d+)?|a|few",
    "YEAR": r"#?(?:19|2[0-3])\d\d",
    "SHORT_YEAR": r"\d\d",
    "COLON": r"\d\d?(?::\d\d){1,2}",
    "DOTTED": r"\d\d?\.\d\d",
    "COMPACT": r"\d{3,4}",
    "NUMERIC": r"\d{1,4}[-/.]\d\d?(?:[-/.]\d{1,4})?",
    "MONTH": "|".join(MONTHS),
    "WEEKDAY": "|".join(WEEKDAYS),
    "SEASON": "|".join(SEASONS),
    "PART": "|".join(PARTS_OF_DAY),
    "UNIT": "|".join(LENGTHS),
    "PERIOD": "weekend|week|month|quarter|year",
    "STEP": "|".join(STEPS),
    "HOLIDAY": r"easter|holiday:\S+",
    "SUFFIX": "am|pm|oclock|military",
    "SEP": "dash|slash",
    "CONNECTIVE": "|".join(CONNECTIVES),
}
_AMOUNT = "(?:(?:COUNT (?:and? a? half)?|a? half a?|(?:a|COUNT)? quarter of? a?|COUNT half) UNIT (?:and a? half)?)"
_SPAN = f"(?:{_AMOUNT} (?:and? {_AMOUNT})*)"
_DAY_OF_MONTH = "(?:N th|last day?|end)"


@dataclass(frozen=True)
class Form:
    pattern: re.Pattern[str]
    read: Callable[..., Fields | None]


def number(token: str) -> int:
    return int(re.sub(r"\D", "", token))


def _span(tokens: str) -> Span:
    amounts: list[tuple[float, str]] = []
    count = 0.0
    for token in tokens.replace("and a half", "half").split():
        if token in LENGTHS:
            amounts.append((1 if count < 0 else count, token))
            count = 0
        elif token == "half":
            count = max(count, 0) + 0.5
        elif token == "quarter":
            count = max(count, 1) * 0.25
        elif token == "a":
            count = count or -1  # "a" is 1 by itself, and adds nothing to "half"
        elif token not in ("and", "of"):
            count = 3 if token == "few" else float(token.lstrip("#"))
    if count > 0:  # "an hour and a half"
        amounts.append((count, amounts[-1][1]))
    return reduce(add, (Span.of(amount, unit) for amount, unit in amounts))


def _spanned(name: str, sign: int = 1) -> Callable[[str], Fields]:
    def read(tokens: str) -> Fields:
        span = _span(tokens if " " in tokens else f"1 {tokens}")
        return {name: span if sign > 0 else -span} | ({"is_vague": True} if "few" in tokens else {})

    return read


def _clock(hour: str, minute: str = "", suffix: str = "", second: str = "0") -> Fields:
    if ":" in hour or "." in hour:
        hour, minute, second = [*re.split("[:.]", hour), "0"][:3]
    elif len(hour) > 2 and hour.isdecimal():
        hour, minute = hour[:-2], hour[-2:]
    minutes = {"half": 30, "quarter": 15}.get(minute) or (number(minute) if minute else None)
    return {"clock": Clock.written(hour, minutes, int(second), suffix == "military")}


def _clock_near(minutes: str, direction: str, hour: str, suffix: str) -> Fields | None:
    """Such as "ten past five" and "a quarter to noon"."""
    count = 30 if "half" in minutes else 15 if "quarter" in minutes else number(minutes)
    is_named = hour in PARTS_OF_DAY
    past, early = (count, 0) if direction in ("past", "after") else (None, count)
    clock = Clock(12 if is_named else number(hour), past, 0, suffix == "military", early)
    return {"clock": clock} | ({"part": hour} if is_named else {}) if count < 60 else None


def _numeric_date(token: str) -> Fields | None:
    first, second, *third = re.split("[-/.]", token)
    if len(first) == 4:
        return {"year": int(first), "month": int(second)} | ({"day": int(third[0])} if third else {})
    if len(first) > 2 or (third and len(third[0]) not in (2, 4)):
        return None
    fields: Fields = {"year": int(f"20{third[0]}"[-4:])} if third else {}
    low, high = sorted((int(first), int(second)))
    could_be_clock = not third and "." in token and len(second) == 2 and (int(second) > 12 or second == "00")
    if could_be_clock or 0 < low < high <= 12:
        return fields | {"either": token}
    return fields | {"month": low, "day": high}


def _date(day: str, month: str, year: str = "") -> Fields:
    fields = {"day": number(day), "month": MONTHS.index(month) + 1 if month in MONTHS else number(month)}
    return fields | ({"year": int(f"20{number(year):02}"[-4:])} if year else {})


def _weekdays(tokens: str) -> Fields:
    days: list[int] = []
    is_run = False
    for token in tokens.split():
        if token in WEEKDAYS:
            day = WEEKDAYS.index(token)
            days += [(days[-1] + ahead) % 7 for ahead in range(1, (day - days[-1]) % 7 + 1)] if is_run else [day]
        is_run = token in ("to", "dash")
    return {"weekdays": tuple(dict.fromkeys(days))}


def _nth(position: str, counted: str) -> Fields | None:
    place = -1 if position == "last" else number(position)
    if counted == "workday":
        return {"nth": (place, "weekday"), "weekdays": (0, 1, 2, 3, 4)}
    if counted in WEEKDAYS:
        return {"nth": (place, "weekday"), **_weekdays(counted)} if 0 != place <= 5 else None
    return {"nth": (place, counted)} if place else None


def _month_days(tokens: str) -> Fields:
    return {"month_days": tuple(number(day) if day[0].isdigit() else -1 for day in re.findall(r"\d+|last|end", tokens))}


def _every(count: str, unit: str) -> Fields:
    times = 2 if count == "other" else number(count) if count else 1
    unit, multiple = {"fortnight": ("week", 2), "quarter": ("month", 3), "decade": ("year", 10)}.get(unit, (unit, 1))
    return {"repeats": True, "interval": times * multiple} | ({"unit": unit} if unit else {})


def _every_span(tokens: str) -> Fields | None:
    span = _span(tokens)
    if span.seconds and not (span.months or span.seconds % 60):
        return _every(str(span.days * 1440 + span.seconds // 60), "minute")
    return _every(str(span.days), "day") if span.days and not (span.months or span.seconds) else None


def _named(token: str) -> Fields:
    if token in WEEKDAYS:
        return _weekdays(token)
    if token in MONTHS:
        return {"month": MONTHS.index(token) + 1}
    return {"season": 3 * SEASONS.index(token) + 3} if token in SEASONS else {"holiday": token}


def _stepped(step: str, token: str) -> Fields:
    if token == "day":
        return {"days": STEPS[step]}
    if token in _CLASSES["PERIOD"].split("|"):
        return {"period": (token, 0 if (step, token) == ("coming", "weekend") else STEPS[step])}
    return _named(token) | {"step": step}


_STEPPED = "(WEEKDAY|MONTH|SEASON|HOLIDAY|PERIOD|day)"
_AFTER_DONE = "(?:after|from) (?:subject|the|every|day of)* (?:last? subject* done subject? last?|last time|time)"
_REPETITIONS: list[tuple[str, Callable[..., Fields | None]]] = [
    (f"every? (COUNT)? (UNIT) {_AFTER_DONE}", lambda n, unit: _every(n.strip("afew"), unit) | {"after_done": True}),
    (_AFTER_DONE, lambda: {"after_done": True}),
    ("every (other|N th|N|COMPACT)? (UNIT|quarter)(?!of the? (?:every|MONTH|month))", _every),
    (f"every ({_SPAN})", _every_span),
    ("every (other|N(?=WEEKDAY))()", _every),
    ("^every? (other|FEW) every (?=WEEKDAY)()", _every),
    ("every", lambda: {"repeats": True}),
    ("for? (N|COMPACT) time", lambda count: {"count": number(count)}),
    ("from? (WEEKDAY (?:(?:and|to|SEP)? every? WEEKDAY)+)", _weekdays),
    (f"({_DAY_OF_MONTH} (?:and? the? {_DAY_OF_MONTH})+)", _month_days),
]
_SPANS: list[tuple[str, Callable[..., Fields | None]]] = [
    (f"({_SPAN}) from now", _spanned("shift")),
    (f"({_SPAN}) (?:later|in$)", _spanned("shift")),
    (f"({_SPAN}|UNIT) before", _spanned("offset", -1)),
    (f"({_SPAN}|UNIT) (?:after|from)(?!next$)", _spanned("offset")),
    (f"^in? ({_AMOUNT}) (?=today|tomorrow)", _spanned("offset")),
    ("^(a week|a fortnight) on (?=WEEKDAY)", _spanned("offset")),
    (f"({_SPAN}) ago", _spanned("shift", -1)),
    (f"ago ({_SPAN})", _spanned("shift", -1)),
    ("in (N) hour (MM)$", lambda hours, minutes: _spanned("shift")(f"{hours} hour {number(minutes)} minute")),
    (f"in ({_SPAN}) time", lambda tokens: {"shift": replace(_span(tokens), keeps_time=False)}),
    (f"(?:in|after|plus) around? ({_SPAN})", _spanned("shift")),
    ("^in (UNIT)$", _spanned("shift")),
    (f"for ({_SPAN})", _spanned("length")),
    (f"^(?!YEAR year)({_SPAN}) time?", _spanned("shift")),
    (f"(?:next|coming) ({_SPAN})", _spanned("rolling")),
    (f"last ({_SPAN})", _spanned("rolling", -1)),
]
_CLOCKS: list[tuple[str, Callable[..., Fields | None]]] = [
    (
        "at? (a? quarter|half|N minute|SPELLED) (past|after|to|before|until) (N|noon|midnight) (oclock|military)?",
        _clock_near,
    ),
    ("at? (N) (past) (N|noon|midnight) (oclock|military)?", _clock_near),
    ("at? halfto (N) (oclock|military)?", lambda hour, suffix: _clock_near("half", "to", hour, suffix)),
    ("at? half (N)", lambda hour: _clock(hour, "half")),
    (
        "at? (N) (oclock|military)? minus (quarter|N)",
        lambda hour, suffix, early: _clock_near(early, "to", hour, suffix),
    ),
    ("at? (N) (oclock|military)? and (half|quarter)", lambda hour, suffix, minute: _clock(hour, minute, suffix)),
    ("at (N) (oclock|military)? and (N) minute?", lambda hour, suffix, minute: _clock(hour, minute, suffix)),
    ("(N) (oclock|military) (N) minute (N) second", lambda h, suffix, m, s: _clock(h, m, suffix, str(number(s)))),
    (
        "(N) (oclock|military) (half|MM|N(?=minute|$))(?!th|of? MONTH) minute?",
        lambda hour, suffix, minute: _clock(hour, minute, suffix),
    ),
    ("(COLON)() (oclock|military)?", _clock),
    ("(COLON|COMPACT) hour(?!before|after|ago|later)", lambda digits: _clock(digits, "", "military")),
    ("(N|DOTTED|COMPACT)() (oclock|military|(?=am|pm))", _clock),
    ("(SPELLED) dash? (MM)(?!th)", _clock),
    ("(N) (MM)(?=SUFFIX)", _clock),
    ("at (N) (MM)(?!th|of? MONTH)", _clock),
    ("at around? (N|DOTTED|COMPACT)(?!SUFFIX|th|UNIT)", _clock),
    ("(am|pm)", lambda half: {"half": half}),
    ("in the (am|pm)", lambda half: {"part": "morning" if half == "am" else "afternoon"}),
    ("this (PART)", lambda part: {"part": part, "days": 0}),
    ("(PART) before", lambda part: {"part": part, "offset": Span(days=-1)}),
    ("(PART)", lambda part: {"part": part}),
    ("end of? the? (?:day|(?=STEP? WEEKDAY|today|tomorrow))", lambda: {"clock": Clock(23, 59, 59, True)}),
]
_DAYS: list[tuple[str, Callable[..., Fields | None]]] = [
    ("(today|tomorrow|yesterday)", lambda day: {"days": ("yesterday", "today", "tomorrow").index(day) - 1}),
    ("now", lambda: {"is_now": True}),
    ("(NUMERIC)", _numeric_date),
    ("(N) SEP (MONTH) SEP (SHORT_YEAR)", _date),
    ("(N) th? (MONTH) (SHORT_YEAR)$", lambda day, month, year: _date(day, month, year) if int(year) > 24 else None),
    ("(MONTH) (N) th? (SHORT_YEAR)$", lambda month, day, year: _date(day, month, year) if int(year) > 24 else None),
    ("(N) th? (?:day? of|SEP)? (MONTH)", _date),
    ("(MONTH) SEP? the? (N) th?", lambda month, day: _date(day, month)),
    ("(N) SEP (YEAR) SEP (MONTH)", lambda day, year, month: _date(day, month, year)),
    ("(MONTH) SEP (YEAR) SEP (N)", lambda month, year, day: _date(day, month, year)),
    ("(N th|last) (WEEKDAY|workday|day|week|weekend)(?=(?:of|in) |the? (?:every|month)|MONTH)", _nth),
    ("(N th) (WEEKDAY|workday|day|week|weekend)", _nth),
    ("(last) (workday|day)", _nth),
    ("(WEEKDAY|PERIOD) after next", lambda token: _stepped("afternext", token)),
    (f"(STEP) {_STEPPED}", _stepped),
    (f"{_STEPPED} (STEP)(?!PERIOD|WEEKDAY|PART)", lambda token, step: _stepped(step, token)),
    ("(WEEKDAY) (after|before)(?=.)", lambda day, side: _weekdays(day) | {"toward": 1 if side == "after" else -1}),
    ("(WEEKDAY) (N)(?=at|COLON)", lambda weekday, day: _weekdays(weekday) | {"day": number(day)}),
    ("(WEEKDAY) (week|fortnight)$", lambda day, unit: _weekdays(day) | {"offset": Span.of(1, unit)}),
    ("(WEEKDAY|MONTH|SEASON|HOLIDAY)", _named),
    ("workday", lambda: {"weekdays": (0, 1, 2, 3, 4)}),
    ("weekend", lambda: {"period": ("weekend", 0)}),
    ("(start|middle|end) dash? of? the? (PERIOD)(?!STEP)", lambda edge, unit: {"edge": edge, "period": (unit, 0)}),
    ("(PERIOD) (start|end)", lambda unit, edge: {"edge": edge, "period": (unit, 0)}),
    ("(?:of|in) the? (month|year)(?!STEP|YEAR)", lambda unit: {"period": (unit, 0)}),
    ("the (month)$", lambda unit: {"period": (unit, 0)}),
    ("(start|middle|end|early|late) dash?", lambda edge: {"edge": edge}),
    ("(N) th (N) th", _date),
    ("(N) th of the month", lambda day: {"day": number(day)}),
    ("(N) th day?", lambda day: {"day": number(day)}),
    ("(?:the|on|day) (N)(?!SUFFIX|th|UNIT|SEP? of? MONTH)", lambda day: {"day": number(day)}),
    ("(N) dash (N)(?!SUFFIX|th|MONTH)", lambda one, other: _numeric_date(f"{one}-{other}") if "#" not in one else None),
    ("SEP? year? (YEAR) year? SEP?(?=MONTH)", lambda year: {"year": number(year)}),
    ("SEP? year? (YEAR) year?", lambda year: {"year": number(year)}),
]
_REST: list[tuple[str, Callable[..., Fields | None]]] = [
    ("CONNECTIVE", dict),
    ("(before|after)(?=.)", lambda side: {"relation": 1 if side == "after" else -1}),
    ("later", lambda: {"later": True}),
    ("(?:by|for|around|before|after) (N|DOTTED)(?!SUFFIX|th|UNIT)", _clock),
    ("(?<!in)(N|COMPACT)(?!UNIT)", lambda token: {"number": token.lstrip("#")}),
    ("(DOTTED)", _clock),
]


@cache
def forms() -> list[Form]:
    return [Form(_compile(pattern), read) for pattern, read in (*_REPETITIONS, *_SPANS, *_CLOCKS, *_DAYS, *_REST)]


def _compile(pattern: str) -> re.Pattern[str]:
    """It matches tokens that each end with a space."""
    return re.compile(
        re.sub(r"[A-Z_]+|[a-z]+| ", lambda m: "" if m[0] == " " else f"(?:(?:{_CLASSES.get(m[0], m[0])}) )", pattern)
    )
