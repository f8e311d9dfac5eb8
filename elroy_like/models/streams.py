"""Removing thinking, echoed delimiters and stray prose from what a model writes."""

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
    """Pass on a streamed reply without its markup, and turn calls of `tools` that were written as text into calls.

    Text is held back while it may still turn out to be a tag or a call.
    """
    written = shown = ""
    for piece in stream:
        if isinstance(piece, ToolCall):
            yield piece
            continue
        written += piece
        settled = _visible(_OPEN_TAG.sub("", written))
        just_written = written[-len(piece) - len("</think>") :]  # a tag can span pieces
        if shown.startswith(settled) and "</think>" not in just_written:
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
    call = _read_call(visible) if not shown and _may_be_call(visible) else None
    # With the closing tag it is a call even under a wrong name, and the model is told that no such tool exists.
    if call and tools and (call.name in tools or visible.rstrip().endswith("</tool_call>")):
        yield call
    elif visible != shown:
        yield visible[len(shown) :]
    sources = _TAGGED_CALL.findall(without_thinking(written)) if tools else []
    yield from filter(None, map(_read_call, sources))


def without_thinking(answer: str) -> str:
    """An answer without the block of thinking that opens it, even if only the block's end is marked."""
    if opened := _THINKING.match(answer):
        return answer[opened.end() :].lstrip()
    end = _END_OF_THINKING.search(answer) if "</think>" in answer else None
    if end:
        before = answer[: end.start()]
        is_in_code_block = before.count("```") % 2 == 1
        if "<think>" not in before and not is_in_code_block:
            return answer[end.end() :].lstrip()
    return answer.lstrip()


def parse_json(answer: str) -> Any:
    """The first JSON object or list in an answer, whatever thinking, fences or prose surround it."""
    answer = without_thinking(answer)
    start = re.search(r"```(?:json)?\s*(?=[\[{])", answer) or re.search(r"(?=[\[{])", answer)
    if not start:
        raise UnreadableError
    try:
        return json.JSONDecoder().raw_decode(answer, start.end())[0]
    except (ValueError, RecursionError):
        raise UnreadableError from None


def _visible(written: str) -> str:
    return DELIMITER.sub("", _TAGGED_CALL.sub("", without_thinking(written))).lstrip()


def _may_be_call(start: str) -> bool:
    """Whether text that begins like this could be a tool call in JSON, fenced or not."""
    packed = re.sub(r"\s", "", start[:60])
    bare = re.sub(r"\A`{1,3}(?:json|jso|js|j)?", "", packed)
    return any(opening.startswith(bare) or bare.startswith(opening) for opening in _CALL_STARTS)


def _read_call(source: str) -> ToolCall | None:
    try:
        call = parse_json(source)
        call = call["function"] if isinstance(call.get("function"), dict) else call
        name = call.get("name") or call["tool"]
        arguments = call.get("arguments", call.get("parameters", {}))
    except (UnreadableError, AttributeError, KeyError):
        return None
    return ToolCall(new_call_id(), str(name), arguments if isinstance(arguments, str) else json.dumps(arguments))
