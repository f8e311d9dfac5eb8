"""The next days of the agenda, as a model is told of them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from elroy_like.agenda import descriptions
from elroy_like.agenda.items import Item
from elroy_like.times import dates
from elroy_like.vault.schedule import in_zone, last_instant, utc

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
