"""Commands that tidy the vault, by hand or on a timer."""

import difflib
from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like import config
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Aside, Block, Result, Table, plain
from elroy_like.ui.shell import Shell, Yes
from elroy_like.vault import notes
from elroy_like.vault.changes import Change

if TYPE_CHECKING:
    from elroy_like.maintenance.nightly import Digest

_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


class Action(StrEnum):
    install = "install"
    show = "show"
    remove = "remove"


@command()
def nightly(
    shell: Shell,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    relearn: Annotated[bool, typer.Option("--relearn", help="Learn from the old conversations again too.")] = False,
    yes: Yes = False,
) -> Result:
    """Do the nightly tidying now. It learns from new conversations, merges duplicates and archives what expired."""
    from elroy_like.maintenance import nightly as night

    if relearn and not _agrees_to_relearn(shell, yes):
        raise typer.Exit
    digest = night.run(shell.space, dry_run, relearn=relearn)
    listed = (
        {"kind": step.kind, "subject": step.change.subject, "commit": step.receipt and step.receipt.commit}
        | {"paths": [edit.path for edit in step.change.edits]}
        | ({"diff": "\n".join(_diff(shell, step.change))} if dry_run else {})
        for step in digest.steps
    )
    rest = {"summarised": digest.summarised, "waiting": digest.waiting, "problems": digest.problems}
    data = {"dry_run": dry_run, "changes": listed, **rest}
    return Result(data, _report(shell, digest), failure="" if digest.has_failed else None)


@command()
def watch(shell: Shell) -> None:
    """Keep running, to announce reminders, index edits and tidy. Ctrl-C stops it."""
    from elroy_like.ui import watching

    watching.watch(shell)


@command()
def schedule(
    shell: Shell,
    action: Annotated[Action | None, typer.Argument(help="Default: show, or offer to install.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When the nightly run starts. Default: 03:30.")] = None,
    yes: Yes = False,
) -> Result:
    """Set up system timers for the nightly run and for reminders. It also shows or removes them."""
    from elroy_like.maintenance import timers
    from elroy_like.times import moments

    terminal = shell.terminal
    settings = config.load(vault=shell.vault)  # the timers of a vault that is gone can still be removed
    start = moments.read_time_of_day(at) if at else timers.NIGHTLY_AT
    if action == Action.remove:
        return Result([], ["Removed the timers." if timers.remove(settings.vault) else "No timers were installed."])
    found = timers.installed(settings.vault)
    if action is None and (at or not found):
        question = f"Install timers for the nightly run, daily at {start:%H:%M}, and for reminders?"
        if at or yes or (terminal.is_interactive and not terminal.as_json and terminal.confirm(question)):
            action = Action.install
    if action == Action.install:
        found = timers.install(shell.space.vault.root, start)
        if not settings.fast_or_chat_model.startswith(("local/", "ollama")):
            terminal.notice("No key is written into a timer. If your model needs one, see docs/nightly.md, Timers.")
    table = Table([(timer.job, timer.when, f"{timer.scheduler}: {timer.name}") for timer in found], dim=(2,))
    return Result(
        found, [table if found else "No timers are installed. Install them with: elroy-like schedule install"]
    )


def _agrees_to_relearn(shell: Shell, yes: bool) -> bool:
    from elroy_like.memory.learn import run

    space = shell.space
    messages, calls = run.estimate(space, run.learned_from(space), rereads=True)
    model = space.settings.fast_or_chat_model
    hint = " On two cores that is about ten seconds a message." if config.is_embedded(model) else ""
    shell.terminal.aside(f"Reading {messages:,} of your messages again takes about {calls:,} calls to {model}.{hint}")
    return not messages or shell.terminal.confirm("Go ahead?", yes)


def _report(shell: Shell, digest: "Digest") -> Iterator[Block]:
    yield from (digest.edits, *digest.followed)
    for step in digest.steps:
        if step.receipt:
            yield step.receipt
        else:
            yield plain(step.change.subject, "bold")
            yield from (plain(line, _DIFF_STYLES.get(line[:1], "")) for line in _diff(shell, step.change))
            yield ""
    yield digest.line
    if (digest.counts["review"] or digest.asked) and not digest.dry_run:
        yield Aside("Some memories need your decision. See them with: elroy-like review")


def _diff(shell: Shell, change: Change) -> Iterator[str]:
    for edit in (edit for edit in change.edits if edit.path.lower().endswith(".md")):
        place = shell.space.vault.root / edit.path
        old = notes.as_text(place.read_bytes()) if edit.expected and place.exists() else ""
        new = notes.as_text(edit.content or b"")
        names = (f"a/{edit.path}" if edit.expected else "/dev/null", f"b/{edit.path}" if edit.content else "/dev/null")
        yield from difflib.unified_diff(old.splitlines(), new.splitlines(), *names, lineterm="")
