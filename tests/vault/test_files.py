"""Notes as people write, save, move and version them."""

import codecs
import json
import os
import shutil
import time
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from elroy_like.errors import ConflictError
from elroy_like.memory import store
from elroy_like.times import dates
from elroy_like.vault import changes, header, notes, transcripts
from elroy_like.vault.changes import Change

NOTE = "---\nid: cafe1\ncreated_at: 2026-03-04\ntags: [café]\n---\nThe café by the 车站 opens at seven.\n"
seeded = settings(
    derandomize=True, deadline=None, max_examples=150, database=None, suppress_health_check=list(HealthCheck)
)


@pytest.mark.parametrize("line", ["title: Trip: Oslo", "status: [open"])
def test_a_broken_header_warns_once_and_the_body_is_searchable(me, line):
    content = f"---\nid: trip\n{line}\n---\nThe ferry leaves at nine.\n"
    me.write("memories/trip.md", content)
    result = me.run("recall", "ferry")
    assert "The ferry leaves at nine." in result.out
    assert result.err.count("memories/trip.md: line 3") == 1
    assert me.read("memories/trip.md") == content


def test_updating_one_field_changes_only_its_line(me, space):
    before = (
        "---\nmood: calm  # mostly\n# a comment\ntime: 12:30\npriority: low\nzip: 01234\non: no\n---\nWalks at noon.\n"
    )
    me.write("memories/walk.md", before)
    store.update(space, space.catalogue.resolve_note("memories/walk.md"), None, {"priority": "high"})
    after = [line for line in me.read("memories/walk.md").splitlines() if not line.startswith("updated_at:")]
    assert after == before.replace("low", "high").splitlines()


def test_an_edit_between_our_read_and_write_is_a_visible_conflict(me, space):
    path = me.remember("Walks at noon.")["path"]
    plan = changes.revise(me.vault, space.catalogue.resolve_note(path), space.now(), {"priority": "high"})
    me.write(path, me.read(path) + "And at dusk.\n")
    with pytest.raises(ConflictError, match="changed meanwhile"):
        space.apply(Change("update", "Update", plan.edits))
    assert me.memories() == ["Walks at noon.\nAnd at dusk."]


def test_a_pending_hand_edit_is_committed_as_the_users_before_ours(me, space):
    saved = me.remember("Walks at noon.")
    me.replace(saved["path"], "noon", "dusk")
    store.archive(space, space.catalogue.resolve_note(saved["id"]))
    assert [subject.split()[0] for subject in me.subjects()[:2]] == ["Archive:", "Edit"]
    assert me.git("status", "--porcelain") == ""


def test_renamed_copied_and_deleted_notes_are_followed(me):
    saved = me.remember("The spare key is under the fern.")
    (me.vault / saved["path"]).rename(me.vault / "memories/key.md")
    assert [(hit["id"], hit["path"]) for hit in me.json("recall", "spare key")] == [(saved["id"], "memories/key.md")]
    shutil.copy(me.vault / "memories/key.md", me.vault / "memories/key copy.md")
    assert len({hit["id"] for hit in me.json("recall", "spare key")}) == 2
    (me.vault / "memories/key.md").unlink()
    assert [hit["path"] for hit in me.json("recall", "spare key")] == ["memories/key copy.md"]


def test_a_note_deleted_and_reverted_while_nothing_runs(me):
    path = me.remember("The old flat was on Kade Street.")["path"]
    assert me.recall("old flat")
    me.git("rm", "-q", path)
    me.git("commit", "-qm", "Remove")
    assert me.recall("old flat") == []
    me.git("revert", "--no-edit", "HEAD")
    assert me.recall("old flat") == ["The old flat was on Kade Street."]


def test_our_commit_ignores_signing_hooks_and_staged_files(me):
    me.git("config", "commit.gpgsign", "true")
    me.git("config", "gpg.program", "false")
    me.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    me.write("memories/staged.md", "Mine.")
    me.git("add", "memories/staged.md")
    path = me.remember("Ana keeps bees.")["path"]
    assert me.git("show", "--name-only", "--format=") == path
    assert me.git("status", "--porcelain") == "A  memories/staged.md"


