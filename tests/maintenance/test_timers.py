"""Timers, against fake schedulers. The real ones are not on PATH."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from person import Person

from elroy_like.maintenance import timers

RECORDING = 'echo "$@" >> "$HOME/calls"'
CRONTAB = """if [ "$1" = - ]; then cat > "$HOME/table"; elif [ -f "$HOME/table" ]; then cat "$HOME/table"
else echo "no crontab for you" >&2; exit 1; fi"""


@pytest.fixture
def fake(home, monkeypatch):
    folder = home / "bin"
    folder.mkdir()
    for program in ("git", "cat"):
        (folder / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(timers, "sys", type("Linux", (), {"platform": "linux", "executable": sys.executable}))

    def add(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return add


@pytest.fixture
def odd(home):
    """A vault whose path means something to every scheduler."""
    person = Person(home / """my 100% "$HOME's" 库""")
    person.remember("Ana keeps bees.")
    person.remember("Ana keeps bees.")
    return person


def test_cron_runs_the_job_and_keeps_the_users_lines(fake, odd, home, monkeypatch):
    fake("systemctl", "exit 1")
    fake("crontab", CRONTAB)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-A1b2C3d4E5f6G7h8I9j0")
    own = b"MAILTO=me\n\n# caf\xe9\n0 1 * * * backup\n"
    (home / "table").write_bytes(own)
    odd.run("schedule", "install")
    odd.run("schedule", "install", "--at", "4:15 am")
    assert [(timer["job"], timer["when"]) for timer in odd.json("schedule")] == [
        ("nightly", "daily at 04:15"),
        ("reminders", "every minute"),
    ]
    table = (home / "table").read_bytes()
    nightly, reminders = table.removeprefix(own).decode().splitlines()
    assert b"sk-A1" not in table
    assert "due --notify" in reminders
    assert not re.search(r"(?<!\\)%", nightly)
    command = nightly.removeprefix("15 4 * * * ").replace("\\%", "%")
    subprocess.run(["/bin/sh", "-c", command], env={"HOME": str(home)}, check=True)
    assert odd.memories() == ["Ana keeps bees."]

    (odd.vault / "elroy.toml").unlink()
    subprocess.run(["/bin/sh", "-c", command], env={"HOME": str(home)}, check=True)
    assert (odd.vault / "elroy.toml").exists()

    moved = Person(odd.vault.rename(home / "moved"))
    assert subprocess.run(["/bin/sh", "-c", command], env={"HOME": str(home)}).returncode == 1
    assert "schedule remove --vault" in moved.chat().err
    assert "schedule remove --vault" in moved.run("doctor", status=1).out
    odd.run("schedule", "remove")
    assert "timers" not in moved.chat().err
    assert (home / "table").read_bytes() == own
    assert not odd.vault.exists()


def test_a_timer_addresses_the_host_that_the_chat_does_or_is_not_installed(fake, me, home, monkeypatch):
    fake("crontab", CRONTAB)
    monkeypatch.setenv("ELROY_LIKE_CHAT_MODEL", "ollama/scripted")
    monkeypatch.setenv("OLLAMA_API_BASE", "http://127.0.0.1:1")
    me.run("schedule", "install")
    table = (home / "table").read_text()
    assert "OLLAMA_API_BASE=http://127.0.0.1:1" in table
    monkeypatch.setenv("ELROY_LIKE_API_BASE", "http://me:secret@127.0.0.1:1")
    assert "config api_base" in me.run("schedule", "install", status=1).err
    assert (home / "table").read_text() == table


def test_a_table_that_cannot_be_read_is_not_overwritten(fake, me, home):
    fake("crontab", f'{RECORDING}; echo "Permission denied" >&2; exit 1')
    assert "Permission denied" in me.run("schedule", "install", status=1).err
    assert set((home / "calls").read_text().split()) == {"-l"}


def test_systemd_gets_a_pair_of_timers_for_each_vault(fake, odd, me, home):
    fake("systemctl", RECORDING)
    units = home / ".config/systemd/user"
    assert "schedule install" in odd.run("schedule").out
    assert not units.exists()
    odd.run("schedule", "--yes")
    [timer] = units.glob("*nightly*.timer")
    assert "OnCalendar=*-*-* 03:30:00\nPersistent=true" in timer.read_text()
    assert f"--user enable --now {timer.name}" in (home / "calls").read_text()
    start = shlex.split(timer.with_suffix(".service").read_text().partition("ExecStart=")[2])
    assert start[-3:] == ["--vault", str(odd.vault).replace("%", "%%").replace("$", "$$"), "nightly"]
    me.run("schedule", "install")
    odd.run("schedule", "remove")
    assert odd.json("schedule", "show") == []
    assert len(list(units.iterdir())) == 4


def test_launchd_gets_agents(fake, odd, home):
    fake("launchctl", RECORDING)
    timers.sys.platform = "darwin"
    assert odd.json("schedule", "install", "--at", "23:05")[0]["when"] == "daily at 23:05"
    [path] = home.glob("Library/LaunchAgents/*nightly*.plist")
    agent = plistlib.loads(path.read_bytes())
    assert agent["ProgramArguments"][-2:] == [str(odd.vault), "nightly"]
    assert agent["StartCalendarInterval"] == {"Hour": 23, "Minute": 5}
    assert f"bootstrap gui/{os.getuid()} {path}" in (home / "calls").read_text()
    odd.run("schedule", "remove")
    assert not list(path.parent.iterdir())


def test_what_cannot_be_installed_gets_one_line_and_leaves_nothing(fake, me, home):
    assert "elroy-like watch" in me.run("schedule", "install", status=1).err
    assert "not a time" in me.run("schedule", "install", "--at", "25:00", status=1).err
    fake("systemctl", 'if [ "$2" = enable ]; then echo "Access denied" >&2; exit 1; fi')
    assert "Access denied" in me.run("schedule", "install", status=1).err
    assert me.json("schedule") == []
