"""The command that settles the memories that need the user's decision."""

from functools import partial
from typing import Annotated

import typer

from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Aside, Result
from elroy_like.ui.shell import Shell

_Ids = list[str] | None


@command()
def review(
    shell: Shell,
    accept: Annotated[_Ids, typer.Option(metavar="ID", help="Accept this memory. Repeatable.")] = None,
    reject: Annotated[_Ids, typer.Option(metavar="ID", help="Reject this memory. Repeatable.")] = None,
    keep_both: Annotated[_Ids, typer.Option(metavar="ID", help="Accept it, and keep the old one. Repeatable.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept them all.")] = False,
) -> Result:
    """Accept, edit or reject memories that need your decision."""
    from elroy_like.maintenance import review_queue
    from elroy_like.ui.views import reviewing

    space, terminal = shell.space, shell.terminal
    decisions = ((review_queue.reject, reject), (review_queue.keep_both, keep_both), (review_queue.accept, accept))
    for settle, ids in decisions:
        for wanted in ids or ():
            note = space.catalogue.resolve_note(wanted, "memory")
            terminal.show(settle(space, review_queue.entry_for(space, note.id)))
    for listed in review_queue.waiting(space) if yes else ():
        if entry := review_queue.still_waits(space, listed):
            terminal.show(review_queue.accept(space, entry))
    waiting = review_queue.waiting(space)
    data = (reviewing.as_dict(space, entry) for entry in waiting)
    if terminal.as_json or accept or reject or keep_both or yes:
        return Result(data)
    if not waiting:
        return Result(data, [Aside("Nothing waits for review.")])
    if terminal.is_interactive:
        return Result(data, afterwards=partial(reviewing.go_through, shell, waiting))
    step = Aside("Settle one with: elroy-like review --accept ID, --keep-both ID or --reject ID")
    return Result(data, [*(block for entry in waiting for block in reviewing.card(space, entry, entry.note.id)), step])
