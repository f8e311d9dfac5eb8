"""What the embedded model's steps do with its answers, which are scripted here."""

import pytest

from elroy_like.models.embedded import learning
from elroy_like.models.learning import Comparison, Happening, KeepOut, Pair, Relation, Said, Stretch


class Scripted:
    """Each answer goes by the first of its texts that a question holds."""

    def __init__(self, **answers):
        self.answers, self.asked = answers, []

    def _answer(self, prompt, question, default):
        self.asked.append((prompt, question))
        return next((answer for words, answer in self.answers.get(prompt, {}).items() if words in question), default)

    def chances(self, state_map, question):
        return dict.fromkeys(state_map.names, 0.0) | self._answer(state_map.prompt, question, {state_map.names[0]: 1.0})

    def odds(self, prompt, question):
        return self._answer(prompt, question, 5.0)

    def complete(self, prompt, question, grammar):
        return self._answer(prompt, question, "none")

    def keep_out(self, message):
        return self._answer("keep_out", message, KeepOut.NOTHING)


LASTING = {"lasting": 1.0}


def learn(model, *messages, **options):
    """The last message is the user's, and the roles alternate before it."""
    roles = [("user", "assistant")[n % 2] for n in reversed(range(len(messages)))]
    said = [Said(f"m{n}", roles[n], words, n == len(messages) - 1) for n, words in enumerate(messages)]
    return learning.learn(model, Stretch(said, **options))


def test_a_message_that_holds_nothing_costs_one_question():
    model = Scripted()
    assert not learn(model, "tell me about my family").proposals
    assert len(model.asked) == 1


def test_a_long_message_is_read_a_few_sentences_at_a_time_and_to_its_end():
    model = Scripted(worth={"bees": LASTING}, note={"bees": "I keep bees. | fact | honey"})
    [proposal] = learn(model, f"Read on. {'The weather was much as usual that day. ' * 40}I keep bees.").proposals
    assert (proposal.text, proposal.quote) == ("I keep bees.", "I keep bees.")
    assert max(len(question) for _, question in model.asked) < 400
    assert "Read on." in model.asked[-1][1]


def test_a_note_that_was_not_said_is_dropped():
    notes = (
        "I row. | fact | sport\nI dive. | fact | sport\nI row with ginger and garlic soup. | fact | food\nI am cut o"
    )
    model = Scripted(worth={"": LASTING}, note={"": notes}, support={"Note: I dive": -4.0})
    assert [each.text for each in learn(model, "I row, and Ana does dive").proposals] == ["I row."]


def test_only_the_sentences_that_hold_something_are_written_on_and_none_is_passed_over():
    model = Scripted(worth={"bees": LASTING, "oboe": LASTING}, note={"": "I keep bees. | fact | honey"})
    found = learn(model, "What a lovely day! I keep bees. I play the oboe. Any ideas?").proposals
    assert [each.text for each in found] == ["I keep bees.", "I play the oboe."]
    assert ("note", "User: I keep bees. I play the oboe.") in model.asked


def test_a_sentence_that_is_kept_takes_no_priority_from_a_note_on_something_else():
    model = Scripted(worth={"": LASTING}, note={"": "My son Hugo is allergic to sesame. | allergy | food"})
    [kept] = learn(model, "ive got choir at the hall").proposals
    assert (kept.text, kept.priority, kept.cues) == ("ive got choir at the hall", "", ())


def test_the_assistant_s_words_make_no_note():
    notes = "I can recommend baked salmon with dill. | fact | food"
    model = Scripted(worth={"": {"lasting": 0.6, "nothing": 0.4}}, note={"": notes})
    said = "Well, I suppose that I am open to whatever you can think of"
    assert not learn(model, "Hello", "I can recommend baked salmon with dill.", said).proposals


def test_a_note_in_another_language_gives_way_to_the_user_s_sentence():
    model = Scripted(worth={"": LASTING}, note={"": "I have two cats. | fact | pets"})
    assert [each.text for each in learn(model, "Ich habe zwei Katzen.").proposals] == ["Ich habe zwei Katzen."]


def test_the_model_names_the_kind_of_a_time_and_code_finds_its_words():
    notes = "I signed yesterday. | past | home\nI see the vet on Tuesday at 3pm. | due | pets\n"
    notes += "I can't eat nuts. | allergy | food"
    said = "I signed yesterday, I see the vet on Tuesday at 3pm, and I can't eat nuts"
    past, due, vital = learn(Scripted(worth={"": LASTING}, note={"": notes}), said).proposals
    assert (past.past, past.due) == ("yesterday", "")
    assert due.due.endswith("Tuesday at 3pm")
    assert vital.priority == "high"


