"""What every chat model takes and gives."""

import json
import re
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from elroy_like import prompts
from elroy_like.errors import ModelError

ChatMessage = dict[str, Any]  # in OpenAI's shape
DEFAULT_WINDOW = 32_000
# Set by background work. Models look at it between steps, and give way once the event is set.
give_way: ContextVar[threading.Event | None] = ContextVar("give_way", default=None)


class GaveWay(BaseException):
    """The user wants the model. Like Ctrl-C it is no failure, so `except Exception` lets it through."""


@dataclass(frozen=True)
class Request:
    purpose: str  # the name of its prompt
    messages: Sequence[ChatMessage]
    tools: Sequence[dict[str, Any]] = ()
    max_tokens: int = 1024
    timeout: float = 90
    retries: int = 2


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON, unless the model got it wrong


@dataclass(frozen=True)
class Usage:
    purpose: str
    model: str
    input_tokens: int
    output_tokens: int
    cost: float | None = None  # in US dollars, where the price is known


class ChatModel(Protocol):
    name: str

    @property
    def window(self) -> int: ...

    @property
    def has_tools(self) -> bool: ...

    @property
    def takes_synthetic_calls(self) -> bool: ...

    def stream(self, request: Request) -> Iterator[str | ToolCall]: ...

    def complete(self, request: Request) -> str: ...


@runtime_checkable
class Judge(Protocol):
    """A model too small for JSON, whose logits we can read instead: the embedded one."""

    def judge(self, prompt: str, question: str) -> float:
        """The logit of Yes minus that of No, after the named prompt's examples."""
        ...

    def warm(self, request: Request) -> None:
        """Read the start of a request ahead of time."""


def request(prompt: str, content: str, **options: Any) -> Request:
    """A one-off request: the named prompt, then the material to work on."""
    return Request(prompt, [*prompts.messages(prompt), {"role": "user", "content": content}], **options)


def new_call_id() -> str:
    """Nine letters and digits, the only form that every provider takes."""
    return secrets.token_hex(5)[:9]


def check_turn() -> None:
    if (event := give_way.get()) and event.is_set():
        raise GaveWay


def without_thinking(answer: str) -> str:
    return re.sub(r"<think>.*?(?:</think>|\Z)", "", answer, flags=re.DOTALL).rpartition("</think>")[2].strip()


def parse_json(answer: str) -> Any:
    """The first JSON object or list in an answer, whatever thinking, fences or prose surround it."""
    answer = without_thinking(answer)
    answer = fenced[1] if (fenced := re.search(r"```(?:json)?\s*([\[{].*)", answer, re.DOTALL)) else answer
    try:
        return json.JSONDecoder().raw_decode(answer, min(i for i in map(answer.find, "[{") if i >= 0))[0]
    except (ValueError, RecursionError):
        raise ModelError("The model's answer was not the JSON that was asked for.") from None
