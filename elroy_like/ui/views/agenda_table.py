"""The agenda on the screen: a table grouped by day."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime

from rich.cells import cell_len
from rich.segment import Segment, Segments
from rich.style import Style

from elroy_like import text
from elroy_like.agenda import body, descriptions, listing
from elroy_like.agenda.listing import Row
from elroy_like.agenda.tasks import Task
from elroy_like.times import dates
from elroy_like.ui.results import Aside, Block, Table
from elroy_like.vault.schedule import in_zone

_LATER_SHOWN = 15
_TITLE_COLUMN = 44  # longer titles push their own line's details along, and nobody else's
_DIM, _WARNING = Style(dim=True), Style(color="yellow")
_HEADINGS = {"Overdue": Style(bold=True, color="red"), "Damaged": Style(bold=True, color="yellow")}


def by_day(rows: Sequence[Row], now: datetime, start: date | None = None, brief: bool = False) -> Iterator[Block]:
    """The rows by day. `brief` shows a repeating item once, and groups what is over two weeks off as "Later"."""
    groups: dict[str, list[tuple[str, Row]]] = {"Overdue": []}
    seen: set[str] = set()
    for row in sorted(rows, key=lambda row: bool(row.item.problem)):
        if not (brief and row.item.id in seen):
            heading, when = _place(row, now, start, brief)
            groups.setdefault(heading, []).append((when, row))
            seen.add(row.item.id)
    # Segments are written as they are, which for thousands of rows is many times faster than laying out text.
    segments: list[Segment] = []
    for heading, entries in groups.items():
        if entries:
            shown = entries[:_LATER_SHOWN] if heading == "Later" else entries
            segments += [Segment("\n" if segments else ""), Segment(heading, _HEADINGS.get(heading, Style(bold=True)))]
            segments += [Segment("\n"), *_lines(shown, now)]
            if len(shown) < len(entries):
                more = f"  and {len(entries) - len(shown):,} more; see them with --to DATE"
                segments += [Segment(more, _DIM), Segment("\n")]
    yield Segments(segments)


def finished(rows: Sequence[Row], now: datetime) -> Iterator[Block]:
    listed = [
        (descriptions.relative(row.done_at or now, now), row.item.id, text.shorten(row.item.title, 100)) for row in rows
    ]
    yield Table(listed, dim=(0, 1)) if rows else Aside("Nothing was finished.")


def _place(row: Row, now: datetime, start: date | None, brief: bool) -> tuple[str, str]:
    """Return the heading that a row goes under, and the time to show beside it."""
    if row.item.problem:
        return "Damaged", descriptions.relative(row.due, now) if row.due else ""
    if not row.due:
        return "No date", ""
    local = in_zone(row.due, now.tzinfo or UTC)
    day, today = dates.day_of(local), now.date()
    if row.is_overdue and not start:
        return "Overdue", descriptions.relative(local, now)
    if brief and day > today + listing.SOON:
        return "Later", descriptions.relative(local, now)
    listed_on = max(day, start or today)
    heading = {0: "Today, ", 1: "Tomorrow, "}.get((listed_on - today).days, "") + descriptions.day(listed_on)
    if day < listed_on:
        return heading, "ongoing"
    return heading, f"{local:%H:%M}" if isinstance(local, datetime) else "all day"


def _lines(entries: Sequence[tuple[str, Row]], now: datetime) -> list[Segment]:
    titles = [text.shorten(row.item.title, 100) for _, row in entries]
    width = min(_TITLE_COLUMN, max(map(cell_len, titles)))
    when_width = max(len(when) for when, _ in entries)
    segments = []
    for (when, row), title in zip(entries, titles, strict=True):
        lead = f"  {when:{when_width}}  " if when_width else "  "
        segments.append(Segment(lead + title + " " * (width - cell_len(title) + 1) + " "))
        segments.append(Segment(text.printable(" · ".join(_details(row, now))), _DIM))
        if row.changed:
            segments.append(Segment(text.printable(f"  ! memory changed: {', '.join(row.changed)}"), _WARNING))
        segments.append(Segment("\n"))
    return segments


def _details(row: Row, now: datetime) -> list[str]:
    item = row.item
    steps = body.read(item.note.body).steps if "[" in item.note.body else []
    details = [
        item.id,
        descriptions.until(row.due, row.ends, now) if row.due and row.ends else "",
        f"{sum(step.done for step in steps)}/{len(steps)} steps" if steps else "",
        descriptions.repetition(item.schedule) if item.schedule else "",
        descriptions.situation(text.shorten(item.cue)) if item.cue else "",
        descriptions.alarms(item.alarms),
        f"in {item.note.path}" if isinstance(item.note, Task) else "",
        "snoozed" if item.is_snoozed(now) else "",
        text.shorten(item.note.get("location"), 40),
    ]
    return [detail for detail in details if detail]
