"""SmolLM2 and SmolLM3 under onnxruntime, in 8 bits.

Packing the weights for the processor takes seconds, and halves the time of a step. So a process starts on the weights
as they lie in their file, which is enough for one short answer, and packs them once it has more to do.
"""

import math
import mmap
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from elroy_like.errors import ModelError
from elroy_like.models.embedded.protocol import Logits, Turn
from elroy_like.models.onnx_session import open_session

_NO_THOUGHTS = "<think>\n\n</think>\n"  # SmolLM3 answers at once if its turn opens with this
_STEPS_WORTH_PACKING = 50


class SmolLM:
    """The `Runtime` for a graph that `graph.build` wrote."""

    def __init__(self, folder: Path, room: int) -> None:
        self.room = room
        self._folder = folder
        self._session = open_session(folder / "model.onnx", packed=False)
        if "wanted" not in (node.name for node in self._session.get_inputs()):
            raise ModelError(f"The model was converted to another layout. Delete {folder} and it is made again.")
        self._is_packed = False
        self._steps = 0
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self.vocabulary_size = len(self._embeddings)
        self._tokenizer = Tokenizer.from_str(self.tokenizer_json())
        markup = {token.content: number for number, token in self._tokenizer.get_added_tokens_decoder().items()}
        self._start, self.end = markup["<|im_start|>"], markup["<|im_end|>"]
        self.stops = {number for token, number in markup.items() if token.startswith("<|")}
        self._opening = self.encode(_NO_THOUGHTS) if "<think>" in markup else []
        # From here on, <|im_end|> or <think> in a message is only text.
        self._tokenizer.add_special_tokens(list(markup))
        self._tokenizer.encode_special_tokens = True

    def settle_in(self) -> None:
        if not self._is_packed:
            # A session that has not run holds no weights, so the two are never in memory together.
            self._session = open_session(self._folder / "model.onnx", packed=False)
            self._session = open_session(self._folder / "model.onnx")
            self._is_packed = True

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=False))

    def render(self, turns: Sequence[Turn]) -> list[int]:
        tokens = []
        for turn in turns:
            tokens += [*self._heading(turn.role), *self.encode(turn.content), self.end, *self.encode("\n")]
        return [*tokens, *self._heading("assistant")]

    def _heading(self, role: str) -> list[int]:
        return [self._start, *self.encode(f"{role}\n"), *(self._opening if role == "assistant" else ())]

    def tokenizer_json(self) -> str:
        return (self._folder / "tokenizer.json").read_text(encoding="utf-8")

    def new_cache(self) -> Any:
        """An empty cache, with one buffer a layer that serves as both past and present.

        Its pages cost nothing until they are written. That holds only for a mapping of our own: malloc may clear what
        it serves, and NumPy asks for huge pages.
        """
        nodes = [node for node in self._session.get_inputs() if node.name.startswith("past_")]
        _, heads, _, width = nodes[0].shape
        shape = (len(nodes), 1, heads, self.room, width)
        pages = mmap.mmap(-1, math.prod(shape) * np.float32().itemsize, flags=mmap.MAP_PRIVATE)
        with suppress(AttributeError, OSError):  # Only Linux has huge pages, and not every kernel.
            pages.madvise(mmap.MADV_NOHUGEPAGE)
        block = np.ndarray(shape, np.float32, pages)
        return {node.name: buffer for node, buffer in zip(nodes, block, strict=True)}

    def feed(self, cache: Any, position: int, tokens: Sequence[int], rows: int = 1) -> Logits:
        self._steps += 1
        if self._steps > _STEPS_WORTH_PACKING:
            self.settle_in()
        binding = self._session.io_binding()
        for name, buffer in cache.items():
            place = ("cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)
            binding.bind_input(name, *place)
            binding.bind_output(name.replace("past_", "present_"), *place)
        length = position + len(tokens)
        inputs = {
            "embedded": self._embeddings[list(tokens)].astype(np.float32)[None],
            "last_position": np.array([length - 1], dtype=np.int32),
            "length": np.array(length, dtype=np.int32),
            "wanted": np.arange(-rows, 0, dtype=np.int64),
        }
        for name, values in inputs.items():
            binding.bind_cpu_input(name, values)
        logits = np.empty((1, rows, self.vocabulary_size), dtype=np.float32)
        binding.bind_output("logits", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
        self._session.run_with_iobinding(binding)
        return np.asarray(logits[0])

    def export(self, cache: Any, count: int) -> list[NDArray[Any]]:
        return [buffer[:, :, :count] for buffer in cache.values()]

    def restore(self, cache: Any, arrays: Iterable[NDArray[Any]]) -> None:
        for buffer, array in zip(cache.values(), arrays, strict=True):
            buffer[:, :, : array.shape[2]] = array
