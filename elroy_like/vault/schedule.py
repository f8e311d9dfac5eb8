"""When an item occurs: its first time, rules, further dates and exceptions, and reading these from its header."""

import heapq
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import takewhile

from elroy_like import clock
from elroy_like.errors import ElroyError
from elroy_like.times import dates, rules
from elroy_like.times.dates import Moment
from elroy_like.times.rules import Rule
from elroy_like.vault.notes import Note

SECOND = timedelta(seconds=1)  # the step from one occurrence to the earliest that could follow it
CLOCK_CHANGE = timedelta(hours=3)  # more than a change to or from summer time ever moves a clock
_LOOKS_BACK = (timedelta(hours=1), timedelta(days=8), timedelta(days=400), None)  # widening spans to search
MAX_RULES = 10
_NEVER = ("", "none", "never", "no", "false", "once")  # values of `repeat` that mean no repetition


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


def read_schedule(note: Note, home: tzinfo) -> tuple[Schedule | None, tzinfo]:
    """The item's schedule, if it has a date, and the zone of its times. A ValueError says what cannot be read."""
    due, written_rules = moment_in(note, "due"), _rules(note)
    zone = _zone_named(note.get("timezone")) if note.get("timezone") else home
    if isinstance(due, datetime) and due.tzinfo and not note.get("timezone"):
        # An offset that is the user's own stands for their zone, with its clock changes.
        zone = home if due.astimezone(home).utcoffset() == due.utcoffset() else due.tzinfo
    first = due or (note.day if written_rules else None)
    schedule = _schedule(note, first, written_rules, zone, home) if first else None
    return schedule, schedule.zone if schedule else zone


def happens_between(note: Note, first: date, last: date, home: tzinfo) -> bool:
    """Whether an occurrence falls on one of these days. That of a damaged item does not."""
    start, end = utc(max(first, date(1000, 1, 1)), home), last_instant(min(last, date(9000, 1, 1)), home)
    try:
        schedule, _ = read_schedule(note, home)
        if not schedule:
            return False
        begun = takewhile(lambda at: schedule.instant(at) <= end, schedule.starts(start - schedule.length))
        return any(schedule.instant(at) >= start or schedule.end_of(at) > start for at in begun)
    except (ValueError, OverflowError, ElroyError):
        return False


@lru_cache(maxsize=1024)
def _zone_named(name: str) -> tzinfo:
    """The zone for a name such as Europe/Berlin, or for an offset such as UTC+2."""
    if match := re.fullmatch(r"(?:UTC|GMT)? ?([+-])([01]?\d)(?::?([0-5]\d))?", name.upper()):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    return clock.zone_named(name)


def _schedule(note: Note, first: Moment, written: list[str], zone: tzinfo, home: tzinfo) -> Schedule:
    if not (written or note.fields.keys() & {"also", "except", "ends"}):  # most items
        return Schedule(in_zone(first, zone), zone if isinstance(first, datetime) else home)
    parsed: list[Rule] = []
    ends = moment_in(note, "ends")
    if (repeat_from := note.get("repeat_from").lower()) not in ("", "due", "done"):
        raise ValueError("repeat_from: write done, or due")
    after_done = repeat_from == "done"
    for written_rule in written:
        try:
            if rules.is_rule(written_rule) and note.get("due"):  # an RRULE needs no slow grammar of times
                parsed.append(rules.parse(written_rule))
                continue
            from elroy_like.times import timing

            found = timing.from_header(written_rule, first, zone, is_anchored=bool(note.get("due")))
        except (ValueError, ElroyError) as error:
            raise ValueError(f"repeat: {error}") from None
        first, ends, after_done = found.first, ends or found.ends, after_done or found.after_done
        if found.rule:
            parsed.append(found.rule)
    if not isinstance(first, datetime) and any(rule.is_hourly_or_minutely or rule.get("BYHOUR") for rule in parsed):
        first = datetime.combine(first, time())
    also, skipped = ([in_zone(moment, zone) for moment in moments_in(note, key)] for key in ("also", "except"))
    if not isinstance(first, datetime):  # a day is the user's own day, wherever they are
        parsed = [replace(rule, until=rule.until and dates.day_of(rule.until)) for rule in parsed]
        zone, skipped = home, [dates.day_of(moment) for moment in skipped]
    first = in_zone(first, zone)
    if not (note.get("uid") or after_done):  # A calendar's own rule means what RFC 5545 says.
        parsed = [rule.falling_back(first) for rule in parsed]
    schedule = Schedule(first, zone, tuple(parsed), tuple(also), tuple(skipped))
    if after_done and parsed:
        if len(parsed) > 1:
            raise ValueError("repeat_from: an item that repeats from when it is done can have one rule")
        schedule = replace(schedule, rules=(), after_done=parsed[0])
    if ends:
        end = schedule.wall_time(ends if isinstance(ends, datetime) else ends + timedelta(1))
        schedule = replace(schedule, length=max(timedelta(), end - schedule.wall_time(first)))
    for rule in parsed:
        # Any other rule always has a next date, and looking for it would cost time for every item.
        can_be_empty = rule.get("BYMONTH") or rule.get("BYSETPOS") or (rule.parts and rule.interval > 1)
        if can_be_empty and not any(replace(rule, until=None).expand(schedule.wall_time(first), zone)):
            raise ValueError(f"repeat: no date fits {rule}")
    return schedule


def _rules(note: Note) -> list[str]:
    if not (value := note.fields.get("repeat")):
        return []
    if isinstance(value, dict):
        raise ValueError("repeat: write the rule on one line, such as FREQ=WEEKLY;BYDAY=MO")
    written = note.get_list("repeat") if isinstance(value, list) else [note.get("repeat")]
    if not all("FREQ" in rule.upper() for rule in written):  # YAML splits [FREQ=WEEKLY;BYDAY=MO,WE] at its comma
        written = [",".join(written)]
    if len(written) > MAX_RULES:
        raise ValueError(f"repeat: an item can have {MAX_RULES} rules at most")
    return [rule for rule in written if rule.lower() not in _NEVER]


def moment_in(note: Note, key: str) -> Moment | None:
    if not note.fields.get(key):
        return None
    if "," not in note.fields[key] and (moment := note.get_date(key)):
        return moment
    found = moments_in(note, key)
    if len(found) > 1:
        raise ValueError(f"{key}: give one date")
    return found[0] if found else None


def moments_in(note: Note, key: str) -> list[Moment]:
    if not note.fields.get(key):
        return []
    try:
        if isinstance(note.fields[key], dict):
            raise ValueError("write a date such as 2027-03-22 or 2027-03-22T08:00")
        return [dates.parse(value) for value in note.get_list(key)]
    except ValueError as error:
        if whole := note.get_date(key):  # "March 29, 2027" is not a list
            return [whole]
        raise ValueError(f"{key}: {error}") from None
