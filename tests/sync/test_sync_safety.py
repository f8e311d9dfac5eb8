"""What a sync must never lose, and never bring back."""

import errno
import json
import pkgutil
import resource
import subprocess
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
from auditing import commit, traces
from clones import clone, converge
from learner import proposal
from person import COMMAND, Person

from elroy_like import config
from elroy_like.forget.finding.matching import ExactText
from elroy_like.forget.purge import cleanup, verify
from elroy_like.forget.purge.purge_ids import FORMER_STAMPS
from elroy_like.vault import merging
from elroy_like.vault.git.repository import Git
from elroy_like.workspace import Workspace


def files_of(person):
    paths = (path for path in person.vault.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if not {".git", ".elroy"}.intersection(path.parts)}


def long_talks(me, remote):
    """The other clone has pushed more turns of one conversation, a new one, and the removal of a note."""
    me.conversation("old", "2026-03-01T10:00:00Z", "Hello.")
    me.write("memories/gone/a.md", "This one goes.")
    other = clone(me, remote)
    for name in ("old", "zz-new"):
        other.conversation(name, "2026-03-01T10:00:00Z", "Hello.", *["The same again."] * 700)
    (other.vault / "memories/gone/a.md").unlink()
    other.run("sync")
    return other


def test_a_sync_that_runs_out_of_room_changes_nothing(me, remote):
    other = long_talks(me, remote)
    before = files_of(me)
    failed = subprocess.run(
        [*COMMAND, "--vault", me.vault, "sync"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
    )
    assert (failed.returncode, files_of(me)) == (1, before)
    assert "disk" in failed.stderr
    published = other.git("rev-parse", "HEAD")
    converge(me, other)
    assert me.git("rev-parse", "HEAD") == published


class Killed(BaseException):
    pass


def kill_after(renames, patch):
    """Let so many of the four renames of `long_talks` happen. Git then stops too, so nothing can be put back."""
    rename, done = Path.rename, []

    def counted(source, target):
        if len(done) == renames:
            patch.setattr(Git, "run_bytes", mock.Mock(side_effect=Killed))
            raise Killed
        done.append(rename(source, target))
        if len(done) == 4:
            patch.setattr(Git, "run_bytes", mock.Mock(side_effect=Killed))

    patch.setattr(Path, "rename", counted)


@pytest.mark.parametrize("renames", range(5))
def test_a_sync_that_is_killed_among_its_renames_is_taken_back(me, remote, monkeypatch, renames):
    other = long_talks(me, remote)
    before = files_of(me)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_after(renames, patch)
        me.run("sync")
    assert files_of(me) != before
    me.run("list")
    assert files_of(me) == before
    assert not me.git("status", "--porcelain")
    published = other.git("rev-parse", "HEAD")
    converge(me, other)
    assert me.git("rev-parse", "HEAD") == published


def test_modes_links_and_a_file_in_place_of_a_folder_arrive(me, remote):
    me.write("tools/old/a", "a")
    commit(me, "Tools")
    other = clone(me, remote)
    other.git("rm", "-rq", "tools/old")
    other.write("tools/old", "#!/bin/sh\n").chmod(0o755)
    (other.vault / "tools/link").symlink_to("old")
    commit(other, "Other tools")
    converge(other, me)
    assert (me.vault / "tools/link").is_symlink()
    assert (me.vault / "tools/old").stat().st_mode & 0o100


@pytest.mark.parametrize("forgetter_merges", [True, False])
def test_what_one_clone_forgot_is_not_brought_back_by_the_other_s_learning(me, remote, provider, forgetter_merges):
    me.conversation("talk", "2026-03-01T10:00:00Z", "I have gout.", "I see.", "I keep bees.")
    other = clone(me, remote)
    for person, words in ((me, "I have gout."), (other, "I suffer from gout.")):
        provider.defaults["learn"] = {"memories": [proposal(words, "I have gout"), proposal("I keep bees.")]}
        person.run("nightly")
    me.run("forget", next(hit["id"] for hit in me.json("list") if "gout" in hit["text"]), "--yes")
    converge(*([other, me] if forgetter_merges else [me, other]))
    assert set(me.memories()) == {"I keep bees."}
    assert "gout" not in str(other.recall("gout"))


@pytest.fixture
def apart(me, remote, home):
    """A clone with a home of its own, of a vault that holds a word in three places and has been searched."""
    me.remember("Zebulon is my clinic.")
    me.write("memories/week.md", "---\nid: week\n---\nSwim on Monday. See Zebulon on Friday.\n\nRest on Sunday.\n")
    me.conversation("talk", "2026-03-01T10:00:00Z", "I went to Zebulon.", "I see.", "I like plums.")
    me.run("sync", remote.vault)
    me.git("clone", "-q", remote.vault, home.parent / "elsewhere/vault")
    other = Person(home.parent / "elsewhere/vault")
    other.run("history", "week")
    other.run("list")
    return other


def purge_and_adopt(me, other):
    me.run("forget", "--matching", "Zebulon", "--purge", "--yes")
    me.run("sync", "--overwrite-remote", "--yes")
    return other.json("sync", "--adopt-remote", "--yes")["set_aside"]


def test_a_clone_that_was_in_sync_keeps_no_byte_and_sets_nothing_aside(me, apart):
    me.remember("This was never pulled.")
    me.run("sync")
    assert purge_and_adopt(me, apart) is None
    assert traces(apart, "Zebulon") == []
    assert apart.memories() == me.memories()


@pytest.mark.parametrize("is_pushed", [True, False])
def test_what_a_clone_added_is_set_aside_without_what_was_purged(me, apart, is_pushed):
    apart.replace("memories/week.md", "Swim", "Run")
    reply = {"type": "message", "id": "b1", "role": "assistant", "text": "As you said, Zebulon."}
    records = [reply, {"type": "mark", "messages": ["b1"], "used": ["talk#m1"]}, {"id": "b2", "text": "Said later."}]
    apart.write(
        "conversations/talk.jsonl",
        apart.read("conversations/talk.jsonl") + "".join(json.dumps(r) + "\n" for r in records),
    )
    if is_pushed:
        apart.run("sync")
    aside = Person(apart.vault.with_name(purge_and_adopt(me, apart).rpartition("/")[2]))
    assert traces(apart, "Zebulon") == []
    assert any("Run on Monday." in path.read_text() for path in aside.vault.glob("memories/week*"))
    assert "Said later." in aside.read("conversations/talk.jsonl")


@pytest.mark.parametrize("is_pushed", [True, False])
def test_a_clone_that_purged_too_sets_aside_only_its_own_work(me, apart, is_pushed):
    apart.remember("I row at dawn.")
    if is_pushed:
        apart.run("sync")
    apart.run("forget", "--matching", "plums", "--purge", "--yes")
    aside = apart.vault.with_name(purge_and_adopt(me, apart).rpartition("/")[2])
    assert [path.read_text().splitlines()[-1] for path in aside.rglob("*.md")] == ["I row at dawn."]
    assert traces(apart, "Zebulon") == []


@pytest.mark.parametrize("step", ["rewriting._move_refs", "cleanup.destroy_remains", "verify.prove"])
def test_a_purge_that_was_cut_off_after_any_step_still_knows_what_it_shared(me, apart, step):
    apart.remember("I row at dawn.")
    whole = pkgutil.resolve_name(name := f"elroy_like.forget.purge.{step}")

    def cut_off(*arguments):
        whole(*arguments)
        raise OSError(errno.ENOSPC, "No space left")

    with mock.patch(name, cut_off):
        apart.run("forget", "--matching", "plums", "--purge", "--yes", status=1)
    apart.run("forget", "--matching", "plums", "--purge", "--yes")
    aside = apart.vault.with_name(purge_and_adopt(me, apart).rpartition("/")[2])
    assert [path.read_text().splitlines()[-1] for path in aside.rglob("*.md")] == ["I row at dawn."]


def test_a_number_among_the_stamps_of_shared_commits_is_not_taken_for_purged_text(apart):
    number = apart.git("log", "-1", "--format=%ct")
    apart.run("forget", "--matching", "plums", "--purge", "--yes")
    assert number in apart.read(f".git/{FORMER_STAMPS}")
    with closing(Workspace(config.load(vault=apart.vault))) as space:
        assert f".git/{FORMER_STAMPS}" not in verify.prove(space.vault, ExactText([number])).found


def test_ticks_and_entries_of_two_clones_are_joined(me, remote):
    me.run("lists", "Packing", "--add", "tent", "--add", "stove", "--add", "map")
    other = clone(me, remote)
    for person, ticked, added in ((me, "tent", "rope"), (other, "stove", "torch")):
        person.run("lists", "Packing", "--tick", ticked)
        person.run("lists", "Packing", "--add", added)
    converge(me, other)
    [path] = me.vault.glob("agenda/*.md")
    assert path.read_text().endswith("- [x] tent\n- [x] stove\n- [ ] map\n- [ ] torch\n- [ ] rope\n")


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "joined"),
    [
        ("- [ ] a|- [ ] b", "- [x] a|- [ ] b", "- [ ] a|- [x] b", "- [x] a|- [x] b"),
        ("- [ ] a|- [ ] b", "- [x] a|- [ ] b", "- [ ] A|- [ ] b", "- [x] A|- [ ] b"),
        ("- [ ] a|- [ ] b", "- [x] a|- [ ] b", "- [ ] b", "- [ ] b"),
        ("- [ ] a|- [ ] b|- [ ] c", "- [ ] c", "- [ ] a|- [ ] c", "- [ ] c"),
        ("- [ ] a", "- [ ] a|- [ ] b", "- [ ] a|- [x] b|- [ ] c", "- [ ] a|- [x] b|- [ ] c"),
        ("Goal", "Goal||## Updates||- one", "Goal||## Updates||- two", "Goal||## Updates||- one|- two"),
        ("One.|Two.", "1.|Two.", "One.|2.", "1.|2."),
        ("One.|Two.", "One.", "One.|Two.|Three.", "One.|Three."),
        ("- [ ] a", "- [ ] b", "- [ ] c", None),
        ("- [ ] a|- [ ] b", "- [ ] b", "- [ ] A|- [ ] b", None),
        ("One.", "One.|Two.", "One.|Three.", None),
    ],
)
def test_a_three_way_merge_joins_lines_unless_they_conflict(base, ours, theirs, joined):
    def file(lines, encoding="utf-8", end="\n"):
        return lines and f"---|id: n|---|{lines}|".replace("|", end).encode(encoding)

    result = merging.join_note("agenda/n.md", file(base), file(ours, "utf-16", "\r\n"), file(theirs))
    assert result == file(joined, "utf-16", "\r\n")


