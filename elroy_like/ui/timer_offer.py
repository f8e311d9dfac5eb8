"""After a reminder was set: offering the timer that makes it ring, or saying that nothing will."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import time
from weakref import WeakSet

import platformdirs

from elroy_like import files
from elroy_like.errors import ElroyError, explain
from elroy_like.ui.terminal import YES_ANSWERS, Terminal
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

NIGHTLY_AT = time(3, 30)
_QUESTION = "Set up timers, so that reminders ring while no chat is open, and notes are tidied at night? [Y/n]"
_told: WeakSet[Workspace] = WeakSet()  # A chat says it once.


def after(terminal: Terminal, space: Workspace, receipts: Iterable[Receipt]) -> None:
    """Only the first timed reminder in a terminal asks."""
    paths = [path for receipt in receipts for path in receipt.paths if path.startswith("agenda/")]
    written = [space.vault.read_note(path) for path in paths if (space.vault.root / path).exists()]
    if space in _told or not any(note.get("due") and note.status == "open" for note in written):
        return
    from elroy_like.maintenance import reminder_timer, timers

    _told.add(space)
    asked = platformdirs.user_state_path("elroy-like") / "asked-about-timers"
    try:
        is_running = reminder_timer.is_running(space)
        may_ask = terminal.is_interactive and not terminal.as_json
        if not is_running and may_ask and not asked.exists() and timers.are_possible():
            with suppress(OSError):
                files.write_atomically(asked, b"")
            if terminal.ask(_QUESTION, at_the_end="n").lower() in ("", *YES_ANSWERS):
                is_running = bool(timers.install(space.vault.root, NIGHTLY_AT))
                terminal.aside("The timers are set up. To remove them: elroy-like schedule remove")
    except ElroyError as error:
        terminal.notice(explain(error))
        is_running = False
    if not is_running:
        step = "elroy-like schedule install" if timers.are_possible() else "elroy-like watch"
        terminal.notice(f"It will not ring unless a chat is open. To change that, run: {step}")
    elif not reminder_timer.can_reach_the_user(space):
        terminal.notice(
            "It will not ring unless a chat is open. Install notify-send, or set notify_url for your phone."
        )
