"""Where a model's requests go: to `api_base` if it was set for that model, and otherwise to its provider."""

import os

import httpx
import litellm
import openai

from elroy_like import config
from elroy_like.config import Settings
from elroy_like.errors import ModelError

ANSWER_SECONDS = 2
# Whom such servers give as their models' owner. `organization_owner` is LM Studio's word, and `library` is Ollama's.
_OWNERS = ("llamacpp", "vllm", "sglang", "koboldcpp", "organization_owner", "library")
_WITHOUT_DEFAULT_ADDRESS = ("lm_studio", "hosted_vllm", "oobabooga")


def api_base_of(name: str, settings: Settings) -> str | None:
    """`api_base` if it serves this model, and None if the model's provider does.

    A wrong guess would send a key or a conversation to the wrong place, so it is a ModelError if neither is clear.
    """
    if not settings.api_base or config.is_embedded(name):
        return None
    # An address that was given without a model is taken for an OpenAI-compatible or local server's.
    chosen = [model for model in (settings.chat_model, settings.fast_or_chat_model) if not config.is_embedded(model)]
    owners = list(settings.api_base_for) or [model for model in chosen if _is_local(model) or _is_openai_style(model)]
    if owners and _serves(name, owners, settings.chat_model):
        return settings.api_base
    if owners and not _needs_address(name):
        return None
    if os.getenv("ELROY_LIKE_API_BASE"):
        raise ModelError(
            f"ELROY_LIKE_API_BASE may not be meant for {name}. Unset it, or set ELROY_LIKE_CHAT_MODEL too."
        )
    raise ModelError(
        f"api_base was not set for {name}. Set it again with `elroy-like config api_base URL`, or remove it with "
        "`elroy-like config api_base --unset`."
    )


def route(name: str, api_base: str | None) -> tuple[str, str]:
    """litellm's name for the model, and its provider."""
    if provider := _named_provider(name):
        return f"{provider}/{name.partition('/')[2]}", provider
    if api_base:
        return f"openai/{name}", "openai"
    try:
        return name, litellm.get_llm_provider(name)[1]
    except openai.APIError:
        raise ModelError(f"{name} names no provider. Write it as provider/model, or set api_base.") from None


def _serves(name: str, owners: list[str], chat_model: str) -> bool:
    """Whether an address that was set for `owners` serves this model too. It never serves two providers."""
    owner = next((model for model in owners if _is_local(model) or _needs_address(model)), owners[0])
    if (_named_provider(name) or "openai") != (_named_provider(owner) or "openai"):
        return False
    if not _is_openai_style(name) or _needs_address(name) or name in owners or not _needs_address(owner):
        return True
    # From openai/mine to openai/gpt-4o is a move to OpenAI. A fast model stays with the chat model.
    return name != chat_model and not config.is_embedded(chat_model) and _serves(chat_model, owners, chat_model)


def _needs_address(name: str) -> bool:
    """Whether no provider is known to have this model, so that it can only be on a server that the user names."""
    provider = _named_provider(name)
    if provider == "openai":
        return bool(litellm.model_cost.get(name.removeprefix("openai/"), {}).get("litellm_provider") != "openai")
    return provider in _WITHOUT_DEFAULT_ADDRESS if provider else name not in litellm.model_cost


def _is_local(name: str) -> bool:
    return _named_provider(name) in config.LOCAL_SERVERS


def _is_openai_style(name: str) -> bool:
    """Whether the name is one that an OpenAI-compatible server is given by."""
    return _named_provider(name) in ("openai", None)


def _named_provider(name: str) -> str | None:
    prefix, slash, _ = name.partition("/")
    if not slash or prefix not in litellm.provider_list:
        return None
    return "ollama_chat" if prefix == "ollama" else prefix  # litellm's `ollama` route has no chat template or tools


def serves_open_models(api_base: str, key: str | None) -> bool | None:
    """Whether a server's list of models shows it to be one of these. None if it is not up, and so was not asked."""
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        response = httpx.get(f"{api_base.rstrip('/')}/models", headers=headers, timeout=ANSWER_SECONDS)
        if "llama.cpp" in response.headers.get("Server", ""):  # It says so even while it loads its model.
            return True
        return any(model.get("owned_by") in _OWNERS for model in response.json()["data"])
    except httpx.ConnectError:
        return None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError, AttributeError):
        return False
