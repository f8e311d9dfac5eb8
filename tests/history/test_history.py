"""`history`, `undo` and `why`."""

import pytest
from auditing import commit, merge
from provider import Call, questions

from elroy_like.memory import store
from elroy_like.vault import changes
from elroy_like.vault.changes import Change


def update(space, key, words=None, **fields):
    return store.update(space, space.catalogue.resolve_note(key), words, fields).receipt.commit


def test_history_follows_a_rename_and_shows_the_words(me):
    note = me.remember("My dog is called Biscuit.")
    me.remember("Ana keeps bees.")
    me.git("mv", note["path"], "memories/dog.md")
    me.replace("memories/dog.md", "Biscuit", "Pretzel")
    commit(me, "The dog's real name")
    me.replace("memories/dog.md", "My dog", "Our dog")
    entries = me.json("history", note["id"])
    assert [entry["operation"] for entry in entries] == ["edit", "commit", "remember"]
    assert entries[1]["changes"][0]["moved_from"] == note["path"]
    shown = me.run("history", note["id"]).out
    assert "My dog is called [-Biscuit-]{+Pretzel+}." in shown
    assert "[-My-]{+Our+} dog" in shown
    assert "not committed yet" in shown
    assert "bees" not in shown


@pytest.mark.parametrize("committed", [True, False])
def test_history_follows_a_note_that_has_no_id(me, committed):
    me.write("memories/a.md", "The spare key is under the blue pot by the door.")
    me.write("memories/other.md", "Something else.")
    commit(me, "First")
    (me.vault / "memories/a.md").unlink()
    me.write("memories/key.md", "The spare key is under the red pot by the door.")
    if committed:
        commit(me, "Second")
    entries = me.json("history", "memories/key.md")
    assert len(entries) == 2
    assert entries[-1]["subject"] == "First"
    assert [change["path"] for change in entries[-1]["changes"]] == ["memories/a.md"]


def test_history_follows_merges_and_finds_a_note_that_is_gone(me, space):
    ids = [me.remember(words)["id"] for words in ("Likes black coffee.", "Prefers coffee black.")]
    merged = merge(space, ids, "Drinks coffee black.")
    assert len(me.json("history", merged.id)) == 3
    me.run("forget", merged.id, "--yes")
    assert me.json("history", merged.id)[0]["operation"] == "forget"


def test_history_skips_logging_and_survives_a_damaged_cache(me):
    key = me.remember("周六带外婆去看牙医")["id"]
    me.chat("hello")
    assert [entry["operation"] for entry in me.json("history")] == ["remember"]
    before = me.json("history", key)
    me.write(".elroy/history.json", "{half")
    assert me.json("history", key) == before


def test_each_undo_goes_one_step_further_back(me):
    for words in ("One fact.", "Two facts.", "Three facts."):
        me.remember(words)
    me.chat("hello")
    me.git("revert", "--no-edit", "HEAD~1")
    assert "Two facts" in me.run("undo", "--yes").out
    assert me.memories() == ["One fact."]
    redo = me.json("undo", "--yes")["commit"]
    assert me.memories() == []
    assert "nothing to undo" in me.run("undo", "--yes", status=1).err
    me.run("undo", redo, "--yes")
    assert me.memories() == ["One fact."]
    assert len(me.json("conversations")) == 1


def test_undo_shows_its_plan_and_needs_a_yes(me):
    me.remember("Ana keeps bees.")
    result = me.run("undo", status=1)
    assert "[-Ana keeps bees.-]" in result.out
    assert "--yes" in result.err
    assert me.memories() == ["Ana keeps bees."]


def test_undo_keeps_later_work_on_the_same_note(me, space, clock):
    note = me.remember("Flour: 500 g\nWater: 350 g\nSalt: 10 g\nYeast: 3 g")
    first = update(space, note["id"], "Flour: 900 g\nWater: 350 g\nSalt: 10 g\nYeast: 3 g", priority="high")
    clock("2031-01-01T10:00:00+00:00")
    update(space, note["id"], tags=["bread"])
    me.git("mv", note["path"], "memories/bread.md")
    me.replace("memories/bread.md", "3 g", "4 g")
    me.run("undo", first, "--yes")
    assert me.memories() == ["Flour: 500 g\nWater: 350 g\nSalt: 10 g\nYeast: 4 g"]
    fields = me.json("show", "memories/bread.md")["fields"]
    assert fields["tags"] == ["bread"]
    assert "priority" not in fields


