"""When an item occurs: its first time, rules, further dates and exceptions."""

import heapq
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import takewhile

from elroy_like.times import dates
from elroy_like.times.rules import Rule

Moment = date | datetime  # a whole day, or a time that has a zone
_CLOCK_CHANGE = timedelta(hours=3)  # more than any clock moves by
_LOOKS_BACK = (timedelta(hours=1), timedelta(days=8), timedelta(days=400), None)


@dataclass(frozen=True)
class Schedule:
    first: Moment
    zone: tzinfo  # rules keep their time of day here
    rules: tuple[Rule, ...] = ()
    also: tuple[Moment, ...] = ()
    skipped: tuple[Moment, ...] = ()  # a day skips all that falls on it
    length: timedelta = timedelta()
    after_done: Rule | None = None  # it comes again this long after it is done, so no later date is known yet

    @property
    def repeats(self) -> bool:
        return bool(self.rules or self.also)

    def instant(self, moment: Moment) -> datetime:
        return utc(moment, self.zone)

    def end_of(self, start: Moment) -> datetime:
        return self.instant(start + (self.length if isinstance(start, datetime) else max(self.length, timedelta(1))))

    def ends(self, start: Moment) -> Moment | None:
        """The end as a header has it: a time, or the last day. None for an item that takes no more than its day."""
        if isinstance(start, datetime):
            return start + self.length if self.length else None
        return start + (self.length - timedelta(seconds=1)) if self.length > timedelta(1) else None

    def starts(self, since: datetime | None = None) -> Iterator[Moment]:
        """In order, from an instant on. There may be no end to them."""
        if not (self.repeats or self.skipped):
            if not since or self.instant(self.first) >= since:
                yield self.first
            return
        anchor = self.wall_time(self.first)
        wall = since and self.wall_time(since) - _CLOCK_CHANGE
        has_begun = not self.rules or any(anchor <= rule.last_wall_time(self.zone) for rule in self.rules)
        listed = sorted([self.first, *self.also] if has_begun else self.also, key=self.instant)
        ruled = [map(self._placed, rule.expand(anchor, self.zone, wall)) for rule in self.rules]
        skipped = {self.instant(moment) if isinstance(moment, datetime) else moment for moment in self.skipped}
        previous = None
        for moment in heapq.merge(listed, *ruled, key=self.instant):
            at = self.instant(moment)
            if previous and at <= previous:
                continue
            previous = at
            if (not since or at >= since) and at not in skipped and dates.day_of(moment) not in skipped:
                yield moment

    def between(self, since: datetime | None, through: datetime) -> Iterator[Moment]:
        return takewhile(lambda moment: self.instant(moment) <= through, self.starts(since))

    def latest(self, through: datetime) -> Moment | None:
        if self.rules and all(rule.until for rule in self.rules):  # look back from its end, which may be long ago
            ends = [self.first, *self.also, *(rule.last_wall_time(self.zone) for rule in self.rules)]
            through = min(through, max(map(self.instant, ends)))
        for span in _LOOKS_BACK if self.repeats else (None,):
            if found := deque(self.between(through - span if span else None, through), maxlen=1):
                return found[0]
        return None

    def has(self, moment: Moment) -> bool:
        return any(self.between(self.instant(moment), self.instant(moment)))

    def rest(self, since: datetime) -> "Schedule | None":
        """The same occurrences from an instant on, as a schedule that begins there."""
        anchor, wall = self.wall_time(self.first), self.wall_time(since)
        also = tuple(moment for moment in self.also if self.instant(moment) >= since)
        skipped = tuple(moment for moment in self.skipped if self.end_of(moment) >= since)
        if len(self.rules) > 1:  # they may share no later anchor
            return replace(self, skipped=(*self.skipped, *self.between(None, since - timedelta(seconds=1))))
        for rule in self.rules:
            if following := next(rule.expand(anchor, self.zone, wall), None):
                if rule.count:
                    rule = replace(rule, count=sum(1 for _ in rule.expand(anchor, self.zone, wall)))
                return replace(self, first=self._placed(following), rules=(rule,), also=also, skipped=skipped)
        left = list(self.starts(since))
        return replace(self, first=left[0], rules=(), also=tuple(left[1:]), skipped=()) if left else None

    def before(self, end: datetime) -> "Schedule":
        """The same occurrences, up to and without an instant."""
        last, anchor = end - timedelta(seconds=1), self.wall_time(self.first)
        until = last if isinstance(self.first, datetime) else self.wall_time(last).date()
        rules = [
            replace(rule, count=None, until=until) if any(rule.expand(anchor, self.zone, self.wall_time(end))) else rule
            for rule in self.rules
        ]
        also = tuple(moment for moment in self.also if self.instant(moment) < end)
        skipped = [moment for moment in self.skipped if self.instant(moment) < end]
        skipped += [self.first] if not rules and self.instant(self.first) >= end else []
        return replace(self, rules=tuple(rules), also=also, skipped=tuple(skipped))

    def wall_time(self, moment: Moment) -> datetime:
        return dates.instant(moment, self.zone).astimezone(self.zone).replace(tzinfo=None)

    def _placed(self, wall: datetime) -> Moment:
        if not isinstance(self.first, datetime):
            return wall.date()
        # By way of UTC, a time that a clock change skips becomes the one an hour later, as RFC 5545 has it.
        return wall.replace(tzinfo=self.zone).astimezone(UTC).astimezone(self.zone)


def utc(moment: Moment, zone: tzinfo) -> datetime:
    """For comparing: two times in one zone compare by their clock faces, which is wrong on the night clocks go back."""
    return dates.instant(moment, zone).astimezone(UTC)


def in_zone(moment: Moment, zone: tzinfo) -> Moment:
    if not isinstance(moment, datetime):
        return moment
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def last_instant(moment: Moment, zone: tzinfo) -> datetime:
    """A day counts to its end."""
    return utc(moment if isinstance(moment, datetime) else datetime.combine(moment, time(23, 59, 59)), zone)


def as_written(moment: Moment, zone: tzinfo) -> Moment:
    """For a header whose `timezone` is `zone`: without an offset, wherever the time is clear without one."""
    if not isinstance(moment, datetime):
        return moment
    local = dates.instant(moment, zone).astimezone(zone)
    return local if local.fold or not hasattr(zone, "key") else local.replace(tzinfo=None)
