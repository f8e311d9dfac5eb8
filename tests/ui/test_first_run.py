"""The first download of a chat model, and the upgrade from the smaller one. No real model is fetched or loaded."""

import os
import random
import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest
from conftest import Notices
from hub_server import COMMIT, Hub
from huggingface_hub import constants
from screen import Screen

from elroy_like import config, model_cache
from elroy_like.errors import ModelError
from elroy_like.models import converting, hub
from elroy_like.ui.repl import first_run
from elroy_like.ui.shell import Shell

NEW, OLD = "HuggingFaceTB/SmolLM3-3B", "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT, SMALLER = f"local/{NEW}", f"local/{OLD}"
FIRST, SECOND = (f"model-0000{n}-of-00002.safetensors" for n in (1, 2))
FILES = {"config.json": b"{}", FIRST: b"small", SECOND: random.Random(0).randbytes(50_000)}


@pytest.fixture(autouse=True)
def server(home, monkeypatch):
    """Nothing is cached or set, there is no Ollama, and the hub is on loopback."""
    (home / "bin").mkdir()
    (home / "bin" / "git").symlink_to(shutil.which("git"))
    for name in ("ELROY_LIKE_CHAT_MODEL", "ELROY_LIKE_API_BASE", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
        monkeypatch.delenv(name, raising=False)
    with closing(Hub(FILES)) as started:
        values = {"XDG_CACHE_HOME": home / "cache", "HF_HOME": home / "hf", "HF_ENDPOINT": started.url}
        for name, value in {**values, "PATH": home / "bin"}.items():
            monkeypatch.setenv(name, str(value))
        # The library reads these once, when it is imported.
        monkeypatch.setattr(constants, "ENDPOINT", started.url)
        template = started.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 1000)
        yield started


def put_in_hub_cache(name, *files):
    folder = model_cache.hub_folder(name)
    (folder / "snapshots" / COMMIT).mkdir(parents=True, exist_ok=True)
    (folder / "refs").mkdir(exist_ok=True)
    (folder / "refs" / "main").write_text(COMMIT)
    for file in files:
        (folder / "snapshots" / COMMIT / file).write_bytes(b"weights")
    return folder / "snapshots" / COMMIT


@pytest.fixture
def first_chat(monkeypatch, capsys):
    """Call it with the lines to type. Gives what the start of a chat showed."""

    def start(*answers, gibibytes=16):
        typed = list(answers)
        pages = {"SC_PHYS_PAGES": int(gibibytes * 2**18), "SC_PAGE_SIZE": 4096}
        with monkeypatch.context() as patch, closing(Shell()) as shell:
            patch.setattr("builtins.input", lambda: typed.pop(0))
            patch.setattr(os, "sysconf", pages.get)
            patch.setattr(first_run, "CONTAINER_LIMIT", config.cache_path() / "no-limit")
            first_run.offer_a_model(shell)
        assert not typed
        return "".join(capsys.readouterr())

    return start


def install_ollama(home, script):
    (home / "bin" / "ollama").write_text(f"#!/bin/sh\n{script}\n")
    (home / "bin" / "ollama").chmod(0o755)


def test_converted_folders_keep_their_released_names():
    assert converting.folder_for(OLD).name == "smollm2-1-7b-instruct-07027cf3"


@pytest.mark.parametrize("is_converted", [False, True])
def test_the_smaller_model_is_kept_until_the_default_is_whole(me, is_converted):
    assert me.json("config")["chat_model"] == DEFAULT
    if is_converted:
        converting.folder_for(OLD).mkdir(parents=True)
    else:
        put_in_hub_cache(OLD, "model.safetensors")
    partial = put_in_hub_cache(NEW, "config.json", FIRST)
    assert hub.find(NEW) is None
    with pytest.raises(ModelError, match="only some"):
        hub.fetch(str(partial), Notices())
    assert me.json("config")["chat_model"] == SMALLER
    assert me.chat("/model").out.strip() == SMALLER
    assert "SmolLM2-1.7B stays in use" in me.run("doctor").out
    put_in_hub_cache(NEW, SECOND)
    assert hub.find(NEW) == partial
    assert me.json("config")["chat_model"] == DEFAULT


