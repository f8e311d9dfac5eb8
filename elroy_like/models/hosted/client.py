"""Requests to any model that litellm reaches, hosted or behind `api_base`: sending, retrying and explaining."""

import json
import logging
import os
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import litellm
import openai

from elroy_like import files, text
from elroy_like.config import Settings
from elroy_like.errors import ModelError, OverflowedError, RefusedError
from elroy_like.models.chat import DEFAULT_WINDOW, Request, ToolCall, Usage, new_call_id, raise_if_interrupted
from elroy_like.models.hosted import providers
from elroy_like.models.hosted.wording import ChatMessage
from elroy_like.redact import redact
from elroy_like.report import Reporter

litellm.suppress_debug_info = True  # its banners go to stdout
litellm.disable_hf_tokenizer_download = True
logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", module=r"pydantic\.")  # about litellm's own types

_FIRST_PAUSE_SECONDS = 0.5


class Client:
    """A `request` here gives only the limits and the prompt's name. What is sent is in `messages`."""

    def __init__(self, name: str, settings: Settings, reporter: Reporter, record: Callable[[Usage], None]) -> None:
        self.name = name
        self._api_base = settings.api_base
        self._budget = settings.context_tokens
        self._reporter = reporter
        self._record = record
        self._model, self._provider = _route(name, settings.api_base)
        # By call id: the request that a call answered, and the reasoning that some providers want back with it.
        self._reasoning: dict[str, tuple[str, dict[str, Any]]] = {}

    @cached_property
    def _info(self) -> dict[str, Any]:
        """From litellm's bundled table. Its `get_model_info` would call some servers, and raises for the unknown."""
        bare = self._model.removeprefix(f"{self._provider}/")
        return dict(litellm.model_cost.get(self._model) or litellm.model_cost.get(bare) or {})

    @property
    def window(self) -> int:
        """A server's own window is not in the table, and some refuse a request whose reply might not fit in it."""
        listed = self._info.get("max_input_tokens")
        if self._budget and (self._api_base or self._provider == "ollama_chat" or not listed):
            return self._budget
        return int(listed or DEFAULT_WINDOW)

    @property
    def has_tools(self) -> bool:
        return self._info.get("supports_function_calling") is not False

    @property
    def takes_synthetic_calls(self) -> bool:
        return self.has_tools and providers.takes_synthetic_calls(self._model)

    @property
    def takes_schemas(self) -> bool:
        return self._provider == "ollama_chat" or bool(self._info.get("supports_response_schema"))

    def complete(self, request: Request, messages: list[ChatMessage], **options: Any) -> str:
        response = self._send(request, messages, stream=False, **options)
        answer = str(response.choices[0].message.content or "") if response.choices else ""
        self._account(request, messages, getattr(response, "usage", None), answer)
        return answer

    def stream(self, request: Request, messages: list[ChatMessage], **options: Any) -> Iterator[str | ToolCall]:
        chunks = []
        response = self._send(request, messages, stream=True, **options)
        try:
            for chunk in response:
                chunks.append(chunk)
                if chunk.choices and (piece := chunk.choices[0].delta.content):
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
        self._account(request, messages, getattr(whole, "usage", None), message.content or "")
        reasoning = {key: value for key in ("reasoning_content", "thinking_blocks") if (value := message.get(key))}
        for call in message.tool_calls or []:
            call_id = call.id or new_call_id()
            if reasoning:
                self._reasoning[call_id] = (_fingerprint(messages), reasoning)
            yield ToolCall(call_id, call.function.name or "", call.function.arguments or "{}")

    def _send(self, request: Request, messages: list[ChatMessage], **options: Any) -> Any:
        if self._provider == "ollama_chat":  # it would silently cut long prompts
            options["num_ctx"] = self._budget or min(self.window, DEFAULT_WINDOW)
        if self._api_base and self._provider == "openai" and not os.getenv("OPENAI_API_KEY"):
            options["api_key"] = "none"  # local servers need no key, but the client insists on one
        attempt = 0
        while True:
            raise_if_interrupted()
            try:
                return litellm.completion(
                    model=self._model,
                    messages=providers.render(self._provider, self._model, self._with_reasoning(messages)),
                    api_base=self._api_base,
                    max_tokens=self._output_limit(request),
                    timeout=request.timeout,
                    max_retries=0,
                    **options,
                )
            except Exception as error:  # litellm lets some of its providers' errors through unwrapped
                status = getattr(error, "status_code", 0) or 0
                is_passing = (status == 429 or status >= 500) and not _names_tools(str(error))
                if attempt >= request.retries or not is_passing:
                    raise self._explain(error, request) from None
            time.sleep(_FIRST_PAUSE_SECONDS * 3**attempt)
            attempt += 1

    def _output_limit(self, request: Request) -> int:
        """A model's hidden reasoning counts against the limit, and would use up a short one."""
        wanted = request.max_tokens + (4096 if self._info.get("supports_reasoning") else 0)
        return min(wanted, int(self._info.get("max_output_tokens") or wanted))

    def _with_reasoning(self, messages: list[ChatMessage]) -> list[ChatMessage]:
        """Reasoning is signed over all that came before it, so it is dropped once that is rewritten."""
        result = []
        for position, message in enumerate(messages):
            kept = self._reasoning.get(message["tool_calls"][0]["id"]) if message.get("tool_calls") else None
            result.append({**message, **kept[1]} if kept and kept[0] == _fingerprint(messages[:position]) else message)
        return result

    def _account(self, request: Request, messages: list[ChatMessage], usage: Any, answer: str) -> None:
        read = getattr(usage, "prompt_tokens", 0) or text.count_tokens(json.dumps(messages, ensure_ascii=False))
        written = getattr(usage, "completion_tokens", 0) or text.count_tokens(answer)
        prices = [self._info.get(f"{side}_cost_per_token") for side in ("input", "output")]
        cost = None if self._api_base or None in prices else read * (prices[0] or 0) + written * (prices[1] or 0)
        self._record(Usage(request.prompt, self.name, read, written, cost))

    def _explain(self, error: Exception, request: Request) -> ModelError:
        said = redact(str(error))
        detail = text.shorten(said.partition("Exception - ")[2] or said, 160).rstrip(".")
        status = getattr(error, "status_code", None)
        place = redact(self._api_base or self._provider)
        if isinstance(error, litellm.ContextWindowExceededError):
            return OverflowedError(
                f"The request is too long for {self.name}. Set context_tokens to its window, or start anew."
            )
        if status in (401, 403) or "api_key" in said.lower() or "api key" in said.lower():
            variable = f"{self._provider.removesuffix('_chat').upper()}_API_KEY"
            return ModelError(f"The key for {self.name} is missing or was refused. Set {variable} and try again.")
        if isinstance(error, openai.APITimeoutError) or "timed out" in said.lower():
            return ModelError(
                f"{self.name} gave no answer in {request.timeout:g} s. Try again, or choose another model."
            )
        if status == 429:
            return ModelError(f"{self.name} is over its rate limit or quota. Wait a little and try again.")
        # OpenRouter refuses tools with 404, and llama.cpp without --jinja with 500.
        if status == 404 and not _names_tools(said):
            return ModelError(f"{place} does not know {self.name}. Check chat_model and api_base: elroy-like config")
        if status in (400, 422) or _names_tools(said):
            return RefusedError(f"{self.name} refused the request ({detail}). Try /new, or another model.")
        if getattr(error, "generated_content", ""):
            return ModelError(f"The reply from {self.name} was cut off. Ask again.")
        if "connection" in said.lower():
            return ModelError(f"The connection to {self.name} at {place} failed. Check that it is up, and try again.")
        return ModelError(f"{self.name} failed ({detail}). Try again in a moment.")


def _route(name: str, api_base: str | None) -> tuple[str, str]:
    """litellm's name for the model, and its provider."""
    if name.startswith("ollama/"):  # that route has no chat template or tools
        name = "ollama_chat/" + name.removeprefix("ollama/")
    if name.partition("/")[0] in litellm.provider_list and "/" in name:
        return name, name.partition("/")[0]
    if api_base:
        return f"openai/{name}", "openai"
    try:
        return name, litellm.get_llm_provider(name)[1]
    except openai.APIError:
        raise ModelError(f"{name} names no provider. Write it as provider/model, or set api_base.") from None


def _names_tools(error: str) -> bool:
    return any(words in error for words in ("support tool", "tools param"))


def _fingerprint(messages: list[ChatMessage]) -> str:
    return files.digest(json.dumps(messages))
