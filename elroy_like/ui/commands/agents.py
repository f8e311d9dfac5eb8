"""Commands that share the memory with other assistants."""

from enum import StrEnum
from typing import Annotated

import typer

from elroy_like import config
from elroy_like.errors import ElroyError, explain
from elroy_like.ui.shell import Shell, Yes, shell_of

app = typer.Typer()
_RecallOnly = Annotated[bool, typer.Option("--recall-only", help="Give the agent memories, and store nothing.")]


class Program(StrEnum):
    claude_code = "claude-code"
    codex = "codex"


@app.command()
def mcp(context: typer.Context) -> None:
    """Serve your memory to another assistant over MCP. That assistant runs this, and talks on stdin and stdout."""
    shell = shell_of(context)
    if shell.conversation:
        raise ElroyError("An MCP client starts that by itself. Give it the command: elroy-like mcp")
    from elroy_like.agents import mcp_server

    mcp_server.build(shell.space).run("stdio")


@app.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook(context: typer.Context, recall_only: _RecallOnly = False) -> None:
    """Answer a coding agent's hook, which `connect` sets up. It reads a JSON event on stdin, and always exits 0."""
    from elroy_like.ui import hook as command

    command.run(["--recall-only"] if recall_only else [], shell_of(context).vault)


@app.command()
def connect(
    context: typer.Context,
    program: Annotated[Program, typer.Argument(help="The coding agent.")],
    remove: Annotated[bool, typer.Option("--remove", help="Disconnect: take the hooks out again.")] = False,
    recall_only: _RecallOnly = False,
    yes: Yes = False,
) -> None:
    """Share your memory with Claude Code or Codex. This adds hooks to its settings, which recall and remember."""
    from elroy_like.agents import connect as settings

    shell = shell_of(context)
    terminal, vault = shell.terminal, config.load(vault=shell.vault).vault
    plan = settings.plan_removal(program) if remove else settings.plan_adding(program, vault, recall_only)
    if plan.after == plan.before:
        terminal.say(f"{plan.place} has {'no elroy-like hooks' if remove else 'these hooks already'}. Nothing changes.")
        return
    if remove:
        terminal.say(f"The elroy-like hooks will be taken out of {plan.place}. What was stored stays in the vault.")
    else:
        terminal.say(f"In {plan.place}, {', '.join(plan.events)} will each run:\n  {plan.command}")
        terminal.say("Everything else in that file stays.\n")
        terminal.say("The agent, and so its provider, will get your profile, due reminders and relevant memories.")
        terminal.say(
            "Nothing will be stored."
            if recall_only
            else f"Your prompts and its final replies will be stored in {vault}, without keys and card numbers, and"
            " learned from by the nightly run. The files that it reads and the commands that it runs will not."
        )
    if not terminal.confirm("Go ahead?", yes):
        raise ElroyError("Nothing was changed.")
    settings.apply(plan)
    if remove:
        terminal.say("✓ Disconnected, from the agent's next start.", "green")
        return
    _prepare_the_index(shell)
    trust = " Codex will ask you to trust the new hooks." if program is Program.codex else ""
    terminal.say(f"✓ Connected, from the agent's next start.{trust}", "green")


def _prepare_the_index(shell: Shell) -> None:
    """Download the search models and index the vault now, since a hook has no time to."""
    try:
        shell.space.vectors.refresh()
        _ = shell.space.models.embedder, shell.space.models.reranker
    except ElroyError as error:
        shell.terminal.notice(f"The hooks cannot search until you have run: elroy-like reindex. {explain(error)}")
