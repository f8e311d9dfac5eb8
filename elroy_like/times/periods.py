"""Typed periods, such as "next year", "May" and "from Monday to Thursday"."""

import re
from dataclasses import replace
from datetime import date, datetime, timedelta

from elroy_like.times import dates, days, grammar, moments, ranges
from elroy_like.times.days import Period
from elroy_like.times.errors import TimeError, quoted
from elroy_like.times.parts import Parts


def read(words: str, now: datetime) -> Period:
    """The days that the words name, looking forward. "Until Friday" and "before May" start today."""
    today = now.date()
    with moments.within_the_calendar(words):
        if moment := moments.written_in_full(words.strip(), now):
            return days.around(dates.day_of(moment), "day")
        parts = grammar.read(words)
        if parts.repeats or (parts.relation == 1 and not parts.names_time):
            raise TimeError(f'{quoted(words)} has no end. Give a period, such as "next week" or "May".')
        if parts.shift and parts.shift.seconds:
            return days.around(dates.day_of(moments.from_parts(parts, now)), "day")
        period = from_parts(parts, today)
        if parts.relation == -1 and not parts.names_time:
            return Period(today, max(today, period.first - timedelta(1)))
        return Period(min(today, period.first), period.last) if parts.is_deadline else period


def read_past(words: str, now: datetime) -> Period:
    """The days that the words name, looking back: "Tuesday" is the last one. "Since May" ends today."""
    written = words.strip()
    with moments.within_the_calendar(words):
        if month := re.fullmatch(r"(\d{4})(?:-(0?[1-9]|1[0-2]))?", written):
            return days.around(date(int(month[1]), int(month[2] or 1), 1), "month" if month[2] else "year")
        ends = re.split(r"\.\.|(?<=\d)/(?=\d{4}-)", written)  # "2026-01..2026-03", or with ISO 8601's slash
        if len(ends) == 2:
            first, last = (read_past(end, now) if end.strip() else None for end in ends)
            return Period(first.first if first else date.min, last.last if last else date.max)
        if written.lower().startswith("since "):
            return Period(read_past(written[len("since ") :], now).first, now.date())
        if moment := moments.written_in_full(written, now):
            return days.around(dates.day_of(moment), "day")
        parts = grammar.read(written)
        if parts.repeats:
            raise TimeError(f'{quoted(words)} repeats. Give a period, such as "last week" or "May".')
        if parts.shift and parts.shift.seconds:
            return days.around(dates.day_of(moments.from_parts(parts, now)), "day")
        period = from_parts(parts, now.date(), looking_back=True)
        if parts.relation == -1 and not parts.names_time:
            return Period(date.min, period.first - timedelta(1))
        if parts.relation == 1 and not parts.names_time:
            return Period(period.last + timedelta(1), date.max)
        return Period(date.min, period.last) if parts.is_deadline else period


def from_parts(parts: Parts, today: date, looking_back: bool = False) -> Period:
    """Resolve parts, which may hold a range or a length, to a period."""
    if parts.bare_number:  # "Friday 9" is the Friday, whichever the number is
        parts = parts.without("bare_number")
    if not parts.end:
        period = days.named(parts, today, looking_back)
        if parts.length:
            return replace(period, last=max(period.first, period.first + parts.length.on_calendar - timedelta(1)))
        return period
    start, end = ranges.sides(parts)
    first = days.named(start, today, looking_back)
    if not end.names_day:
        return first
    last = days.named(end, today if end.counts_from_today else first.first).last
    if last < first.first:
        raise TimeError(f"The period ends ({last}) before it begins ({first.first}). Swap the dates.")
    if ranges.is_within_a_month(start, end):
        return Period(last.replace(day=first.first.day), last)
    return Period(first.first, last)
