"""The interface that all chat models offer, and the types of its requests and replies."""

import secrets
import threading
from collections.abc import Generator, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Protocol

from elroy_like.models.learning import Comparison, Findings, KeepOut, Pair, Stretch

Schema = dict[str, Any]  # a JSON schema
DEFAULT_WINDOW = 32_000
# Set by background work. Models look at it between steps, and give way once the event is set.
interrupt_event: ContextVar[threading.Event | None] = ContextVar("give_way", default=None)


class Interrupted(BaseException):
    """Stops background work because the user wants the model. Like Ctrl-C, it passes `except Exception`."""


@dataclass(frozen=True)
class Entry:
    """A note or a past message that is put before the model."""

    reference: str  # its kind and id, by which a tool can name it
    day: date | None
    labels: Sequence[str]  # its source and state
    text: str

    @property
    def kind(self) -> str:
        return self.reference.partition(" ")[0]

    @property
    def id(self) -> str:
        return self.reference.partition(" ")[2]


Lines = Sequence[str | Entry]


@dataclass(frozen=True)
class ToolSpec:
    """A tool as it is described to a model."""

    name: str
    description: str
    parameters: Schema
    only_reads: bool = False


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: str  # JSON, unless the model got it wrong


class StartOver:
    """Marks that the text streamed so far was the model's thinking, and that the reply starts here."""


Piece = str | ToolCall | StartOver


@dataclass(frozen=True)
class ToolUse:
    """A call that was made, and its result."""

    call: ToolCall
    result: Lines
    is_automatic: bool = False  # The chat recalled by itself; the model did not ask.
    is_parallel: bool = False  # The model made it together with the call before.
    has_failed: bool = False
    report: str = ""  # what came of it, in words for the user. Only the calls of the current turn can have one.


@dataclass(frozen=True)
class Exchange:
    """A message of the user's, and the replies and tool calls that followed it."""

    message: str
    steps: Sequence[str | ToolUse] = ()
    notes: Lines = ()  # reminders and the like, which the model reads before the message
    sent: datetime | None = None
    relevant: Sequence[Entry] = ()  # all that bears on the last message, even what the request holds further up
    is_answered_by_code: bool = False  # The chat carried out the message by itself, and no model saw it.


@dataclass(frozen=True)
class Request:
    """Everything that a model reads for one reply, and the reply's limits."""

    prompt: str  # the name of a file in prompts/
    exchanges: Sequence[Exchange]
    background: Lines = ()  # follows the prompt: a persona, the profile, summaries
    tools: Sequence[ToolSpec] = ()
    max_tokens: int = 1024
    timeout: float = 90
    retries: int = 2
    journal_fields: Sequence[str] = ()  # the names that are in use, for the model to keep to
    list_names: Sequence[str] = ()  # likewise
    new_in_profile: Sequence[Entry] = ()  # told in the exchanges, and so not in the background yet


CANNOT_TELL = 0.5  # the probability that stands for "unsure" from a model that judges in words


@dataclass(frozen=True)
class Question:
    """A question for a model to answer with Yes or No."""

    text: str
    prior: float = 0.0  # The log odds of Yes on the caller's own evidence. A model may weigh that in.


@dataclass(frozen=True)
class Usage:
    """The tokens and the cost of one request. `purpose` is the name of its prompt."""

    purpose: str
    model: str
    input_tokens: int
    output_tokens: int
    cost: float | None = None  # in US dollars, where the price is known


class ChatModel(Protocol):
    """A language model, hosted or embedded. Each kind words a request in its own way."""

    name: str

    @property
    def window(self) -> int:
        """How many tokens the model can read at once."""

    def stream(self, request: Request) -> Generator[Piece, None, None]:
        """The pieces of a reply as they are written, then any calls of the request's tools."""

    def write(self, request: Request) -> str:
        """A whole reply at once, for work that the user is not watching."""

    def judge(self, prompt: str, questions: Sequence[Question], context: str = "", urgent: bool = False) -> list[float]:
        """The probability of Yes for each question, after the prompt's examples and the context that all share.

        With `urgent` the user is waiting: the model may fail early, or leave some questions to their priors.
        """

    def keep_out(self, message: str) -> KeepOut:
        """Whether a message tells a password, or puts something off the record."""

    def learn(self, stretch: Stretch) -> Findings:
        """What is worth keeping in a stretch of conversation, and which of its messages must not be kept."""

    def compare(self, pairs: Sequence[Pair]) -> list[Comparison]:
        """What the newer statement of each pair is to the older."""

    def tool_tokens(self, tools: Sequence[ToolSpec]) -> int:
        """How much of the window these tools take up."""

    def exchange_tokens(self, exchange: Exchange) -> int:
        """How much of the window an exchange takes up once it is over."""

    def load_ahead(self) -> None:
        """Start loading in the background, since a request is about to come."""

    def warm(self, request: Request) -> None:
        """Get ready for a request that begins like this one, without sending anything."""


def request(prompt: str, content: str, **options: Any) -> Request:
    """A one-off request: the named prompt, then the material to work on."""
    return Request(prompt, [Exchange(content)], **options)


def collect_reply(pieces: Iterable[Piece]) -> tuple[str, list[ToolCall]]:
    """The whole text of a streamed reply, and its calls."""
    written, calls = "", []
    for piece in pieces:
        if isinstance(piece, ToolCall):
            calls.append(piece)
        elif isinstance(piece, StartOver):
            written = ""
        else:
            written += piece
    return written.strip(), calls


def read_only_names(tools: Iterable[ToolSpec]) -> set[str]:
    """The names of the tools that change nothing."""
    return {tool.name for tool in tools if tool.only_reads}


def new_call_id() -> str:
    """A random id of nine letters and digits, the only form that every provider takes."""
    return secrets.token_hex(5)[:9]


def raise_if_interrupted() -> None:
    """Raise Interrupted if this is background work and the user now wants the model."""
    if (event := interrupt_event.get()) and event.is_set():
        raise Interrupted
