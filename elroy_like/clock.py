"""The current time, and time zones by name."""

from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from elroy_like.errors import ElroyError


def now(zone: tzinfo = UTC) -> datetime:
    """The current time, in whole seconds. Only this reads the clock: call it as `clock.now`, so tests can set it."""
    return datetime.now(zone).replace(microsecond=0)


def zone_named(name: str) -> ZoneInfo:
    """The zone with an IANA name, in any case and with spaces for underscores."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        wanted = name.strip().lower().replace(" ", "_")
        for known in available_timezones():
            if known.lower() == wanted:
                return ZoneInfo(known)
    raise ElroyError(f"{name} is not a time zone. Use a name such as Europe/Berlin.")
