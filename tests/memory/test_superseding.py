"""Following a change: what a verdict that one fact ends another leads to."""

import pytest
from learner import Learner, proposal
from provider import keep_all

MARCH, OCTOBER = "2025-03-12T10:00:00+00:00", "2025-10-04T10:00:00+00:00"
GHENT, PORTO = "I live in Ghent.", "We moved to Porto."


@pytest.fixture
def learner(me, space, provider):
    return Learner(me, space, provider)


def old(me, body, name="old", header=""):
    me.write(f"memories/{name}.md", f"---\nid: {name}\ncreated_at: 2025-03-12\n{header}---\n{body}\n")


@pytest.mark.parametrize("order", [1, -1])
def test_a_sure_change_supersedes_in_whichever_order_it_is_learned(learner, me, order):
    learner.judge("ends", f"New: {PORTO}")
    for said, at in [(GHENT, MARCH), (PORTO, OCTOBER)][::order]:
        learner.hear(said, proposal(said), at=at)
    [gone], [new] = learner.notes("superseded"), learner.notes("active")
    assert (gone.get("valid_until"), gone.get("superseded_by")) == ("2025-10-04", new.id)
    assert "Ghent" not in " ".join(me.recall("Where do I live?"))
    assert me.recall("Where do I live?", "--as-of", "2025-04-20") == [GHENT]
    assert me.json("why", gone.get("sources"))["learned"][0]["note"]["status"] == "superseded"


def test_the_proposing_model_s_word_alone_replaces_nothing(learner, me):
    old(me, GHENT)
    learner.hear("I moved to Linux.", proposal("I moved to Linux.", replaces="old"), at=OCTOBER)
    assert (len(me.memories()), me.json("review")) == (2, [])


def test_a_correction_a_few_messages_later_wins(learner, me):
    said = ["I twisted my knee on Sunday.", "Ouch.", "no wait, it was Saturday."]
    learner.judge("ends", "Saturday.\nOld")
    learner.hear(said, proposal(said[0]), proposal("I twisted my knee on Saturday.", "it was Saturday"))
    assert me.memories() == ["I twisted my knee on Saturday."]


@pytest.mark.parametrize(
    ("header", "unsure"), [("", True), ("priority: high\n", False), ("type: instruction\n", False)]
)
def test_when_unsure_or_in_the_profile_the_new_fact_is_live_and_the_user_is_asked(learner, me, header, unsure):
    old(me, GHENT, header=header)
    learner.judge("ends", *([] if unsure else [GHENT]), unsure=[GHENT])
    learner.hear(PORTO, proposal(PORTO), at=OCTOBER)
    assert (me.memories(), learner.results()) == ([GHENT, PORTO], ["asked"])
    assert [entry["conflicts_with"] for entry in me.json("review")] == [["old"]]
    me.run("review", "--yes")
    assert me.memories() == [PORTO]
    assert [hit["text"] for hit in me.json("profile")["profile"]] == ([PORTO] if "high" in header else [])


@pytest.mark.parametrize(
    ("body", "rest", "left"),
    [
        ("I live in Ghent with my wife Ana.", "I live with my wife Ana.", "I live with my wife Ana."),
        ("# Me\n\n- I keep bees.\n- I live in Ghent.\n- I row.", "", "# Me\n\n- I keep bees.\n- I row."),
        ("I keep bees. I live in Ghent. I row.", "", "I keep bees. I row."),
        ("I live in Ghent with my wife Ana.", "I live with Zelda.", None),
        ("I live in Ghent with my wife Ana.", "I live in Ghent.", None),
    ],
)
def test_a_note_with_several_facts_loses_only_the_one_that_changed(learner, me, provider, body, rest, left):
    old(me, body)
    learner.judge("ends", "Ghent")
    provider.defaults.update(
        rest={"rest": rest}, covers=lambda r: keep_all(r) if "A: I live in" in str(r) else {"yes": []}
    )
    learner.hear(PORTO, proposal(PORTO), at=OCTOBER)
    assert me.memories() == sorted(filter(None, [left, PORTO]))
    assert learner.bodies("superseded") == [body]
    me.run("undo", "--yes")
    assert learner.bodies() == [body]


def test_a_passing_fact_and_outside_text_end_nothing(learner, me, provider):
    old(me, GHENT)
    old(me, "I live in Ghent, says the flyer.", "flyer", "origin: external\n")
    provider.defaults["ends"] = keep_all
    said = "I live in Porto until next Friday."
    [note] = learner.hear(said, proposal(said, until="until next Friday"), at=OCTOBER).notes
    assert (note.get("expires"), learner.bodies("superseded")) == ("2025-10-10", [])


def test_one_message_retires_only_a_few_and_asks_about_the_rest(learner, me, provider):
    for number in range(7):
        old(me, f"I like the jam on shelf {number}.", f"n{number}")
    provider.defaults["ends"] = keep_all
    learner.hear("I no longer like jam.", proposal("I no longer like jam."), at=OCTOBER)
    [entry] = me.json("review")
    assert (len(learner.notes("superseded")), len(entry["conflicts_with"])) == (4, 3)


def test_a_clock_that_was_ahead_saves_nothing(learner, me, provider, clock):
    clock("2126-01-01T00:00:00Z")
    me.remember(GHENT)
    clock(OCTOBER)
    provider.defaults["ends"] = keep_all
    learner.hear(PORTO, proposal(PORTO), at=OCTOBER)
    assert me.memories() == [PORTO]