def test_nothing_is_written_from_a_private_message():
    model = Scripted(worth={"": {"lasting": 0.9, "private": 0.1}}, keep_out={"tulip": KeepOut.SECRET})
    findings = learn(model, "I keep bees, and my password is tulip")
    assert (findings.keep_out, findings.proposals) == ({"m0": KeepOut.SECRET}, ())


def test_a_request_that_was_carried_out_and_its_receipt_are_no_context():
    model = Scripted(worth={"": LASTING})
    request = Said("m0", "user", "put tea on the list", done=["add_to_list"])
    learning.learn(model, Stretch([request, Said("m1", "assistant", "Added tea."), Said("m2", "user", "I row", True)]))
    assert "tea" not in str(model.asked)


@pytest.mark.parametrize(
    ("chances", "about"),
    [({"style": 0.9}, "style"), ({"style": 0.5, "person": 0.4}, "person"), ({"project": 0.5, "style": 0.5}, "project")],
)
def test_in_doubt_a_note_is_not_shared(chances, about):
    model = Scripted(worth={"": LASTING}, note={"": "I like tabs. | taste | code"}, about={"": chances})
    assert learn(model, "I like tabs", is_in_project=True).proposals[0].about == about


OLD = "I live in Ghent with my wife Ana."


@pytest.mark.parametrize(
    ("answers", "source", "expected"),
    [
        ({"Ghent": {"ends": 0.3, "new": 0.7}}, "", Comparison()),
        ({"Ghent": {"ends": 0.7}}, "", Comparison(Relation.ASK)),
        ({"Ghent": {"ends": 1.0}}, "", Comparison(Relation.ENDS)),
        ({"Tomas": {"new": 1.0}, "Ghent": {"ends": 1.0}}, "Tomas", Comparison(Relation.ASK)),
        (
            {"New: I live with": {"known": 1.0}, "Ghent": {"ends": 1.0}},
            "",
            Comparison(Relation.ENDS, "I live with my wife Ana."),
        ),
    ],
)
def test_only_a_sure_reading_ends_a_note(answers, source, expected):
    model = Scripted(compare=answers, rest={"": "I live with my wife Ana."})
    assert learning.compare(model, Pair("We moved to Porto.", OLD, source)) == expected


@pytest.mark.parametrize(
    ("newer", "older", "chances", "expected"),
    [
        ("I own a kayak.", "I have a kayak.", {"known": 1.0}, Relation.KNOWN),
        ("I own a kayak.", "I have a kayak.", {"known": 0.7, "new": 0.3}, Relation.NEW),
        ("My parents are vegan.", "I like vegetarian food.", {"known": 1.0}, Relation.NEW),
        ("I like pâté.", "I like pâte.", {"known": 1.0}, Relation.NEW),
        ("I have a red kayak.", "I have a kayak.", {"extends": 1.0}, Relation.EXTENDS),
    ],
)
def test_only_a_sure_reading_drops_a_fact_as_a_repeat(newer, older, chances, expected):
    model = Scripted(compare={f"New: {newer}": chances, "": {"known": 1.0}})
    assert learning.compare(model, Pair(newer, older)).relation is expected


def test_what_only_happened_becomes_an_entry_and_no_note():
    call = 'log_entry {"text": "parking", "fields": ["spent=9"], "at": "on Friday"}'
    model = Scripted(worth={"": {"happened": 1.0}}, act_log={"": call}, note={"": "I paid 9. | past | money"})
    found = learn(model, "I paid 9 for parking.", has_journal=True, journal_fields=["spent"])
    assert not found.proposals
    assert found.happenings == [Happening("parking", "I paid 9 for parking.", ("spent=9",))]  # The day was not said.
    assert model.asked[-1] == ("act_log", 'Fields: ["spent"]\nMessage: I paid 9 for parking.')


def test_without_a_journal_what_happened_becomes_a_note():
    model = Scripted(worth={"": {"happened": 1.0}}, note={"": "I paid 9 for parking. | past | money"})
    found = learn(model, "I paid 9 for parking.")
    assert [each.text for each in found.proposals] == ["I paid 9 for parking."]
    assert not found.happenings
