"""Putting the embedded model's calls right. A small model miscopies times, and repeats a call that failed."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

import regex

from elroy_like import text
from elroy_like.models.interface import Exchange, ToolCall, ToolUse, new_call_id
from elroy_like.times import finding, timing
from elroy_like.times.errors import TimeError

EVERY_TIME = "every time"  # in place of the day of one occurrence
_ADD, _CHANGE = "add_agenda_item", "change_agenda_item"
_JOURNAL = ("log_entry", "change_entry")
OFF_A_LIST = ("tick_off_list", "remove_from_list")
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


def first_try(name: str, written: Mapping[str, Any], exchanges: Sequence[Exchange]) -> ToolCall:
    """The call for the last message, with the user's own words in place of what the model made up or miscopied."""
    exchange, arguments = exchanges[-1], dict(written)
    if name == _ADD and not arguments.get("on_topic"):
        arguments = _set_for(arguments, _time_of_new_item(arguments.get("at", ""), exchange), exchange)
    elif name in _JOURNAL:
        arguments |= _of_entry(name, arguments, exchange)
    elif name == _CHANGE and (at := _new_time(arguments, exchange)):
        arguments = {key: value for key, value in arguments.items() if key not in _SHIFTS} | {"at": at}
    if "alarm" in arguments and not _names_an_amount_of_time(exchange):
        del arguments["alarm"]
    for key in SPANS & arguments.keys():  # It makes an hour and a half into one hour.
        unit = arguments[key].partition(" ")[2].removesuffix("s")
        if len(said := [words for words in _spans_in(exchange.message) if unit and unit in words]) == 1:
            arguments[key] = said[0]
    if (on := arguments.get("on")) == EVERY_TIME:
        del arguments["on"]
    elif on and not _is_said(on, exchange):
        arguments["on"] = "next"  # It made the day up, but one occurrence is meant.
    if not text.overlap(arguments.get("words", ""), exchange.message):
        arguments.pop("words", None)
    in_view = (exchange.message, *(entry.text for entry in exchange.relevant))
    if name == "show_list" and not text.overlap(arguments.get("name", ""), " ".join(in_view)):
        arguments = {}  # It took the name from an example.
    if (
        name in OFF_A_LIST
        and arguments.get("entries")
        and text.overlap(arguments.get("name", ""), exchange.message) < 1
    ):
        arguments.pop("name", None)  # The entries tell which list is meant.
    period = arguments.get("period", "")
    if not _is_typed(period, exchange) or (name == "show_agenda" and not period):
        days = [phrase for phrase in times_in(exchange) if any(each.parts.names_day for each in finding.find(phrase))]
        is_carried_over = name == "total" and not days and any(_is_said(period, each) for each in exchanges[-2:-1])
        arguments["period"] = period if is_carried_over else " ".join(days[:1])
    return _call(name, arguments)


def _is_said(words: str, exchange: Exchange) -> bool:
    return text.fold(words.strip()) in text.fold(exchange.message)


def _is_typed(words: str, exchange: Exchange) -> bool:
    """Whether the words were said, perhaps with a slip of the keyboard that the model has put right."""
    typed = set(text.words(exchange.message))
    return _is_said(words, exchange) or all(text.is_like_one_of(word, typed) for word in text.words(words))


def _has_other_numbers(words: str, exchange: Exchange) -> bool:
    return not set(_NUMBER.findall(words)) <= set(_NUMBER.findall(exchange.message))


def _names_an_amount_of_time(exchange: Exchange) -> bool:
    """Whether the message has a span, or a unit such as "day" outside the words that say when."""
    rest = exchange.message[:_SEARCHED_CHARACTERS]
    for phrase in times_in(exchange):
        rest = rest.replace(phrase, " ")
    return bool(_spans_in(exchange.message)) or finding.has_unit(rest)


def _time_of_new_item(at: str, exchange: Exchange) -> str:
    """The whole of the time that the model copied in part, or wrote in digits of its own."""
    phrases = times_in(exchange)
    holding = [phrase for phrase in phrases if text.fold(at.strip()) in text.fold(phrase)]
    if len(holding) == 1 and _only_repeats(holding[0]):  # In "on Sundays at 11, weekly" it takes just the last.
        return " ".join(phrases)
    if len(holding) == 1 or (holding and not at):
        return " ".join(holding)
    if len(phrases) != 1 or _adds_the_half_of_the_day(at, phrases[0]):
        return at
    is_shortened = _NUMBER.findall(phrases[0]) == _NUMBER.findall(at) != []  # "7" for "7pm"
    is_rewritten = _has_other_numbers(at, exchange) and any(each.parts.clock for each in finding.find(phrases[0]))
    return phrases[0] if is_shortened or is_rewritten else at


def _set_for(arguments: Mapping[str, Any], at: str, exchange: Exchange) -> dict[str, Any]:
    """A new item's arguments with this time. The model may have copied the time into the title too."""
    title = f" {arguments.get('text', '')} "
    for phrase in (at, *(each for each in times_in(exchange) if each in at)):
        title = title.replace(f" {phrase} ", " ")
    return {**arguments, "text": title.strip() or arguments.get("text", ""), "at": at} if at else dict(arguments)


