"""Requests in a chat: lists, events and times are carried out with receipts, and no reply pretends."""

import pytest
from provider import Call, Status, questions, sent, verdicts

from elroy_like.chat.tools import toolbox
from elroy_like.vault.records import ToolRecord

CORRECTION = "I was not able to do that. I did not save, change or send anything just now."


@pytest.fixture(autouse=True)
def morning(clock):
    clock("2027-01-20T10:00:00+00:00")  # a Wednesday


def claims_are(*words):
    return lambda request: {"yes": [q["n"] for q in questions(request) if any(word in q["text"] for word in words)]}


def replies_in_log(me):
    return me.read(me.json("conversations")[0]["path"])


def test_an_entry_is_put_on_a_list_ticked_and_taken_off_with_receipts(me, provider):
    provider.queue(
        "chat",
        *(Call("add_to_list", {"name": "shopping", "entries": ["oat milk", "tea", "soap"]}), "Added."),
        *(Call("remove_from_list", {"entries": ["oat milk"]}), "Removed."),
        *(Call("tick_off_list", {"entries": ["tea"]}), "Ticked."),
    )
    result = me.chat("Put oat milk, tea and soap on my shopping list", "take the milk off again", "got the tea")
    assert result.err.count("✓") == 3
    note = next(me.vault.glob("agenda/*.md")).read_text()
    assert "- [x] tea" in note
    assert "- [ ] soap" in note
    assert "oat milk" not in note
    provider.queue("chat", Call("show_list", {"name": "shopping"}), "Soap.")
    me.chat("ok")
    assert "soap" in provider.requests["chat"][-1]["messages"][-1]["content"]


def test_learning_knows_which_of_the_offered_tools_change_the_agenda():
    calls = [ToolRecord(message="m1", call="c", name=tool.name, arguments="{}", result="") for tool in toolbox.WRITING]
    assert {call.name for call in calls if call.changed_agenda} == {
        *("add_agenda_item", "change_agenda_item", "finish_agenda_item", "cancel_agenda_item"),
        *("reopen_agenda_item", "add_to_list", "tick_off_list", "remove_from_list"),
    }


def test_next_year_shows_the_agenda_and_dated_memories(me, provider):
    me.run("remind", "Renew the passport", "--at", "3 March 2028")
    me.run("remind", "Water the ferns", "--at", "tomorrow")
    me.remember("My brother marries on 14 May 2028.")
    me.remember("The lease ran out on 2 June 2026.")
    provider.defaults["filter"] = {"yes": []}
    provider.queue("chat", Call("show_agenda", {"period": "next year"}), "Two things.")
    me.chat("What's coming up for me next year?")
    result = provider.requests["chat"][-1]["messages"][-1]["content"]
    assert "passport" in result
    assert "marries" in result
    assert "ferns" not in result
    assert "lease" not in result


def test_an_hour_that_could_be_morning_or_evening_is_shown_as_it_was_read(me, provider):
    result = me.chat("Remind me to call Ana tomorrow at 5")
    assert "17:00" in result.err
    assert "17:00" in result.out
    assert me.json("agenda")[0]["due"] == "2027-01-21T17:00:00+00:00"


def test_the_same_item_is_not_added_twice(me, provider):
    for at in ("14 May at 3pm", "14 May at 3pm", "15 May"):
        provider.queue("chat", Call("add_agenda_item", {"text": "Book flights", "at": at}), "It is on the agenda.")
    result = me.chat("I need flights on 14 May at 3pm.", "Add that to my list.", "And on 15 May.")
    assert result.err.count("✓") == len(list(me.vault.glob("agenda/*.md"))) == 2


def test_an_event_of_several_days_is_on_the_agenda_on_its_last(me, provider):
    provider.queue("chat", Call("add_agenda_item", {"text": "Retreat", "at": "from the 28th to the 30th"}), "Set.")
    me.chat("Schedule a retreat from the 28th to the 30th")
    assert [row["title"] for row in me.json("agenda", "--from", "2027-01-30", "--to", "2027-01-30")] == ["Retreat"]
    assert me.json("agenda", "--from", "2027-01-31", "--to", "2027-01-31") == []


@pytest.mark.parametrize(
    ("message", "claim"),
    [
        ("Can you add that to my todo list?", "Sure, I've added it to your to-do list."),
        ("I need an alert for the game at 7", "Reminder set for the game at 7 pm."),
        ("Call me Bea", "I saved that."),
        ("Trag bitte den Zahnarzt für Montag ein", "Der Termin wurde für Montag eingetragen."),
    ],
)
def test_a_claim_without_a_receipt_is_replaced_by_the_truth(me, provider, message, claim):
    provider.queue("chat", claim)
    provider.defaults["claim"] = claims_are(claim)
    assert me.json("ask", message)["reply"] == CORRECTION
    assert claim not in replies_in_log(me)


