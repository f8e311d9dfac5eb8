"""Ringing: each occurrence is announced once, by whichever process looks first."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from weakref import WeakKeyDictionary

from elroy_like import files, text
from elroy_like.agenda import descriptions, items, listing
from elroy_like.agenda.items import Item
from elroy_like.agenda.listing import Row
from elroy_like.agenda.schedule import Moment, utc
from elroy_like.times import dates
from elroy_like.workspace import Workspace, with_one_scan

_SHOWN = 10  # more than this at once is a backlog, and the agenda is the place to read it
_LATE = timedelta(minutes=5)
_MORNING = time(9)  # when an item with no time of day rings
_AHEAD = timedelta(days=2)  # more than any two zones differ by
_NOTIFY_SECONDS = 10
_APPLESCRIPT = ("on run argv", 'display notification (item 1 of argv) with title "elroy-like"', "end run")


@dataclass(frozen=True)
class _Quiet:
    """Nothing new falls due between these times, unless a file changes."""

    stamp: int
    since: datetime
    until: datetime


_quiet: WeakKeyDictionary[Workspace, _Quiet] = WeakKeyDictionary()


@with_one_scan
def ring(space: Workspace) -> list[str]:
    """Lines for what has fallen due and has not rung yet. While nothing has, it only looks at the files' stamps."""
    now, stamp, known = space.now(), _stamp(space), _quiet.get(space)
    if known and known.stamp == stamp and known.since <= now < known.until:
        return []
    among = items.open_items(space)
    rows = claim(space, among)
    times = [at for item in among for at in _ring_times(item, _coming(item, now))]
    times += [datetime.combine(now.date(), _MORNING, now.tzinfo), utc(now, UTC) + timedelta(hours=1)]
    _quiet[space] = _Quiet(stamp, utc(now, UTC), min(at for at in times if at > now))
    return lines(space, rows)


def claim(
    space: Workspace, among: Sequence[Item] | None = None, deliver: Callable[[Sequence[Row]], bool] = lambda rows: True
) -> list[Row]:
    """The rows that should ring and that no process has rung. They are marked as rung unless `deliver` fails."""
    now, place = space.now(), space.vault.state / "rung.json"
    among = items.open_items(space) if among is None else among
    ringing = [(mark, row) for row in listing.due(space, among) if (mark := _ring_mark(row.item, now))]
    ringing += [alarm for item in among if (alarm := _alarm(item, now))]
    if not (ringing or place.exists()):
        return []
    with space.vault.lock("ring"):
        stored: dict[str, list[str]] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = {key: list(map(str, value)) for key, value in json.loads(place.read_bytes()).items()}
        # What rang while the clock was far ahead must ring again at its true time.
        horizon = (now + _AHEAD).isoformat()
        rung = {key: [mark for mark in marks if mark < horizon] for key, marks in stored.items()}
        new: dict[str, Row] = {}
        for mark, row in ringing:
            if mark not in (marks := rung.get(row.item.id, [])):
                # A few marks are kept, so that neither a clock set back nor a slower process rings one again.
                rung[row.item.id] = [*marks[-3 - len(row.item.alarms) :], mark]
                new.setdefault(row.item.id, row)
        if rung != stored and deliver(list(new.values())):
            files.write_atomically(place, json.dumps(rung).encode())
    return list(new.values())


def ring_on_the_desktop(space: Workspace) -> list[Row]:
    """What cannot be shown there is left to ring elsewhere. That is told once, since a timer tries every minute."""

    def deliver(rows: Sequence[Row]) -> bool:
        if notify(lines(space, rows)):
            return True
        place = space.vault.state / "undelivered"
        waiting = files.digest(str([(row.item.id, row.due) for row in rows])).encode()
        if not place.exists() or place.read_bytes() != waiting:
            files.write_atomically(place, waiting)
            space.reporter.notice(
                "No desktop notification could be shown, so it rings in the chat or at the next try."
                " On Linux it takes a desktop and notify-send."
            )
        return False

    return claim(space, deliver=deliver)


def occurrence(item: Item, now: datetime) -> str | None:
    """Names what is due now. It is the time on the item's own clock, so travel does not make it a new one."""
    with suppress(ValueError, OverflowError):
        if latest := item.latest_due(now):
            return latest.isoformat()[:19]
    return None


def lines(space: Workspace, rows: Sequence[Row]) -> list[str]:
    now = space.now()
    newest = sorted(rows, key=lambda row: occurrence(row.item, now) or "")[-_SHOWN:]
    written = [_line(row, now) for row in newest]
    left = len(rows) - len(newest)
    return written + (
        [f"{left:,} more {'is' if left == 1 else 'are'} due. See them with: elroy-like due"] if left else []
    )


def notify(lines: Sequence[str]) -> bool:
    """Show each line on the desktop. False if there is no desktop to show it on."""
    if sys.platform == "darwin":
        command = ["osascript", *(part for line in _APPLESCRIPT for part in ("-e", line)), "--"]
    else:  # as the summary, which unlike the body is never read as markup
        command = ["notify-send", "--app-name=elroy-like", "--"]
    if lines and not shutil.which(command[0]):
        return False
    try:
        for line in lines:
            arguments = [*command, text.shorten(line, 300)]
            subprocess.run(
                arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_NOTIFY_SECONDS, check=True
            )
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def _line(row: Row, now: datetime) -> str:
    due = row.due or now
    is_late = row.is_overdue and (dates.day_of(due) < now.date() or now - utc(due, row.item.zone) > _LATE)
    when = ("overdue since " if is_late else "") + descriptions.near(due, now)
    flag = ", rests on a memory that changed" if row.changed else ""
    return f"Reminder: {text.shorten(row.item.title, 200)} ({when}{flag}) · {row.item.id}"


def _ring_mark(item: Item, now: datetime) -> str | None:
    mark = occurrence(item, now)
    return None if mark == now.date().isoformat() and now.time() < _MORNING else mark


def _alarm(item: Item, now: datetime) -> tuple[str, Row] | None:
    """The next occurrence, if one of its alarms has come. Of several that have, only the latest counts."""
    if not item.alarms or item.is_snoozed(now) or not (coming := _coming(item, now)):
        return None
    passed = [at for at in _ring_times(item, coming) if at <= now]
    return (max(passed).isoformat(), Row(item, coming)) if passed else None


def _coming(item: Item, now: datetime) -> Moment | None:
    with suppress(ValueError, OverflowError):
        return next(item.upcoming(utc(now, item.zone) + timedelta(seconds=1)), None)
    return None


def _ring_times(item: Item, moment: Moment | None) -> list[datetime]:
    return [utc(moment, item.zone) - timedelta(minutes=ahead) for ahead in (0, *item.alarms)] if moment else []


def _stamp(space: Workspace) -> int:
    """Of the agenda's files alone: the rest of a large vault would take too long to look at every second."""
    stamps: list[object] = [str(space.settings.zone)]
    for folder, _, names in os.walk(space.vault.root / "agenda"):
        for name in names:
            with suppress(OSError):
                stat = os.lstat(f"{folder}/{name}")
                stamps.append((name, stat.st_ctime_ns, stat.st_size))
    return hash(tuple(stamps))
