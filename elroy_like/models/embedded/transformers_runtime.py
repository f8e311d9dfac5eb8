"""Any other local chat model, under transformers."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from elroy_like import text
from elroy_like.errors import ModelError
from elroy_like.models.embedded.protocol import Logits, Turn

transformers.utils.logging.disable_progress_bar()


class TransformersRuntime:
    """The `Runtime` for any chat model that transformers can load."""

    def __init__(self, folder: Path, room: int) -> None:
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder, local_files_only=True)
            self._model = transformers.AutoModelForCausalLM.from_pretrained(folder, local_files_only=True).eval()
        except (OSError, ValueError) as error:
            raise ModelError(f"Could not load {folder} ({text.shorten(str(error), 120)}). Choose another.") from None
        if not self._tokenizer.chat_template:
            raise ModelError(f"The model in {folder} has no chat template. Choose an instruction-tuned one.")
        self.room = min(room, getattr(self._model.config, "max_position_embeddings", room))
        self.vocabulary_size = int(self._model.get_output_embeddings().weight.shape[0])
        self.end = int(self._tokenizer.eos_token_id)
        self.stops = {self.end, *map(int, np.ravel(self._model.generation_config.eos_token_id or []))}

    def settle_in(self) -> None:
        """Do nothing, since loading has done all the work."""

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=True))

    def render(self, turns: Sequence[Turn]) -> list[int]:
        # Many templates take a system turn only at the start, and no two turns of one role in a row.
        turns = [*turns[:1], *(turn._replace(role="user") if turn.role == "system" else turn for turn in turns[1:])]
        messages = [
            {"role": role, "content": self._defuse("\n".join(turn.content for turn in group))}
            for role, group in groupby(turns, key=lambda turn: turn.role)
        ]
        options = {"add_generation_prompt": True, "tokenize": False, "enable_thinking": False}
        return self.encode(self._tokenizer.apply_chat_template(messages, **options))

    def tokenizer_json(self) -> str:
        return str(self._tokenizer.backend_tokenizer.to_str())

    def _defuse(self, content: str) -> str:
        """Put a space into each special token within a message, so that it is read as text."""
        for token in self._tokenizer.added_tokens_decoder.values():
            if token.special or token.content.startswith("<"):
                content = content.replace(token.content, f"{token.content[0]} {token.content[1:]}")
        return content

    def new_cache(self) -> Any:
        return transformers.DynamicCache()

    def feed(self, cache: Any, position: int, tokens: Sequence[int], rows: int = 1) -> Logits:
        with torch.inference_mode():
            if surplus := cache.get_seq_length() - position:
                cache.crop(-surplus)
            logits = self._model(torch.tensor([tokens]), cache=cache, use_cache=True).logits
        return np.asarray(logits[0, -rows:].float().numpy(), dtype=np.float32)

    def export(self, cache: Any, count: int) -> list[NDArray[Any]]:
        return [part[:, :, :count].float().numpy() for layer in cache.layers for part in (layer.keys, layer.values)]

    def restore(self, cache: Any, arrays: Iterable[NDArray[Any]]) -> None:
        tensors = [torch.tensor(array, dtype=self._model.dtype) for array in arrays]
        for layer, (keys, values) in enumerate(zip(tensors[::2], tensors[1::2], strict=True)):
            cache.update(keys, values, layer)
