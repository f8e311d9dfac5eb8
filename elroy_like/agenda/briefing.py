"""The briefing that opens the day's first chat: what is overdue, due today or soon, or needs checking."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

from elroy_like import files, text
from elroy_like.agenda import descriptions, items, listing, memory_links
from elroy_like.agenda.listing import Row
from elroy_like.times import dates
from elroy_like.vault.schedule import in_zone
from elroy_like.workspace import Workspace, with_one_scan

_SOON = timedelta(days=3)
_ITEMS_PER_LINE = 4
_TITLE_WIDTH = 50


@with_one_scan
def lines(space: Workspace) -> list[str]:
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
