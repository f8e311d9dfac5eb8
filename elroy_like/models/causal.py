"""Any other local chat model, under transformers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from elroy_like import text
from elroy_like.errors import ModelError
from elroy_like.models.chat import ChatMessage

transformers.utils.logging.disable_progress_bar()


class Causal:
    def __init__(self, folder: Path, room: int) -> None:
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder, local_files_only=True)
            self._model = transformers.AutoModelForCausalLM.from_pretrained(folder, local_files_only=True).eval()
        except (OSError, ValueError) as error:
            raise ModelError(f"Could not load {folder} ({text.shorten(str(error), 120)}). Choose another.") from None
        if not self._tokenizer.chat_template:
            raise ModelError(f"The model in {folder} has no chat template. Choose an instruction-tuned one.")
        self.room = min(room, getattr(self._model.config, "max_position_embeddings", room))
        self.stops = {self._tokenizer.eos_token_id, *np.ravel(self._model.generation_config.eos_token_id)}

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=True))

    def render(self, messages: Sequence[ChatMessage]) -> list[int]:
        plain = [{**message, "content": self._defuse(message["content"])} for message in messages]
        return self.encode(self._tokenizer.apply_chat_template(plain, add_generation_prompt=True, tokenize=False))

    def _defuse(self, content: str) -> str:
        for token in self._tokenizer.added_tokens_decoder.values():
            if token.special:
                content = content.replace(token.content, f"{token.content[0]} {token.content[1:]}")
        return content

    def new_cache(self) -> Any:
        return transformers.DynamicCache()

    def feed(self, cache: Any, position: int, tokens: Sequence[int]) -> NDArray[np.float32]:
        with torch.inference_mode():
            if surplus := cache.get_seq_length() - position:
                cache.crop(-surplus)
            logits = self._model(torch.tensor([tokens]), cache=cache, use_cache=True).logits
        return np.asarray(logits[0, -1].float().numpy(), dtype=np.float32)
