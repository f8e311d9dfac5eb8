"""An RFC 5545 recurrence rule: checked, and expanded in wall-clock time at a bounded cost."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Any

from dateutil import rrule

from elroy_like import clock
from elroy_like.errors import ElroyError
from elroy_like.times import dates

WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
UNITS = {"minute": "MINUTELY", "hour": "HOURLY", "day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}
LAST_YEAR = 2398
MAX_STEPS = 100_000
MAX_POSITIONS = 10
_FREQUENCIES = ("YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "MINUTELY")  # in dateutil's order
_MINUTES = {"WEEKLY": 7 * 1440, "DAILY": 1440, "HOURLY": 60, "MINUTELY": 1}
_RANGES = {
    "BYSETPOS": (-366, 366),
    "BYMONTH": (1, 12),
    "BYMONTHDAY": (-31, 31),
    "BYYEARDAY": (-366, 366),
    "BYWEEKNO": (-53, 53),
    "BYHOUR": (0, 23),
    "BYMINUTE": (0, 59),
    "BYSECOND": (0, 59),
}
# dateutil looks for a next occurrence until the year 9999, which takes many seconds if there is none. The calendar
# repeats every 400 years, so rules are expanded 19 such cycles ahead, where that end is near.
_AHEAD = timedelta(days=19 * 146_097)


class TooDenseError(ElroyError, ValueError):
    """A rule has too many occurrences to pass over."""


@dataclass(frozen=True)
class Rule:
    """A recurrence rule. `str()` gives it as an RRULE's value."""

    frequency: str
    interval: int = 1
    count: int | None = None
    until: date | datetime | None = None  # a day is included whole
    parts: tuple[tuple[str, str], ...] = ()  # BYDAY and the like
    falls_back: bool = False  # whether a month that lacks the rule's day takes its last day. RFC 5545 skips it.

    def __str__(self) -> str:
        until = self.until and re.sub(r"[-:]", "", self.until.isoformat().replace("+00:00", "Z"))
        interval = self.interval if self.interval > 1 else None
        parts = (("FREQ", self.frequency), ("INTERVAL", interval), *self.parts, ("COUNT", self.count), ("UNTIL", until))
        return ";".join(f"{name}={value}" for name, value in parts if value)

    def get(self, name: str) -> str:
        """The value of a part such as BYDAY, or an empty string."""
        return dict(self.parts).get(name, "")

    def with_part(self, name: str, value: str) -> "Rule":
        return replace(self, parts=tuple((dict(self.parts) | {name: value}).items()))

    def falling_back(self, anchor: date) -> "Rule":
        """The rule with its day of the month spelled out, and with `falls_back`, if some month lacks that day."""
        days = self.get("BYMONTHDAY") or str(anchor.day)
        is_plain = self.frequency in ("MONTHLY", "YEARLY") and dict(self.parts).keys() <= {"BYMONTH", "BYMONTHDAY"}
        late = [day for day in map(int, days.split(",")) if not 0 < day < 28]
        months = self.get("BYMONTH") or ("" if self.frequency == "MONTHLY" or self.parts else str(anchor.month))
        if not is_plain or len(late) != 1 or late[0] < 29 or (self.frequency == "YEARLY" and months != "2"):
            return self
        rule = self.with_part("BYMONTH", months) if months else self
        return replace(rule.with_part("BYMONTHDAY", days), falls_back=True)

    def standard(self) -> "Rule":
        """A rule with the same dates by RFC 5545 alone: the 30th is the last of the 28th, 29th and 30th."""
        if not self.falls_back:
            return self
        *early, late = sorted(map(int, self.get("BYMONTHDAY").split(",")))
        is_last = late == 31 or self.get("BYMONTH") == "2"
        days = [*early, *([-1] if is_last else range(28, late + 1))]
        rule = replace(self, falls_back=False).with_part("BYMONTHDAY", ",".join(map(str, days)))
        return rule if is_last else rule.with_part("BYSETPOS", ",".join(map(str, [*range(1, len(early) + 1), -1])))

    @property
    def is_hourly_or_minutely(self) -> bool:
        """Whether the rule repeats by the hour or by the minute."""
        return self.frequency in ("HOURLY", "MINUTELY")

    @property
    def unit(self) -> str:
        return next(unit for unit, frequency in UNITS.items() if frequency == self.frequency)

    def last_wall_time(self, zone: tzinfo) -> datetime:
        """The latest wall-clock time that UNTIL allows in a zone."""
        if not isinstance(self.until, datetime):
            return datetime.combine(self.until or date.max, time.max)
        return dates.instant(self.until, zone).astimezone(zone).replace(tzinfo=None)

    def expand(self, anchor: datetime, zone: tzinfo, since: datetime | None = None) -> Iterator[datetime]:
        """The occurrences from `since` on, as wall-clock times in order. `anchor` is the rule's start."""
        since, last = since or anchor, self.last_wall_time(zone)
        if max(anchor, since).year > LAST_YEAR or since > last:
            return
        if not self.count:
            anchor = self._moved_towards(anchor, since)
        for steps, ahead in enumerate(self.standard()._library_rule(anchor + _AHEAD)):
            moment = ahead - _AHEAD
            if moment > last or moment.year > LAST_YEAR:
                return
            if moment >= since:
                yield moment
            elif steps > MAX_STEPS:
                raise TooDenseError(f"{self.frequency} with so many times a day is too dense; use FREQ=DAILY")

    def _moved_towards(self, anchor: datetime, since: datetime) -> datetime:
        """The anchor with whole periods skipped, so that an old rule costs no more to expand than a new one."""
        if self.frequency in _MINUTES:
            period = timedelta(minutes=_MINUTES[self.frequency] * self.interval)
            skipped = (since - anchor) // period
            if self.get("BYSETPOS"):  # positions count from the start of a period, which must stay whole
                skipped -= 1
            return anchor + period * max(0, skipped)
        if (anchor.month, anchor.day) == (2, 29):
            return anchor
        years = max(0, (since - anchor).days // 366 // self.interval) * self.interval
        return anchor.replace(year=anchor.year + years)

    def _library_rule(self, anchor: datetime) -> rrule.rrule:
        options: dict[str, Any] = {"wkst": WEEKDAYS.index(self.get("WKST") or "MO")}
        for name, value in self.parts:
            if name == "BYDAY":
                days = [(WEEKDAYS.index(day[-2:]), int(day[:-2] or 0) or None) for day in value.split(",")]
                options["byweekday"] = [rrule.weekday(*day) for day in days]
            elif name != "WKST":
                options[name.lower()] = [int(number) for number in value.split(",")]
        frequency: Any = _FREQUENCIES.index(self.frequency)
        return rrule.rrule(frequency, anchor, self.interval, count=self.count, **options)


def is_rule(written: str) -> bool:
    """Whether text is written as a rule, such as FREQ=DAILY, and not in words."""
    return "=" in written


@lru_cache(maxsize=4096)
def parse(written: str) -> Rule:
    """Read and check a written rule. The ValueError names the part that is wrong."""
    cleaned = re.sub(r"^RRULE:", "", re.sub(r"\s*([;=,:])\s*", r"\1", written.strip().upper()))
    pairs = [part.partition("=") for part in re.split(r"[;\n]|,(?=[A-Z]+=)|\s+(?=[A-Z]+=)", cleaned) if part]
    given = {name: value for name, _, value in pairs if not name.startswith("X-")}
    frequency = given.pop("FREQ", "")
    if frequency not in _FREQUENCIES:
        raise ValueError(f"FREQ must be one of {', '.join(_FREQUENCIES)}")
    for name, usual in (("RSCALE", "GREGORIAN"), ("SKIP", "OMIT")):
        if given.pop(name, usual) != usual:
            raise ValueError(f"only {name}={usual} is supported")
    interval = _number("INTERVAL", given.pop("INTERVAL", "1"), 1, 100_000)
    count = _number("COUNT", given.pop("COUNT"), 1, MAX_STEPS) if "COUNT" in given else None
    until = _until(given.pop("UNTIL")) if "UNTIL" in given else None
    for name, value in given.items():
        _check(name, value.split(","), frequency, within_month=frequency == "MONTHLY" or "BYMONTH" in given)
    return Rule(frequency, interval, count, until, tuple(given.items()))


def _check(name: str, values: list[str], frequency: str, within_month: bool) -> None:
    if name in ("BYDAY", "WKST"):
        position = ""
        if name == "BYDAY":  # the 2 in 2MO counts weeks of the month, or of the year
            position = r"(?:[+-]?0?[1-5])?" if within_month else r"(?:[+-]?(?:[0-4]?\d|5[0-2]))?"
        wrong = [day for day in values if not re.fullmatch(rf"{position}(?:{'|'.join(WEEKDAYS)})", day)]
        if wrong or (name == "WKST" and len(values) > 1):
            raise ValueError(f"{name}={','.join(values)} is not a day such as MO or FR")
    elif name not in _RANGES:
        raise ValueError(f"{name} is not part of a rule")
    elif frequency in ("HOURLY", "MINUTELY") and name in ("BYSETPOS", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"):
        raise ValueError(f"{name} is not supported with FREQ={frequency}")
    elif name == "BYSETPOS" and len(values) > MAX_POSITIONS:  # each is looked for in every period
        raise ValueError(f"BYSETPOS can name {MAX_POSITIONS} positions at most")
    elif name == "BYSECOND" and len(values) > 1:
        raise ValueError("a rule can repeat once a minute at most")
    else:
        least, most = _RANGES[name]
        numbers = [_number(name, value, least, most) for value in values]
        if least < 0 and 0 in numbers:  # these count from either end
            raise ValueError(f"{name} cannot be 0")


def _number(name: str, value: str, least: int, most: int) -> int:
    with suppress(ValueError):
        if least <= int(value) <= most:
            return int(value)
    raise ValueError(f"{name} must be a number from {least} to {most:,}")


def _until(value: str) -> date | datetime | None:
    if re.match(r"9\d{3}-?\d\d-?\d\d", value):  # some programs' way to say never
        return None
    until = dates.parse(re.sub(r"(?<=^\d{8})Z$", "", value))
    return until.astimezone(clock.zone_named("UTC")) if isinstance(until, datetime) and until.tzinfo else until
