"""`import` of Markdown folders, Elroy homes and calendars."""

import os
import shutil
import sqlite3
from contextlib import closing

from exports import MARCH, elroy_home, snapshot, write

from elroy_like.memory import profile


def by_title(space, kind="memory"):
    space.catalogue.refresh()
    return {note.title: note for note in space.catalogue.notes(kind)}


def test_a_folder_of_notes_becomes_memories_with_nothing_lost(me, space, tmp_path):
    theirs = "id: 202\nstatus: archived\npriority: high\nexpires: 2020-01-01\nSource: https://example.org/a\n"
    contents = {
        "Passport.md": f"---\n{theirs}created: 2019-04-02\ntime: 12:30  # sharp\n---\nIn the blue drawer.",
        "Daily/2023-09-12.md": "## Notes\n\nSwam at [[Elmfield]].",
        "Trip.MD": "\ufeff---\r\ntitle: Trip: Oslo\r\ncreated_at: {{date}}\r\ntags:\r\n  - north\r\n---\r\nBy train.",
        "Flow.md": "---\n{a: 1,\nb: [\n---\nOdd header.",
        "Empty.md": "",
        "empty.markdown": "# Other\n\n猫",
        ".obsidian/app.json": "{}",
        "photo.png": b"\x89PNG",
        "old.md": "café".encode("cp1252"),
    }
    folder = write(tmp_path / "archive", contents)
    os.utime(folder / "Empty.md", (MARCH, MARCH))
    (folder / "link.md").symlink_to(folder / "Passport.md")
    before = snapshot(folder)
    result = me.json("import", folder)
    listed = {hit["title"]: hit for hit in me.json("list")}
    assert listed.keys() == {"Passport", "2023-09-12", "Trip: Oslo", "Flow", "Empty", "Other", "old"}
    assert listed["old"]["text"] == "café"
    dated = [listed[title]["date"] for title in ("Passport", "2023-09-12", "Empty")]
    assert dated == ["2019-04-02", "2023-09-12", "2025-03-12"]
    passport = me.read(listed["Passport"]["path"])
    assert all(f"original_{line}" in passport for line in theirs.splitlines())
    assert "time: 12:30  # sharp" in passport
    assert by_title(space)["Trip: Oslo"].get_list("tags") == ["north"]
    assert "b: [" in listed["Flow"]["text"]
    assert len({hit["path"].lower() for hit in listed.values()}) == 7
    assert not space.catalogue.problems()
    assert not profile.choose(space).notes
    assert {row["item"] for row in result["skipped"]} == {".obsidian", "photo.png", "link.md"}
    assert me.json("import", folder)["unchanged"] == 7
    assert snapshot(folder) == before


def test_claude_code_projects_keep_apart_and_their_index_is_skipped(me, space, tmp_path):
    index = "# Memory\n\n- [Role](role.md) — who the user is\n"
    one = {"MEMORY.md": index, "role.md": "---\nname: Role\ndescription: Job\nmetadata:\n  type: user\n---\nA nurse."}
    two = {"MEMORY.md": index + "Tests need Redis.\n", "role.md": "---\nname: Hobby\ntype: user\n---\nA singer."}
    for project, contents in (("one", one), ("two", two)):
        me.run("import", write(tmp_path / project / "memory", contents))
    assert me.memories() == ["# Memory\n\nTests need Redis.", "A nurse.", "A singer."]
    role = by_title(space)["Role"]
    assert (role.get("type"), role.get("description")) == ("user", "Job")


def test_a_moved_folder_is_the_same_and_a_namesake_is_not(me, tmp_path):
    home = write(tmp_path / "home-pc" / "notes", {"todo.md": "Paint the door.", "bees.md": "Two hives."})
    me.run("import", home)
    assert me.json("import", shutil.copytree(home, tmp_path / "renamed"))["unchanged"] == 2
    work = write(tmp_path / "work-pc" / "notes", {"todo.md": "Send the invoice."})
    me.run("import", work)
    me.run("import", write(home, {"todo.md": "Paint the gate."}))
    me.run("import", work)
    assert me.memories() == ["Paint the gate.", "Send the invoice.", "Two hives."]


def test_a_forgotten_note_is_not_imported_again_and_an_import_is_undone(me, tmp_path):
    folder = write(tmp_path / "notes", {"clinic.md": "The biopsy was clear.", "bees.md": "Two hives."})
    me.run("import", folder)
    me.run("undo", "--yes")
    assert me.memories() == []
    me.run("import", folder)
    me.run("forget", "memories/notes/clinic.md", "--yes")
    assert "forgotten" in me.run("import", folder).out
    assert me.memories() == ["Two hives."]


