"""`export`, and reading it back."""

import json
import os
import zipfile

from exports import MARCH, write, zipped
from person import Person


def test_an_archive_reads_back_whole(me, tmp_path):
    me.remember("Ana keeps bees.")
    os.utime(me.write("memories/猫.md", "No header.\r\n"), (MARCH, MARCH))
    me.write("memories/archive/old.md", "---\nstatus: superseded\n---\nWe live in Ghent.")
    me.write("memories/hive.png", b"\x89PNG")
    me.write("agenda/tax.md", "---\ndue: 2030-04-01\n---\nTax")
    me.write("documents/lease.md", "Notice is two months.")
    me.write("persona.md", "Be brief.")
    me.conversation("2025-03-12-aaaaaa", "2025-03-12T10:00:00+00:00", "Hello.", "Hi.")
    archive = tmp_path / "all.zip"
    me.run("export", archive)
    assert archive.stat().st_mode & 0o077 == 0
    with zipfile.ZipFile(archive) as opened:
        listing = json.loads(opened.read("elroy-like-export.json"))
        names = set(opened.namelist()) - {"elroy-like-export.json"}
    assert len(listing["notes"]) == 5
    assert len(listing["conversations"]) == 1
    assert {"memories/猫.md", "memories/hive.png", "persona.md", "documents/lease.md"} < names

    other = Person(tmp_path / "other").with_a_vault()
    other.run("import", archive)
    assert all((other.vault / name).read_bytes() == (me.vault / name).read_bytes() for name in names)
    assert other.json("list") == me.json("list")
    assert not other.git("status", "--porcelain")
    for person in (me, other):
        result = person.json("import", archive)
        assert (result["added"], result["updated"], result["skipped"]) == ({}, {}, [])
    other.run("undo", "--yes")
    assert {name for name in names if (other.vault / name).exists()} == {"elroy.toml", "forgotten.jsonl"}


def test_an_older_archive_overwrites_nothing_and_restores_nothing_forgotten(me, tmp_path):
    bees, clinic = me.remember("Ana keeps bees."), me.remember("The biopsy was clear.")
    me.conversation("2025-03-12-aaaaaa", "2025-03-12T10:00:00+00:00", "I like figs.", "Good.", "My biopsy is today.")
    me.run("export", tmp_path / "old.zip")
    me.replace(bees["path"], "bees", "wasps")
    me.run("forget", "--matching", "biopsy", "--yes")
    skipped = {row["item"] for row in me.json("import", tmp_path / "old.zip")["skipped"]}
    assert me.memories() == ["Ana keeps wasps."]
    assert skipped == {bees["path"], clinic["id"]}
    me.run("export", tmp_path / "new.zip")
    with zipfile.ZipFile(tmp_path / "new.zip") as opened:
        everything = b"".join(name.encode() + opened.read(name) for name in opened.namelist())
    assert b"biopsy" not in everything
    assert b"I like figs." in everything


def test_no_member_reaches_outside_the_vault_or_into_git(me, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (me.vault / "linked").symlink_to(tmp_path / "elsewhere")
    names = ["../up.md", str(tmp_path / "root.md"), "memories\\..\\..\\up.md", ".git/config", ".GIT/x", "linked/x.md"]
    members = {"elroy-like-export.json": {"format": 1}, "memories/a.md": "Kept.", **dict.fromkeys(names, "Stray.")}
    me.run("import", write(tmp_path, {"odd.zip": zipped(members)}) / "odd.zip")
    assert me.memories() == ["Kept."]
    assert not any(path.read_bytes() == b"Stray." for path in tmp_path.rglob("*") if path.is_file())


def test_a_newer_archive_is_refused(me, tmp_path):
    write(tmp_path, {"new.zip": zipped({"elroy-like-export.json": {"format": 2}, "memories/a.md": "Text."})})
    assert "Upgrade" in me.run("import", tmp_path / "new.zip", status=1).err
    assert me.memories() == []


def test_export_replaces_no_file_unasked_and_stays_out_of_the_vault(me, tmp_path):
    taken = write(tmp_path, {"taken.zip": "Mine."}) / "taken.zip"
    me.run("export", taken, status=1)
    assert taken.read_text() == "Mine."
    assert "inside the vault" in me.run("export", me.vault, status=1).err
    assert zipfile.is_zipfile(me.json("export", tmp_path)["path"])


def test_the_agenda_goes_out_and_in_as_a_calendar(me, tmp_path):
    me.write("agenda/Choir.md", "---\ndue: 2030-01-07T19:00\nrepeat: FREQ=WEEKLY;COUNT=3\n---\nChoir")
    me.run("export", tmp_path / "Agenda.ICS")
    other = Person(tmp_path / "other").with_a_vault()
    assert other.json("import", tmp_path / "Agenda.ICS", "--dry-run")["added"] == {"agenda": 1}
    assert other.json("agenda") == []
    other.run("import", tmp_path / "Agenda.ICS")
    rows = other.json("agenda", "--from", "2030-01-01", "--to", "2030-02-01")
    assert [(row["title"], row["due"]) for row in rows] == [
        ("Choir", f"2030-01-{d:02}T19:00:00+00:00") for d in (7, 14, 21)
    ]


def test_an_archive_does_not_repeat_the_items_that_its_calendar_brought(me, tmp_path):
    me.write("agenda/Choir.md", "---\ndue: 2030-01-07T19:00\n---\nChoir")
    me.run("remind", "Pay the tax", "--at", "2030-01-09")
    me.run("export", tmp_path / "agenda.ics")
    me.run("export", tmp_path / "all.zip")
    other = Person(tmp_path / "other").with_a_vault()
    other.run("import", tmp_path / "agenda.ics")
    skipped = other.json("import", tmp_path / "all.zip")["skipped"]
    assert [row["reason"] for row in skipped] == ["the vault has it already, from a calendar"] * 2
    rows = other.json("agenda", "--from", "2030-01-01", "--to", "2030-02-01")
    assert [row["title"] for row in rows] == ["Choir", "Pay the tax"]
