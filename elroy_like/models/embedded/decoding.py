"""Greedy decoding that takes several tokens in one step where it can.

A step of five tokens costs little more than a step of one. So tokens that the grammar forces are fed together, and the
next few are guessed from the prompt and checked in the same step. The text is the same as without either.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from elroy_like.models.embedded.prompt_cache import State
from elroy_like.models.embedded.protocol import Logits

if TYPE_CHECKING:
    from elroy_like.models.embedded.grammar import Constraint

_REPETITION_PENALTY = 1.05
_LOOP = 24  # tokens
_LONGEST_MATCH = 4
_GUESSED = {1: 3, 2: 4, 3: 5, 4: 7}  # tokens, by how many of the last ones matched


class Decoder:
    """Writes one text. Iterate over it for the tokens."""

    def __init__(
        self,
        state: State,
        prompt: Sequence[int],
        limit: int,
        constraint: "Constraint | None" = None,
        shortcuts: bool = True,
    ) -> None:
        """`limit` is the most tokens to write. Without `shortcuts`, each step takes one, for comparison."""
        self.written: list[int] = []
        self.is_finished = False  # whether the text came to its end, and not to a limit or into a loop
        self._state = state
        self._runtime = state.runtime
        self._prompt = list(prompt)
        self._limit = min(limit, state.runtime.room - len(prompt) - max(_GUESSED.values()))
        self._constraint = constraint
        self._shortcuts = shortcuts
        self._spellings: dict[int, str] = {}

    @property
    def is_looping(self) -> bool:
        """Whether the last tokens have come twice before. Small models do not leave such a loop."""
        written = self.written
        ends = (end for end in range(_LOOP, len(written)) if written[end - 1] == written[-1])
        return sum(written[end - _LOOP : end] == written[-_LOOP:] for end in ends) >= 2

    def __iter__(self) -> Iterator[int]:
        ahead: dict[tuple[int, ...], Logits] = {}  # the logits after what is written, and after each guessed token
        while len(self.written) < self._limit and not self.is_looping:
            token = self._constraint.forced() if self._constraint else None
            if token is None or not self._shortcuts:
                if tuple(self.written) not in ahead:
                    ahead = self._step()
                if token is None:
                    token = self._best(ahead[tuple(self.written)])
            if token in self._runtime.stops:
                self.is_finished = True
                return
            self.written.append(token)
            yield token
            if self._constraint:
                self._constraint.advance(token)
                if self._constraint.is_complete:
                    self.is_finished = True
                    return

    def _step(self) -> dict[tuple[int, ...], Logits]:
        """Read what is written and a guess at what follows. Returns the logits after each start of the guess."""
        guess = self._guess() if self._shortcuts else []
        if self._constraint:
            guess = self._constraint.valid_start(guess)
        rows = self._state.read([*self._prompt, *self.written, *guess], len(guess) + 1)
        return {(*self.written, *guess[:count]): logits for count, logits in enumerate(rows)}

    def _best(self, logits: Logits) -> int:
        if self._constraint:
            return int(np.where(self._constraint.allowed()[: len(logits)], logits, -np.inf).argmax())
        seen = list(set(self.written))
        logits[seen] -= np.abs(logits[seen]) * (_REPETITION_PENALTY - 1)
        return int(logits.argmax())

    def _guess(self) -> list[int]:
        """Guess the next tokens from what followed the last ones before. Notes mostly copy the message."""
        if not self.written:
            return []
        tokens = [*self._prompt, *self.written]
        words = [self._spelling(token) for token in tokens]
        best, start = 0, 0
        for end in range(len(tokens) - 2, _LONGEST_MATCH, -1):
            length = 0
            while length < _LONGEST_MATCH and words[end - length] == words[-1 - length]:
                length += 1
            if length > best:
                best, start = length, end + 1
        # In free text, one matching token is mostly chance, and a wrong guess makes the step a third slower.
        return tokens[start : start + _GUESSED[best]] if best > (0 if self._constraint else 1) else []

    def _spelling(self, token: int) -> str:
        """A token's text without space or case, which a word may change when it is copied into a string."""
        if token not in self._spellings:
            self._spellings[token] = self._runtime.decode([token]).strip().lower()
        return self._spellings[token]
