"""`chroma_url`, against a real `chroma run` on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from person import Person

from elroy_like.index.chroma import Settings, chromadb


class Server:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        program = Path(sys.executable).with_name("chroma")
        command = [program, "run", "--path", folder / "data", "--host", "127.0.0.1", "--port", str(self.port)]
        self._process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        while self._process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                self.client = chromadb.HttpClient("127.0.0.1", self.port, settings=Settings(anonymized_telemetry=False))
                return
            time.sleep(0.1)
        raise AssertionError("chroma run ended at once")

    def collections(self):
        return list(self.client.list_collections())

    def close(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with closing(Server(tmp_path)) as started:
        monkeypatch.setenv("ELROY_LIKE_CHROMA_URL", started.url + "/")
        yield started


def test_each_vault_has_a_collection_of_ids_and_vectors_that_follows_its_files(me, server, tmp_path, monkeypatch):
    bees = me.remember("Ana keeps bees.")
    me.remember("The boiler is out.")
    assert me.recall("honey") == ["Ana keeps bees.", "The boiler is out."]
    (mine,) = server.collections()
    stored = mine.get(include=["documents", "metadatas", "embeddings"])
    assert stored["embeddings"].shape == (2, 384)
    assert stored["documents"] == stored["metadatas"] == [None, None]
    assert not (me.vault / ".elroy" / "chroma").exists()

    clone = Person(tmp_path / "clone")
    me.git("clone", str(me.vault), str(clone.vault))
    (clone.vault / bees["path"]).unlink()
    assert clone.recall("honey") == ["The boiler is out."]
    assert me.recall("honey")[0] == "Ana keeps bees."
    assert sorted(collection.count() for collection in server.collections()) == [1, 2]
    assert mine.id in [collection.id for collection in server.collections()]  # it was not rebuilt

    server.client.delete_collection(mine.name)
    assert me.recall("honey")[0] == "Ana keeps bees."
    assert server.client.get_collection(mine.name).count() == 2

    server.close()
    assert server.url in me.run("recall", "honey", status=1).err
    me.remember("Mika plays the cello.")
    monkeypatch.delenv("ELROY_LIKE_CHROMA_URL")
    assert me.recall("music")[0] == "Mika plays the cello."


def test_a_purge_drops_the_collection(me, server):
    me.remember("The biopsy was clear.")
    me.remember("Ana keeps bees.")
    me.recall("honey")
    (before,) = server.collections()
    me.run("forget", "--matching", "biopsy", "--purge", "--yes")
    assert before.id not in [collection.id for collection in server.collections()]
    assert me.recall("biopsy") == ["Ana keeps bees."]
