"""A request as the turns that the embedded model reads."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from elroy_like import prompts
from elroy_like.models import markup
from elroy_like.models.embedded.prompt_cache import Prompt
from elroy_like.models.embedded.protocol import Turn
from elroy_like.models.interface import Entry, Exchange, Request, ToolUse, read_only_names

_TIME_IS_TOLD_EVERY = timedelta(minutes=15)


def fixed_prompt(name: str) -> Prompt:
    """A file in prompts/ as turns: its instructions, then its examples."""
    turns = [Turn("system", prompts.instructions(name))]
    for message, answer in prompts.examples(name):
        turns += [Turn("user", message), Turn("assistant", answer)]
    return Prompt(name, tuple(turns))


def turns_of(request: Request, advice: str = "") -> list[Turn]:
    """The whole request as turns. `advice` on how to answer follows the last message."""
    system, *turns = fixed_prompt(request.prompt).turns
    background = markup.join_lines(request.background, for_small_model=True)
    turns.insert(0, Turn("system", f"{system.content}\n\n{background}".strip()))
    told: datetime | None = None
    notes: list[str | Entry] = []
    carried_out: list[str] = []
    read_only = read_only_names(request.tools)
    for exchange in request.exchanges:
        is_last = exchange is request.exchanges[-1]
        notes += notes_of(exchange)
        if not is_last and markup.MASK in (exchange.message, *exchange.steps):
            continue  # A small model would copy the mask. What the exchange recalled goes with the next one.
        if not is_last and any(use.call.name not in read_only for use in own_calls(exchange)):
            # Code worded that reply. A small model that is shown it writes the like where nothing was done.
            carried_out.append(f"(Earlier, and dealt with: {exchange.message})")
            continue
        block = markup.delimited(markup.join_lines(notes, for_small_model=True)) if notes else ""
        parts = [*carried_out, block, exchange.message]
        if is_last:
            parts += [*_results(exchange), advice]
        notes, carried_out = [], []
        if exchange.sent and (not told or exchange.sent - told > _TIME_IS_TOLD_EVERY):
            told = exchange.sent
            parts.insert(0, f"(Now: {told:%A} {told.day} {told:%B %Y, %H:%M})")
        turns.append(Turn("user", "\n".join(part for part in parts if part)))
        if not is_last:
            replies = [step for step in exchange.steps if isinstance(step, str)]
            turns.append(Turn("assistant", "\n\n".join(replies) or markup.NO_REPLY))
    return turns


def own_calls(exchange: Exchange) -> list[ToolUse]:
    """The calls that the model asked for, as opposed to automatic recall."""
    return [step for step in exchange.steps if isinstance(step, ToolUse) and not step.is_automatic]


def notes_of(exchange: Exchange) -> list[str | Entry]:
    """The notes that came with a message, and the entries that its calls found."""
    found = [line for step in exchange.steps if isinstance(step, ToolUse) for line in step.result]
    return [*exchange.notes, *(line for line in found if isinstance(line, Entry))]


def _results(exchange: Exchange) -> Sequence[str]:
    return [
        f"(You ran {use.call.name} {use.call.arguments}. Result: {result})"
        for use in own_calls(exchange)
        if (result := " ".join(line for line in use.result if isinstance(line, str)))
    ]
