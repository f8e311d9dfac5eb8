"""When something starts and ends: "3-5pm tomorrow", "from the 28th to the 30th", "Friday for 3 days"."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from elroy_like.times import clocks, dates, moments
from elroy_like.times.dates import Moment
from elroy_like.times.errors import TimeError
from elroy_like.times.parts import DAY_FIELDS, Parts, Span


def of(parts: Parts, now: datetime, guess: bool) -> tuple[Moment, Moment | None]:
    """The start, and the end if the words give one. An end that is a day is the last day."""
    if not parts.end:
        first = moments.from_parts(parts.without("length"), now, guess)
        return first, after(first, parts.length) if parts.length else None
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
    starts, ends = clocks.choices(start), clocks.choices(end)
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
    choices = clocks.choices(end)
    later = [choice for choice in (*choices, choices[0] + timedelta(1)) if choice > clocks.since_midnight(begins)]
    return clocks.on_day(begins.date(), later[0], begins.tzinfo)


def after(first: Moment, length: Span) -> Moment:
    """The end of what starts at `first` and has this length."""
    if isinstance(first, datetime):
        return moments.moved(first, length)
    if length.seconds:
        raise TimeError("Hours and minutes cannot be counted from a whole day. Add a time of day.")
    return max(first, first + length.on_calendar - timedelta(1))
