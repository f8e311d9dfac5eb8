"""What the commands of one process share: the screen, the open vault, and in a chat, the conversation."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like import config, files
from elroy_like.errors import ElroyError
from elroy_like.ui.terminal import Terminal
from elroy_like.workspace import Workspace, note_that_there_is_a_vault, open_own

if TYPE_CHECKING:
    from elroy_like.chat.conversation import Conversation

ID_HELP = "An id, enough of its start to be unique, or a path in the vault."
Id = Annotated[str, typer.Argument(metavar="ID", help=ID_HELP)]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]


class Shell:
    def __init__(self) -> None:
        self.terminal = Terminal()
        self.vault: Path | None = None  # from --vault
        self.conversation: Conversation | None = None
        self._space: Workspace | None = None

    @property
    def space(self) -> Workspace:
        """The open vault. It is opened on first use."""
        return self._space or self._opened(open_own(config.load(vault=self.vault), self.terminal))

    def make_vault(self) -> Workspace:
        space = self._space or self._opened(Workspace(config.load(vault=self.vault), self.terminal))
        note_that_there_is_a_vault()
        return space

    def _opened(self, space: Workspace) -> Workspace:
        if space.made:
            self.terminal.aside(space.made)
        self._space = space
        return space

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


def read_text_argument(shell: Shell, words: list[str] | None) -> tuple[str, str]:
    """Return a command's TEXT argument, where `-` stands for stdin, and any other text that was piped in."""
    is_piped = not shell.conversation and sys.stdin is not None and not sys.stdin.isatty()
    try:
        typed = files.decode(sys.stdin.buffer.read() if words == ["-"] else " ".join(words or ()).encode(), "strict")
        piped = files.decode(sys.stdin.buffer.read(), "strict") if is_piped else ""
    except UnicodeError:
        raise ElroyError("That text is not UTF-8, and would lose letters. Convert it first, as with iconv.") from None
    if not (words or piped):
        raise typer.BadParameter("Give some words.", param_hint="TEXT")
    return typed, piped.replace("\r\n", "\n")
