"""`import` of ChatGPT's and Claude's exports, and what every import promises."""

import json

import pytest
from exports import MARCH, gpt, gpt_message, snapshot, write, zipped

from elroy_like.sources import storing
from elroy_like.sources.formats import json_lists
from elroy_like.workspace import Workspace


def said(me):
    """Each conversation's visible texts."""
    shown = [me.json("show", row["id"]) for row in me.json("conversations")]
    return sorted([message["text"] for message in each["messages"]] for each in shown)


def export(tmp_path, *conversations):
    return write(tmp_path / "export", {"conversations.json": list(conversations)}) / "conversations.json"


def test_chatgpt_gives_the_branch_that_the_user_saw(me, tmp_path):
    spoken = {"content_type": "audio_transcription", "text": "It is a fig."}
    cited = 'Ask \ue200entity\ue202["people","Ravi",0]\ue201.\ue200cite\ue202turn0search1\ue201【3†source】'
    talk = gpt(
        "a",
        gpt_message("system", "A prompt."),
        gpt_message("user", "Hidden.", metadata={"is_visually_hidden_from_conversation": True}),
        gpt_message("user", {"asset_pointer": "file-1"}, None, "Which tree?", spoken, create_time=MARCH + 60),
        gpt_message("assistant", "search()", recipient="web"),
        gpt_message("tool", "Results."),
        gpt_message("assistant", content={"content_type": "thoughts", "thoughts": []}),
        gpt_message("assistant", cited),
    )
    talk["mapping"]["edit"] = {"parent": "a-1", "message": gpt_message("user", "Abandoned.")}
    parts = {
        "conversations-000.json": [talk, gpt("b", "Private.", is_do_not_remember=True), gpt("c"), 7],
        "conversations-001.json": [gpt("d", "No pointer.", "Still here.", current_node=None, create_time=None)],
        "chat.html": "<p>",
        "../outside.md": "Out.",
    }
    result = me.json("import", write(tmp_path, {"export.zip": zipped(parts)}) / "export.zip")
    assert said(me) == [["No pointer.", "Still here."], ["Which tree?\n\nIt is a fig.", "Ask Ravi."]]
    assert {"Chat b", "Chat c", "chat.html", "../outside.md"} < {row["item"] for row in result["skipped"]}
    assert result["left_out"] == {"abandoned edits": 1, "hidden, system and tool messages": 5}
    hit = me.json("recall", "fig tree")[0]
    assert (hit["kind"], hit["date"], hit["speaker"]) == ("message", "2025-03-12", "user")
    assert me.memories() == []


def test_claude_gives_its_chats_attachments_memory_and_projects(me, space, tmp_path):
    attached = [{"file_name": "quote.txt", "extracted_content": "New roof: 4,000."}]
    blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "It is fair."}]
    messages = [
        {
            "uuid": "1",
            "sender": "human",
            "created_at": "2024-05-01T23:30:00.5Z",
            "text": "Fair?",
            "attachments": attached,
        },
        {"uuid": "2", "sender": "assistant", "text": "Hm. It is fair.", "content": blocks},
        {"uuid": "3", "sender": "human", "text": "", "content": []},
    ]
    parts = {
        "conversations.json": [
            {"uuid": "e", "name": "", "chat_messages": []},
            {"uuid": "f", "chat_messages": messages},
        ],
        "memories.json": [{"conversations_memory": "Lena grows figs.", "project_memories": {"p": " "}}],
        "projects.json": [{"uuid": "p", "prompt_template": "", "docs": [{"filename": "plan", "content": "Tiles."}]}],
    }
    folder = write(tmp_path / "claude", parts)
    assert me.json("import", folder)["format"] == "Claude"
    assert said(me) == [["Fair?", "It is fair."]]
    assert me.json("conversations")[0]["date"] == "2024-05-01"
    assert me.memories() == ["Lena grows figs."]
    assert sorted(note.body for note in space.catalogue.notes("document")) == ["New roof: 4,000.", "Tiles."]
    assert me.json("import", folder)["unchanged"] == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_however_it_was_saved(me, tmp_path, encoding):
    written = json.dumps([gpt("a", "猫 😀 LOW, HIGH.", count=10**30)], ensure_ascii=False, indent=1)
    written = written.replace("LOW", "\\udc00").replace("HIGH", "\\ud83d").replace("\n", "\r\n")
    me.run("import", write(tmp_path, {"My Chats.JSON": written.encode(encoding)}) / "My Chats.JSON")
    assert said(me) == [["猫 😀 \ufffd, \ufffd."]]


