"""SmolLM2 under onnxruntime, in 8 bits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from elroy_like.models.chat import ChatMessage
from elroy_like.models.sessions import open_session


class SmolLM:
    def __init__(self, folder: Path, room: int) -> None:
        self.room = room
        self._session = open_session(folder / "model.onnx")
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._start, self._end = self.encode("<|im_start|><|im_end|>")
        self.stops = {self._start, self._end, *self.encode("<|endoftext|>")}
        self._tokenizer.encode_special_tokens = True  # in a message, <|im_end|> is only text

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens)))

    def render(self, messages: Sequence[ChatMessage]) -> list[int]:
        tokens = []
        for message in messages:
            tokens += [self._start, *self.encode(f"{message['role']}\n{message['content']}"), self._end]
            tokens += self.encode("\n")
        return [*tokens, self._start, *self.encode("assistant\n")]

    def new_cache(self) -> Any:
        """One buffer a layer serves as both past and present. Its pages cost nothing until they are written."""
        binding, buffers = self._session.io_binding(), []
        binding.bind_output("logits")
        for node in self._session.get_inputs():
            if node.name.startswith("past_"):
                buffers.append(buffer := np.zeros((1, node.shape[1], self.room, node.shape[3]), dtype=np.float32))
                place = ("cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)
                binding.bind_input(node.name, *place)
                binding.bind_output(node.name.replace("past_", "present_"), *place)
        return binding, buffers

    def feed(self, cache: Any, position: int, tokens: Sequence[int]) -> NDArray[np.float32]:
        binding, _ = cache
        length = position + len(tokens)
        inputs = {
            "embedded": self._embeddings[list(tokens)].astype(np.float32)[None],
            "last_position": np.array([length - 1], dtype=np.int32),
            "length": np.array(length, dtype=np.int32),
        }
        for name, values in inputs.items():
            binding.bind_cpu_input(name, values)
        self._session.run_with_iobinding(binding)
        return np.array(binding.get_outputs()[0].numpy()[0, 0], dtype=np.float32)
