"""Reading one of a few answers from the default model's inner state, in place of the word that it would write.

When people ramble that word is a poor guide, and the state is a much better one. Each map is linear, belongs to one
prompt, and is fitted by `scripts/benchmarks/state_maps.py`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from elroy_like import files, prompts
from elroy_like.models.embedded.prompt_cache import State
from elroy_like.models.embedded.protocol import Logits
from elroy_like.models.learning import KeepOut

FITTED_MODEL = "HuggingFaceTB/SmolLM3-3B"
_LAYERS_AT_THE_END, _LAYERS_OVER_THE_MESSAGE = range(18, 30), range(12, 22)


@dataclass(frozen=True)
class StateMap:
    prompt: str
    names: Sequence[str]
    marker: str = "Message:"  # The part of a question that is judged follows this.
    is_fitted: bool = True  # If not, the word that the model would write is good enough.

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
        return self._fitted["weights"] @ self.features(state, asked) + self._fitted["biases"]

    def chances(self, model: str, state: State, asked: str, logits: Logits) -> dict[str, float]:
        """The probability of each name. With no map for it, a model is taken at the word that it would write."""
        if model == FITTED_MODEL and self.is_fitted:
            scores = self.scores(state, asked)
        else:
            scores = logits[[state.runtime.encode(name)[0] for name in self.names]]
        weights = np.exp(scores - scores.max())
        return dict(zip(self.names, map(float, weights / weights.sum()), strict=True))

    def features(self, state: State, asked: str) -> NDArray[np.float32]:
        """The attention values of some layers: those of the last token, and their mean over the part that is judged."""
        engine = state.runtime
        keys_and_values = engine.export(state.cache, len(state.tokens))
        values = [layer[0] for layer in keys_and_values[1::2]]
        end = len(state.tokens) - 1 - state.tokens[::-1].index(engine.end)
        start = end - len(engine.encode(asked.rpartition(self.marker)[2]))
        last = [values[layer][:, -1] for layer in _LAYERS_AT_THE_END]
        means = [values[layer][:, min(start, end - 1) : end].mean(axis=1) for layer in _LAYERS_OVER_THE_MESSAGE]
        return np.concatenate([*last, *means]).ravel()

    @cached_property
    def _fitted(self) -> dict[str, NDArray[np.float32]]:
        return {name: stored.astype(np.float32) for name, stored in load_file(self.path).items()}


KEEP_OUT = StateMap("keep_out", ("nothing", "secret", "this", "before", "next", "conversation"))
WORTH = StateMap("worth", ("nothing", "lasting", "happened", "private"))
COMPARE = StateMap("compare", ("new", "known", "extends", "ends"), marker="Old:")
ABOUT = StateMap("about", ("project", "style", "person"), is_fitted=False)


def worth_question(message: str, asked: str = "") -> str:
    """The question for `WORTH`. `asked` is what the assistant said just before."""
    return f"Asked: {asked}\nMessage: {message}" if asked else f"Message: {message}"


def compare_question(newer: str, older: str) -> str:
    """The question for `COMPARE`. The newer statement comes first, so that it is read once for all the older ones."""
    return f"New: {' '.join(newer.split())}\nOld: {' '.join(older.split())}"


def keep_out(chances: Mapping[str, float]) -> KeepOut:
    """The answer for the chances of `KEEP_OUT`. Nothing is kept out unless the others together are likelier."""
    others = KEEP_OUT.names[1:]
    return KeepOut.NOTHING if chances["nothing"] >= 0.5 else KeepOut(max(others, key=chances.__getitem__))
