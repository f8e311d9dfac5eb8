"""The command that counts what the vault holds, and what the models cost."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like import text
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Block, Result, Table, plain
from elroy_like.ui.shell import Shell

if TYPE_CHECKING:
    from elroy_like.maintenance.stats import ModelUsage, RecallCount, Stats

_SHOWN = 5
_MONTHS_SHOWN = 12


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
