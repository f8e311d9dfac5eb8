"""What the embedded model has read already, so that it reads each token once.

The state of a fixed prompt is kept on disk. It is made from the prompt alone, and so never holds the user's text.
"""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from elroy_like import files
from elroy_like.errors import OverflowedError
from elroy_like.models.embedded.protocol import Logits, Runtime, Turn
from elroy_like.models.interface import raise_if_interrupted
from elroy_like.report import Reporter

_STEP = 64  # tokens read between two looks for Ctrl-C or the user's next message
_PARTS = ("values", "rows", "columns")  # of an array on disk, whose product it is
_TOKENS_IN_MEMORY = 4500  # in all states together; SmolLM3 needs 144 KB for each
_BYTES_ON_DISK = 780_000_000


class State:
    """The tokens that were read last, with their keys and values."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.cache = runtime.new_cache()
        self.tokens: list[int] = []
        self.longest = 0  # the most tokens that it has held; memory that was once written stays in use
        self.holds_prompt = False
        self._last_logits: Logits | None = None

    def read(self, tokens: Sequence[int], rows: int = 1) -> Logits:
        """The logits after each of the last `rows` tokens. Only the tokens that differ from last time are fed."""
        if len(tokens) > self.runtime.room:
            raise OverflowedError("That is too long for the embedded model. Shorten it, or choose a larger model.")
        if self._last_logits is not None and rows == 1 and self.tokens == tokens:
            return self._last_logits.copy()
        self._last_logits = None
        del self.tokens[_shared_length(self.tokens, tokens[:-rows]) :]
        self.longest = max(self.longest, len(tokens))
        while len(tokens) - len(self.tokens) >= _STEP + rows:
            self._feed(tokens[len(self.tokens) : len(self.tokens) + _STEP], rows=1)
        logits = self._feed(tokens[len(self.tokens) :], rows)
        self._last_logits = logits[-1:].copy()
        return logits

    def _feed(self, tokens: Sequence[int], rows: int) -> Logits:
        raise_if_interrupted()
        logits = self.runtime.feed(self.cache, len(self.tokens), tokens, rows)
        self.tokens += tokens
        return logits


def _shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    """How many tokens at the start of both are the same."""
    length = min(len(one), len(other))
    return next((index for index in range(length) if one[index] != other[index]), length)


@dataclass(frozen=True)
class Prompt:
    """The turns that open every request of one kind. They come from our own files, and from nowhere else."""

    name: str
    turns: tuple[Turn, ...]
    next_turns: tuple[Turn, ...] = (Turn("user", ""),)  # how a request goes on, as far as that is fixed too


class PromptCache:
    """Keeps one `State` for each fixed prompt: in memory while there is room, and the prompt's part on disk."""

    def __init__(self, runtime: Runtime, folder: Path, reporter: Reporter) -> None:
        self.runtime = runtime
        self._folder = folder
        self._reporter = reporter
        self._states: dict[Prompt, State] = {}  # the one used last comes last

    def state_for(self, prompt: Prompt, length: int) -> State:
        """The state that has read the prompt, with memory freed for it to grow to `length` tokens."""
        state = self._states.pop(prompt, None) or State(self.runtime)
        # A chat's state stays, since it is the only one that cannot be had again from disk.
        for other in [other for other in self._states if other.name != "chat"]:
            if max(length, state.longest) + self._tokens_in_memory() > _TOKENS_IN_MEMORY:
                del self._states[other]
        self._states[prompt] = state
        if not state.holds_prompt:
            self._prepare(state, prompt)
            state.holds_prompt = True
        return state

    def keep_on_disk(self, prompt: Prompt) -> None:
        """Read a prompt now, unless its state is on disk, so that its first use need not wait for that."""
        if not self._path_for(prompt).exists():
            self.state_for(prompt, len(self._tokens_of(prompt)))
            del self._states[prompt]

    def _tokens_of(self, prompt: Prompt) -> list[int]:
        return self.runtime.render([*prompt.turns, *prompt.next_turns])

    def _path_for(self, prompt: Prompt) -> Path:
        return self._folder / f"{prompt.name}-{files.digest(str(self._tokens_of(prompt)))}-8bit.safetensors"

    def _tokens_in_memory(self) -> int:
        return sum(state.longest for state in self._states.values())

    def _prepare(self, state: State, prompt: Prompt) -> None:
        """Load the prompt's state from disk, or else read the prompt and save its state."""
        tokens, path = self._tokens_of(prompt), self._path_for(prompt)
        if self._load(state, tokens, path):
            return
        label = f"Reading the {prompt.name} prompt (first use only)"
        with self._reporter.progress(label, len(tokens), "tokens") as advance:
            advance(len(state.tokens))  # if an earlier try was interrupted
            while (done := len(state.tokens)) < len(tokens):
                state.read(tokens[: done + _STEP])
                advance(len(state.tokens) - done)
        self._save(state, path)
        self._load(state, tokens, path)  # Saving rounds the values, and the first run should answer like all others.

    def _load(self, state: State, tokens: list[int], path: Path) -> bool:
        cache = self.runtime.new_cache()
        try:
            with safe_open(path, "np") as stored:
                count = len(stored.keys()) // len(_PARTS)
                parts = ([stored.get_tensor(f"{part}{number}") for part in _PARTS] for number in range(count))
                self.runtime.restore(cache, (values * rows * columns for values, rows, columns in parts))
        except (OSError, SafetensorError):
            return False
        state.cache, state.tokens, state.longest = cache, list(tokens), len(tokens)
        with suppress(OSError):
            path.touch()
        return True

    def _save(self, state: State, path: Path) -> None:
        """Write a state to disk, and drop its earlier versions and the oldest. A failure only costs time."""
        tensors: dict[str, Any] = {
            f"{part}{number}": tensor
            for number, array in enumerate(self.runtime.export(state.cache, len(state.tokens)))
            for part, tensor in zip(_PARTS, _in_eight_bits(array), strict=True)
        }
        partial = path.with_name(f"{secrets.token_hex(4)}.part")
        with suppress(OSError, SafetensorError):
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                save_file(tensors, partial)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            for outdated in set(self._folder.glob(f"{path.name.partition('-')[0]}-*")) - {path}:
                outdated.unlink()
            room = _BYTES_ON_DISK
            for file in sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime, reverse=True):
                if (room := room - file.stat().st_size) < 0 and file != path:
                    file.unlink()


def _in_eight_bits(array: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32], NDArray[np.float32]]:
    """Keys or values as whole numbers, with a scale for each token and each channel. Both vary widely in size."""
    columns = np.sqrt(np.square(array).mean(axis=-2, keepdims=True)).clip(1e-12)
    rows = (np.abs(array / columns).max(axis=-1, keepdims=True) / 127).clip(1e-12)
    return np.rint(array / columns / rows).astype(np.int8), rows, columns
