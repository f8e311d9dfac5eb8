"""The index follows the files, and mends itself."""

import json
import shutil
import subprocess
import threading
import time

import pytest
from person import COMMAND
from watchdog.observers import Observer

from elroy_like import Assistant, config
from elroy_like.index.watcher import Watcher
from elroy_like.models import converting


def wait_until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def indexed(space):
    with space.catalogue.database.open() as connection:
        return sorted(row[0] for row in connection.execute("SELECT text FROM passages"))


def test_only_what_changed_is_embedded_again(me, space):
    for name in ("one", "two", "three"):
        me.write(f"memories/{name}.md", f"# Fact {name}")
    assert space.vectors.refresh() == 3
    (me.vault / "memories/one.md").rename(me.vault / "memories/archive/one.md")
    me.write("memories/two.md", "# Another fact")
    assert space.vectors.refresh() == 1
    assert space.vectors.rebuild() == 0


@pytest.mark.parametrize("damaged", ["catalogue.sqlite", "chroma/chroma.sqlite3", "chroma", "."])
def test_a_damaged_or_missing_index_rebuilds_itself(me, damaged):
    me.remember("Ana keeps bees.")
    me.remember("The boiler is out.")
    before = me.json("recall", "honey")
    place = me.vault / ".elroy" / damaged
    shutil.rmtree(place) if place.is_dir() else place.write_bytes(place.read_bytes()[:5000])
    assert me.json("recall", "honey") == before


def test_another_embedder_of_the_same_width_rebuilds_the_index(me, space, monkeypatch, home):
    me.remember("Ana keeps bees.")
    assert me.json("reindex")["embedded"] == 1
    other = home / "other-model"
    other.mkdir()
    copy = converting.folder_for(str(other))
    shutil.copytree(converting.folder_for(config.DEFAULT_EMBEDDER), copy)
    try:
        monkeypatch.setenv("ELROY_LIKE_EMBEDDING_MODEL", str(other))
        assert me.json("reindex")["embedded"] == 1
        assert me.recall("honey") == ["Ana keeps bees."]
    finally:
        shutil.rmtree(copy)


def test_the_watcher_follows_edits_and_git_but_not_reading(me, space):
    path = me.remember("The dog is Biscuit.")["path"]
    refreshes = []
    watcher = Watcher(me.vault, lambda: refreshes.append(space.vectors.refresh()), space.reporter)
    watcher.start()
    try:
        wait_until(lambda: refreshes)
        me.replace(path, "Biscuit", "Pretzel")
        wait_until(lambda: indexed(space) == ["The dog is Pretzel."])
        me.git("checkout", "--", path)
        wait_until(lambda: indexed(space) == ["The dog is Biscuit."])
        wait_until(lambda: len(refreshes) == (time.sleep(0.7) or len(refreshes)))
        settled = len(refreshes)
        me.read(path)
        time.sleep(0.5)
        assert len(refreshes) == settled
        shutil.move(me.vault / "memories", me.vault.parent / "elsewhere")
        wait_until(lambda: indexed(space) == [])
    finally:
        watcher.stop()


def test_with_no_inotify_watches_left_the_watcher_polls(me, space, monkeypatch):
    def refuse(*arguments):
        raise OSError(28, "inotify watch limit reached")

    monkeypatch.setattr(Observer, "start", refuse)
    refreshed = threading.Semaphore(0)
    watcher = Watcher(me.vault, refreshed.release, space.reporter)
    watcher.start()
    assert refreshed.acquire(timeout=60) and refreshed.acquire(timeout=60)
    watcher.stop()
    assert "inotify watch limit reached" in space.reporter.seen[0]


def test_processes_that_write_and_search_at_once_lose_nothing(me, space):
    space.vectors.refresh()
    script = 'for n in 1 2; do "$@" remember "Locker $0$n holds skis." && "$@" recall skis || exit 1; done'
    writers = [subprocess.Popen(["sh", "-c", script, name, *COMMAND], stdout=subprocess.DEVNULL) for name in "ABC"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(json.loads(me.spawn("recall", "skis", "--json").out)) == len(me.subjects()) - 1 == 6
    space.vectors.refresh()
    with space.catalogue.database.open() as connection:
        assert len(space.vectors.nearest(connection, space.models.embedder.embed(["skis"]), 10)[0]) == 6


def test_two_openings_of_one_vault_in_one_process_survive_each_other(me, space):
    me.remember("Ana keeps bees.")
    with Assistant(vault=me.vault) as other:
        assert other.recall("bees") and space.vectors.refresh() == 0
        space.vectors.erase()
        assert space.vectors.refresh() == 1 and other.recall("bees")


def test_the_multilingual_embedder_is_suggested_once(me):
    for number, words in enumerate(["我住在杭州", "我对花生过敏", "女儿叫朵朵", "周三打羽毛球", "我不吃香菜"]):
        me.write(f"memories/{number}.md", words)
    assert "multilingual" in me.run("recall", "杭州").err
    me.remember("我养了一只猫")
    assert "multilingual" not in me.run("recall", "杭州").err


def test_one_long_table_is_no_reason_to_change_the_embedder(me):
    me.remember("Meter readings: " + " ".join(f"{n}.5" for n in range(2000)))
    assert "multilingual" not in me.run("recall", "meter").err
