"""The agenda as rows: occurrences in a period, and what is due now."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from elroy_like.agenda import items, memory_links
from elroy_like.agenda.items import Item
from elroy_like.errors import ElroyError
from elroy_like.times import dates
from elroy_like.times.dates import Moment
from elroy_like.vault.schedule import CLOCK_CHANGE, SECOND, in_zone, last_instant, utc
from elroy_like.workspace import Workspace, with_one_scan

SOON = timedelta(days=14)
MAX_OCCURRENCES = 50_000  # of one item in one listing
MAX_ROWS = 500_000


@dataclass(frozen=True)
class Row:
    """One occurrence of an item. `due` is None if the item has no date."""

    item: Item
    due: Moment | None
    is_overdue: bool = False
    changed: Sequence[str] = ()  # ids of memories that the item rests on, and that no longer read as they did
    done_at: Moment | None = None  # of an occurrence that is finished

    @property
    def status(self) -> str:
        if self.item.problem:
            return "damaged"
        return "done" if self.done_at else "overdue" if self.is_overdue else "open"

    @property
    def ends(self) -> Moment | None:
        return self.item.schedule.ends(self.due) if self.item.schedule and self.due else None

    def as_dict(self) -> dict[str, Any]:
        """The row as `--json` prints it."""
        note, due = self.item.note, self.due and self.due.isoformat()
        extras = {
            "problem": self.item.problem,
            "changed_memories": list(self.changed),
            "done_at": self.done_at and self.done_at.isoformat(),
        }
        always = {"id": note.id, "title": self.item.title, "due": due, "path": note.path, "status": self.status}
        return always | {key: value for key, value in extras.items() if value}


@with_one_scan
def agenda(space: Workspace, first: date | None = None, last: date | None = None, ahead: timedelta = SOON) -> list[Row]:
    """The open occurrences from `first` to `last`, as days in the user's zone, and every damaged item.

    Without `first`, all that an item has missed is one row. Without `last`, a repeating item is listed for `ahead`,
    or once if it comes later. With neither, items that have no date are listed too.
    """
    if first and last and first > last:
        raise ElroyError(f"The period ends ({last}) before it begins ({first}). Swap the dates.")
    # `date.min` and `date.max` stand for no bound, and arithmetic on them would overflow.
    first, last = (day and min(max(day, date(100, 1, 1)), date(9900, 1, 1)) for day in (first, last))
    now, zone = space.now(), space.settings.zone
    start = utc(first or now.date(), zone)
    end = last_instant(last or max(first or now.date(), now.date()) + ahead, zone)

    def rows_of(item: Item) -> list[Row]:
        schedule = item.schedule
        if not schedule or item.problem:
            return [Row(item, item.current(now))] if item.problem or not (first or last) else []
        if not (schedule.repeats or first or item.is_event):  # most items
            moment = item.current(now)
            is_listed = moment and (not last or schedule.instant(moment) <= end)
            return [Row(item, moment, item.is_overdue(moment, now))] if moment and is_listed else []
        # An event that began earlier may still be going on.
        since = start - schedule.length - CLOCK_CHANGE if schedule.length else start
        missed = []
        if not (first or item.is_event) and (oldest := item.current(now)) and item.is_overdue(oldest, now):
            missed = [Row(item, oldest, is_overdue=True)] if schedule.instant(oldest) <= end else []
            since = now + SECOND
        coming = (at for at in item.upcoming(since) if schedule.instant(at) >= start or schedule.end_of(at) > start)
        following = next(coming, None)
        if not following or schedule.instant(following) > end:
            return missed or ([Row(item, following)] if following and not last else [])
        more = list(islice(takewhile(lambda moment: schedule.instant(moment) <= end, coming), MAX_OCCURRENCES))
        if len(more) == MAX_OCCURRENCES:
            raise ValueError(f"it repeats over {MAX_OCCURRENCES:,} times in this period")
        return missed + [Row(item, moment, item.is_overdue(moment, now)) for moment in (following, *more)]

    return _gather(space, items.open_items(space), rows_of)


@with_one_scan
def finished(space: Workspace, first: date | None = None, last: date | None = None) -> list[Row]:
    """What was finished on these days, or ever, in that order. Of a repeating item, the latest occurrence counts."""
    rows = []
    for item in items.with_status(space, "open", "done"):
        note, schedule = item.note, item.schedule
        done_at = note.get_date("done_at")
        rows += [Row(item, at, done_at=at) for at in item.done_on]
        if schedule and schedule.repeats and item.done_through and (at := schedule.latest(item.done_through)):
            rows.append(Row(item, at, done_at=done_at or at))
        elif note.status == "done" and not item.done_on:
            due = schedule.first if schedule else None
            rows.append(Row(item, due, done_at=done_at or note.get_date("updated_at") or due or note.day))
        elif done_at and schedule and schedule.after_done:
            rows.append(Row(item, done_at, done_at=done_at))
    zone = space.settings.zone
    timed = [(in_zone(row.done_at, zone), row) for row in rows if row.done_at]
    within = [(at, row) for at, row in timed if (first or date.min) <= dates.day_of(at) <= (last or date.max)]
    return [replace(row, done_at=at) for at, row in sorted(within, key=lambda pair: utc(pair[0], zone))]


def past_events(space: Workspace, first: date, last: date) -> list[Row]:
    """The events that have taken place on these days."""
    listed = agenda(space, first, min(last, space.today())) if first <= space.today() else []
    return [row for row in listed if row.item.is_event and row.due and utc(row.due, row.item.zone) <= space.now()]


def clashes(space: Workspace, item: Item, starts: Sequence[Moment]) -> list[Row]:
    """The other items' occurrences that share some time with these of the item. Whole days clash with nothing."""
    timed = [start for start in starts if isinstance(start, datetime) and start >= space.now()]
    if not (timed and item.schedule):
        return []
    spans = [(utc(start, item.zone), max(item.schedule.end_of(start), start + SECOND)) for start in timed]
    first, last = (moment.astimezone(space.settings.zone).date() for moment in (spans[0][0], spans[-1][1]))
    found: dict[str, Row] = {}
    for row in agenda(space, first, last):
        if row.item.id != item.id and isinstance(row.due, datetime) and row.item.schedule:
            begins, ends = utc(row.due, row.item.zone), max(row.item.schedule.end_of(row.due), row.due + SECOND)
            if any(begins < end and start < ends for start, end in spans):
                found.setdefault(row.item.id, row)
    return list(found.values())


