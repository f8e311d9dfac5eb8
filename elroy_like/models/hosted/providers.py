"""How each provider wants a conversation with synthetic tool calls to be written."""

import re
from collections.abc import Sequence

from elroy_like import files
from elroy_like.models.hosted.wording import ChatMessage


def takes_synthetic_calls(model: str) -> bool:
    """Gemini 3 and later want a thought signature on each call, and a dummy one lowers their quality."""
    return "gemini" not in model.lower() or bool(re.search(r"gemini-[12]\b", model.lower()))


def render(provider: str, model: str, messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    rendered = [dict(message) for message in messages]
    if "deepseek" in f"{provider}/{model}".lower():
        for message in rendered:
            if message.get("tool_calls"):
                message.setdefault("reasoning_content", " ")
    if provider in ("mistral", "codestral"):
        for message in rendered:
            if "tool_call_id" in message:
                message["tool_call_id"] = _nine(message["tool_call_id"])
            if "tool_calls" in message:
                message["tool_calls"] = [{**call, "id": _nine(call["id"])} for call in message["tool_calls"]]
    if provider == "anthropic" or (provider in ("bedrock", "vertex_ai") and "claude" in model):
        for message in (rendered[0], rendered[-1]):
            message["cache_control"] = {"type": "ephemeral"}
    return rendered


def _nine(call_id: str) -> str:
    """Ours are nine letters or digits already. Another model's, from earlier in the conversation, may not be."""
    return call_id if re.fullmatch(r"[A-Za-z0-9]{9}", call_id) else files.digest(call_id)[:9]
