"""Work that goes on while the chat waits for the user: loading models, watching, compacting, learning and tidying."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from elroy_like import config
from elroy_like.errors import ElroyError, explain
from elroy_like.models import interface
from elroy_like.ui.shell import Shell

_HEAD_START_SECONDS = 0.3  # for the prompt to be drawn before the heavy imports, made in the jobs, compete with it
_TICK_SECONDS = 0.25
_RING_SECONDS = 0.5
_IDLE_SECONDS = 20
# A model with a large window reads a stretch of messages in the calls that one would take, so learning waits for one.
_LARGE_WINDOW = 8000
_STRETCH_LINES = 8
_LONG_IDLE_SECONDS = 5 * 60


class Background:
    """The chat's threads. Their models work only while the prompt is shown, and stop when the user sends a line.

    Jobs that wait for an idle moment stop at the first key.
    """

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._space = shell.space
        self._busy = threading.Event()
        self._typing = threading.Event()
        self._stopped = threading.Event()
        self._active_at = time.monotonic()
        self._lines = 0  # sent by the user so far
        self._lines_learned = 0
        self._done: dict[Callable[[], None], int] = {}  # after which line each job last ran
        self._conversation: object = None
        self._failures: set[str] = set()
        self._stop_watching: Callable[[float], None] | None = None

    def start(self) -> None:
        self._conversation = self._shell.conversation
        for work in (self._watch, self._work, self._ring):
            threading.Thread(target=work, name="background", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._busy.set()
        self._typing.set()
        if self._stop_watching:
            self._stop_watching(0.5)

    def learn_after_leaving(self) -> None:
        """Start `learn` in a detached process. Not with an embedded model, which would slow the next chat."""
        settings = self._space.settings
        if self._lines > 1 and not config.is_embedded(settings.fast_or_chat_model):
            command = [sys.executable, "-P", "-m", "elroy_like", "--vault", str(self._space.vault.root), "learn"]
            nowhere = subprocess.DEVNULL
            subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)

    def note_typing(self) -> None:
        self._active_at = time.monotonic()
        self._typing.set()

    @contextmanager
    def idle(self) -> Iterator[None]:
        self.note_typing()
        self._busy.clear()
        try:
            yield
        finally:
            self._busy.set()
            self._typing.set()
            self._lines += 1

    def _watch(self) -> None:
        if not self._stopped.wait(_HEAD_START_SECONDS):
            from elroy_like.index.watcher import Watcher

            self._space.vectors.use_chroma()
            watcher = Watcher(self._space.vault.root, lambda: self._space.vectors.refresh(), self._space.reporter)
            watcher.start()
            self._stop_watching = watcher.stop

    def _ring(self) -> None:
        while not self._stopped.wait(_RING_SECONDS):
            self._attempt(self._show_due)

    def _show_due(self) -> None:
        from elroy_like.agenda import ringing

        for line in ringing.ring(self._space):
            self._shell.terminal.ring(line)

    def _work(self) -> None:
        # Each job runs once after each line, when the user has been quiet for so many seconds.
        jobs = {
            self._compact: 0,
            self._warm: 0,
            self._learn_from_the_last: 0,
            self._learn_if_enough_waits: _IDLE_SECONDS,
            self._learn_the_rest: _LONG_IDLE_SECONDS,
            self._catch_up: _IDLE_SECONDS,
        }
        self._stopped.wait(_HEAD_START_SECONDS)
        while not self._stopped.wait(_TICK_SECONDS):
            for job, quiet in jobs.items():
                lines = self._lines
                self._typing.clear()
                interface.interrupt_event.set(self._typing if quiet else self._busy)
                ready = not self._busy.is_set() and time.monotonic() - self._active_at >= quiet
                if ready and self._done.get(job) != lines:
                    with suppress(interface.Interrupted):
                        self._attempt(job)
                        self._done[job] = lines

    def _attempt(self, job: Callable[[], None]) -> None:
        """Run a job, and report its failure unless the same one was reported before."""
        try:
            job()
        except (ElroyError, OSError) as error:
            if (cause := explain(error)) not in self._failures and not self._stopped.is_set():
                self._failures.add(cause)
                self._space.reporter.notice(cause)

    def _warm(self) -> None:
        from elroy_like.chat import turn

        turn.warm(self._shell.current_conversation)

    def _compact(self) -> None:
        from elroy_like.chat import compaction

        compaction.compact_if_due(self._shell.current_conversation)

    def _learn(self) -> None:
        from elroy_like.memory.learn import run

        lines = self._lines
        for receipt in run.learn(self._space).receipts:
            self._shell.terminal.receipt_aside(receipt)
        self._lines_learned = lines

    def _learn_if_enough_waits(self) -> None:
        if not self._learns_in_stretches() or self._lines - self._lines_learned >= _STRETCH_LINES:
            self._learn()

    def _learn_the_rest(self) -> None:
        if self._learns_in_stretches():
            self._learn()

    def _learns_in_stretches(self) -> bool:
        is_embedded = config.is_embedded(self._space.settings.fast_or_chat_model)
        return not is_embedded and self._space.models.fast.window >= _LARGE_WINDOW

    def _learn_from_the_last(self) -> None:
        """Learn at once after `/new`, since the model can no longer see what was just said."""
        if (current := self._shell.conversation) is not self._conversation:
            self._learn()
            self._conversation = current

    def _catch_up(self) -> None:
        from elroy_like.maintenance import following, nightly

        following.refresh_calendars_if_due(self._space)
        if nightly.is_due(self._space) and (digest := nightly.run(self._space, catch_up=True)).steps:
            self._shell.terminal.aside(digest.line)
