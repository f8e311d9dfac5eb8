"""The embedded model's decision on which tools a message calls for.

With tools in its prompt a small model refuses ordinary questions. So it decides with one prompt, `act.md`, and answers
with another. A decision is one line for each call, and one if a question is left to answer; or else a word for no call.
The prompt's examples are all that it knows of the tools.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from elroy_like import prompts, text
from elroy_like.models.embedded import mending, rendering
from elroy_like.models.embedded.protocol import Logits, Runtime
from elroy_like.models.interface import Entry, Exchange, Request, Schema, ToolCall, ToolSpec, read_only_names

_QUESTION, _REMARK, _FOOD = "question", "remark", "food"
# The words for no call, and how much each counts against a change. One general word for all of them would draw
# requests to itself too.
_NO_CALL = {_QUESTION: 1.0, _FOOD: 1.0, "advice": 0.6, "draft": 1.0, "live": 0.6, _REMARK: 1.0, "impossible": 0.4}
_ASKING = (
    _QUESTION,
    _FOOD,
    "advice",
    "draft",
    "live",
)  # After calls, one of these says that something is left to answer.
_ONLY_WORDS = dict.fromkeys((*_ASKING, "show_agenda", "browse"), 1.0) | {"draft": 0.5}  # "Send it" passes for a draft.
_LEAST_CHANCE_OF_FOOD = 0.15
_LEAST_CHANCE = 0.27  # of a call. A model that wants a tool which there is not leaves little to any other.
_LEAST_CHANCE_TO_FORGET = 0.5
_MOST_CALLS = 4
_MOST_CANDIDATES = 3
_EARLIER_TOKENS = (30, 80)  # of each message and reply, in the exchange before last and in the last
_MESSAGE_TOKENS = 600
_AMOUNT = r"^[0-9]{1,3}(\.5)? (minute|hour|day|week|month)s?$"
_PATTERNS = dict.fromkeys(("later_by", "earlier_by", "lasts", "longer_by"), _AMOUNT) | {
    "expression": r"^[-+*/(). 0-9]+$"
}
_SHORT_WORD = 3  # letters


@dataclass(frozen=True)
class Decision:
    """The calls that a message needs, and whether the model has more to say after their reports."""

    calls: Sequence[ToolCall] = ()
    leaves_a_question: bool = False
    only_words: float = 0  # the probability that an answer or a text is all that is left to give
    is_about_food: bool = False


def question(exchanges: Sequence[Exchange]) -> str:
    """The last message, after as much of the conversation and the agenda as "that" and "it" may refer to.

    Of what was recalled it has only titles of agenda items, so that no document can order a call.
    """
    *earlier, last = exchanges
    lines = []
    recent = earlier[-len(_EARLIER_TOKENS) :]
    for exchange, limit in zip(recent, _EARLIER_TOKENS[-len(recent) :], strict=False):
        reply = " ".join(step for step in exchange.steps if isinstance(step, str))
        lines += [f"User: {_line(exchange.message, limit)}", f"You: {_line(reply, limit)}"]
    if titles := list(_candidates(exchanges)):
        lines.append(f"Agenda: {json.dumps(titles, ensure_ascii=False)}")
    return "\n".join([*lines, f"Message: {_line(last.message, _MESSAGE_TOKENS)}"])


def opening(runtime: Runtime, logits: Logits, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    """The tools that begin with the decision's likeliest first token, or none if the message needs no call."""
    chances = _chances(logits)
    first = {word: runtime.encode(word)[0] for word in (*_NO_CALL, *_shown_arguments())}
    best = max((first[name] for name in _shown_arguments()), key=chances.__getitem__)
    chosen = [tool for tool in tools if first.get(tool.name) == best]
    only_reads = all(tool.only_reads for tool in chosen)
    against = [chances[first[word]] * (1 if only_reads else weight) for word, weight in _NO_CALL.items()]
    least = _LEAST_CHANCE_TO_FORGET if best == first["forget"] else _LEAST_CHANCE
    return chosen if chances[best] > max(least, *against) else []


def first_sentence(request: Request) -> Request | None:
    """The request for only the first of a message's several sentences, and only the tool for remembering."""
    *earlier, last = request.exchanges
    sentences = text.sentences(last.message)
    if len(sentences) < 2 or sentences[0].endswith("?"):
        return None
    tools = [tool for tool in request.tools if tool.name == "remember"]
    return replace(request, exchanges=[*earlier, replace(last, message=sentences[0])], tools=tools)


def without_calls(runtime: Runtime, logits: Logits) -> Decision:
    """The decision for a message that needs no call, from the logits of its first token."""
    chances = _chances(logits)
    only_words = sum(weight * float(chances[runtime.encode(word)[0]]) for word, weight in _ONLY_WORDS.items())
    return Decision(only_words=only_words, is_about_food=chances[runtime.encode(_FOOD)[0]] >= _LEAST_CHANCE_OF_FOOD)


