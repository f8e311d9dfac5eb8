"""Choosing the chat model: the question of the first chat, and changing it later."""

from elroy_like import config
from elroy_like.models import choosing
from elroy_like.ui.shell import Shell
from elroy_like.ui.terminal import YES_ANSWERS

_NO_ANSWERS = ("n", "no", "否")


def offer_a_model(shell: Shell) -> None:
    """Ask which chat model to use, unless one is set or ready. Ctrl-C and Ctrl-D leave without deciding."""
    if choosing.is_settled():
        return
    terminal = shell.terminal
    terminal.show("Choose a chat model. The default runs on this machine: it needs no key, and")
    terminal.show("nothing you say leaves the machine. It comes from Hugging Face, with 0.2 GB")
    terminal.show("more for search. Preparing it takes a few minutes, once.")
    embedded, installed = choosing.embedded_models(), choosing.ollama_models()
    if config.SMALLER_MODEL in embedded:
        terminal.show("This machine has under 8 GB of memory, so the smaller model comes first.")
    options = [
        (name, f"{name.rpartition('/')[2].removesuffix('-Instruct')}: {cost}") for name, cost in embedded.items()
    ]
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
        # `Terminal.ask` would take the end of input for Enter, which starts a download.
        answer = terminal.err.input("Press Enter for 1, or give a number or a name: ").strip()
        choice = numbered.get("1" if answer.lower() in ("", *YES_ANSWERS) else answer.rstrip("."), answer)
        if not choice.isdecimal() and choice.lower() not in _NO_ANSWERS:
            break
        terminal.notice("That is not one of the choices. Ctrl-D leaves without downloading anything.")
    if choice != config.EMBEDDED_MODEL:
        choose_model(shell, choice)


def choose_model(shell: Shell, choice: str) -> None:
    name = choosing.save(choice, shell.space.settings)
    shell.reload_settings()
    if shell.space.settings.chat_model != name:
        shell.terminal.notice("Saved, but ELROY_LIKE_CHAT_MODEL overrides the settings file. Unset it and start again.")
