"""What opens the day's first chat: overdue, today, soon, and what waits for a look. It needs no model."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from elroy_like import files, text
from elroy_like.agenda import descriptions, items, listing, memory_links
from elroy_like.agenda.listing import Row
from elroy_like.agenda.schedule import in_zone
from elroy_like.times import dates
from elroy_like.workspace import Workspace

_SOON = timedelta(days=3)
_NAMED = 4  # on one line


def lines(space: Workspace) -> list[str]:
    """Empty if there is nothing to say, or if a chat was already opened today."""
    now, place = space.now(), space.vault.state / "briefed"
    with space.vault.lock("briefing"):
        if place.exists() and place.read_bytes() == str(now.date()).encode():
            return []
        with suppress(OSError):  # on a full disk, it is only given again
            files.write_atomically(place, str(now.date()).encode())
    groups: dict[str, dict[str, str]] = {"Overdue": {}, "Today": {}, "Soon": {}, "Damaged": {}}
    for row in listing.agenda(space, last=now.date() + _SOON):
        if not any(row.item.id in group for group in groups.values()):
            name, when = _place(row, now, space)
            groups[name][row.item.id] = text.shorten(row.item.title, 50) + (f" ({when})" if when else "")
    notes = [item.note for item in items.open_items(space)]
    flagged = memory_links.changed(space, notes)
    groups["A memory changed, so check"] = {n.id: text.shorten(n.title, 50) for n in notes if n.id in flagged}
    return [f"{name}: {_some(list(group.values()))}" for name, group in groups.items() if group]


def _place(row: Row, now: datetime, space: Workspace) -> tuple[str, str]:
    if row.item.problem or not row.due:
        return "Damaged", ""
    local = in_zone(row.due, space.settings.zone)
    if dates.day_of(local) > now.date():
        return "Soon", descriptions.near(local, now)
    if dates.day_of(local) < now.date():
        return "Overdue" if row.is_overdue else "Today", f"since {descriptions.near(local, now)}"
    return "Today", f"{local:%H:%M}" if isinstance(local, datetime) else ""


def _some(entries: Sequence[str]) -> str:
    more = [f"and {len(entries) - _NAMED:,} more in /agenda"] if len(entries) > _NAMED else []
    return " · ".join([*entries[:_NAMED], *more])
