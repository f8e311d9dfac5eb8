"""Resolving a typed day or time against the clock.

A time of day is a `timedelta` since midnight. It can exceed 24 hours, since "Friday night at 1" is on Saturday.
"""

import re
import unicodedata
from calendar import FRIDAY, WEDNESDAY
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from elroy_like import clock
from elroy_like.errors import ElroyError
from elroy_like.times import dates, days, grammar
from elroy_like.times.dates import Moment
from elroy_like.times.days import Period
from elroy_like.times.errors import TimeError, quoted
from elroy_like.times.parts import TIME_FIELDS, Clock, Parts, Span

_LATER = Span(seconds=2 * 3600)  # the guess for "later"
_GRACE = timedelta(minutes=1)  # "09:00", typed at 09:00:20, is not past
_PART_OF_DAY_LASTS = timedelta(hours=4)
_LAST_SECOND = 24 * 3600 - 1  # of a day
_ISO = r"\d{4}-\d\d-\d\d(?:[Tt ]\d\d:\d\d[\d:.,+Zz-]*)?|\d{8}(?:T\d+Z?)?|\d{4}-W\d\d-\d"
_HALF_DAY = timedelta(hours=12)
_USUAL_HOURS = {"morning": 9, "noon": 12, "afternoon": 15, "evening": 18, "night": 20, "midnight": 24}
_EDGE_HOURS = {"early": -2, "start": -2, "middle": 0, "late": 2, "end": 2}  # "early evening" is at 16:00
_FIRST_WAKING_HOUR = 7
_NEAR = timedelta(hours=3)


def resolve(typed: str, now: datetime, guess: bool = False) -> Moment:
    """Read a day or a time that is still to come. A past one is accepted only if it is written with its year."""
    moment = read(typed, now, guess)
    refuse_past(moment, typed, now)
    return moment


def read(typed: str, now: datetime, guess: bool = False) -> Moment:
    """Read a day or a time, past or not. With `guess`, unclear words get their likeliest meaning, and no error."""
    words, now = in_its_zone(typed, now)
    with within_the_calendar(typed):
        if moment := written_in_full(words, now):
            return moment
        parts = grammar.read(words)
        if parts.repeats or parts.end or parts.length:
            raise TimeError(f"{quoted(typed)} names more than one time. Give one.")
        return from_parts(parts, now, guess)


def read_past(typed: str, now: datetime, guess: bool = False, day: date | None = None) -> Moment:
    """Read a day or a time, looking back: "Tuesday" is the last one. A part of a day gives only the day.

    A time of day by itself is on `day`, or else the latest such time.
    """
    words, now = in_its_zone(typed, now)
    today = now.date()
    with within_the_calendar(typed):
        if moment := written_in_full(words, now):
            return moment
        parts = _decided(grammar.read(words), now, guess=False)
        is_from_now = parts.is_now or (parts.shift and parts.shift.seconds)
        if is_from_now and not parts.names_time:
            return from_parts(parts, now)
        period = days.named(parts, today, looking_back=True) if parts.names_day else Period(day or today, day or today)
        if parts.repeats or parts.end or period.first != period.last:
            raise TimeError(f'{quoted(typed)} is not one day or time. Give one, such as "Tuesday" or "yesterday 9pm".')
        if not (parts.clock or parts.part_of_day == "noon"):
            return _checked(period.first)
        elapsed = since_midnight(now) + _GRACE
        lately = [each for each in times_of_day(parts) if elapsed - _PART_OF_DAY_LASTS <= each <= elapsed]
        time_of_day = lately[0] if lately and period.first == today else pick_time(parts, now, date.min, guess)
        is_yesterday = not (parts.names_day or day) and time_of_day > elapsed
        return _checked(on_day(period.first - timedelta(is_yesterday), time_of_day, now.tzinfo))


def read_time_of_day(typed: str) -> time:
    """Read a time of day that names no day. With no am or pm, it is on the 24-hour clock."""
    with suppress(TimeError):
        if (parts := grammar.read(typed)).names_time and parts.given.keys() <= TIME_FIELDS:
            return (datetime.min + times_of_day(parts)[0]).time()
    raise TimeError(f"{quoted(typed)} is not a time of day. Write it as 03:30.")


def is_past(moment: Moment, now: datetime) -> bool:
    if not isinstance(moment, datetime):
        return moment < (now - _GRACE).date()
    return moment.timestamp() < now.timestamp() - _GRACE.total_seconds()


