"""The command that forgets, and purges."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like.errors import ElroyError
from elroy_like.ui.shell import Json, Shell, Yes, shell_of

if TYPE_CHECKING:
    from elroy_like.upkeep.forgetting import Forgetting
    from elroy_like.upkeep.purging import Request

app = typer.Typer()


@app.command()
def forget(
    context: typer.Context,
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID", help="Memories, agenda items, documents, conversations or messages."),
    ] = None,
    matching: Annotated[str | None, typer.Option(metavar="TEXT", help="All that holds this text, in any case.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every note and conversation.")] = False,
    related: Annotated[bool, typer.Option("--related", help="Also the memories that it offers.")] = False,
    purge: Annotated[bool, typer.Option("--purge", help="Erase it from history too. This cannot be undone.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Forget something, with all that derives from it. `undo` brings it back, unless it is purged."""
    from elroy_like.upkeep.purging import Request

    if bool(ids) + (matching is not None) + everything != 1:
        raise typer.BadParameter("Give ids, or --matching TEXT, or --all. Put quotes around a text of several words.")
    shell = shell_of(context)
    request = Request(ids or (), matching, everything, related)
    try:
        (_purge if purge else _forget)(_Dialogue(shell, yes, as_json), request)
    except ElroyError as error:
        if str(error).startswith("Nothing has the id"):
            raise ElroyError(f'{error}. To forget by words, use --matching "TEXT".') from None
        raise


@dataclass(frozen=True)
class _Dialogue:
    shell: Shell
    yes: bool
    as_json: bool

    def show(self, lines: Sequence[str]) -> None:
        if not self.as_json:
            self.shell.terminal.say("\n".join(lines))
        elif not self.yes:
            self.shell.terminal.aside("\n".join(lines))

    def takes_related(self, plan: "Forgetting") -> bool:
        from elroy_like.upkeep.forgetting import offer

        if not plan.related:
            return False
        self.show([*offer(plan), *(["They stay. Forget them by id, or next time add --related."] * self.yes)])
        return not self.yes and self.shell.terminal.confirm("Take those too?")

    def confirm(self, question: str) -> None:
        if not self.shell.terminal.confirm(question, self.yes):
            raise ElroyError("Nothing was forgotten.")


def _forget(dialogue: _Dialogue, request: "Request") -> None:
    from elroy_like.ui import forgetting as shown
    from elroy_like.upkeep import forgetting

    space, terminal = dialogue.shell.space, dialogue.shell.terminal
    plan = forgetting.plan(space, request.ids, request.matching, request.everything)
    if not plan:
        raise ElroyError("Nothing matches, so nothing was forgotten. If it may be in git's history, add --purge.")
    plan = forgetting.with_related(space, plan) if request.related else plan
    dialogue.show(["To forget:", *forgetting.preview(plan)])
    if not request.related and dialogue.takes_related(plan):
        plan = forgetting.with_related(space, plan)
        dialogue.show(["To forget:", *forgetting.preview(plan)])
    dialogue.confirm(f"Forget {plan.summary}?")
    receipt = forgetting.apply(space, plan)
    if dialogue.as_json:
        terminal.json({"commit": receipt.commit, **shown.as_dict(plan)})
    else:
        terminal.receipt(receipt)
        terminal.say("  `undo` brings it back. It stays in git's history unless you repeat this with --purge.", "dim")


def _purge(dialogue: _Dialogue, request: "Request") -> None:
    from elroy_like.ui import forgetting as shown
    from elroy_like.upkeep import purging

    space, terminal = dialogue.shell.space, dialogue.shell.terminal
    plan = purging.plan(space, request)
    dialogue.show(shown.purge_preview(plan))
    if not request.related and dialogue.takes_related(plan.shown):
        plan = purging.plan(space, replace(request, related=True))
        dialogue.show(shown.purge_preview(plan))
    dialogue.confirm("This cannot be undone. Purge?")
    done = purging.apply(space, plan)
    if dialogue.as_json:
        unreached = [*shown.OUT_OF_REACH, *done.unreached]
        beyond = {"remotes": done.remotes, "out_of_reach": unreached, "unsearched": done.unsearched}
        terminal.json({**shown.as_dict(plan.shown), "commits": done.commits, "proof": asdict(done.proof), **beyond})
    else:
        shown.show_proof(terminal, plan, done)
    if done.proof.found:
        raise ElroyError(
            f"The text is still in {done.proof.found[0]}, which a purge does not change. "
            "Remove it there, and run the purge again."
        )
