"""The command that checks and repairs."""

import shutil
from dataclasses import asdict
from typing import Annotated

import typer

from elroy_like.errors import ElroyError
from elroy_like.ui.shell import Json, Yes, shell_of

app = typer.Typer()
_STYLES = {"problem": "red", "repaired": "green", "note": "dim"}
_MIN_COLUMNS = 40


@app.command()
def doctor(
    context: typer.Context,
    model: Annotated[bool, typer.Option("--model", help="Also test the chat model's replies, tools and JSON.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Check the vault and the setup, and repair what is safe to repair."""
    from elroy_like.agents import faults
    from elroy_like.maintenance import model_check
    from elroy_like.maintenance.doctor import Diagnosis, examine

    shell = shell_of(context)
    terminal = shell.terminal
    found = examine(shell.vault, lambda question: yes or (terminal.is_interactive and terminal.confirm(question)))
    found += [Diagnosis("hook", "note", line) for line in faults.recent()]
    if model:
        found += model_check.examine(shell.space)
    if terminal.out.is_dumb_terminal:
        found.append(Diagnosis("terminal", "note", "TERM is dumb, so the chat has no colour, completion or redrawing."))
    if terminal.out.is_terminal and (width := shutil.get_terminal_size().columns) < _MIN_COLUMNS:
        found.append(Diagnosis("terminal", "note", f"The terminal is narrow: {width} columns. Lines wrap."))
    problems = sum(finding.state == "problem" for finding in found)
    if as_json:
        terminal.json([asdict(finding) for finding in found])
    else:
        for finding in found:
            terminal.say(f"{finding.state.capitalize()}: {finding.message}", _STYLES[finding.state])
        if not problems:
            has_repaired = any(finding.state == "repaired" for finding in found)
            terminal.say("No problems are left." if has_repaired else "No problems found.")
    if problems:
        raise ElroyError(f"Problems left: {problems}. Follow the advice given for each, and run doctor again.")
