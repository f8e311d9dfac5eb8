"""Notes as other tools keep them: names that tell something, backups, aliases, and Claude's export in parts."""

import json
import os
import zipfile
from datetime import date

import pytest

from elroy_like.text.redaction import redact
from elroy_like.vault import daily_names


@pytest.mark.parametrize(
    ("names", "left"),
    [
        (("Room 12", "Room 14"), 2),
        (("Flat 3a", "Flat 3b"), 2),
        (("12", "14"), 2),
        (("2026_03_01", "2026_03_02"), 2),
        (("Mar 1st, 2026", "Mar 2nd, 2026"), 2),
        (("Room 12", "Room 12 (1)"), 1),
        (("note 1", "note 2"), 1),
    ],
)
def test_notes_of_one_body_stay_apart_if_their_names_differ_by_a_figure(me, names, left):
    for name in names:
        me.write(f"memories/{name}.md", "The projector is broken.")
    me.run("nightly")
    assert len(me.memories()) == left


@pytest.mark.parametrize(
    "name",
    [
        *("2026-03-21", "2026_03_21", "2026.03.21", "20260321", "202603211430 An idea", "2026-03-21 Saturday"),
        *("2026-3-21", "Mar 21st, 2026", "March 21, 2026", "Saturday, March 21st 2026", "Sat, 2026-03-21"),
        *("21 March 2026", "21st Mar 2026", "21-Mar-2026", "2026-Mar-21", "21.03.2026", "03-21-2026", "03_21_2026"),
        *("2026年3月21日", "2026/03/21", "2026/03-March/21", "2026/March/2026-03-21"),
    ],
)
def test_a_daily_note_s_name(name):
    assert daily_names.day_in(f"memories/{name}.md") == date(2026, 3, 21)


@pytest.mark.parametrize("name", ["03-04-2026", "2026-02-30", "Wedding on 2027-05-01", "2026-03", "202603215", "2026"])
def test_a_name_that_gives_no_sure_day(name):
    assert daily_names.day_in(f"memories/{name}.md") is None


@pytest.mark.parametrize("how", ["copied", "imported"])
@pytest.mark.parametrize(
    ("names", "live"), [(("2021_05_02", "2026_03_01"), ["I moved to York."]), (("home", "2026_03_01"), None)]
)
def test_a_file_s_time_does_not_decide_which_fact_is_newer(me, tmp_path, provider, how, names, live):
    folder = me.vault / "memories/journals" if how == "copied" else tmp_path / "journals"
    folder.mkdir()
    for name, town, time in zip(names, ("Leeds", "York"), (1_780_000_000, 1_700_000_000), strict=True):
        (folder / f"{name}.md").write_text(f"I moved to {town}.")
        os.utime(folder / f"{name}.md", (time, time))
    if how == "imported":
        me.run("import", folder)
    provider.relates("ends")
    me.run("nightly")
    assert me.memories() == (live or ["I moved to Leeds.", "I moved to York."])
    assert len(me.json("review")) == (0 if live else 1)


