"""Matching a model's arguments to what the user wrote, and to the notes that they mean."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from elroy_like import text
from elroy_like.chat.tools.tool import ToolContext
from elroy_like.times import finding, timing

T = TypeVar("T")
_SEARCHED_CHARACTERS = 1000


def mended_times(context: ToolContext, at: str, every: str) -> tuple[str, str]:
    """A call's time and repetition, put right where the user's message shows that the model miscopied them."""
    at = _whole_time(context, at)
    if context.is_final and (once := _mistaken_for_repetition(context, every)):
        return at or once, ""
    return at, every


def _whole_time(context: ToolContext, at: str) -> str:
    """The user's whole phrase, where a model copied only a part: "tonight at 8 PM" for "8 PM"."""
    holding = [phrase for phrase in times_in(context) if text.fold(at.strip()) in text.fold(phrase)]
    return holding[0] if at.strip() and len(holding) == 1 else at


def _mistaken_for_repetition(context: ToolContext, every: str) -> str:
    """The single time of the user's that a model made into a repetition: "in 30 minutes" for "every 30 minutes".

    Empty if there is none, or if the message does name a repetition.
    """
    wanted = set(text.terms(every.removeprefix("every ")))
    if not wanted:
        return ""
    phrases = times_in(context)
    if any(map(timing.is_repeating, phrases)):
        return ""
    return next((phrase for phrase in phrases if wanted <= set(text.terms(phrase))), "")


def times_in(context: ToolContext) -> list[str]:
    """The phrases of the user's message that name a time."""
    message = context.message.text[:_SEARCHED_CHARACTERS]
    return [message[start:end] for start, end in finding.phrases(message, context.space.now())]


def closest(words: str, among: Sequence[T], text_of: Callable[[T], str], least_share: float = 0.5) -> T | None:
    """The candidate whose text has over `least_share` of these words, and more of them than any other has."""
    wanted = set(text.terms(words))
    scores = [len(wanted & set(text.terms(text_of(candidate)))) for candidate in among]
    best = max(scores, default=0)
    return among[scores.index(best)] if best > least_share * len(wanted) and scores.count(best) == 1 else None
