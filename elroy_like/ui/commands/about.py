"""The command that shows what is known about the user, or about one person, place or thing."""

from collections.abc import Sequence
from typing import Annotated

import typer

from elroy_like import text
from elroy_like.index.hits import hit_of
from elroy_like.memory.recall import entities, overview
from elroy_like.ui.shell import Json, Shell, shell_of
from elroy_like.vault.notes import Note

app = typer.Typer()
_SHOWN = 25  # in each group
_SECTIONS = {"active": "Now", "open": "Open", "damaged": "Open"}


@app.command()
def about(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="NAME")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Show long groups whole.")] = False,
    as_json: Json = False,
) -> None:
    """Show what is known about you, or about one person, place or thing."""
    shell = shell_of(context)
    if words:
        _show_entity(shell, " ".join(words), as_json)
    else:
        _show_user(shell, everything, as_json)


def _show_user(shell: Shell, everything: bool, as_json: bool) -> None:
    groups, today = overview.groups(shell.space), shell.space.today()
    if as_json:
        grouped = [(name, note) for name, notes in groups.items() for note in notes]
        shell.terminal.json([hit_of(note, today).as_dict(scored=False) | {"group": name} for name, note in grouped])
        return
    for name, notes in groups.items():
        shown = notes if everything else notes[:_SHOWN]
        _section(shell, name, [(note.id, str(note.day), _words(note)) for note in shown], name == next(iter(groups)))
        if len(shown) < len(notes):
            shell.terminal.say(f"and {len(notes) - len(shown):,} more, which --all shows", "dim")
    if not groups:
        shell.terminal.aside("Nothing is known about you yet. Add something with: elroy-like remember TEXT")


def _show_entity(shell: Shell, name: str, as_json: bool) -> None:
    entries, today = entities.timeline(shell.space, name), shell.space.today()
    if as_json:
        shell.terminal.json([hit_of(e.note, today).as_dict(scored=False) | {"until": e.until} for e in entries])
        return
    sections: dict[str, list[tuple[str, str, str]]] = {"Now": [], "Open": [], "Past": []}
    for entry in entries:
        note, section = entry.note, _SECTIONS.get(entry.status, "Past")
        days = f"{note.day} to {entry.until}" if entry.until else str(note.day)
        days = f"due {due}" if section == "Open" and (due := note.get_day("due")) else days
        sections[section].append((note.id, days, _words(note) + (f" ({entry.status})" if section == "Past" else "")))
    filled = [heading for heading, rows in sections.items() if rows]
    for heading in filled:
        _section(shell, heading, sections[heading], heading == filled[0])
    if not entries:
        shell.terminal.aside("No note mentions that name. Search more widely with: elroy-like recall")


def _section(shell: Shell, heading: str, rows: Sequence[Sequence[str]], is_first: bool) -> None:
    shell.terminal.say(heading if is_first else f"\n{heading}", "bold")
    shell.terminal.table(rows, dim=(0, 1))


def _words(note: Note) -> str:
    return text.flatten(note.body or note.title, 160)
