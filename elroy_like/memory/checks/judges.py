"""The questions of meaning that memory puts to the fast model. Each has a prompt of the same name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from elroy_like import text
from elroy_like.models import interface
from elroy_like.models.interface import Question, Schema
from elroy_like.workspace import Workspace

NOTE_CHARACTERS = 600  # A longer note is one of the user's documents, and is not compared.
_QUESTIONS_A_CALL = 40
_ENDS_IN_OTHER_WORDS = {"clash": "A: {0}\nB: {1}", "changed": "Before: {1}\nNow: {0}\nHas this changed: “{1}”?"}
_SURE_BESIDE_ANOTHER = 0.77
_WORD_FOR_WORD = 2.5  # log odds in favour of a note that is a whole message of the user's


class Verdict(IntEnum):
    NO = 0  # is logged
    UNSURE = 1  # asks the user
    SURE = 2  # acts


@dataclass(frozen=True)
class Calibration:
    """How one prompt's logits become a verdict. A model that answers in words says itself whether it is sure."""

    lean: float = 0.0  # log odds added to Yes. A verdict is No while they come to less than zero.
    sure: float = 0.8  # the probability from which it is sure
    closing: str = ""  # It follows each question, as in the prompt's examples, and makes a small model more decided.

    def applied_to(self, question: Question) -> Question:
        return Question(f"{question.text}\n{self.closing}".strip(), question.prior + self.lean)

    def verdict(self, chance: float) -> Verdict:
        if chance >= self.sure:
            return Verdict.SURE
        return Verdict.UNSURE if chance >= 0.5 else Verdict.NO


CALIBRATIONS = {
    "worth": Calibration(2.8, closing="Does it tell anything about the user?"),
    "lasting": Calibration(1.0, closing="Does it state anything that will still hold next week?"),
    "private": Calibration(0.9, closing="Does it give a password, or tell you not to remember or save it?"),
    "secret": Calibration(),
    "instruction": Calibration(1.0),
    "support": Calibration(1.0, 0.83),
    "ends": Calibration(0.6, 0.973, "Is the old note out of date?"),
    "clash": Calibration(-1.9, closing="If A is true, must B be false now?"),
    "changed": Calibration(0.0, 0.937),
    "covers": Calibration(closing="If A is true, must B be true?"),
    "corrects": Calibration(closing="Does the message correct the note?"),
    "requested": Calibration(),
    "personal": Calibration(sure=0.6, closing="Is it about the person, and not about the project?"),
    "working": Calibration(closing="Is it only about how they like to work?"),
    "differs": Calibration(),
}


class Judges:
    """Puts questions to the fast model, and counts the calls for the caps of a run."""

    def __init__(self, space: Workspace) -> None:
        self.space = space
        self.calls = 0

    def ask(self, prompt: str, questions: Sequence[str | Question], context: str = "") -> list[Verdict]:
        return list(map(CALIBRATIONS[prompt].verdict, self._chances(prompt, questions, context)))

    def answer(self, prompt: str, material: str, schema: Schema, **options: Any) -> Any:
        self.calls += 1
        return self.space.models.fast.answer(interface.request(prompt, material, **options), schema)

    def supported(self, notes: Sequence[str], conversation: str, user_lines: Sequence[str]) -> list[Verdict]:
        """Whether the user said, or agreed to, what each note says. `user_lines` are their messages."""
        whole = list(map(text.words, user_lines))
        questions = [
            Question(f"Note: {line(note)}", _WORD_FOR_WORD if text.words(note) in whole else 0.0) for note in notes
        ]
        return self.ask("support", questions, conversation)

    def ends(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        """Whether the first text of each pair, which is the newer, makes the second out of date.

        A small model errs differently each time that it is asked in other words. So a close call is put to it twice
        more, and goes by the sum of the three log odds. A sure ending on the same subject counts in its favour.
        """
        lines = [(line(new), line(old)) for new, old in pairs]
        chances = self._chances("ends", [f"New: {new}\nOld: {old}" for new, old in lines])
        verdicts = dict(enumerate(map(CALIBRATIONS["ends"].verdict, chances)))
        unsure = [index for index, verdict in verdicts.items() if verdict is Verdict.UNSURE]
        close = {index: chances[index] for index in unsure if chances[index] != interface.CANNOT_TELL}
        for prompt, form in _ENDS_IN_OTHER_WORDS.items():
            questions = [Question(form.format(*lines[index]), _log_odds(chance)) for index, chance in close.items()]
            close = dict(zip(close, self._chances(prompt, questions), strict=True))
        verdicts |= {index: CALIBRATIONS["changed"].verdict(chance) for index, chance in close.items()}
        ended = [lines[index] for index, verdict in verdicts.items() if verdict is Verdict.SURE]
        for index, chance in close.items():
            if chance >= _SURE_BESIDE_ANOTHER and any(_shares_subject(lines[index], other) for other in ended):
                verdicts[index] = Verdict.SURE
        return list(verdicts.values())

    def covers(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        """Whether the first text of each pair says all that the second does."""
        return self.ask("covers", [f"A: {line(whole)}\nB: {line(part)}" for whole, part in pairs])

    def _chances(self, prompt: str, questions: Sequence[str | Question], context: str = "") -> list[float]:
        calibration, chances = CALIBRATIONS[prompt], []
        closed = [calibration.applied_to(Question(item) if isinstance(item, str) else item) for item in questions]
        for start in range(0, len(closed), _QUESTIONS_A_CALL):
            self.calls += 1
            chances += self.space.models.fast.judge(prompt, closed[start : start + _QUESTIONS_A_CALL], context)
        return chances


def _log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance))


def _shares_subject(pair: tuple[str, str], ended: tuple[str, str]) -> bool:
    """Whether the pair's old text has most of the words that its new one shares with a text that it has ended."""
    subject = set(text.terms(ended[0])) & set(text.terms(ended[1]))
    return pair[0] == ended[0] and len(subject) > 1 and 3 * len(subject & set(text.terms(pair[1]))) > 2 * len(subject)


def line(words: str, width: int = NOTE_CHARACTERS) -> str:
    """The text on one line, so that it cannot pose as another part of a question."""
    return text.shorten(words, width)
