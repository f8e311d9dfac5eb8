"""When an item occurs: its first time, rules, further dates and exceptions."""

import heapq
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import takewhile

from elroy_like.times import dates
from elroy_like.times.dates import Moment
from elroy_like.times.rules import Rule

SECOND = timedelta(seconds=1)  # the step from one occurrence to the earliest that could follow it
CLOCK_CHANGE = timedelta(hours=3)  # more than a change to or from summer time ever moves a clock
_LOOKS_BACK = (timedelta(hours=1), timedelta(days=8), timedelta(days=400), None)  # widening spans to search


@dataclass(frozen=True)
class Schedule:
    first: Moment
    zone: tzinfo  # rules keep their time of day here
    rules: tuple[Rule, ...] = ()
    also: tuple[Moment, ...] = ()
    skipped: tuple[Moment, ...] = ()  # a whole day skips every occurrence on that day
    length: timedelta = timedelta()
    after_done: Rule | None = None  # the item returns this long after it is done, so no later date is known yet

    @property
    def repeats(self) -> bool:
        return bool(self.rules or self.also)

    def instant(self, moment: Moment) -> datetime:
        return utc(moment, self.zone)

    def end_of(self, start: Moment) -> datetime:
        return self.instant(start + (self.length if isinstance(start, datetime) else max(self.length, timedelta(1))))

    def ends(self, start: Moment) -> Moment | None:
        """An occurrence's end as a header gives it: a time or the last day. None if it lasts no time or one day."""
        if isinstance(start, datetime):
            return start + self.length if self.length else None
        return start + (self.length - SECOND) if self.length > timedelta(1) else None

    def starts(self, since: datetime | None = None) -> Iterator[Moment]:
        """The starts of the occurrences from `since` on, in order. The iterator may be endless."""
        if not (self.repeats or self.skipped):
            if not since or self.instant(self.first) >= since:
                yield self.first
            return
        anchor = self.wall_time(self.first)
        wall_since = since and self.wall_time(since) - CLOCK_CHANGE
        has_begun = not self.rules or any(anchor <= rule.last_wall_time(self.zone) for rule in self.rules)
        listed = sorted([self.first, *self.also] if has_begun else self.also, key=self.instant)
        from_rules = [map(self._from_wall_time, rule.expand(anchor, self.zone, wall_since)) for rule in self.rules]
        skipped = {self.instant(moment) if isinstance(moment, datetime) else moment for moment in self.skipped}
        previous = None
        for moment in heapq.merge(listed, *from_rules, key=self.instant):
            at = self.instant(moment)
            if previous and at <= previous:
                continue
            previous = at
            if (not since or at >= since) and at not in skipped and dates.day_of(moment) not in skipped:
                yield moment

    def between(self, since: datetime | None, through: datetime) -> Iterator[Moment]:
        return takewhile(lambda moment: self.instant(moment) <= through, self.starts(since))

    def latest(self, through: datetime) -> Moment | None:
        """The last occurrence that starts at or before `through`."""
        if self.rules and all(rule.until for rule in self.rules):  # look back from the series' end, maybe long ago
            ends = [self.first, *self.also, *(rule.last_wall_time(self.zone) for rule in self.rules)]
            through = min(through, max(map(self.instant, ends)))
        for span in _LOOKS_BACK if self.repeats else (None,):
            if found := deque(self.between(through - span if span else None, through), maxlen=1):
                return found[0]
        return None

    def has(self, moment: Moment) -> bool:
        return any(self.between(self.instant(moment), self.instant(moment)))

    def starting_at(self, since: datetime) -> "Schedule | None":
        """A schedule of only the occurrences from `since` on, or None if there are none."""
        anchor, wall = self.wall_time(self.first), self.wall_time(since)
        also = tuple(moment for moment in self.also if self.instant(moment) >= since)
        skipped = tuple(moment for moment in self.skipped if self.end_of(moment) >= since)
        if len(self.rules) > 1:  # they may share no later anchor
            return replace(self, skipped=(*self.skipped, *self.between(None, since - SECOND)))
        for rule in self.rules:
            if following := next(rule.expand(anchor, self.zone, wall), None):
                if rule.count:
                    rule = replace(rule, count=sum(1 for _ in rule.expand(anchor, self.zone, wall)))
                return replace(self, first=self._from_wall_time(following), rules=(rule,), also=also, skipped=skipped)
        left = list(self.starts(since))
        return replace(self, first=left[0], rules=(), also=tuple(left[1:]), skipped=()) if left else None

    def before(self, end: datetime) -> "Schedule":
        """A schedule of only the occurrences that start before `end`."""
        anchor = self.wall_time(self.first)
        until = end - SECOND if isinstance(self.first, datetime) else self.wall_time(end - SECOND).date()
        rules = [
            replace(rule, count=None, until=until) if any(rule.expand(anchor, self.zone, self.wall_time(end))) else rule
            for rule in self.rules
        ]
        also = tuple(moment for moment in self.also if self.instant(moment) < end)
        skipped = [moment for moment in self.skipped if self.instant(moment) < end]
        if not rules and self.instant(self.first) >= end:
            skipped.append(self.first)
        return replace(self, rules=tuple(rules), also=also, skipped=tuple(skipped))

    def wall_time(self, moment: Moment) -> datetime:
        """The time that a clock in the schedule's zone shows, without the zone."""
        return dates.instant(moment, self.zone).astimezone(self.zone).replace(tzinfo=None)

    def _from_wall_time(self, wall: datetime) -> Moment:
        if not isinstance(self.first, datetime):
            return wall.date()
        # By way of UTC, a time that a clock change skips becomes the one an hour later, as RFC 5545 has it.
        return wall.replace(tzinfo=self.zone).astimezone(UTC).astimezone(self.zone)


def utc(moment: Moment, zone: tzinfo) -> datetime:
    """A moment in UTC, for comparing. Python compares times of one zone by clock face, even when clocks go back."""
    return dates.instant(moment, zone).astimezone(UTC)


def in_zone(moment: Moment, zone: tzinfo) -> Moment:
    if not isinstance(moment, datetime):
        return moment
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def last_instant(moment: Moment, zone: tzinfo) -> datetime:
    """The moment in UTC, where a whole day stands for its last second."""
    return utc(moment if isinstance(moment, datetime) else datetime.combine(moment, time(23, 59, 59)), zone)


def as_written(moment: Moment, zone: tzinfo) -> Moment:
    """The moment as a header with this `timezone` holds it: with an offset only if it is ambiguous without."""
    if not isinstance(moment, datetime):
        return moment
    local = dates.instant(moment, zone).astimezone(zone)
    return local if local.fold or not hasattr(zone, "key") else local.replace(tzinfo=None)
