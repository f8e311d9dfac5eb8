"""The errors raised when typed words cannot be used as a time. Each message says what to type instead."""

from elroy_like import text
from elroy_like.errors import ElroyError


class TimeError(ElroyError):
    """The words are unreadable, ambiguous or impossible as a time, or name one in the past."""


class NotATimeError(TimeError):
    """The grammar could not read the words in any language."""

    def __init__(self, typed: str) -> None:
        super().__init__(f'{quoted(typed)} is not a date or time. Try "tomorrow 9am", "3 March" or "in 2 hours".')


def not_a_repetition(typed: str) -> TimeError:
    return TimeError(f'{quoted(typed)} is not a repetition. Try "day", "other Monday" or "FREQ=WEEKLY".')


def cannot_repeat(typed: str, reason: str) -> TimeError:
    """The error for words that read as a repetition, but as one that is impossible."""
    return TimeError(f'{quoted(typed)} cannot repeat: {reason}. Try "every other Monday".')


def quoted(typed: str) -> str:
    """The user's words for a message: on one short line, in quotation marks."""
    return f'"{text.shorten(typed)}"'
