"""What every chat model takes and gives. Each kind of model words a request in its own way."""

import secrets
import threading
from collections.abc import Generator, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Protocol

Schema = dict[str, Any]  # a JSON schema
DEFAULT_WINDOW = 32_000
# Set by background work. Models look at it between steps, and give way once the event is set.
give_way: ContextVar[threading.Event | None] = ContextVar("give_way", default=None)


class GaveWay(BaseException):
    """The user wants the model. Like Ctrl-C it is no failure, so `except Exception` lets it through."""


@dataclass(frozen=True)
class Entry:
    """A note or a past message that is put before the model."""

    reference: str  # its kind and id, by which a tool can name it
    day: date | None
    labels: Sequence[str]  # its source and state
    text: str


Lines = Sequence[str | Entry]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Schema
    only_reads: bool = False


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON, unless the model got it wrong
    is_final: bool = False  # The model leaves it to the caller to tell the user what came of the call.


class StartOver:
    """The text so far has turned out to be the model's thinking. The reply starts here."""


Piece = str | ToolCall | StartOver


@dataclass(frozen=True)
class ToolUse:
    """A call that was made, and its result."""

    call: ToolCall
    result: Lines
    is_automatic: bool = False  # The chat recalled by itself; the model did not ask.
    is_parallel: bool = False  # The model made it together with the call before.


@dataclass(frozen=True)
class Exchange:
    """A message of the user's, and the replies and tool calls that followed it."""

    message: str
    steps: Sequence[str | ToolUse] = ()
    notes: Lines = ()  # reminders and the like, which the model reads before the message
    sent: datetime | None = None


@dataclass(frozen=True)
class Request:
    prompt: str  # the name of a file in prompts/
    exchanges: Sequence[Exchange]
    background: Lines = ()  # follows the prompt: a persona, the profile, summaries
    tools: Sequence[ToolSpec] = ()
    max_tokens: int = 1024
    timeout: float = 90
    retries: int = 2


CANNOT_TELL = 0.5  # the probability that stands for "unsure" from a model that judges in words


@dataclass(frozen=True)
class Question:
    """One to be answered with Yes or No."""

    text: str
    prior: float = 0.0  # The log odds of Yes on the caller's own evidence. A model may weigh that in.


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

    def stream(self, request: Request) -> Generator[Piece, None, None]:
        """The pieces of a reply as they are written, then any calls of the request's tools."""

    def write(self, request: Request) -> str:
        """A whole text, for which nobody watches."""

    def answer(self, request: Request, schema: Schema) -> Any:
        """Parsed JSON. Not every server enforces the schema, so the caller checks what it relies on."""

    def judge(self, prompt: str, questions: Sequence[Question], context: str = "", urgent: bool = False) -> list[float]:
        """The probability of Yes for each question, after the prompt's examples and the context that all share.

        With `urgent` the user is waiting: the model may fail early, or leave some questions to their priors.
        """

    def tool_tokens(self, tools: Sequence[ToolSpec]) -> int:
        """How much of the window these tools take up."""

    def warm(self, request: Request) -> None:
        """Get ready for a request that begins like this one. It sends nothing."""


def request(prompt: str, content: str, **options: Any) -> Request:
    """A one-off request: the named prompt, then the material to work on."""
    return Request(prompt, [Exchange(content)], **options)


def gathered(pieces: Iterable[Piece]) -> tuple[str, list[ToolCall]]:
    """The whole text of a streamed reply, and its calls."""
    written, calls = "", []
    for piece in pieces:
        if isinstance(piece, ToolCall):
            calls.append(piece)
        else:
            written = written + piece if isinstance(piece, str) else ""
    return written.strip(), calls


def new_call_id() -> str:
    """Nine letters and digits, the only form that every provider takes."""
    return secrets.token_hex(5)[:9]


def raise_if_interrupted() -> None:
    if (event := give_way.get()) and event.is_set():
        raise GaveWay
