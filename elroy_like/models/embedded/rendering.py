"""A request as the turns that the embedded model reads.

A small model heeds what stands next to a message, and quotes ids and labels. So each message comes after the notes
that bear on it, in plain words, and those notes are left out again once it is answered.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from elroy_like import prompts, text
from elroy_like.models import markup
from elroy_like.models.embedded.mending import last_tries, own_calls
from elroy_like.models.embedded.prompt_cache import Prompt
from elroy_like.models.embedded.protocol import Turn
from elroy_like.models.interface import Entry, Exchange, Lines, Request, ToolUse, read_only_names

_TIME_IS_TOLD_EVERY = timedelta(minutes=15)
_BARE_FACT = "(If I ask who, what, when or where, reply with the bare fact: a few words, no sentence.)"
_AFTER_EXAMPLES = (
    "The exercises are over. Forget them and their people. The real conversation with the user begins now."
)
_INGREDIENTS_FIRST = (
    "(Do not begin with yes or no. First list what that food is traditionally made of. "
    "Then compare that with each allergy and condition. Reply in the language of my message.)"
)
_OVERHEAD_TOKENS = 20  # of an exchange


def fixed_prompt(name: str) -> Prompt:
    """A file in prompts/ as turns: its instructions, then its examples. The chat has a file of its own."""
    file = "small_chat" if name == "chat" else name
    turns = [Turn("system", prompts.instructions(file))]
    for message, answer in prompts.examples(file):
        has_notes = name == "chat" and markup.DELIMITER.match(message)
        turns += [Turn("user", _after_notes(message) if has_notes else message), Turn("assistant", answer)]
    if name == "chat":
        return Prompt(name, tuple(turns), (Turn("system", _AFTER_EXAMPLES), Turn("user", "")))
    return Prompt(name, tuple(turns))


def turns_of(request: Request, is_about_food: bool = False) -> list[Turn]:
    """The whole request as turns.

    Asked about food, a small model says yes before it thinks. So it gets the profile again, and is told to think first.
    """
    turns = list(fixed_prompt(request.prompt).turns)
    if request.prompt == "chat":
        turns.append(Turn("system", f"{_AFTER_EXAMPLES}\n\n{_worded(request.background, dated=False)}".strip()))
    told: datetime | None = None
    waiting: list[str] = []  # what goes before the next message that is shown
    for exchange in request.exchanges:
        is_last = exchange is request.exchanges[-1]
        waiting.append(_worded(exchange.notes))
        if exchange.sent and (not told or exchange.sent - told > _TIME_IS_TOLD_EVERY):
            told = exchange.sent
            waiting.append(f"(Now: {told:%A} {told.day} {told:%B %Y, %H:%M})")
        if not is_last and markup.MASK in (exchange.message, *exchange.steps):
            continue  # A small model would copy the mask.
        reply = "" if is_last else _own_words(exchange, request)
        if not (is_last or reply):
            waiting.append(f"(Earlier, and dealt with: {exchange.message})")
            continue
        if any(waiting):  # In a turn of its own, so that it is not taken for a part of the message.
            turns.append(Turn("user", "\n".join(filter(None, waiting))))
        waiting = []
        entries = _found(exchange) if is_last else _opened(exchange)
        profile = [line for line in request.background if isinstance(line, Entry) and is_last and is_about_food]
        found = _worded([*(entry for entry in entries if entry not in profile), *profile])
        parts = [found and markup.delimited(found), exchange.message]
        if profile:
            parts.append(_INGREDIENTS_FIRST)
        elif is_last and (results := _results(exchange, request)):
            parts += results
        elif is_last and exchange.relevant:
            parts[-1] = _after_notes(exchange.message)
        turns.append(Turn("user", "\n".join(filter(None, parts))))
        if not is_last:
            turns.append(Turn("assistant", reply))
    return turns


def tokens_of(exchange: Exchange) -> int:
    """An estimate of the tokens that stay of an exchange once it is over."""
    replies = [step for step in exchange.steps if isinstance(step, str)]
    kept = [_worded([*exchange.notes, *_opened(exchange)]), exchange.message, *replies]
    return _OVERHEAD_TOKENS + text.count_tokens("\n".join(kept))


def labels_of(entry: Entry) -> str:
    return ", ".join(filter(None, entry.labels))


def _after_notes(message: str) -> str:
    """A small model heeds a line after a question better than its instructions. The examples show what it leaves be."""
    last_line = message.rstrip().rpartition("\n")[2]
    is_one_question = last_line.endswith(("?", "？")) and len(text.sentences(last_line)) == 1
    return f"{message}\n{_BARE_FACT}" if is_one_question else message


def _own_words(exchange: Exchange, request: Request) -> str:
    """A past reply without the report of a change. A small model that is shown one writes the like unasked."""
    reply = "\n\n".join(step for step in exchange.steps if isinstance(step, str)) or markup.NO_REPLY
    read_only = read_only_names(request.tools)
    has_changed = any(use.call.name not in read_only and not use.has_failed for use in own_calls(exchange))
    return reply.partition("\n\n")[2] if has_changed or exchange.is_answered_by_code else reply


def _found(exchange: Exchange) -> list[Entry]:
    """What bears on a message, and what its calls found. What a report tells already is left out."""
    uses = [step for step in exchange.steps if isinstance(step, ToolUse) and not step.report]
    entries = [*exchange.relevant, *(line for use in uses for line in use.result if isinstance(line, Entry))]
    return list({(entry.reference, entry.text): entry for entry in entries}.values())


def _opened(exchange: Exchange) -> list[Entry]:
    """The pages that were read for a message. They stay, since later messages ask about them."""
    uses = [step for step in exchange.steps if isinstance(step, ToolUse) and step.call.name == "read"]
    return [line for use in uses for line in use.result if isinstance(line, Entry)]


def _results(exchange: Exchange, request: Request) -> Sequence[str]:
    """What came of the calls, for the model to go on from. After a needless look-up that failed, it just answers."""
    results = []
    for use in last_tries(own_calls(exchange)):
        result = " ".join(line for line in use.result if isinstance(line, str))
        is_change = use.call.name not in read_only_names(request.tools)
        if use.has_failed and (is_change or use.call.name == "read"):
            results.append(f"(The app could not do this. {result})")
        elif is_change:
            results.append("(You have done that, and said so. Now answer only my question.)")
        elif not use.has_failed and (use.report or result):
            results.append(f"(You looked it up: {use.report or result})")
    return list(dict.fromkeys(results))


def _worded(lines: Lines, dated: bool = True) -> str:
    """The lines as text. A date is written out, and given once for the entries that share it."""
    written = []
    day = None
    for line in lines:
        if isinstance(line, str):
            written.append(line)
            continue
        if dated and line.day != day and line.kind != "agenda":
            day = line.day
            written.append(f"Noted on {day.day} {day:%B %Y}:" if day else "Undated:")
        words, labels = line.text.replace("\n", "\n  "), labels_of(line)
        if labels and line.kind == "agenda":
            written.append(markup.defuse(f"- {words}: {labels}"))
        else:
            written.append(markup.defuse(f"- ({labels}) {words}" if labels else f"- {words}"))
    return "\n".join(written)
