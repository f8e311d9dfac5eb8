"""What a failed request means: whether to try again, when, and what to tell the user."""

from contextlib import suppress

import litellm
import openai

from elroy_like import text
from elroy_like.errors import ModelError, OverflowedError, RefusedError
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


def explain(error: Exception, name: str, provider: str, api_base: str | None, seconds: float) -> ModelError:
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
