"""Putting the embedded model's calls right. A small model miscopies times, and repeats a call that failed."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import regex

from elroy_like import text
from elroy_like.models.interface import Exchange, ToolCall, ToolUse, new_call_id
from elroy_like.times import finding, timing
from elroy_like.times.errors import TimeError

EVERY_TIME = "every time"  # in place of the day of one occurrence
_ADD, _CHANGE = "add_agenda_item", "change_agenda_item"
_JOURNAL = ("log_entry", "change_entry")
_SHIFTS = {"later_by", "earlier_by"}
SPANS = {*_SHIFTS, "lasts", "longer_by", "alarm"}
_LONGEST_SPAN = 6  # words
_NUMBER = re.compile(r"\d+")
_PLAIN_NUMBER = re.compile(r"[\d.,]+")
_AFTER_A_NUMBER = re.compile(r"\d ?([^\W\d]+)")
_SIGN = regex.compile(r"\p{Sc}")
_SEARCHED_CHARACTERS = 1000


def own_calls(exchange: Exchange) -> list[ToolUse]:
    """The calls that the model asked for, as opposed to automatic recall."""
    return [step for step in exchange.steps if isinstance(step, ToolUse) and not step.is_automatic]


def first_try(name: str, arguments: Mapping[str, Any], exchange: Exchange) -> ToolCall:
    """The call, with the user's own words in place of a time that it made up or copied only in part."""
    if name == _ADD and not arguments.get("on_topic"):
        phrases, at = times_in(exchange), text.fold(arguments.get("at", "").strip())
        holding = [phrase for phrase in phrases if at in text.fold(phrase)]
        if len(holding) == 1 and _only_repeats(holding[0]):  # In "on Sundays at 11, weekly" it takes just the last.
            title = arguments.get("text", "")
            title = next((title.removesuffix(f" {each}") for each in phrases if title.endswith(f" {each}")), title)
            arguments = {**arguments, "text": title, "at": " ".join(phrases)}
        elif len(holding) == 1 or (holding and not at):
            arguments = {**arguments, "at": " ".join(holding)}
        elif len(phrases) == 1 and _NUMBER.findall(phrases[0]) == _NUMBER.findall(at) != []:  # "7" for "7pm"
            arguments = arguments if _adds_the_half_of_the_day(at, phrases[0]) else {**arguments, "at": phrases[0]}
    if name == _ADD and (at := arguments.get("at", "")):  # It may copy the time into the title too.
        title = arguments.get("text", "")
        arguments = {**arguments, "text": title.removeprefix(f"{at} ").removesuffix(f" {at}")}
    is_made_up = not set(_NUMBER.findall(arguments.get("at", ""))) <= set(_NUMBER.findall(exchange.message))
    if name == _CHANGE and is_made_up and (phrases := times_in(exchange)):  # It takes a time from its last reply.
        arguments = {**arguments, "at": next((each for each in phrases[::-1] if _NUMBER.search(each)), phrases[-1])}
    # It cannot count days, yet makes "to Friday" into an amount.
    is_counted = not _SHIFTS.isdisjoint(arguments) and not finding.has_unit(exchange.message[:_SEARCHED_CHARACTERS])
    if is_counted and (phrases := times_in(exchange)):
        arguments = {key: value for key, value in arguments.items() if key not in _SHIFTS} | {"at": phrases[-1]}
    for key in SPANS & arguments.keys():  # It makes an hour and a half into one hour.
        unit = arguments[key].partition(" ")[2].removesuffix("s")
        if len(said := [words for words in _spans_in(exchange.message) if unit and unit in words]) == 1:
            arguments = {**arguments, key: said[0]}
    if name == "browse" and not text.overlap(arguments.get("words", ""), exchange.message):
        arguments = {key: value for key, value in arguments.items() if key != "words"}  # It made them up.
    if name == "show_list":
        in_view = " ".join([exchange.message, *(entry.text for entry in exchange.relevant)])
        if not text.overlap(arguments.get("name", ""), in_view):
            arguments = {}  # It took the name from an example.
    if name in _JOURNAL and text.fold(arguments.get("at", "")) not in text.fold(exchange.message):
        arguments = {**arguments, "at": " ".join(times_in(exchange))}
    if arguments.get("on") == EVERY_TIME:
        arguments = {key: value for key, value in arguments.items() if key != "on"}
    if (on := arguments.get("on")) and on != "next" and text.fold(on) not in text.fold(exchange.message):
        arguments = {**arguments, "on": "next"}  # It made the day up, but one occurrence is meant.
    if name == "log_entry" and not arguments.get("at"):  # It overlooks "last night" at the start of a message.
        past = [each for each in times_in(exchange) if any((found.parts.days or 0) < 0 for found in finding.find(each))]
        arguments = {**arguments, "at": " ".join(past[:1])}
    if name in _JOURNAL and (times := [each for each in arguments.get("fields", ()) if _is_a_time(each, exchange)]):
        amounts = [each for each in arguments["fields"] if each not in times]
        arguments = {**arguments, "fields": amounts, "at": " ".join(times_in(exchange))}
    if "fields" in arguments:
        arguments = {**arguments, "fields": as_said(arguments["fields"], arguments.get("text", ""), exchange.message)}
    period = text.fold(arguments.get("period", ""))
    if period not in text.fold(exchange.message) or (name == "show_agenda" and not period):  # made up, or left out
        days = [phrase for phrase in times_in(exchange) if any(each.parts.names_day for each in finding.find(phrase))]
        arguments = {**arguments, "period": " ".join(days[:1])}
    return _call(name, arguments)


