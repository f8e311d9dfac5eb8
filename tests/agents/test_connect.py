"""Putting our hooks into an agent's settings, and taking them out."""

import json
import subprocess

import pytest
from agent import Session

THEIRS = {"model": "café", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}


@pytest.mark.parametrize(
    "before",
    [
        None,
        b"",
        b"{}",
        b'{"hooks": {"Stop": []}}',
        json.dumps(THEIRS).encode(),
        json.dumps(THEIRS, indent=2, ensure_ascii=False).encode() + b"\n",
        json.dumps(THEIRS, indent="\t").replace("\n", "\r\n").encode("utf-8-sig"),
    ],
)
def test_connecting_twice_and_removing_gives_back_the_same_bytes(me, home, before):
    (place := home / ".claude" / "settings.json").parent.mkdir()
    if before is not None:
        place.write_bytes(before)
    assert "will be stored" in me.run("connect", "claude-code", "--yes").out
    once = place.read_bytes()
    assert json.loads(once)["hooks"].keys() == {"SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"}
    assert (b"say done" in once) == (b"say done" in (before or b""))
    me.run("connect", "claude-code", "--yes")
    assert place.read_bytes() == once
    me.run("connect", "claude-code", "--remove", "--yes")
    assert [path.read_bytes() for path in place.parent.iterdir()] == ([] if before is None else [before])


def test_the_installed_command_works_and_later_settings_survive_its_removal(me, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "my codex"))
    me.run("remember", "Ana keeps bees.", "--shared")
    me.run("connect", "codex", "--yes")
    assert "Nothing will be stored" in me.run("connect", "codex", "--recall-only", "--yes").out
    settings = json.loads((place := home / "my codex" / "hooks.json").read_text())
    assert settings["hooks"].keys() == {"SessionStart", "UserPromptSubmit"}
    [[ours]] = [group["hooks"] for group in settings["hooks"]["UserPromptSubmit"]]
    event = Session(me, home, "one").event("UserPromptSubmit", prompt="Who keeps bees?")
    assert "Ana keeps bees." in subprocess.check_output(["sh", "-c", ours["command"]], input=event, text=True)
    assert me.json("conversations") == []
    settings["hooks"]["UserPromptSubmit"][0]["hooks"].append({"command": "lint"})
    place.write_text(json.dumps(settings))
    me.run("connect", "codex", "--remove", "--yes")
    assert json.loads(place.read_text()) == {"hooks": {"UserPromptSubmit": [{"hooks": [{"command": "lint"}]}]}}


@pytest.mark.parametrize("before", [b"{", b"[]", b'{"hooks": []}', b'{"a": "caf\xe9"}'])
def test_settings_that_cannot_be_read_are_left_alone(me, home, before):
    (place := home / ".claude" / "settings.json").parent.mkdir()
    place.write_bytes(before)
    assert "Nothing was changed" in me.run("connect", "claude-code", "--yes", status=1).err
    assert place.read_bytes() == before


def test_nothing_changes_without_a_yes(me, home):
    assert "--yes" in me.run("connect", "claude-code", status=1).err
    assert not (home / ".claude").exists()
