"""Which Yes-or-No questions the embedded model is worth asking, and how its answers are weighed. All is in log odds."""

import math
from collections.abc import Callable, Iterator, Sequence

from elroy_like import text
from elroy_like.models.interface import Question

DECISIVE_PRIOR = 3.0  # From here on, the model is not asked.
ANSWER_LEAN = -3.5  # on a claim in a plain answer. The model takes a true one, such as "It is set for 9", for a claim.
_NOTE_LEAN = 1.5  # A note that is missed costs more than one that is not needed.
_URGENT_TOKENS = 100  # of questions, that are read while the user waits
_JUDGED_NOTE_TOKENS = 35
_KEPT_NOTE_TOKENS = 110
Ask = Callable[[Question], float]


def of_questions(questions: Sequence[Question], ask: Ask, lean: float, urgent: bool) -> Iterator[float]:
    """The odds of Yes for each question. If the user is waiting, the later ones are left to their priors."""
    allowance = _URGENT_TOKENS if urgent else math.inf
    for question in questions:
        odds = question.prior + lean
        if abs(odds) < DECISIVE_PRIOR and allowance > 0:
            allowance -= text.count_tokens(question.text)
            odds += ask(question)
        yield odds


def of_notes(notes: Sequence[Question], ask: Ask) -> Iterator[float]:
    """The odds that each recalled note is relevant, for notes in the order of their scores.

    Reading notes is most of the wait for a reply, and judging one takes longer than reading it in the chat. So those
    that the scores speak for are kept unasked while there is room, and only the best of the others are judged.
    """
    seen = kept = 0
    for note in notes:
        odds = note.prior if kept < _KEPT_NOTE_TOKENS else -DECISIVE_PRIOR
        if odds <= 0 and seen < _JUDGED_NOTE_TOKENS:
            odds += _NOTE_LEAN + ask(note)
        elif odds <= 0 and notes[0].prior <= 0:  # With no clear answer among the notes, the next few may help.
            odds += _NOTE_LEAN
        seen += text.count_tokens(note.text)
        if odds >= 0:
            kept += text.count_tokens(note.text)
        yield odds
