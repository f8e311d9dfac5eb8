"""The embedder and the reranker. They run from ONNX, or through sentence-transformers if the export failed."""

import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from elroy_like.models import converting
from elroy_like.models.onnx_session import open_session
from elroy_like.report import Reporter

Vectors = NDArray[np.float32]
Input = str | tuple[str, str]
_WORKERS = min(8, os.cpu_count() or 1)
Encode = Callable[[Sequence[Input]], Vectors]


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


class Embedder:
    """Turns texts into vectors for search."""

    def __init__(self, name: str, reporter: Reporter) -> None:
        self.name = name
        self._encode, self._prefixes = _load(name, "embedder", reporter)
        self._examples: dict[tuple[str, ...], Vectors] = {}

    def embed(self, texts: Sequence[str], kind: str = "document") -> Vectors:
        """A unit vector for each text. `kind` is `document` or `query`, which some models tell apart."""
        vectors = self._encode([self._prefixes.get(kind, "") + text for text in texts])
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9), dtype=np.float32)

    def nearest_cosines(self, texts: Sequence[str], examples: tuple[str, ...]) -> list[float]:
        """Each text's cosine with the nearest of the examples, which are embedded once."""
        if examples not in self._examples:
            self._examples[examples] = self.embed(examples)
        return list(map(float, (self.embed(texts) @ self._examples[examples].T).max(axis=1)))


class Reranker:
    """Scores texts against a query, more exactly than their vectors can."""

    def __init__(self, name: str, reporter: Reporter) -> None:
        self.name = name
        self._encode, _ = _load(name, "reranker", reporter)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """How well each text answers the query, as a logit."""
        return [float(score) for score in self._encode([(query, text) for text in texts]).reshape(-1)]


def _load(name: str, kind: str, reporter: Reporter) -> tuple[Encode, dict[str, str]]:
    """An encoder's function, and the prefix that it wants before each kind of text."""
    folder = converting.converted(name, "elroy_like.models.encoders.export", kind, reporter=reporter)
    prefixes = json.loads((folder / "export.json").read_text())["prefixes"]
    if (folder / "model.onnx").exists():
        return Graph(folder), prefixes
    from elroy_like.models import hub
    from elroy_like.models.encoders import export

    return export.TorchEncoder(hub.fetch_to_convert(name, reporter), kind), prefixes
