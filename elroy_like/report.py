"""Notices and progress, for code that must not print."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]  # called with each amount of work that is finished


class Reporter:
    """Sends notices to the `elroy_like` logger. The terminal has its own subclass."""

    def notice(self, text: str) -> None:
        logging.getLogger("elroy_like").warning("%s", text)

    @contextmanager
    def progress(self, label: str, total: int | None = None, unit: str = "") -> Iterator[Advance]:
        """Wrap work that may take long. Yields a function to call with each amount that is finished."""
        yield lambda amount: None
