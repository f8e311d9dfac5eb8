"""Ringing: each occurrence is announced once, by whichever process looks first."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from weakref import WeakKeyDictionary

from elroy_like import dates, files, text
from elroy_like.agenda import items, listing, wording
from elroy_like.agenda.items import Item
from elroy_like.agenda.listing import Row
from elroy_like.agenda.schedule import utc
from elroy_like.memory.workspace import Workspace

_SHOWN = 10  # more than this at once is a backlog, and the agenda is the place to read it
_LATE = timedelta(minutes=5)
_NOTIFY_SECONDS = 10
_APPLESCRIPT = ("on run argv", 'display notification (item 1 of argv) with title "elroy-like"', "end run")


@dataclass(frozen=True)
class _Quiet:
    """Nothing new falls due between these times, unless a file changes."""

    stamp: int
    since: datetime
    until: datetime


_quiet: WeakKeyDictionary[Workspace, _Quiet] = WeakKeyDictionary()


def ring(space: Workspace) -> list[str]:
    """Lines for what has fallen due and has not rung yet. While nothing has, it only looks at the files' stamps."""
    now, stamp, known = space.now(), _stamp(space), _quiet.get(space)
    if known and known.stamp == stamp and known.since <= now < known.until:
        return []
    among = items.open_items(space)
    rows = claim(space, among)
    coming = [moment for item in among if (moment := _next_time(item, now))]
    _quiet[space] = _Quiet(stamp, utc(now, space.settings.zone), min([*coming, now + timedelta(hours=1)]))
    return lines(space, rows)


def claim(space: Workspace, among: Sequence[Item] | None = None) -> list[Row]:
    """The due rows that no process has rung, which are hereby marked as rung."""
    now, place = space.now(), space.vault.state / "rung.json"
    among = items.open_items(space) if among is None else among
    rows = {row.item.id: row for row in listing.due(space, among) if row.due}
    marks = {key: mark for key, row in rows.items() if (mark := occurrence(row.item, now))}
    if not marks:
        return []
    with space.vault.lock("ring"):
        rung: dict[str, list[str]] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            rung = {key: list(value) for key, value in json.loads(place.read_bytes()).items()}
        # A few marks are kept, so that neither a clock set back nor a slower process rings one again.
        new = {key: [*rung.get(key, [])[-3:], mark] for key, mark in marks.items() if mark not in rung.get(key, [])}
        if new:
            files.write_atomically(place, json.dumps(rung | new).encode())
    return [rows[key] for key in new]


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
    return written + ([f"{left:,} more are due. See them with: elroy-like due"] if left else [])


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
    when = ("overdue since " if is_late else "") + wording.near(due, now)
    flag = ", rests on a memory that changed" if row.changed else ""
    return f"Reminder: {text.shorten(row.item.title, 200)} ({when}{flag}) · {row.item.id}"


def _next_time(item: Item, now: datetime) -> datetime | None:
    with suppress(ValueError, OverflowError):
        if moment := next(item.upcoming(utc(now, item.zone) + timedelta(seconds=1)), None):
            return utc(moment, item.zone)
    return None


def _stamp(space: Workspace) -> int:
    """Of the agenda's files alone: the rest of a large vault would take too long to look at every second."""
    stamps: list[object] = [str(space.settings.zone)]
    for folder, _, names in os.walk(space.vault.root / "agenda"):
        for name in names:
            with suppress(OSError):
                stat = os.lstat(f"{folder}/{name}")
                stamps.append((name, stat.st_ctime_ns, stat.st_size))
    return hash(tuple(stamps))
