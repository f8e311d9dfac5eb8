"""Commands that show what is known about the user, or about one person, place or thing."""

from collections.abc import Iterator
from typing import Annotated

import typer

from elroy_like import text
from elroy_like.memory import profile as profiles
from elroy_like.memory.recall import overview
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Aside, Block, Notice, Result, Table, plain
from elroy_like.ui.shell import Shell
from elroy_like.ui.views import hits
from elroy_like.vault.notes import Note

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
