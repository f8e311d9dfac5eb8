"""Commands that log what happened, show the journal, and add up its fields."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from elroy_like import text
from elroy_like.ui.shell import Json, Shell, shell_of

if TYPE_CHECKING:
    from elroy_like.journal.totals import Total

app = typer.Typer()
_BAR_WIDTH = 30


@app.command()
def log(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="What happened.")] = None,
    at: Annotated[str, typer.Option(metavar="WHEN", help='When, such as "yesterday 9pm". Default: now.')] = "",
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A field, such as spent=£3.80. Repeatable.")
    ] = None,
    correct: Annotated[str, typer.Option(metavar="ID", help="Change that entry, and add none.")] = "",
    as_json: Json = False,
) -> None:
    """Add an entry to the journal. Two equal entries are two events."""
    from elroy_like.journal import fields, recording

    shell = shell_of(context)
    space, typed = shell.space, " ".join(words or ())
    if correct:
        entry = recording.find(space, correct)
        moment = recording.moment(space, at, day=entry.day) if at.strip() else None
        named = list(fields.typed(assignments or ()))
        logged = recording.correct(space, entry, typed, moment, named)
    else:
        logged = recording.log(space, typed, at, assignments or ())
    if as_json:
        shell.terminal.json(logged.entry.as_dict(space.settings.zone) | {"id": logged.entry.id})
    else:
        shell.terminal.receipt(logged.receipt)


@app.command()
def journal(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="PERIOD", help='Such as "last week" or March.')] = None,
    as_json: Json = False,
) -> None:
    """Show the journal's entries: today's, or those of a period. `forget` and `log --correct` take their ids."""
    from elroy_like.journal import entries

    shell = shell_of(context)
    space, period = shell.space, " ".join(words or ())
    found = entries.of_period(space, period)
    if as_json:
        shell.terminal.json([entry.as_dict(space.settings.zone) for entry in found])
    elif found:
        shell.terminal.table([(entry.id, entry.when, entry.words) for entry in found], dim=(0, 1))
    else:
        shell.terminal.aside(f"Nothing is logged for {period or 'today'}. Add an entry with: elroy-like log TEXT")


@app.command()
def total(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The field, such as spent or steps.")],
    period: Annotated[str, typer.Option(metavar="WHEN", help='Only this period: "last week", March or 2026-03.')] = "",
    matching: Annotated[str, typer.Option(metavar="WORDS", help="Only with all these words. A comma means or.")] = "",
    by: Annotated[Literal["day", "week", "month"] | None, typer.Option(help="A sum and a bar for each.")] = None,
    as_json: Json = False,
) -> None:
    """Add up a field, over the journal and all other notes. Each currency or unit has its own sum."""
    from elroy_like.journal import totals

    shell = shell_of(context)
    found = totals.total(shell.space, name, period, matching, by)
    if as_json:
        shell.terminal.json([row.as_dict() for row in found.rows])
    elif found.rows:
        _show_totals(shell, found.rows, by)
    elif not found.left_out:
        names = ", ".join(totals.in_use(shell.space))
        step = f"The fields in use are: {names}." if names else "Log one with: elroy-like log Coffee --set spent=3.80"
        shell.terminal.aside(f"No value of “{text.shorten(name)}” was found. {step}")
    if found.left_out:
        shell.terminal.notice("\n".join(found.left_out))


def _show_totals(shell: Shell, rows: Sequence["Total"], by: str | None) -> None:
    """Each unit has its own lines, and its own scale for the bars."""
    from elroy_like.journal.amounts import worded

    lines: list[tuple[str, ...]] = []
    for unit in dict.fromkeys(row.unit for row in rows):
        own = [row for row in rows if row.unit == unit]
        largest, width = max(abs(row.sum) for row in own) or 1, max(len(worded(row.sum, unit)) for row in own)
        for row in own:
            amount, count = worded(row.sum, unit).rjust(width), text.counted(row.count, "value")
            if not by:
                lines.append((amount, f"from {count}, {worded(round(row.mean, 2), unit)} on average"))
                continue
            group = f"{row.group:{'%Y-%m' if by == 'month' else '%a %Y-%m-%d'}}" if row.group else "no date"
            length = max(round(_BAR_WIDTH * abs(row.sum) / largest), 1 if row.sum else 0)
            lines.append((group, amount, ("░" if row.sum < 0 else "█") * length, count))
    shell.terminal.table(lines, dim=(0, 3) if by else (1,))