def test_after_a_request_the_claim_is_never_shown_and_the_rest_is(me, provider):
    provider.queue("chat", "Flights are cheapest in March. I've added it to your list.")
    provider.defaults["claim"] = claims_are("added")
    assert me.chat("Add flights to my list").out == f"Flights are cheapest in March.\n\n{CORRECTION}\n"


def test_a_claim_is_caught_though_a_name_follows_its_first_words(me, provider):
    provider.queue("chat", "I've noted that Tomos is allergic to sesame.")
    provider.defaults["claim"] = claims_are("noted")
    assert me.json("ask", "big one, tomos is allergic to sesame")["reply"].startswith("I was not able")


def test_a_claim_that_was_printed_already_is_followed_by_the_correction(me, provider):
    provider.queue("chat", "I'll remind you tomorrow.")
    provider.defaults["claim"] = claims_are("remind")
    assert me.chat("Is the weather vile?").out.endswith(f"{CORRECTION}\n")


def test_where_no_change_was_asked_for_a_claim_goes_without_a_word(me, provider):
    provider.queue("chat", "That sounds lovely. I'll remember that.")
    provider.defaults |= {"claim": claims_are("remember"), "order": verdicts()}
    assert me.chat("The roses are out").out == "That sounds lovely.\n"


def test_a_second_call_that_was_only_claimed_is_taken_out(me, provider):
    added = Call("add_to_list", {"name": "shopping", "entries": ["tea"]})
    provider.queue("chat", added, "I've added tea to your list. I've also set a reminder for the bins.")
    provider.defaults["claim"] = claims_are("bins")
    reply = me.json("ask", "Add tea to the list, and nudge me about the bins")["reply"]
    assert reply == 'I\'ve added tea to your list.\n\nI put tea on "Shopping".\n\nI did nothing else.'
    assert "Done: I put tea on" in sent(provider.requests["claim"][0])


def test_a_true_report_stays_when_the_judge_fails(me, provider):
    provider.queue("chat", Call("add_to_list", {"name": "shopping", "entries": ["tea"]}), "I've added it to your list.")
    provider.defaults["claim"] = Status(400)
    assert me.json("ask", "Add tea to the list")["reply"] == "I've added it to your list."


def test_a_claim_after_a_call_that_failed_is_caught(me, provider):
    provider.queue("chat", Call("remove_from_list", {"entries": ["tea"]}), "I removed it.")
    provider.defaults["claim"] = claims_are("removed")
    assert me.json("ask", "Take tea off the list")["reply"] == CORRECTION


def test_a_report_of_the_agenda_that_sounds_like_a_claim_is_not_lost(me, provider):
    me.run("remind", "Ring the vet", "--at", "tomorrow at 9am")
    provider.queue("chat", Call("show_agenda", {"period": "this week"}), '"Ring the vet" is set for tomorrow.')
    provider.defaults["claim"] = claims_are("is set")
    provider.defaults["order"] = verdicts()
    assert me.json("ask", "was steht diese Woche an?")["reply"] == "- tomorrow 09:00: Ring the vet"


def test_a_plain_claim_is_caught_when_the_judge_fails(me, provider):
    provider.queue("chat", "I've added it to your list.")
    provider.defaults["claim"] = Status(500)
    assert me.json("ask", "Add tea to the list")["reply"] == CORRECTION


def test_an_ordinary_answer_costs_no_verdict_and_a_cleared_one_is_shown_whole(me, provider):
    provider.queue("chat", "Nairobi is the capital of Kenya.", "Right-click the header, and the column is added.")
    assert me.json("ask", "What is the capital of Kenya?")["reply"] == "Nairobi is the capital of Kenya."
    assert provider.requests["claim"] == []
    assert me.json("ask", "How do I add a column?")["reply"] == "Right-click the header, and the column is added."
    assert "column is added" in sent(provider.requests["claim"][0])


@pytest.mark.parametrize("verdict", ["sure", "unsure", "no"])
def test_an_item_named_in_other_words_is_finished_only_if_a_judge_is_sure(me, provider, verdict):
    me.run("remind", "Ring the luthier about my bow")
    provider.defaults["requested"] = verdicts(["luthier"] * (verdict == "sure"), ["luthier"] * (verdict == "unsure"))
    provider.queue("chat", Call("finish_agenda_item", {"id": "rang the luthier"}), "Right.")
    asked = "Take “Ring the luthier about my bow” off the agenda." in me.run("ask", "rang the luthier").err
    assert asked == (verdict == "unsure")
    left = [] if verdict == "sure" else ["Ring the luthier about my bow"]
    assert [item["title"] for item in me.json("agenda")] == left


@pytest.mark.parametrize(
    ("cue", "clause"), [("shoulder", "when “shoulder” comes up"), ("I mention the gym", "when I mention the gym")]
)
def test_a_reminder_on_a_topic_is_described_in_a_whole_clause(me, provider, cue, clause):
    provider.queue("chat", Call("add_agenda_item", {"text": "Stretch", "on_topic": cue}), "Right.")
    me.run("ask", "Nudge me to stretch")
    assert clause in me.run("agenda").out
