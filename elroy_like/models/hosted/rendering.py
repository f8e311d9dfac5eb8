"""A request as chat messages in OpenAI's shape, in the richest form that a server takes."""

import json
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from elroy_like import prompts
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