def test_backups_trash_and_ignored_folders_are_skipped_on_import(me, tmp_path):
    paths = ["pages/a", "logseq/bak/pages/a/1", "logseq/version-files/local/a", ".trash/b", "Trash/c", "work/d/e"]
    for path in paths:
        (place := tmp_path / f"graph/{path}.md").parent.mkdir(parents=True)
        place.write_text(path)
    (tmp_path / "graph/.elroyignore").write_text("work/\n")
    reasons = {each["item"]: each["reason"] for each in me.json("import", tmp_path / "graph")["skipped"]}
    assert me.memories() == ["pages/a"]
    assert sorted(reasons) == [".trash", "Trash/", "logseq/bak/", "logseq/version-files/", "work/"]
    assert "backups" in reasons["logseq/bak/"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_the_vault_s_ignore_file_names_is_neither_read_nor_committed(me, remote, encoding):
    for path in ("a", "templates/b", "c.draft", "kept.draft", "graph/logseq/bak/d"):
        me.write(f"memories/{path}.md", path)
    me.write(".elroyignore", "templates/\r\n# Not these:\r\n*.draft.md\r\n!kept.draft.md\r\n".encode(encoding))
    assert me.memories() == ["a", "kept.draft"]
    me.run("sync", remote.vault)
    assert me.git("ls-files", "*.md", ".elroyignore").split() == [
        ".elroyignore",
        "memories/a.md",
        "memories/kept.draft.md",
    ]
    (me.vault / ".elroyignore").unlink()
    assert len(me.memories()) == 4


@pytest.mark.parametrize("name", ["Liz", "elizabeth hart"])
def test_about_knows_a_person_by_an_alias(me, name):
    me.write("memories/Elizabeth Hart.md", "---\naliases: [Liz]\n---\nA neighbour.")
    for words in ("Liz keeps bees.", "Lent the ladder to [[Elizabeth Hart]].", "Tomas sings."):
        me.remember(words)
    shown = me.run("about", name).out
    assert [words in shown for words in ("neighbour", "bees", "ladder", "Tomas")] == [True, True, True, False]


@pytest.mark.parametrize("number", ["2023 2024 2025 2026", "490154203237518", "356938035643809"])
def test_a_number_that_no_card_has_is_kept(number):
    assert redact(number) == number


@pytest.mark.parametrize(
    "number", ["4111 1111 1111 1111", "5555555555554444", "2223003122003222", "3782 822463 10005", "6200000000000005"]
)
def test_a_card_number_is_redacted(number):
    assert redact(number) == "[redacted]"


@pytest.fixture
def parts(tmp_path):
    def message(key, parent, sender, words, minute):
        fields = {"uuid": key, "sender": sender, "text": words, "created_at": f"2026-05-16T10:0{minute}:00Z"}
        return fields | {"parent_message_uuid": parent or "00000000-0000-4000-8000-000000000000"}

    messages = [
        message("a", "", "human", "I live in Gent.", 1),
        message("b", "a", "assistant", "Gent, you say.", 2),
        message("c", "", "human", "I live in Ghent.", 3),
        message("d", "c", "assistant", "A fine town.", 4),
    ]
    memory = {"path": "/topics/bees.md", "content": "---\nname: Bees\n---\nKeeps bees.", "updated_at": "2026-06-01"}
    contents = {
        "conversations": ("conversations.json", [{"uuid": "c1", "name": "Home", "chat_messages": messages}]),
        "projects": ("projects/p1.json", {"uuid": "p1", "name": "Hive", "docs": [{"filename": "a", "content": "Wax"}]}),
        "memories": ("memories/account.json", {"account_uuid": "account", "memory_files": [memory]}),
        "light_metadata": ("users.json", []),
    }
    (folder := tmp_path / "downloads").mkdir()
    for category, (name, content) in contents.items():
        with zipfile.ZipFile(folder / f"{category}-000.zip", "w") as archive:
            archive.writestr(name, json.dumps(content))
    (folder / "manifest-1.json").write_text(
        json.dumps({"data_files": [{"filename": f"{c}-000.zip"} for c in contents]})
    )
    return folder


@pytest.mark.parametrize("how", ["folder", "manifest", "each", "unpacked"])
def test_claude_s_export_in_parts(me, parts, how):
    zips = [path for path in parts.glob("*.zip") if "light" not in path.name]
    for path in zips if how == "unpacked" else ():
        zipfile.ZipFile(path).extractall(parts / path.stem)
        path.unlink()
    for path in {"manifest": [parts / "manifest-1.json"], "each": zips}.get(how, [parts]):
        me.run("import", path)
    [talk] = me.json("conversations")
    assert [message["text"] for message in me.json("show", talk["id"])["messages"]] == [
        "I live in Ghent.",
        "A fine town.",
    ]
    assert [(hit["title"], hit["text"]) for hit in me.json("list")] == [("Bees", "Keeps bees.")]
    assert me.recall("Wax", "--kind", "document") == ["Wax"]


def test_a_part_that_was_not_downloaded_is_named(me, parts):
    (parts / "memories-000.zip").unlink()
    result = me.run("import", parts, status=1)
    assert "memories-000.zip" in result.out + result.err
    assert len(me.json("conversations")) == 1
