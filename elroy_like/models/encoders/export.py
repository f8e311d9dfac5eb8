"""Exporting a sentence-transformers encoder to ONNX, in 8 bits if its results still agree with the original's.

Run as: python -m elroy_like.models.encoders.export SOURCE TARGET embedder|reranker
"""

import json
import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers.utils import logging

from elroy_like.models.encoders.loading import Graph, Input, Vectors

logging.disable_progress_bar()

_MIN_AGREEMENT = 0.98
_PROBES = (
    "Tea",
    "The spare key is with the neighbour at number 12.",
    "Where did I leave the spare key?",
    "周六带外婆去看牙医。",
    "Prefers a window seat, and never books a flight before 9:30 in the morning. " * 12,
)


class TorchEncoder:
    """An encoder as sentence-transformers runs it: the source of an export, and the fallback if that fails."""

    def __init__(self, folder: Path, kind: str) -> None:
        self.kind = kind
        model_class = SentenceTransformer if kind == "embedder" else CrossEncoder
        self.model = model_class(str(folder), device="cpu", local_files_only=True).float().eval()

    def __call__(self, inputs: Sequence[Input]) -> Vectors:
        run = self.model.encode if self.kind == "embedder" else self.model.predict
        return np.asarray(run(list(inputs), prompt="", show_progress_bar=False), dtype=np.float32)


class _Traceable(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, original: TorchEncoder, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = original.model, names
        self.output = "sentence_embedding" if original.kind == "embedder" else "scores"

    def forward(self, *tensors: Any) -> Any:
        return self.model({**dict(zip(self.names, tensors, strict=True)), "modality": "text"})[self.output]


def export(source: Path, target: Path, kind: str) -> None:
    """Write export.json to `target`, and model.onnx if the graph agrees in 8 bits or else in full precision."""
    original = TorchEncoder(source, kind)
    probes: list[Input] = list(_PROBES) if kind == "embedder" else list(product(_PROBES[:3], _PROBES))
    report: dict[str, Any] = {"prefixes": {key: value for key, value in original.model.prompts.items() if value}}
    try:
        _trace(original, probes[1], target)
        quantize_dynamic(target / "full.onnx", target / "model.onnx", per_channel=True)
        report["agreement"] = _agreement(original, Graph(target), probes)
        if report["agreement"] < _MIN_AGREEMENT:
            (target / "full.onnx").replace(target / "model.onnx")
            report["agreement"] = _agreement(original, Graph(target), probes)
    except OSError:
        raise  # a full disk says nothing about the model
    except Exception as error:
        report["failure"] = str(error)
    if report.get("agreement", 0) < _MIN_AGREEMENT:
        (target / "model.onnx").unlink(missing_ok=True)
    (target / "full.onnx").unlink(missing_ok=True)
    (target / "export.json").write_text(json.dumps(report))


def _trace(original: TorchEncoder, probe: Input, target: Path) -> None:
    features = original.model.preprocess([probe])
    names = [name for name in ("input_ids", "token_type_ids", "attention_mask") if name in features]
    torch.onnx.export(
        _Traceable(original, names).eval(),
        tuple(features[name] for name in names),
        str(target / "full.onnx"),
        input_names=names,
        dynamic_axes={name: {1: "tokens"} for name in names},
        opset_version=17,
        dynamo=False,
    )
    tokenizer = original.model.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(original.model.max_seq_length)
    tokenizer.save(str(target / "tokenizer.json"), pretty=False)


def _agreement(original: TorchEncoder, graph: Graph, probes: list[Input]) -> float:
    """The worst cosine between vectors, or the correlation between scores."""
    expected, actual = original(probes), graph(probes)
    if original.kind == "reranker":
        return float(np.corrcoef(expected.reshape(-1), actual.reshape(-1))[0, 1])
    lengths = np.linalg.norm(expected, axis=1) * np.linalg.norm(actual, axis=1)
    return float(((expected * actual).sum(axis=1) / lengths).min())


if __name__ == "__main__":
    export(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
