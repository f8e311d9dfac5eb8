"""What the commands of one process share: the screen, the open vault, and in a chat, the conversation."""

import fcntl
import sys
import termios
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like import config, files
from elroy_like.errors import ElroyError
from elroy_like.ui.terminal import Terminal
from elroy_like.workspace import Workspace

if TYPE_CHECKING:
    from elroy_like.chat.conversation import Conversation

ID_HELP = "An id, enough of its start to be unique, or a path in the vault."
Id = Annotated[str, typer.Argument(metavar="ID", help=ID_HELP)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
Stdin = Annotated[bool, typer.Option("--stdin", help="Append standard input to TEXT.")]


class Shell:
    def __init__(self) -> None:
        self.terminal = Terminal()
        self.vault: Path | None = None  # from --vault
        self.conversation: Conversation | None = None
        self._space: Workspace | None = None

    @property
    def space(self) -> Workspace:
        """The open vault. It is opened, and made if need be, on first use."""
        if not self._space:
            self._space = Workspace(config.load(vault=self.vault), self.terminal)
            if self._space.is_new:
                self.terminal.aside(f"Made a vault at {self._space.vault.root}")
                if not self.vault and "vault" in config.given_values():
                    self.terminal.aside(
                        "If you had one there and moved it, give its new place: elroy-like config vault PATH"
                    )
        return self._space

    @property
    def current_conversation(self) -> "Conversation":
        if not self.conversation:
            raise ElroyError("That works only inside a chat. Start one with: elroy-like")
        return self.conversation

    def reload_settings(self) -> None:
        """Apply changed settings to the open vault. Those of the vault's place and index wait for the next start."""
        if self._space:
            old = self._space.settings
            kept = {key: getattr(old, key) for key in ("embedding_model", "is_embedder_chosen", "chroma_url")}
            self._space.models.settings = replace(config.load(vault=old.vault), **kept)

    def close(self) -> None:
        try:
            if self.conversation:
                self.conversation.close()
        finally:
            if self._space:
                self._space.close()


def shell_of(context: typer.Context) -> Shell:
    return context.ensure_object(Shell)


def read_text_argument(shell: Shell, words: list[str] | None, reads_stdin: bool) -> tuple[str, str]:
    """Return a command's TEXT argument, where `-` stands for stdin, and what `--stdin` adds to it.

    Without either, stdin stays unread, because scripts call commands inside `while read` loops.
    """
    if not (words or reads_stdin):
        raise typer.BadParameter("Give some words, or --stdin.", param_hint="TEXT")
    try:
        typed = files.decode(sys.stdin.buffer.read() if words == ["-"] else " ".join(words or ()).encode(), "strict")
        piped = files.decode(sys.stdin.buffer.read(), "strict") if reads_stdin else ""
    except UnicodeError:
        raise ElroyError("That text is not UTF-8, and would lose letters. Convert it first, as with iconv.") from None
    if not (reads_stdin or words == ["-"] or shell.conversation) and _has_piped_data():
        shell.terminal.notice("The piped text was not read. Add --stdin to include it.")
    return typed, piped.replace("\r\n", "\n")


def _has_piped_data() -> bool:
    try:
        waiting = fcntl.ioctl(sys.stdin.fileno(), termios.FIONREAD, bytes(4))
        return any(waiting) and not sys.stdin.isatty()
    except (OSError, ValueError, AttributeError):  # It is closed, or is neither a pipe nor a file.
        return False
