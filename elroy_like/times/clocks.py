"""Resolving the time of day that parts name, and placing it on a day in a zone.

A time of day is a `timedelta` since midnight. It can exceed 24 hours, since "Friday night at 1" is on Saturday.
"""

from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo

from elroy_like.times.errors import TimeError
from elroy_like.times.parts import Clock, Parts

_HALF_DAY = timedelta(hours=12)
_USUAL_HOURS = {"morning": 9, "noon": 12, "afternoon": 15, "evening": 18, "night": 20, "midnight": 24}
_EDGE_HOURS = {"early": -2, "start": -2, "middle": 0, "late": 2, "end": 2}  # "early evening" is at 16:00
_FIRST_WAKING_HOUR = 7
_NEAR = timedelta(hours=3)


def since_midnight(moment: datetime) -> timedelta:
    return timedelta(hours=moment.hour, minutes=moment.minute)


def choices(parts: Parts) -> list[timedelta]:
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


def pick(parts: Parts, now: datetime, day: date | None, guess: bool) -> timedelta:
    """The one time of day that is meant. `day` is None if the words name none. Without `guess`, doubt is an error."""
    times, clock = choices(parts), parts.clock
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
    times = choices(parts) if parts.clock else []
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
    if (
        part_of_day in ("night", "midnight")
        and (hour == 12 or hour < (6 if am_pm else 5))
        and (am_pm != "pm" or hour == 12)
    ):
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
