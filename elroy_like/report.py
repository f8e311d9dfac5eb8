"""How the lower parts tell of notices and progress without printing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]


class Reporter:
    """Sends notices to the `elroy_like` logger. The terminal has its own subclass."""

    def notice(self, text: str) -> None:
        logging.getLogger("elroy_like").warning("%s", text)

    @contextmanager
    def progress(self, label: str, total: int | None = None, unit: str = "") -> Iterator[Advance]:
        """Wrap work that may be long. The caller reports each amount that it finishes."""
        yield lambda amount: None
