"""The `elroy-like` command: its options, its one exit point, and the commands that `commands/` holds."""

import copy
import gc
import importlib
import io
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from elroy_like import debugging, environment
from elroy_like.errors import ElroyError, explain
from elroy_like.ui import commands
from elroy_like.ui.command_groups import GroupedCommands, app
from elroy_like.ui.shell import Shell, shell_of


def _use_vault(context: typer.Context, value: Path | None) -> None:
    shell = shell_of(context)
    if value and shell.conversation:
        raise ElroyError("A chat stays in its vault. Leave it to use --vault.")
    shell.vault = value or shell.vault


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    vault: Annotated[Path | None, typer.Option(help="The folder of your notes.", callback=_use_vault)] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Print tracebacks, requests and timings on stderr.")] = False,
) -> None:
    """An assistant whose memory you can read, edit, diff and revert. With no command, it opens the chat.

    Your notes and conversations are files in one folder, the vault. For a command's flags: elroy-like COMMAND --help
    """
    shell = shell_of(context)
    if debug:
        debugging.switch_on()
        debugging.note(f"Starting {context.invoked_subcommand or 'the chat'}. {_versions()}")
    if version:
        from importlib.metadata import version as version_of

        shell.terminal.show(f"elroy-like {version_of('elroy-like')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        _chat(shell)


def _chat(shell: Shell) -> None:
    from elroy_like.maintenance import last_run, timers
    from elroy_like.ui.repl.slash import SlashCommands

    slash = SlashCommands(shell, command_group(), run)
    for failure in (*(cause for _, cause in last_run.failures(shell.space.vault)), *timers.stranded()):
        shell.terminal.notice(failure)
    if shell.terminal.is_interactive:
        from elroy_like.ui.repl.interactive import InteractiveChat

        with closing(InteractiveChat(shell, slash)) as chat:
            chat.run()
    else:
        from elroy_like.ui.repl import piped

        if not piped.chat(shell, slash):
            raise typer.Exit(1)


def _versions() -> str:
    import platform
    from importlib.metadata import version

    return f"This is elroy-like {version('elroy-like')}, on Python {platform.python_version()}, {platform.platform()}."


@cache
def command_group() -> GroupedCommands:
    """Gather the commands of every module in `commands/`. Each takes `--vault` after its name too."""
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    group = typer.main.get_command(app)
    assert isinstance(group, GroupedCommands)
    vault = copy.copy(next(parameter for parameter in group.params if parameter.name == "vault"))
    vault.expose_value = False
    for subcommand in group.commands.values():
        subcommand.params.append(vault)
    return group


def run(shell: Shell, arguments: Sequence[str]) -> int:
    """Run one command, from the command line or after a slash, and return its exit status."""
    try:
        if shell.conversation:  # There, help and errors spell the command with its slash.
            command_group().commands[arguments[0]].main(list(arguments[1:]), prog_name=f"/{arguments[0]}", obj=shell)
        else:
            command_group().main(list(arguments), prog_name="elroy-like", obj=shell)
    except Terminated:
        raise
    except SystemExit as ending:
        return int(ending.code or 0)
    except (ElroyError, OSError) as error:
        debugging.trace(error)
        shell.terminal.error(explain(error))
        return 1
    finally:
        debugging.note("The command has ended.")
    return 0


class Terminated(SystemExit):
    """Raised on SIGTERM or SIGHUP to unwind the stack, so that the conversation is committed."""


def main() -> None:
    environment.prepare()
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _terminate)
    shell = Shell()
    try:
        status = run(shell, sys.argv[1:])
    except Terminated as signalled:
        status = int(signalled.code or 0)
    except Exception as error:
        debugging.trace(error)
        step = "Report it with the lines above." if debugging.is_on() else "To report it, run elroy-like --debug …"
        shell.terminal.error(f"elroy-like met a fault of its own ({type(error).__name__}). {step}")
        status = 1
    try:
        shell.close()
    except (ElroyError, OSError) as error:
        shell.terminal.error(explain(error))
    if any(thread.name in ("background", "watcher") for thread in threading.enumerate()):
        # Leaving never waits for background work, and a normal exit can crash a thread that is inside a model.
        sys.stdout.flush()
        os._exit(status)
    gc.freeze()  # Collecting garbage on the way out would only take time.
    sys.exit(status)


def _terminate(number: int, frame: object) -> None:
    raise Terminated(128 + number)
