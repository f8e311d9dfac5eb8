"""The chat in a terminal: the prompt, and the loop around it."""

import re
from collections.abc import Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import (
    CompleteEvent,
    Completer,
    Completion,
    PathCompleter,
    WordCompleter,
    merge_completers,
)
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.patch_stdout import patch_stdout

from elroy_like import text
from elroy_like.agenda import outlook
from elroy_like.chat import conversation
from elroy_like.errors import ElroyError, explain
from elroy_like.memory.learn import announcements
from elroy_like.ui.repl import first_run
from elroy_like.ui.repl.background import Background
from elroy_like.ui.repl.slash import Leave, SlashCommands
from elroy_like.ui.shell import Shell
from elroy_like.ui.views import reviewing


class _PathCompleter(Completer):
    """Completes a path after an @."""

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        if typed := re.search(r"(?<!\S)@((?:\\ |\S)*)$", document.text_before_cursor):
            path = Document(typed[1].replace("\\ ", " "))
            for match in PathCompleter(expanduser=True).get_completions(path, complete_event):
                name, rest = text.printable(match.display_text), text.printable(match.text).replace(" ", "\\ ")
                yield Completion(f"{rest}/" if name.endswith("/") else rest, display=name)


class InteractiveChat:
    def __init__(self, shell: Shell, slash: SlashCommands) -> None:
        self._shell = shell
        self._slash = slash
        self._terminal = shell.terminal
        self._background = Background(shell)

    def run(self) -> None:
        shell = self._shell
        first_run.offer_a_model(shell)
        shell.conversation = conversation.resume_recent(shell.space)
        hint = "/help lists the commands, and Ctrl-D leaves."
        if shell.conversation.transcript.records:
            hint = f"Resumed {shell.conversation.id}; /new starts afresh. {hint}"
        self._terminal.aside(hint)
        with shell.space.catalogue.one_scan():
            self._terminal.show(*outlook.briefing(shell.space))
            if learned := announcements.take_line(shell.space):
                self._terminal.aside(learned)
            self._terminal.show(reviewing.count_line(shell.space))
        self._background.start()
        unsent = last = ""
        while True:
            try:
                with patch_stdout(raw=True), self._background.idle():
                    line = self._prompt(last).prompt("you> ", default=unsent).strip()
            except KeyboardInterrupt:
                unsent = ""
                continue
            except EOFError:
                return
            try:
                unsent = self._handle(line)
            except Leave:
                return
            # The Up key can bring back a last line that no transcript holds. A /forget would show what it forgot.
            is_repeatable = self._slash.is_command(line) and not line.lower().startswith("/forget")
            last = line if is_repeatable or shell.current_conversation.private else ""

    def close(self) -> None:
        self._background.stop()
        if self._shell.conversation:
            self._shell.conversation.close()
            self._shell.conversation = None
            self._background.learn_after_leaving()

    def _handle(self, line: str) -> str:
        """Run a command or send a message. Returns what to put back at the prompt, so a failed line is not lost."""
        try:
            if self._slash.is_command(line):
                self._slash.run(line)
            elif line:
                from elroy_like.ui.views import replies

                current = self._shell.current_conversation
                conversation.mark_as_last(current)
                self._slash.recalled = ()
                self._slash.recalled = replies.take_turn(self._terminal, current, line).recalled
        except KeyboardInterrupt:
            self._terminal.aside("\rStopped.")
        except (ElroyError, OSError) as error:
            self._terminal.error(explain(error))
            return line if isinstance(error, OSError) else ""
        if line:
            self._terminal.show("")
        return ""

    def _prompt(self, last: str) -> PromptSession[str]:
        """Build the prompt. Its history comes from the transcripts, so holds nothing private, redacted or forgotten."""
        catalogue = self._shell.space.catalogue
        history = InMemoryHistory(
            [text.printable(line) for line in (*catalogue.latest_user_messages(200), last) if line]
        )
        keys = KeyBindings()

        @keys.add("escape", "enter")
        def add_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        helps = {f"/{name}": summary for name, summary in self._slash.summaries.items()}
        session: PromptSession[str] = PromptSession(
            history=history,
            key_bindings=keys,
            rprompt=lambda: [("fg:ansibrightblack", self._terminal.activity)],
            refresh_interval=0.5,
            completer=merge_completers([WordCompleter(list(helps), meta_dict=helps, sentence=True), _PathCompleter()]),
            complete_while_typing=Condition(lambda: bool(re.search(r"^/|(?<!\S)@\S*$", session.default_buffer.text))),
        )
        session.default_buffer.on_text_changed += lambda buffer: self._background.note_typing()
        return session
