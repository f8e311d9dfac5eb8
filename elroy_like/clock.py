"""The current time, and time zones by name."""

from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from elroy_like.errors import ElroyError


def now(zone: tzinfo = UTC) -> datetime:
    """The only reading of the clock. Call it as `clock.now`, so that tests can set the time."""
    return datetime.now(zone).replace(microsecond=0)


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        wanted = name.strip().lower().replace(" ", "_")
        for known in available_timezones():
            if known.lower() == wanted:
                return ZoneInfo(known)
    raise ElroyError(f"{name} is not a time zone. Use a name such as Europe/Berlin.")
