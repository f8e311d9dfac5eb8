"""Bad surroundings: each gives a right result or one clear line, and `doctor` names it."""

import errno
import json
import os
import shutil
import socket
import subprocess

import pytest
from person import COMMAND, Person
from screen import Screen

from elroy_like.index import watcher


def findings(me, *flags, state="problem"):
    """The messages in one state. The exit status must say whether any problem is left."""
    result = me.run("doctor", "--json", *flags, status=None)
    found = json.loads(result.out)
    assert result.status == any(finding["state"] == "problem" for finding in found)
    return " ".join(finding["message"] for finding in found if finding["state"] == state)


def test_a_sound_vault_has_no_findings_and_is_not_changed(me):
    me.remember("Ana keeps bees.")
    me.recall("bees")
    me.write("memories/gate.md", "The gate sticks.")
    before = me.subjects()
    assert me.run("doctor").out == "No problems found.\n"
    assert me.subjects() == before


def test_a_full_disk_is_reported_and_loses_nothing(me, monkeypatch):
    me.remember("Ana keeps bees.")

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        patch.setattr(shutil, "disk_usage", lambda path: type("Usage", (), {"free": 0}))
        for command in (("remember", "The gate sticks."), ("nightly",)):
            assert "Free some disk space" in me.run(*command, status=1).err
        assert "disk is full" in findings(me)
    assert me.memories() == ["Ana keeps bees."]
    assert not me.git("status", "--porcelain")
    assert not findings(me)


def test_a_read_only_vault_is_reported_once(me):
    me.remember("Ana keeps bees.")
    if os.getuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root can write anywhere")
    bound = ("setpriv", "--bounding-set=-dac_override") if os.getuid() == 0 else ()
    subprocess.run(["chmod", "-R", "a-w", me.vault], check=True)
    try:
        result = me.spawn("doctor", status=1, prefix=bound)
        assert "is read-only" in result.out
        assert result.out.count("Problem:") == 1
        assert len(me.spawn("remember", "The gate sticks.", status=1, prefix=bound).err.splitlines()) == 1
    finally:
        subprocess.run(["chmod", "-R", "u+w", me.vault], check=True)


def test_a_stale_lock_is_deleted_only_when_asked(me, monkeypatch):
    monkeypatch.setattr("elroy_like.vault.git.repository.LOCK_WAIT_SECONDS", 0)
    lock = me.write(".git/index.lock", "")
    assert "not committed yet" in me.run("remember", "Ana keeps bees.").err
    assert "index.lock" in findings(me)
    assert lock.exists()
    assert "were waiting for git: 1" in findings(me, "--yes", state="repaired")
    assert me.subjects()[0] == "Remember: Ana keeps bees."
    assert not findings(me)


@pytest.mark.parametrize("work", ["merge", "rebase"])
def test_a_merge_or_rebase_in_progress_is_left_to_the_user(me, work):
    for branch, name in (("side", "Biscuit"), ("main", "Pretzel")):
        me.git("switch", "-C", branch, me.git("rev-list", "--max-parents=0", "HEAD"))
        me.write("memories/cat.md", f"The cat is {name}.\n")
        me.git("add", ".")
        me.git("commit", "-m", name)
    me.git(work, "side", check=False)
    me.remember("Ana keeps bees.")
    assert f"middle of a {work}" in me.run("nightly", status=1).err
    said = findings(me, "--yes")
    assert f"{work} --abort" in said
    assert "conflict markers" in said
    me.git(work, "--abort")
    me.run("nightly")
    assert not findings(me)
    assert me.subjects()[0] == "Remember: Ana keeps bees."


def test_a_detached_head_is_reported_and_commits_wait_for_a_branch(me):
    me.git("checkout", "--detach")
    me.remember("Ana keeps bees.")
    assert "switch main" in findings(me)
    me.git("switch", "main")
    assert not findings(me)
    assert me.subjects()[0] == "Remember: Ana keeps bees."


def test_doctor_shows_the_way_back_when_git_objects_to_a_waiting_change(me):
    item = me.json("remind", "Call Ana")
    me.run("snooze", item["id"], "tomorrow")
    me.git("checkout", "HEAD~1")
    me.run("done", item["id"])
    me.remember("Ana keeps bees.")
    assert "restore FILE" in findings(me)
    me.git("restore", item["path"])
    me.git("switch", "main")
    assert "waiting for git: 1." in findings(me, state="repaired")


def test_a_conflict_in_a_header_and_a_name_that_is_not_utf8_are_reported(me):
    me.write(
        "memories/cat.md", "---\n<<<<<<< ours\npriority: low\n=======\npriority: high\n>>>>>>> theirs\n---\nA cat.\n"
    )
    me.write(os.fsdecode(b"memories/caf\xe9.md"), "A café.\n")
    said = findings(me)
    assert said.count("conflict markers") == 1
    assert "caf\\xe9.md: its name is not UTF-8, so it is not read. Rename" in said


def test_text_that_is_not_utf8_is_refused(me):
    assert "not UTF-8" in me.run("remember", "-", stdin="Zo\udceb", status=1).err
    assert "not UTF-8" in me.run("remember", "Zo\udceb", status=1).err
    assert me.memories() == []