def refuse_past(moment: Moment, typed: str, now: datetime) -> None:
    """Raise TimeError for a past moment, unless the typed words hold its year."""
    if is_past(moment, now) and str(moment.year) not in unicodedata.normalize("NFKC", typed):
        raise past_error(typed, moment)


def past_error(typed: str, moment: Moment) -> TimeError:
    written = f"{moment:%Y-%m-%d %H:%M}" if isinstance(moment, datetime) else moment
    return TimeError(f"{quoted(typed)} is in the past ({written}). Give a time that is still to come.")


@contextmanager
def within_the_calendar(typed: str) -> Iterator[None]:
    """Turn date arithmetic that runs off the calendar into a TimeError."""
    try:
        yield
    except (OverflowError, ValueError):
        raise TimeError(f"{quoted(typed)} is too far off. Give a nearer time.") from None


def in_its_zone(typed: str, now: datetime) -> tuple[str, datetime]:
    """Take a zone off the end of the words. Returns the other words, and `now` in that zone."""
    typed = unicodedata.normalize("NFKC", typed).strip()
    zone: tzinfo
    if found := re.search(r"\s(?:in )?\(?([A-Za-z]{2,}/[A-Za-z_/-]+|UTC|GMT|utc|gmt)\)?$", typed[-80:]):
        try:
            zone = clock.zone_named(found[1])
        except ElroyError as error:
            if re.fullmatch(r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*/?)+", found[1]):
                return typed, now  # "Mon/Wed" only looks like a zone
            raise TimeError(str(error)) from None
    elif found := re.search(r"\s(?:(?:UTC|GMT)([+-][01]?\d)(?::?(\d\d))?|([+-][01]\d):?(\d\d))$", typed):
        hours, minutes = found[1] or found[3], found[2] or found[4] or "0"
        offset = timedelta(hours=abs(int(hours)), minutes=int(minutes))
        zone = timezone(-offset if hours.startswith("-") else offset)
    elif short := re.search(r"[\dmM]\s(?!SAT|OCT|SEPT|AT|NEXT|LAST)([A-Z]{1,3}T)$", typed):
        raise TimeError(f"{short[1]} can stand for several zones. Name one, such as America/New_York.")
    else:
        return typed, now
    return typed.removesuffix(found[0]), now.astimezone(zone)


def written_in_full(words: str, now: datetime) -> Moment | None:
    """Read a date or time in ISO 8601, as programs pass it. Returns None for any other words."""
    if not re.fullmatch(_ISO, words) or re.search(r" \d\d:\d\d-\d\d:\d\d$", words):  # the second is a range
        return None
    try:
        moment = datetime.fromisoformat(words.upper()) if len(words) > 10 else date.fromisoformat(words)
    except ValueError as error:
        raise TimeError(f"{words} is not a date: {error}. Give one that exists.") from None
    if not isinstance(moment, datetime):
        return _checked(moment)
    if not moment.tzinfo:
        elapsed = since_midnight(moment) + timedelta(seconds=moment.second)
        return _checked(on_day(moment.date(), elapsed, now.tzinfo))
    local = moment.astimezone(now.tzinfo)
    return _checked(local if local.utcoffset() == moment.utcoffset() else moment)


