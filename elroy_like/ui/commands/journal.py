"""Commands that log what happened, show the journal, and add up its fields."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from elroy_like import text
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Aside, Block, Result, Table, listing
from elroy_like.ui.shell import Shell

if TYPE_CHECKING:
    from elroy_like.journal.totals import Total

_BAR_WIDTH = 30


@command()
def log(
    shell: Shell,
    words: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="What happened.")] = None,
    at: Annotated[str, typer.Option(metavar="WHEN", help='When, such as "yesterday 9pm". Default: now.')] = "",
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A field, such as spent=£3.80. Repeatable.")
    ] = None,
    correct: Annotated[str, typer.Option(metavar="ID", help="Change that entry, and add none.")] = "",
) -> Result:
    """Add an entry to the journal. Two equal entries are two events."""
    from elroy_like.journal import fields, recording

    space, typed = shell.space, " ".join(words or ())
    if correct:
        entry = recording.find(space, correct)
        moment = recording.moment(space, at, day=entry.day) if at.strip() else None
        named = list(fields.typed(assignments or ()))
        logged = recording.correct(space, entry, typed, moment, named)
    else:
        logged = recording.log(space, typed, at, assignments or ())
    return Result(logged.entry.as_dict(space.settings.zone) | {"id": logged.entry.id}, [logged.receipt])


@command()
def journal(
    shell: Shell,
    words: Annotated[list[str] | None, typer.Argument(metavar="PERIOD", help='Such as "last week" or March.')] = None,
) -> Result:
    """Show the journal's entries: today's, or those of a period. `forget` and `log --correct` take their ids."""
    from elroy_like.journal import entries

    space, period = shell.space, " ".join(words or ())
    found = entries.of_period(space, period)
    rows = [(entry.id, entry.when, entry.words) for entry in found]
    hint = f"Nothing is logged for {period or 'today'}. Add an entry with: elroy-like log TEXT"
    return listing((entry.as_dict(space.settings.zone) for entry in found), rows, hint, dim=(0, 1))


@command()
def total(
    shell: Shell,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The field, such as spent or steps.")],
    period: Annotated[str, typer.Option(metavar="WHEN", help='Only this period: "last week", March or 2026-03.')] = "",
    matching: Annotated[str, typer.Option(metavar="WORDS", help="Only with all these words. A comma means or.")] = "",
    by: Annotated[Literal["day", "week", "month"] | None, typer.Option(help="A sum and a bar for each.")] = None,
) -> Result:
    """Add up a field, over the journal and all other notes. Each currency or unit has its own sum."""
    from elroy_like.journal import totals

    found = totals.total(shell.space, name, period, matching, by)
    shown: Block = _totals_table(found.rows, by)
    if not (found.rows or found.left_out):
        names = ", ".join(totals.in_use(shell.space))
        step = f"The fields in use are: {names}." if names else "Log one with: elroy-like log Coffee --set spent=3.80"
        shown = Aside(f"No value of “{text.shorten(name)}” was found. {step}")
    return Result([row.as_dict() for row in found.rows], [shown], found.left_out)


def _totals_table(rows: Sequence["Total"], by: str | None) -> Table:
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
    return Table(lines, dim=(0, 3) if by else (1,))
