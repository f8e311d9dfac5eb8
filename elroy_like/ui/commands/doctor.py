"""The command that checks and repairs."""

import shutil
from typing import Annotated

import typer

from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Block, Result, plain
from elroy_like.ui.shell import Shell, Yes

_STYLES = {"problem": "red", "repaired": "green", "note": "dim"}
_MIN_COLUMNS = 40


@command()
def doctor(
    shell: Shell,
    model: Annotated[bool, typer.Option("--model", help="Also test the chat model's replies, tools and JSON.")] = False,
    yes: Yes = False,
) -> Result:
    """Check the vault and the setup, and repair what is safe to repair."""
    from elroy_like.agents import faults
    from elroy_like.maintenance import model_check
    from elroy_like.maintenance.doctor import Diagnosis, examine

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
    blocks: list[Block] = [plain(f"{each.state.capitalize()}: {each.message}", _STYLES[each.state]) for each in found]
    if problems:
        step = "Follow the advice given for each, and run doctor again."
        return Result(found, blocks, failure=f"Problems left: {problems}. {step}")
    has_repaired = any(finding.state == "repaired" for finding in found)
    return Result(found, [*blocks, "No problems are left." if has_repaired else "No problems found."])
