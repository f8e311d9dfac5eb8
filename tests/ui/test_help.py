"""What the program says about itself, and about a purge."""

import re

import pytest

from elroy_like.ui import cli, command_groups
from elroy_like.ui.repl.slash import SlashCommands
from elroy_like.ui.shell import Shell


def test_every_command_is_in_exactly_one_group():
    visible = {name for name, command in cli.command_group().commands.items() if not command.hidden}
    in_a_chat = SlashCommands(Shell(), cli.command_group(), cli.run).summaries
    assert sorted(" ".join(command_groups.GROUPS.values()).split()) == sorted({*visible, *in_a_chat})


@pytest.mark.parametrize("columns", [60, 80])
def test_help_starts_with_everyday_commands_and_cuts_no_summary(me, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    for shown, slash in ((me.run("--help").out, ""), (me.chat("/help").out, "/")):
        listing = shown[shown.index("Everyday:\n") :]
        assert listing.startswith(f"Everyday:\n  {slash}ask ")
        assert "\nSet up and maintain:\n" in listing
        assert "..." not in listing
        assert max(map(len, shown.splitlines())) <= columns
        assert "export Export everything to a zip archive, or the agenda to a calendar." in " ".join(listing.split())


def test_every_flag_and_argument_has_help():
    commands = cli.command_group().commands
    assert [(name, flag.name) for name in commands for flag in commands[name].params if not flag.help] == []


def test_help_explains_a_command_that_only_the_chat_has(me):
    assert me.chat("/help new").out == "/new: Start a new conversation.\n"


def test_a_small_purge_is_counted_in_plain_words(me):
    note = me.remember("Ana keeps bees.")
    shown = me.run("forget", note["id"], "--purge", "--yes").out
    assert "It is in 1 saved version of your files. Git's history will be rewritten" in shown
    assert re.search(r", [1-9][\d.]* (kB|bytes) in all", shown)


def test_every_command_with_a_result_takes_json(me):
    commands = cli.command_group().commands
    without = {name for name in commands if not any("--json" in flag.opts for flag in commands[name].params)}
    assert without == {"edit", "embed", "hook", "mcp", "watch"}
    assert me.json("init") == {"vault": str(me.vault), "notes": 0}


def test_remember_after_a_slash_takes_each_of_its_flags_and_keeps_other_dashes(me):
    me.chat('/remember "Green tiles" --to Kitchen', "/remember Use --force with Ana's script", "/list --json", "/list")
    assert me.memories() == ["# Kitchen\n\nGreen tiles", "Use --force with Ana's script"]
