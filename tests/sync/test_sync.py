"""Two clones and a bare repository."""

import json
import os
import random
import select
import shutil
import subprocess
from contextlib import closing

import pytest
from clones import clone, converge
from person import Person

from elroy_like import config
from elroy_like.forget.purge import cleanup
from elroy_like.memory.tidy import duplicates
from elroy_like.memory.tidy.cleanup import Cleanup
from elroy_like.sync import remote as sync_remote
from elroy_like.vault import writing
from elroy_like.workspace import Workspace


def notes(person, status):
    return [path.read_text() for path in person.vault.rglob("*.md") if f"status: {status}" in path.read_text()]


def objects(person):
    return subprocess.run(
        ["git", "-C", person.vault, "cat-file", "--batch-all-objects", "--batch"], capture_output=True, check=True
    ).stdout


def say(person, path, key, words):
    with (person.vault / path).open("a") as log:
        log.write(json.dumps({"type": "message", "id": key, "role": "user", "text": words}) + "\n")


def test_clones_that_wrote_and_talked_apart_converge(me, remote):
    me.conversation("talk", "2026-03-01T10:00:00Z", "Hello.", "Hi.")
    other = clone(me, remote)
    me.remember("Ana keeps bees.")
    other.write("memories/周六.md", "周六带外婆去看牙医")
    for person, name in ((me, "a"), (other, "b")):
        say(person, "conversations/talk.jsonl", f"{name}1", f"First on {name}.")
        say(person, "conversations/talk.jsonl", f"{name}2", f"Second on {name}.")
    converge(me, other)
    assert me.memories() == other.memories() == ["Ana keeps bees.", "周六带外婆去看牙医"]
    assert [message["id"][5:] for message in me.json("show", "talk")["messages"]] == [
        "m1",
        "m2",
        "b1",
        "b2",
        "a1",
        "a2",
    ]
    before = me.subjects()
    assert me.json("sync") | {"remote": ""} == {
        "remote": "",
        "pulled": 0,
        "pushed": 0,
        "conflicts": [],
        "set_aside": None,
        "left_out": [],
    }
    assert me.subjects() == before


def test_changes_to_different_fields_and_lines_are_joined_through_a_rename(me, remote):
    me.write(
        "memories/trip.md", "---\nid: trip\ntags: [oslo] # mine\n---\nOut on Monday.\n\nHotel.\n\nBack on Friday.\n"
    )
    other = clone(me, remote)
    for person, tag, day in ((me, "ski", 2), (other, "work", 3)):
        person.replace("memories/trip.md", "[oslo] # mine", f"[oslo, {tag}] # mine\nupdated_at: 2026-01-0{day}")
    me.replace("memories/trip.md", "Monday", "Sunday")
    me.replace("memories/trip.md", "id: trip", "id: trip\npriority: high")
    (me.vault / "memories/trip.md").rename(me.vault / "memories/oslo.md")
    other.replace("memories/trip.md", "Friday", "Saturday")
    assert not converge(me, other).err.count("disagreed")
    [hit] = me.json("list")
    assert (hit["path"], hit["text"]) == ("memories/oslo.md", "Out on Sunday.\n\nHotel.\n\nBack on Saturday.")
    fields = me.json("show", "trip")["fields"]
    assert fields == {"id": "trip", "tags": ["oslo", "work", "ski"], "updated_at": "2026-01-03", "priority": "high"}
    assert "# mine" in me.read("memories/oslo.md")


@pytest.mark.parametrize("head", ["", "---\nid: cat\n---\n", "---\ntitle: Cat: ours\n---\n"])
def test_a_true_conflict_keeps_both_versions_for_review(me, remote, head):
    me.write("memories/cat.md", f"{head}The cat is Biscuit.\n")
    other = clone(me, remote)
    me.replace("memories/cat.md", "Biscuit", "Pretzel")
    other.replace("memories/cat.md", "Biscuit", "Waffle")
    assert "elroy-like review" in converge(me, other).err
    [kept] = me.json("list")
    [waiting] = notes(me, "pending")
    assert kept["text"] == "The cat is Waffle."
    assert "Pretzel" in waiting
    assert f"conflicts_with: [{kept['id']}]" in waiting
    [entry] = me.json("review")
    me.write("memories/cat.md", me.read("memories/cat.md").replace("Cat: ours", "Cat"))
    me.run("review", "--accept", entry["id"])
    converge(me, other)
    assert ["Pretzel" in body for body in other.memories()] == [True]