def test_a_key_in_an_old_chat_is_not_written(me, tmp_path):
    me.run("import", export(tmp_path, gpt("a", "Why does sk-" + "A1b2" * 8 + " fail?")))
    assert said(me) == [["Why does [redacted] fail?"]]


def test_dry_run_and_second_run_change_nothing_and_a_later_export_adds_to_it(me, tmp_path):
    path = export(tmp_path, gpt("a", "One.", "Two."))
    before, history = snapshot(path.parent), me.subjects()
    assert me.json("import", path, "--dry-run")["added"] == {"conversation": 1}
    assert me.subjects() == history
    assert not me.git("status", "--porcelain")
    me.run("import", path)
    history = me.subjects()
    assert "Nothing is new" in me.run("import", path).out
    assert me.subjects() == history
    assert snapshot(path.parent) == before
    me.run("import", export(tmp_path, gpt("a", "One.", "Two.", "Three."), gpt("b", "New.")))
    assert said(me) == [["New."], ["One.", "Two.", "Three."]]


def test_an_interrupted_import_is_resumed_and_undone_as_one(me, tmp_path, monkeypatch):
    path = export(tmp_path, *(gpt(f"c{number}", f"Number {number}.") for number in range(5)))
    monkeypatch.setattr(storing, "BATCH_FILES", 2)
    apply = Workspace.apply

    def apply_then_stop(space, change):
        apply(space, change)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Workspace, "apply", apply_then_stop)
        assert "same command" in me.run("import", path, status=130).err
    result = me.json("import", path)
    assert (result["unchanged"], result["added"], len(said(me))) == (2, {"conversation": 3}, 5)
    me.run("undo", "--yes")
    assert said(me) == []
    me.run("import", path)
    assert len(said(me)) == 5


def test_what_was_forgotten_stays_gone(me, tmp_path):
    path = export(tmp_path, gpt("a", "I went to the clinic."), gpt("b", "I like figs.", "Good.", "Biopsy on Monday."))
    me.run("import", path)
    whole = next(row["id"] for row in me.json("conversations") if "clinic" in row["title"])
    me.run("forget", whole, "--yes")
    me.run("forget", "--matching", "biopsy", "--yes")
    me.run("import", path)
    assert said(me) == [["I like figs.", "Good."]]


def test_learning_is_opt_in_and_estimated_first(me, tmp_path, provider):
    path = export(tmp_path, gpt("a", "I keep bees on the roof.", "Nice."))
    me.run("import", path)
    assert "about 2 model calls" in me.run("import", path, "--learn", status=1).err
    assert not any(provider.requests.values())
    assert me.json("import", path, "--learn", "--yes")["estimated_calls"] == 2
    assert "bees on the roof" in json.dumps(provider.requests)


def test_a_cut_off_export_gives_what_it_has_and_fails(me, tmp_path):
    path = export(tmp_path, gpt("a", "Whole."), gpt("b", "Cut."))
    path.write_bytes(path.read_bytes()[:-40])
    assert "cut off" in me.run("import", path, status=1).err
    assert said(me) == [["Whole."]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{"other": 1}', "neither"),
        ("a.json", "", "not valid JSON"),
        ("a.json", "[" * 50_000, "nested"),
        ("a.zip", "not a zip", "not a whole zip"),
        ("a.zip", zipped({"conversations.json": "[" + " " * 3_000_000}), "over 1 MB"),
        ("a.zip", zipped({"conversations.json": " " * 3_000_000}), "over 1 MB"),
        ("a.pdf", "%PDF", "ingest"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_something_else_gets_one_line(me, tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr(json_lists, "MAX_ITEM_BYTES", 1_000_000)
    assert cause in me.run("import", write(tmp_path, {name: content}) / name, status=1).err.splitlines()[-1]
