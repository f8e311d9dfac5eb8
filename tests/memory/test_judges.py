"""How the answers of a model that judges from its logits become verdicts."""

import math
from types import SimpleNamespace

import pytest

from elroy_like.memory.checks.judges import Judges, Verdict
from elroy_like.models import interface
from elroy_like.models.registry import ModelRegistry

PAIR = ("We moved to {Porto}.", "I live in Ghent.")


class Weighing:
    """It gives each prompt fixed log odds, or says in words that it cannot tell."""

    def __init__(self, **odds):
        self.odds, self.asked = odds, []

    def judge(self, prompt, questions, context=""):
        self.asked.append(prompt)
        assert all(words in question.text for question in questions for words in PAIR)
        odds = self.odds[prompt]
        return [interface.CANNOT_TELL if odds is None else 1 / (1 + math.exp(-odds - each.prior)) for each in questions]


@pytest.mark.parametrize(
    ("odds", "verdict"),
    [
        ({"ends": 5}, Verdict.SURE),
        ({"ends": -2}, Verdict.NO),
        ({"ends": None}, Verdict.UNSURE),
        ({"ends": 1, "clash": 2, "changed": 2}, Verdict.SURE),
        ({"ends": 2, "clash": -1, "changed": 1}, Verdict.UNSURE),
        ({"ends": 2, "clash": -2, "changed": 0}, Verdict.NO),
    ],
)
def test_only_a_close_call_on_a_change_is_asked_in_other_words(space, monkeypatch, odds, verdict):
    monkeypatch.setattr(ModelRegistry, "fast", model := Weighing(**odds))
    assert Judges(space).ends([PAIR]) == [verdict]
    assert model.asked == list(odds)


def test_a_close_call_goes_with_a_sure_ending_on_the_same_subject(space, monkeypatch):
    def judge(prompt, questions, context=""):
        odds = [5 if "I like Varda.\n" in each.text else 1 for each in questions]
        return [1 / (1 + math.exp(-own - each.prior)) for own, each in zip(odds, questions, strict=True)]

    monkeypatch.setattr(ModelRegistry, "fast", SimpleNamespace(judge=judge))
    pairs = [("I no longer like Varda.", old) for old in ("I like Varda.", "I like how Varda edits.", "I like Tati.")]
    assert Judges(space).ends(pairs) == [Verdict.SURE, Verdict.SURE, Verdict.UNSURE]
    assert Judges(space).ends(pairs[1:]) == [Verdict.UNSURE, Verdict.UNSURE]
