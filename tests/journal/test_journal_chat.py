"""The journal in the chat and in learning, whole lists, and notes that grow."""

import pytest
from learner import Learner
from provider import Call, material, sent, verdicts

from elroy_like.memory.learn import run as learning

DAY = "memories/journal/2027-01-20.md"


@pytest.fixture(autouse=True)
def wednesday(clock):
    clock("2027-01-20T10:30:00+00:00")


def chat(me, provider, *turns):
    """One conversation of (message, tool, arguments). Returns all that the model was told of the last call."""
    for _, tool, arguments in turns:
        provider.queue("chat", Call(tool, arguments), "OK.")
    me.chat(*(message for message, _, _ in turns))
    return provider.requests["chat"][-1]["messages"][-1]["content"]


PETROL = ("spent £42.50 on petrol", "log_entry", {"text": "petrol", "fields": ["spent=£42.50"]})
LUNCH = ("and 12.8 on lunch", "log_entry", {"text": "lunch", "fields": ["Spent=12.8"]})


def test_entries_keep_their_field_and_currency_and_code_adds_them_up(me, provider):
    told = chat(me, provider, PETROL, LUNCH, ("how much today?", "total", {"field": "spent", "period": "today"}))
    assert me.read(DAY) == "- 10:30 Petrol [spent:: 42.50 GBP]\n- 10:30 Lunch [spent:: 12.80 GBP]\n"
    assert told == "Spent, Wed 20 Jan 2027: 55.30 GBP, from 2 entries."
    assert 'in use: [\\"spent\\"]' in str(provider.requests["chat"][-1]["tools"]).replace('"', '\\"')
    assert "spent £42.50 on petrol" in sent(provider.requests["chat"][-1])
    counted = [each["text"] for each in me.json("why")["tools"][0]["counted"]]
    assert [words.partition(": ")[2] for words in counted] == [
        "Petrol [spent:: 42.50 GBP]",
        "Lunch [spent:: 12.80 GBP]",
    ]


def test_the_entry_just_logged_or_a_named_one_is_corrected(me, provider):
    moved = ("no, that was yesterday", "change_entry", {"at": "yesterday"})
    chat(
        me,
        provider,
        PETROL,
        LUNCH,
        moved,
        ("the petrol was 45", "change_entry", {"entry": "petrol", "fields": "spent=45"}),
    )
    assert me.read(DAY) == "- 10:30 Petrol [spent:: 45 GBP]\n"
    assert me.read("memories/journal/2027-01-19.md") == "- Lunch [spent:: 12.80 GBP]\n"
    provider.queue("chat", Call("change_entry", {"remove": True}), "OK.")
    me.run("ask", "scrap it")
    assert "not clear which" in sent(provider.requests["chat"][-1])


def test_the_model_picks_the_entries_and_code_compares_them_with_a_goal(me, provider):
    me.write(DAY, "- Lunch [spent:: £12]\n- Bus [spent:: £2]\n- Lunch [spent:: £8] [steps:: 9k]\n")
    me.write("memories/journal/2027-01-19.md", "- Walk [steps:: 7,000]\n")
    provider.defaults["belongs"] = verdicts(["Lunch"])
    told = chat(
        me, provider, ("on budget?", "total", {"field": "spent", "about": "food", "goal": "£50", "per": "week"})
    )
    assert told.endswith("20 GBP, from 2 entries. You are 30 GBP under your 50 GBP a week.")
    assert len(material(provider.requests["belongs"][0])["questions"]) == 2
    told = chat(me, provider, ("and my steps?", "total", {"field": "step", "goal": "7500", "per": "day"}))
    assert told.endswith("8,000.00 a day on average, over 2 days with entries. You are 500.00 over your 7,500 a day.")


def test_the_last_time_is_found_among_other_entries(me, provider):
    for day, words in ((11, "09:00 Ibuprofen"), (14, "21:00 Nurofen"), (15, "08:00 Vitamin D")):
        me.write(f"memories/journal/2027-01-{day}.md", f"- {words}\n")
    provider.defaults["belongs"] = verdicts(["Item: Ibuprofen", "Item: Nurofen"])
    told = chat(me, provider, ("when did I last take it?", "show_journal", {"about": "ibuprofen", "only_last": True}))
    assert told.startswith("The last is of Thu 14 Jan 2027 21:00.")


def test_looking_back_draws_on_the_journal_the_agenda_and_conversations(me, provider, clock):
    clock("2027-01-13T10:30:00+00:00")
    me.run("log", "Swam a mile")
    me.run("done", me.json("remind", "Send the invoice")["id"])
    me.run("remind", "Paint the shed")
    me.conversation("boiler", "2027-01-12T10:00:00Z", "The boiler knocks.", "Bleed the radiators.")
    clock("2027-01-20T10:30:00+00:00")
    provider.defaults["filter"] = verdicts()
    told = chat(me, provider, ("what did I do last week?", "show_journal", {"period": "last week"}))
    assert [words in told for words in ("Swam a mile", "Send the invoice", "boiler", "Paint")] == [True] * 3 + [False]


