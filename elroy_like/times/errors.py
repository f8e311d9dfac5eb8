"""Refusals of a time."""

from elroy_like import text
from elroy_like.errors import ElroyError


class TimeError(ElroyError):
    """Words that cannot be used as a time: they are unreadable, ambiguous, impossible or past."""


class NotATimeError(TimeError):
    """The words could not be read at all."""

    def __init__(self, typed: str) -> None:
        super().__init__(f'{quoted(typed)} is not a date or time. Try "tomorrow 9am", "3 March" or "in 2 hours".')


def quoted(typed: str) -> str:
    return f'"{text.shorten(typed, 60)}"'
