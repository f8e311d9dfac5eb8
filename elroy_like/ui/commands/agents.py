"""Commands that share the memory with other assistants."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from elroy_like import config, text
from elroy_like.errors import ElroyError, explain
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Result, plain
from elroy_like.ui.shell import Shell, Yes
from elroy_like.workspace import require_vault

_RecallOnly = Annotated[bool, typer.Option("--recall-only", help="Give the agent memories, and store nothing.")]
_All = Annotated[bool, typer.Option("--all", help="Let it see everything, not only its project and shared notes.")]
_SEES_PROJECT = (
    "The agent, and so its provider, will get the notes and conversations of the project that it works in, and the"
    " notes that you mark as shared. It will not get your profile, your agenda, your chats or other projects."
)
_SEES_ALL = (
    "The agent, and so its provider, can get anything in your vault: your profile, your agenda, your chats and all"
    " projects."
)
_STORED = (
    "Your prompts and its final replies will be stored in {vault}, and learned from by the nightly run. Keys, passwords"
    " and what you put off the record are taken out. The files that it reads and the commands that it runs are not"
    " stored. To store nothing of a folder, add: --leave-out FOLDER"
)


class Program(StrEnum):
    claude_code = "claude-code"
    codex = "codex"


@command()
def mcp(shell: Shell, sees_all: _All = False) -> None:
    """Serve your memory to another assistant over MCP. That assistant runs this, and talks on stdin and stdout."""
    if shell.conversation:
        raise ElroyError("An MCP client starts that by itself. Give it the command: elroy-like mcp")
    from elroy_like.agents import mcp_server

    mcp_server.build(shell.space, os.getcwd(), sees_all).run("stdio")


@command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook(shell: Shell, recall_only: _RecallOnly = False, sees_all: _All = False) -> None:
    """Answer a coding agent's hook, which `connect` sets up. It reads a JSON event on stdin, and always exits 0."""
    from elroy_like.agents.hook import flags_for
    from elroy_like.ui import hook as command

    command.run(flags_for(recall_only, sees_all), shell.vault)


@command()
def connect(
    shell: Shell,
    program: Annotated[Program, typer.Argument(help="The coding agent.")],
    remove: Annotated[bool, typer.Option("--remove", help="Disconnect: take the hooks out again.")] = False,
    recall_only: _RecallOnly = False,
    sees_all: _All = False,
    leave_out: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="Store nothing that any agent is told there. Repeatable."),
    ] = None,
    yes: Yes = False,
) -> Result:
    """Share your memory with Claude Code or Codex. This adds hooks to its settings, which recall and remember."""
    from elroy_like.agents import connect as settings

    terminal, vault = shell.terminal, config.load(vault=shell.vault).vault
    if not remove:
        require_vault(config.load(vault=vault))
    plan = settings.plan_removal(program) if remove else settings.plan_adding(program, vault, recall_only, sees_all)
    for place in settings.leave_out(leave_out) if leave_out else ():
        terminal.show(plain(f"✓ From now on, nothing that is said to an agent in {place} is stored.", "green"))
    data = {"settings": str(plan.place), "connected": not remove, "changed": plan.after != plan.before}
    if plan.after == plan.before:
        return Result(
            data, [f"{plan.place} has {'no elroy-like hooks' if remove else 'these hooks already'}. They stay."]
        )
    if remove:
        terminal.show(f"The elroy-like hooks will be taken out of {plan.place}. What was stored stays in the vault.")
    else:
        terminal.show(
            f"In {plan.place}, {', '.join(plan.events)} will each run:\n  {plan.command}",
            "Everything else in that file stays.\n",
            _SEES_ALL if sees_all else _SEES_PROJECT,
            "Nothing will be stored." if recall_only else _STORED.format(vault=vault),
        )
    if not terminal.confirm("Go ahead?", yes):
        raise ElroyError("Nothing was changed.")
    settings.apply(plan)
    if remove:
        return Result(data, [plain("✓ Disconnected, from the agent's next start.", "green")])
    try:
        settings.prepare_for_hooks(shell.space)
    except ElroyError as error:
        terminal.notice(f"The hooks cannot search until you have run: elroy-like reindex. {explain(error)}")
    else:
        if not sees_all:
            _offer_to_share(shell, may_ask=terminal.is_interactive and not yes)
    trust = " Codex will ask you to trust the new hooks." if program is Program.codex else ""
    return Result(data, [plain(f"✓ Connected, from the agent's next start.{trust}", "green")])


def _offer_to_share(shell: Shell, may_ask: bool) -> None:
    """Offer each note on how the user works. `--yes` shares none, since nobody would have read them."""
    from elroy_like.agents import connect

    terminal, notes = shell.terminal, connect.likely_notes(shell.space)
    if notes:
        terminal.show("\nThese private notes seem to say how you like to work. Every agent gets those that you share.")
    for note in notes:
        words = f"“{text.shorten(note.body, 600)}” ({note.id})"
        if not may_ask:
            terminal.show(f"  {words}")
        elif terminal.confirm(f"{words} Share it?", False):
            terminal.show(connect.share(shell.space, note))
    if notes and not may_ask:
        terminal.show("To share one, add `shared: true` to its header: elroy-like edit ID")
