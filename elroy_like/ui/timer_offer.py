"""After a reminder was set: offering the timer that makes it ring, or saying that nothing will."""

from collections.abc import Sequence
from weakref import WeakSet

from elroy_like.errors import ElroyError, explain
from elroy_like.ui.terminal import YES_ANSWERS, Terminal
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

_QUESTION = "Set up timers, so that reminders ring while no chat is open, and notes are tidied at night? [Y/n]"
_told: WeakSet[Workspace] = WeakSet()  # A chat says it once.


def after(terminal: Terminal, space: Workspace, receipts: Sequence[Receipt]) -> None:
    """Only the first timed reminder in a terminal asks."""
    if space in _told or not any(path.startswith("agenda/") for receipt in receipts for path in receipt.paths):
        return
    from elroy_like.maintenance import reminder_timer, timers

    if not reminder_timer.sets_a_time(space, receipts):
        return
    _told.add(space)
    try:
        may_ask = terminal.is_interactive and not terminal.as_json and reminder_timer.take_the_one_offer(space)
        if may_ask and terminal.ask(_QUESTION, at_the_end="n").lower() in ("", *YES_ANSWERS):
            timers.install(space.vault.root)
            terminal.aside("The timers are set up. To remove them: elroy-like schedule remove")
    except ElroyError as error:
        terminal.notice(explain(error))
    if obstacle := reminder_timer.obstacle(space):
        terminal.notice(f"It will not ring unless a chat is open. {obstacle}")
