"""Every command, flag, setting, call, tool and JSON field that the docs show exists."""

import asyncio
import dataclasses
import inspect
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from mcp import Client

import elroy_like
from elroy_like import Assistant, config
from elroy_like.agents import mcp_server
from elroy_like.ui import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(set((ROOT / "docs").glob("*.md")) - {ROOT / "docs/commands.md"})]


def first_cells(page, heading):
    """The code in the first column of the tables under a heading, with the rest of each row."""
    section = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    rows = re.findall(r"(?m)^\| (`.*?) \|(.*)", section)
    return [(code, rest) for first, rest in rows for code in re.findall(r"`(.*?)`", first)]


def test_every_command_line_is_understood():
    pattern = r"(?m)^(?:\$ (?:.*\| )?)?elroy-like ((?!needs).*)$|`elroy-like ([^`]*)`"
    lines = [whole or inline for page in PAGES for whole, inline in re.findall(pattern, page.read_text())]
    assert len(lines) > 70
    for line in lines:
        name, *arguments = [word for word in shlex.split(line, comments=True) if word != "--debug"]
        cli.command_group().commands[name].make_context(name, arguments)


def test_every_flag_is_one_of_a_command():
    group = cli.command_group()
    known = {flag for each in (group, *group.commands.values()) for param in each.params for flag in param.opts}
    starts = "|".join(["--", *(f"/?{name} " for name in group.commands)])
    shown = [code for page in PAGES for code in re.findall(rf"`((?:{starts})[^`]*)`", page.read_text())]
    flags = {flag for code in shown for flag in re.findall(r"--[a-z-]+", code)}
    assert flags - known == {"--help", "--checkout"}  # Typer adds the first, and a benchmark has the second.


def test_the_settings_are_those_of_the_table():
    assert sorted(key for key, _ in first_cells("models.md", "Settings")) == sorted(config.KEYS)


def test_python_has_each_call_and_field():
    rows = first_cells("python.md", "Reference")
    calls = dict(re.fullmatch(r"(\w+)\((.*)\)", code).groups() for code, _ in rows if "(" in code)
    assert calls.keys() == {"Assistant", *(name for name in vars(Assistant) if name[0] != "_")} - {"close"}
    for name, shown in calls.items():
        signature = inspect.signature(getattr(Assistant, name, Assistant))
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
        assert str(inspect.Signature(bare)) == f"({shown})".replace('"', "'")
    for name, shown in ((code, rest) for code, rest in rows if "(" not in code):
        fields = {field.name for field in dataclasses.fields(getattr(elroy_like, name)) if field.repr}
        assert fields <= set(re.findall(r"`(\w+)`", shown))


def test_mcp_has_each_tool_with_its_arguments(space):
    async def listed():
        async with Client(mcp_server.build(space, str(space.vault.root.parent))) as client:
            return (await client.list_tools()).tools

    shown = [re.findall(r"(?<![=\w])\w+", code) for code, _ in first_cells("other-programs.md", "MCP tools")]
    served = {tool.name: set(tool.input_schema["properties"]) for tool in asyncio.run(listed())}
    assert {name: set(arguments) for name, *arguments in shown} == served


HIT = "id kind title text path date status"


@pytest.mark.parametrize(
    ("command", "fields"),
    [
        ("list", HIT),
        ("recall bees --kind message", f"{HIT} score speaker"),
        ("show cast1", f"{HIT} fields"),
        ("about Ana", f"{HIT} until"),
        ("review", f"{HIT} quote because conflicts_with agenda_offer"),
        ("ask bees?", "reply recalled"),
        ("conversations", "id path title date messages"),
        ("remember Tea.", "id path"),
        ("remind Tea --at 2099-01-01", "id path due"),
        ("agenda", "id title due path status"),
        ("profile", "profile left_out"),
        ("reindex", "notes conversations embedded"),
        ("nightly --dry-run", "dry_run summarised waiting problems changes"),
        ("history", "actor at changes commit more operation subject"),
        (
            "stats",
            "agenda conversations documents growth last_nightly memories messages most_recalled "
            "never_recalled usage uses",
        ),
        (
            "why cast1",
            "changed created derived_from edited_by_hand id imported_from in_profile merged_from merged_into "
            "origin path projects quote recalled replaced replaced_by sources status text written_by",
        ),
    ],
)
def test_json_keeps_its_fields(me, command, fields):
    shutil.copytree(ROOT / "tests/format-1", me.vault, dirs_exist_ok=True)
    data = me.json(*command.split())
    assert set(fields.split()) <= set(data[0] if isinstance(data, list) else data)


def test_the_command_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "scripts/command_reference.py"))
    assert script["PAGE"].read_text() == script["render"](), "Run scripts/command_reference.py"
