"""A vault that the last release filled opens whole."""

import subprocess
from pathlib import Path

import pytest
from agent import Session, repository, said
from person import Person

STORED = Path(__file__).parents[1] / "stored" / "c742c46.fast-export"


@pytest.fixture
def old(home):
    person = Person(home / "old")
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", person.vault], check=True)
    subprocess.run(["git", "-C", person.vault, "fast-import", "--quiet"], input=STORED.read_bytes(), check=True)
    person.git("reset", "--hard")
    return person


def in_files(person):
    return person.git("grep", "-il", "zorblax", check=False).split()


def test_all_is_there_and_one_commit_takes_out_the_forgotten_words(old, home):
    commits = len(old.subjects())
    assert len(in_files(old)) == 1
    assert old.memories() == ["I am allergic to walnuts.", "Releases go out on Thursdays."]
    assert (in_files(old), len(old.subjects()), old.git("status", "--porcelain")) == ([], commits + 1, "")
    assert {"I keep bees.", "Good to know.", "I may take up the oboe.", "Lovely.", "SQLite it is."} < set(said(old))
    assert [entry["text"] for entry in old.json("review")] == ["I may take up the oboe."]
    assert "oat milk" in old.run("lists", "shopping").out
    assert old.json("agenda", "--from", "2027-01-11", "--to", "2027-01-11")[0]["title"] == "Choir"
    assert len(old.subjects()) == commits + 1
    context = Session(old, repository(home, "api", "git@host.test:north/api"), "two").start()
    assert "Thursdays" in context
    assert "SQLite" in context


@pytest.mark.parametrize("reverse", ["undo", "revert"])
def test_its_forget_can_still_be_reversed(old, reverse):
    forget = old.git("rev-parse", "HEAD")
    old.run("list")
    old.run("undo", "--yes") if reverse == "undo" else old.git("revert", "--no-edit", forget)
    assert "I had a scan at Zorblax." in old.memories()
    assert "I hope Zorblax was kind." in said(old)


def test_a_clone_that_is_not_upgraded_still_syncs_with_it(old, remote):
    old.git("remote", "add", "origin", str(remote.vault))
    old.git("push", "-u", "origin", "main")
    old.git("clone", str(remote.vault), "../other")
    other = Person(old.vault.with_name("other"))
    [path] = in_files(other)
    name = Path(path).stem
    kept = next(row["id"] for row in old.json("show", name)["messages"] if row["text"] == "I keep bees.")
    # That release forgets by listing the id alone.
    other.write("forgotten.jsonl", other.read("forgotten.jsonl") + f'{{"id": "{kept}", "on": "2026-11-03"}}\n')
    other.write(path, other.read(path) + '{"type": "message", "id": "m99", "role": "user", "text": "I sing."}\n')
    other.git("commit", "-am", "Go on")
    other.git("push")
    old.run("sync")
    other.git("pull")
    assert "format = 1" in other.read("elroy.toml")
    assert in_files(other) == []
    assert "I keep bees." not in other.read(path)
    assert "I sing." in said(old)
