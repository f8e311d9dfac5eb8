"""Slash commands: every command of the CLI, and a few that only a chat has."""

import re
import shlex
from collections.abc import Callable, Sequence
from difflib import get_close_matches

from rich.panel import Panel
from rich.text import Text
from typer.core import TyperGroup

from elroy_like import config, text
from elroy_like.chat import conversation
from elroy_like.chat.conversation import Conversation
from elroy_like.errors import ElroyError
from elroy_like.index.hits import Hit, hit_of
from elroy_like.ui.repl.first_run import choose_model
from elroy_like.ui.shell import Shell
from elroy_like.ui.terminal import plain

_NOT_IN_A_CHAT = ("mcp", "watch", "hook")  # They never return, or read standard input.
_COMMAND = re.compile(r"/([A-Za-z-]+)(?:\s+(.*))?", re.DOTALL)


class Leave(Exception):
    """The user asked to leave."""


class Slash:
    """A chat's own commands take the rest of the line, and their docstrings are their help."""

    def __init__(self, shell: Shell, commands: TyperGroup, run: Callable[[Shell, Sequence[str]], int]) -> None:
        self.recalled: Sequence[Hit] = ()  # for the last reply
        self._shell = shell
        self._terminal = shell.terminal
        self._run = run
        self._commands = {n: c for n, c in commands.commands.items() if n not in _NOT_IN_A_CHAT and not c.hidden}
        self._own: dict[str, Callable[[str], None]] = {
            "help": self._help,
            "new": self._new,
            "private": self._private,
            "resume": self._resume,
            "recalled": self._recalled,
            "good": self._good,
            "bad": self._bad,
            "context": self._context,
            "model": self._model,
            "quit": self._quit,
        }

    @property
    def descriptions(self) -> dict[str, str]:
        helps = {name: f.__doc__ for name, f in self._own.items()} | {n: c.help for n, c in self._commands.items()}
        return {f"/{name}": text.sentences(" ".join((words or "").split()))[0] for name, words in helps.items()}

    def is_command(self, line: str) -> bool:
        """A path such as /etc/hosts is a message."""
        return bool(_COMMAND.fullmatch(line))

    def run(self, line: str) -> int:
        name, rest = _COMMAND.findall(line)[0]
        name = {"exit": "quit"}.get(name.lower(), name.lower())
        if name in self._own:
            self._own[name](rest.strip())
            return 0
        if name not in self._commands:
            guess = "".join(
                f"Did you mean {near}? " for near in get_close_matches(f"/{name}", self.descriptions, 1, 0.75)
            )
            raise ElroyError(f"/{name} is not a command here. {guess}See them with /help.")
        return self._run(self._shell, [name, *_split(name, rest)])

    def _help(self, rest: str) -> None:
        """List the commands, or explain one."""
        if rest.lstrip("/") in self._commands:
            self._run(self._shell, [rest.lstrip("/"), "--help"])
            return
        self._terminal.table(self.descriptions.items(), dim=(1,))
        self._terminal.say("\nAlt-Enter adds a line. Ctrl-C stops a reply. Ctrl-D leaves.", "dim")

    def _new(self, rest: str) -> None:
        """Start a new conversation."""
        self._switch(Conversation(self._shell.space), "A new conversation.")

    def _private(self, rest: str) -> None:
        """Start a conversation that is neither stored nor learned from."""
        self._switch(
            Conversation(self._shell.space, private=True), "Private: nothing is stored or learned. /new ends it."
        )

    def _resume(self, rest: str) -> None:
        """Go on with a past conversation: the one with this id, or the latest."""
        from elroy_like.chat.window import Window

        space, current = self._shell.space, self._shell.open_conversation
        wanted = rest or next((row.id for row in space.catalogue.conversations() if row.id != current.id), "")
        if not wanted:
            raise ElroyError("There is no other conversation to resume. Go on with this one.")
        if space.catalogue.resolve(wanted).path != current.path:
            resumed = conversation.resume(space, wanted)
            self._switch(resumed, f"Resumed {resumed.id}.")
        for message in Window(self._shell.open_conversation).said()[-2:]:
            self._terminal.say(
                f"{'you' if message.role == 'user' else message.role}: {text.shorten(message.text, 200)}", "dim"
            )

    def _recalled(self, rest: str) -> None:
        """Show what was recalled for the last reply."""
        space = self._shell.space
        entries = []
        for item in space.catalogue.items(hit.id for hit in self.recalled).values():
            hit = hit_of(item, space.today())
            entries.append(plain(text.shorten(hit.text, 600)) + plain(f"\n{hit.date} · {hit.id} · {hit.path}", "dim"))
        body = Text("\n\n").join(entries) if entries else "Nothing was recalled for the last reply."
        self._terminal.out.print(Panel(body, title="Recalled", title_align="left", border_style="dim"))

    def _good(self, rest: str) -> None:
        """Rate the last reply as good."""
        self._shell.open_conversation.rate("good")
        self._terminal.aside("Rated as good.")

    def _bad(self, rest: str) -> None:
        """Rate the last reply as bad. A memory that keeps appearing in bad replies comes up in /review."""
        self._shell.open_conversation.rate("bad")
        self._terminal.aside("Rated as bad. /why shows what went into it.")

    def _context(self, rest: str) -> None:
        """Show what fills the model's window."""
        from elroy_like.chat.budget import breakdown
        from elroy_like.chat.window import Window

        parts = breakdown(Window(self._shell.open_conversation))
        budget = self._shell.space.models.context_tokens
        self._terminal.table([(name, f"{tokens:>6,}") for name, tokens in parts.items()])
        self._terminal.say(f"About {sum(parts.values()):,} of {budget:,} tokens. At 80% the older part is summarised.")

    def _model(self, rest: str) -> None:
        """Show the chat model, or change it: /model NAME [API_BASE], or /model embedded."""
        if rest:
            choose_model(self._shell, rest)
        settings = self._shell.space.settings
        self._terminal.say(settings.chat_model + (f" at {settings.api_base}" if settings.api_base else ""))
        if settings.chat_model == config.SMALLER_MODEL and not rest:
            self._terminal.aside("/model embedded switches to SmolLM3-3B, which understands more and is larger.")

    def _quit(self, rest: str) -> None:
        """Leave."""
        raise Leave

    def _switch(self, new: Conversation, announcement: str) -> None:
        old, self._shell.conversation, self.recalled = self._shell.open_conversation, new, ()
        old.close()
        self._terminal.aside(announcement)


def _split(name: str, rest: str) -> list[str]:
    """As a shell would, except that an apostrophe within a word is only text, and so is a whole memory."""
    if name in ("remember", "ask") and not re.search(r"(?:^|\s)--(?:json|important|project|help)\b", rest):
        whole = re.fullmatch(r'"([^"]*)"', rest.strip())
        return ["--", whole[1] if whole else rest]
    try:
        return shlex.split(re.sub(r"""("[^"]*"|(?<!\w)'[^']*')|'""", lambda match: match[1] or r"\'", rest))
    except ValueError:
        raise ElroyError("A quotation mark is not closed. Close it and try again.") from None
