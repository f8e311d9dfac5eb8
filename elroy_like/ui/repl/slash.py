"""Slash commands: every command of the CLI, and a few that only a chat has."""

import re
import shlex
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any

import typer
from rich.panel import Panel
from rich.text import Text

from elroy_like import text
from elroy_like.chat import conversation
from elroy_like.chat.conversation import Conversation
from elroy_like.errors import ElroyError
from elroy_like.index.hits import Hit, hit_of
from elroy_like.ui.command_groups import GroupedCommands, summary, write_listing
from elroy_like.ui.repl.first_run import choose_model
from elroy_like.ui.results import Table, plain
from elroy_like.ui.shell import Shell

_NOT_IN_A_CHAT = ("mcp", "watch", "hook")  # They never return, or read standard input.
_COMMAND = re.compile(r"/([A-Za-z-]+)(?:\s+(.*))?", re.DOTALL)


class Leave(Exception):
    """The user asked to leave."""


class SlashCommands:
    """Runs slash commands. Those that only a chat has are its methods, whose docstrings are their help."""

    def __init__(self, shell: Shell, commands: GroupedCommands, run: Callable[[Shell, Sequence[str]], int]) -> None:
        self.recalled: Sequence[Hit] = ()  # for the last reply
        self._shell = shell
        self._terminal = shell.terminal
        self._run = run
        self._cli = commands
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
        self.own_help = {name: method.__doc__ for name, method in self._own.items()}
        self.summaries = {name: summary(help_text) for name, help_text in self.own_help.items()}
        self.summaries |= {name: line for name, line in commands.summaries().items() if name not in _NOT_IN_A_CHAT}

    def is_command(self, line: str) -> bool:
        """Whether a line is a slash command. A path such as /etc/hosts is a message."""
        return bool(_COMMAND.fullmatch(line))

    def run(self, line: str) -> int:
        name, rest = _COMMAND.findall(line)[0]
        name = {"exit": "quit"}.get(name.lower(), name.lower())
        if name in self._own:
            self._own[name](rest.strip())
            return 0
        if name not in self.summaries:
            close = get_close_matches(f"/{name}", [f"/{known}" for known in self.summaries], n=1, cutoff=0.75)
            guess = f"Did you mean {close[0]}? " if close else ""
            raise ElroyError(f"/{name} is not a command here. {guess}/help lists the commands.")
        return self._run(self._shell, [name, *_split(name, rest, self._cli.commands[name].params)])

    def _help(self, rest: str) -> None:
        """List the commands, or explain one: /help NAME."""
        name = rest.lstrip("/")
        if name in self._own:
            self._terminal.show(f"/{name}: {self.own_help[name]}")
        elif name in self.summaries:
            self._run(self._shell, [name, "--help"])
        else:
            formatter = typer.Context(self._cli).make_formatter()
            write_listing(formatter, self.summaries, prefix="/")
            self._terminal.show(formatter.getvalue())
            self._terminal.show(plain("Alt-Enter adds a line. Ctrl-C stops a reply. Ctrl-D leaves.", "dim"))

    def _new(self, rest: str) -> None:
        """Start a new conversation."""
        self._switch(Conversation(self._shell.space), "A new conversation.")

    def _private(self, rest: str) -> None:
        """Start a conversation that is neither stored nor learned from."""
        private = Conversation(self._shell.space, private=True)
        self._switch(private, "Private: what you say is not stored or learned, but /commands still save. /new ends it.")

    def _resume(self, rest: str) -> None:
        """Go on with the latest conversation, or another: /resume ID."""
        from elroy_like.chat.window import Window

        space, current = self._shell.space, self._shell.current_conversation
        wanted = rest or next((row.id for row in space.catalogue.conversations() if row.id != current.id), "")
        if not wanted:
            raise ElroyError("There is no other conversation to resume. Go on with this one.")
        if space.catalogue.resolve(wanted).path != current.path:
            resumed = conversation.resume(space, wanted)
            self._switch(resumed, f"Resumed {resumed.id}.")
        with space.catalogue.one_scan():
            latest = Window(self._shell.current_conversation).visible_messages()[-2:]
        for message in latest:
            speaker = "you" if message.role == "user" else message.role
            self._terminal.show(plain(f"{speaker}: {text.shorten(message.text, 200)}", "dim"))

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
        self._shell.current_conversation.rate("good")
        self._terminal.aside("Rated as good.")

    def _bad(self, rest: str) -> None:
        """Rate the last reply as bad. A memory that keeps appearing in bad replies comes up in /review."""
        self._shell.current_conversation.rate("bad")
        self._terminal.aside("Rated as bad. /why shows what went into it.")

    def _context(self, rest: str) -> None:
        """Show how full the model's context is, and with what."""
        from elroy_like.chat.window import Window

        with self._shell.space.catalogue.one_scan():
            parts = Window(self._shell.current_conversation).token_breakdown()
        budget = self._shell.space.models.context_tokens
        self._terminal.show(Table([(name, f"{tokens:>6,}") for name, tokens in parts.items()]))
        self._terminal.show(f"About {sum(parts.values()):,} of {budget:,} tokens. At 80% the older part is summarised.")

    def _model(self, rest: str) -> None:
        """Show or change the chat model. Type /model NAME [API_BASE], or /model embedded for the built-in one."""
        if rest:
            choose_model(self._shell, rest)
        settings = self._shell.space.settings
        address = None
        if settings.api_base:
            from elroy_like.models.hosted.addresses import api_base_of

            address = api_base_of(settings.chat_model, settings)
        self._terminal.show(settings.chat_model + (f" at {address}" if address else ""))

    def _quit(self, rest: str) -> None:
        """Leave the chat."""
        raise Leave

    def _switch(self, new: Conversation, announcement: str) -> None:
        old, self._shell.conversation, self.recalled = self._shell.current_conversation, new, ()
        old.close()
        self._terminal.aside(announcement)


def _split(name: str, rest: str, parameters: Sequence[Any]) -> list[str]:
    """Split arguments as a shell would, but keep apostrophes in words, and the text of /remember or /ask whole."""
    flags = {"--help", *(flag for parameter in parameters for flag in parameter.opts if flag.startswith("--"))}
    if name in ("remember", "ask") and flags.isdisjoint(word.partition("=")[0] for word in rest.split()):
        whole = re.fullmatch(r'"([^"]*)"', rest.strip())
        return ["--", whole[1] if whole else rest]
    try:
        return shlex.split(re.sub(r"""("[^"]*"|(?<!\w)'[^']*')|'""", lambda match: match[1] or r"\'", rest))
    except ValueError:
        raise ElroyError("A quotation mark is not closed. Close it and try again.") from None
