"""An agenda item: a note, with its header read into a schedule and a state."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from itertools import chain, takewhile

from elroy_like import text
from elroy_like.agenda import tasks
from elroy_like.agenda.tasks import Task
from elroy_like.errors import ElroyError
from elroy_like.times.dates import Moment
from elroy_like.vault import changes
from elroy_like.vault.notes import Note
from elroy_like.vault.schedule import (
    CLOCK_CHANGE,
    SECOND,
    Schedule,
    in_zone,
    last_instant,
    moment_in,
    moments_in,
    read_schedule,
    utc,
)
from elroy_like.workspace import Workspace, with_one_scan

MAX_ALARMS = 10
MAX_ALARM_MINUTES = 366 * 24 * 60
_EVENT_RINGS_FOR = timedelta(hours=1)  # at least, or until its end; after that an event is not brought up
_MATCHES_NAMED = 10


@dataclass(frozen=True)
class Item:
    note: Note
    zone: tzinfo  # of the times in its header
    schedule: Schedule | None = None
    done_through: datetime | None = None
    snoozed_until: Moment | None = None
    problem: str | None = None  # why the header could not be read
    alarms: tuple[int, ...] = ()  # minutes before an occurrence at which it rings too
    done_on: tuple[Moment, ...] = ()  # the occurrences that were finished one by one. The schedule skips them.

    @property
    def id(self) -> str:
        return self.note.id

    @cached_property
    def title(self) -> str:
        return self.note.title or "(untitled)"

    @cached_property
    def is_event(self) -> bool:
        return self.note.get("type").lower() == "event"

    @property
    def is_open(self) -> bool:
        return self.note.status in ("open", "damaged")

    @property
    def cue(self) -> str:
        """The situation in which to bring the item up, such as "I mention the bank"."""
        return self.note.get("when")

    def is_snoozed(self, now: datetime) -> bool:
        return bool(self.snoozed_until and utc(self.snoozed_until, self.zone) > now and not self._done_meanwhile)

    @cached_property
    def _last_held_back(self) -> Moment | None:
        """The last occurrence that starts by the snooze's end."""
        if not (self.snoozed_until and self.schedule):
            return None
        return self.schedule.latest(last_instant(self.snoozed_until, self.zone))

    @property
    def _done_meanwhile(self) -> bool:
        """Whether all that the snooze holds back is done, as after a sync with a machine where it was finished."""
        if not (self.snoozed_until and self.schedule and self.done_through):
            return False
        latest = self._last_held_back
        return not latest or self.schedule.instant(latest) <= self.done_through

    def unfinished(self, since: datetime | None = None) -> Iterator[Moment]:
        """The occurrences that are not done, at the times that the schedule gives them."""
        if self.done_through and (not since or since <= self.done_through):
            since = self.done_through + SECOND
        return self.schedule.starts(since) if self.schedule else iter(())

    def upcoming(self, since: datetime | None = None) -> Iterator[Moment]:
        """The unfinished occurrences, with all that a snooze held back as one at the snooze's end."""
        if not (self.snoozed_until and self.schedule):
            return self.unfinished(since)
        latest, wakes = self._last_held_back, last_instant(self.snoozed_until, self.zone)
        if not latest or self._done_meanwhile:
            return self.unfinished(since)
        if since and utc(self.snoozed_until, self.zone) < since:
            return self.unfinished(max(since, wakes + SECOND))
        # Earlier occurrences of an event took place; those of a reminder are still to do.
        past = takewhile(lambda moment: self.is_event and moment != latest, self.unfinished(since))
        return chain(past, [self.snoozed_until], self.unfinished(wakes + SECOND))

    def current(self, now: datetime) -> Moment | None:
        """The first occurrence that still calls for attention, whether it is past or to come."""
        if not (self.is_event and self.schedule):
            return next(self.upcoming(), None)
        schedule = self.schedule
        for moment in self.upcoming(now - max(schedule.length, timedelta(1)) - CLOCK_CHANGE):
            if max(schedule.end_of(moment), schedule.instant(moment) + _EVENT_RINGS_FOR) > now:
                return moment
        return None

    def latest_due(self, now: datetime) -> Moment | None:
        """The newest occurrence that has fallen due and still calls for attention."""
        current = self.current(now)
        if not (self.schedule and current) or self.is_snoozed(now) or utc(current, self.zone) > now:
            return None
        latest = self.schedule.latest(now)
        return max(current, latest or current, key=self.schedule.instant)

    def is_overdue(self, moment: Moment, now: datetime) -> bool:
        return not self.is_event and last_instant(moment, self.zone) < now


