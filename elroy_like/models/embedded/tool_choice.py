"""The calls that the embedded model writes for a message, once its intent is known.

It reads only those examples in `act.md` that call the intent's tools, and they are all that it knows of the tools.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from elroy_like import prompts, text
from elroy_like.models.embedded import intents, mending, rendering
from elroy_like.models.embedded.intents import one_line
from elroy_like.models.embedded.prompt_cache import Prompt
from elroy_like.models.interface import Entry, Exchange, Request, Schema, ToolCall, ToolSpec

_ABOUT_AN_ITEM = ("change", "finish", "cancel")
_ABOUT_THE_JOURNAL = ("log", "amend", "total", "goal")
_FOR_ITEMS = ("finish_agenda_item", "cancel_agenda_item")
_OPEN_ENTRY = re.compile(r"^\s*[-*] \[ \] (.+)", re.MULTILINE)
_NUMBER = re.compile(r"\d+")
_MOST_CALLS = 3
_MOST_LISTS = 8
_CUT = re.compile(r"(?<=\S) |(?<=[，。？！；])(?=\S)")
_MOST_CANDIDATES = 3
_EARLIER_TOKENS = (20, 80)  # of each message and reply, in the exchange before last and in the last
_REWRITTEN_TOKENS = 60  # of a memory. A longer one is left to `remember`, which finds what a new fact ends.
_GOAL_TOKENS = 40
_AMOUNT = r"^[0-9]{1,3}(\.5)? (minute|hour|day|week|month)s?$"
_PATTERNS = {
    **dict.fromkeys(mending.SPANS, _AMOUNT),
    "expression": r"^[-+*/(). 0-9]+$",
}
_REQUIRED = {"add_to_note": ["title", "text"], "add_agenda_item": ["text", "kind"]}
_SHORT_WORD = 3  # letters


@dataclass(frozen=True)
class Decision:
    """The calls that a message needs, and what the model is to answer in its own words."""

    intent: str = "remark"
    only_words: float = 0  # the probability that an answer or a text is all that is left to give
    calls: Sequence[ToolCall] = ()
    rest: str = ""  # of a message with several requests, those that the calls leave to answer


def split_grammar(message: str) -> str:
    """The grammar of a message as it was typed, with one line break between two words. Empty if there is no such place.

    Left to itself, the model would translate the message or add to it.
    """
    versions = [f"{message[: cut.start()]}\n{message[cut.end() :]}" for cut in _CUT.finditer(message)]
    choice = " | ".join(json.dumps(version, ensure_ascii=False) for version in versions)
    return f"start: {choice}" if choice else ""


def halves(request: Request, first: str, second: str) -> tuple[Request, Request]:
    """A request for each part of a message. The second follows the first, to which it may refer."""
    *earlier, last = request.exchanges
    opening = replace(last, message=first)
    before = replace(opening, steps=[_reply(exchange) for exchange in earlier[-1:]])
    return (
        replace(request, exchanges=[*earlier, opening]),
        replace(request, exchanges=[*earlier, before, replace(last, message=second)]),
    )


def joined(parts: Mapping[str, Decision]) -> Decision:
    """The decision on a message, from those on its parts."""
    calls = {(call.name, call.arguments): call for decision in parts.values() for call in decision.calls}
    left = {
        decision.rest or part: decision
        for part, decision in parts.items()
        if decision.rest or not (decision.calls or decision.intent == "remark")
    }
    last = [*(left or parts).values()][-1]
    return replace(last, calls=list(calls.values()), rest=" ".join(left) if calls else "")


def intent_question(exchanges: Sequence[Exchange]) -> str:
    before = (exchanges[-2].message, _reply(exchanges[-2])) if len(exchanges) > 1 else ()
    return intents.question(
        exchanges[-1].message, before, list(_by_title(_named_items(exchanges, exchanges[-1].message)))
    )


def intent_to_act_on(chances: Mapping[str, float], request: Request) -> str:
    """The likeliest single intent. With no memory to correct, the message is news, or is about an agenda item."""
    intent = intents.likeliest({**chances, "several": 0})
    if intent == "correct" and not _named_memories(request):
        return max(("remember", "change"), key=chances.__getitem__)
    return intent


class CallWriting:
    """The writing of the calls for one request: what the model reads for it, and how its lines are taken."""

    def __init__(self, intent: str, request: Request) -> None:
        self._request = request
        self._ids: dict[str, str] = {}  # of the items or memories that the model may name, by their words
        self._entries: list[str] = []  # of lists, that the message may name
        self._repeating: list[str] = []  # the titles of those items that repeat
        self._goals = _with_numbers(request) if intent == "goal" else []
        ruled_out: Sequence[str] = ()
        if intent == "correct":
            self._ids = _named_memories(request)
        elif intent in _ABOUT_AN_ITEM:
            last = request.exchanges[-1]
            named = _named_items(request.exchanges, last.message)
            before = " ".join(f"{exchange.message} {_reply(exchange)}" for exchange in request.exchanges[-2:-1])
            items = [*named[: _MOST_CANDIDATES - 1], *_named_items(request.exchanges, before)[:1], *named]
            items = items or [entry for entry in last.relevant if entry.kind == "agenda"]
            self._entries = _named_entries(named, last.message) if intent != "change" else []
            self._ids = _by_title([item for item in items if not (self._entries and _OPEN_ENTRY.search(item.text))])
            self._repeating = [
                title
                for title, key in self._ids.items()
                if any(item.id == key and ", every " in rendering.labels_of(item) for item in items)
            ]
            if named and not any(_OPEN_ENTRY.search(item.text) for item in named):
                ruled_out = mending.OFF_A_LIST
            elif self._entries and not self._ids:
                ruled_out = _FOR_ITEMS
        self._intent = intent
        names = set(intents.TOOLS.get(self._intent, ())).difference(ruled_out)
        self.tools = [tool for tool in request.tools if tool.name in names]

    @property
    def prompt(self) -> Prompt:
        return rendering.fixed_prompt(f"act_{self._intent}")

    @property
    def question(self) -> str:
        """The message, after what "that" and "it" may refer to. No document is among it, so none can order a call."""
        *earlier, last = self._request.exchanges
        lines: list[str] = []
        for exchange, limit in zip(reversed(earlier), reversed(_EARLIER_TOKENS), strict=False):
            if self._bears_on_the_message(exchange):
                lines[:0] = [f"User: {one_line(exchange.message, limit)}", f"You: {one_line(_reply(exchange), limit)}"]
        if self._ids:
            heading = "Memories" if self._intent == "correct" else "Agenda"
            lines.append(f"{heading}: {json.dumps(list(self._ids), ensure_ascii=False)}")
        if self._repeating:
            lines.append(f"Repeating: {json.dumps(self._repeating, ensure_ascii=False)}")
        if self._entries:
            lines.append(f"On lists: {json.dumps(self._entries, ensure_ascii=False)}")
        if self._intent in _ABOUT_THE_JOURNAL:
            lines += intents.fields_line(self._request.journal_fields)
        if self._intent == "list" and (names := self._request.list_names[:_MOST_LISTS]):
            lines.append(f"Lists: {json.dumps([one_line(name, 20) for name in names], ensure_ascii=False)}")
        if self._goals:
            lines.append(f"Goals: {json.dumps(self._goals, ensure_ascii=False)}")
        return "\n".join([*lines, intents.question(last.message)])

    def _bears_on_the_message(self, earlier: Exchange) -> bool:
        """The model copies from all that it is shown. An entry with its own amount can only follow another entry."""
        if self._intent != "log" or not _NUMBER.search(self._request.exchanges[-1].message):
            return True
        return any(use.call.name in ("log_entry", "change_entry") for use in mending.own_calls(earlier))

    @property
    def grammar(self) -> str:
        from elroy_like.models.embedded.grammar import json_rule

        return "\n".join(
            [
                f'start: call ("\\n" call){{0,{_MOST_CALLS - 1}}}',
                f"call: {' | '.join(tool.name for tool in self.tools)}",
                *(f'{tool.name}: "{tool.name} " {tool.name}_arguments' for tool in self.tools),
                *(f"{tool.name}_arguments: {json_rule(self._schema_of(tool))}" for tool in self.tools),
            ]
        )

    def _schema_of(self, tool: ToolSpec) -> Schema:
        """The model leaves out what is optional. So where a choice matters, it has to make it, and before the rest."""
        schema = _narrowed(tool, bool(self._goals))
        is_about_a_series = bool(self._repeating) and self._repeating[0] == next(iter(self._ids))
        if is_about_a_series and tool.name in ("change_agenda_item", "cancel_agenda_item"):
            first = {name: schema["properties"][name] for name in ("id", "on")}
            return {**schema, "properties": first | schema["properties"], "required": list(first)}
        return {**schema, "required": _REQUIRED[tool.name]} if tool.name in _REQUIRED else schema

    def read(self, written: str) -> list[ToolCall]:
        calls: list[ToolCall] = []
        lines = dict.fromkeys(written.strip().split("\n"))
        for line in lines:
            name, _, rest = line.partition(" ")
            arguments = json.loads(rest)
            if calls and self._is_left_over(arguments.get("id", "")):
                continue
            if len(lines) > 1 and name == "add_agenda_item" and self._is_left_over(arguments["text"]):
                continue
            if name == "total" and self._is_the_last_total(arguments):
                continue
            if arguments.get("id") in self._ids:
                arguments["id"] = self._ids[arguments["id"]]
            if name == "log_entry" and _is_logged_again(arguments, self._request.exchanges, len(lines) == 1):
                continue
            # An entry with an amount may rightly be named as in an example, such as "walk" for a count of steps.
            if arguments.get("fields") or not _is_from_an_example(arguments.get("text", ""), self.question):
                calls.append(mending.first_try(name, arguments, self._request.exchanges))
        return calls

    def _is_left_over(self, title: str) -> bool:
        """Whether an item is that of the last reply, and not of the message. The model may act on it once more."""
        *earlier, last = self._request.exchanges
        was_named = bool(earlier) and text.overlap(title, _reply(earlier[-1])) == 1
        return was_named and text.overlap(title, last.message) < 0.5

    def _is_the_last_total(self, arguments: Mapping[str, Any]) -> bool:
        """Whether a total is the one just given, though the message has none of its words."""
        *earlier, last = self._request.exchanges
        given = [json.loads(use.call.arguments) for exchange in earlier[-1:] for use in mending.own_calls(exchange)]
        return arguments in given and not text.overlap(" ".join(map(str, arguments.values())), last.message)


def _reply(exchange: Exchange) -> str:
    return " ".join(step for step in exchange.steps if isinstance(step, str))


def _named_items(exchanges: Sequence[Exchange], words: str) -> list[Entry]:
    """The agenda items in context that share some of these words, those that share most first."""
    last = exchanges[-1]
    told = [line for exchange in exchanges for line in exchange.notes if isinstance(line, Entry)]
    known = {entry.id: entry for entry in (*last.relevant, *told) if entry.kind == "agenda"}
    named = set(text.terms(words))
    shared = {key: len(named & _telling_terms(entry.text)) for key, entry in known.items()}
    return [known[key] for key in sorted(known, key=lambda key: -shared[key]) if shared[key]]


def _named_entries(items: Sequence[Entry], message: str) -> list[str]:
    named = set(text.terms(message))
    entries = [entry for item in items for entry in _OPEN_ENTRY.findall(item.text)]
    return [one_line(entry, 20) for entry in entries if named & _telling_terms(entry)]


def _by_title(items: Sequence[Entry]) -> dict[str, str]:
    """The ids of the first few items, by title. Namesakes get their times."""
    items = list({item.id: item for item in items}.values())[:_MOST_CANDIDATES]
    titles = [one_line(item.text.partition("\n")[0], 20) for item in items]
    return {
        f"{title} ({rendering.labels_of(item)})" if titles.count(title) > 1 else title: item.id
        for title, item in zip(titles, items, strict=True)
    }


def _named_memories(request: Request) -> dict[str, str]:
    """The ids of the user's own short memories that share most words with what was just said, by their text."""
    found = [entry for entry in request.exchanges[-1].relevant if entry.kind == "memory"]
    own = [entry for entry in found if {"outside text", "no longer true"}.isdisjoint(entry.labels)]
    short = {entry.text: entry.id for entry in own if text.count_tokens(entry.text) <= _REWRITTEN_TOKENS}
    said = [f"{exchange.message} {_reply(exchange)}" for exchange in request.exchanges[:-3:-1]]
    shared = {words: [text.overlap(each, words) for each in said] for words in short}
    best = [words for words in short if shared[words] == max(shared.values())]
    return {words: short[words] for words in best[:_MOST_CANDIDATES]}


