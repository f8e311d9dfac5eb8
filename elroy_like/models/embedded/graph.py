"""Builds an 8-bit ONNX graph from the safetensors of a SmolLM2 or SmolLM3 model, without torch.

Whole rows are multiplied as integers, which on a CPU is more than twice as fast as scaling them block by block. A few
very large values would leave the rest of their row no precision, so both factors are first rotated by a Hadamard
matrix. That spreads such values out, and leaves the product as it was.

Run as: python -m elroy_like.models.embedded.graph SOURCE TARGET
"""

import json
import math
import os
import shutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import ml_dtypes  # noqa: F401  teaches numpy bfloat16, in which the weights are stored
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

MAX_POSITIONS = 8192
_MICROSOFT = "com.microsoft"
_ROTATED_TOGETHER = 128  # values
_ROWS_AT_ONCE = 512
_LEAST_EXTERNAL_BYTES = 1024  # A smaller constant stays inside the graph's file.
_PAGE_BYTES = 65536


class _Quantized(NamedTuple):
    """The names of a tensor's 8-bit values, and of what it takes to scale them back."""

    integers: str
    step: str
    zero: str
    largest: str


class _Builder:
    """Collects a graph's nodes and constants. Its methods take and return the names of values in the graph."""

    def __init__(self, source: Path, store: BinaryIO) -> None:
        self.store = store
        self.shards: dict[str, Path] = {}
        for path in source.glob("*.safetensors"):
            shard: Any = safe_open(path, "np")
            self.shards |= dict.fromkeys(shard.keys(), path)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def slices(self, name: str) -> Iterator[NDArray[np.float32]]:
        """A tensor, a few rows at a time, so that converting takes little memory."""
        key = f"model.{name}.weight"
        with safe_open(self.shards[key], "np") as shard:
            tensor = shard.get_tensor(key)
        for start in range(0, len(tensor), _ROWS_AT_ONCE):
            yield tensor[start : start + _ROWS_AT_ONCE].astype(np.float32)

    def read(self, name: str, dtype: type = np.float32) -> NDArray[Any]:
        return np.concatenate([rows.astype(dtype) for rows in self.slices(name)])

    def constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        if values.nbytes < _LEAST_EXTERNAL_BYTES:
            self.constants.append(numpy_helper.from_array(values, name))
            return name
        # Straight to disk, on a page boundary so that it can be mapped.
        offset = self.store.seek(-self.store.tell() % _PAGE_BYTES, os.SEEK_CUR)
        self.store.write(values.tobytes())
        tensor = TensorProto(name=name, dims=values.shape, data_type=helper.np_dtype_to_tensor_dtype(values.dtype))
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in (("location", "weights.bin"), ("offset", offset), ("length", values.nbytes)):
            tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        return name

    def add(self, operator: str, *inputs: str, also: tuple[str, ...] = (), **attributes: Any) -> str:
        """Add a node, and return its first output. `also` names any further outputs."""
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output, *also], **attributes))
        return output

    def quantized(self, value: str, width: int) -> _Quantized:
        """Rotate each token's values, and scale them to 8 bits by their own largest, whatever else is in the batch."""
        block = _block_size(width)
        blocks = self.add("Reshape", value, self.constant(np.array([-1, block])))
        rotated = self.add("MatMul", blocks, self.constant(_hadamard(block)))
        rotated = self.add("Reshape", rotated, self.constant(np.array([1, -1, width])))
        largest = self.add("ReduceMax", self.add("Abs", rotated), self.constant(np.array([-1])))
        largest = self.add("Add", largest, self.constant(np.array(1e-20, np.float32)))
        step, zero = self.constant(np.array(1 / 127, np.float32)), self.constant(np.array(128, np.uint8))
        return _Quantized(
            self.add("QuantizeLinear", self.add("Div", rotated, largest), step, zero), step, zero, largest
        )

    def linear(self, value: _Quantized, *names: str) -> str:
        """Multiply by these matrices, side by side."""
        parts = [_quantize(rows) for name in names for rows in self.slices(name)]
        weights = np.concatenate([part.T for part, _ in parts], axis=1)
        scales = np.concatenate([part for _, part in parts])
        operands = (value.integers, self.constant(weights), value.step, self.constant(scales), value.zero)
        return self.add("Mul", self.add("MatMulIntegerToFloat", *operands, domain=_MICROSOFT), value.largest)

    def norm(self, value: str, name: str, epsilon: float) -> str:
        return self.add("SimplifiedLayerNormalization", value, self.constant(self.read(name)), epsilon=epsilon)


def _block_size(width: int) -> int:
    return math.gcd(width, _ROTATED_TOGETHER)


