"""Telling a server that runs open models, such as llama.cpp, from any other OpenAI-compatible one."""

import httpx

ANSWER_SECONDS = 2
# Whom such servers give as their models' owner. `organization_owner` is LM Studio's word, and `library` is Ollama's.
_OWNERS = ("llamacpp", "vllm", "sglang", "koboldcpp", "organization_owner", "library")


def says_it_is_one(api_base: str, key: str | None) -> bool | None:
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
