"""The time of day that parts name, and that time on a day in a zone."""

from datetime import date, datetime, time, timedelta, tzinfo

from elroy_like.times.errors import TimeError
from elroy_like.times.parts import Clock, Parts

NOON, DAY = timedelta(hours=12), timedelta(days=1)
_USUAL_HOURS = {"morning": 9, "noon": 12, "afternoon": 15, "evening": 18, "night": 20, "midnight": 24}
_EDGE_HOURS = {"early": -2, "start": -2, "middle": 0, "late": 2, "end": 2}
_FIRST_WAKING_HOUR = 7


def since_midnight(moment: datetime) -> timedelta:
    return timedelta(hours=moment.hour, minutes=moment.minute)


def choices(parts: Parts) -> list[timedelta]:
    """Times since the midnight that starts the day: one, or two if the words do not say which half of the day."""
    clock, part = parts.clock, parts.part
    if not clock:
        edge = _EDGE_HOURS[parts.edge] if parts.edge and not (parts.period or parts.month) else 0
        return [timedelta(hours=_USUAL_HOURS[part or "morning"] + edge)]
    hour, minute = clock.hour, clock.minute or 0
    if hour > (12 if parts.half else 24) or minute > 59 or clock.second > 59 or (hour == 24 and minute):
        written = f"{hour}:{minute:02}{parts.half or ''}"
        raise TimeError(f'"{written}" is not a time of day. Give one such as 9:30am or 21:30.')
    rest = timedelta(minutes=minute - clock.minutes_early, seconds=clock.second)
    return [timedelta(hours=each) + rest for each in _hours(clock, parts.half, part)]


def pick(parts: Parts, now: datetime, day: date | None, guess: bool) -> timedelta:
    """`day` is None when the words name none."""
    found, clock = choices(parts), parts.clock
    if not clock:
        return found[0]
    if (
        guess
        and len(found) == 1
        and clock.is_24_hour
        and 0 < clock.hour < 6
        and clock.minute is None
        and not parts.part
    ):
        return found[0] if parts.half else found[0] + NOON  # "um 3 Uhr"
    if len(found) == 1:
        return found[0]
    morning, evening = found
    has_passed = day in (None, now.date()) and morning < since_midnight(now) <= evening
    if guess:
        return evening if clock.hour < _FIRST_WAKING_HOUR or has_passed else morning
    if day and has_passed:  # "today at 5", said at noon
        return evening
    # Few mean the small hours, and "at 8" in the afternoon may be tonight or tomorrow.
    has_minutes = clock.minute is not None or bool(clock.minutes_early)
    is_between = not day and not has_minutes and clock.hour <= now.hour < clock.hour + 12
    if clock.hour < _FIRST_WAKING_HOUR - has_minutes or is_between:
        both = " or ".join(f"{datetime.min + each:%H:%M}" for each in found)
        raise TimeError(f"That time is ambiguous: it could be {both}. Give one of those, or add am or pm.")
    return morning


def on_day(day: date, elapsed: timedelta, zone: tzinfo | None) -> datetime:
    """It refuses a time that a change of the clocks skips or has twice."""
    moment = datetime.combine(day, time(), zone) + elapsed
    other = moment.replace(fold=1)
    if moment.utcoffset() == other.utcoffset():
        return moment
    if moment.timestamp() > other.timestamp():
        raise TimeError(
            f"{moment:%H:%M} does not exist on {moment.date()} in {zone}: the clocks go forward. Give another time."
        )
    both = " or ".join(each.isoformat(timespec="minutes") for each in (moment, other))
    raise TimeError(f"{moment:%H:%M} is ambiguous on {moment.date()} in {zone}: the clocks go back. Give {both}.")


def _hours(clock: Clock, half: str | None, part: str | None) -> list[int]:
    hour = clock.hour
    if part in ("night", "midnight") and (hour == 12 or hour < (6 if half else 5)) and (half != "pm" or hour == 12):
        return [hour % 12 + 24]  # the small hours belong to the night that began the day before
    if half:
        hour = hour % 12 + (12 if half == "pm" else 0)
        if part and part != "noon" and (part == "morning") != (half == "am"):
            raise TimeError(f"{clock.hour}{half} is not in the {part}. Give one time of day.")
        return [hour]
    if part == "morning":
        if hour > 12:
            raise TimeError(f"{hour}:00 is not in the morning. Give one time of day.")
        return [hour if clock.minutes_early else hour % 12]
    if part:
        return [hour + 12 if hour < (5 if part == "noon" else 12) else hour]
    return [hour] if clock.is_24_hour or not 0 < hour < 12 else [hour, hour + 12]