@cache
def _hadamard(size: int) -> NDArray[np.float32]:
    """An orthogonal matrix whose entries differ only in sign. The size is a power of two."""
    if size == 1:
        return np.ones((1, 1), np.float32)
    return (np.kron([[1, 1], [1, -1]], _hadamard(size // 2)) / math.sqrt(2)).astype(np.float32)


def _quantize(rows: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Rotated rows in 8 bits, and the scale of each.

    Without VNNI, x86 adds the products of two neighbouring weights in 16 bits, so their sum must fit in 8 bits too.
    """
    block = _block_size(rows.shape[1])
    rotated = (rows.reshape(-1, block) @ _hadamard(block)).reshape(rows.shape)
    pairs = rotated[:, ::2] + rotated[:, 1::2]
    scales = (np.maximum(np.abs(rotated).max(axis=1), np.abs(pairs).max(axis=1)) / 127).clip(1e-12)
    return np.rint(rotated / scales[:, None]).astype(np.int8), scales


def build(source: Path, target: Path) -> None:
    """Convert the model in `source`, and write the graph, weights, embeddings and tokenizer to `target`."""
    config = json.loads((source / "config.json").read_text())
    with (target / "weights.bin").open("wb") as store:
        builder = _Builder(source, store)
        caches = _add_layers(builder, config)
        # Looked up outside the graph, so that only the rows in use are ever in memory.
        np.save(target / "embeddings.npy", builder.read("embed_tokens", np.float16))
    describe = helper.make_tensor_value_info
    cache_shape = [1, config["num_key_value_heads"], "room", config["hidden_size"] // config["num_attention_heads"]]
    inputs = [
        describe("embedded", TensorProto.FLOAT, [1, "tokens", config["hidden_size"]]),
        describe("wanted", TensorProto.INT64, ["rows"]),
        describe("last_position", TensorProto.INT32, [1]),
        describe("length", TensorProto.INT32, []),
        *(describe(f"past_{name}", TensorProto.FLOAT, cache_shape) for name in caches),
    ]
    outputs = [
        describe("logits", TensorProto.FLOAT, [1, "rows", config["vocab_size"]]),
        *(describe(f"present_{name}", TensorProto.FLOAT, cache_shape) for name in caches),
    ]
    graph = helper.make_graph(builder.nodes, "smollm", inputs, outputs, builder.constants)
    operators = [helper.make_opsetid("", 21), helper.make_opsetid(_MICROSOFT, 1)]
    (target / "model.onnx").write_bytes(
        helper.make_model(graph, opset_imports=operators, ir_version=10).SerializeToString()
    )
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def _add_layers(builder: _Builder, config: dict[str, Any]) -> list[str]:
    """Add the nodes from `embedded` to the `logits` of the `wanted` tokens. Returns the caches' names."""
    size, heads, epsilon = config["hidden_size"], config["num_attention_heads"], config["rms_norm_eps"]
    width = size // heads
    theta = config.get("rope_parameters", config)["rope_theta"]
    angles = np.outer(np.arange(MAX_POSITIONS), theta ** -(np.arange(0, width, 2) / width))
    is_rotated = config.get("no_rope_layers") or [1] * config["num_hidden_layers"]  # 0 marks a layer without positions
    rotation = [builder.constant(function(angles).astype(np.float32)) for function in (np.cos, np.sin)]
    hidden = "embedded"
    caches: list[str] = []
    for number in range(config["num_hidden_layers"]):
        layer, cache = f"layers.{number}", (f"key{number}", f"value{number}")
        caches += cache
        normed = builder.quantized(builder.norm(hidden, f"{layer}.input_layernorm", epsilon), size)
        packed = builder.linear(normed, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        attended = builder.add(
            "GroupQueryAttention",
            *(packed, "", "", *(f"past_{name}" for name in cache), "last_position", "length"),
            *(rotation if is_rotated[number] else ()),
            also=tuple(f"present_{name}" for name in cache),
            domain=_MICROSOFT,
            num_heads=heads,
            kv_num_heads=config["num_key_value_heads"],
            do_rotary=is_rotated[number],
        )
        hidden = builder.add(
            "Add", hidden, builder.linear(builder.quantized(attended, size), f"{layer}.self_attn.o_proj")
        )
        normed = builder.quantized(builder.norm(hidden, f"{layer}.post_attention_layernorm", epsilon), size)
        gate = builder.linear(normed, f"{layer}.mlp.gate_proj")
        gate = builder.add("Mul", gate, builder.add("Sigmoid", gate))
        inner = builder.add("Mul", gate, builder.linear(normed, f"{layer}.mlp.up_proj"))
        down = builder.linear(builder.quantized(inner, config["intermediate_size"]), f"{layer}.mlp.down_proj")
        hidden = builder.add("Add", hidden, down)
    wanted = builder.norm(builder.add("Gather", hidden, "wanted", axis=1), "norm", epsilon)
    logits = builder.linear(builder.quantized(wanted, size), "embed_tokens")
    builder.nodes.append(helper.make_node("Identity", [logits], ["logits"]))
    return caches


if __name__ == "__main__":
    build(Path(sys.argv[1]), Path(sys.argv[2]))
