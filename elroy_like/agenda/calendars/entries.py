"""Turning a calendar's components into items whose schedules a header can hold.

A changed occurrence becomes an item that its series skips.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from elroy_like import files, text
from elroy_like.agenda import body
from elroy_like.agenda.calendars import components
from elroy_like.agenda.calendars.components import Component
from elroy_like.times import dates
from elroy_like.times.dates import Moment
from elroy_like.times.rules import WEEKDAYS, Rule
from elroy_like.vault.schedule import Schedule, as_written, in_zone, last_instant

MAX_LISTED = 2000  # dates of a schedule that no rule fits
_COMPARED_AFTER_MOVING = 400  # occurrences
_COMPARED_ACROSS_ZONES = 24  # fewer, since reading an offset from a file's own zone is slow


@dataclass(frozen=True)
class CalendarEntry:
    """An item as the calendar has it, before it is compared with the vault."""

    uid: str
    replaces: Moment | None
    sequence: int
    title: str
    body: str
    fields: dict[str, Any]  # header fields; a missing one is None, so that an update removes it
    doubt: str = ""  # a notice for the user about how the entry was read

    @property
    def recurrence_id(self) -> str:
        if isinstance(self.replaces, datetime) and self.replaces.tzinfo:
            return self.replaces.astimezone(UTC).isoformat()
        return self.replaces.isoformat() if self.replaces else ""

    @property
    def key(self) -> str:
        """What identifies the entry from one import to the next."""
        return f"{self.uid}/{self.recurrence_id}" if self.replaces else self.uid

    @cached_property
    def digest(self) -> str:
        return files.digest(json.dumps([self.fields, self.body.split()], default=str))[:12]


def read(data: bytes, now: datetime, skip: Callable[[str, str], None]) -> Iterator[CalendarEntry]:
    series: dict[str, list[Component]] = defaultdict(list)
    for component in components.read(data, now.tzinfo or UTC, skip):
        series[component.uid].append(component)
    for parts in series.values():
        versions = {(part.replaces, part.sequence): part for part in reversed(parts)}
        for part in parts:
            if (kept := versions[part.replaces, part.sequence]).title != part.title or kept.schedule != part.schedule:
                skip(part.title, "an earlier entry has the same UID and SEQUENCE")
        try:
            yield from list(_series(parts, now))  # a series that fails halfway yields nothing
        except (ValueError, OverflowError) as error:
            skip(parts[0].title, text.shorten(str(error), 160))


def occurrence_named(schedule: Schedule, named: Moment) -> Moment:
    """The occurrence that a program means by a day for a time, a time for a day, or a time in the wrong zone."""
    guesses: list[Moment]
    if not isinstance(schedule.first, datetime):
        guesses = [dates.day_of(named), dates.day_of(named + timedelta(hours=12))]
    elif not isinstance(named, datetime):
        guesses = [*schedule.between(schedule.instant(named), last_instant(named, schedule.zone)), named][:1]
    else:
        faces = [named, named.replace(tzinfo=None), dates.instant(named, UTC).astimezone(UTC).replace(tzinfo=None)]
        guesses = [in_zone(face, schedule.zone) for face in faces]
    return next((guess for guess in guesses if schedule.has(guess)), guesses[0])


def _series(parts: Sequence[Component], now: datetime) -> Iterator[CalendarEntry]:
    """The entries for one UID: the series, a new series for each change to all later dates, and single changes."""
    newest_first = sorted(parts, key=lambda part: -part.sequence)
    master = next((part for part in newest_first if not part.replaces), None)
    whole = master and master.schedule and replace(master.schedule, skipped=())
    changes: dict[Moment, Component] = {}
    for part in newest_first:
        if part.replaces:
            changes.setdefault(occurrence_named(whole, part.replaces) if whole else part.replaces, part)
    if not (master and master.schedule and whole):
        yield from (_entry(part, _without_repetition(part), named, now) for named, part in changes.items())
        if master:
            yield _entry(master, None, None, now)
        return
    is_timed = isinstance(whole.first, datetime)
    removed = [
        named if is_timed and not isinstance(named, datetime) else occurrence_named(whole, named)
        for named in master.schedule.skipped
    ]
    changes = {
        named: replace(part, status="cancelled") if master.status == "cancelled" else part
        for named, part in changes.items()
        if named not in removed and not _is_left_over(part, master, whole.has(named))
    }
    splits = sorted((named for named, part in changes.items() if part.and_future and whole.repeats), key=whole.instant)
    singles = [named for named in changes if named not in splits]
    whole = replace(whole, skipped=tuple(sorted({*removed, *singles}, key=whole.instant)))
    pieces = [*(whole.before(whole.instant(split)) for split in splits), whole]
    yield _entry(master, pieces[0], None, now)
    for named, piece in zip(splits, pieces[1:], strict=True):
        yield _entry(changes[named], _moved_from(piece, named, changes[named]), named, now)
    yield from (_entry(changes[named], _without_repetition(changes[named]), named, now) for named in singles)


def _is_left_over(change: Component, master: Component, has_place: bool) -> bool:
    """Whether a change is an old copy of the series, which some programs leave on an occurrence that is gone."""
    is_a_copy = change.schedule and (change.schedule.repeats or change.schedule.skipped)
    return bool(is_a_copy) and change.sequence < master.sequence and not has_place


def _without_repetition(change: Component) -> Schedule | None:
    return change.schedule and replace(change.schedule, rules=(), also=(), skipped=())


def _moved_from(series: Schedule, named: Moment, change: Component) -> Schedule | None:
    own, rest = change.schedule, series.starting_at(series.instant(named))
    if not (own and rest):
        return _without_repetition(change)
    by = series.wall_time(own.first) - series.wall_time(named)
    return replace(moved(rest, by, isinstance(own.first, datetime)), length=own.length)


def _entry(source: Component, schedule: Schedule | None, replaces: Moment | None, now: datetime) -> CalendarEntry:
    fields: dict[str, Any] = {"type": "event" if source.is_event else None, "status": source.status}
    fields |= dict.fromkeys(("due", "ends", "timezone", "repeat", "also", "except"))
    doubt = source.unknown_zone and f"The time zone {source.unknown_zone} is not known, so yours is used for it."
    if schedule:
        schedule = moved(schedule, source.lead, isinstance(schedule.first, datetime))
        schedule = schedule if source.is_floating else in_known_zone(schedule, now)
        fields |= _timing(schedule, source.is_floating)
        if len(schedule.also) == MAX_LISTED - 1:
            doubt = f"{source.title} fits no rule here, so its first {MAX_LISTED:,} dates are listed."
    if isinstance(replaces, datetime) and source.is_floating:
        replaces = replaces.replace(tzinfo=None)
    content = body.compose(f"{source.title}\n{source.description}")
    fields = {key: value or None for key, value in (fields | source.details).items()}
    return CalendarEntry(source.uid, replaces, source.sequence, source.title, content, fields, doubt)


def _timing(schedule: Schedule, is_floating: bool) -> dict[str, Any]:
    def written(moment: Moment) -> Moment:
        local = as_written(moment, schedule.zone)
        return local.replace(tzinfo=None) if is_floating and isinstance(local, datetime) else local

    is_timed = isinstance(schedule.first, datetime)
    length = schedule.length if is_timed else schedule.length - timedelta(1)  # `ends` is the last day, not the next
    rules = [str(rule) for rule in schedule.rules]
    return {
        "due": written(schedule.first),
        "ends": written(schedule.first + length) if length > timedelta() else None,
        "timezone": getattr(schedule.zone, "key", None) if is_timed and not is_floating else None,
        "repeat": rules[0] if len(rules) == 1 else rules,
        "also": [written(moment).isoformat() for moment in schedule.also],
        "except": [written(moment).isoformat() for moment in schedule.skipped],
    }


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
