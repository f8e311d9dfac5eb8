"""The first choice and download of a chat model. No real model is fetched or loaded."""

import os
import random
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import Notices
from hub_server import COMMIT, Hub
from huggingface_hub import constants
from screen import Screen

from elroy_like import config, model_cache
from elroy_like.errors import ModelError
from elroy_like.models import choosing, converting, hub
from elroy_like.models.encoders import loading
from elroy_like.ui.repl import first_run
from elroy_like.ui.shell import Shell

NEW, OLD = "HuggingFaceTB/SmolLM3-3B", "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT, SMALLER = f"local/{NEW}", f"local/{OLD}"
FIRST, SECOND = (f"model-0000{n}-of-00002.safetensors" for n in (1, 2))
FILES = {"config.json": b"{}", FIRST: b"small", SECOND: random.Random(0).randbytes(50_000)}
DISK = "9.9 GB of disk while it is prepared, and 3.7 GB afterwards"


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
    folder = model_cache.hub_folder(name, model_cache.hub_cache())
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
            patch.setattr(choosing, "CONTAINER_LIMIT", config.cache_path() / "no-limit")
            first_run.offer_a_model(shell)
        assert not typed
        return "".join(capsys.readouterr())

    return start


@pytest.fixture
def convert(home, monkeypatch):
    """Call it to prepare the default model, with a converter that copies the last shard to the named file."""
    (home / "copying.py").write_text(
        f"import shutil, sys\nshutil.copy(sys.argv[1] + '/{SECOND}', sys.argv[2] + '/' + sys.argv[3])\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(home), prepend=os.pathsep)
    return lambda file="model.onnx": converting.converted(NEW, "copying", file, reporter=Notices())


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and file.suffix != ".lock"}


def install_ollama(home, script):
    (home / "bin" / "ollama").write_text(f"#!/bin/sh\n{script}\n")
    (home / "bin" / "ollama").chmod(0o755)


def test_converted_folders_keep_their_released_names():
    assert converting.folder_for(OLD).name == "smollm2-1-7b-instruct-07027cf3"


def test_a_model_is_on_disk_only_when_all_its_weights_are():
    partial = put_in_hub_cache(NEW, "config.json", FIRST)
    assert hub.find(NEW) is None
    with pytest.raises(ModelError, match="only some"):
        hub.fetch(str(partial), Notices())
    assert not config.is_on_disk(DEFAULT)
    put_in_hub_cache(NEW, SECOND)
    assert hub.find(NEW) == partial
    assert config.is_on_disk(DEFAULT)


def test_a_model_that_was_chosen_is_not_asked_about_again(me, first_chat):
    config.save("chat_model", SMALLER)
    assert first_chat() == ""
    assert me.chat("/model embedded").out.strip() == DEFAULT


def test_the_smaller_model_is_offered_under_8_gb(first_chat):
    assert "SmolLM2" not in first_chat("no", "7", "y", gibibytes=7.6)
    assert config.given_values().get("chat_model") is None
    assert "1. SmolLM2-1.7B: 3.4 GB" in first_chat("", gibibytes=5.8)
    assert config.load().chat_model == SMALLER


def test_ollama_s_models_are_offered(home, first_chat, monkeypatch):
    monkeypatch.setattr(choosing, "OLLAMA_SECONDS", 0.2)
    for script in ("exit 1", f"exec {shutil.which('sleep', path=os.defpath)} 600"):
        install_ollama(home, script)
        assert "listed no chat model" in first_chat("")
    monkeypatch.setattr(choosing, "OLLAMA_SECONDS", 60)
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
    assert not (config.cache_path() / "models").exists()


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_broken_download_resumes(server, honours_ranges):
    server.cut_after, heard = 30_000, Notices()
    with pytest.raises(ModelError, match="the download resumes"):
        hub.fetch(NEW, heard)
    assert "6.2 GB" in heard.seen[0]
    assert not config.is_on_disk(NEW)
    assert hub.find(NEW) is None
    server.cut_after, server.is_down, server.honours_ranges = None, False, honours_ranges
    folder = hub.fetch(NEW, heard)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == FILES
    assert server.sent == [(FIRST, 0), (SECOND, 0), (SECOND, 30_000 if honours_ranges else 0)]
    assert config.is_on_disk(NEW)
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
    blobs = model_cache.hub_folder(NEW, model_cache.hub_cache()) / "blobs"
    blobs.mkdir(parents=True)
    (blobs / f"{list(server.listing())[-1]['lfs']['oid']}.partial").write_bytes(b"\0" * 100)
    with pytest.raises(ModelError, match=r"damaged.* try again\.$"):
        hub.fetch(NEW, Notices())
    assert (hub.fetch(NEW, Notices()) / SECOND).read_bytes() == FILES[SECOND]


def test_no_download_starts_without_room_for_it_and_its_conversion(server, monkeypatch):
    server.claimed_size, heard = 3_100_000_000, Notices()
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=5 * 10**9))
    with pytest.raises(ModelError, match=r"needs 9\.9 GB of disk space .* 5 GB is free"):
        converting.converted(NEW, "never.run", reporter=heard)
    with pytest.raises(ModelError, match=r"needs 6\.2 GB"):
        hub.fetch("made/up", heard)
    assert heard.seen[-1] == "made/up will be downloaded from Hugging Face, once: 6.2 GB."
    assert server.sent == []


