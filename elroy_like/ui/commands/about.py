"""Commands that sum up the vault: what is known about the user or about one name, and how much is stored and used."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like import text
from elroy_like.memory import profile as profiles
from elroy_like.memory.recall import overview
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Aside, Block, Notice, Result, Table, plain
from elroy_like.ui.shell import Shell
from elroy_like.ui.views import hits
from elroy_like.vault.notes import Note

if TYPE_CHECKING:
    from elroy_like.maintenance.stats import ModelUsage, RecallCount, Stats


_SHOWN = 5
_MONTHS_SHOWN = 12
_SHOWN_IN_A_GROUP = 25
_SECTIONS = {"active": "Now", "open": "Open", "damaged": "Open"}


@command()
def about(
    shell: Shell,
    words: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="Who or what. Default: you.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Show every memory about you, not 25 of each group.")
    ] = False,
) -> Result:
    """Show what is known about you, or about one person, place or thing."""
    space = shell.space
    if words:
        entries = overview.timeline(space, " ".join(words))
        listed = (hits.note_as_dict(space, entry.note) | {"until": entry.until} for entry in entries)
        return Result(listed, _timeline(entries))
    groups = overview.groups(space)
    grouped = (hits.note_as_dict(space, note) | {"group": name} for name, notes in groups.items() for note in notes)
    return Result(grouped, _overview(groups, everything))


@command()
def profile(shell: Shell) -> Result:
    """Show the memories that every new conversation starts with."""
    chosen = profiles.choose(shell.space)
    parts = {"profile": chosen.notes, "left_out": chosen.left_out}
    blocks: list[Block] = [Table([(note.id, text.shorten(note.body or note.title, 200)) for note in chosen.notes])]
    if not chosen.notes:
        blocks.append(
            Aside("The profile is empty. It holds allergies, conditions, and memories with `priority: high`.")
        )
    if chosen.left_out:
        blocks.append(
            Notice("These do not fit, so only a search finds them. Lower priorities, or raise context_tokens.")
        )
        blocks.append(Table([(note.id, text.shorten(note.title, 100)) for note in chosen.left_out]))
    return Result(
        {name: [hits.note_as_dict(shell.space, note) for note in part] for name, part in parts.items()}, blocks
    )


def _overview(groups: dict[str, list[Note]], everything: bool) -> Iterator[Block]:
    for position, (name, notes) in enumerate(groups.items()):
        shown = notes if everything else notes[:_SHOWN_IN_A_GROUP]
        yield plain(f"\n{name}" if position else name, "bold")
        yield Table([(note.id, note.day, _one_line(note)) for note in shown], dim=(0, 1))
        if len(shown) < len(notes):
            yield plain(f"and {len(notes) - len(shown):,} more, which --all shows", "dim")
    if not groups:
        yield Aside("Nothing is known about you yet. Add something with: elroy-like remember TEXT")


def _timeline(entries: list[overview.KnownNote]) -> Iterator[Block]:
    sections: dict[str, list[tuple[str, str, str]]] = {"Now": [], "Open": [], "Past": []}
    for entry in entries:
        note, section = entry.note, _SECTIONS.get(entry.status, "Past")
        days = f"{note.day} to {entry.until}" if entry.until else str(note.day)
        if section == "Open" and (due := note.get_day("due")):
            days = f"due {due}"
        status = f" ({entry.status})" if section == "Past" else ""
        sections[section].append((note.id, days, _one_line(note) + status))
    for position, heading in enumerate(heading for heading, rows in sections.items() if rows):
        yield plain(f"\n{heading}" if position else heading, "bold")
        yield Table(sections[heading], dim=(0, 1))
    if not entries:
        yield Aside("No note mentions that name. Search more widely with: elroy-like recall QUERY")


def _one_line(note: Note) -> str:
    return text.flatten(note.body or note.title, 160)


@command()
def stats(
    shell: Shell,
    everything: Annotated[bool, typer.Option("--all", help="Show how often every memory was recalled.")] = False,
) -> Result:
    """Show how much is stored, what gets recalled, and what models cost."""
    from elroy_like.maintenance import stats as counting

    found = counting.gather(shell.space)
    return Result(found, _tables(found, everything))


def _tables(found: "Stats", everything: bool) -> Iterator[Block]:
    yield Table(
        [
            ("Memories", _by_status(found.memories)),
            ("Agenda", _by_status(found.agenda)),
            ("Documents", f"{found.documents:,}"),
            ("Conversations", f"{found.conversations:,}, with {text.counted(found.messages, 'message')}"),
            ("Last nightly run", f"{found.last_nightly:%Y-%m-%d %H:%M}" if found.last_nightly else "none"),
        ]
    )
    spending = [
        (purpose, f"{spent.calls:,}", f"{spent.input_tokens:,}", f"{spent.output_tokens:,}", _cost(spent))
        for purpose, spent in found.usage.items()
    ]
    sections: dict[str, list[tuple[str, ...]]] = {
        "New memories": [(month, f"{count:,}") for month, count in list(found.growth.items())[-_MONTHS_SHOWN:]],
        "Most recalled": list(map(_recall_row, found.uses if everything else found.uses[:_SHOWN])),
        "Rated": [_recall_row(row) for row in found.uses[_SHOWN:] if (row.good or row.bad) and not everything],
        f"Never recalled: {len(found.never_recalled):,}, oldest first": [
            (row.id, text.shorten(row.title)) for row in found.never_recalled[:_SHOWN]
        ],
        "Model use": [("purpose", "calls", "tokens in", "tokens out", "cost"), *spending] if spending else [],
    }
    for heading, rows in sections.items():
        if rows:
            yield plain(f"\n{heading}", "bold")
            yield Table(rows)


def _recall_row(row: "RecallCount") -> tuple[str, ...]:
    rated = f", {row.good} good, {row.bad} bad" if row.good or row.bad else ""
    return row.id, f"{row.times}×{rated}", text.shorten(row.title)


def _by_status(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in counts.items())


def _cost(spent: "ModelUsage") -> str:
    if spent.unpriced_calls == spent.calls:
        return "unknown"
    return f"{'at least ' if spent.unpriced_calls else ''}${spent.cost:.4f}"