def test_undo_takes_back_one_tick_of_two(me):
    me.run("lists", "Packing", "--add", "tent", "--add", "stove")
    me.run("lists", "Packing", "--tick", "tent")
    first = me.git("rev-parse", "HEAD")
    me.run("lists", "Packing", "--tick", "stove")
    me.run("undo", first, "--yes")
    assert next(me.vault.glob("agenda/*.md")).read_text().endswith("- [ ] tent\n- [x] stove\n")


@pytest.mark.parametrize("is_added", [True, False])
def test_notes_that_git_will_not_take_are_named(me, remote, is_added):
    inner = Person(me.vault / "memories/old notes")
    inner.write("bees.md", "Ana keeps bees.")
    inner.git("init")
    commit(inner, "Start")
    if is_added:
        commit(me, "Copy in")
    me.write(".gitignore", me.read(".gitignore") + "private.md\n")
    me.write("memories/private.md", "Tomas sings.")
    result = me.run("sync", remote.vault)
    assert "In sync" not in result.out
    for shown in (result.err, me.run("doctor", status=1).out):
        assert "memories/old notes/" in shown
        assert "memories/private.md" in shown


@pytest.mark.parametrize("fails_first", [False, True])
def test_what_one_clone_forgot_stays_forgotten_when_it_adopts(me, remote, provider, fails_first):
    me.remember("The biopsy was clear.")
    bees = me.remember("Ana keeps bees.")
    me.conversation("talk", "2026-03-01T10:00:00Z", "I own a red kayak.")
    other = clone(me, remote)
    provider.queue("learn", {"memories": [proposal("I own a red kayak.")]})
    me.run("nightly")
    other.run("forget", "talk#m1", bees["id"], "--yes")
    me.run("forget", "--matching", "biopsy", "--purge", "--yes")
    me.run("sync", "--overwrite-remote", "--yes")
    if fails_first:
        with mock.patch.object(cleanup, "destroy_remains", side_effect=OSError(errno.ENOSPC, "No space left")):
            assert "other-unsynced-" in other.run("sync", "--adopt-remote", "--yes", status=1).err
        assert other.memories() == []
    other.run("sync", "--adopt-remote", "--yes")
    assert other.memories() == []
    assert list(other.vault.glob("memories/*.md")) == []
    converge(me, other)
    assert me.memories() == []


@pytest.mark.parametrize("mark", [" 2", " (1)"])
def test_a_numbered_copy_of_a_forgotten_note_is_not_pushed(me, home, mark):
    me.git("init", "--bare", "-b", "main", home / "copies.git")
    me.run("sync", home / "copies.git")
    note = me.remember("Vexley has a parrot.")
    content = me.read(note["path"])
    me.run("forget", note["id"], "--yes")
    copy = me.write(note["path"].replace(".md", f"{mark}.md"), content)
    me.write("memories/Chapter 2.md", "The storm arrives.")
    me.run("sync", "--yes")
    assert not copy.exists()
    assert me.git("-C", home / "copies.git", "grep", "Vexley", "main", check=False) == ""
    assert me.memories() == ["The storm arrives."]