def test_a_conflict_outside_memories_keeps_both_files(me, remote):
    me.write("persona.md", "Be brief.\n")
    me.write("agenda/dentist.md", "---\nid: dentist\ndue: 2027-03-01\n---\nDentist\n")
    other = clone(me, remote)
    for person, manner, day in ((me, "warm", "02"), (other, "dry", "03")):
        person.replace("persona.md", "brief", manner)
        person.replace("agenda/dentist.md", "03-01", f"03-{day}")
    converge(me, other)
    assert sorted(path.read_text() for path in me.vault.glob("persona*")) == ["Be dry.\n", "Be warm.\n"]
    items = [me.json("show", f"agenda/{path.name}") for path in me.vault.glob("agenda/*.md")]
    assert sorted(item["fields"]["due"] for item in items) == ["2027-03-02", "2027-03-03"]
    assert len({item["fields"]["id"] for item in items}) == 2


def test_an_edit_outlives_a_deletion_but_not_forgetting(me, remote):
    for name in ("deleted", "forgotten"):
        me.write(f"memories/{name}.md", f"---\nid: {name}\n---\nThe {name} one.\n")
    other = clone(me, remote)
    for name in ("deleted", "forgotten"):
        (me.vault / f"memories/{name}.md").unlink()
        other.replace(f"memories/{name}.md", " one", " one, edited")
    me.write("forgotten.jsonl", '{"id": "forgotten"}\n')
    converge(me, other)
    assert [path.name for path in me.vault.glob("memories/*.md")] == ["deleted.md"]
    assert "The deleted one, edited." in notes(me, "pending")[0]


def test_clones_that_tidied_apart_converge(me, remote, clock):
    for name in "ab":
        me.write(f"memories/{name}.md", f"---\nid: {name}\ncreated_at: 2026-01-01\n---\nAna keeps bees.\n")
    me.write("memories/fair.md", "---\nexpires: 2026-01-05\n---\nThe fair is on.\n")
    other = clone(me, remote)
    for person, hour in ((me, 3), (other, 4)):
        clock(f"2026-02-01T0{hour}:00:00Z")
        person.run("nightly")
    converge(me, other)
    assert me.memories() == ["Ana keeps bees."]
    assert len(notes(me, "archived")) == 2
    assert not notes(me, "pending")


def test_opposite_merges_leave_one_note_and_an_edit_outranks_tidying(me, remote):
    for name in "ab":
        me.write(f"memories/{name}.md", f"---\nid: {name}\ncreated_at: 2026-01-01\n---\nAna keeps bees.\n")
    me.write("memories/fair.md", "---\nexpires: 2026-01-05\n---\nThe fair is on.\n")
    other = clone(me, remote)
    other.replace("memories/b.md", "2026-01-01", "2025-01-01")  # here the older one, and so the one that stays
    other.replace("memories/fair.md", "2026", "2126")
    me.run("nightly")
    other.run("nightly")
    converge(me, other)
    assert me.memories() == ["Ana keeps bees.", "The fair is on."]


def test_a_duplicate_that_was_deleted_here_and_kept_there_leaves_the_other(me, remote):
    for name in "ab":
        me.write(f"memories/{name}.md", f"---\nid: {name}\ncreated_at: 2026-01-01\n---\nAna keeps bees.\n")
    other = clone(me, remote)
    me.run("nightly")
    (other.vault / me.json("list")[0]["path"]).unlink()
    converge(me, other)
    assert me.memories() == ["Ana keeps bees."]