def test_a_conflict_is_explained_and_leaves_git_alone(me, space):
    note = me.remember("The code is 1111.")
    first, second = (update(space, note["id"], f"The code is {code}.") for code in (2222, 3333))
    assert f"undo {second}" in me.run("undo", first, "--yes", status=1).err
    me.replace(note["path"], "3333", "4444")
    assert "by hand" in me.run("undo", "--yes", status=1).err
    assert me.memories() == ["The code is 4444."]
    assert not (me.vault / ".git/REVERT_HEAD").exists()
    assert me.git("status", "--porcelain") == f"M {note['path']}"


def test_a_run_is_undone_together_and_a_merge_comes_apart(me, space):
    ids = [me.remember(words)["id"] for words in ("Likes black coffee.", "Prefers coffee black.")]
    merge(space, ids, "Drinks coffee black.")
    for words in ("A.", "B."):
        space.apply(Change("import", "Import", changes.create("memories", words, space.now()).edits, run="r1"))
    assert len(me.json("undo", "--yes")["undone"]) == 2
    me.run("undo", "--yes")
    assert me.memories() == ["Likes black coffee.", "Prefers coffee black."]
    assert not list(me.vault.glob("memories/archive/*.md"))


@pytest.mark.parametrize("name", ["nothing", "--all", "HEAD:elroy.toml"])
def test_undo_refuses_a_name_that_is_no_commit(me, name):
    assert "is not a commit" in me.run("undo", "--yes", "--", name, status=1).err


def test_why_gives_the_words_the_writer_and_each_recall(me, provider):
    provider.queue("chat", Call("remember", {"text": "Ana keeps bees."}), "Saved.")
    me.chat("By the way, Ana keeps bees.")
    [note] = me.json("list")
    me.chat("Who keeps bees?")
    why = me.json("why", note["id"])
    assert why["written_by"] == "model"
    assert not why["edited_by_hand"]
    assert [source["text"] for source in why["sources"]] == ["By the way, Ana keeps bees."]
    assert [each["text"] for each in why["recalled"]] == ["Who keeps bees?"]
    me.replace(note["path"], "bees", "wasps")
    assert me.json("why", note["id"])["edited_by_hand"]
    shown = me.run("why", note["id"]).out
    assert "By the way" in shown
    assert why["sources"][0]["conversation"] in shown
    assert "by hand" in shown


def test_why_names_what_was_replaced_and_merged(me, space):
    ids = [me.remember(words)["id"] for words in ("Lives in Porto.", "Has a home in Porto.")]
    merged = merge(space, ids, "Is at home in Porto.")
    me.write("memories/archive/ghent.md", f"---\nid: g1\nsuperseded_by: {merged.id}\n---\nLives in Ghent.")
    why = me.json("why", merged.id)
    assert [each["text"] for each in why["replaced"]] == ["Lives in Ghent."]
    assert sorted(each["id"] for each in why["merged_from"]) == sorted(ids)
    assert me.json("why", ids[0])["merged_into"][0]["id"] == merged.id
    assert me.json("why", "g1")["written_by"] == "user"


def test_why_alone_explains_the_last_reply(me, provider):
    assert "no reply" in me.run("why", status=1).err
    me.remember("Ana keeps bees.")
    me.remember("Bees frighten Tomas.")

    def only_ana(request):
        return {"yes": [each["n"] for each in questions(request) if "Ana" in each["text"]]}

    provider.queue("filter", only_ana)
    me.chat("hello")
    shown = me.chat("Who keeps bees?", "/why").out
    assert "Shown to model" in shown
    assert "Filtered out" in shown
    why = me.json("why")
    assert why["searched"] == "Who keeps bees?"
    assert why["filter"] == "model"
    outcomes = {each["text"]: each["outcome"] for each in why["found"]}
    assert outcomes == {"Ana keeps bees.": "injected", "Bees frighten Tomas.": "filtered out"}


def test_why_says_which_of_the_notes_in_context_no_longer_hold(me):
    bees = me.remember("Ana keeps bees.")
    me.chat("Who keeps bees?", "Thanks!")
    me.replace(bees["path"], "id:", "status: archived\nid:")
    assert f"({bees['id']}, archived)" in me.run("why").out