def test_a_vault_inside_another_repository_leaves_that_alone(me, home, monkeypatch):
    outer = type(me)(me.vault)
    inner = type(me)(me.vault / "inner")
    before = outer.git("rev-parse", "HEAD")
    monkeypatch.setenv("GIT_DIR", str(outer.vault / ".git"))
    inner.with_a_vault().remember("Ana keeps bees.")
    monkeypatch.delenv("GIT_DIR")
    assert outer.git("rev-parse", "HEAD") == before
    assert inner.subjects()[0] == "Remember: Ana keeps bees."


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + NOTE.encode(),
        NOTE.replace("\n", "\r\n").encode(),
        NOTE.replace("\n", "\r").encode(),
        NOTE.encode("utf-16"),
        NOTE.rstrip().encode(),
        f"\n{NOTE}".replace("id:", "ID:").replace("2026-03-04", "4 March 2026").encode(),
        NOTE.replace("---\n", "--- \n").replace("2026-03-04", "2026/03/04").encode(),
    ],
)
def test_a_note_reads_the_same_however_it_was_saved(me, space, data):
    me.write("memories/Cafe.MD", data)
    [hit] = me.json("list")
    assert (hit["id"], hit["date"], hit["text"]) == ("cafe1", "2026-03-04", "The café by the 车站 opens at seven.")
    store.update(space, space.catalogue.resolve_note("cafe1"), None, {"priority": "high"})
    assert me.json("show", "cafe1")["fields"]["tags"] == ["café"]
    assert (me.vault / "memories/Cafe.MD").read_bytes()[:3] == data[:3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Café at seven.".encode("cp1252"), "not saved as UTF-8"),
        ("---\ncreated_at: 03/04/2026\n---\nx", "could be"),
        ("---\nexpires: 2027-02-30\n---\nx", "line 2: 2027-02-30 is not a date"),
        ("---\na: &a [1, 1]\nb: [*a, *a]\n---\nx", "aliases"),
        ("---\na: " + "[" * 5000 + "\n---\nx", "nest"),
        ("---\na: " + "x" * 300_000 + "\n---\nx", "header is over"),
        ("---\npriority:high\n---\nx", "line 2: a field needs a space after its colon"),
    ],
    ids=["latin-1", "ambiguous date", "impossible date", "aliases", "nesting", "long header", "no space"],
)
def test_an_unclear_note_is_listed_and_its_cause_named(me, content, cause):
    me.write("memories/odd.md", content)
    result = me.run("list")
    assert cause in result.err
    assert len(result.err.splitlines()) == 1
    assert "odd" in result.out


def test_files_that_are_not_notes_are_passed_over_and_stop_nothing(me, home):
    me.remember("Ana keeps bees.")
    (home / "outside.md").write_text("Outside the vault.")
    (me.vault / "memories/link.md").symlink_to(home / "outside.md")
    for name in (".bees.md.swp", "bees.md~", ".#bees.md", "#bees.md#", "bees.md.orig"):
        me.write(f"memories/{name}", "An editor's leftovers.")
    with me.write("memories/huge.md", "").open("wb") as file:
        file.truncate(20_000_001)
    result = me.run("list")
    assert "symbolic link" in result.err
    assert "over 20 MB" in result.err
    assert me.memories() == ["Ana keeps bees."]


@pytest.mark.parametrize(
    "words", ["--force", "---\nid: x\n---\nbody", "周六去看牙医", ":(glob)*", "[red]x[/]", "../../x", "😀"]
)
def test_any_words_are_stored_as_they_are(me, words):
    me.run("remember", "--", words)
    [hit] = me.json("list")
    assert hit["text"] == words
    assert hit["path"].count("/") == 1
    assert words in me.run("show", hit["id"]).out
    assert me.git("status", "--porcelain") == ""


def test_escapes_in_a_note_never_reach_the_terminal(me):
    saved = me.remember("Red \x1b[31malert\x1b]0;title\x07 \x9b2J")
    for command in (["list"], ["show", saved["id"]], ["recall", "alert"], ["list", "--json"]):
        assert not set(me.run(*command).out) & set("\x1b\x07\x9b")
    assert me.memories() == ["Red \x1b[31malert\x1b]0;title\x07 \x9b2J"]


def test_ids_are_found_by_prefix_and_never_lead_outside(me, home):
    me.write("memories/a.md", "---\nid: abc1\n---\nOne")
    me.write("memories/b.md", "---\nid: abc2\n---\nTwo")
    (home / "secret.md").write_text("Secret")
    assert me.json("show", "memories/b")["text"] == "Two"
    assert "abc1 (memories/a.md), abc2" in me.run("show", "abc", status=1).err
    assert "Nothing has the id" in me.run("show", "../secret.md", status=1).err


def test_init_adopts_a_folder_of_notes_and_changes_none(me, home):
    other = type(me)(home / "notes")
    other.write("memories/Bare.md", "Just text\r\n")
    other.write("Journal/today.md", "Elsewhere")
    assert "elroy-like import" in other.run("init").err
    assert (other.vault / "memories/Bare.md").read_bytes() == b"Just text\r\n"
    assert other.vault.stat().st_mode & 0o777 == 0o700
    other.run("init", "--sample")
    assert len(other.memories()) == 4


def test_half_a_line_in_a_conversation_loses_nothing_else(me):
    path = me.conversation("talk", "2026-01-01T10:00:00Z", "The boiler is in the attic.")
    path.write_text(path.read_text() + '{"type": "message", "id": "m2", "te')
    assert "line 2" in me.run("conversations").err
    me.chat("/resume talk", "The fuse box is in the hall.")
    assert {"The boiler is in the attic.", "The fuse box is in the hall."} < set(me.recall("where is it"))


def test_a_lost_line_is_told_from_an_unread_conversation_also_in_a_stored_index(me, home):
    me.write("memories/bees.md", "Ana keeps bees.")
    me.write("conversations/cut.jsonl", '{"text": "Hello."}\n{"te')
    (me.vault / "conversations/link.jsonl").symlink_to(home / "elsewhere.jsonl")
    for _ in range(2):  # The second time, the problems come from the index.
        cut, link = me.run("list").err.splitlines()
        assert cut.endswith("The other lines are read as usual.")
        assert link.endswith("Fix or remove it.")


