"""Work that goes on while the chat waits for the user."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from elroy_like.ui.shell import Shell

_HEAD_START_SECONDS = 0.3  # for the prompt to be drawn before heavy imports compete with it


class Background:
    """It works only at the prompt, and gives way as soon as the user sends something."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._busy = threading.Event()
        self._stopped = threading.Event()
        self._active_at = time.monotonic()
        self._turns = 0
        self._failures: set[str] = set()

    def start(self) -> None:
        threading.Thread(target=self._run, name="background", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._busy.set()

    def note_typing(self) -> None:
        self._active_at = time.monotonic()

    @contextmanager
    def idle(self) -> Iterator[None]:
        self._turns += 1
        self.note_typing()
        self._busy.clear()
        try:
            yield
        finally:
            self._busy.set()

    def _run(self) -> None:
        self._stopped.wait(_HEAD_START_SECONDS)
