"""The chat without a terminal: each line of stdin is one turn of a new conversation."""

import sys
import threading
import time
from contextlib import closing, suppress

from elroy_like import config
from elroy_like.chat import compaction
from elroy_like.chat.conversation import Conversation
from elroy_like.errors import ElroyError, explain
from elroy_like.models import interface
from elroy_like.ui.repl.slash import Leave, SlashCommands
from elroy_like.ui.shell import Shell
from elroy_like.ui.views import replies

MOMENT_SECONDS = 0.5  # that a line waits for a summary which has just been asked for


def chat(shell: Shell, slash: SlashCommands) -> bool:
    """Take each line of stdin, and return whether all of them succeeded."""
    shell.conversation = Conversation(shell.space)
    succeeded = True
    with closing(_Compacting(shell)) as compacting:
        for line in filter(None, (line.removeprefix("\ufeff").strip() for line in sys.stdin)):
            compacting.make_way()
            try:
                if slash.is_command(line):
                    succeeded &= slash.run(line) == 0
                else:
                    slash.recalled = replies.take_turn(shell.terminal, shell.conversation, line).recalled
            except Leave:
                break
            except ElroyError as error:
                shell.terminal.error(explain(error))
                succeeded = False
            compacting.start()
    return succeeded


class _Compacting:
    """Summarises in a thread, so that no turn waits for it. An embedded model does so only while no line is waiting."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._interrupt = threading.Event()
        self._thread: threading.Thread | None = None
        self._started = 0.0

    def start(self) -> None:
        if not (self._thread and self._thread.is_alive()):
            self._interrupt.clear()
            self._started = time.monotonic()
            self._thread = threading.Thread(target=self._compact, args=(self._shell.conversation,), name="background")
            self._thread.start()

    def make_way(self) -> None:
        if config.is_embedded(self._shell.space.settings.fast_or_chat_model):
            self._interrupt.set()
        elif self._thread:
            self._thread.join(max(0.0, self._started + MOMENT_SECONDS - time.monotonic()))

    def close(self) -> None:
        self.make_way()
        self._interrupt.set()
        if self._thread:
            self._thread.join()

    def _compact(self, conversation: Conversation) -> None:
        interface.interrupt_event.set(self._interrupt)
        try:
            with suppress(interface.Interrupted):
                compaction.compact_if_due(conversation)
        except (ElroyError, OSError) as error:
            conversation.space.reporter.notice(explain(error))
