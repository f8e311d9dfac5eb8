"""What `--debug` prints on stderr. People paste it into reports, so it holds no key and nothing that they wrote."""

import logging
import traceback

_logger = logging.getLogger("elroy_like.debugging")


def switch_on() -> None:
    if not _logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("debug %(relativeCreated)6d ms  %(message)s"))
        _logger.addHandler(handler)
    _logger.propagate = False
    _logger.setLevel(logging.DEBUG)


def is_on() -> bool:
    return bool(_logger.handlers)


def note(words: str) -> None:
    """Print a line, with the time since the program started."""
    if is_on():
        _logger.debug("%s", words)


def trace(error: BaseException | None) -> None:
    """Print where an error was raised, and the errors behind it. Their messages may quote a note, and are left out."""
    seen: list[BaseException] = []
    while is_on() and error and error not in seen:
        seen.append(error)
        frames = "".join(traceback.format_tb(error.__traceback__))
        note(f"Traceback (most recent call last):\n{frames}{type(error).__module__}.{type(error).__qualname__}")
        error = error.__cause__ or error.__context__
