"""What has a start and an end: periods such as "next year", and ranges such as "3-5pm tomorrow"."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from elroy_like.times import dates, days, grammar, moments
from elroy_like.times.dates import Moment
from elroy_like.times.days import Period
from elroy_like.times.errors import TimeError, quoted
from elroy_like.times.parts import DAY_FIELDS, Parts, Span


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
    start, end = sides(parts)
    first = days.named(start, today, looking_back)
    if not end.names_day:
        return first
    last = days.named(end, today if end.counts_from_today else first.first).last
    if last < first.first:
        raise TimeError(f"The period ends ({last}) before it begins ({first.first}). Swap the dates.")
    if is_within_a_month(start, end):
        return Period(last.replace(day=first.first.day), last)
    return Period(first.first, last)


def start_and_end(parts: Parts, now: datetime, guess: bool) -> tuple[Moment, Moment | None]:
    """The start, and the end if the words give one. An end that is a day is the last day."""
    if not parts.end:
        first = moments.from_parts(parts.without("length"), now, guess)
        return first, end_after(first, parts.length) if parts.length else None
    start, end = sides(parts)
    first = moments.from_parts(start, now, guess, _start_time(start, end))
    last = end_of(first, end, now, guess)
    if is_within_a_month(start, end):
        first = first.replace(year=last.year, month=last.month)
    if isinstance(last, datetime) and not isinstance(first, datetime):
        first = moments.start_of_day(first, now.tzinfo)
    if dates.day_of(last) < dates.day_of(first) or (isinstance(last, datetime) and last <= first):
        raise TimeError(f"That ends ({dates.day_of(last)}) before it begins ({dates.day_of(first)}). Correct one end.")
    return first, last


def sides(parts: Parts) -> tuple[Parts, Parts]:
    """Split a range into its start and its end. What is said once, after both, holds for both: "3 to 5 March"."""
    start, end = parts.without("end"), parts.end or Parts()
    if not (start.names_day or start.is_now):
        return replace(start, **end.only(DAY_FIELDS | {"step"}).given), end.without(*DAY_FIELDS, "step")
    if start.day and end.day and end.month and not start.month:
        month_before = 12 if end.month == 1 else end.month - 1
        start = replace(start, month=end.month if start.day <= end.day else month_before)
    if start.month and end.month and end.year and not start.year:
        start = replace(start, year=end.year if start.month <= end.month else end.year - 1)
    if end.period and (end.weekdays or end.day) and start.given.keys() & DAY_FIELDS <= {"weekdays", "day"}:
        start = replace(start, period=end.period)
    return start, end


def is_within_a_month(start: Parts, end: Parts) -> bool:
    """Whether the range lies in the month of its end. "From the 28th to the 30th" cannot start in February."""
    has_more = end.period or end.month or start.month or start.period or start.weekdays
    return bool(start.day and end.day and start.day < end.day and not has_more)


def _start_time(start: Parts, end: Parts) -> timedelta | None:
    """The start's time of day, if only the end says am or pm. In "11 to 1pm" it is the last 11 before 1pm."""
    if not (start.clock and end.names_time) or end.names_day:
        return None
    starts, ends = moments.times_of_day(start), moments.times_of_day(end)
    if len(starts) == 1 or len(ends) > 1:
        return None
    return max((choice for choice in starts if choice < ends[0]), default=starts[-1])


def end_of(first: Moment, end: Parts, now: datetime, guess: bool) -> Moment:
    """Resolve the end of a range, counting from its start."""
    if end.names_day:
        since = now if end.counts_from_today else moments.start_of_day(dates.day_of(first), now.tzinfo)
        last = moments.from_parts(end, since, guess)
        if end.weekdays and not (end.counts_from_today or end.day or end.names_time) and last == dates.day_of(first):
            return last + timedelta(7)  # "Friday to Friday"
        return last
    begins = dates.instant(first, now.tzinfo or UTC)
    choices = moments.times_of_day(end)
    later = [choice for choice in (*choices, choices[0] + timedelta(1)) if choice > moments.since_midnight(begins)]
    return moments.on_day(begins.date(), later[0], begins.tzinfo)


def end_after(first: Moment, length: Span) -> Moment:
    """The end of what starts at `first` and has this length."""
    if isinstance(first, datetime):
        return moments.moved(first, length)
    if length.seconds:
        raise TimeError("Hours and minutes cannot be counted from a whole day. Add a time of day.")
    return max(first, first + length.on_calendar - timedelta(1))