def of(note: Note, home: tzinfo) -> Item:
    """Read a note as an item. A bad header becomes the item's `problem`, and a readable `due` is still kept."""
    try:
        return _read(note, home)
    except (ValueError, OverflowError, ElroyError) as error:
        due = note.get_date("due")
        schedule = Schedule(in_zone(due, home), home) if due else None
        return Item(note, home, schedule, problem=note.problem or text.shorten(str(error), 200).rstrip("."))


def open_items(space: Workspace) -> list[Item]:
    """The items, and the tasks in notes, that are open or damaged."""
    return with_status(space, "open", "damaged")


@with_one_scan
def with_status(space: Workspace, *statuses: str) -> list[Item]:
    found = [*space.catalogue.notes("agenda", statuses), *(it for it in tasks.of_vault(space) if it.status in statuses)]
    return [of(note, space.settings.zone) for note in found]


def reopenable(space: Workspace) -> list[Item]:
    """The closed items, and the open ones of which an occurrence was finished or skipped."""
    found = with_status(space, "open", "done", "cancelled")
    return [
        item for item in found if not item.is_open or item.done_through or (item.schedule and item.schedule.skipped)
    ]


def with_id(space: Workspace, wanted: str) -> Item:
    """The item or task with this id. That of an item may also be a path, or the start of either."""
    task = tasks.items_with_ids(space, [wanted]).get(wanted)
    return of(task if isinstance(task, Task) else space.catalogue.resolve_note(wanted, "agenda"), space.settings.zone)


@with_one_scan
def find(space: Workspace, wanted: str, among: Sequence[Item] | None = None) -> Item:
    """Find an item by id, path or a prefix of either, or else by words of the title of only one, by default open."""
    try:
        return with_id(space, wanted)
    except ElroyError:
        candidates = open_items(space) if among is None else among
    key = text.fold(wanted.strip())
    found = (
        [item for item in candidates if wanted and (item.id.startswith(wanted) or item.note.path.startswith(wanted))]
        or [item for item in candidates if text.fold(item.title) == key]
        or [item for item in candidates if _title_has(item.title, key)]
    )
    if len(found) > 1:
        shown = ", ".join(f"{item.id} ({item.note.path})" for item in found[:_MATCHES_NAMED])
        raise ElroyError(f"{wanted} matches {shown}{' and more' if len(found) > _MATCHES_NAMED else ''}. Give one id.")
    if not found:
        raise ElroyError(f"No agenda item has the id, path or title {wanted!r}. Find one with: elroy-like agenda")
    return found[0]


def require_sound(item: Item) -> None:
    if item.problem:
        raise ElroyError(changes.describe_problem(item.note.path, item.problem))


def _title_has(title: str, key: str) -> bool:
    """Whether the key is in the title. In a script with spaces it must start a word, and have three letters."""
    if text.is_unspaced(key):
        return bool(key) and key in text.fold(title)
    return len(key) >= 3 and bool(re.search(rf"(?<!\w){re.escape(key)}", text.fold(title)))


def _read(note: Note, home: tzinfo) -> Item:
    schedule, zone = read_schedule(note, home)
    done, snoozed = moment_in(note, "done_through"), moment_in(note, "snoozed_until")
    snoozed = snoozed and in_zone(snoozed, zone)
    if snoozed and not schedule and not note.get("when"):  # a goal that was put off comes back as a reminder
        schedule = Schedule(snoozed, zone)
    through = last_instant(done, zone) if done else None
    done_on = tuple(in_zone(at, zone) for at in moments_in(note, "done_on"))
    return Item(note, zone, schedule, through, snoozed, note.problem, _alarms(note), done_on)


def _alarms(note: Note) -> tuple[int, ...]:
    minutes = note.get_list("alarm_minutes") if "alarm_minutes" in note.fields else []
    if len(minutes) > MAX_ALARMS or not all(value.isdecimal() and int(value) <= MAX_ALARM_MINUTES for value in minutes):
        raise ValueError(f"alarm_minutes: give up to {MAX_ALARMS} numbers, each within a year, such as [15, 1440]")
    return tuple(map(int, minutes))
