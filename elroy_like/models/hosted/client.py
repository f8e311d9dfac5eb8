"""Requests to any model that litellm reaches, hosted or behind `api_base`: sending, retrying and explaining."""

import json
import logging
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from time import sleep
from typing import Any, TypeVar

import litellm
import openai

from elroy_like import config, debugging, files, text
from elroy_like.config import Settings
from elroy_like.errors import ModelError, OverflowedError, RefusedError
from elroy_like.models.hosted import addresses, rendering
from elroy_like.models.hosted.rendering import ChatMessage
from elroy_like.models.interface import DEFAULT_WINDOW, Request, ToolCall, Usage, new_call_id, raise_if_interrupted
from elroy_like.report import Reporter
from elroy_like.text.redaction import redact

FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60
# With these words a server refuses a request's shape, whatever its status. OpenRouter refuses tools with 404, and
# llama.cpp with 500, as it does whatever its template cannot render.
_REFUSALS = ("support tool", "tools param", "must alternate", "should be alternating")
# LM Studio's words for a request that is too long, which litellm does not know. They vary with version and engine.
_OVERFLOWS = (
    "greater than the context length",
    "loaded with context length of only",
    "context size has been exceeded",
    "cannot truncate prompt with n_keep",
)
litellm.suppress_debug_info = True  # its banners go to stdout
litellm.disable_hf_tokenizer_download = True
logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", module=r"pydantic\.")  # about litellm's own types

T = TypeVar("T")
_REASONING_TOKENS = 4096


