"""Choosing the chat model: the question of the first chat, and changing it later."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from elroy_like import config, model_cache
from elroy_like.models import converting, sizes
from elroy_like.ui.results import plain
from elroy_like.ui.shell import Shell
from elroy_like.ui.terminal import YES_ANSWERS, Terminal

# A machine that is sold with 8 GB reports less, since the kernel and the graphics take their share first.
_LITTLE_MEMORY = 7 * 2**30
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
OLLAMA_SECONDS = 3
_NO_ANSWERS = ("n", "no", "否")


def offer_a_model(shell: Shell) -> None:
    """Ask which chat model to use, unless one is set or ready. Ctrl-C and Ctrl-D leave without deciding."""
    is_ready = converting.folder_for(config.EMBEDDED_MODEL.removeprefix("local/")).exists()
    if is_ready or "chat_model" in config.given_values():
        return
    terminal = shell.terminal
    terminal.show("Choose a chat model. The default runs on this machine: it needs no key, and")
    terminal.show("nothing you say leaves the machine. It comes from Hugging Face, with 0.2 GB")
    terminal.show("more for search. Preparing it takes a few minutes, once.")
    names = [config.EMBEDDED_MODEL]
    if _memory() <= _LITTLE_MEMORY:
        terminal.show("This machine has under 8 GB of memory, so the smaller model comes first.")
        names.insert(0, config.SMALLER_MODEL)
    options = [(name, f"{name.rpartition('/')[2].removesuffix('-Instruct')}: {_cost(name)}") for name in names]
    installed = _ollama_models()
    options += [(f"ollama/{name}", f"{name}: already in Ollama") for name in installed or ()]
    terminal.show("")
    for number, (_, description) in enumerate(options, 1):
        terminal.show(f"  {number}. {description}")
    terminal.show("")
    if installed == []:
        terminal.show("Ollama is installed, but listed no chat model. Start it, or pull one.")
    terminal.show("Or name another, such as ollama/llama3.1, or openai/NAME with an address.")
    terminal.show("You can change it later with /model.")
    numbered = {str(number): name for number, (name, _) in enumerate(options, 1)}
    while True:
        answer = _ask(terminal, "Press Enter for 1, or give a number or a name:")
        choice = numbered.get("1" if answer.lower() in ("", *YES_ANSWERS) else answer.rstrip("."), answer)
        if not choice.isdecimal() and choice.lower() not in _NO_ANSWERS:
            break
        terminal.notice("That is not one of the choices. Ctrl-D leaves without downloading anything.")
    if choice not in names:
        choose_model(shell, choice)
    elif choice != config.EMBEDDED_MODEL:
        _save(shell, choice)


def choose_model(shell: Shell, choice: str) -> None:
    """Save `NAME [API_BASE]` as the chat model. The old address goes, unless a fast model may still need it."""
    name, *address = choice.split()
    if address or not shell.space.settings.fast_model:
        config.save("api_base", address[0] if address else None, for_model=name)
    _save(shell, config.EMBEDDED_MODEL if name == "embedded" else name)


def _save(shell: Shell, name: str) -> None:
    config.save("chat_model", name)
    shell.reload_settings()
    if shell.space.settings.chat_model != name:
        shell.terminal.notice("Saved, but ELROY_LIKE_CHAT_MODEL overrides the settings file. Unset it and start again.")


def _ask(terminal: Terminal, question: str) -> str:
    """Ask, but unlike `Terminal.ask` never take the end of input for Enter, which would start a download."""
    return terminal.err.input(plain(f"{question} ")).strip()


def _cost(name: str) -> str:
    size = sizes.of(name)
    assert size, "only our own models are offered"
    is_here = model_cache.is_downloaded(config.cache_path(), name.removeprefix("local/"))
    download, disk, memory = map(sizes.in_words, (size.download, size.converted, size.memory))
    if is_here:
        return f"already downloaded, {disk} more on disk, {memory} of memory"
    return f"{download} download, {memory} of memory\n     {size.disk_in_words()}"


def _memory() -> int:
    """The machine's memory in bytes, or a container's limit if that is lower."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # there is no such file, or it says "max"
        total = min(total, int(CONTAINER_LIMIT.read_text()))
    return total


def _ollama_models() -> list[str] | None:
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