def from_parts(parts: Parts, now: datetime, guess: bool = False, time_of_day: timedelta | None = None) -> Moment:
    """Resolve parts to a day or a time. Pass `time_of_day` if it has already been chosen."""
    parts, today = _decided(parts, now, guess), now.date()
    if not parts.names_time:
        span = parts.shift
        if parts.is_now and not span:
            span = parts.offset or Span()
        if span and (span.keeps_time or span.seconds) and not (parts.weekdays or parts.day):
            return _checked(moved(now, span))
        return _checked(_day(parts, today, today, guess))
    if time_of_day is None:
        day = _day(parts, today, today, guess) if parts.names_day else None
        time_of_day = pick_time(parts, now, day, guess)
    # With no day named, or only a weekday, a time that has gone by today means the next such day.
    earliest = today + timedelta(1) if time_of_day < since_midnight(now) else today
    moment = on_day(_day(parts.without("relation"), today, earliest, guess), time_of_day, now.tzinfo)
    if parts.offset:
        moment = moved(moment, Span(seconds=parts.offset.seconds))
    if (guess or parts.later) and not parts.clock and parts.days == 0 and moment < now < moment + _PART_OF_DAY_LASTS:
        # "Tonight", said at 21:00, is in an hour, or halfway to midnight if that is sooner.
        seconds_left = _LAST_SECOND - since_midnight(now).seconds
        return moved(now, Span(seconds=min(3600, seconds_left // 2)))
    return _checked(moment)


def moved(moment: datetime, span: Span) -> datetime:
    """A time moved by a span: months and days on the calendar, then seconds in real time."""
    on_calendar = moment + span.on_calendar if span.months or span.days else moment
    return (on_calendar.astimezone(UTC) + timedelta(seconds=span.seconds)).astimezone(moment.tzinfo)


def _checked(moment: Moment) -> Moment:
    if dates.is_too_far_off(moment):
        raise OverflowError
    return moment


def _decided(parts: Parts, now: datetime, guess: bool) -> Parts:
    """Settle what the grammar had to leave open: "Friday 9", "03/04", "in a few days" and "later"."""
    today = now.date()
    if parts.bare_number:  # "Friday 9"
        number, parts = int(parts.bare_number), parts.without("bare_number")
        if days.named(parts, today).first.day == number:
            return parts
        if number > 12 and not guess:
            raise TimeError(
                f'That is ambiguous: {number} could be the hour or the day. Write {number}:00 or "the {number}th".'
            )
        return replace(parts, day=number) if number > 12 else replace(parts, clock=Clock(number))
    parts = days.in_the_users_order(parts)
    if parts.either and guess and len(both := days.either_way(parts.without("weekdays"))) == 2:
        found = [days.named(reading, today).first for reading in both]
        day = min(found, key=lambda day: (day.weekday() not in (parts.weekdays or ()), day < today, day))
        return replace(parts, either=None, day=day.day, month=day.month)
    is_only_later = parts.later and not (parts.names_time or parts.period or parts.days)
    if (parts.is_vague or (is_only_later and parts.days is None)) and not guess:
        raise TimeError('That does not say when. Give a time, such as "in 2 hours" or "in 3 days".')
    return Parts(shift=_LATER) if is_only_later and guess else parts


def _day(parts: Parts, today: date, earliest: date, guess: bool) -> date:
    """The one day that the parts name. "Before May" is the last of April, and "after May" the first of June."""
    period = days.named(parts, today, earliest=earliest)
    if parts.relation and (parts.relation > 0 or period.first > today):
        return period.last + timedelta(1) if parts.relation > 0 else period.first - timedelta(1)
    return period.first if period.first == period.last else _day_in(period, parts, today, earliest, guess)


def _day_in(period: Period, parts: Parts, today: date, earliest: date, guess: bool) -> date:
    """The day that stands for a longer period, as in "mid May" or "next week"."""
    unit, step = parts.period or ("", 0)
    length = (period.last - period.first).days  # one less than its number of days
    if parts.week:
        return max(period.first, min(earliest, period.last))
    if parts.edge == "start" or (parts.edge == "early" and guess):
        return max(period.first, min(earliest, period.last)) if guess else period.first
    if parts.edge == "middle":
        if unit == "week":
            return period.first + timedelta((WEDNESDAY - period.first.weekday()) % 7)
        is_month = 26 < length < 31
        return period.first + timedelta(14 if is_month else length // 2)
    if parts.edge == "end" or (parts.edge == "late" and guess):
        friday = period.last - timedelta((period.last.weekday() - FRIDAY) % 7)
        return friday if unit == "week" and friday >= earliest else period.last
    if length == 1:  # a weekend
        return period.last if earliest == period.last else period.first
    if step and not (parts.edge or parts.month or parts.season or parts.nth or parts.offset) and unit != "quarter":
        return today + Span.of(step, unit).on_calendar  # "next month" is a month from today
    if not guess:
        raise TimeError(f"That names no day, only {period.first} to {period.last}. Give one, such as 3 March.")
    return period.first if period.first > today else min(today + timedelta(1), period.last)


def start_of_day(day: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(day, time(), zone)


def since_midnight(moment: datetime) -> timedelta:
    return timedelta(hours=moment.hour, minutes=moment.minute)


def times_of_day(parts: Parts) -> list[timedelta]:
    """The times of day that the parts can mean: one, or two if they do not say which half of the day."""
    clock = parts.clock
    if not clock:
        edge = _EDGE_HOURS[parts.edge] if parts.edge and not (parts.period or parts.month) else 0
        return [timedelta(hours=_USUAL_HOURS[parts.part_of_day or "morning"] + edge)]
    hour, minute = clock.hour, clock.minute or 0
    if hour > (12 if parts.am_pm else 24) or minute > 59 or clock.second > 59 or (hour == 24 and minute):
        written = f"{hour}:{minute:02}{parts.am_pm or ''}"
        raise TimeError(f'"{written}" is not a time of day. Give one such as 9:30am or 21:30.')
    rest = timedelta(minutes=minute - clock.minutes_early, seconds=clock.second)
    return [timedelta(hours=choice) + rest for choice in _hours(clock, parts.am_pm, parts.part_of_day)]


def pick_time(parts: Parts, now: datetime, day: date | None, guess: bool) -> timedelta:
    """The one time of day that is meant. `day` is None if the words name none. Without `guess`, doubt is an error."""
    times, clock = times_of_day(parts), parts.clock
    if not clock:
        return times[0]
    if len(times) == 1:
        is_small_hour = clock.is_24_hour and 0 < clock.hour < 6 and clock.minute is None
        if guess and is_small_hour and not (parts.part_of_day or parts.am_pm):  # "um 3 Uhr"
            return times[0] + _HALF_DAY
        return times[0]
    morning, evening = times
    has_passed = day in (None, now.date()) and morning < since_midnight(now) <= evening
    if guess:
        return evening if clock.hour < _FIRST_WAKING_HOUR or has_passed else morning
    if day and has_passed:  # "today at 5", said at noon
        return evening
    # Few mean the small hours, and "at 8" in the afternoon may be tonight or tomorrow.
    has_minutes = clock.minute is not None or bool(clock.minutes_early)
    first_likely_hour = _FIRST_WAKING_HOUR - 1 if has_minutes else _FIRST_WAKING_HOUR
    is_between = not day and not has_minutes and clock.hour <= now.hour < clock.hour + 12
    if clock.hour < first_likely_hour or is_between:
        both = " or ".join(f"{datetime.min + choice:%H:%M}" for choice in times)
        raise TimeError(f"That time is ambiguous: it could be {both}. Give one of those, or add am or pm.")
    return morning


def near(parts: Parts, former: datetime) -> Parts:
    """Settle am or pm for a time that replaces another, if one of them is close: "make it 7" for dinner at 20:00."""
    times = times_of_day(parts) if parts.clock else []
    if len(times) == 2:
        for half, choice in zip(("am", "pm"), times, strict=True):
            if abs(choice - since_midnight(former)) <= _NEAR:
                return replace(parts, am_pm=half)
    return parts


def on_day(day: date, time_of_day: timedelta, zone: tzinfo | None) -> datetime:
    """A time of day on a date. Raises TimeError if a change of the clocks skips that time, or has it twice."""
    moment = datetime.combine(day, time(), zone) + time_of_day
    other = moment.replace(fold=1)
    if moment.utcoffset() == other.utcoffset():
        return moment
    if moment.timestamp() > other.timestamp():
        raise TimeError(
            f"{moment:%H:%M} does not exist on {moment.date()} in {zone}: the clocks go forward. Give another time."
        )
    both = " or ".join(choice.isoformat(timespec="minutes") for choice in (moment, other))
    raise TimeError(f"{moment:%H:%M} is ambiguous on {moment.date()} in {zone}: the clocks go back. Give {both}.")


def _hours(clock: Clock, am_pm: str | None, part_of_day: str | None) -> list[int]:
    """The hours on the 24-hour clock that a written hour can stand for."""
    hour = clock.hour
    is_small_hour = hour == 12 or (hour < (6 if am_pm else 5) and am_pm != "pm")
    if is_small_hour and part_of_day in ("night", "midnight"):
        return [hour % 12 + 24]  # the small hours belong to the night that began the day before
    if am_pm:
        hour = hour % 12 + (12 if am_pm == "pm" else 0)
        if part_of_day and part_of_day != "noon" and (part_of_day == "morning") != (am_pm == "am"):
            raise TimeError(f"{clock.hour}{am_pm} is not in the {part_of_day}. Give one time of day.")
        return [hour]
    if part_of_day == "morning":
        if hour > 12:
            raise TimeError(f"{hour}:00 is not in the morning. Give one time of day.")
        return [hour if clock.minutes_early else hour % 12]
    if part_of_day:
        return [hour + 12 if hour < (5 if part_of_day == "noon" else 12) else hour]
    return [hour] if clock.is_24_hour or not 0 < hour < 12 else [hour, hour + 12]
