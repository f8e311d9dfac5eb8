"""The questions of meaning that memory puts to the fast model."""

from collections.abc import Sequence
from enum import IntEnum

from elroy_like import text
from elroy_like.models.interface import Question
from elroy_like.models.learning import Comparison, Findings, KeepOut, Pair, Stretch
from elroy_like.workspace import Workspace

NOTE_CHARACTERS = 600  # A longer note is one of the user's documents, and is compared sentence by sentence.
_SURE = 0.8  # the probability from which a verdict is sure
_WINDOW_FOR_A_PAIR = 150  # tokens
_MOST_PAIRS_A_CALL = 240


class Verdict(IntEnum):
    NO = 0  # is logged
    UNSURE = 1  # asks the user
    SURE = 2  # acts


class Judges:
    """Puts questions to the fast model, and counts the calls for the caps of a run."""

    def __init__(self, space: Workspace) -> None:
        self.space = space
        self.calls = 0
        self._compared: dict[Pair, Comparison] = {}

    def ask(self, prompt: str, questions: Sequence[str], context: str = "", lean: float = 0.0) -> list[Verdict]:
        """The answers to questions of Yes or No. `lean` is added to the log odds of Yes, where a model gives any."""
        self.calls += 1
        chances = self.space.models.fast.judge(prompt, [Question(words, lean) for words in questions], context)
        return [
            Verdict.SURE if chance >= _SURE else Verdict.UNSURE if chance >= 0.5 else Verdict.NO for chance in chances
        ]

    def keep_out(self, message: str) -> KeepOut:
        self.calls += 1
        return self.space.models.fast.keep_out(message)

    def learn(self, stretch: Stretch) -> Findings:
        self.calls += 1
        return self.space.models.fast.learn(stretch)

    def compare(self, pairs: Sequence[Pair]) -> list[Comparison]:
        """Compare in as few calls as the window allows. A pair that was compared before costs nothing."""
        if missing := [pair for pair in dict.fromkeys(pairs) if pair not in self._compared]:
            model = self.space.models.fast
            size = max(1, min(_MOST_PAIRS_A_CALL, model.window // _WINDOW_FOR_A_PAIR))
            for start in range(0, len(missing), size):
                self.calls += 1
                asked = missing[start : start + size]
                self._compared.update(zip(asked, model.compare(asked), strict=True))
        return [self._compared[pair] for pair in pairs]


def line(words: str, width: int = NOTE_CHARACTERS) -> str:
    """The text on one line, so that it cannot pose as another part of a question."""
    return text.shorten(words, width)