def _with_numbers(request: Request) -> list[str]:
    """The sentences with a number in what was recalled for the message, other than the journal's. One may be a goal."""
    found = [entry for entry in request.exchanges[-1].relevant if "::" not in entry.text and entry.kind != "agenda"]
    own = [entry for entry in found if {"outside text", "the assistant said"}.isdisjoint(entry.labels)]
    sentences = [part for entry in own for part in text.sentences(entry.text) if any(map(str.isdigit, part))]
    return [one_line(sentence, _GOAL_TOKENS) for sentence in sentences[:_MOST_CANDIDATES]]


def _telling_terms(title: str) -> set[str]:
    """A title's terms. Outside English a short word is mostly an article or a preposition, unless it is like "ITV"."""
    if text.is_unspaced(title) or (text.looks_english(title) and not text.STOP_WORDS.isdisjoint(text.words(title))):
        return set(text.terms(title))
    words = title.split()
    telling = [word for word in words if len(word) > _SHORT_WORD or not word.islower() or word == words[-1]]
    return set(text.terms(" ".join(telling)))


@cache
def _example_calls() -> list[tuple[str, dict[str, Any]]]:
    lines = [line.partition(" ") for _, calls in prompts.examples("act") for line in calls.splitlines()]
    return [(name, json.loads(arguments)) for name, _, arguments in lines]


