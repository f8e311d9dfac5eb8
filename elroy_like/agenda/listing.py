"""The agenda as rows: occurrences in a period, and what is due now."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from elroy_like.agenda import items, memory_links
from elroy_like.agenda.items import Item
from elroy_like.agenda.schedule import CLOCK_CHANGE, SECOND, in_zone, last_instant, utc
from elroy_like.errors import ElroyError
from elroy_like.times import dates
from elroy_like.times.dates import Moment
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

    @property
    def status(self) -> str:
        if self.item.problem:
            return "damaged"
        return "overdue" if self.is_overdue else "open"

    @property
    def ends(self) -> Moment | None:
        return self.item.schedule.ends(self.due) if self.item.schedule and self.due else None

    def as_dict(self) -> dict[str, Any]:
        """The row as `--json` prints it."""
        note, due = self.item.note, self.due and self.due.isoformat()
        extras = {"problem": self.item.problem, "changed_memories": list(self.changed)}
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
def finished(space: Workspace, first: date, last: date) -> list[Row]:
    """What was done on these days, and the events that have taken place on them. `due` is when."""
    rows = []
    for note in space.catalogue.notes("agenda", ["open", "done"]):
        item = items.of(note, space.settings.zone)
        at = note.get_date("updated_at") if note.status == "done" else note.get_date("done_through")
        if at and first <= dates.day_of(at := in_zone(at, space.settings.zone)) <= last:
            rows.append(Row(item, at))
    today = space.today()
    listed = agenda(space, first, min(last, today)) if first <= today else []
    rows += [row for row in listed if row.item.is_event and row.due and utc(row.due, row.item.zone) <= space.now()]
    return sorted(rows, key=_order)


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