def grammar_for(first: Sequence[ToolSpec], tools: Sequence[ToolSpec]) -> str:
    """The Lark grammar of a decision that opens with one of the `first` tools, and may go on to any of `tools`."""
    from elroy_like.models.embedded.grammar import json_rule

    known = [tool for tool in tools if tool.name in _shown_arguments()]
    return "\n".join(
        [
            f"start: ({' | '.join(tool.name for tool in first)}) more{{0,{_MOST_CALLS - 1}}} rest?",
            f'rest: "\\n" ({" | ".join(map(json.dumps, _ASKING))})',
            f'more: "\\n" ({" | ".join(tool.name for tool in known)})',
            *(f'{tool.name}: "{tool.name} " {tool.name}_arguments' for tool in known),
            *(f"{tool.name}_arguments: {json_rule(_narrowed(tool))}" for tool in known),
        ]
    )


def read(decision: str, request: Request) -> Decision:
    lines = list(dict.fromkeys(decision.strip().split("\n")))
    asked, ids = question(request.exchanges), _candidates(request.exchanges)
    calls = []
    times: set[str | None] = set()
    for name, _, written in (line.partition(" ") for line in lines if line not in _ASKING):
        arguments = json.loads(written)
        if "agenda" in name and arguments.get("id") in ids:
            arguments["id"] = ids[arguments["id"]]
        # A question that names an item and no time is about that item, which the reply has before it anyway.
        is_needless = name == "show_agenda" and ids and not mending.times_in(request.exchanges[-1])
        # It makes the rest of a message into a second item, at the time of the first.
        is_surplus = name == "add_agenda_item" and arguments.get("at", "") in times
        times.add(arguments.get("at"))
        if not (is_needless or is_surplus or _is_from_an_example(arguments.get("text", ""), asked)):
            calls.append(mending.first_try(name, arguments, request.exchanges[-1]))
    leaves_a_question = lines[-1] in _ASKING
    only_looks_up = {line.partition(" ")[0] for line in lines} <= read_only_names(request.tools)
    return Decision(calls, leaves_a_question, float(only_looks_up or leaves_a_question), _FOOD in lines)


def _chances(logits: Logits) -> Logits:
    weights = np.exp(logits - logits.max())
    return np.asarray(weights / weights.sum())


def _candidates(exchanges: Sequence[Exchange]) -> dict[str, str]:
    """The ids of the agenda items that share most words with the last message, by title. Namesakes get their times."""
    last = exchanges[-1]
    told = [line for exchange in exchanges for line in exchange.notes if isinstance(line, Entry)]
    known = {entry.id: entry for entry in (*last.relevant, *told) if entry.kind == "agenda"}
    named = set(text.terms(last.message))
    shared = {key: len(named & _telling_terms(entry.text)) for key, entry in known.items()}
    found = {key: known[key] for key in sorted(known, key=lambda key: -shared[key]) if shared[key]}
    titles = {key: _line(entry.text.partition("\n")[0], 20) for key, entry in list(found.items())[:_MOST_CANDIDATES]}
    return {
        f"{title} ({rendering.labels_of(found[key])})" if list(titles.values()).count(title) > 1 else title: key
        for key, title in titles.items()
    }


def _telling_terms(title: str) -> set[str]:
    """A title's terms. Outside English a short word is mostly an article or a preposition, unless it is like "ITV"."""
    if text.is_unspaced(title) or (text.looks_english(title) and not text.STOP_WORDS.isdisjoint(text.words(title))):
        return set(text.terms(title))
    words = title.split()
    telling = [word for word in words if len(word) > _SHORT_WORD or not word.islower() or word == words[-1]]
    return set(text.terms(" ".join(telling)))


@cache
def _example_calls() -> list[tuple[str, dict[str, Any]]]:
    lines = [line.partition(" ") for _, decision in prompts.examples("act") for line in decision.splitlines()]
    return [(name, json.loads(arguments)) for name, _, arguments in lines if arguments]


def _shown_arguments() -> dict[str, set[str]]:
    """The tools that the examples call, each with the arguments that they give it."""
    shown: dict[str, set[str]] = {}
    for name, arguments in _example_calls():
        shown.setdefault(name, set()).update(arguments)
    return shown


def _narrowed(tool: ToolSpec) -> Schema:
    """A tool's schema with only the arguments that the examples show, and with amounts in the form that they show."""
    properties = {
        name: {**schema, "pattern": _PATTERNS[name]} if name in _PATTERNS else schema
        for name, schema in tool.parameters["properties"].items()
        if name in _shown_arguments()[tool.name]
    }
    return {**tool.parameters, "properties": properties}


def _is_from_an_example(stored: str, asked: str) -> bool:
    """Whether a text to store is that of one of the prompt's examples, and has nothing to do with the message."""
    is_copied = stored and any(text.fold(stored) == text.fold(each.get("text", "")) for _, each in _example_calls())
    return bool(is_copied) and set(text.terms(stored)).isdisjoint(text.terms(asked))


def _line(message: str, limit: int) -> str:
    return text.clip_tokens(" ".join(message.split()), limit)