def _narrowed(tool: ToolSpec, has_goals: bool) -> Schema:
    """A tool's schema with only the arguments that the examples show, and with amounts in the form that they show."""
    shown = {argument for name, arguments in _example_calls() if name == tool.name for argument in arguments}
    properties = {
        name: {**schema, "pattern": _PATTERNS[name]} if name in _PATTERNS else schema
        for name, schema in tool.parameters["properties"].items()
        if name in shown
    }
    if "fields" in properties:
        properties["fields"] = intents.FIELDS
    if "goal" in properties and has_goals:
        return {**tool.parameters, "properties": properties, "required": ["field", "goal", "per"]}
    properties = {name: schema for name, schema in properties.items() if name not in ("goal", "per")}
    return {**tool.parameters, "properties": properties}


def _is_logged_again(entry: Mapping[str, Any], exchanges: Sequence[Exchange], is_alone: bool) -> bool:
    """Whether an entry's amounts are those of the talk before, though the message gives amounts of its own.

    Beside other entries, one also counts whose words are of that talk, and whose amounts are made up.
    """
    message, talk = exchanges[-1].message, " ".join(f"{each.message} {_reply(each)}" for each in exchanges[-3:-1])
    fields = " ".join(entry.get("fields", ()))
    logged, said, before = (set(_NUMBER.findall(each)) for each in (fields, message, talk))
    words = f"{entry.get('text', '')} {fields}"
    is_of_the_talk = not is_alone and text.overlap(words, talk) >= 0.5 and not text.overlap(words, message)
    return bool(logged and said) and not logged <= said and (logged <= before or is_of_the_talk)


def _is_from_an_example(stored: str, asked: str) -> bool:
    """Whether a text to store is that of one of the prompt's examples, and has nothing to do with the message."""
    is_copied = stored and any(text.fold(stored) == text.fold(each.get("text", "")) for _, each in _example_calls())
    return bool(is_copied) and not text.overlap(stored, asked)
