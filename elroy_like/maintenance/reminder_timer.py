"""The reminders' timer: what it does each minute, and whether a reminder can ring while no chat is open.

Nobody sees its output, so a failure is kept for the chat and doctor.
"""

from collections.abc import Sequence
from contextlib import suppress

import platformdirs
from filelock import Timeout

from elroy_like import files
from elroy_like.agenda import ringing
from elroy_like.agenda.listing import Row
from elroy_like.errors import ElroyError
from elroy_like.maintenance import following, last_run, timers
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

WATCH_LOCK = "watch"  # `watch` holds it while it runs
_UNDELIVERED = {
    ringing.DESKTOP: "No desktop notification could be shown, so it rings in the chat or at the next try."
    " On Linux it takes a desktop and notify-send.",
    ringing.PHONE: "A reminder could not be sent to notify_url, and is tried again. Check that address.",
}


def tick(space: Workspace) -> list[Row]:
    """Ring what is due, and refresh the followed calendars hourly. Cron mails each warning, so it warns once."""
    with last_run.recording_failure(space.vault, last_run.REMINDERS):
        rung = ringing.deliver(space, has_screen=False)
    problems = [_UNDELIVERED[channel] for channel in rung.failed]
    if last_run.set_problems(space.vault, last_run.REMINDERS, problems):
        for problem in problems:
            space.reporter.notice(problem)
    following.refresh_calendars_if_due(space)
    return list(rung.rows)


def _is_running(space: Workspace) -> bool:
    """Whether something looks for due reminders while no chat is open."""
    try:
        with space.vault.lock(WATCH_LOCK).acquire(blocking=False):
            return any(timer.job == "reminders" for timer in timers.installed(space.vault.root))
    except Timeout:
        return True


def sets_a_time(space: Workspace, receipts: Sequence[Receipt]) -> bool:
    """Whether these changes wrote an open agenda item that is due at some time."""
    paths = [path for receipt in receipts for path in receipt.paths if path.startswith("agenda/")]
    written = [space.vault.read_note(path) for path in paths if (space.vault.root / path).exists()]
    return any(note.get("due") and note.status == "open" for note in written)


def take_the_one_offer(space: Workspace) -> bool:
    """Whether to offer the timers now. It is true once for a user, and only where they are needed and possible."""
    asked = platformdirs.user_state_path("elroy-like") / "asked-about-timers"
    if asked.exists() or _is_running(space) or not timers.are_possible():
        return False
    with suppress(OSError):
        files.write_atomically(asked, b"")
    return True


def obstacle(space: Workspace) -> str | None:
    """The step that a reminder still needs to ring while no chat is open, if any."""
    with suppress(ElroyError):  # A scheduler that cannot be read runs nothing for certain.
        if _is_running(space):
            can_reach = space.settings.notify_url or ringing.has_desktop()
            return None if can_reach else "Install notify-send, or set notify_url for your phone."
    return f"To change that, run: elroy-like {'schedule install' if timers.are_possible() else 'watch'}"