def assert_only_the_graph_is_kept():
    assert files_in(config.cache_path() / "models") == {converting.folder_for(NEW) / "model.onnx": FILES[SECOND]}


def test_only_the_converted_model_is_kept_after_a_download_that_resumed(server, convert):
    server.cut_after = 30_000
    with pytest.raises(ModelError, match="the download resumes"):
        convert()
    assert not config.is_on_disk(NEW)
    server.cut_after, server.is_down = None, False
    convert()
    assert server.sent == [(FIRST, 0), (SECOND, 0), (SECOND, 30_000)]
    assert_only_the_graph_is_kept()
    assert not model_cache.hub_cache().exists()
    assert config.is_on_disk(NEW)


@pytest.mark.parametrize(("files", "sent"), [((FIRST, SECOND), []), ((FIRST,), [(FIRST, 0), (SECOND, 0)])])
def test_what_the_user_had_downloaded_is_left_alone(server, convert, files, sent):
    put_in_hub_cache(NEW, "config.json", *files)
    before = files_in(model_cache.hub_cache())
    assert (convert() / "model.onnx").exists()
    assert files_in(model_cache.hub_cache()) == before
    assert server.sent == sent


def test_a_download_that_broke_off_in_the_user_s_cache_is_left_alone(server, convert):
    server.cut_after = 30_000
    with pytest.raises(ModelError, match="the download resumes"):
        hub.fetch(NEW, Notices())
    before = files_in(model_cache.hub_cache())
    server.cut_after, server.is_down = None, False
    convert()
    assert_only_the_graph_is_kept()
    assert files_in(model_cache.hub_cache()) == before


def test_a_converted_model_needs_no_download(server, convert):
    converting.folder_for(NEW).mkdir(parents=True)
    (converting.folder_for(NEW) / "model.onnx").write_bytes(FILES[SECOND])
    convert()
    assert server.sent == []
    assert_only_the_graph_is_kept()


def test_ctrl_c_while_converting_leaves_only_the_download(server, convert, monkeypatch):
    def interrupted(command, **options):
        (Path(command[-2]) / "weights.bin").write_bytes(b"half")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(subprocess, "run", interrupted)
        convert()
    assert not list(config.cache_path().rglob("weights.bin"))
    convert()
    assert server.sent == [(FIRST, 0), (SECOND, 0)]


def test_a_conversion_that_a_kill_left_unfinished_is_deleted(convert):
    unfinished = Path(f"{converting.folder_for(NEW)}.part1")
    unfinished.mkdir(parents=True)
    (unfinished / "weights.bin").write_bytes(b"half")
    convert()
    assert_only_the_graph_is_kept()


def test_the_disk_space_is_stated_before_the_download(first_chat):
    heard = Notices()
    assert DISK in first_chat("")
    hub.fetch_to_convert(NEW, heard)
    assert DISK in heard.seen[0]


def test_doctor_states_the_disk_space_and_names_a_download_that_is_no_longer_needed(me, convert):
    def doctor():
        return " ".join(me.run("doctor").out.split())

    assert DISK in doctor()
    put_in_hub_cache(NEW, "config.json", FIRST, SECOND)
    assert "delete it" not in doctor()
    convert()
    folder = model_cache.hub_folder(NEW, model_cache.hub_cache())
    assert f"delete it to free up to 6.2 GB: {folder}" in doctor()
    shutil.rmtree(folder)
    assert NEW not in doctor()


def test_a_failed_conversion_keeps_the_download_for_the_next_try(me, server, convert, first_chat):
    with pytest.raises(ModelError, match="Could not prepare"):
        convert("no/such/folder")
    assert config.is_on_disk(NEW)
    assert f"{NEW} is not downloaded" not in me.run("doctor").out
    assert "already downloaded, 3.7 GB more on disk" in first_chat("")
    convert()
    assert server.sent == [(FIRST, 0), (SECOND, 0)]
    assert_only_the_graph_is_kept()


def test_a_download_that_a_kill_left_beside_the_converted_model_is_deleted(convert):
    convert()
    assert hub.fetch_to_convert(NEW, Notices()).is_relative_to(config.cache_path())
    convert()
    assert_only_the_graph_is_kept()


def test_an_encoder_that_could_not_be_exported_runs_from_its_one_download(server, convert, monkeypatch):
    (convert("export.json") / "export.json").write_text('{"prefixes": {}}')
    opened = []
    export = SimpleNamespace(TorchEncoder=lambda folder, kind: opened.append((folder / SECOND).read_bytes()))
    monkeypatch.setattr("elroy_like.models.encoders.export", export, raising=False)
    loading.Embedder(NEW, Notices())
    assert opened == [FILES[SECOND]]
    assert server.sent == [(FIRST, 0), (SECOND, 0)]


def test_two_at_once_download_and_convert_once(server, convert):
    both_ready = threading.Barrier(2)

    def prepare(_):
        both_ready.wait()
        return convert()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(prepare, range(2))) == [converting.folder_for(NEW)] * 2
    assert server.sent == [(FIRST, 0), (SECOND, 0)]
    assert_only_the_graph_is_kept()
