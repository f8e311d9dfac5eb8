"""Refreshing soon after a file changes. Events only set a flag; a rescan decides what happened."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from elroy_like.errors import ElroyError, explain
from elroy_like.report import Reporter
from elroy_like.vault.vault import SUFFIXES

# Not opening or reading: a refresh reads files, and would wake itself.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]
_SETTLE_SECONDS = 0.03  # editors and git remove a file for a moment while they save it
_POLL_SECONDS = 2


class Watcher(events.FileSystemEventHandler):
    def __init__(self, root: Path, refresh: Callable[[], object], reporter: Reporter) -> None:
        self._root = root
        self._refresh = refresh
        self._reporter = reporter
        self._changed = threading.Event()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self, wait: float | None = None) -> None:
        self._stopped.set()
        self._changed.set()
        self._thread.join(wait)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        paths = [Path(os.fsdecode(path)) for path in (event.src_path, event.dest_path) if path]
        is_ours = any(path.is_relative_to(self._root / folder) for path in paths for folder in SUFFIXES)
        if is_ours or isinstance(event, events.EventsLostEvent):
            self._changed.set()

    def _run(self) -> None:
        observer = Observer()
        poll = None
        try:
            observer.schedule(self, str(self._root), recursive=True, event_filter=_EVENTS)
            observer.start()
        except OSError as error:
            poll = _POLL_SECONDS
            warning = f"Cannot watch the vault ({error.strerror}), so it is checked every {poll} s instead."
            self._reporter.notice(warning)
        last_failure = ""
        while not self._stopped.is_set():
            self._changed.clear()
            try:
                self._refresh()
                last_failure = ""
            except (ElroyError, OSError) as error:
                if explain(error) != last_failure:
                    last_failure = explain(error)
                    self._reporter.notice(last_failure)
            self._changed.wait(poll)
            self._stopped.wait(_SETTLE_SECONDS)
        observer.stop()
