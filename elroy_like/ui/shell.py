"""What the commands of one process share: the screen, the open vault, and in a chat, the conversation."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like import config, files
from elroy_like.errors import ElroyError
from elroy_like.memory.workspace import Workspace
from elroy_like.ui.terminal import Terminal

if TYPE_CHECKING:
    from elroy_like.chat.conversation import Conversation

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="An id, a path in the vault, or a unique prefix.")]


class Shell:
    def __init__(self) -> None:
        self.terminal = Terminal()
        self.vault: Path | None = None  # from --vault
        self.conversation: Conversation | None = None
        self._space: Workspace | None = None

    @property
    def space(self) -> Workspace:
        """The first command that asks for it makes the vault."""
        if not self._space:
            self._space = Workspace(config.load(vault=self.vault), self.terminal)
            if self._space.is_new:
                self.terminal.aside(f"Made a vault at {self._space.vault.root}")
                if not self.vault and "vault" in config.given_values():
                    self.terminal.aside("If you had one there and moved it: elroy-like config vault PATH")
        return self._space

    @property
    def open_conversation(self) -> "Conversation":
        if not self.conversation:
            raise ElroyError("That works only inside a chat. Start one with: elroy-like")
        return self.conversation

    def reload_settings(self) -> None:
        """An open vault takes up other chat models and zones; the rest waits for the next start."""
        if self._space:
            kept = {key: getattr(self._space.settings, key) for key in ("vault", "embedding_model", "chroma_url")}
            self._space.models.settings = config.load(**kept)

    def close(self) -> None:
        try:
            if self.conversation:
                self.conversation.close()
        finally:
            if self._space:
                self._space.close()


def shell_of(context: typer.Context) -> Shell:
    return context.ensure_object(Shell)


def text_of(words: list[str]) -> str:
    """A command's TEXT argument, where `-` stands for stdin."""
    try:
        return files.decode(sys.stdin.buffer.read() if words == ["-"] else " ".join(words).encode(), "strict")
    except UnicodeError:
        raise ElroyError("That text is not UTF-8, and would lose letters. Convert it, with iconv say.") from None