@with_one_scan
def due(space: Workspace, among: Iterable[Item] | None = None) -> list[Row]:
    """One row for each item that has fallen due, at the oldest time that is still open."""
    now = space.now()

    def rows_of(item: Item) -> list[Row]:
        oldest = None if item.is_snoozed(now) else item.current(now)
        return [Row(item, oldest, item.is_overdue(oldest, now))] if oldest and utc(oldest, item.zone) <= now else []

    return _gather(space, items.open_items(space) if among is None else among, rows_of)


def _gather(space: Workspace, among: Iterable[Item], rows_of: Callable[[Item], list[Row]]) -> list[Row]:
    """Collect the items' rows in order of time, and warn once about each damaged file."""
    rows: list[Row] = []
    problems = {path: why for path, why in space.catalogue.problems().items() if path.startswith("agenda/")}
    for item in among:
        try:
            rows += rows_of(item)
        except (ValueError, OverflowError) as error:
            item = replace(item, problem=f"repeat: {error}")
            rows.append(Row(item, None))
        if item.problem:
            problems[item.note.path] = item.problem
        if len(rows) > MAX_ROWS:
            raise ElroyError(f"That period holds over {MAX_ROWS:,} occurrences. Ask for a shorter one.")
    space.catalogue.warn(problems)
    changed = memory_links.changed(space, [row.item.note for row in rows])
    rows = [replace(row, changed=changed[row.item.id]) if row.item.id in changed else row for row in rows]
    return sorted(rows, key=_order)


def _order(row: Row) -> tuple[float, bool, str]:
    at = utc(row.due, row.item.zone).timestamp() if row.due else float("inf")
    return at, isinstance(row.due, datetime), row.item.title
