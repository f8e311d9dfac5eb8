"""The chat: reading what is typed or piped, and sending it to a turn or a slash command."""

import sys
from collections.abc import Callable, Sequence
from contextlib import closing

import typer
from typer.core import TyperGroup

from elroy_like.chat import conversation
from elroy_like.errors import ElroyError, explain
from elroy_like.ui.repl.slash import Leave, Slash
from elroy_like.ui.shell import Shell

Run = Callable[[Shell, Sequence[str]], int]


def start(shell: Shell, commands: TyperGroup, run: Run) -> None:
    slash = Slash(shell, commands, run)
    if shell.terminal.is_interactive:
        from elroy_like.ui.repl.interactive import Interactive

        with closing(Interactive(shell, slash)) as chat:
            chat.run()
    elif not _piped(shell, slash):
        raise typer.Exit(1)


def _piped(shell: Shell, slash: Slash) -> bool:
    """Each line is one turn of one new conversation. Says whether all of them succeeded."""
    from elroy_like.chat import compaction
    from elroy_like.ui.views import replies

    shell.conversation = conversation.Conversation(shell.space)
    succeeded = True
    for line in filter(None, (line.removeprefix("\ufeff").strip() for line in sys.stdin)):
        try:
            if slash.is_command(line):
                succeeded &= slash.run(line) == 0
            else:
                compaction.tidy(shell.conversation)
                slash.recalled = replies.take_turn(shell.terminal, shell.conversation, line).recalled
        except Leave:
            break
        except ElroyError as error:
            shell.terminal.error(explain(error))
            succeeded = False
    return succeeded
