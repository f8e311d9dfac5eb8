"""Every test has a scratch home, and its chat model is a server on loopback. Only the model cache is shared."""

import gc
import os
import shutil
import signal
import ssl
import subprocess
from contextlib import closing
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from person import Person
from provider import Provider

from elroy_like import config, environment, region
from elroy_like.report import Reporter
from elroy_like.workspace import Workspace, note_that_there_is_a_vault

environment.prepare()
gc.set_threshold(500_000)  # as the command does
os.environ.setdefault("XDG_CACHE_HOME", str(config.cache_path().parent))
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))


@pytest.fixture(autouse=True, scope="session")
def shared_work():
    """What each command would do anew, to the same end: load the search models, embed a text, read certificates."""
    from elroy_like.models.encoders import loading

    with (
        mock.patch.object(loading.Graph, "_run", cache(loading.Graph._run)),  # first, while `Graph` is the class
        mock.patch.object(loading, "Graph", cache(loading.Graph)),
        mock.patch("ssl.create_default_context", cache(ssl.create_default_context)),
    ):
        yield


@pytest.fixture
def provider():
    with closing(Provider()) as server:
        yield server


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, provider):
    for name in list(os.environ):
        is_of_a_program = name.startswith(("ELROY_LIKE_", "GIT_", "OPENAI_", "ANTHROPIC_", "CLAUDE_", "CODEX_"))
        is_of_the_screen = name.startswith(("COLUMNS", "LINES", "FORCE_COLOR", "DISPLAY", "DBUS_"))
        if is_of_a_program or is_of_the_screen or name.endswith(("_API_KEY", "_TOKEN")):
            monkeypatch.delenv(name)
    place = tmp_path / "home"
    place.mkdir()
    values = {
        "HOME": place,
        "XDG_CONFIG_HOME": place / ".config",
        "XDG_DATA_HOME": place / ".local/share",
        "XDG_STATE_HOME": place / ".local/state",
        "GIT_CONFIG_NOSYSTEM": "1",
        "PYTHONPATH": Path(__file__).parent.parent,
        "ELROY_LIKE_CHAT_MODEL": "openai/scripted",
        "ELROY_LIKE_API_BASE": provider.url,
        "ELROY_LIKE_TIMEZONE": "UTC",
    }
    for name, value in values.items():
        monkeypatch.setenv(name, str(value))
    region.use(lambda: None)
    return place


@pytest.fixture
def me(home, tmp_path_factory):
    """The user, with a vault in the default place. `init` runs once, and later tests get a copy of what it left."""
    person, first = Person(home / "elroy-like"), tmp_path_factory.getbasetemp() / "first-vault"
    if first.exists():
        shutil.copytree(first, person.vault)
        note_that_there_is_a_vault()
    else:
        shutil.copytree(person.with_a_vault().vault, first)
    return person


@pytest.fixture
def remote(home):
    """An empty bare repository."""
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", home / "remote.git"], check=True)
    return Person(home / "remote.git")


@pytest.fixture
def desktop(tmp_path, monkeypatch):
    """Gives the last argument of each notification so far."""
    log = tmp_path / "notified"
    log.touch()
    for name in ("notify-send", "osascript"):
        program = tmp_path / "bin" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f'#!/bin/sh\nfor last; do :; done\nprintf "%s\\n" "$last" >> "{log}"\n')
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return lambda: log.read_text().splitlines()


class Notices(Reporter):
    def __init__(self):
        self.seen = []

    def notice(self, text):
        self.seen.append(text)


@pytest.fixture
def space(me):
    """The same vault, held open. Its notices are in `space.reporter.seen`."""
    with closing(Workspace(config.load(vault=me.vault), Notices())) as opened:
        yield opened


@pytest.fixture
def clock(monkeypatch):
    """Call it with an ISO time that has an offset, to set the time in this process."""

    def set_to(written):
        monkeypatch.setattr("elroy_like.clock.now", lambda zone=UTC: datetime.fromisoformat(written).astimezone(zone))

    return set_to


def pytest_sessionstart():
    """A run in the background or under nohup ignores these signals, and so would every command that it starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
