"""What the reminders' timer does each minute. Nobody sees its output, so a failure is kept for the chat and doctor."""

from collections.abc import Sequence

from elroy_like.agenda import ringing
from elroy_like.agenda.listing import Row
from elroy_like.maintenance import last_run
from elroy_like.workspace import Workspace

_UNDELIVERED = (
    "No desktop notification could be shown, so it rings in the chat or at the next try."
    " On Linux it takes a desktop and notify-send."
)


def ring_on_the_desktop(space: Workspace) -> list[Row]:
    """Ring by desktop notification, or leave the items to ring elsewhere. Cron mails each warning, so it warns once."""
    problems: list[str] = []

    def deliver(rows: Sequence[Row]) -> bool:
        if not ringing.notify(ringing.lines_for(space, rows)):
            problems.append(_UNDELIVERED)
        return not problems

    with last_run.recording_failure(space.vault, last_run.REMINDERS):
        rows = ringing.claim(space, deliver=deliver)
    if last_run.set_problems(space.vault, last_run.REMINDERS, problems) and problems:
        space.reporter.notice(_UNDELIVERED)
    return rows
