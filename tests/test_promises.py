"""What was released keeps working: the public surface, and vaults of format 1."""

import asyncio
import dataclasses
import inspect
import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from mcp import Client
from person import Person

import elroy_like
import elroy_like.anthropic
from elroy_like import config
from elroy_like.agents import mcp_server
from elroy_like.chat.tools import toolbox
from elroy_like.ui import cli

TESTS = Path(__file__).parent


def open_stored(home):
    shutil.copytree(TESTS / "format-1", home / "stored")
    return Person(home / "stored")


def test_a_format_1_vault_opens_whole(home, clock, provider):
    clock("2026-10-02T11:00:00+00:00")
    me = open_stored(home)
    live = ["Allergic to peanuts.", "Ana keeps bees.", "My dog is called Pretzel.", "The spare key is under the fern."]
    assert me.memories() == [*live, "We moved to Porto.", "周六带外婆去看牙医"]
    messages = ["Ana does.", "Noted.", "Remember that we moved to Porto.", "Who keeps bees?"]
    assert sorted(me.recall("anything", "-k", "99", "--kind", "message")) == messages
    assert {"I live in Ghent.", "My wrist is in a cast."} < set(me.recall("then", "--as-of", "2026-03-20", "-k", "99"))
    assert "Bleed the radiators" in me.recall("boiler", "--kind", "document")[0]
    assert [hit["id"] for hit in me.json("review")] == ["guess1"]
    rows = me.json("agenda", "--from", "2027-03-20", "--to", "2027-03-31")
    assert [row["due"] for row in rows] == ["2027-03-22T08:00:00+00:00", "2027-03-29T08:00:00+00:00"]
    for path in (path.relative_to(TESTS / "format-1") for path in (TESTS / "format-1").rglob("*") if path.is_file()):
        stored, now = ((top / path).read_bytes().splitlines() for top in (TESTS / "format-1", me.vault))
        changed = [json.loads(new) for old, new in zip(stored, now, strict=True) if old != new]
        assert all(record.get("text") == "" or record["arguments"] == "{}" for record in changed)  # what was forgotten
    me.chat("/resume 2026-10-02", "I am at the hardware store")
    request = str(provider.requests["chat"][0]["messages"])
    assert all(words in request for words in ("Be brief.", "peanuts", "Ana does.", "Pretzel", "wood glue"))
    assert "Biscuit" not in request
    assert "clinic" not in request


def surface(me, space):
    for name, command in {"": cli.command_group(), **cli.command_group().commands}.items():
        if not command.hidden:
            yield from (f"command {name} {flag}" for parameter in command.params for flag in parameter.opts)
    yield from (f"setting {key}" for key in config.KEYS)
    yield from (
        f"tool {tool.name}" for tool in (*toolbox.READING, *toolbox.WRITING) if tool.name in ("recall", "remember")
    )
    for name in elroy_like.__all__:
        thing = getattr(elroy_like, name)
        fields = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
        yield from (f"python {name}.{field}" for field in fields if not field.startswith("_"))
        for method, function in inspect.getmembers(thing, inspect.isfunction):
            if not method.startswith("_"):
                parameters = list(inspect.signature(function).parameters)[1:]
                yield from (f"python {name}.{method} {n} {it}" for n, it in enumerate(["()", *parameters]))
        yield f"python {name}"

    yield from (f"python anthropic.{name}" for name in elroy_like.anthropic.__all__)

    async def listed():
        async with Client(mcp_server.build(space, str(space.vault.root.parent))) as client:
            return (await client.list_tools()).tools

    for tool in asyncio.run(listed()):
        required = tool.input_schema.get("required", [])
        yield from (
            f"mcp {tool.name} {name}{'' if name in required else '?'}" for name in tool.input_schema["properties"]
        )
    for command in (
        *(
            ["list"],
            ["recall", "bees", "--kind", "message"],
            ["ask", "bees?"],
            ["show", "cast1"],
            ["about", "Ana"],
            ["conversations"],
        ),
        *(["remember", "Tea."], ["remind", "Tea", "--at", "2099-01-01"], ["agenda"], ["review"], ["profile"]),
        *(["why", "cast1"], ["history"], ["stats"], ["reindex"], ["nightly", "--dry-run"], ["config"]),
    ):
        data = me.json(*command)
        yield from (f"json {command[0]} {key}" for key in (data[0] if isinstance(data, list) else data))


def test_the_public_surface_is_the_recorded_one(me, space):
    """A line may be added to surface.txt. One is changed or removed only with an upgrade step in the changelog."""
    shutil.copytree(TESTS / "format-1", me.vault, dirs_exist_ok=True)
    found = set(surface(me, space))
    assert found == set((TESTS / "surface.txt").read_text().splitlines())


def test_the_command_reference_is_up_to_date():
    script = runpy.run_path(str(TESTS.parent / "scripts" / "command_reference.py"))
    assert script["PAGE"].read_text() == script["render"](), "Run scripts/command_reference.py"


def test_an_installed_wheel_has_its_prompts_and_sample(home, monkeypatch):
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", home / "site"]
    subprocess.run([sys.executable, "-m", "pip", *install, TESTS.parent], check=True)
    monkeypatch.chdir(home)
    monkeypatch.setenv("PYTHONPATH", str(home / "site"))
    where = subprocess.check_output([sys.executable, "-c", "import elroy_like; print(elroy_like.__file__)"], text=True)
    assert where.startswith(str(home / "site"))
    me = Person(home / "vault")
    me.spawn("init", "--sample")
    assert "keeps bees" in me.spawn("ask", "Who keeps bees?", "--json").out
