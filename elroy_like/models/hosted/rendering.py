"""A request as chat messages in OpenAI's shape, in the richest form that a server takes, and as its provider wants."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from elroy_like import files, prompts
from elroy_like.models import markup
from elroy_like.models.interface import Exchange, Question, Request, ToolSpec, ToolUse

ChatMessage = dict[str, Any]


class RequestForm(IntEnum):
    """The ways to put recall and tools into a request, from the richest to the plainest."""

    SYNTHETIC_CALLS = 0  # Recall arrives as a call that the model seems to have made.
    NATIVE_TOOLS = 1  # Recall arrives as text.
    TOOLS_AS_TEXT = 2  # Tools and their calls are text too.


def messages_of(request: Request, form: RequestForm) -> list[ChatMessage]:
    sections = [prompts.instructions(request.prompt), tool_instructions(request.tools, form)]
    system = "\n\n".join(part for part in (*sections, markup.join_lines(request.background)) if part)
    messages: list[ChatMessage] = [{"role": "system", "content": system}]
    for message, answer in prompts.examples(request.prompt):
        messages += [{"role": "user", "content": message}, {"role": "assistant", "content": answer}]
    for exchange in request.exchanges:
        messages += _exchange(exchange, form)
        # Some providers refuse two user messages in a row, or one straight after a tool's result.
        if exchange is not request.exchanges[-1] and messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": markup.NO_REPLY})
    return messages


def tool_instructions(tools: Sequence[ToolSpec], form: RequestForm) -> str:
    if not tools:
        return ""
    as_text = (
        [prompts.instructions("tools_as_text"), markup.signatures(tools)] if form is RequestForm.TOOLS_AS_TEXT else []
    )
    return "\n".join([prompts.instructions("tools"), *as_text])


def tool_schemas(tools: Sequence[ToolSpec]) -> list[dict[str, Any]]:
    functions = [{"name": tool.name, "description": tool.description, "parameters": tool.parameters} for tool in tools]
    return [{"type": "function", "function": function} for function in functions]


def judging(prompt: str, questions: Sequence[Question], context: str) -> list[ChatMessage]:
    """The messages that judge a batch of questions. The examples show single verdicts, so they are instructions."""
    examples = [f"{question}\nAnswer: {answer}" for question, answer in prompts.examples(prompt)]
    system = "\n\n".join([prompts.instructions(prompt), *examples, prompts.instructions("batch")])
    numbered = [{"n": number, "text": question.text} for number, question in enumerate(questions, 1)]
    material = json.dumps({"context": context, "questions": numbered}, ensure_ascii=False)
    return [{"role": "system", "content": system}, {"role": "user", "content": material}]


def _exchange(exchange: Exchange, form: RequestForm) -> list[ChatMessage]:
    notes = list(exchange.notes)
    after: list[ChatMessage] = []
    for step in exchange.steps:
        if isinstance(step, str) and after and after[-1]["role"] == "assistant":  # Roles must alternate for some.
            after[-1]["content"] += f"\n\n{step}"
        elif isinstance(step, str):
            after.append({"role": "assistant", "content": step})
        elif step.is_automatic and form is not RequestForm.SYNTHETIC_CALLS:
            notes += step.result
        elif form is RequestForm.TOOLS_AS_TEXT:
            _add_call_as_text(after, step)
        else:
            _add_call(after, step)
    content = exchange.message
    if exchange.sent:
        content += f"\n\n(Sent {exchange.sent:%a %Y-%m-%d %H:%M %z})"
    if notes:
        content = f"{markup.delimited(markup.join_lines(notes))}\n{content}"
    return [{"role": "user", "content": content}, *after]


def _add_call(messages: list[ChatMessage], use: ToolUse) -> None:
    """Append a call and its result. Calls of one round share a message with what the model wrote before them."""
    call = {"id": use.call.id, "type": "function", "function": {"name": use.call.name, "arguments": use.call.arguments}}
    last = next((message for message in reversed(messages) if message["role"] == "assistant"), None)
    if last and (use.is_parallel or (last is messages[-1] and "tool_calls" not in last)):
        last["tool_calls"] = [*last.get("tool_calls", []), call]
    else:
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
    messages.append({"role": "tool", "tool_call_id": use.call.id, "content": markup.join_lines(use.result)})


def _add_call_as_text(messages: list[ChatMessage], use: ToolUse) -> None:
    call = f'<tool_call>{{"name": "{use.call.name}", "arguments": {use.call.arguments}}}</tool_call>'
    if messages and messages[-1]["role"] == "assistant":
        messages[-1]["content"] += f"\n{call}"
    else:
        messages.append({"role": "assistant", "content": call})
    result = markup.delimited(markup.join_lines(use.result))
    messages.append(
        {"role": "user", "content": f"The result of {use.call.name}, which the user has not seen:\n{result}"}
    )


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


def for_provider(
    provider: str, model: str, messages: Sequence[ChatMessage], has_tools: bool = True
) -> list[ChatMessage]:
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
