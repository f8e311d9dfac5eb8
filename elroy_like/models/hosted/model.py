"""The chat model interface, over a server."""

import json
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from elroy_like import text
from elroy_like.config import Settings
from elroy_like.errors import CutShortError, RefusedError, UnreadableError
from elroy_like.models import markup, streams
from elroy_like.models.hosted import learning, rendering
from elroy_like.models.hosted.client import Client
from elroy_like.models.hosted.rendering import RequestForm
from elroy_like.models.interface import (
    CANNOT_TELL,
    Exchange,
    Piece,
    Question,
    Request,
    Schema,
    ToolSpec,
    ToolUse,
    Usage,
    read_only_names,
)
from elroy_like.models.learning import Comparison, Findings, KeepOut, Pair, Stretch
from elroy_like.report import Reporter

_LEAST_WINDOW_FOR_SCHEMAS = 5000  # in less, the tools' schemas would leave no room to talk
_LEAST_WINDOW_FOR_TOOLS = 2500  # and in less, so would their signatures
URGENT_SECONDS = 8
_VERDICT_TOKENS = 200


class HostedModel:
    """A `ChatModel` on a server. It learns from refusals which forms of request the server takes."""

    def __init__(self, name: str, settings: Settings, reporter: Reporter, record: Callable[[Usage], None]) -> None:
        self.name = name
        self._client = client = Client(name, settings, reporter, record)
        self._context_tokens = settings.context_tokens or client.window
        self._reporter = reporter
        self._has_warned_about_tools = False
        self._takes_schemas = client.takes_schemas
        self._form = RequestForm.SYNTHETIC_CALLS if client.takes_synthetic_calls else RequestForm.NATIVE_TOOLS
        if not client.has_tools or self._context_tokens < _LEAST_WINDOW_FOR_SCHEMAS:
            self._form = RequestForm.TOOLS_AS_TEXT

    @property
    def window(self) -> int:
        return self._client.window

    def stream(self, request: Request) -> Generator[Piece, None, None]:
        """Stream a reply. A refused request is sent again in a plainer form, and the one that works is kept."""
        if self._form is RequestForm.SYNTHETIC_CALLS and self._client.is_local_server():
            self._form = (
                RequestForm.NATIVE_TOOLS
            )  # Open models' templates hide the tools after a result, or garble the turn.
        wants_tools = bool(request.tools)
        request = replace(request, tools=self._tools_that_fit(request.tools))
        refused: list[list[rendering.ChatMessage]] = []
        for form in (form for form in RequestForm if form >= self._form):
            messages = rendering.messages_of(request, form)
            if messages in refused:
                continue
            is_native = request.tools and form is not RequestForm.TOOLS_AS_TEXT
            options = {"tools": rendering.tool_schemas(request.tools)} if is_native else {}
            pieces = self._client.stream(request, messages, **options)
            try:
                has_answered = False
                for piece in streams.clean(pieces, [tool.name for tool in request.tools]):
                    has_answered = True
                    yield piece
                if not has_answered and messages[-1]["role"] == "tool" and _has_only_looked_up(request):
                    # Some templates, such as SmolLM3's, drop past calls, and the model makes nothing of their results.
                    raise RefusedError(f"{self.name} gave an empty reply. Ask again, or choose another model.")
            except RefusedError as error:
                refusal = error
                refused.append(messages)
            else:
                self._form = form
                if wants_tools and not is_native:
                    self._warn_about_tools(are_text=bool(request.tools))
                return
        raise refusal

    def write(self, request: Request) -> str:
        written = self._client.complete(request, rendering.messages_of(request, self._form))
        return streams.without_thinking(written).strip()

    def answer(self, request: Request, schema: Schema) -> Any:
        """A reply as parsed JSON."""
        written = self._complete_to_schema(request, schema)
        try:
            return streams.parse_json(written)
        except UnreadableError:
            if 2 * text.count_tokens(written) > request.max_tokens:  # our count is an estimate
                raise CutShortError from None
            raise

    def judge(self, prompt: str, questions: Sequence[Question], context: str = "", urgent: bool = False) -> list[float]:
        """Judge all the questions in one call, as Yes, unsure or No. The priors are not used."""
        limits = Request(prompt, (), max_tokens=_VERDICT_TOKENS)
        if urgent:
            limits = replace(limits, timeout=URGENT_SECONDS, retries=0)
        complete = self._client.complete_quickly if urgent else self._client.complete
        verdicts = streams.parse_json(complete(limits, rendering.judging(prompt, questions, context)))
        if not isinstance(verdicts, dict):
            verdicts = {"yes": verdicts}
        chances = {str(number): 0.0 for number in range(1, len(questions) + 1)}
        for numbers, chance in ((verdicts.get("unsure") or [], CANNOT_TELL), (verdicts.get("yes"), 1.0)):
            if not isinstance(numbers, list) or any(str(number) not in chances for number in numbers):
                raise UnreadableError
            chances |= dict.fromkeys(map(str, numbers), chance)
        return list(chances.values())

    def keep_out(self, message: str) -> KeepOut:
        return learning.keep_out(self.answer, message)

    def learn(self, stretch: Stretch) -> Findings:
        return learning.learn(self.answer, self.window, stretch)

    def compare(self, pairs: Sequence[Pair]) -> list[Comparison]:
        return learning.compare(self.answer, self.window, pairs)

    def tool_tokens(self, tools: Sequence[ToolSpec]) -> int:
        tools = self._tools_that_fit(tools)
        instructions = text.count_tokens(rendering.tool_instructions(tools, self._form))
        if self._form is RequestForm.TOOLS_AS_TEXT:
            return instructions
        # The estimate is for prose: a tokenizer joins JSON's punctuation, and takes four characters at a time.
        return instructions + len(json.dumps(rendering.tool_schemas(tools))) * 2 // 7

    def exchange_tokens(self, exchange: Exchange) -> int:
        return markup.tokens_of(exchange)

    def load_ahead(self) -> None:
        """Do nothing, since the model is loaded elsewhere."""

    def warm(self, request: Request) -> None:
        """Do nothing: the only slow step is importing litellm, and this module has done that."""

    def _warn_about_tools(self, are_text: bool) -> None:
        if self._has_warned_about_tools:
            return
        self._has_warned_about_tools = True
        if not are_text:
            self._reporter.notice("context_tokens leaves no room for tools, so the model cannot act. Raise it to 5000.")
        elif self._context_tokens >= _LEAST_WINDOW_FOR_SCHEMAS:
            self._reporter.notice(f"{self.name} does not take tools, so it gets them as text, which is less reliable.")

    def _tools_that_fit(self, tools: Sequence[ToolSpec]) -> Sequence[ToolSpec]:
        return tools if self._context_tokens >= _LEAST_WINDOW_FOR_TOOLS else ()

    def _complete_to_schema(self, request: Request, schema: Schema) -> str:
        """Send the schema if the server takes one. The prompt describes the JSON in any case."""
        messages = rendering.messages_of(request, self._form)
        if self._takes_schemas:
            wanted = {"type": "json_schema", "json_schema": {"name": request.prompt, "schema": schema}}
            with suppress(RefusedError):
                return self._client.complete(request, messages, response_format=wanted)
        written = self._client.complete(request, messages)
        self._takes_schemas = False
        return written


def _has_only_looked_up(request: Request) -> bool:
    """Whether the user is still owed an answer. After a change or some words, a model may rightly say no more."""
    read_only = read_only_names(request.tools)
    return all(isinstance(step, ToolUse) and step.call.name in read_only for step in request.exchanges[-1].steps)
