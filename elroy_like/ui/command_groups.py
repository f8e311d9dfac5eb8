"""The headings under which `--help`, the chat's `/help` and docs/commands.md list the commands."""

from collections.abc import Collection, Mapping
from typing import Any

from typer.core import TyperGroup

from elroy_like import text

GROUPS = {
    "Everyday": "ask remember recall remind agenda due done change snooze lists",
    "Journal": "log journal total",
    "Inside a chat": "help new private resume recalled good bad focus context model quit",
    "See what is stored": "list show about profile conversations why history stats",
    "Correct or forget": "edit review undo forget",
    "Import, export and share": "ingest import follow export sync connect mcp hook",
    "Set up and maintain": "init config doctor reindex nightly schedule watch",
}


class GroupedCommands(TyperGroup):
    """The `elroy-like` command. Its help lists the subcommands under headings, and wraps long summaries."""

    def summaries(self) -> dict[str, str]:
        return {name: summary(command.help) for name, command in self.commands.items() if not command.hidden}

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        write_listing(formatter, self.summaries())


def summary(help_text: str | None) -> str:
    """The first sentence of a command's help."""
    return text.sentences(" ".join((help_text or "").split()))[0]


def by_heading(names: Collection[str]) -> dict[str, list[str]]:
    return {heading: [name for name in members.split() if name in names] for heading, members in GROUPS.items()}


def write_listing(formatter: Any, summaries: Mapping[str, str], prefix: str = "") -> None:
    """Write the commands' names and summaries, under their headings, to one of Typer's help formatters."""
    width = max(map(len, summaries))
    for heading, names in by_heading(summaries).items():
        with formatter.section(heading):
            formatter.write_dl([(prefix + name.ljust(width), summaries[name]) for name in names])