def test_a_whole_list_goes_beyond_the_top_hits(me, provider):
    for number in range(70):
        me.write(f"memories/film{number}.md", f"I like the film Voyage {number}.")
        me.write(f"memories/other{number}.md", f"Shelf {number} holds jam.")
    provider.defaults["belongs"] = verdicts(["Voyage"])
    told = chat(me, provider, ("which films did I say I like?", "list_all", {"about": "films I like"}))
    assert told.startswith("70 are of that kind.")
    assert all(f"Voyage {number}." in told for number in range(70))


def test_an_entry_and_its_message_are_forgotten_together_and_no_other(me, provider):
    chat(me, provider, PETROL, LUNCH)
    me.run("forget", me.run("journal").out.split()[0], "--yes")
    [transcript] = (me.vault / "conversations").rglob("*.jsonl")
    assert "petrol" not in transcript.read_text().lower()
    assert "and 12.8 on lunch" in transcript.read_text()
    me.run("undo", "--yes")
    [lunch] = [each for each in me.json("show", transcript.stem)["messages"] if "lunch" in each["text"]]
    me.run("forget", lunch["id"], "--yes")
    assert me.read(DAY) == "- 10:30 Petrol [spent:: 42.50 GBP]\n"


def test_what_is_put_off_the_record_leaves_the_journal(me, provider):
    provider.keeps_out({"remember that": "before"})
    provider.queue("chat", Call(*LUNCH[1:]), "OK.", Call(*PETROL[1:]), "OK.")
    said = me.chat(LUNCH[0], PETROL[0], "Please don't remember that.")
    assert "Petrol" not in me.read(DAY)
    assert "Lunch" in me.read(DAY)
    assert "--purge" in said.err


def test_learning_logs_what_was_said_in_passing_once(me, space, provider):
    learner = Learner(me, space, provider)
    offered = {"text": "coffee", "quote": "coffee was $3.50", "fields": ["spent=$3.50", "tip=2"], "at": "yesterday"}
    me.conversation("talk", "2027-01-15T09:00:00+00:00", "Yesterday's coffee was $3.50. Why do bees dance?")
    provider.defaults["learn"] = {"memories": [], "journal": [offered, {"text": "Yacht", "quote": "I bought a yacht"}]}
    learning.learn(space)
    me.run("nightly", "--relearn", "--yes")
    assert learner.bodies() == ["- Coffee was $3.50 [spent:: 3.50 USD]"]
    assert [entry["at"] for entry in me.json("journal", "January")] == ["2027-01-14"]


def test_learning_never_logs_what_a_tool_has(me, provider):
    again = [{"text": "petrol", "quote": quote, "fields": ["spent=42.5"]} for quote in ("on petrol", "was dear")]
    provider.defaults["learn"] = {"memories": [], "journal": again}
    provider.queue("chat", Call(*PETROL[1:]), "OK.")
    me.chat(PETROL[0], "That petrol was dear, at 42.50.")
    me.run("nightly")
    assert provider.requests["learn"]
    assert len(me.json("journal")) == 1


def test_remember_to_adds_to_the_note_of_that_title_in_any_case(me):
    first = me.json("remember", "The tiles are blue.", "--to", "Kitchen")
    assert me.json("remember", "The tap leaks.", "--to", "KITCHEN") == first
    me.write("memories/Packing.md", "---\ntags: [trip] # mine\n---\n* socks\n")
    me.run("remember", "hat", "--to", "packing")
    assert me.memories() == ["# Kitchen\n\nThe tiles are blue.\n\nThe tap leaks.", "* socks\n* hat"]
    assert "# mine" in me.read("memories/Packing.md")


def test_adding_to_a_note_never_shares_the_rest_of_it(me):
    me.run("remember", "I have asthma.", "--to", "Health")
    for option in (["--shared"], ["--project", "shop"]):
        assert "other programs" in me.run("remember", "Stand-up moved.", "--to", "Health", *option, status=1).err
    assert me.memories() == ["# Health\n\nI have asthma."]


def test_an_amount_that_is_added_to_an_old_note_counts_today(me):
    me.write("memories/Kitchen.md", "---\ndate: 2026-03-01\n---\nSink [spent:: 90]\n")
    me.run("remember", "Tiles [spent:: 200]", "--to", "Kitchen")
    by_day = [(row["group"], row["sum"]) for row in me.json("total", "spent", "--by", "day")]
    assert by_day == [("2026-03-01", 90), ("2027-01-20", 200)]