def test_two_vaults_created_apart_become_one(me, remote, monkeypatch):
    me.write("memories/todo.md", "---\nid: one\n---\nBuy glue.\n")
    me.run("sync", remote.vault)
    other = Person(me.vault.with_name("other"))
    with monkeypatch.context() as patch:
        patch.setenv("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z")
        other.write("memories/todo.md", "---\nid: two\n---\nCall Oona.\n")
        other.run("init")
    other.git("branch", "-m", "master")
    other.run("sync", remote.vault)
    converge(me, other)
    assert len(me.git("rev-list", "--max-parents=0", "HEAD").split()) == 2
    assert me.memories() == ["Buy glue.", "Call Oona."]
    assert remote.git("branch", "--format=%(refname:short)") == "main"


def test_a_purge_is_not_undone_by_an_older_clone(me, remote, monkeypatch):
    secret = me.remember("I went to the Zebulon clinic.")
    me.remember("Ana keeps bees.")
    me.conversation("talk", "2026-03-01T10:00:00Z", "I went to the Zebulon clinic.", "I see.")
    other = clone(me, remote)
    other.remember("Oona tunes the piano.")
    say(other, "conversations/talk.jsonl", "b1", "Said later.")
    me.run("forget", "--matching", "Zebulon", "--purge", "--yes")

    assert "--overwrite-remote" in me.run("sync", status=1).err
    assert b"Zebulon" not in objects(me)
    assert not (me.vault / ".elroy/incoming").exists()
    me.run("sync", "--overwrite-remote", "--yes")
    published = remote.git("rev-parse", "HEAD")
    for flags in ((), ("--overwrite-remote", "--yes")):
        assert "--adopt-remote" in other.run("sync", *flags, status=1).err
    assert remote.git("rev-parse", "HEAD") == published

    with monkeypatch.context() as patch:
        patch.setattr(cleanup, "destroy_remains", lambda space: space.vault.git.run("interrupted"))
        other.run("sync", "--adopt-remote", "--yes", status=1)
    assert "cut off" in other.run("sync", status=1).err
    assert "cut off" in other.run("doctor", status=1).out
    other.run("sync", "--adopt-remote", "--yes")
    [aside] = other.vault.parent.glob("other-unsynced-*")
    assert b"Zebulon" not in objects(other)
    assert not (other.vault / secret["path"]).exists()
    for folder in (other.vault, aside):
        assert not [path for path in folder.rglob("*") if path.is_file() and b"zebulon" in path.read_bytes().lower()]
    subprocess.run(["cp", "-R", f"{aside}/.", other.vault], check=True)
    converge(me, other)
    assert me.memories() == ["Ana keeps bees.", "Oona tunes the piano."]
    assert "Said later." in me.read("conversations/talk.jsonl")

    newcomer = Person(me.vault.with_name("new")).with_a_vault()
    newcomer.run("sync", remote.vault)
    assert newcomer.memories() == me.memories()


def test_a_push_that_was_outrun_is_tried_again(me, remote):
    other = clone(me, remote)
    other.remember("Oona tunes the piano.")
    other.git("push", "--quiet", "origin", "HEAD:refs/heads/waiting")
    hook = remote.write(
        "hooks/pre-receive", '#!/bin/sh\nrm "$0"\nunset GIT_QUARANTINE_PATH\ngit branch -f main waiting\n'
    )
    hook.chmod(0o755)
    me.remember("Ana keeps bees.")
    me.run("sync")
    assert not hook.exists()
    assert me.memories() == ["Ana keeps bees.", "Oona tunes the piano."]
    assert remote.git("rev-parse", "main") == me.git("rev-parse", "HEAD")


def test_an_unusable_remote_gets_a_one_line_error(me, remote, home):
    assert "elroy-like sync URL" in me.run("sync", status=1).err
    for wrong in (home / "nowhere", "--upload-pack=touch x", "-x:y"):
        assert len(me.run("sync", "--", wrong, status=1).err.replace("Syncing…", "").strip().splitlines()) == 1
    assert not me.git("remote")
    code = Person(home / "code")
    code.write("main.c", "int main;")
    code.git("init", "--initial-branch=main")
    code.git("add", ".")
    code.git("commit", "-m", "Start")
    assert "other than a vault" in me.run("sync", code.vault, status=1).err
    other = clone(me, remote)
    other.write("elroy.toml", "format = 2\n")
    other.git("commit", "-am", "Upgrade")
    other.git("push")
    assert "format 2" in me.run("sync", status=1).err
    me.git("checkout", "--detach")
    assert "not on a branch" in me.run("sync", status=1).err


