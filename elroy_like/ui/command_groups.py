"""Making functions into commands, and the headings under which `--help`, `/help` and docs/commands.md list them."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.ui.results import Result
from elroy_like.ui.shell import shell_of

Command = Callable[..., Result | None]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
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


app = typer.Typer(cls=GroupedCommands, pretty_exceptions_enable=False, rich_markup_mode=None)


def command(name: str | None = None, **settings: Any) -> Callable[[Command], Command]:
    """Register a function that takes the shell, and then its arguments and flags as Typer declares them.

    If it returns a `Result`, it gains `--json`, and the result is printed here.
    """

    def register(function: Command) -> Command:
        def invoke(context: typer.Context, as_json: bool = False, **arguments: object) -> None:
            shell = shell_of(context)
            shell.terminal.as_json = as_json
            try:
                if result := function(shell, **arguments):
                    shell.terminal.show_result(result)
                    _finish(result)
            finally:
                shell.terminal.as_json = False

        signature = inspect.signature(function)
        shell_parameter, *parameters = signature.parameters.values()
        parameters.insert(0, shell_parameter.replace(name="context", annotation=typer.Context))
        if signature.return_annotation is Result:
            parameters.append(shell_parameter.replace(name="as_json", annotation=_Json, default=False))
        invoke.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        invoke.__annotations__, invoke.__doc__ = {}, function.__doc__
        app.command(name or function.__name__, **settings)(invoke)
        return function

    return register


def _finish(result: Result) -> None:
    if result.afterwards:
        result.afterwards()
    if result.failure is not None:
        raise ElroyError(result.failure) if result.failure else typer.Exit(1)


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
