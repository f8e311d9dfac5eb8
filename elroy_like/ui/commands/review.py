"""Commands that settle the memories that need the user's decision, and that learn from conversations."""

from typing import Annotated

import typer

from elroy_like.ui.shell import Json, shell_of

app = typer.Typer()
_Ids = list[str] | None


@app.command()
def review(
    context: typer.Context,
    accept: Annotated[_Ids, typer.Option(metavar="ID", help="Accept this memory. Repeatable.")] = None,
    reject: Annotated[_Ids, typer.Option(metavar="ID", help="Reject this memory. Repeatable.")] = None,
    keep_both: Annotated[_Ids, typer.Option(metavar="ID", help="Accept it, and keep the old one. Repeatable.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept them all.")] = False,
    as_json: Json = False,
) -> None:
    """Accept, edit or reject memories that need your decision."""
    from elroy_like.maintenance import review_queue
    from elroy_like.ui.views import reviewing

    shell = shell_of(context)
    space, terminal = shell.space, shell.terminal
    decisions = ((review_queue.reject, reject), (review_queue.keep_both, keep_both), (review_queue.accept, accept))
    for settle, ids in decisions:
        for wanted in ids or ():
            note = space.catalogue.resolve_note(wanted, "memory")
            terminal.receipt(settle(space, review_queue.entry_for(space, note.id)), as_json)
    for listed in review_queue.waiting(space) if yes else ():
        if entry := review_queue.still_waits(space, listed):
            terminal.receipt(review_queue.accept(space, entry), as_json)
    waiting = review_queue.waiting(space)
    if as_json:
        terminal.json([reviewing.as_dict(space, entry) for entry in waiting])
    elif accept or reject or keep_both or yes:
        return
    elif not waiting:
        terminal.aside("Nothing waits for review.")
    elif terminal.is_interactive:
        reviewing.go_through(shell, waiting)
    else:
        for entry in waiting:
            reviewing.show(shell, entry, entry.note.id)
        terminal.aside("Settle one with: elroy-like review --accept ID, --keep-both ID or --reject ID")


@app.command(hidden=True)
def learn(context: typer.Context) -> None:
    """Learn from the conversations that are new. The chat starts it when it ends."""
    from elroy_like.memory.learn import run

    shell = shell_of(context)
    space = shell.space
    with space.vault.lock("learn"):  # several chats may end at once, and each would load a model
        learned = run.learn(space)
    for receipt in learned.receipts:
        shell.terminal.receipt(receipt)
    if learned.failure:
        raise typer.Exit(1)
