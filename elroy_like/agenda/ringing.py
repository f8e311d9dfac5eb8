"""Ringing: each occurrence is announced once, in each place, by whichever process looks first.

What could not be delivered waits, and is tried again for as long as it is due.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import partial
from weakref import WeakKeyDictionary

from elroy_like import files, text
from elroy_like.agenda import descriptions, items, listing
from elroy_like.agenda.items import Item
from elroy_like.agenda.listing import Row
from elroy_like.errors import ElroyError
from elroy_like.times import dates
from elroy_like.times.dates import Moment
from elroy_like.vault.schedule import SECOND, utc
from elroy_like.workspace import Workspace, with_one_scan

_DESKTOP_SECONDS = 10
_APPRISE_SECONDS = 20
_APPLESCRIPT = ("on run argv", 'display notification (item 1 of argv) with title "elroy-like"', "end run")
_MAX_SHOWN = 10  # more than this at once is a backlog, and the agenda is the place to read it
_LATE = timedelta(minutes=5)
_MORNING = time(9)  # when an item with no time of day rings
_MAX_ZONE_DIFFERENCE = timedelta(days=2)
_MARKS_KEPT = 3  # besides one for each alarm, so that neither a clock set back nor a slower process rings again
_RETRY_AFTER = timedelta(minutes=1)
# Where a reminder goes. These keys list what waits in `rung.json`, and no item's id has a space.
SCREEN, DESKTOP, PHONE = "for the screen", "for the desktop", "for the phone"


@dataclass(frozen=True)
class Rung:
    rows: Sequence[Row] = ()  # what rang on the screen, or without one, what rang or waits to
    failed: Sequence[str] = ()  # the places that something has yet to reach
    waits: bool = False  # whether anything is left to try again


@dataclass(frozen=True)
class _QuietPeriod:
    """A period in which nothing new falls due, as long as the agenda's files keep this stamp."""

    stamp: int
    since: datetime
    until: datetime


_quiet_periods: WeakKeyDictionary[Workspace, _QuietPeriod] = WeakKeyDictionary()


@with_one_scan
def ring(space: Workspace) -> list[str]:
    """Ring what is due, and return the lines for the screen. Until something is due, a call only checks file stamps."""
    now, stamp, quiet = space.now(), _agenda_stamp(space), _quiet_periods.get(space)
    if quiet and quiet.stamp == stamp and quiet.since <= now < quiet.until:
        return []
    among = items.open_items(space)
    rung = deliver(space, among)
    times = [at for item in among for at in _ring_times(item, _next_occurrence(item, now))]
    times += [
        datetime.combine(now.date(), _MORNING, now.tzinfo),
        utc(now, UTC) + (_RETRY_AFTER if rung.waits else timedelta(hours=1)),
    ]
    _quiet_periods[space] = _QuietPeriod(stamp, utc(now, UTC), min(at for at in times if at > now))
    return lines_for(space, rung.rows)


@with_one_scan
def deliver(space: Workspace, among: Sequence[Item] | None = None, has_screen: bool = True) -> Rung:
    """Send what is due to the desktop and the phone. The screen gets it too, unless one of those had it earlier."""
    now, path = space.now(), space.vault.state / "rung.json"
    among = items.open_items(space) if among is None else among
    ringing = [(mark, row) for row in listing.due(space, among) if (mark := occurrence_key(row.item, now))]
    if now.time() < _MORNING:  # today's items with no time of day wait
        ringing = [(mark, row) for mark, row in ringing if mark != now.date().isoformat()]
    ringing += [alarm for item in among if (alarm := _alarm(item, now))]
    if not (ringing or path.exists()):
        return Rung()
    with space.vault.lock("ring"):
        stored: dict[str, list[str]] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = {key: list(map(str, value)) for key, value in json.loads(path.read_bytes()).items()}
        # What rang while the clock was far ahead must ring again at its true time.
        horizon = (now + _MAX_ZONE_DIFFERENCE).isoformat()
        rung = {key: [mark for mark in marks if mark < horizon] for key, marks in stored.items()}
        rows = {f"{mark} {row.item.id}": row for mark, row in ringing}
        waiting = {place: [key for key in rung.pop(place, ()) if key in rows] for place in (SCREEN, DESKTOP, PHONE)}
        for mark, row in ringing:
            if mark not in (marks := rung.get(row.item.id, [])):
                rung[row.item.id] = [*marks[-(_MARKS_KEPT + len(row.item.alarms)) :], mark]
                for keys in waiting.values():
                    keys.append(f"{mark} {row.item.id}")
        result = _send(space, rows, waiting, has_screen)
        if (left := rung | {place: keys for place, keys in waiting.items() if keys}) != stored:
            files.write_atomically(path, json.dumps(left).encode())
    return result


