"""Cleaning what a model writes of thinking, echoed delimiters, and the prose around JSON and tool calls."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from elroy_like.errors import UnreadableError
from elroy_like.models.interface import StartOver, ToolCall, new_call_id
from elroy_like.models.markup import DELIMITER

_THINKING = re.compile(r"\A(?:\s*<think>.*?(?:</think>|\Z))+", re.DOTALL)
# Some templates open the block themselves. Within a sentence or in quotation marks, the tag is only talked about.
_END_OF_THINKING = re.compile(r"(?:(?<![ `'\"“‘(])|(?<=[.!?] ))</think>(?![`'\"”’)])|(?<![`'\"])</think>(?= *\n)")
_TAGGED_CALL = re.compile(r"(?<!`)<tool_call>(\s*(?:[{\[`].*?)?)(?:</tool_call>|\Z)", re.DOTALL)
_OPEN_TAG = re.compile(r"(?:<(?:/?[a-z_]{0,10}|/?recalled[^<>\n]{0,40})|</think>)\Z", re.IGNORECASE)
_CALL_STARTS = ('{"name"', '{"type"', '{"function"', '{"tool"')


def clean(stream: Iterable[str | ToolCall], tools: Collection[str]) -> Iterator[str | ToolCall | StartOver]:
    written = shown = ""
    for piece in stream:
        if isinstance(piece, ToolCall):
            yield piece
            continue
        written += piece
        settled = _visible(_OPEN_TAG.sub("", written))
        if shown.startswith(settled) and "</think>" not in written[-len(piece) - len("</think>") :]:
            continue
        if not settled.startswith(shown):
            shown = ""
            yield StartOver()
        if settled != shown and not (tools and _may_be_call(settled)):
            yield settled[len(shown) :]
            shown = settled
    visible = _visible(written)
    if not visible.startswith(shown):
        shown = ""
        yield StartOver()
    if not shown and _may_be_call(visible) and (call := _read_call(visible)) and call.name in tools:
        yield call
    elif visible != shown:
        yield visible[len(shown) :]
    sources = _TAGGED_CALL.findall(without_thinking(written)) if tools else []
    yield from filter(None, map(_read_call, sources))


def without_thinking(answer: str) -> str:
    if opened := _THINKING.match(answer):
        return answer[opened.end() :].lstrip()
    end = _END_OF_THINKING.search(answer) if "</think>" in answer else None
    if end and "<think>" not in (before := answer[: end.start()]) and before.count("```") % 2 == 0:
        return answer[end.end() :].lstrip()
    return answer.lstrip()


def parse_json(answer: str) -> Any:
    """The first JSON object or list in an answer, whatever thinking, fences or prose surround it."""
    answer = without_thinking(answer)
    answer = fenced[1] if (fenced := re.search(r"```(?:json)?\s*([\[{].*)", answer, re.DOTALL)) else answer
    try:
        return json.JSONDecoder().raw_decode(answer, min(i for i in map(answer.find, "[{") if i >= 0))[0]
    except (ValueError, RecursionError):
        raise UnreadableError from None


def _visible(written: str) -> str:
    return DELIMITER.sub("", _TAGGED_CALL.sub("", without_thinking(written))).lstrip()


def _may_be_call(start: str) -> bool:
    packed = re.sub(r"\s", "", start[:60])
    bare = re.sub(r"\A`{1,3}(?:json|jso|js|j)?", "", packed)
    return any(opening.startswith(bare) or bare.startswith(opening) for opening in _CALL_STARTS)


def _read_call(source: str) -> ToolCall | None:
    try:
        call = parse_json(source)
        call = call["function"] if isinstance(call.get("function"), dict) else call
        name, arguments = call.get("name") or call["tool"], call.get("arguments", call.get("parameters", {}))
    except (UnreadableError, AttributeError, KeyError):
        return None
    return ToolCall(new_call_id(), str(name), arguments if isinstance(arguments, str) else json.dumps(arguments))
