"""The command that shows what is known about the user, or about one person, place or thing."""

from typing import Annotated

import typer

from elroy_like import text
from elroy_like.memory.recall import entities, overview
from elroy_like.ui.shell import Json, Shell, shell_of
from elroy_like.ui.views import hits
from elroy_like.vault.notes import Note

app = typer.Typer()
_SHOWN_IN_A_GROUP = 25
_SECTIONS = {"active": "Now", "open": "Open", "damaged": "Open"}


@app.command()
def about(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="Who or what. Default: you.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Show every memory about you, not 25 of each group.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show what is known about you, or about one person, place or thing."""
    shell = shell_of(context)
    if words:
        _show_entity(shell, " ".join(words), as_json)
    else:
        _show_user(shell, everything, as_json)


def _show_user(shell: Shell, everything: bool, as_json: bool) -> None:
    groups = overview.groups(shell.space)
    if as_json:
        grouped = [(name, note) for name, notes in groups.items() for note in notes]
        shell.terminal.json([hits.note_as_dict(shell.space, note) | {"group": name} for name, note in grouped])
        return
    for position, (name, notes) in enumerate(groups.items()):
        shown = notes if everything else notes[:_SHOWN_IN_A_GROUP]
        shell.terminal.say(f"\n{name}" if position else name, "bold")
        shell.terminal.table([(note.id, note.day, _one_line(note)) for note in shown], dim=(0, 1))
        if len(shown) < len(notes):
            shell.terminal.say(f"and {len(notes) - len(shown):,} more, which --all shows", "dim")
    if not groups:
        shell.terminal.aside("Nothing is known about you yet. Add something with: elroy-like remember TEXT")


def _show_entity(shell: Shell, name: str, as_json: bool) -> None:
    entries, terminal = entities.timeline(shell.space, name), shell.terminal
    if as_json:
        terminal.json([hits.note_as_dict(shell.space, entry.note) | {"until": entry.until} for entry in entries])
        return
    sections: dict[str, list[tuple[str, str, str]]] = {"Now": [], "Open": [], "Past": []}
    for entry in entries:
        note, section = entry.note, _SECTIONS.get(entry.status, "Past")
        days = f"{note.day} to {entry.until}" if entry.until else str(note.day)
        if section == "Open" and (due := note.get_day("due")):
            days = f"due {due}"
        status = f" ({entry.status})" if section == "Past" else ""
        sections[section].append((note.id, days, _one_line(note) + status))
    for position, heading in enumerate(heading for heading, rows in sections.items() if rows):
        terminal.say(f"\n{heading}" if position else heading, "bold")
        terminal.table(sections[heading], dim=(0, 1))
    if not entries:
        terminal.aside("No note mentions that name. Search more widely with: elroy-like recall QUERY")


def _one_line(note: Note) -> str:
    return text.flatten(note.body or note.title, 160)
