"""Settling pending memories."""

from contextlib import closing

import pytest
from learner import Learner, proposal
from provider import Status
from screen import Screen


@pytest.fixture
def learner(me, space, provider):
    me.write("memories/old.md", "---\nid: old\ncreated_at: 2025-03-01\n---\nI live in Ghent.\n")
    return Learner(me, space, provider)


def pending(me, name, body, more=""):
    header = f"id: {name}\ncreated_at: 2025-10-04\nstatus: pending\norigin: inferred\nreview_because: unsure\n{more}"
    me.write(f"memories/{name}.md", f"---\n{header}---\n{body}\n")


def test_accepting_supersedes_what_it_conflicts_with(me, learner):
    pending(me, "new", "I live in Porto.", "conflicts_with: [old, gone]\n")
    [listed] = me.json("review")
    assert (listed["text"], listed["because"], listed["conflicts_with"]) == ("I live in Porto.", "unsure", ["old"])
    assert "I live in Ghent." in me.run("review").out
    me.run("review", "--accept", "new")
    [new], [old] = learner.notes("active"), learner.notes("superseded")
    assert (new.origin, new.get("review_because"), old.get("valid_until")) == ("user", "", "2025-10-04")
    assert "is not pending" in me.run("review", "--accept", "new", status=1).err


def test_accepting_a_merge_archives_the_originals_that_are_unchanged(me, learner):
    me.write("memories/other.md", "---\nid: other\n---\nGhent is home, for now.\n")
    refs = f'["{learner.notes()[0].ref}", "other@000000000000"]'
    pending(me, "new", "Ghent is my home.", f"conflicts_with: [old, other]\nmerged_from: {refs}\n")
    me.run("review", "--yes")
    assert me.memories() == ["Ghent is home, for now.", "Ghent is my home."]
    assert learner.notes("archived")[0].get("merged_into").startswith("new@")


def test_a_rejected_memory_is_kept_and_not_proposed_again(me, learner):
    guess = proposal("The user is a keen cyclist.", "I cycle to work, keen as ever", inferred=True)
    [note] = learner.hear(guess["quote"], guess).notes
    me.run("review", "--reject", note.id)
    assert guess["quote"] in me.recall("cycle")
    assert learner.hear(guess["quote"], guess).changes == []
    assert learner.bodies("archived") == [guess["text"]]


def test_one_key_accepts_edits_rejects_or_skips(me, learner):
    for name in "abcd":
        pending(me, name, f"Fact {name} [bold].")
    with closing(Screen("review", env={"EDITOR": "sed -i.bak s/Fact/Truth/"})) as screen:
        for position, key in enumerate("aers", 1):
            screen.until(lambda text, n=position: text.count("[q]uit") == n)
            screen.process.waitnoecho()
            screen.type(key)
        screen.process.wait()
    assert me.memories() == ["Fact a [bold].", "I live in Ghent.", "Truth b [bold]."]
    assert (learner.bodies("archived"), learner.bodies("pending")) == (["Fact c [bold]."], ["Fact d [bold]."])


@pytest.mark.parametrize(
    ("flag", "live"),
    [("--accept", ["Porto"]), ("--keep-both", ["Ghent", "Porto"]), ("--reject", ["Ghent"])],
)
def test_a_question_about_an_older_memory_has_three_answers(me, learner, flag, live):
    learner.provider.relates("ask", older="Ghent")
    [new] = learner.hear("I live in Porto.", proposal("I live in Porto.")).notes
    me.run("review", flag, new.id)
    assert me.memories() == [f"I live in {town}." for town in live]
    assert me.json("review") == []


def test_accepting_needs_no_model(me, learner, provider):
    me.write("memories/old.md", "---\nid: old\ncreated_at: 2025-03-01\n---\nI live in Ghent with my wife Ana.\n")
    learner.provider.relates("ask", older="Ghent")
    learner.hear("I live in Porto.", proposal("I live in Porto."))
    provider.defaults["reconcile"] = Status(401)
    assert "could not say what else old holds" in me.run("review", "--yes").err
    assert me.memories() == ["I live in Porto."]


def test_a_conflict_that_the_first_release_left_is_settled_without_a_second_copy(me, learner):
    me.write("memories/new.md", "---\nid: new\ncreated_at: 2025-10-04\n---\nI live in Porto.\n")
    pending(me, "copy", "I live in Porto.", "conflicts_with: [old]\nsources: [new]\n")
    me.run("review", "--yes")
    assert [hit["id"] for hit in me.json("list")] == ["new"]


@pytest.mark.parametrize("flag", ["--accept", "--reject"])
def test_a_dated_commitment_is_offered_to_the_agenda_once(me, learner, clock, flag):
    clock("2026-03-12T11:00:00+00:00")
    said = "I see the surgeon on Tuesday at 3pm."
    [note] = learner.hear(said, proposal(said, due="on Tuesday at 3pm")).notes
    assert [entry["agenda_offer"] for entry in me.json("review")] == ["2026-03-17T15:00:00+00:00"]
    me.run("review", flag, note.id)
    assert [row["due"] for row in me.json("agenda")] == (["2026-03-17T15:00:00+00:00"] if flag == "--accept" else [])
    assert (me.json("review"), note.body in me.memories()) == ([], True)


@pytest.mark.parametrize(("title", "offers"), [("Call the bank", 1), ("Call Mum", 0)])
def test_an_offer_lapses_only_for_an_item_that_is_like_it(me, learner, clock, title, offers):
    clock("2026-03-12T11:00:00+00:00")
    said = "I will call Mum on Tuesday."
    learner.hear(said, proposal(said, due="on Tuesday"))
    me.run("remind", title, "--at", "Tuesday")
    assert len(me.json("review")) == offers


def test_the_opening_screen_has_one_count_and_one_key_keeps_both(me, learner):
    learner.provider.relates("ask", older="Ghent")
    learner.hear("I live in Porto.", proposal("I live in Porto."))
    with closing(Screen()) as screen:
        screen.until(lambda text: "you>" in text and text.count("/review") == 1)
        screen.enter("/review")
        screen.wait_for("keep [b]oth")
        screen.process.waitnoecho()
        screen.type("b")
        screen.wait_for("✓ Keep both")
    assert me.memories() == ["I live in Ghent.", "I live in Porto."]
