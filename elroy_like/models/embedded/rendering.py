"""A request as the turns that the embedded model reads.

A small model heeds what stands next to a message, and quotes ids and labels. So each message comes after the notes
that bear on it, in plain words, and those notes are left out again once it is answered.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from elroy_like import prompts, text
from elroy_like.models import markup
from elroy_like.models.embedded import intents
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
    "Then compare that with each allergy and condition. If one rules it out, say so and stop. "
    "If none does, add that you can miss an ingredient, and what to check for. "
    "Reply in the language of my message.)"
)
_MOST_REPORTS = 8
_OVERHEAD_TOKENS = 20  # of an exchange


def fixed_prompt(name: str) -> Prompt:
    """A file in prompts/ as turns: its instructions, then its examples. The chat has a file of its own.

    `act_` and an intent is `act.md` with only the examples that call that intent's tools.
    """
    tools = intents.TOOLS[name.removeprefix("act_")] if name.startswith("act_") else ()
    file = "small_chat" if name == "chat" else "act" if tools else name
    turns = [Turn("system", prompts.instructions(file))]
    for message, answer in prompts.examples(file):
        if tools and answer.partition(" ")[0] not in tools:
            continue
        has_notes = name == "chat" and markup.DELIMITER.match(message)
        turns += [Turn("user", _after_notes(message) if has_notes else message), Turn("assistant", answer)]
    if name == "chat":
        return Prompt(name, tuple(turns), (Turn("system", _AFTER_EXAMPLES), Turn("user", "")))
    return Prompt(name, tuple(turns))


def turns_of(request: Request, intent: str = "", rest: str = "") -> list[Turn]:
    """The whole request as turns. `intent` is that of the last message, or of the `rest` that its calls have left."""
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
        reply = "" if is_last else _parts_of_reply(exchange, request)[1]
        if not (is_last or reply):
            waiting.append(f"(Earlier, and dealt with: {exchange.message})")
            continue
        if is_last and rest:
            waiting.append(f"(Earlier, and dealt with: {exchange.message})")
        if any(waiting):  # In a turn of its own, so that it is not taken for a part of the message.
            turns.append(Turn("user", "\n".join(filter(None, waiting))))
        waiting = []
        if is_last:
            turns.append(Turn("user", _last_message(request, intent, rest)))
        else:
            turns += [Turn("user", _beside(_opened(exchange), exchange.message)), Turn("assistant", reply)]
    return turns


def _last_message(request: Request, intent: str, rest: str) -> str:
    """The message to answer, between the notes that bear on it and what came of its calls.

    Asked about food, a small model says yes before it thinks. So it gets the profile again, and is told to think first.
    Asked about the conversation, it would answer from any note that stood nearer.
    """
    exchange = request.exchanges[-1]
    message, entries, results = rest or exchange.message, _found(exchange), _results(exchange, request)
    if intent == "recap" and len(request.exchanges) > 1:
        entries = [entry for entry in entries if entry not in exchange.relevant]
        if done := list(filter(None, (_parts_of_reply(each, request)[0] for each in request.exchanges[:-1]))):
            message = f"(Done so far, in order: {' '.join(done[-_MOST_REPORTS:])})\n{message}"
    elif intent == "food":
        entries = [entry for entry in entries if entry.kind != "agenda"]
    standing = (*request.background, *request.new_in_profile) if intent in ("food", "advice") else ()
    profile = [line for line in standing if isinstance(line, Entry)]
    if profile and intent == "food":
        results.append(_INGREDIENTS_FIRST)
    elif exchange.relevant and not results:
        message = _after_notes(message)
    in_profile = {entry.reference for entry in profile}
    entries = [*(entry for entry in entries if entry.reference not in in_profile), *profile]
    return "\n".join([_beside(entries, message), *results])


def _beside(entries: Sequence[Entry], message: str) -> str:
    return f"{markup.delimited(_worded(entries))}\n{message}" if entries else message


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
    is_one_question = text.is_question(last_line) and len(text.sentences(last_line)) == 1
    return f"{message}\n{_BARE_FACT}" if is_one_question else message


def _parts_of_reply(exchange: Exchange, request: Request) -> tuple[str, str]:
    """A past reply's report of a change, and its other words. Given a report as its own, a model writes the like."""
    reply = "\n\n".join(step for step in exchange.steps if isinstance(step, str)) or markup.NO_REPLY
    read_only = read_only_names(request.tools)
    has_changed = any(use.call.name not in read_only and not use.has_failed for use in own_calls(exchange))
    report, _, words = reply.partition("\n\n")
    return (report, words) if has_changed or exchange.is_answered_by_code else ("", reply)


def _found(exchange: Exchange) -> list[Entry]:
    """What bears on a message, and what its calls found. What a report tells already is left out."""
    uses = [step for step in exchange.steps if isinstance(step, ToolUse) and not step.report]
    entries = [*exchange.relevant, *(line for use in uses for line in use.result if isinstance(line, Entry))]
    return list({(entry.reference, entry.text): entry for entry in entries}.values())


def _opened(exchange: Exchange) -> list[Entry]:
    """The pages that were read for a message. They stay, since later messages ask about them."""
    uses = [step for step in exchange.steps if isinstance(step, ToolUse) and step.call.name == "read"]
    return [line for use in uses for line in use.result if isinstance(line, Entry)]


def _results(exchange: Exchange, request: Request) -> list[str]:
    """What came of the calls, for the model to go on from. After a needless look-up that failed, it just answers."""
    results = []
    for use in last_tries(own_calls(exchange)):
        result = " ".join(line for line in use.result if isinstance(line, str))
        is_change = use.call.name not in read_only_names(request.tools)
        if use.has_failed and (is_change or use.call.name == "read"):
            results.append(f"(The app could not do this. {result})")
        elif not (is_change or use.has_failed) and (use.report or result):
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