def test_a_vault_inside_another_repository_leaves_that_one_alone(home):
    outer = Person(home / "code")
    outer.write("README", "Mine.")
    outer.git("init")
    inner = Person(home / "code/vault")
    inner.remember("Ana keeps bees.")
    assert "inside another git repository" in findings(inner, state="note")
    assert not outer.git("ls-files")
    assert not outer.git("rev-list", "--all")


def test_a_moved_vault_still_works_and_is_missed_at_its_old_place(me, home, monkeypatch):
    me.remember("Ana keeps bees.")
    me.recall("bees")
    me.git("config", "core.worktree", str(me.vault))
    moved = Person(me.vault.rename(home / "moved"))
    assert "no vault at" in findings(me)
    assert not me.vault.exists()
    assert "was moved" in findings(moved, state="repaired")
    assert moved.recall("bees") == ["Ana keeps bees."]
    assert not moved.git("status", "--porcelain")
    monkeypatch.setenv("ELROY_LIKE_VAULT", str(me.vault))
    lost = subprocess.run([*COMMAND, "doctor"], capture_output=True, text=True)
    assert lost.returncode == 1
    assert "config vault PATH" in lost.stdout


def test_truncated_files_and_leftovers_are_repaired(me):
    me.remember("Ana keeps bees.")
    log = me.conversation("talk", "2026-03-01T10:00:00Z", "The boiler is out.", "I see.")
    me.run("reindex")
    os.truncate(log, log.stat().st_size - 9)
    for path in (".elroy/catalogue.sqlite", ".elroy/chroma/chroma.sqlite3", ".git/index"):
        os.truncate(me.vault / path, (me.vault / path).stat().st_size // 2)
    me.write(".elroy/uncommitted/1.json", '{"mess')
    leftover = me.write("memories/.0badc0de.elroy-tmp", "Ana")
    os.utime(leftover, (0, 0))
    repaired = findings(me, state="repaired")
    assert "rebuilt from the files" in repaired
    assert "Git's own index" in repaired
    assert not leftover.exists()
    assert "talk.jsonl: line 2" in findings(me, state="note")
    assert not findings(me, state="repaired")
    assert me.recall("boiler") == ["The boiler is out.", "Ana keeps bees."]
    assert "not committed" not in me.run("remember", "The gate sticks.").out


def test_damage_that_only_the_user_can_mend_is_reported(me, home):
    path = me.remember("Ana keeps bees.")["path"]
    me.write("memories/trip.md", "---\ntitle: Trip: Oslo\n---\nIn May.")
    blob = me.git("rev-parse", f"HEAD:{path}")
    (me.vault / ".git/objects" / blob[:2] / blob[2:]).unlink()
    said = findings(me)
    assert "memories/trip.md: line 2" in said
    assert "damaged repository" in said
    me.write("elroy.toml", "format = 2\n")
    assert "Upgrade" in findings(me)
    Person(home).write(".config/elroy-like/config.toml", "vault = ")
    assert "config.toml" in findings(me)


def test_a_missing_git_is_reported(me, home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    assert "Install git" in findings(me)


def test_running_out_of_watches_is_reported(me, monkeypatch):
    def refuse(observer):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(watcher.Observer, "start", refuse)
    assert "max_user_watches" in findings(me, state="note")


def test_no_network_is_needed_after_the_first_download(me, monkeypatch):
    me.remember("Ana keeps bees.")
    me.recall("bees")
    tried = []

    def unreachable(*arguments, **options):
        tried.append(arguments)
        raise OSError(errno.ENETUNREACH, "Network is unreachable")

    monkeypatch.setattr(socket.socket, "connect", unreachable)
    monkeypatch.setattr(socket, "getaddrinfo", unreachable)
    assert me.recall("honey") == ["Ana keeps bees."]
    assert not findings(me, state="note")
    monkeypatch.setenv("ELROY_LIKE_CHAT_MODEL", "local/nobody/not-here")
    assert "needs the network" in findings(me, state="note")
    assert not tried


def test_a_clock_that_jumps_is_reported(me, clock):
    clock("2126-01-01T00:00:00Z")
    me.remember("Ana keeps bees.")
    me.run("nightly")
    clock("2001-01-01T00:00:00Z")
    assert "clock" in findings(me, state="note")
    me.remember("Ana keeps bees.")
    me.run("nightly")
    assert me.recall("bees") == ["Ana keeps bees."]


def test_a_narrow_and_dumb_terminal_is_reported(me):
    screen = Screen("doctor", columns=20, env={"TERM": "dumb"})
    screen.until(lambda text: "found." in text.replace("\n", ""), 60)
    screen.close()
    shown = "".join(screen.text.split())
    assert "TERMisdumb" in shown
    assert "narrow:20" in shown


def test_a_closed_pipe_prints_no_error(me):
    process = subprocess.Popen([*COMMAND, "doctor", "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() in (0, 1, 141)


def test_text_files_among_the_notes_are_named_as_unread(me):
    me.remember("Ana keeps bees.")
    for name in ("router.txt", "home/garage.markdown", "photo.jpg"):
        me.write(f"memories/{name}", "Something.")
    shown = " ".join(me.run("doctor").out.split())
    assert "do not end in .md: memories/home/garage.markdown, memories/router.txt" in shown
    assert "photo" not in shown
