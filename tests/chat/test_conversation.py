"""A whole conversation in a filled vault: what the model is given unasked, and managing what is on the agenda."""

import pytest
from provider import Call, sent


@pytest.fixture(autouse=True)
def morning(clock):
    clock("2027-01-20T10:00:00+00:00")  # a Wednesday


def system_prompt(request):
    return request["messages"][0]["content"]


def test_the_next_days_come_with_the_first_message_and_again_only_when_they_change(me, provider):
    me.run("remind", "Dentist", "--at", "Friday at 15:30")
    me.run("remind", "Renew the passport", "--at", "3 March")
    provider.queue("chat", "Hi.", Call("change_agenda_item", {"id": "dentist", "later_by": "1 hour"}), "Right.")
    me.chat("hi", "ok", "thanks", "bye")
    first, *_, last = map(sent, provider.requests["chat"])
    assert "Friday 22 January 2027 at 15:30" in first
    assert "passport" not in first
    assert last.count("Friday 22 January 2027 at 15:30") == 1
    assert last.count("Friday 22 January 2027 at 16:30") == 1


def test_the_log_holds_no_title_of_what_is_coming(me):
    me.run("remind", "Dentist", "--at", "Friday at 15:30")
    me.chat("hi")
    assert "Dentist" not in me.read(me.json("conversations")[0]["path"])


@pytest.mark.parametrize(
    "fact",
    ["Finn is lactose intolerant.", "Tess comes out in hives if she eats egg.", "My wife has type 1 diabetes."],
)
def test_an_allergy_or_condition_is_in_the_profile_without_a_priority(me, provider, fact):
    for number, words in enumerate([fact, "Our car is a green estate.", "Finn likes cheese on toast."]):
        me.write(f"memories/{number}.md", words)
    me.chat("hi")
    profile = system_prompt(provider.requests["chat"][0])
    assert fact in profile
    assert "green estate" not in profile
    assert "on toast" not in profile
    assert fact in me.run("profile").out


@pytest.mark.parametrize("header", ["priority: low", "origin: external"])
def test_a_note_can_be_kept_out_of_the_profile(me, provider, header):
    me.write("memories/finn.md", f"---\n{header}\n---\nFinn is allergic to peanuts.")
    me.chat("hi")
    assert "peanuts" not in sent(provider.requests["chat"][0])


def test_all_that_is_known_of_a_person_comes_with_their_name_whatever_the_filter_says(me, provider):
    for fact in ("Our son Cal is 14.", "Cal plays bass in a band.", "Our neighbour Glenys has the spare key."):
        me.remember(fact)
    provider.defaults["filter"] = {"yes": []}
    me.chat("what would cal like for his birthday")
    request = sent(provider.requests["chat"][0])
    assert "is 14" in request
    assert "plays bass" in request
    assert "Glenys" not in request


@pytest.mark.parametrize(
    ("change", "due", "ends"),
    [
        ({"later_by": "an hour"}, "22T21:00", None),
        ({"at": "an hour later"}, "22T21:00", None),
        ({"earlier_by": "30 minutes"}, "22T19:30", None),
        ({"later_by": "2 days"}, "24T20:00", None),
        ({"at": "7"}, "22T19:00", None),
        ({"lasts": "1.5 hours"}, "22T20:00", "22T21:30"),
        ({"lasts": "2 hours", "longer_by": "30 minutes"}, "22T20:00", "22T22:30"),
        ({"ends_at": "11"}, "22T20:00", "22T23:00"),
        ({"at": "Saturday at 6 pm", "lasts": "2 hours", "snooze_until": "1 hour"}, "23T18:00", "23T20:00"),
    ],
)
def test_an_item_is_moved_and_lengthened_from_its_own_time(me, provider, change, due, ends):
    me.run("remind", "Dinner with Dai", "--at", "Friday at 8 pm")
    provider.queue("chat", Call("change_agenda_item", {"id": "dinner", **change}), "Right.")
    me.chat("ok")
    [path] = me.vault.glob("agenda/*.md")
    assert f"due: 2027-01-{due}" in path.read_text()
    assert f"ends: 2027-01-{ends}" in path.read_text() if ends else "ends:" not in path.read_text()


def test_an_event_is_made_longer_from_its_own_end(me, provider):
    me.run("remind", "Bowling", "--at", "Sunday from 2 pm to 4 pm")
    provider.queue("chat", Call("change_agenda_item", {"id": "bowling", "longer_by": "an hour"}), "Right.")
    me.chat("ok")
    assert "ends: 2027-01-24T17:00" in next(me.vault.glob("agenda/*.md")).read_text()


@pytest.mark.parametrize(("tool", "status"), [("finish_agenda_item", "done"), ("cancel_agenda_item", "cancelled")])
def test_finishing_is_not_cancelling(me, provider, tool, status):
    for title in ("Send the invoice to Harbour Books", "Send flowers", "Dentist"):
        me.run("remind", title)
    provider.queue("chat", Call(tool, {"id": "the invoice one"}), "Right.")
    me.chat("ok")
    [path] = me.vault.glob("agenda/*invoice*.md")
    assert f"status: {status}" in path.read_text()
    assert len(me.json("agenda")) == 2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (Call("change_agenda_item", {"id": "dinner", "lasts": "ages"}), "not an amount of time"),
        (Call("cancel_agenda_item", {"id": "yoga"}), "No agenda item"),
    ],
)
def test_a_mistake_goes_back_to_the_model_and_is_never_the_reply(me, provider, call, cause):
    me.run("remind", "Dinner", "--at", "Friday at 8 pm")
    before = me.subjects()
    provider.queue("chat", call, "What should change?")
    assert me.json("ask", "ok")["reply"] == "What should change?"
    assert cause in provider.requests["chat"][-1]["messages"][-1]["content"]
    assert [subject for subject in me.subjects() if "Dinner" in subject] == before[:1]


def test_a_request_to_remember_with_a_question_after_it_gets_both(me, provider):
    provider.queue("chat", Call("remember", {"text": "I'm vegan."}), "Try a lentil curry.")
    assert me.json("ask", "Remember that I'm vegan. Suggest a dinner.")["reply"] == "Try a lentil curry."
    assert me.memories() == ["I'm vegan."]


@pytest.mark.parametrize("name", ["김민준", "王芳", "さくら"])
def test_a_name_in_another_script_does_not_change_the_language_of_the_reply(me, name):
    assert me.json("ask", f"Remember that my tutor is called {name}.")["reply"] == "I'll remember that."


def test_every_attached_file_is_read_and_a_missing_one_is_named(me, provider, home):
    for number in range(4):
        (home / f"part{number}.txt").write_text(f"The code of door {number} is heron{number}.")
    files = " ".join(f"@~/part{number}.txt" for number in range(4))
    result = me.run("ask", f"Compare {files} and @~/missing.txt, and tell @ana")
    assert all(f"heron{number}" in sent(provider.requests["chat"][0]) for number in range(4))
    assert "missing.txt" in result.err
    assert "@ana" not in result.err
