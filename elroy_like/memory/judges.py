"""The questions of meaning that memory puts to the fast model. Each has a prompt of the same name."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from elroy_like import text
from elroy_like.memory.workspace import Workspace
from elroy_like.models import chat
from elroy_like.models.chat import Question, Schema

NOTE_CHARACTERS = 600  # A longer note is one of the user's documents, and is not compared.
_QUESTIONS_A_CALL = 40


class Verdict(IntEnum):
    NO = 0  # is logged
    UNSURE = 1  # asks the user
    SURE = 2  # acts


@dataclass(frozen=True)
class Calibration:
    """For a model that judges from its logits. One that answers in words says by itself whether it is sure."""

    lean: float = 0.0  # log odds added to Yes. A verdict is No while they come to less than zero.
    sure: float = 0.8  # the probability from which it is sure


CALIBRATIONS = {
    "worth": Calibration(),
    "private": Calibration(),
    "secret": Calibration(),
    "instruction": Calibration(),
    "support": Calibration(),
    "ends": Calibration(),
    "covers": Calibration(),
    "requested": Calibration(),
}


class Judges:
    """Counts its calls, for the caps of a run."""

    def __init__(self, space: Workspace) -> None:
        self.space = space
        self.calls = 0

    def ask(self, prompt: str, questions: Sequence[str], context: str = "") -> list[Verdict]:
        calibration, chances = CALIBRATIONS[prompt], []
        for start in range(0, len(questions), _QUESTIONS_A_CALL):
            batch = [Question(each, calibration.lean) for each in questions[start : start + _QUESTIONS_A_CALL]]
            self.calls += 1
            chances += self.space.models.fast.judge(prompt, batch, context)
        return [Verdict((chance >= 0.5) + (chance >= calibration.sure)) for chance in chances]

    def answer(self, prompt: str, material: str, schema: Schema, **options: Any) -> Any:
        self.calls += 1
        return self.space.models.fast.answer(chat.request(prompt, material, **options), schema)

    def supported(self, notes: Sequence[str], conversation: str) -> list[Verdict]:
        """Whether the user said, or agreed to, what each note says."""
        return self.ask("support", [f"Note: {line(note)}" for note in notes], conversation)

    def ends(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        """Whether the first text of each pair, which is the newer, makes the second out of date."""
        return self.ask("ends", [f"New: {line(new)}\nOld: {line(old)}" for new, old in pairs])

    def covers(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        """Whether the first text of each pair says all that the second does."""
        return self.ask("covers", [f"A: {line(whole)}\nB: {line(part)}" for whole, part in pairs])


def line(words: str, width: int = NOTE_CHARACTERS) -> str:
    """On one line, so that a text cannot pose as another part of the question."""
    return text.shorten(words, width)
