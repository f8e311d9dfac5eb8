"""Single occurrences of a repeating item: finding the one that is meant, and the header fields that change only it.

One that is skipped or finished is listed in `except`. One that is moved has its new time in `also` too.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from elroy_like.agenda import descriptions
from elroy_like.agenda.items import Item
from elroy_like.errors import ElroyError
from elroy_like.times import dates, finding, moments, periods
from elroy_like.times.dates import Moment
from elroy_like.times.errors import quoted
from elroy_like.vault.schedule import Schedule, as_written, in_zone, last_instant, utc

NEXT = "next"  # in place of a day: the occurrence that comes next
_MOST_MEANT = 100


def meant(item: Item, words: str, now: datetime, prefers_past: bool = False) -> list[Moment]:
    """The unfinished occurrences on a day, or in a period such as "next week". A time of day picks among them."""
    if words.strip().lower() == NEXT and (current := item.current(now)):
        return [current]
    start = item.unfinished(now) if item.is_event else item.unfinished()
    readings = [periods.read_past, periods.read] if prefers_past and not item.is_event else [periods.read]
    for period in (read(words, now) for read in readings):
        first, last = utc(period.first, now.tzinfo or item.zone), last_instant(period.last, now.tzinfo or item.zone)
        found = [at for at in islice(item.unfinished(first), _MOST_MEANT) if utc(at, item.zone) <= last]
        if found := _at_the_time(found, words, now):
            return found
    following = next(start, None)
    hint = f" Its next is on {descriptions.absolute(following, now.tzinfo or item.zone)}." if following else ""
    raise ElroyError(f"“{item.title}” has no open occurrence on {quoted(words)}.{hint}")


def the_one(item: Item, words: str, now: datetime) -> Moment:
    first, *others = meant(item, words, now)
    if others:
        example = f"{dates.instant(first, item.zone).astimezone(now.tzinfo):%Y-%m-%d %H:%M}"
        raise ElroyError(f"“{item.title}” happens more than once then. Say which, as in: {example}")
    return first


def _at_the_time(found: Sequence[Moment], words: str, now: datetime) -> list[Moment]:
    written = moments.written_in_full(words.strip(), now)
    times = [moments.since_midnight(written)] if isinstance(written, datetime) else []
    times += [
        each for phrase in finding.find(words) if phrase.parts.clock for each in moments.times_of_day(phrase.parts)
    ]
    local = [(at, in_zone(at, now.tzinfo) if now.tzinfo else at) for at in found]
    return [
        at
        for at, shown in local
        if not (times and isinstance(shown, datetime)) or moments.since_midnight(shown) in times
    ]


def without(item: Item, gone: Sequence[Moment]) -> dict[str, Any]:
    """The fields by which these occurrences no longer happen."""
    schedule = series_of(item)
    keys = set(map(schedule.instant, gone))
    also = [at for at in schedule.also if schedule.instant(at) not in keys]
    return {"also": listed(item, also), "except": listed(item, [*schedule.skipped, *gone])}


def moved(item: Item, old: Moment, new: Moment) -> dict[str, Any] | None:
    """The fields that move one occurrence. None if the series cannot hold it there, and it needs an item of its own."""
    schedule = series_of(item)
    is_hidden = item.done_through is not None and schedule.instant(new) <= item.done_through
    if isinstance(old, datetime) != isinstance(new, datetime) or schedule.has(new) or is_hidden:
        return None
    if isinstance(new, datetime) and dates.day_of(in_zone(new, schedule.zone)) in schedule.skipped:
        return None
    also = [at for at in schedule.also if schedule.instant(at) != schedule.instant(old)]
    skipped = [at for at in (*schedule.skipped, old) if schedule.instant(at) != schedule.instant(new)]
    return {"also": listed(item, [*also, new]), "except": listed(item, skipped)}


def restored(item: Item, words: str, now: datetime) -> dict[str, Any]:
    """The fields that bring back what was skipped or finished on a day."""
    schedule = series_of(item)
    for period in (periods.read(words, now), periods.read_past(words, now)):
        days = [(at, dates.day_of(in_zone(at, now.tzinfo or item.zone))) for at in schedule.skipped]
        if back := [at for at, day in days if period.first <= day <= period.last]:
            left = [at for at in schedule.skipped if at not in back]
            done_on = listed(item, [at for at in item.done_on if at not in back])
            # One that had been moved there is in no rule.
            also = [*schedule.also, *(at for at in back if at in item.done_on)]
            return {"except": listed(item, left), "done_on": done_on, "also": listed(item, also)}
    raise ElroyError(f"Nothing of “{item.title}” was skipped or finished alone on {quoted(words)}.")


def listed(item: Item, occurrences: Iterable[Moment]) -> list[str] | None:
    """Occurrences as a header lists them."""
    return sorted({as_written(at, item.zone).isoformat() for at in occurrences}) or None


def series_of(item: Item) -> Schedule:
    if not (item.schedule and item.schedule.repeats):
        raise ElroyError(f"“{item.title}” does not repeat, so it has no single occurrences. Leave out the day.")
    return item.schedule
