"""Commands that show where a memory came from and how notes changed, and that undo a change."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Result, plain
from elroy_like.ui.shell import ID_HELP, Shell, Yes
from elroy_like.ui.views import provenance
from elroy_like.vault import transcripts
from elroy_like.vault.ids import MessageId

if TYPE_CHECKING:
    from elroy_like.chat.memory_effects import MemoryEffects

_OptionalId = Annotated[str | None, typer.Argument(metavar="ID", help=ID_HELP)]
_RECENT = 20


@command()
def why(
    shell: Shell,
    wanted: _OptionalId = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Answer again without each recalled memory, to see which ones mattered.")
    ] = False,
) -> Result:
    """Show where a memory or the last reply came from. With no id, it explains the last reply."""
    from elroy_like.history import why
    from elroy_like.ui.views import provenance

    if wanted:
        found = why.explain(shell.space, wanted)
    elif shell.conversation and shell.conversation.transcript.messages:
        found = why.of_reply(shell.space, shell.conversation.transcript)
    else:
        found = why.of_last_reply(shell.space)
    if isinstance(found, why.Provenance):
        if compare:
            raise ElroyError("--compare is for a reply. Give a message's id, or none for the last reply.")
        return Result(found, provenance.of_note(found, shell.space.settings.zone))
    if compare:
        comparison = _compare(shell, MessageId(found.message.id))
        return Result(asdict(found) | {"comparison": comparison}, provenance.of_comparison(found, comparison))
    return Result(found, provenance.of_reply(found))


@command()
def history(
    shell: Shell,
    wanted: _OptionalId = None,
    count: Annotated[int | None, typer.Option("-n", min=1, help="How many. Default: 20, or all for a note.")] = None,
) -> Result:
    """Show the latest changes, to all notes or to one. The newest comes first."""
    from elroy_like.history import timeline

    space = shell.space
    entries = timeline.of_note(space, wanted, count) if wanted else timeline.recent(space, count or _RECENT)
    return Result(entries, provenance.of_timeline(entries, space.settings.zone, limit=20 if wanted else 5))


@command()
def undo(
    shell: Shell,
    commit: Annotated[str | None, typer.Argument(metavar="COMMIT", help="A commit that `history` lists.")] = None,
    yes: Yes = False,
) -> Result:
    """Undo the last change to your notes, or an earlier one. Later changes are kept."""
    from elroy_like.history import undo

    terminal = shell.terminal
    undoing = undo.plan(shell.space, commit)
    if not (terminal.as_json and yes):
        terminal.show(
            f"To undo: {undoing.subject} ({undoing.commits[0].short})", *provenance.of_changes(undoing.changes)
        )
        if undoing.restored:
            terminal.show(plain(f"  {text.counted(undoing.restored, 'item')} will no longer count as forgotten", "dim"))
    if not terminal.confirm("Undo it?", yes):
        raise ElroyError("Nothing was undone.")
    receipt = undo.apply(shell.space, undoing)
    undone = [commit.short for commit in undoing.commits]
    return Result({"commit": receipt.commit, "undone": undone, "changes": undoing.changes}, [receipt])


def _compare(shell: Shell, message: MessageId) -> "MemoryEffects":
    from elroy_like.chat import memory_effects

    space, current = shell.space, shell.conversation
    if current and current.id == message.conversation:
        transcript = current.transcript
    else:
        transcript = transcripts.read(space.vault, space.catalogue.resolve(message.conversation).path)
    return memory_effects.compare(space, transcript, message.local, current)
