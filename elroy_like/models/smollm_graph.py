"""Builds an 8-bit ONNX graph from a SmolLM2 model's safetensors, without torch.

Run as: python -m elroy_like.models.smollm_graph SOURCE TARGET
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  teaches numpy bfloat16, in which the weights are stored
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_MICROSOFT = "com.microsoft"


class _Builder:
    def __init__(self, weights: Any, store: BinaryIO) -> None:
        self.weights, self.store = weights, store
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def read(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self.weights.get_tensor(f"model.{name}.weight"), dtype=np.float32)

    def constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        if values.nbytes < 1024:
            self.constants.append(numpy_helper.from_array(values, name))
            return name
        # Straight to disk, on a page boundary so that it can be mapped.
        offset = self.store.seek(-self.store.tell() % 65536, 1)
        self.store.write(values.tobytes())
        tensor = TensorProto(name=name, dims=values.shape, data_type=helper.np_dtype_to_tensor_dtype(values.dtype))
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in (("location", "weights.bin"), ("offset", offset), ("length", values.nbytes)):
            tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        return name

    def add(self, operator: str, *inputs: str, also: tuple[str, ...] = (), **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output, *also], **attributes))
        return output

    def linear(self, value: str, *names: str) -> str:
        """Multiply by these matrices, side by side, each block of each row scaled to 8 bits."""
        matrix = np.concatenate([self.read(name) for name in names])
        rows, columns = matrix.shape
        size = 64 if columns % 128 else 128
        blocks = matrix.reshape(rows, -1, size)
        scales = (np.abs(blocks).max(axis=2, keepdims=True) / 127).clip(1e-12)
        quantized = (np.rint(blocks / scales) + 128).astype(np.uint8)
        operands = (value, self.constant(quantized), self.constant(scales.reshape(rows, -1)))
        shape = {"K": columns, "N": rows, "block_size": size}
        return self.add("MatMulNBits", *operands, domain=_MICROSOFT, bits=8, accuracy_level=4, **shape)

    def norm(self, value: str, name: str, epsilon: float) -> str:
        return self.add("SimplifiedLayerNormalization", value, self.constant(self.read(name)), epsilon=epsilon)


def build(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_text())
    with safe_open(source / "model.safetensors", "np") as weights, (target / "weights.bin").open("wb") as store:
        builder = _Builder(weights, store)
        caches = _add_layers(builder, config)
        # Looked up outside the graph, so that only the rows in use are ever in memory.
        np.save(target / "embeddings.npy", builder.read("embed_tokens").astype(np.float16))
    describe = helper.make_tensor_value_info
    cache_shape = [1, config["num_key_value_heads"], "room", config["hidden_size"] // config["num_attention_heads"]]
    inputs = [
        describe("embedded", TensorProto.FLOAT, [1, "tokens", config["hidden_size"]]),
        describe("last_position", TensorProto.INT32, [1]),
        describe("length", TensorProto.INT32, []),
        *(describe(f"past_{name}", TensorProto.FLOAT, cache_shape) for name in caches),
    ]
    outputs = [
        describe("logits", TensorProto.FLOAT, [1, 1, config["vocab_size"]]),
        *(describe(f"present_{name}", TensorProto.FLOAT, cache_shape) for name in caches),
    ]
    graph = helper.make_graph(builder.nodes, "smollm", inputs, outputs, builder.constants)
    operators = [helper.make_opsetid("", 21), helper.make_opsetid(_MICROSOFT, 1)]
    (target / "model.onnx").write_bytes(
        helper.make_model(graph, opset_imports=operators, ir_version=10).SerializeToString()
    )
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def _add_layers(builder: _Builder, config: dict[str, Any]) -> list[str]:
    """From `embedded` to the last token's `logits`. Returns the names of the key and value caches."""
    heads, epsilon = config["num_attention_heads"], config["rms_norm_eps"]
    width = config["hidden_size"] // heads
    angles = np.outer(
        np.arange(config["max_position_embeddings"]), config["rope_theta"] ** -(np.arange(0, width, 2) / width)
    )
    rotation = [builder.constant(function(angles).astype(np.float32)) for function in (np.cos, np.sin)]
    hidden = "embedded"
    caches: list[str] = []
    for number in range(config["num_hidden_layers"]):
        layer, cache = f"layers.{number}", (f"key{number}", f"value{number}")
        caches += cache
        normed = builder.norm(hidden, f"{layer}.input_layernorm", epsilon)
        packed = builder.linear(normed, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        attended = builder.add(
            "GroupQueryAttention",
            *(packed, "", "", *(f"past_{name}" for name in cache), "last_position", "length", *rotation),
            also=tuple(f"present_{name}" for name in cache),
            domain=_MICROSOFT,
            num_heads=heads,
            kv_num_heads=config["num_key_value_heads"],
            do_rotary=1,
        )
        hidden = builder.add("Add", hidden, builder.linear(attended, f"{layer}.self_attn.o_proj"))
        normed = builder.norm(hidden, f"{layer}.post_attention_layernorm", epsilon)
        gate = builder.linear(normed, f"{layer}.mlp.gate_proj")
        gate = builder.add("Mul", gate, builder.add("Sigmoid", gate))
        inner = builder.add("Mul", gate, builder.linear(normed, f"{layer}.mlp.up_proj"))
        hidden = builder.add("Add", hidden, builder.linear(inner, f"{layer}.mlp.down_proj"))
    last = builder.add("Gather", hidden, builder.constant(np.array([-1])), axis=1)
    logits = builder.linear(builder.norm(last, "norm", epsilon), "embed_tokens")
    builder.nodes.append(helper.make_node("Identity", [logits], ["logits"]))
    return caches


if __name__ == "__main__":
    build(Path(sys.argv[1]), Path(sys.argv[2]))
