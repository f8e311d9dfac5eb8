"""Choosing the chat model: which ones this machine can be offered, and saving a choice."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from elroy_like import config, model_cache
from elroy_like.models import converting

# A machine that is sold with 8 GB reports less, since the kernel and the graphics take their share first.
_LITTLE_MEMORY = 7 * 2**30
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
OLLAMA_SECONDS = 3


def is_settled() -> bool:
    """Whether a chat model is set, or the default one is ready."""
    is_ready = converting.folder_for(config.EMBEDDED_MODEL.removeprefix("local/")).exists()
    return is_ready or "chat_model" in config.given_values()


def embedded_models() -> dict[str, str]:
    """The embedded models to offer, the best for this machine first, each with what it costs in words."""
    smaller = [config.SMALLER_MODEL] if _memory() <= _LITTLE_MEMORY else []
    return {name: _cost(name) for name in (*smaller, config.EMBEDDED_MODEL)}


def save(choice: str, settings: config.Settings) -> str:
    """Save `NAME [API_BASE]`, and return the model's name. The old address goes, unless a fast model may need it."""
    name, *address = choice.split()
    if address or not settings.fast_model:
        config.save("api_base", address[0] if address else None, for_model=name)
    name = config.EMBEDDED_MODEL if name == "embedded" else name
    config.save("chat_model", name)
    return name


def _cost(name: str) -> str:
    size = converting.sizes_of(name)
    assert size, "only our own models are offered"
    is_here = model_cache.is_downloaded(config.cache_path(), name.removeprefix("local/"))
    download, disk, memory = map(converting.size_in_words, (size.download, size.converted, size.memory))
    if is_here:
        return f"already downloaded, {disk} more on disk, {memory} of memory"
    return f"{download} download, {memory} of memory\n     {size.disk_in_words()}"


def _memory() -> int:
    """The machine's memory in bytes, or a container's limit if that is lower."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # there is no such file, or it says "max"
        total = min(total, int(CONTAINER_LIMIT.read_text()))
    return total


def ollama_models() -> list[str] | None:
    """Ollama's local chat models, which leaves out embedding and cloud models. None if Ollama is not installed."""
    if not (program := shutil.which("ollama")):
        return None
    try:
        listing = subprocess.check_output(
            [program, "list"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            text=True,
            errors="replace",
            timeout=OLLAMA_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    names = [line.split()[0] for line in listing.splitlines() if line.strip()]
    return [name for name in names if name != "NAME" and "embed" not in name and not name.endswith("cloud")]
