"""Following a change: what a verdict that one fact ends another leads to."""

import pytest
from learner import Learner, proposal
from provider import Status, sent

MARCH, OCTOBER = "2025-03-12T10:00:00+00:00", "2025-10-04T10:00:00+00:00"
GHENT, PORTO = "I live in Ghent.", "We moved to Porto."


@pytest.fixture
def learner(me, space, provider):
    return Learner(me, space, provider)


def old(me, body, name="old", header=""):
    me.write(f"memories/{name}.md", f"---\nid: {name}\ncreated_at: 2025-03-12\n{header}---\n{body}\n")


@pytest.mark.parametrize("order", [1, -1])
def test_a_sure_change_supersedes_in_whichever_order_it_is_learned(learner, me, order):
    learner.provider.relates("ends", PORTO)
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
    learner.provider.relates("ends", "Saturday")
    learner.hear(said, proposal(said[0]), proposal("I twisted my knee on Saturday.", "it was Saturday"))
    assert me.memories() == ["I twisted my knee on Saturday."]


@pytest.mark.parametrize(
    ("header", "unsure"), [("", True), ("priority: high\n", False), ("type: instruction\n", False)]
)
def test_when_unsure_or_in_the_profile_the_new_fact_is_live_and_the_user_is_asked(learner, me, header, unsure):
    old(me, GHENT, header=header)
    learner.provider.relates("ask" if unsure else "ends")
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
        ("- I keep bees.\n- I live in Ghent.\n- I row.", "", "- I keep bees.\n- I row."),
        ("I keep bees. I live in Ghent. I row.", "", "I keep bees. I row."),
        ("I live in Ghent with my wife Ana.", "I live with Zelda.", None),
        ("I live in Ghent with my wife Ana.", "I live in Ghent with my wife Ana.", None),
    ],
)
def test_a_note_with_several_facts_loses_only_the_one_that_changed(learner, me, provider, body, rest, left):
    old(me, body)
    provider.relates("ends", older="Ghent", rest=rest)
    learner.hear(PORTO, proposal(PORTO), at=OCTOBER)
    assert me.memories() == sorted(filter(None, [left, PORTO]))
    assert learner.bodies("superseded") == [body]
    me.run("undo", "--yes")
    assert learner.bodies() == [body]


def test_in_a_short_note_under_a_heading_the_line_is_rewritten_where_it_stands(learner, me, provider):
    old(me, "# Me\n\n- I keep bees.\n- I live in Ghent.\n- I row.")
    provider.relates("ends", older="Ghent", rest="")
    learner.hear(PORTO, proposal(PORTO), at=OCTOBER)
    assert me.memories() == [f"# Me\n\n- I keep bees.\n- {PORTO}\n- I row."]


SHELVES = "".join(f"- Shelf {n} in the cellar holds {n + 7} jars of jam.\n" for n in range(30))
LONG = f"""# About me

{SHELVES}- I row on Sundays. I live in Ghent. I keep bees.
- My day rate is 650.
- The wifi password is hunter2x."""


def test_in_a_long_note_the_sentences_that_changed_are_rewritten(learner, me, provider):
    old(me, LONG)
    provider.relates("ends", "Porto", "Ghent")
    provider.relates("ends", "720", "650")
    facts = ["I live in Porto.", "My day rate is 720."]
    learner.hear(" ".join(facts), *map(proposal, facts), at=OCTOBER)
    [live] = learner.notes("active")
    assert (live.id, live.body) == ("old", LONG.replace("Ghent", "Porto").replace("650", "720"))
    assert LONG in learner.bodies("superseded")
    assert "hunter2x" not in "".join(sent(each) for made in provider.requests.values() for each in made)
    me.run("undo", "--yes")
    assert learner.bodies() == [LONG]


def test_forgetting_the_message_that_changed_a_long_note_keeps_the_rest_of_the_note(learner, me, provider):
    old(me, LONG)
    provider.relates("ends", "Porto", "Ghent")
    learner.hear("I live in Porto.", proposal("I live in Porto."), at=OCTOBER)
    me.run("forget", f"{learner.name}#m1", "--yes")
    [live] = learner.notes("active")
    assert "Shelf 29" in live.body
    assert "Porto" not in live.body


@pytest.mark.parametrize("answer", [{"pairs": []}, Status(401)], ids=["unrelated", "no model"])
def test_accepting_a_change_to_a_long_note_takes_out_one_sentence(learner, me, provider, answer):
    old(me, LONG)
    provider.relates("ask", "Porto", "Ghent")
    learner.hear("I live in Porto.", proposal("I live in Porto."), at=OCTOBER)
    provider.queue("reconcile", answer)
    me.run("review", "--yes")
    assert learner.bodies("active") == [LONG.replace(" I live in Ghent.", ""), "I live in Porto."]


def test_a_long_daily_note_is_a_record_of_its_day_and_is_left_alone(learner, me, provider):
    me.write("memories/2025-03-12.md", LONG)
    provider.relates("ends")
    learner.hear(PORTO, proposal(PORTO), at=OCTOBER)
    assert learner.bodies() == [LONG, PORTO]


def test_the_model_is_told_whose_note_a_sentence_stands_in(learner, me, provider):
    old(me, "Lives in Ghent.", "Anouk")
    learner.hear("I live in Porto.", proposal("I live in Porto."), at=OCTOBER)
    assert "Anouk" in sent(provider.requests["reconcile"][0])


def test_a_passing_fact_and_outside_text_end_nothing(learner, me, provider):
    old(me, GHENT)
    old(me, "I live in Ghent, says the flyer.", "flyer", "origin: external\n")
    provider.relates("ends")
    said = "I live in Porto until next Friday."
    [note] = learner.hear(said, proposal(said, until="until next Friday"), at=OCTOBER).notes
    assert (note.get("expires"), learner.bodies("superseded")) == ("2025-10-10", [])


def test_one_message_retires_only_a_few_and_asks_about_the_rest(learner, me, provider):
    for number in range(7):
        old(me, f"I like the jam on shelf {number}.", f"n{number}")
    provider.relates("ends")
    learner.hear("I no longer like jam.", proposal("I no longer like jam."), at=OCTOBER)
    [entry] = me.json("review")
    assert (len(learner.notes("superseded")), len(entry["conflicts_with"])) == (4, 3)


def test_a_clock_that_was_ahead_saves_nothing(learner, me, provider, clock):
    clock("2126-01-01T00:00:00Z")
    me.remember(GHENT)
    clock(OCTOBER)
    provider.relates("ends")
    learner.hear(PORTO, proposal(PORTO), at=OCTOBER)
    assert me.memories() == [PORTO]