class Client:
    """Sends messages to one model. A `request` argument gives only the limits and the prompt's name."""

    def __init__(self, name: str, settings: Settings, reporter: Reporter, record: Callable[[Usage], None]) -> None:
        self.name = name
        self._api_base = addresses.api_base_of(name, settings)
        self._context_tokens = settings.context_tokens
        self._timeout = settings.timeout  # If it is set, it replaces each request's own.
        self._reporter = reporter
        self._record = record
        self._model, self._provider = addresses.route(name, self._api_base)
        # By call id: the request that a call answered, and the reasoning that some providers want back with it.
        self._reasoning: dict[str, tuple[str, rendering.Reasoning]] = {}
        self._is_self_hosted = bool(self._api_base) or self._provider == "ollama_chat"
        self._least_reasoning = rendering.least_reasoning(self._provider, self._model, self._info, self._is_self_hosted)
        self._is_local_server: bool | None = None  # None until the server has been asked

    @cached_property
    def _info(self) -> dict[str, Any]:
        """The model's entry in litellm's table. `get_model_info` would call servers, and raise if unlisted."""
        bare = self._model.removeprefix(f"{self._provider}/")
        keys = (self._model, f"ollama/{bare}" if self._provider == "ollama_chat" else bare)
        return dict(next(filter(None, map(litellm.model_cost.get, keys)), {}))

    @property
    def window(self) -> int:
        """The model's window in tokens. For a server of the user's own, it is `context_tokens` if set.

        Such a server's window is not in the table, and some refuse a request whose reply might not fit in it.
        """
        listed = self._info.get("max_input_tokens")
        if self._context_tokens and (self._is_self_hosted or not listed):
            return self._context_tokens
        return int(listed or DEFAULT_WINDOW)

    @property
    def has_tools(self) -> bool:
        return self._info.get("supports_function_calling") is not False

    @property
    def takes_synthetic_calls(self) -> bool:
        return self.has_tools and rendering.takes_synthetic_calls(self._model)

    def is_local_server(self) -> bool:
        """Whether a server such as llama.cpp or Ollama runs the model. One behind `openai/` is asked, once."""
        if not self._compatible_server:
            return self._provider in config.LOCAL_SERVERS
        if self._is_local_server is None:
            self._is_local_server = addresses.serves_open_models(self._compatible_server, os.getenv("OPENAI_API_KEY"))
        return bool(self._is_local_server)

    @property
    def _compatible_server(self) -> str | None:
        """The address of the server behind `openai/`, unless that is OpenAI itself."""
        address = self._api_base or os.getenv("OPENAI_BASE_URL") or os.getenv("OPENAI_API_BASE")
        if self._provider != "openai" or not address or re.match(r"https://([\w-]+\.)*openai\.com(/|$)", address):
            return None
        return address

    @property
    def takes_schemas(self) -> bool:
        return self._provider == "ollama_chat" or bool(self._info.get("supports_response_schema"))

    def complete(self, request: Request, messages: list[ChatMessage], **options: Any) -> str:
        response = self._retrying(request, lambda: self._send(request, messages, stream=False, **options))
        answer = str(response.choices[0].message.content or "") if response.choices else ""
        self._record_usage(request, messages, getattr(response, "usage", None), answer)
        return answer

    def complete_quickly(self, request: Request, messages: list[ChatMessage]) -> str:
        """Complete with as little reasoning as allowed. An option that is refused is not sent again."""
        if self._least_reasoning:
            with suppress(RefusedError):
                return self.complete(request, messages, **self._least_reasoning)
        answer = self.complete(request, messages)
        self._least_reasoning = {}
        return answer

    def stream(self, request: Request, messages: list[ChatMessage], **options: Any) -> Iterator[str | ToolCall]:
        """Yield the reply's text as it arrives, and then its tool calls."""
        response, chunks = self._retrying(request, lambda: self._begin(request, messages, **options))
        try:
            yield from filter(None, map(_text_of, chunks))
            if chunks and _text_of(chunks[-1]):  # Otherwise the stream has ended already.
                for chunk in response:
                    chunks.append(chunk)
                    if piece := _text_of(chunk):
                        yield piece
            whole = litellm.stream_chunk_builder(chunks, messages=messages)
        except Exception as error:  # a broken stream surfaces as whatever the transport raised
            raise self._explain(error, request) from None
        finally:
            response.close()  # after Ctrl-C, the server would go on writing
        if not whole or not whole.choices:
            return
        if whole.choices[0].finish_reason == "length":
            self._reporter.notice("The reply reached its length limit. Ask for the rest.")
        message = whole.choices[0].message
        self._record_usage(request, messages, getattr(whole, "usage", None), message.content or "")
        ids = [call.id or new_call_id() for call in message.tool_calls or []]
        if ids:
            deltas = [chunk.choices[0].delta for chunk in chunks if chunk.choices]
            self._reasoning[ids[0]] = (_fingerprint(messages), rendering.Reasoning.of(message, deltas))
        for call_id, call in zip(ids, message.tool_calls or [], strict=True):
            yield ToolCall(call_id, call.function.name or "", call.function.arguments or "{}")

    def _begin(self, request: Request, messages: list[ChatMessage], **options: Any) -> tuple[Any, list[Any]]:
        """Open a stream, and read its chunks up to the first text. Until then a failure can be retried unseen."""
        response = self._send(request, messages, stream=True, **options)
        chunks = []
        try:
            for chunk in response:
                chunks.append(chunk)
                if _text_of(chunk):
                    break
        except BaseException:
            response.close()
            raise
        return response, chunks

    def _retrying(self, request: Request, send: Callable[[], T]) -> T:
        attempt = 0
        while True:
            raise_if_interrupted()
            try:
                return send()
            except Exception as error:  # litellm lets some of its providers' errors through unwrapped
                pause = pause_before_retry(error, attempt) if attempt < request.retries else None
                if pause is None:
                    raise self._explain(error, request) from None
            sleep(pause)
            attempt += 1

    def _send(self, request: Request, messages: list[ChatMessage], **options: Any) -> Any:
        if self._provider == "ollama_chat":  # it would silently cut long prompts
            options["num_ctx"] = self._context_tokens or min(self.window, DEFAULT_WINDOW)
        if self._api_base and self._provider == "openai" and not os.getenv("OPENAI_API_KEY"):
            options["api_key"] = "none"  # local servers need no key, but the client insists on one
        if self._provider == "openai" and (
            not self._compatible_server or self._info.get("litellm_provider") == "openai"
        ):
            options["store"] = False  # A gateway passes this on to OpenAI, but other servers may refuse it.
        debugging.note(f"Asking the {self._provider} provider: {request.prompt}.")
        response = litellm.completion(
            model=self._model,
            messages=rendering.for_provider(
                self._provider, self._model, self._with_reasoning(messages), "tools" in options
            ),
            api_base=self._api_base,
            max_tokens=self._output_limit(request, messages),
            timeout=self._timeout or request.timeout,
            max_retries=0,
            **options,
        )
        if response is None:  # litellm has tried to mend the order of the roles, and has given up
            raise ValueError("its roles must alternate")
        return response

    def _output_limit(self, request: Request, messages: list[ChatMessage]) -> int:
        """The reply's limit, with room for hidden reasoning, which any unlisted model may do too."""
        wanted = request.max_tokens
        if self._info.get("supports_reasoning"):
            wanted += _REASONING_TOKENS
        elif (self._is_self_hosted or not self._info) and not request.tools:  # A turn has worked out its own room.
            room = self.window - _estimated_tokens(messages)
            wanted = max(wanted, min(wanted + _REASONING_TOKENS // 2, _REASONING_TOKENS, room))
        return min(wanted, int(self._info.get("max_output_tokens") or wanted))

    def _with_reasoning(self, messages: list[ChatMessage]) -> list[ChatMessage]:
        """Give calls their reasoning back. It is signed over all before it, so it is dropped once that is rewritten."""
        result = list(messages)
        for position, message in enumerate(messages):
            calls = message.get("tool_calls")
            if calls and calls[0]["id"] in self._reasoning:
                fingerprint, reasoning = self._reasoning[calls[0]["id"]]
                if fingerprint == _fingerprint(messages[:position]):
                    result[position] = reasoning.added_to(message)
        return result

    def _record_usage(self, request: Request, messages: list[ChatMessage], usage: Any, answer: str) -> None:
        read = getattr(usage, "prompt_tokens", 0) or _estimated_tokens(messages)
        written = getattr(usage, "completion_tokens", 0) or text.count_tokens(answer)
        cached = getattr(getattr(usage, "prompt_tokens_details", None), "cached_tokens", 0) or 0
        stored = getattr(usage, "cache_creation_input_tokens", 0) or 0
        cost = None
        if not self._api_base and (price := self._info.get("input_cost_per_token")) is not None:
            cost = (read - cached - stored) * price + written * (self._info.get("output_cost_per_token") or 0)
            cost += cached * (self._info.get("cache_read_input_token_cost") or price)
            cost += stored * (self._info.get("cache_creation_input_token_cost") or price)
        self._record(Usage(request.prompt, self.name, read, written, cost))

    def _explain(self, error: Exception, request: Request) -> ModelError:
        return explain_failure(error, self.name, self._provider, self._api_base, self._timeout or request.timeout)


def _text_of(chunk: Any) -> str:
    return str(chunk.choices[0].delta.content or "") if chunk.choices else ""


def _estimated_tokens(messages: list[ChatMessage]) -> int:
    return text.count_tokens(json.dumps(messages, ensure_ascii=False))


def _fingerprint(messages: list[ChatMessage]) -> str:
    return files.digest(json.dumps(messages))


def pause_before_retry(error: Exception, attempt: int) -> float | None:
    """The seconds to wait before trying again, or None if the same request would only fail again."""
    status = getattr(error, "status_code", 0) or 0
    message = str(error)
    if _is_refusal(message) or _is_overflow(error):
        return None
    if not (status == 429 or status >= 500 or "overloaded" in message.lower()):
        return None
    response = getattr(error, "response", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", {})
    with suppress(TypeError, ValueError):
        asked = float(headers.get("retry-after"))  # type: ignore[arg-type]
        return max(0.0, asked) if asked <= _LONGEST_PAUSE_SECONDS else None
    return float(FIRST_PAUSE_SECONDS * 3**attempt)


def explain_failure(error: Exception, name: str, provider: str, api_base: str | None, seconds: float) -> ModelError:
    """Turn a provider's error into ours, with a next step. `seconds` is how long the model could stay silent."""
    message = redact(str(error))
    detail = text.shorten(message.partition("Exception - ")[2] or message, 160).rstrip(".")
    status = getattr(error, "status_code", None)
    place = redact(api_base or provider)
    if _is_overflow(error):
        return OverflowedError(f"The request is too long for {name}. Set context_tokens to its window, or start anew.")
    if status in (401, 403) or "api_key" in message.lower() or "api key" in message.lower():
        variable = f"{provider.removesuffix('_chat').upper()}_API_KEY"
        return ModelError(f"The key for {name} is missing or was refused. Set {variable} and try again.")
    if isinstance(error, openai.APITimeoutError) or "timed out" in message.lower():
        step = "If it is only slow, allow it more with: elroy-like config timeout SECONDS"
        return ModelError(f"{name} gave no answer in {seconds:g} s. {step}")
    if status == 429:
        return ModelError(f"{name} is over its rate limit or quota. Wait a little and try again.")
    if status in (400, 422) or _is_refusal(message):
        return RefusedError(f"{name} refused the request ({detail}). Try /new, or another model.")
    if status == 404:
        return ModelError(f"{place} does not know {name}. Check chat_model and api_base: elroy-like config")
    if getattr(error, "generated_content", ""):
        return ModelError(f"The reply from {name} was cut off. Ask again.")
    if "connection" in message.lower():
        return ModelError(f"The connection to {name} at {place} failed. Check that it is up, and try again.")
    return ModelError(f"{name} failed ({detail}). Try again in a moment.")


def _is_overflow(error: Exception) -> bool:
    message = str(error).lower()
    return isinstance(error, litellm.ContextWindowExceededError) or any(words in message for words in _OVERFLOWS)


def _is_refusal(message: str) -> bool:
    return any(words in message for words in _REFUSALS)
