"""How each provider wants tool calls, and the reasoning around them, to be written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from elroy_like import files
from elroy_like.models.hosted.rendering import ChatMessage


@dataclass(frozen=True)
class Reasoning:
    """The reasoning that came with a round of tool calls. Some providers want it sent back with them."""

    of_message: dict[str, Any]
    of_calls: dict[int, Any]  # by the call's place in the round

    @classmethod
    def of(cls, message: Any, deltas: Sequence[Any]) -> "Reasoning":
        """Collect it from a message and its streamed deltas. litellm drops Gemini's signatures in joining those."""
        fields = {key: message.get(key) for key in ("reasoning_content", "thinking_blocks")}
        fields["reasoning_details"] = [detail for delta in deltas for detail in delta.get("reasoning_details") or ()]
        pieces = [call for delta in deltas for call in delta.tool_calls or ()]
        extras = {call.index or 0: extra for call in pieces if (extra := getattr(call, "extra_content", None))}
        return cls({key: value for key, value in fields.items() if value}, extras)

    def added_to(self, message: ChatMessage) -> ChatMessage:
        calls = [
            call | ({"extra_content": self.of_calls[place]} if place in self.of_calls else {})
            for place, call in enumerate(message["tool_calls"])
        ]
        return message | self.of_message | {"tool_calls": calls}


def least_reasoning(provider: str, model: str, listed: Mapping[str, Any], is_self_hosted: bool) -> dict[str, Any]:
    """The options that ask a model to reason as little as it can. `listed` is its entry in litellm's table."""
    if provider == "ollama_chat":
        return {"reasoning_effort": "none"}  # litellm sends this as `think: false`
    if provider == "deepseek":
        return {"thinking": {"type": "disabled"}}  # Every level of effort leaves its thinking on.
    if provider == "anthropic" or "claude" in model:
        return _least_thinking_of_claude(listed)
    if listed.get("supports_reasoning"):
        taken = listed.get("reasoning_effort_levels") or ()
        levels = [
            each for each in ("none", "minimal") if each in taken or listed.get(f"supports_{each}_reasoning_effort")
        ]
        return {"reasoning_effort": next(iter(levels), "low"), "drop_params": True}
    if is_self_hosted and provider in ("openai", "hosted_vllm", "lm_studio", "llamafile"):
        return {"extra_body": {"chat_template_kwargs": {"enable_thinking": False}}}
    return {}


def _least_thinking_of_claude(listed: Mapping[str, Any]) -> dict[str, Any]:
    """Older Claude models think only when asked to. Newer ones think unless told not to, and some always do."""
    if listed.get("thinking_on_by_default") or listed.get("supports_between_tools_thinking"):
        return {"thinking": {"type": "disabled"}}  # litellm sends `between_tools` to a model that wants that word.
    return {"reasoning_effort": "low"} if listed.get("thinking_always_on") else {}


def takes_synthetic_calls(model: str) -> bool:
    """Whether we may show the model a call that it did not make.

    Gemini 3 and later want a thought signature on each call, and a dummy one lowers their quality.
    """
    return "gemini" not in model.lower() or bool(re.search(r"gemini-[12]\b", model.lower()))


def render(provider: str, model: str, messages: Sequence[ChatMessage], has_tools: bool = True) -> list[ChatMessage]:
    """A copy of the messages with what this provider needs: reasoning fields, its form of id, or cache marks."""
    rendered = [dict(message) for message in messages]
    if has_tools and "deepseek" in f"{provider}/{model}".lower():
        for message in rendered:
            if message["role"] == "assistant":
                message.setdefault("reasoning_content", " ")
    if provider in ("mistral", "codestral"):
        for message in rendered:
            if "tool_call_id" in message:
                message["tool_call_id"] = _mistral_id(message["tool_call_id"])
            if "tool_calls" in message:
                message["tool_calls"] = [{**call, "id": _mistral_id(call["id"])} for call in message["tool_calls"]]
    if provider == "anthropic" or (provider in ("bedrock", "vertex_ai") and "claude" in model):
        for message in (rendered[0], rendered[-1]):
            message["cache_control"] = {"type": "ephemeral"}
    return rendered


def _mistral_id(call_id: str) -> str:
    """A call's id as nine letters or digits. Ours are already, but an earlier model's may not be."""
    return call_id if re.fullmatch(r"[A-Za-z0-9]{9}", call_id) else files.digest(call_id)[:9]