def test_finding_the_default_does_not_import_the_hub_s_library(me):
    put_in_hub_cache(OLD, "model.safetensors")
    result = me.spawn("config", "chat_model", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.out.strip() == SMALLER
    assert "huggingface_hub" not in result.err


@pytest.mark.parametrize(("answer", "model"), [("", SMALLER), ("Yes", DEFAULT)])
def test_the_upgrade_is_offered_once(me, first_chat, answer, model):
    converting.folder_for(OLD).mkdir(parents=True)
    config.save("api_base", "http://127.0.0.1:1/v1")  # for a fast_model
    shown = first_chat("hello", answer)
    assert "6.2 GB" in shown
    assert ("/model embedded" in shown) == (model == SMALLER)
    assert (config.load().chat_model, config.load().api_base) == (model, "http://127.0.0.1:1/v1")
    assert first_chat() == ""
    assert me.chat("/model embedded").out.strip() == DEFAULT


def test_the_smaller_model_is_offered_under_8_gb(first_chat):
    assert "SmolLM2" not in first_chat("no", "7", "y", gibibytes=7.6)
    assert config.given_values().get("chat_model") is None
    assert "1. SmolLM2-1.7B: 3.4 GB" in first_chat("", gibibytes=5.8)
    assert config.load().chat_model == SMALLER


def test_ollama_s_models_are_offered(home, first_chat, monkeypatch):
    monkeypatch.setattr(first_run, "OLLAMA_SECONDS", 0.2)
    for script in ("exit 1", f"exec {shutil.which('sleep', path=os.defpath)} 600"):
        install_ollama(home, script)
        assert "listed no chat model" in first_chat("")
    monkeypatch.setattr(first_run, "OLLAMA_SECONDS", 60)
    rows = ("NAME ID SIZE", "nomic-embed-text:latest 0a 274 MB", "big:120b-cloud 1b -", "qwen3:8b 2c 5.2 GB")
    install_ollama(home, "\n".join(f"echo '{row}'" for row in rows))
    assert "2. qwen3:8b" in first_chat("2")
    assert config.load().chat_model == "ollama/qwen3:8b"


def test_leaving_at_the_question_decides_nothing(server):
    with closing(Screen()) as screen:
        screen.wait_for("Press Enter")
        screen.type("\x04")
        screen.wait_for("Aborted")
    assert not model_cache.hub_cache().exists()


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_broken_download_resumes(server, honours_ranges):
    server.cut_after, heard = 30_000, Notices()
    with pytest.raises(ModelError, match="the download resumes"):
        hub.fetch(NEW, heard)
    assert "6.2 GB" in heard.seen[0]
    assert not model_cache.is_downloaded(NEW)
    assert hub.find(NEW) is None
    server.cut_after, server.is_down, server.honours_ranges = None, False, honours_ranges
    folder = hub.fetch(NEW, heard)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == FILES
    assert server.sent == [(FIRST, 0), (SECOND, 0), (SECOND, 30_000 if honours_ranges else 0)]
    assert model_cache.is_downloaded(NEW)
    assert len(heard.seen) == 1


def test_a_mirror_that_announces_another_commit_than_it_serves_gives_the_whole_model(server):
    server.announced_commit = "d" * 40
    folder = hub.fetch(NEW, Notices())
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == FILES
    assert hub.find(NEW) == folder


def test_a_repository_that_holds_no_configuration_is_not_called_a_network_fault(server):
    server.files = {"model.gguf": b"weights"}
    with pytest.raises(ModelError, match=r"config\.json\. Choose another model"):
        hub.fetch("made/up", Notices())


def test_a_damaged_part_is_discarded_and_no_resumption_is_promised(server):
    blobs = model_cache.hub_folder(NEW) / "blobs"
    blobs.mkdir(parents=True)
    (blobs / f"{list(server.listing())[-1]['lfs']['oid']}.partial").write_bytes(b"\0" * 100)
    with pytest.raises(ModelError, match=r"damaged.* try again\.$"):
        hub.fetch(NEW, Notices())
    assert (hub.fetch(NEW, Notices()) / SECOND).read_bytes() == FILES[SECOND]


def test_no_download_starts_without_room_for_it_and_its_conversion(server, monkeypatch):
    server.claimed_size, heard = 3_100_000_000, Notices()
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=5 * 10**9))
    with pytest.raises(ModelError, match=r"needs 10\.2 GB of disk space .* 5 GB is free"):
        converting.converted(NEW, "never.run", reporter=heard)
    with pytest.raises(ModelError, match=r"needs 6\.2 GB"):
        hub.fetch("made/up", heard)
    assert heard.seen[-1] == "made/up will be downloaded from Hugging Face, once: 6.2 GB."
    assert server.sent == []
