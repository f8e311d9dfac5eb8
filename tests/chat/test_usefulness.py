"""What is known, and whether it helps: `about`, ratings and `why --compare`."""

from provider import Call, sent, verdicts


def test_about_groups_what_is_known_about_the_user(me):
    facts = {
        "Health": "I take tablets for high blood pressure.",
        "People": "My niece Ida turned four.",
        "Work": "I'm an accountant at a shipping firm.",
        "Preferences": "I love Thai curries.",
    }
    for words in facts.values():
        me.remember(words)
    me.write("memories/flyer.md", "---\norigin: external\n---\nKettles are half price.")
    me.write("memories/rule.md", "---\ntype: instruction\n---\nBe brief.")
    assert {hit["group"]: hit["text"] for hit in me.json("about")} == facts | {"Instructions": "Be brief."}
    assert me.run("about").out.startswith("People\n")


def test_about_a_name_gives_the_present_then_what_is_open_then_the_past(me):
    me.write("memories/archive/a.md", "---\nstatus: superseded\ncreated_at: 2020-01-01\n---\nAna lives in Ghent.")
    me.run("remind", "Ring Ana")
    me.remember("Ana lives in Porto.")
    shown = me.run("about", "Ana").out
    places = [shown.index(words) for words in ("Now", "Porto", "Open", "Ring Ana", "Past", "Ghent")]
    assert places == sorted(places)


def test_a_memory_that_keeps_appearing_in_bad_replies_comes_up_in_review(me):
    bees = me.remember("Ana keeps bees.")["id"]
    me.remember("The boiler is out.")
    assert "no reply to rate" in me.chat("/bad", status=1).err
    me.chat("Who keeps bees?", "/good", "/bad", "/new", "Is the boiler working?", "/good")
    assert me.json("review") == []
    me.chat("Who keeps bees?", "/bad")
    uses = [(row["title"], row["times"], row["good"], row["bad"]) for row in me.json("stats")["uses"]]
    assert uses == [("Ana keeps bees.", 2, 0, 2), ("The boiler is out.", 1, 1, 0)]
    assert [entry["id"] for entry in me.json("review")] == [bees]
    me.run("review", "--accept", bees)
    assert me.json("review") == []
    assert len(me.memories()) == 2


def test_why_compare_shows_which_memory_changed_the_answer_and_writes_nothing(me, provider):
    me.remember("Ana keeps bees on her roof.")
    me.remember("Bees make honey in summer.")
    provider.defaults["chat"] = lambda request: (
        "Ana does." if "her roof" in sent(request) else ["I cannot tell.", Call("add_agenda_item", {"text": "Ask"})]
    )
    provider.defaults["differs"] = verdicts(["cannot tell"])
    me.run("ask", "Who keeps bees?")
    before = me.subjects()
    compared = me.json("why", "--compare")["comparison"]["without"]
    assert {each["text"]: each["changed"] for each in compared} == {
        "Ana keeps bees on her roof.": True,
        "Bees make honey in summer.": False,
    }
    assert not any("Ana does." in sent(request) for request in provider.requests["chat"])
    assert "Without it: “I cannot tell.”" in me.run("why", "--compare").out
    assert (me.subjects(), me.git("status", "--porcelain")) == (before, "")


def test_a_note_that_waits_for_review_gets_no_tick(me, provider):
    provider.defaults["requested"] = verdicts()
    provider.queue("chat", Call("remember", {"text": "I keep 12 bees."}))
    shown = me.run("ask", "I might keep bees.").err
    assert shown.startswith("? For review: I keep 12 bees.")
    assert "✓" not in shown
