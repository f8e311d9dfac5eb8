"""Running an encoder that was exported to ONNX."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from elroy_like.models.onnx_session import open_session

Vectors = NDArray[np.float32]
Input = str | tuple[str, str]
_WORKERS = min(8, os.cpu_count() or 1)


class Graph:
    """An exported encoder. Each text runs alone: quantized in a batch, its vector would depend on its neighbours."""

    def __init__(self, folder: Path) -> None:
        self._session = open_session(folder / "model.onnx", threads=1)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._names = [node.name for node in self._session.get_inputs()]

    def __call__(self, inputs: Sequence[Input]) -> Vectors:
        if len(inputs) == 1:
            return np.stack([self._run(inputs[0])])
        with ThreadPoolExecutor(_WORKERS) as pool:
            return np.stack(list(pool.map(self._run, inputs)))

    def _run(self, item: Input) -> Vectors:
        tokens = self._tokenizer.encode(item) if isinstance(item, str) else self._tokenizer.encode(*item)
        columns = {"input_ids": tokens.ids, "token_type_ids": tokens.type_ids, "attention_mask": tokens.attention_mask}
        feed = {name: np.array([columns[name]], dtype=np.int64) for name in self._names}
        return np.asarray(self._session.run(None, feed)[0][0], dtype=np.float32)