def _new_time(arguments: Mapping[str, Any], exchange: Exchange) -> str:
    """The message's time for a change, where the model took one from its last reply, or made "to Friday" an amount."""
    phrases = times_in(exchange)
    if phrases and not _SHIFTS.isdisjoint(arguments) and not finding.has_unit(exchange.message[:_SEARCHED_CHARACTERS]):
        return phrases[-1]
    if phrases and _has_other_numbers(arguments.get("at", ""), exchange):
        return next((each for each in phrases[::-1] if _NUMBER.search(each)), phrases[-1])
    return ""


def _of_entry(name: str, arguments: Mapping[str, Any], exchange: Exchange) -> dict[str, Any]:
    """An entry's time and fields."""
    at, fields, phrases = arguments.get("at", ""), arguments.get("fields", ()), times_in(exchange)
    amounts = [each for each in fields if not _is_a_time(each, exchange)]
    lengths = [each for each in amounts if _is_a_span(each.partition("=")[2]) and _has_other_numbers(each, exchange)]
    made_up = lengths if 0 < len(lengths) < len(amounts) and not _names_an_amount_of_time(exchange) else []
    if not _is_said(at, exchange) or len(amounts) < len(fields):
        at = " ".join(phrases)
    elif name == "log_entry" and not at:  # It overlooks "last night" at the start of a message.
        at = next((each for each in phrases if any((found.parts.days or 0) < 0 for found in finding.find(each))), "")
    amounts = [each for each in amounts if each not in made_up]
    return {"at": at, "fields": as_said(amounts, arguments.get("text", ""), exchange.message)}


def as_said(fields: Sequence[str], entry: str, message: str) -> list[str]:
    """The fields without a zero or a currency's sign that nothing in the message stands for.

    The model puts a sign before any price, and fills a field that is in use with a zero.
    """
    fields = [field for field in fields if not _is_zero(field) or any(map(_is_zero, message.split()))]
    after_numbers = set(text.terms(" ".join(_AFTER_A_NUMBER.findall(message))))
    if after_numbers - set(text.terms(entry)) or not _NUMBER.search(message):  # A word may name the currency.
        return list(fields)
    return [_SIGN.sub(lambda sign: sign[0] if sign[0] in message else "", field) for field in fields]


def _is_zero(words: str) -> bool:
    return set("".join(_NUMBER.findall(words))) == {"0"}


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
        if not (use.has_failed and any(_is_the_same_request(use.call, later.call) for later in uses[position:]))
    ]


def reports(uses: Sequence[ToolUse]) -> str:
    """What the calls did, in words for the user. An item whose time could not be read is asked about."""
    lines = [use.report for use in uses if use.report]
    without_time = [_subject(use.call) for use in uses if use.report and "at" not in json.loads(use.call.arguments)]
    if any(use.has_failed and use.call.name == _ADD and _subject(use.call) in without_time for use in uses):
        lines.append("When should it ring?")
    return "\n".join(lines)


def _other_ways(call: ToolCall, exchange: Exchange) -> list[tuple[str, dict[str, Any]]]:
    arguments = json.loads(call.arguments)
    ways = []
    phrases = times_in(exchange) if "at" in arguments else []
    if phrases and call.name == _ADD:
        ways.append((call.name, _set_for(arguments, " ".join(phrases), exchange)))
    if phrases and call.name == _CHANGE:
        ways.append((call.name, {**arguments, "at": phrases[-1]}))
    if call.name in _JOURNAL:  # Any other time in the message may be an aside, such as "new year, new me".
        own = [each for each in phrases if each in arguments["at"] or arguments["at"] in each]
        ways += [(call.name, {**arguments, "at": at}) for at in (" ".join(own), *own[:1]) if at]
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


def _is_the_same_request(earlier: ToolCall, later: ToolCall) -> bool:
    return set(_subject(later).split()) <= set(_subject(earlier).split())


def _subject(call: ToolCall) -> str:
    """The words that name what a call is about. Another way of asking for it has the same words, or some of them."""
    arguments = json.loads(call.arguments)
    words = arguments.get("text") or arguments.get("id") or next(iter(arguments.get("entries", ())), call.name)
    return str(words)


def times_in(exchange: Exchange) -> Sequence[str]:
    return _phrases_of_time(exchange.message[:_SEARCHED_CHARACTERS], exchange.sent) if exchange.sent else ()


@lru_cache(maxsize=8)
def _phrases_of_time(message: str, sent: datetime) -> tuple[str, ...]:
    return tuple(message[start:end] for start, end in finding.phrases(message, sent))


def _call(name: str, arguments: Mapping[str, Any]) -> ToolCall:
    return ToolCall(new_call_id(), name, json.dumps(arguments, ensure_ascii=False))