def interrupting_git(home, patch, words, script):
    """Puts a git on the path that, given these words, runs a script in which `interrupt` is the user's Ctrl-C."""
    lines = (
        f'#!/bin/sh\ninterrupt() {{ sleep 0.1; kill -INT {os.getpid()}; }}\ncase "$*" in *"{words}"*) {script};; esac\n'
    )
    Person(home).write("bin/git", f'{lines}exec {shutil.which("git")} "$@"\n').chmod(0o755)
    patch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)


@pytest.mark.parametrize(("words", "lock"), [(" push ", "refs/remotes/origin/main"), (" config branch", "config")])
def test_a_sync_that_is_interrupted_while_git_holds_a_lock(me, remote, home, monkeypatch, words, lock):
    me.run("sync", remote.vault)
    me.remember("Ana keeps bees.")
    with monkeypatch.context() as patch:
        interrupting_git(home, patch, words, f"touch .git/{lock}.lock; interrupt; sleep 0.8; rm .git/{lock}.lock")
        me.run("sync", status=130)
    me.run("sync")
    assert me.git("rev-parse", "origin/main") == remote.git("rev-parse", "main") == me.git("rev-parse", "HEAD")


def test_an_interrupted_sync_leaves_no_git_waiting_for_the_network(me, remote, home, monkeypatch):
    os.mkfifo(pipe := home / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    monkeypatch.setattr(sync_remote, "STOP_GRACE_SECONDS", 0)
    interrupting_git(home, monkeypatch, " ls-remote ", f"sleep 60 > {pipe} & interrupt; wait")
    me.run("sync", remote.vault, status=130)
    assert select.select([reader], [], [], 30)[0]  # its child has let go of the pipe
    os.close(reader)


@pytest.mark.parametrize("lock", ["refs/remotes/origin/main", "config"])
def test_a_lock_left_by_a_power_cut_is_named_and_doctor_removes_it(me, remote, lock):
    me.run("sync", remote.vault)
    me.write(f".git/{lock}.lock", "")
    assert f"{lock.split('/')[-1]}.lock. If none is running, run: elroy-like doctor" in me.run("sync", status=1).err
    me.run("doctor", "--yes")
    me.run("sync")


@pytest.mark.parametrize("seed", [0, 14])
def test_whatever_two_clones_did_apart_no_new_words_are_lost(me, remote, seed):
    chance = random.Random(seed)
    for n in range(6):
        head = f"---\nid: n{n}\ncreated_at: 2026-01-0{n + 1}\n---\n" * (n % 3 > 0)
        me.write(f"memories/{n}.md", f"{head}Fact {n // 2}.\n")
    other = clone(me, remote)
    for turn in range(2):
        written = []
        for person in (me, other):
            paths = sorted(person.vault.glob("memories/*.md"))
            for n, path in enumerate(chance.sample(paths, min(4, len(paths)))):
                words = f"Words {turn}{n}{person.vault.name[0]}."
                deed = chance.choice(["append", "append", "delete", "rename", "copy", "new"])
                if deed == "delete":
                    path.unlink()
                elif deed in ("rename", "copy"):
                    path.with_stem(f"{path.stem}-{chance.randrange(2)}{turn}").write_bytes(path.read_bytes())
                    if deed == "rename":
                        path.unlink()
                else:
                    with (path if deed == "append" else path.with_stem(f"new{turn}{n}")).open("a") as file:
                        file.write(f"{words}\n")
                    written.append(words)
            with closing(Workspace(config.load(vault=person.vault))) as space:
                writing.record_edits(space.vault)
                round_ = Cleanup(space, "run", dry_run=False)
                round_.read_notes()
                duplicates.merge_exact(round_)
        converge(me, other)
        held = " ".join([*me.memories(), *notes(me, "pending")])
        assert [words for words in written if words not in held] == []


def test_a_clone_has_the_notes_whatever_branch_the_bare_repository_began_with(me, remote):
    remote.git("symbolic-ref", "HEAD", "refs/heads/master")
    me.remember("Ana keeps bees.")
    assert clone(me, remote).memories() == ["Ana keeps bees."]
