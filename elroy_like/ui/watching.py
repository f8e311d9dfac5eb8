"""The `watch` command: index on each change, ring reminders, and catch up on the nightly run."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from filelock import Timeout

from elroy_like.agenda import ringing
from elroy_like.errors import ElroyError, explain
from elroy_like.index.watcher import Watcher
from elroy_like.maintenance import following, nightly, reminder_timer
from elroy_like.models import interface
from elroy_like.ui.shell import Shell

_RING_SECONDS = 1
_TIDY_SECONDS = 60
_LEAVE_SECONDS = 5


def watch(shell: Shell) -> None:
    space, terminal = shell.space, shell.terminal
    stopped = threading.Event()

    def index() -> None:
        if embedded := space.vectors.refresh():
            terminal.aside(f"{space.now():%H:%M} Passages indexed: {embedded}")

    def ring() -> None:
        if not (space.vault.root / "elroy.toml").exists() and not (space.vault.root / ".git").exists():
            stopped.set()
        else:
            terminal.show(*ringing.ring(space))

    def tidy() -> None:
        interface.interrupt_event.set(stopped)
        following.refresh_calendars_if_due(space)
        if nightly.is_due(space) and (digest := nightly.run(space, catch_up=True)).steps:
            terminal.show(*(step.receipt for step in digest.steps), digest.line)

    def repeat(work: Callable[[], None], seconds: float) -> None:
        """Do the work at intervals until stopped. A failure is shown once, and the work is tried again."""
        last_failure = ""
        with suppress(interface.Interrupted):
            while not stopped.is_set():
                try:
                    work()
                    last_failure = ""
                except (ElroyError, OSError) as error:
                    if explain(error) != last_failure:
                        last_failure = explain(error)
                        terminal.notice(last_failure)
                stopped.wait(seconds)

    space.vectors.use_chroma()
    watcher = Watcher(space.vault.root, index, terminal)
    # A run can take minutes, and a reminder must not wait for it.
    tidier = threading.Thread(target=repeat, args=(tidy, _TIDY_SECONDS), name="background", daemon=True)
    terminal.aside(f"Watching {space.vault.root}. Ctrl-C stops.")
    watcher.start()
    tidier.start()
    try:
        with ExitStack() as stack:
            with suppress(Timeout):  # Another one is running too.
                stack.enter_context(space.vault.lock(reminder_timer.WATCH_LOCK).acquire(1))
            repeat(ring, _RING_SECONDS)
        raise ElroyError(f"{space.vault.root} is gone. Start again with its new place: elroy-like watch --vault PATH")
    except KeyboardInterrupt:
        pass
    finally:
        stopped.set()
        deadline = time.monotonic() + _LEAVE_SECONDS
        watcher.stop(_LEAVE_SECONDS)
        tidier.join(max(0, deadline - time.monotonic()))
