"""What the reminders' timer does each minute. Nobody sees its output, so a failure is kept for the chat and doctor."""

from filelock import Timeout

from elroy_like.agenda import ringing
from elroy_like.agenda.listing import Row
from elroy_like.maintenance import following, last_run, timers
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


def is_running(space: Workspace) -> bool:
    """Whether something looks for due reminders while no chat is open."""
    try:
        with space.vault.lock(WATCH_LOCK).acquire(blocking=False):
            return any(timer.job == "reminders" for timer in timers.installed(space.vault.root))
    except Timeout:
        return True


def can_reach_the_user(space: Workspace) -> bool:
    return bool(space.settings.notify_url) or ringing.has_desktop()
