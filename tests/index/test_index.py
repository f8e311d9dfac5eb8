"""The index follows the files, and mends itself."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import closing

import pytest
from person import COMMAND
from watchdog.observers import Observer

from elroy_like import Assistant, config
from elroy_like.index.scope import Scope
from elroy_like.index.watcher import Watcher
from elroy_like.memory.recall import recalling
from elroy_like.models import converting
from elroy_like.vault import transcripts
from elroy_like.vault.changes import Change, Edit
from elroy_like.workspace import Workspace


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def indexed(space):
    with space.catalogue.database.open() as connection:
        return sorted(row[0] for row in connection.execute("SELECT text FROM passages"))


def bodies(space):
    return [note.body for note in space.catalogue.notes()]


def test_a_catalogue_read_sees_a_hand_edit_with_no_refresh(me, space):
    me.write("memories/dog.md", "The dog is Biscuit.")
    assert bodies(space) == ["The dog is Biscuit."]
    me.write("memories/dog.md", "The dog is Pretzel.")
    assert bodies(space) == ["The dog is Pretzel."]


def test_reads_that_share_one_scan_still_see_our_own_write(me, space):
    with space.catalogue.one_scan():
        assert bodies(space) == []
        me.write("memories/a.md", "By hand.")
        assert bodies(space) == []
        space.apply(Change("remember", "Remember", (Edit("memories/b.md", b"Ours."),)))
        assert bodies(space) == ["By hand.", "Ours."]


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
    me.run("reindex")
    place = me.vault / ".elroy" / damaged
    if place.is_dir():
        shutil.rmtree(place)
    else:
        place.write_bytes(place.read_bytes()[:5000])
    assert me.json("recall", "honey") == before
    with closing(Workspace(config.load(vault=me.vault))) as space:
        space.vectors.use_chroma()
        assert [hit.as_dict() for hit in recalling.search(space, "honey")] == before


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

    def has_come_to_rest():
        before = len(refreshes)
        time.sleep(0.7)
        return len(refreshes) == before

    watcher = Watcher(me.vault, lambda: refreshes.append(space.vectors.refresh()), space.reporter)
    watcher.start()
    try:
        wait_until(lambda: refreshes)
        me.replace(path, "Biscuit", "Pretzel")
        wait_until(lambda: indexed(space) == ["The dog is Pretzel."])
        me.git("checkout", "--", path)
        wait_until(lambda: indexed(space) == ["The dog is Biscuit."])
        wait_until(has_come_to_rest)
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
    assert refreshed.acquire(timeout=60)
    assert refreshed.acquire(timeout=60)
    watcher.stop()
    assert "inotify watch limit reached" in space.reporter.seen[0]


def test_processes_that_write_and_search_at_once_lose_nothing(me, space):
    space.vectors.use_chroma()
    space.vectors.refresh()
    script = 'for n in 1 2; do "$@" remember "Locker $0$n holds skis." && "$@" reindex || exit 1; done'
    writers = [subprocess.Popen(["sh", "-c", script, name, *COMMAND], stdout=subprocess.DEVNULL) for name in "ABC"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(json.loads(me.spawn("recall", "skis", "--json").out)) == len(me.subjects()) - 1 == 6
    space.vectors.refresh()
    with space.catalogue.database.open() as connection:
        assert len(space.vectors.nearest(connection, space.models.embedder.embed(["skis"]), 10)[0]) == 6


def test_two_openings_of_one_vault_in_one_process_survive_each_other(me, space):
    me.remember("Ana keeps bees.")
    with Assistant(vault=me.vault) as other:
        assert other.recall("bees")
        assert space.vectors.refresh() == 0
        space.vectors.erase()
        assert space.vectors.refresh() == 1
        assert other.recall("bees")


def test_chroma_catches_up_with_what_one_shot_searches_indexed(me, space):
    space.vectors.use_chroma()
    for name in ("bees", "boiler"):
        me.write(f"memories/{name}.md", f"# About the {name}")
    space.vectors.refresh()
    (me.vault / "memories/bees.md").unlink()
    me.remember("The kayak is red.")
    me.recall("anything")
    assert space.vectors.refresh() == 0
    with space.catalogue.database.open() as connection:
        [rows] = space.vectors.nearest(connection, space.models.embedder.embed(["skis"]), 10)
        assert sorted(rows) == sorted(row[0] for row in connection.execute("SELECT vector FROM passages"))


def test_a_transcript_that_grows_reads_as_it_would_from_scratch(me, space):
    place = me.conversation("talk", "2026-03-03", "One.", "Two.")
    endings = ['{"text": "Three."}\n{"text": "Fo', 'ur."}\n', '{"type": "mark", "messages": ["m2"], "used": ["a@b"]}\n']
    for ending in endings:
        space.catalogue.refresh()
        place.write_text(place.read_text() + ending)
    found = {message.local_id: message.text for message in space.catalogue.messages(Scope())}
    assert found == {"m1": "One.", "line3": "Three.", "line4": "Four."}
    assert space.catalogue.problems() == {}
    place.write_text(place.read_text().replace("One", "Uno") + '{"text": "Five."}\n')
    messages = transcripts.read(space.vault, "conversations/talk.jsonl").messages
    assert [message.text for message in messages] == ["Uno.", "Two.", "Three.", "Four.", "Five."]
