"""The chat: reading what is typed or piped, and sending it to a turn or a slash command."""

from contextlib import closing

import typer

from elroy_like.maintenance import last_run, timers
from elroy_like.ui.repl.slash import SlashCommands
from elroy_like.ui.shell import Shell


def start(shell: Shell, slash: SlashCommands) -> None:
    for _, failure in last_run.failures(shell.space.vault):
        shell.terminal.notice(failure)
    for failure in timers.stranded():
        shell.terminal.notice(failure)
    if shell.terminal.is_interactive:
        from elroy_like.ui.repl.interactive import InteractiveChat

        with closing(InteractiveChat(shell, slash)) as chat:
            chat.run()
    else:
        from elroy_like.ui.repl import piped

        if not piped.chat(shell, slash):
            raise typer.Exit(1)
