"""`import`: recognising another tool's data, and bringing it in."""

import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import tzinfo
from itertools import chain
from pathlib import Path

from elroy_like import files
from elroy_like.errors import ElroyError
from elroy_like.sources import bundles, storing
from elroy_like.sources.bundles import Bundle, Member
from elroy_like.sources.formats import chat_exports, coding_agents, elroy, markdown, vault_archive
from elroy_like.sources.incoming import Arrival, Skipped
from elroy_like.sources.storing import Summary
from elroy_like.workspace import Workspace

MAX_CALENDAR_BYTES = 100_000_000


def run(space: Workspace, path: Path, dry_run: bool = False) -> Summary:
    path = path.expanduser()
    # Without its database, Elroy's superseded memories would look current.
    if path.name in (elroy.DATABASE, "memories", "agenda") and (path.parent / elroy.DATABASE).is_file():
        path = path.parent
    with bundles.opened(path, space.vault.root) as bundle, ExitStack() as stack:
        chat_exports.open_parts(bundle, stack)
        if _holds_calendars(bundle):
            return _import_calendars(space, bundle, dry_run)
        name, found = _recognise(bundle, space.settings.zone)
        total, done = 1 + sum(member.size for member in bundle.members), 0
        with space.reporter.progress(f"Importing from {name}", 100) as advance:

            def count(size: int) -> None:
                nonlocal done
                advance(100 * (done + size) // total - 100 * done // total)
                done += size

            bundle.advance = count
            arriving = chain(found, bundle.passed_over)
            return storing.take(space, arriving, "import", Summary(name), str(bundle.place), dry_run)


def _is_calendar(member: Member, alone: bool) -> bool:
    if member.suffix in (".ics", ".ical"):
        return True
    return alone and files.decode(next(member.chunks(), b"")).lstrip().upper().startswith("BEGIN:VCALENDAR")


def _holds_calendars(bundle: Bundle) -> bool:
    """One calendar, or a zip of them such as Google's. Among other data a calendar is an attachment."""
    others = any(member.suffix in (".md", ".markdown", ".json", ".db") for member in bundle.members)
    return not others and any(_is_calendar(member, bundle.is_file) for member in bundle.members)


def _import_calendars(space: Workspace, bundle: Bundle, dry_run: bool) -> Summary:
    from elroy_like.agenda import calendars

    summary = Summary("iCalendar", secrets.token_hex(4), skipped=bundle.passed_over)
    for member in bundle.members:
        if not _is_calendar(member, bundle.is_file):
            summary.skipped.append(Skipped(member.name, "it is not a calendar"))
            continue
        try:
            result = calendars.import_calendar(space, member.read(MAX_CALENDAR_BYTES), dry_run, summary.run)
        except ElroyError as error:
            if bundle.is_file:
                raise ElroyError(f"{member.name} was not imported: {str(error).rstrip('.')}.") from None
            summary.skipped.append(Skipped(member.name, str(error).rstrip("."), failed=True))
            continue
        summary.added += Counter(agenda=result.added)
        summary.updated += Counter(agenda=result.updated)
        summary.unchanged += result.unchanged
        nothing_read = not (result.added or result.updated or result.unchanged)
        for what, why in result.skipped:
            by_choice = why.startswith(("you had it forgotten", "the vault has"))
            summary.skipped.append(Skipped(what, why, failed=nothing_read and not by_choice))
        summary.receipts += [result.receipt] if result.receipt else []
    return summary


def _recognise(bundle: Bundle, zone: tzinfo) -> tuple[str, Iterator[Arrival]]:
    if not bundle.is_file and (manifest := vault_archive.manifest(bundle)):
        return "elroy-like", vault_archive.read(bundle, manifest)
    if elroy.recognises(bundle):
        return "Elroy", elroy.read(bundle, zone)
    if name := coding_agents.recognise(bundle):
        return name, coding_agents.read(bundle)
    if name := chat_exports.recognise(bundle):
        return name, chat_exports.read(bundle)
    if markdown.recognises(bundle):
        return "Markdown", markdown.read(bundle, zone)
    inner = next((member.name for member in bundle.members if member.suffix == ".zip"), None)
    step = f"Import {inner} from inside it by itself." if inner else "For documents, use: elroy-like ingest"
    raise ElroyError(
        f"{bundle.place} is not a ChatGPT, Claude, Elroy or elroy-like export, a coding agent's transcripts,"
        f" a calendar, or Markdown notes. {step}"
    )
