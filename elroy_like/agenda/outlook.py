"""The next days of the agenda in words: for the briefing that opens the day's first chat, and for a model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from elroy_like import files, text
from elroy_like.agenda import descriptions, items, listing, memory_links
from elroy_like.agenda.items import Item
from elroy_like.agenda.listing import Row
from elroy_like.times import dates
from elroy_like.vault.schedule import in_zone, last_instant, utc
from elroy_like.workspace import Workspace, with_one_scan

_SOON = timedelta(days=3)
_ITEMS_PER_LINE = 4
_TITLE_WIDTH = 50
DAYS_AHEAD = 7
CLOSED = "no longer on the agenda"


def when(item: Item, now: datetime) -> str:
    """When an item next happens, with its end and its repetition. It is empty if the item has no date."""
    due = item.current(now) or (item.schedule and item.schedule.first)
    if not (due and item.schedule):
        return ""
    local, ends = in_zone(due, now.tzinfo or UTC), item.schedule.ends(due)
    words = f"{local:%A} {local.day} {local:%B %Y}"
    if near := descriptions.NEAR_DAYS.get((dates.day_of(local) - now.date()).days):
        words = f"{near}, {words}"
    if isinstance(local, datetime):
        words += f" at {local:%H:%M}"
    if ends:
        words += f" {descriptions.until(due, ends, now)}"
    return ", ".join(filter(None, (words, descriptions.repetition(item.schedule))))


def news(open_items: Sequence[Item], told: Mapping[str, str], now: datetime, most: int) -> tuple[dict[str, str], int]:
    """What a model lacks that was `told` these times, by id, and how many items of the next days are left out.

    It lacks the first `most` items that it has not heard of, and each one that has moved or closed since.
    """
    horizon = last_instant(now.date() + timedelta(DAYS_AHEAD), now.tzinfo or UTC)
    starts = {item.id: utc(due, item.zone) for item in open_items if (due := item.current(now))}
    coming = sorted((key for key, start in starts.items() if now < start <= horizon), key=starts.__getitem__)
    by_id = {item.id: item for item in open_items}
    times = {key: when(by_id[key], now) if key in by_id else CLOSED for key in (*coming[:most], *told)}
    return {key: words for key, words in times.items() if told.get(key) != words}, len(coming[most:])


@with_one_scan
def briefing(space: Workspace) -> list[str]:
    """The briefing's lines. There are none if there is nothing to say, or a chat was already opened today."""
    now, marker = space.now(), space.vault.state / "briefed"
    with space.vault.lock("briefing"):
        if marker.exists() and marker.read_bytes() == str(now.date()).encode():
            return []
        with suppress(OSError):  # on a full disk, the briefing is merely repeated
            files.write_atomically(marker, str(now.date()).encode())
    groups: dict[str, dict[str, str]] = {"Overdue": {}, "Today": {}, "Soon": {}, "Damaged": {}}
    for row in listing.agenda(space, last=now.date() + _SOON):
        if not any(row.item.id in group for group in groups.values()):
            name, when = _group_and_time(row, now, space.settings.zone)
            groups[name][row.item.id] = text.shorten(row.item.title, _TITLE_WIDTH) + (f" ({when})" if when else "")
    notes = [item.note for item in items.open_items(space)]
    flagged = memory_links.changed(space, notes)
    to_check = {note.id: text.shorten(note.title, _TITLE_WIDTH) for note in notes if note.id in flagged}
    groups["A memory changed, so check"] = to_check
    return [f"{name}: {_first_few(list(group.values()))}" for name, group in groups.items() if group]


def _group_and_time(row: Row, now: datetime, zone: tzinfo) -> tuple[str, str]:
    if row.item.problem or not row.due:
        return "Damaged", ""
    local = in_zone(row.due, zone)
    if dates.day_of(local) > now.date():
        return "Soon", descriptions.relative(local, now)
    if dates.day_of(local) < now.date():
        return "Overdue" if row.is_overdue else "Today", f"since {descriptions.relative(local, now)}"
    return "Today", f"{local:%H:%M}" if isinstance(local, datetime) else ""


def _first_few(entries: Sequence[str]) -> str:
    more = [f"and {len(entries) - _ITEMS_PER_LINE:,} more in /agenda"] if len(entries) > _ITEMS_PER_LINE else []
    return " · ".join([*entries[:_ITEMS_PER_LINE], *more])
