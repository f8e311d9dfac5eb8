"""The command that syncs the vault with a git remote."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Aside, Result
from elroy_like.ui.shell import Shell, Yes
from elroy_like.vault import writing

if TYPE_CHECKING:
    from elroy_like.sync.exchange import Synced

_OVERWRITE = "Replace the remote's history? What other clones pushed since your last sync stays only in them."
_ADOPT = "Replace this clone's history? Files that only this clone has are set aside, next to the vault."


@command()
def sync(
    shell: Shell,
    remote: Annotated[str | None, typer.Argument(help="A git URL, path or remote. Needed only once.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite-remote", help="After a purge here: replace the remote's history.")
    ] = False,
    adopt: Annotated[
        bool, typer.Option("--adopt-remote", help="After a purge elsewhere: replace this clone's history.")
    ] = False,
    yes: Yes = False,
) -> Result:
    """Sync the vault with other devices through a git remote. It commits your edits, pulls and pushes."""
    from elroy_like.sync import exchange

    if overwrite and adopt:
        raise typer.BadParameter("Give only one of --overwrite-remote and --adopt-remote.")
    terminal = shell.terminal
    if (overwrite or adopt) and not terminal.confirm(_OVERWRITE if overwrite else _ADOPT, yes):
        return Result(None, [Aside("Nothing was changed.")])

    def agrees_to_erase() -> bool:
        terminal.notice("What you forgot is still in git's history. It is erased there before any of that leaves.")
        return terminal.confirm("This cannot be undone. Erase it, and sync?", yes)

    after_purge: exchange.AfterPurge | None = "overwrite" if overwrite else "adopt" if adopt else None
    done = exchange.sync(shell.space, remote, after_purge, agrees_to_erase)
    left_out = [*done.left_out, *done.unchecked]
    data = {"remote": done.remote, "pulled": done.pulled, "pushed": done.pushed, "conflicts": done.conflicts}
    state = f"Synced with {done.remote}, but not all of it" if left_out else f"In sync with {done.remote}"
    return Result(
        data | {"set_aside": done.set_aside and str(done.set_aside), "left_out": left_out},
        [done.edits, f"{state}. Commits pulled: {done.pulled}, pushed: {done.pushed}."],
        list(_notices(done)),
    )


def _notices(done: "Synced") -> Iterator[str]:
    for place, cause in done.left_out.items():
        yield writing.describe_untracked(place, cause)
    for path in done.unchecked:
        yield f"{path} waits here until it is checked for passwords. That is done by: elroy-like nightly"
    for path in done.conflicts:
        step = "Settle it with: elroy-like review" if path.startswith("memories/") else "Delete what you do not want."
        yield f"Two clones disagreed, and nothing was dropped: see {path}. {step}"
    if done.set_aside:
        yield (
            f"What only this clone had is in {done.set_aside}. It may repeat what was purged, so read it, "
            "copy into the vault what you want, and delete that folder."
        )