def test_notes_beside_the_vaults_folders_can_be_imported_and_its_own_cannot(me):
    me.remember("Ana keeps bees.")
    me.write("Journal/monday.md", "Rain all day.")
    me.run("import", me.vault)
    assert me.memories() == ["Ana keeps bees.", "Rain all day."]
    assert "in the vault already" in me.run("import", me.vault / "memories", status=1).err


def test_elroy_is_joined_on_ids_and_its_superseded_memories_are_not_current(me, space, tmp_path, monkeypatch):
    monkeypatch.setenv("ELROY_LIKE_TIMEZONE", "Europe/Berlin")
    folder = elroy_home(tmp_path / ".elroy")
    before = snapshot(folder)
    assert [row["item"] for row in me.json("import", folder)["skipped"]] == ["Bike lock"]
    assert me.memories() == ["Joost has the shed key.", "The user likes to be called Lena.", "The vet is Dr. Brandt."]
    assert not any("Abara" in found for found in me.recall("vet Abara"))
    then = me.json("recall", "vet", "--as-of", "2025-04-01", "--kind", "memory")[0]
    assert (then["text"], then["date"]) == ("The vet is Dr. Abara.", "2025-03-13")
    assert by_title(space)["Old plan"].status == "archived"
    assert len(me.json("conversations")) == 2
    assert me.recall("tomato disease")[0] == "The tomatoes have blight."
    agenda = by_title(space, "agenda")
    assert {title: (note.status, note.get("due"), note.get("when")) for title, note in agenda.items()} == {
        "Buy seeds": ("open", "", "At the nursery"),
        "Call": ("open", "2030-01-05T17:00:00+01:00", ""),
        "Bread": ("done", "2025-03-12", ""),
        "Trip": ("open", "2030-02-01", ""),
        "Tax": ("open", "2030-04-01T10:00:00+02:00", ""),
    }
    assert agenda["Trip"].body == "Plan Oslo\n\n- [x] Book\n- [ ] Pack\n\n## Updates\n\n- Asked Joost"
    assert "burnt" in agenda["Bread"].body
    assert [row["title"] for row in me.json("agenda", "--from", "2030-01-01")] == ["Call", "Trip", "Tax"]
    assert not me.json("import", folder / "elroy.db")["added"]
    assert snapshot(folder) == before


def test_elroy_s_memories_in_a_folder_of_their_own(me, tmp_path):
    folder = elroy_home(tmp_path / ".elroy")
    moved = (folder / "memories").rename(tmp_path / "notes")
    with closing(sqlite3.connect(folder / "elroy.db")) as database, database:
        database.execute("UPDATE memory SET file_path = ? WHERE id = 1", [str(moved / "Vet.md")])
        database.execute("UPDATE memory SET file_path = ? WHERE id = 3", [str(moved / "lock.md")])
    (moved / "lock.md").write_text("---\nid: 3\n---\nThe lock is in the shed.")
    me.run("import", folder)
    assert "The lock is in the shed." in me.memories()
    assert "The vet is Dr. Abara." not in me.memories()


def test_a_zipped_elroy_home_is_read_too(me, tmp_path):
    archive = shutil.make_archive(tmp_path / "home", "zip", tmp_path, elroy_home(tmp_path / ".elroy").name)
    assert me.json("import", archive)["added"] == {"memory": 5, "agenda": 5, "conversation": 2}


def test_a_damaged_elroy_database_stops_the_import(me, tmp_path):
    folder = write(elroy_home(tmp_path / "elroy"), {"elroy.db": "not a database" * 20})
    assert "elroy.db" in me.run("import", folder, status=1).err
    assert me.memories() == []


def test_a_forgotten_note_stays_out_though_its_file_was_renamed(me, home):
    (source := home / "notes").mkdir()
    (source / "Tamsin.md").write_text("Tamsin owes me forty pounds.\n")
    me.run("import", source)
    me.run("forget", "--matching", "Tamsin", "--yes")
    (source / "Tamsin.md").rename(source / "debts.md")
    (source / "bread.md").write_text("Sourdough needs a night.\n")
    assert "debts.md" in me.run("import", source).out
    assert me.memories() == ["Sourdough needs a night."]
