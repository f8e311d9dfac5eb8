"""Commands that bring data in, take it out, and exchange it with a git remote."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from elroy_like import text
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Aside, Block, Result, listing, plain
from elroy_like.ui.shell import Shell, Yes
from elroy_like.vault import writing

if TYPE_CHECKING:
    from elroy_like.sources.storing import Summary
    from elroy_like.sync.exchange import Synced


_OVERWRITE = "Replace the remote's history? What other clones pushed since your last sync stays only in them."
_ADOPT = "Replace this clone's history? Files that only this clone has are set aside, next to the vault."
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be added, and change nothing.")]
_NAMES_SHOWN = 10
_MANY_FILES = 200  # past which the first search takes a noticeable time


@command()
def ingest(
    shell: Shell,
    wanted: Annotated[str, typer.Argument(metavar="PATH|URL", help="A file, a folder or a web address.")],
    dry_run: DryRun = False,
) -> Result:
    """Add files or web pages as searchable documents.

    It reads Markdown, text, PDF, HTML, docx, EPUB, CSV, e-mail and vCard. Run it again to update what changed.
    """
    from elroy_like.sources.documents import ingesting

    summary = ingesting.ingest(shell.space, wanted, dry_run)
    return Result(_as_dict(summary, dry_run), _report(summary, dry_run))


@command("import")
def import_data(
    shell: Shell,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="An export, a folder of notes or a calendar.")],
    dry_run: DryRun = False,
    learn: Annotated[bool, typer.Option("--learn", help="Also learn memories from its conversations.")] = False,
    yes: Yes = False,
) -> Result:
    """Import chats, notes or a calendar from another program.

    It reads ChatGPT, Claude, Claude Code, Codex, Elroy, Markdown notes, calendars and the archives of `export`.
    """
    from elroy_like.sources import importing

    try:
        summary = importing.run(shell.space, path, dry_run)
    except KeyboardInterrupt:
        shell.terminal.notice("Stopped. Run the same command to go on from here.")
        raise
    data, blocks = _as_dict(summary, dry_run), list(_report(summary, dry_run))
    if learn:
        shell.terminal.show(*blocks)  # The question about learning follows what was imported.
        data, blocks = data | _learn(shell, summary, dry_run, yes), []
    elif summary.added["conversation"] and not dry_run:
        blocks.append(Aside("The conversations can be searched now. To learn memories from them too, add --learn."))
    failures = (f"{each.what} was not imported whole: {each.why}." for each in summary.skipped if each.failed)
    return Result(data, blocks, failure=next(failures, None))


@command()
def follow(
    shell: Shell,
    wanted: Annotated[
        str | None, typer.Argument(metavar="SOURCE", help="A calendar's URL or file, or a folder of notes.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Stop following it, by its address or id.")] = False,
) -> Result:
    """Keep a calendar or a folder imported. With no SOURCE, list those that are.

    Each is read at the nightly run, and calendars hourly where timers run. What left it is cancelled or archived.
    """
    from elroy_like.maintenance import following

    space = shell.space
    if remove and not wanted:
        raise typer.BadParameter("Name the source to remove.", param_hint="SOURCE")
    if wanted and not remove:
        summary = following.follow(space, source := following.source_of(wanted))
        data = {"id": source.id, "source": source.shown} | _as_dict(summary, dry_run=False)
        return Result(data, [*_report(summary, dry_run=False), f"Following {source.shown} ({source.id})."])
    sources = [following.stop(space, wanted)] if wanted else following.followed(space)
    rows = [{"id": each.id, "source": each.shown, "problem": following.problem_of(space, each)} for each in sources]
    if wanted:
        return Result(rows[0], [f"No longer following {sources[0].shown}. What came from it stays."])
    table = [(row["id"], row["source"], row["problem"] or "") for row in rows]
    return listing(rows, table, "You follow nothing yet. Start with: elroy-like follow URL")


@command()
def export(
    shell: Shell,
    path: Annotated[Path | None, typer.Argument(metavar="PATH", help="A .zip, or an .ics for the agenda.")] = None,
    yes: Yes = False,
) -> Result:
    """Export everything to a zip archive, or the agenda to a calendar. The archive holds Markdown and JSON."""
    from elroy_like.forget import off_the_record
    from elroy_like.sources import export as exporting
    from elroy_like.sources.storing import counted

    space = shell.space
    off_the_record.check_all(space)
    target = (path or Path()).expanduser().absolute()
    if target.is_dir():
        target /= f"elroy-like-{space.now():%Y-%m-%d-%H%M%S}.zip"
    if target.is_file() and not shell.terminal.confirm(f"Replace {target}?", yes):
        return Result(None, [Aside("Nothing was exported.")])
    if target.suffix.lower() == ".ics":
        exporting.to_calendar(space, target)
        what = "the agenda"
    else:
        what = counted(exporting.to_archive(space, target)) or "an empty vault"
        what += "" if target.suffix.lower() == ".zip" else ", as a zip archive,"
    return Result({"path": str(target)}, [f"Exported {what} to {target}"])


def _learn(shell: Shell, summary: "Summary", dry_run: bool, yes: bool) -> dict[str, Any]:
    from elroy_like.memory.learn import run

    space, terminal = shell.space, shell.terminal
    if dry_run and summary.added["conversation"]:
        terminal.aside("The model calls are estimated once the conversations are imported, before any is made.")
        return {}
    _, calls = run.estimate(space, summary.conversations)
    estimate = text.counted(calls, "model call")
    model = space.settings.fast_or_chat_model
    terminal.aside(f"Learning takes about {estimate}, to {model}." if calls else "Nothing is left to learn.")
    if not calls or dry_run or not terminal.confirm("Learn now?", yes):
        return {"estimated_calls": calls, "learned": 0}
    with terminal.progress("Learning"):
        learned = run.learn(space, summary.conversations, run.Options(summary.run, retries=True))
    terminal.show(*learned.receipts)
    if not learned.finished:
        terminal.aside("Run the same command to learn from the rest.")
    return {"estimated_calls": calls, "learned": len(learned.receipts)}


def _as_dict(summary: "Summary", dry_run: bool) -> dict[str, Any]:
    return {
        "format": summary.format,
        "dry_run": dry_run,
        "added": dict(summary.added),
        "updated": dict(summary.updated),
        "left_the_source": dict(summary.left),
        "unchanged": summary.unchanged,
        "skipped": [{"item": skipped.what, "reason": skipped.why} for skipped in summary.skipped],
        "left_out": dict(summary.left_out),
    }


def _report(summary: "Summary", dry_run: bool) -> Iterator[Block]:
    from elroy_like.sources.storing import counted

    yield from summary.receipts
    verbs = (
        ("Would add", "Would update", "Would close") if dry_run else ("Added", "Updated", "No longer at the source:")
    )
    changed = zip(verbs, (summary.added, summary.updated, summary.left), strict=True)
    parts = [f"{verb} {counted(kinds)}." for verb, kinds in changed if kinds] or ["Nothing is new."]
    if summary.unchanged:
        parts.append(f"Unchanged: {summary.unchanged:,}.")
    yield " ".join(parts)
    by_reason = defaultdict(list)
    for skipped in summary.skipped:
        by_reason[skipped.why].append(skipped.what)
    for why, names in by_reason.items():
        yield f"Skipped, because {why}:"
        for name in names[:_NAMES_SHOWN]:
            yield plain(f"  {text.shorten(name, 200)}", "dim")
        if len(names) > _NAMES_SHOWN:
            yield plain(f"  and {len(names) - _NAMES_SHOWN:,} more, which --json lists", "dim")
    if summary.left_out:
        listed = "; ".join(f"{what} ({count:,})" for what, count in summary.left_out.items())
        yield plain(f"Left out of conversations: {listed}.", "dim")
    if summary.added.total() > _MANY_FILES and not dry_run:
        yield Aside("The next search starts to index all this. To have that done now: elroy-like reindex")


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
