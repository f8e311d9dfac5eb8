"""Putting a calendar's schedules into forms that a header can hold."""

import re
from dataclasses import replace
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import islice
from zoneinfo import ZoneInfo

from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from elroy_like.times import dates
from elroy_like.times.dates import Moment
from elroy_like.times.rules import WEEKDAYS, Rule
from elroy_like.vault.schedule import Schedule

MAX_LISTED = 2000  # dates of a schedule that no rule fits
_COMPARED_AFTER_MOVING = 400  # occurrences
_COMPARED_ACROSS_ZONES = 24  # fewer, since reading an offset from a file's own zone is slow


def moved(schedule: Schedule, by: timedelta, timed: bool) -> Schedule:
    """Move every occurrence by the same time on the clock. If the rules cannot follow, the dates are listed."""
    if not by and timed == isinstance(schedule.first, datetime):
        return schedule

    def move(moment: Moment) -> Moment:
        wall = schedule.wall_time(moment) + by
        return wall.replace(tzinfo=schedule.zone) if timed else wall.date()

    first = move(schedule.first)
    days = (dates.day_of(first) - dates.day_of(schedule.first)).days
    rules = [_days_later(rule, days) for rule in schedule.rules]
    rules = [replace(rule, until=rule.until and move(rule.until)) for rule in rules]
    skipped = tuple(move(at) if isinstance(at, datetime) else at + timedelta(days) for at in schedule.skipped)
    result = replace(schedule, first=first, rules=tuple(rules), also=tuple(map(move, schedule.also)), skipped=skipped)
    expected = [move(moment) for moment in islice(schedule.starts(), _COMPARED_AFTER_MOVING)]
    if list(map(result.instant, islice(result.starts(), _COMPARED_AFTER_MOVING))) == list(
        map(result.instant, expected)
    ):
        return result
    return _listed(result, [move(moment) for moment in islice(schedule.starts(), MAX_LISTED)])


def in_known_zone(schedule: Schedule, now: datetime) -> Schedule:
    """Replace a zone that the file defined with a named one that has the same offsets, or else with fixed offsets."""
    if not isinstance(schedule.first, datetime) or isinstance(schedule.zone, ZoneInfo):
        return schedule
    if schedule.repeats:
        starts = [
            moment for moment in islice(schedule.starts(), _COMPARED_ACROSS_ZONES) if isinstance(moment, datetime)
        ]
        for zone in _matching_zones(schedule.zone, max(now.year, schedule.first.year), now.tzinfo):
            if all(start.astimezone(zone).utcoffset() == start.utcoffset() for start in starts):
                return replace(schedule, zone=zone, first=schedule.first.astimezone(zone))
    return _listed(schedule, list(islice(schedule.starts(), MAX_LISTED)))


@lru_cache(maxsize=64)
def _matching_zones(zone: tzinfo, year: int, home: tzinfo | None) -> list[ZoneInfo]:
    """The named zones that agree with `zone` all year: the user's first, then those of cities in its name."""
    noons = [datetime(year, 1, 1, 12, tzinfo=zone) + timedelta(day) for day in range(366)]
    probes = [(noon.replace(tzinfo=None), noon.utcoffset()) for noon in noons]
    names = sorted(set(WINDOWS_TO_OLSON.values()))
    names.sort(key=lambda name: (name.rpartition("/")[2].replace("_", " ") not in repr(zone), "Etc/" in name))
    known = [*([home] if isinstance(home, ZoneInfo) else []), *map(ZoneInfo, names)]
    return [named for named in known if all(named.utcoffset(wall) == offset for wall, offset in probes)]


def _listed(schedule: Schedule, moments: list[Moment]) -> Schedule:
    first = moments[0] if moments else schedule.first
    zone = schedule.zone
    if isinstance(first, datetime) and not isinstance(zone, ZoneInfo):
        zone = timezone(first.utcoffset() or timedelta())
    return Schedule(first, zone, (), tuple(moments[1:]), () if moments else (first,), schedule.length)


def _days_later(rule: Rule, days: int) -> Rule:
    def later(match: re.Match[str]) -> str:
        return WEEKDAYS[(WEEKDAYS.index(match[0]) + days) % 7]

    if days and rule.get("BYDAY"):
        rule = rule.with_part("BYDAY", re.sub("[A-Z]+", later, rule.get("BYDAY")))
        if rule.interval > 1:
            rule = rule.with_part("WKST", re.sub("[A-Z]+", later, rule.get("WKST") or "MO"))
    if rule.get("BYMONTHDAY").isdecimal() and 1 <= int(rule.get("BYMONTHDAY")) + days <= 31:
        rule = rule.with_part("BYMONTHDAY", str(int(rule.get("BYMONTHDAY")) + days))
    return rule
