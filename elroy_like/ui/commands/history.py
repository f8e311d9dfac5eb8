"""Commands that show where a memory came from and how notes changed, and that undo a change."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.ui.shell import ID_HELP, Json, Shell, Yes, shell_of
from elroy_like.ui.terminal import plain
from elroy_like.ui.views import differences
from elroy_like.vault import transcripts
from elroy_like.vault.ids import MessageId

if TYPE_CHECKING:
    from elroy_like.chat.memory_effects import MemoryEffects

app = typer.Typer()
_OptionalId = Annotated[str | None, typer.Argument(metavar="ID", help=ID_HELP)]
_RECENT = 20


@app.command()
def why(
    context: typer.Context,
    wanted: _OptionalId = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Answer again without each recalled memory, to see which ones mattered.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show where a memory or the last reply came from. With no id, it explains the last reply."""
    from elroy_like.history import why
    from elroy_like.ui.views import provenance

    shell = shell_of(context)
    if wanted:
        found = why.explain(shell.space, wanted)
    elif shell.conversation and shell.conversation.transcript.messages:
        found = why.of_reply(shell.space, shell.conversation.transcript)
    else:
        found = why.of_last_reply(shell.space)
    if compare:
        if not isinstance(found, why.Explanation):
            raise ElroyError("--compare is for a reply. Give a message's id, or none for the last reply.")
        comparison = _compare(shell, MessageId(found.message.id))
        if as_json:
            shell.terminal.json(asdict(found) | {"comparison": asdict(comparison)})
        else:
            provenance.show_comparison(shell.terminal, found, comparison)
    elif as_json:
        shell.terminal.json(asdict(found))
    elif isinstance(found, why.Provenance):
        provenance.show_note(shell.terminal, found, shell.space.settings.zone)
    else:
        provenance.show_reply(shell.terminal, found)


@app.command()
def history(
    context: typer.Context,
    wanted: _OptionalId = None,
    count: Annotated[int | None, typer.Option("-n", min=1, help="How many. Default: 20, or all for a note.")] = None,
    as_json: Json = False,
) -> None:
    """Show the latest changes, to all notes or to one. The newest comes first."""
    from elroy_like.history import timeline

    shell = shell_of(context)
    space, terminal = shell.space, shell.terminal
    entries = timeline.of_note(space, wanted, count) if wanted else timeline.recent(space, count or _RECENT)
    if as_json:
        terminal.json([asdict(entry) for entry in entries])
        return
    for entry in entries:
        who = "you" if entry.actor == "user" else entry.actor
        when = f"{entry.at.astimezone(space.settings.zone):%Y-%m-%d %H:%M}" if entry.at else "not committed yet"
        line = plain(f"{entry.commit or '·······'} ", "yellow") + plain(f"{when} · {who} · ", "dim")
        terminal.out.print(line + plain(text.shorten(entry.subject, 120)), soft_wrap=True)
        differences.show(terminal, entry.changes, entry.more, limit=20 if wanted else 5)
    if not entries:
        terminal.aside("No changes yet.")


@app.command()
def undo(
    context: typer.Context,
    commit: Annotated[str | None, typer.Argument(metavar="COMMIT", help="A commit that `history` lists.")] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Undo the last change to your notes, or an earlier one. Later changes are kept."""
    from elroy_like.history import undo

    shell = shell_of(context)
    terminal = shell.terminal
    undoing = undo.plan(shell.space, commit)
    if not (as_json and yes):
        with differences.on_stderr(terminal, as_json):
            terminal.say(f"To undo: {undoing.subject} ({undoing.commits[0].short})")
            differences.show(terminal, undoing.changes)
            if undoing.restored:
                terminal.say(f"  {text.counted(undoing.restored, 'item')} will no longer count as forgotten", "dim")
    if not terminal.confirm("Undo it?", yes):
        raise ElroyError("Nothing was undone.")
    receipt = undo.apply(shell.space, undoing)
    if as_json:
        undone = [commit.short for commit in undoing.commits]
        terminal.json({"commit": receipt.commit, "undone": undone, "changes": list(map(asdict, undoing.changes))})
    else:
        terminal.receipt(receipt)


def _compare(shell: Shell, message: MessageId) -> "MemoryEffects":
    from elroy_like.chat import memory_effects

    space, current = shell.space, shell.conversation
    if current and current.id == message.conversation:
        transcript = current.transcript
    else:
        transcript = transcripts.read(space.vault, space.catalogue.resolve(message.conversation).path)
    return memory_effects.compare(space, transcript, message.local, current)