def _send(space: Workspace, rows: Mapping[str, Row], waiting: dict[str, list[str]], has_screen: bool) -> Rung:
    """Deliver what is `waiting`, and take out of that what has arrived."""

    def rows_for(keys: Iterable[str]) -> list[Row]:
        return list({rows[key].item.id: rows[key] for key in keys}.values())

    url, unseen = space.settings.notify_url, waiting[SCREEN]
    senders = {DESKTOP: to_desktop, PHONE: partial(to_url, url) if url else None}
    arrived: list[str] = []
    for place, send in senders.items():
        if not send or (waiting[place] and send(lines_for(space, rows_for(waiting[place])))):
            arrived += waiting[place] if send else ()
            waiting[place] = []
    waiting[SCREEN] = [] if has_screen else [key for key in unseen if key not in arrived]
    # A machine with no desktop has not failed if the reminder was seen elsewhere.
    failed = [place for place, keys in ((DESKTOP, waiting[SCREEN]), (PHONE, waiting[PHONE])) if keys]
    waits = bool(waiting[PHONE] or (waiting[DESKTOP] and has_desktop()))
    return Rung(rows_for(unseen if has_screen else [*unseen, *arrived]), failed, waits)


def occurrence_key(item: Item, now: datetime) -> str | None:
    """A key for the occurrence that is due. It is the time on the item's own clock, so travel does not change it."""
    with suppress(ValueError, OverflowError):
        if latest := item.latest_due(now):
            return latest.isoformat()[: len("YYYY-MM-DDThh:mm:ss")]
    return None


def lines_for(space: Workspace, rows: Sequence[Row]) -> list[str]:
    now = space.now()
    newest = sorted(rows, key=lambda row: occurrence_key(row.item, now) or "")[-_MAX_SHOWN:]
    written = [_line(row, now) for row in newest]
    if left := len(rows) - len(newest):
        written.append(f"{left:,} more {'is' if left == 1 else 'are'} due. See them with: elroy-like due")
    return written


def _line(row: Row, now: datetime) -> str:
    due = row.due or now
    is_late = row.is_overdue and (dates.day_of(due) < now.date() or now - utc(due, row.item.zone) > _LATE)
    when = ("overdue since " if is_late else "") + descriptions.relative(due, now)
    flag = ", rests on a memory that changed" if row.changed else ""
    return f"Reminder: {text.shorten(row.item.title, 200)} ({when}{flag}) · {row.item.id}"


def _alarm(item: Item, now: datetime) -> tuple[str, Row] | None:
    """The mark and row for the latest alarm of the next occurrence that has gone off, if any has."""
    if not item.alarms or item.is_snoozed(now) or not (coming := _next_occurrence(item, now)):
        return None
    passed = [at for at in _ring_times(item, coming) if at <= now]
    return (max(passed).isoformat(), Row(item, coming)) if passed else None


def _next_occurrence(item: Item, now: datetime) -> Moment | None:
    with suppress(ValueError, OverflowError):
        return next(item.upcoming(utc(now, item.zone) + SECOND), None)
    return None


def _ring_times(item: Item, moment: Moment | None) -> list[datetime]:
    return [utc(moment, item.zone) - timedelta(minutes=ahead) for ahead in (0, *item.alarms)] if moment else []


def _agenda_stamp(space: Workspace) -> int:
    """A number that changes when an agenda file does. A whole vault would be too slow to check every second."""
    stamps: list[object] = [str(space.settings.zone)]
    for folder, _, names in os.walk(space.vault.root / "agenda"):
        for name in names:
            with suppress(OSError):
                stat = os.lstat(f"{folder}/{name}")
                stamps.append((name, stat.st_ctime_ns, stat.st_size))
    return hash(tuple(stamps))


def has_desktop() -> bool:
    return bool(shutil.which(_desktop_command()[0]))


def to_desktop(lines: Sequence[str]) -> bool:
    """Show each line as a desktop notification, and return whether that worked."""
    try:
        for line in lines:
            call = [*_desktop_command(), text.shorten(line, 300)]
            subprocess.run(call, stdin=subprocess.DEVNULL, capture_output=True, timeout=_DESKTOP_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def to_url(url: str, lines: Sequence[str]) -> bool:
    """Send the lines as one message of plain text, and return whether it was taken."""
    import apprise

    # A redirect can turn the message into a request without it, which would pass for a delivery.
    service = apprise.Apprise(url, asset=apprise.AppriseAsset(http_redirects=False))
    return bool(
        service.notify("\n".join(lines), "elroy-like", body_format=apprise.NotifyFormat.TEXT, timeout=_APPRISE_SECONDS)
    )


def require_usable(url: str) -> None:
    import apprise

    if not apprise.Apprise().add(url):
        raise ElroyError(
            "notify_url should be an Apprise URL, such as ntfys://ntfy.sh/your-topic. Nothing was changed."
        )


def _desktop_command() -> list[str]:
    if sys.platform == "darwin":
        return ["osascript", *(part for line in _APPLESCRIPT for part in ("-e", line)), "--"]
    return ["notify-send", "--app-name=elroy-like", "--"]  # as the summary, which unlike the body is never markup