def test_a_link_whose_name_is_not_utf_8_stops_nothing(me, home):
    me.remember("Ana keeps bees.")
    (me.vault / "memories" / os.fsdecode(b"caf\xe9.md")).symlink_to(home / "outside.md")
    result = me.run("list")
    assert "Ana keeps bees." in result.out
    assert "caf\\xe9.md: its name is not UTF-8, so it is not read. Rename it." in result.err


def test_half_a_surrogate_pair_in_any_field_loses_no_message(me):
    me.write("conversations/talk.jsonl", '{"speaker": "Ana \\ud83d", "text": "One."}\n{"text": "Two."}\n')
    assert [message["text"] for message in me.json("show", "talk")["messages"]] == ["One.", "Two."]
    assert "talk.jsonl" not in me.run("list").err


def test_a_conversation_saved_as_utf_16_can_be_resumed(me):
    path = me.conversation("talk", "2026-01-01T10:00:00Z", "The café is shut.")
    path.write_text(path.read_text(), encoding="utf-16")
    me.chat("/resume talk", "Thanks")
    assert {"The café is shut.", "Thanks"} < {message["text"] for message in me.json("show", "talk")["messages"]}


def test_a_rewrite_within_the_same_instant_is_seen(me, space):
    for number in range(30):
        me.write("memories/count.md", f"Count {number:02}")
        assert [note.body for note in store.live(space)] == [f"Count {number:02}"]
        time.sleep(0.002)


values = st.text(st.characters(codec="utf-8"), max_size=30)


@seeded
@given(
    st.dictionaries(
        st.sampled_from(["id", "quote", "on", "content", "when"]), values | st.lists(values, min_size=1, max_size=3)
    ),
    values,
)
def test_a_header_round_trips_and_a_rewrite_keeps_the_rest(fields, new):
    written = header.compose({"type": "fact", **fields}, "Body\n")
    assert header.split(written).fields == {"type": "fact", **fields}
    parts = header.split(header.rewrite(written, {"quote": new}))
    assert (parts.fields, parts.body) == ({"type": "fact", **fields, "quote": new}, "Body\n")


fragments = st.sampled_from(
    ["---\n", "id: ", "status:", "created_at: ", "[", "]", "{", "- ", "? ", "\n", " ", "a", "1", "!", "'", "#"]
)


@seeded
@given(st.lists(fragments).map(lambda parts: ("---\n" + "".join(parts) + "\n---\n").encode()) | st.binary())
def test_any_bytes_make_a_note_and_a_transcript(data):
    note = notes.parse("memories/x.md", data, datetime(2026, 1, 1).date())
    assert note.id
    assert note.title
    assert note.day
    assert note.status
    assert isinstance(note.entities, list)
    assert all(message.id for message in transcripts.parse("conversations/x.jsonl", data).messages)


@seeded
@given(
    st.datetimes(datetime(1971, 1, 1), datetime(2200, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%MZ", "%d %B %Y %H:%M +0000", "%b %d, %Y %I:%M %p UTC"]),
)
def test_a_time_is_read_in_any_clear_spelling(moment, spelling):
    assert dates.parse(moment.strftime(spelling)) == moment.replace(second=0, microsecond=0, tzinfo=UTC)


def test_a_no_break_space_counts_as_a_space(me):
    me.write("agenda/a.md", "#\xa0Water the ferns\n\n-\xa0[x]\xa0The hall\n-\xa0[\xa0]\xa0The stairs\n")
    assert [row["title"] for row in me.json("agenda")] == ["Water the ferns"]
    assert "1/2 steps" in me.run("agenda").out


def test_json_loses_nothing_where_stdout_is_not_utf_8(me):
    me.remember("Zoë 养蜂 🐝")
    printed = me.spawn("list", "--json", env={"PYTHONIOENCODING": "ascii"}).out
    assert json.loads(printed)[0]["text"] == "Zoë 养蜂 🐝"


def test_a_template_s_placeholder_is_named_as_the_cause(me):
    me.write("memories/Book.md", "---\ntags: [books]\ncreated: {{date}}\n---\nA book.\n")
    warning = me.run("list").err
    assert "line 3" in warning
    assert "{{date}} needs quotation marks" in warning


def test_a_field_that_was_typed_twice_is_written_once(me):
    me.write("agenda/fine.md", "---\nstatus: open\nStatus: open\n---\n# Pay the fine\n")
    me.run("done", "fine")
    [path] = me.vault.glob("agenda/**/fine.md")
    assert [line for line in path.read_text().splitlines() if line.lower().startswith("status")] == ["Status: done"]


def test_a_lone_field_without_its_space_still_rings(me):
    me.write("agenda/fine.md", "---\ndue:2020-12-28\n---\n# Pay the fine\n")
    assert [row["title"] for row in me.json("due")] == ["Pay the fine"]