def as_said(fields: Sequence[str], entry: str, message: str) -> list[str]:
    """The fields without a currency's sign that nothing in the message stands for. It puts one before any price."""
    after_numbers = set(text.terms(" ".join(_AFTER_A_NUMBER.findall(message))))
    if after_numbers - set(text.terms(entry)) or not _NUMBER.search(message):  # A word may name the currency.
        return list(fields)
    return [_SIGN.sub(lambda sign: sign[0] if sign[0] in message else "", field) for field in fields]


def _only_repeats(phrase: str) -> bool:
    return all(
        each.parts.repeats and not (each.parts.names_day or each.parts.names_time) for each in finding.find(phrase)
    )


def _spans_in(message: str) -> list[str]:
    """The amounts of time that a message names, each in as many of its words as can be read together."""
    words, found, start = [word.strip(".,!?") for word in message[:_SEARCHED_CHARACTERS].split()], [], 0
    while start < len(words):
        lengths = range(min(_LONGEST_SPAN, len(words) - start), 1, -1)
        length = next((each for each in lengths if _is_a_span(" ".join(words[start : start + each]))), 0)
        found += [" ".join(words[start : start + length])] if length else []
        start += length or 1
    return found


def _is_a_span(words: str) -> bool:
    try:
        return bool(timing.span(words))
    except TimeError:
        return False


def _is_a_time(field: str, exchange: Exchange) -> bool:
    """Whether a field holds when the thing happened, in place of an amount."""
    name, _, value = field.replace(" ", "").partition("=")
    is_said_as_a_time = any(value in phrase.replace(" ", "") for phrase in times_in(exchange))
    return name == "at" or (is_said_as_a_time and not _PLAIN_NUMBER.fullmatch(value))


def _adds_the_half_of_the_day(at: str, said: str) -> bool:
    """Whether the model's time is the one that was said, with am or pm where that was open, as in "dinner at 8"."""
    mine, theirs = ([phrase.parts for phrase in finding.find(words)] for words in (at, said))
    return [parts.without("am_pm") for parts in mine] == theirs


def retries(exchange: Exchange) -> list[ToolCall]:
    """For each call that failed, the next way to ask for the same, if one is left."""
    uses = own_calls(exchange)
    tried = [(use.call.name, json.loads(use.call.arguments)) for use in uses]
    calls = []
    for use in last_tries(uses):
        if use.has_failed:
            untried = [way for way in _other_ways(use.call, exchange) if way not in tried]
            calls += [_call(*way) for way in untried[:1]]
    return calls


def last_tries(uses: Sequence[ToolUse]) -> list[ToolUse]:
    """The calls, without those that failed and were then tried in another way."""
    return [
        use
        for position, use in enumerate(uses, 1)
        if not (use.has_failed and _subject(use.call) in (_subject(later.call) for later in uses[position:]))
    ]


def reports(uses: Sequence[ToolUse]) -> str:
    """What the calls did, in words for the user. An item whose time could not be read is asked about."""
    lines = [use.report for use in uses if use.report]
    without_time = [
        _subject(use.call) for use in uses if use.report and json.loads(use.call.arguments).keys() == {"text"}
    ]
    if any(use.has_failed and use.call.name == _ADD and _subject(use.call) in without_time for use in uses):
        lines.append("When should it ring?")
    return "\n".join(lines)


def _other_ways(call: ToolCall, exchange: Exchange) -> list[tuple[str, dict[str, Any]]]:
    arguments = json.loads(call.arguments)
    ways = []
    if call.name in (_ADD, _CHANGE) and "at" in arguments and (phrases := times_in(exchange)):
        ways.append((call.name, {**arguments, "at": " ".join(phrases) if call.name == _ADD else phrases[-1]}))
    if call.name in _JOURNAL and "at" in arguments and (phrases := times_in(exchange)):
        ways += [(call.name, {**arguments, "at": at}) for at in (" ".join(phrases), phrases[0])]
    if call.name in (_ADD, "log_entry") and "at" in arguments:
        ways.append((call.name, {name: value for name, value in arguments.items() if name != "at"}))
    if call.name == _CHANGE and arguments.keys() <= {"id", "on"}:  # All that is left to change is that it is closed.
        ways.append(("reopen_agenda_item", arguments))
    if call.name == "show_agenda" and arguments.get("period"):
        ways.append((call.name, {}))
    if call.name == "tick_off_list" and len(entries := arguments.get("entries", [])) == 1:
        ways.append(("finish_agenda_item", {"id": entries[0]}))
    if call.name == "update_memory" and "text" in arguments:  # `remember` finds any older memory by itself.
        ways.append(("remember", {"text": arguments["text"]}))
    return ways


def _subject(call: ToolCall) -> object:
    """What stays the same in each way of asking for one thing."""
    arguments = json.loads(call.arguments)
    return arguments.get("text") or arguments.get("id") or next(iter(arguments.get("entries", ())), call.name)


def times_in(exchange: Exchange) -> list[str]:
    message = exchange.message[:_SEARCHED_CHARACTERS]
    return [message[start:end] for start, end in finding.phrases(message, exchange.sent)] if exchange.sent else []


def _call(name: str, arguments: Mapping[str, Any]) -> ToolCall:
    return ToolCall(new_call_id(), name, json.dumps(arguments, ensure_ascii=False))
