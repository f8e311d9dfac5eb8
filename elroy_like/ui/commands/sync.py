"""The command that syncs the vault with a git remote."""

from typing import Annotated

import typer

from elroy_like.ui.shell import Json, Yes, shell_of

app = typer.Typer()
_OVERWRITE = "Replace the remote's history? What other clones pushed since your last sync stays only in them."
_ADOPT = "Replace this clone's history? Files that only this clone has are set aside, next to the vault."


@app.command()
def sync(
    context: typer.Context,
    remote: Annotated[str | None, typer.Argument(help="A git URL, path or remote. Needed only once.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite-remote", help="After a purge here: replace the remote's history.")
    ] = False,
    adopt: Annotated[
        bool, typer.Option("--adopt-remote", help="After a purge elsewhere: replace this clone's history.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Sync the vault with other devices through a git remote. It commits your edits, pulls and pushes."""
    from elroy_like.sync import exchange
    from elroy_like.vault import writing

    if overwrite and adopt:
        raise typer.BadParameter("Give only one of --overwrite-remote and --adopt-remote.")
    shell = shell_of(context)
    terminal = shell.terminal
    if (overwrite or adopt) and not terminal.confirm(_OVERWRITE if overwrite else _ADOPT, yes):
        terminal.aside("Nothing was changed.")
        return

    def agrees_to_erase() -> bool:
        terminal.notice("What you forgot is still in git's history. It is erased there before any of that leaves.")
        return terminal.confirm("This cannot be undone. Erase it, and sync?", yes)

    after_purge: exchange.AfterPurge | None = "overwrite" if overwrite else "adopt" if adopt else None
    done = exchange.sync(shell.space, remote, after_purge, agrees_to_erase)
    if as_json:
        counts = {"remote": done.remote, "pulled": done.pulled, "pushed": done.pushed}
        left = {"set_aside": done.set_aside and str(done.set_aside), "left_out": [*done.left_out, *done.unchecked]}
        terminal.json(counts | {"conflicts": done.conflicts} | left)
    else:
        if done.edits:
            terminal.receipt(done.edits)
        state = (
            f"Synced with {done.remote}, but not all of it"
            if done.left_out or done.unchecked
            else f"In sync with {done.remote}"
        )
        terminal.say(f"{state}. Commits pulled: {done.pulled}, pushed: {done.pushed}.")
    for place, cause in done.left_out.items():
        terminal.notice(writing.describe_untracked(place, cause))
    for path in done.unchecked:
        terminal.notice(f"{path} waits here until it is checked for passwords. That is done by: elroy-like nightly")
    for path in done.conflicts:
        step = "Settle it with: elroy-like review" if path.startswith("memories/") else "Delete what you do not want."
        terminal.notice(f"Two clones disagreed, and nothing was dropped: see {path}. {step}")
    if done.set_aside:
        terminal.notice(
            f"What only this clone had is in {done.set_aside}. It may repeat what was purged, so read it, "
            "copy into the vault what you want, and delete that folder."
        )