def test_a_title_that_two_notes_have_is_not_guessed(me):
    for folder in "ab":
        me.write(f"memories/{folder}/Plans.md", "Soon.")
    assert "memories/a/Plans.md, memories/b/Plans.md" in me.run("remember", "Later.", "--to", "plans", status=1).err
    me.run("remember", "Later.", "--to", "memories/b/Plans.md")
    assert me.memories() == ["Soon.", "Soon.\n\nLater."]


def test_the_chat_adds_to_a_note_and_marks_the_assistants_words(me, provider):
    me.run("remember", "The tiles are blue.", "--to", "Kitchen plans")
    provider.queue("write_up", "- The sink stays.\n- Oak worktops.")
    adding = ("add to my kitchen notes: the tap leaks", "add_to_note", {"title": "kitchen", "text": "The tap leaks."})
    chat(me, provider, adding, ("write up what we decided", "write_up", {"title": "kitchen"}))
    marked = "> [!note] Written by the assistant, 2027-01-20 10:30\n> - The sink stays.\n> - Oak worktops."
    assert me.memories() == [f"# Kitchen plans\n\nThe tiles are blue.\n\nThe tap leaks.\n\n{marked}"]
    assert adding[0] in sent(provider.requests["chat"][-1])
    [conversation] = me.json("conversations")
    me.run("forget", conversation["id"], "--yes")
    assert me.memories() == ["# Kitchen plans\n\nThe tiles are blue."]


def test_amounts_without_a_unit_are_shown_apart_and_count_towards_the_budget(me, provider):
    me.write(DAY, "- Bread [spent:: 2.50]\n- Cheese [spent:: 7.25 GBP]\n")
    asked = {"field": "spent", "goal": "£20", "per": "week"}
    told = chat(me, provider, ("am I within my budget?", "total", asked))
    assert "2.50, from 1 entry; 7.25 GBP, from 1 entry. If all are in GBP, that makes 9.75 GBP." in told
    assert "You are 10.25 GBP under" in told


def test_what_has_no_date_is_still_to_do_on_the_last_day_of_the_week(me, provider, clock):
    me.run("remind", "Descale the kettle")
    clock("2027-01-24T10:30:00+00:00")
    assert "Descale" in chat(me, provider, ("what is left this week?", "show_agenda", {"period": "this week"}))


def test_the_day_before_counts_from_the_entrys_own_day(me, provider):
    logged = ("dinner on the 13th", "log_entry", {"text": "dinner", "at": "the 13th"})
    chat(me, provider, logged, ("no, the day before", "change_entry", {"at": "the day before"}))
    assert me.read("memories/journal/2027-01-12.md") == "- Dinner\n"


def test_the_agenda_of_a_past_day_is_what_happened_on_it(me, provider):
    me.write("memories/journal/2027-01-15.md", "- Swam a mile\n")
    assert "Swam" in chat(me, provider, ("what was on last Friday?", "show_agenda", {"period": "last Friday"}))


def test_a_correction_goes_to_the_entry_that_the_message_names(me, provider):
    chat(me, provider, PETROL, LUNCH, ("the petrol came to 45", "change_entry", {"fields": ["spent=45"]}))
    assert [entry["fields"]["spent"] for entry in me.json("journal")] == ["45 GBP", "12.80 GBP"]


def test_what_the_journal_lacks_may_have_been_ticked_off(me, provider):
    me.run("done", me.json("remind", "Pay the rent")["id"])
    told = chat(me, provider, ("when did I last pay it?", "show_journal", {"about": "rent", "only_last": True}))
    assert "ticked off on Wed 20 Jan" in told
    assert "Pay the rent" in told


def test_a_correction_reaches_an_earlier_entry_that_the_message_names(me, provider):
    me.run("log", "Groceries", "--set", "spent=£46.20", "--at", "yesterday")
    run = ("6.5 km along the canal", "log_entry", {"text": "run", "fields": ["distance=6.5 km"]})
    chat(me, provider, run, ("wait, the groceries were 64.20", "change_entry", {"fields": ["spent=64.20"]}))
    assert [entry["fields"] for entry in me.json("journal", "this week")] == [
        {"spent": "64.20 GBP"},
        {"distance": "6.5 km"},
    ]


def test_a_total_of_the_wrong_field_gives_the_one_that_the_entries_have(me, provider):
    me.run("log", "Run", "--set", "distance=5 km")
    provider.queue("belongs", verdicts())
    told = chat(me, provider, PETROL, ("how far have I run?", "total", {"field": "spent", "about": "run"}))
    assert told == "Spent (run), in all: nothing is logged. Distance, of all entries: 5 km, from 1 entry."
