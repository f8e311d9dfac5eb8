"""Typed periods, such as "next year", "May" and "from Monday to Thursday"."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from elroy_like import dates
from elroy_like.times import days, grammar, moments, ranges
from elroy_like.times.days import Period
from elroy_like.times.errors import TimeError, quoted
from elroy_like.times.parts import Parts

__all__ = ["Period", "of", "read"]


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
            return days.around(dates.day_of(moments.of(parts, now)), "day")
        period = of(parts, today)
        if parts.relation == -1 and not parts.names_time:
            return Period(today, max(today, period.first - timedelta(1)))
        return Period(min(today, period.first), period.last) if parts.is_deadline else period


def of(parts: Parts, today: date, looking_back: bool = False) -> Period:
    if parts.number:  # "Friday 9" is the Friday, whichever the number is
        parts = parts.without("number")
    if not parts.end:
        period = days.named(parts, today, looking_back)
        if parts.length:
            return replace(period, last=max(period.first, period.first + parts.length.on_calendar - timedelta(1)))
        return period
    start, end = ranges.sides(parts)
    first = days.named(start, today, looking_back)
    if not end.names_day:
        return first
    is_from_today = end.days is not None or end.period or end.shift
    last = days.named(end, today if is_from_today else first.first).last
    if last < first.first:
        raise TimeError(f"The period ends ({last}) before it begins ({first.first}). Swap the dates.")
    if ranges.is_within_a_month(start, end):
        return Period(last.replace(day=first.first.day), last)
    return Period(first.first, last)
