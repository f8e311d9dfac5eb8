"""The chat: reading what is typed or piped, and sending it to a turn or a slash command."""

import sys
from contextlib import closing

import typer

from elroy_like.chat import conversation
from elroy_like.errors import ElroyError, explain
from elroy_like.ui.repl.slash import Leave, SlashCommands
from elroy_like.ui.shell import Shell


def start(shell: Shell, slash: SlashCommands) -> None:
    if shell.terminal.is_interactive:
        from elroy_like.ui.repl.interactive import InteractiveChat

        with closing(InteractiveChat(shell, slash)) as chat:
            chat.run()
    elif not _piped(shell, slash):
        raise typer.Exit(1)


def _piped(shell: Shell, slash: SlashCommands) -> bool:
    """Take each line of stdin as one turn of a new conversation, and return whether all of them succeeded."""
    from elroy_like.chat import compaction
    from elroy_like.ui.views import replies

    shell.conversation = conversation.Conversation(shell.space)
    succeeded = True
    for line in filter(None, (line.removeprefix("\ufeff").strip() for line in sys.stdin)):
        try:
            if slash.is_command(line):
                succeeded &= slash.run(line) == 0
            else:
                compaction.compact_if_due(shell.conversation)
                slash.recalled = replies.take_turn(shell.terminal, shell.conversation, line).recalled
        except Leave:
            break
        except ElroyError as error:
            shell.terminal.error(explain(error))
            succeeded = False
    return succeeded
