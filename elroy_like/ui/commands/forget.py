"""The command that forgets, and purges."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like.errors import ElroyError, UnknownIdError
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Result, plain
from elroy_like.ui.shell import Shell, Yes

if TYPE_CHECKING:
    from elroy_like.forget.plan import ForgetRequest, Removals


@command()
def forget(
    shell: Shell,
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID", help="Notes, entries of the journal, conversations or messages."),
    ] = None,
    matching: Annotated[str | None, typer.Option(metavar="TEXT", help="Whatever has these words, in any case.")] = None,
    inside_words: Annotated[
        bool, typer.Option("--inside-words", help="Let --matching match within words too.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="Forget every note and conversation.")] = False,
    related: Annotated[
        bool, typer.Option("--related", help="Also similar memories, and those of the same messages.")
    ] = False,
    purge: Annotated[bool, typer.Option("--purge", help="Erase it from git too. This cannot be undone.")] = False,
    yes: Yes = False,
) -> Result:
    """Forget something, and all that was derived from it. `undo` brings it back, unless it is purged."""
    from elroy_like.forget import off_the_record
    from elroy_like.forget.plan import ForgetRequest, PlanGrewError

    if [bool(ids), matching is not None, everything].count(True) != 1:
        raise typer.BadParameter("Give ids, or --matching TEXT, or --all. Put quotes around a text of several words.")
    request = ForgetRequest(ids or (), matching, everything, related, inside_words)
    off_the_record.check_all(shell.space)  # For `undo` a conversation is committed first, with all that it holds.
    carry_out = _purge if purge else _forget
    while True:
        try:
            # Where nobody is asked, the lock keeps the plan from growing.
            with shell.space.vault.lock() if yes else nullcontext():
                return carry_out(_Dialogue(shell, yes), request)
        except PlanGrewError as error:
            shell.terminal.notice(str(error))
        except UnknownIdError as error:
            raise ElroyError(f'{error}. To forget by words, use --matching "TEXT".') from None


@dataclass(frozen=True)
class _Dialogue:
    """Shows previews and asks questions, as far as `--yes` and `--json` allow."""

    shell: Shell
    yes: bool

    def show(self, lines: Sequence[str]) -> None:
        if not (self.shell.terminal.as_json and self.yes):
            self.shell.terminal.show("\n".join(lines))

    def takes_related(self, removals: "Removals") -> bool:
        from elroy_like.forget import preview

        if not removals.related:
            return False
        self.show(preview.offer(removals))
        if self.yes:
            self.show(["They stay. Forget them by id, or next time add --related."])
        return not self.yes and self.shell.terminal.confirm("Forget those too?")

    def confirm(self, question: str) -> None:
        if not self.shell.terminal.confirm(question, self.yes):
            raise ElroyError("Nothing was forgotten.")


def _forget(dialogue: _Dialogue, request: "ForgetRequest") -> Result:
    from elroy_like.forget import plan as forgetting
    from elroy_like.forget import preview
    from elroy_like.ui.views import forgetting as view

    space = dialogue.shell.space
    plan = forgetting.for_request(space, request)
    if not plan.removals:
        raise ElroyError("Nothing matches, so nothing was forgotten. If it may be in git's history, add --purge.")
    dialogue.show(["To forget:", *preview.lines(plan.removals)])
    if not request.related and dialogue.takes_related(plan.removals):
        plan = forgetting.with_related(space, plan)
        dialogue.show(["To forget:", *preview.lines(plan.removals)])
    dialogue.confirm(f"Forget {plan.removals.summary}?")
    receipt = forgetting.apply(space, plan)
    step = plain("  `undo` brings it back. It stays in git's history unless you repeat this with --purge.", "dim")
    return Result({"commit": receipt.commit, **view.as_dict(plan.removals)}, [receipt, step])


def _purge(dialogue: _Dialogue, request: "ForgetRequest") -> Result:
    from elroy_like.forget.purge import apply, plan
    from elroy_like.ui.views import forgetting as view

    space = dialogue.shell.space
    purge = plan.make(space, request)
    dialogue.show(view.purge_preview(purge))
    if not request.related and dialogue.takes_related(purge.removals):
        purge = plan.make(space, replace(request, related=True))
        dialogue.show(view.purge_preview(purge))
    dialogue.confirm("This cannot be undone. Purge?")
    return view.purged(purge, apply.apply(space, purge))
