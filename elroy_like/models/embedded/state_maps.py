"""Reading one of a few answers from the default model's inner state, in place of the word that it would write.

When people ramble that word is a poor guide, and the state is a much better one. Each map is linear, belongs to one
prompt, and is fitted by `scripts/benchmarks/state_maps.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from elroy_like import files, prompts
from elroy_like.models.embedded.prompt_cache import State

FITTED_MODEL = "HuggingFaceTB/SmolLM3-3B"
_LAYERS_AT_THE_END, _LAYERS_OVER_THE_MESSAGE = range(18, 30), range(12, 22)


@dataclass(frozen=True)
class StateMap:
    prompt: str
    names: Sequence[str]

    @property
    def path(self) -> Path:
        return Path(__file__).with_name(f"{self.prompt}.safetensors")

    @property
    def stamp(self) -> str:
        """A digest of all that the map holds only for. Its file records this, so a test can tell when to fit anew."""
        prompt = prompts.instructions(self.prompt), prompts.examples(self.prompt)
        return files.digest(str((prompt, self.names, _LAYERS_AT_THE_END, _LAYERS_OVER_THE_MESSAGE)))

    def scores(self, state: State, asked: str) -> NDArray[np.float32]:
        """The log odds of each name, for the question that `state` has just read."""
        return self._fitted["weights"] @ features(state, asked) + self._fitted["biases"]

    @cached_property
    def _fitted(self) -> dict[str, NDArray[np.float32]]:
        return {name: stored.astype(np.float32) for name, stored in load_file(self.path).items()}


KEEP_OUT = StateMap("keep_out", ("nothing", "secret", "this", "before", "next", "conversation"))


def keep_out(scores: NDArray[np.float32]) -> str:
    """The answer for the scores of `KEEP_OUT`. Nothing is kept out unless the other answers together are likelier."""
    return KEEP_OUT.names[0 if scores[0] >= np.logaddexp.reduce(scores[1:]) else 1 + int(scores[1:].argmax())]


def features(state: State, asked: str) -> NDArray[np.float32]:
    """The attention values of some layers: those of the last token that was read, and their mean over the message."""
    engine = state.runtime
    values = [layer[0] for layer in engine.export(state.cache, len(state.tokens))[1::2]]  # Keys and values alternate.
    end = len(state.tokens) - 1 - state.tokens[::-1].index(engine.end)
    start = end - len(engine.encode(asked.rpartition("Message:")[2]))
    last = [values[layer][:, -1] for layer in _LAYERS_AT_THE_END]
    means = [values[layer][:, min(start, end - 1) : end].mean(axis=1) for layer in _LAYERS_OVER_THE_MESSAGE]
    return np.concatenate([*last, *means]).ravel()
