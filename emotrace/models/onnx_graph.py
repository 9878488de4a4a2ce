"""MiniLM's published int8 weights, in a graph whose result for a text does not depend on its batch.

The published graph rounds activations to 8 bits on one scale for the whole batch, so a text's vector
moves with its batch mates by as much as rounding moves it in the first place. Here each token has a scale
of its own. The weights lie in -64..64, so AVX2's 16-bit sums of two products cannot saturate.

The runtime's fused attention and skip-normalisation are slower on a CPU than these plain operators.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from emotrace.scoring.vectors import Floats

WIDTH = 384
_HEADS = 12
_LAYERS = 6
_MATRICES_A_LAYER = 6
_PEAK = 64
_RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATORS = ("BiasGelu", "FusedMatMul", "MatMulIntegerToFloat")
# GELU is never below minus this.
_GELU_DIP = 0.17


def batch_invariant_graph(published: Path) -> bytes:
    """A model from `ids` (texts x tokens, padded with 0) to a row for each token, text after text."""
    source = onnx.load(published).graph
    # The matrices have numbers for names, but the nodes that use them are named after their layer.
    matrices = {
        node.name.removesuffix("/MatMul_quant").strip("/").replace("/", "."): node.input[1]
        for node in source.node
        if node.op_type == "MatMulInteger"
    }
    graph = _Graph(source.initializer, matrices)
    return graph.serialized(graph.embeddings(), _LAYERS)


def graph_of_weights(weights: Mapping[str, Floats]) -> bytes:
    """The same from float weights, rounded here. It also takes `words`: the tokens' embeddings."""
    matrices = {
        name.removesuffix(".weight"): f"{name}_quantized"
        for name, weight in weights.items()
        if name.startswith("encoder.") and weight.ndim == 2
    }
    arrays: dict[str, NDArray[Any]] = dict(weights)
    for name in matrices:
        matrix = arrays.pop(f"{name}.weight").T
        arrays[f"{name}.weight_scale"] = scales = np.abs(matrix).max(axis=0) / _PEAK
        arrays[f"{name}.weight_quantized"] = np.rint(matrix / scales).astype(np.int8)
    graph = _Graph(map(numpy_helper.from_array, arrays.values(), arrays), matrices)
    return graph.serialized(graph.given_embeddings(), len(matrices) // _MATRICES_A_LAYER)


def open_session(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class _Rounded(NamedTuple):
    """Rows as bytes, with 128 for zero, and the size of a step in each row."""

    rows: str
    steps: str


class _Graph:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, tensors: Iterable[TensorProto], matrices: Mapping[str, str]) -> None:
        """`matrices` has the name of each dense layer's int8 tensor."""
        self._tensors, self._matrices = {tensor.name: tensor for tensor in tensors}, matrices
        self._nodes: list[onnx.NodeProto] = []
        shape = self._add("Shape", "ids")
        self._by_head = self._add("Concat", shape, self._integers(_HEADS, WIDTH // _HEADS), axis=0)
        self._zero = self._constant(128, np.uint8)
        self._zeros = self._add("Expand", self._zero, self._add("ReduceProd", shape))
        padding = self._add("Equal", "ids", self._integers(0))
        penalty = self._add("Where", padding, self._constant(-1e9), self._constant(0))
        self._padding_penalty = self._add("Unsqueeze", penalty, self._integers(1, 2))

    def embeddings(self) -> str:
        tokens = self._add("Shape", "ids", start=1)
        positions = self._add(
            "Slice", "embeddings.position_ids", self._integers(0), tokens, self._integers(1)
        )
        first_segment = self._embedding("token_type", self._integers(0))
        places = self._add("Add", self._embedding("position", positions), first_segment)
        return self._normalize(
            self._flat(self._add("Add", self._embedding("word", "ids"), places)), "embeddings"
        )

    def given_embeddings(self) -> str:
        table, tokens = "embeddings.position_embeddings.weight", self._add("Shape", "ids", start=1)
        places = self._add("Slice", table, self._integers(0), tokens, self._integers(0))
        return self._normalize(self._flat(self._add("Add", "words", places)), "embeddings")

    def _layer(self, hidden: str, name: str) -> str:
        attended = self._attention(self._round(hidden), f"{name}.attention.self")
        hidden = self._residual(self._round(attended), hidden, f"{name}.attention.output")
        wide = self._product(self._round(hidden), f"{name}.intermediate.dense")
        wide = self._add("BiasGelu", wide, f"{name}.intermediate.dense.bias")
        peaks = self._add("Max", self._add("ReduceMax", wide, axes=[1]), self._constant(_GELU_DIP))
        return self._residual(self._round(wide, peaks), hidden, f"{name}.output")

    def serialized(self, output: str, layers: int) -> bytes:
        for index in range(layers):
            output = self._layer(output, f"encoder.layer.{index}")
        used = {name for node in self._nodes for name in node.input}
        inputs = [helper.make_tensor_value_info("ids", TensorProto.INT64, ["texts", "tokens"])]
        if "words" in used:
            inputs += [helper.make_tensor_value_info("words", TensorProto.FLOAT, ["texts", "tokens", WIDTH])]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["rows", WIDTH])]
        tensors = [tensor for name, tensor in self._tensors.items() if name in used]
        graph = helper.make_graph(self._nodes, "minilm", inputs, outputs, tensors)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        model: bytes = helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()
        return model

    def _embedding(self, kind: str, rows: str) -> str:
        table = f"embeddings.{kind}_embeddings.weight"
        chosen = self._add("Gather", f"{table}_quantized", rows)
        return self._add("DequantizeLinear", chosen, f"{table}_scale", f"{table}_zero_point")

    def _attention(self, hidden: _Rounded, name: str) -> str:
        queries, keys, values = (self._heads(hidden, f"{name}.{part}") for part in ("query", "key", "value"))
        scores = self._add("FusedMatMul", queries, keys, transB=1, alpha=(WIDTH // _HEADS) ** -0.5)
        shares = self._add("Softmax", self._add("Add", scores, self._padding_penalty))
        return self._flat(self._add("Transpose", self._add("MatMul", shares, values), perm=[0, 2, 1, 3]))

    def _heads(self, hidden: _Rounded, name: str) -> str:
        projected = self._add("Add", self._product(hidden, name), f"{name}.bias")
        return self._add("Transpose", self._add("Reshape", projected, self._by_head), perm=[0, 2, 1, 3])

    def _residual(self, rounded: _Rounded, skipped: str, name: str) -> str:
        projected = self._add("Add", self._product(rounded, f"{name}.dense"), f"{name}.dense.bias")
        return self._normalize(self._add("Add", projected, skipped), name)

    def _normalize(self, rows: str, name: str) -> str:
        norm = f"{name}.LayerNorm"
        return self._add("LayerNormalization", rows, f"{norm}.weight", f"{norm}.bias", epsilon=1e-12)

    def _round(self, rows: str, peaks: str | None = None) -> _Rounded:
        peaks = peaks or self._add("ReduceMax", self._add("Abs", rows), axes=[1])
        steps = self._add("Div", peaks, self._constant(127))
        listed = self._add("Reshape", steps, self._integers(-1))
        return _Rounded(self._add("QuantizeLinear", rows, listed, self._zeros, axis=0), steps)

    def _product(self, rounded: _Rounded, name: str) -> str:
        matrix = self._matrices[name]
        scales = self._constant(1), matrix.replace("_quantized", "_scale")
        in_steps = self._add("MatMulIntegerToFloat", rounded.rows, matrix, *scales, self._zero)
        return self._add("Mul", in_steps, rounded.steps)

    def _flat(self, tensor: str) -> str:
        return self._add("Reshape", tensor, self._integers(-1, WIDTH))

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}_{len(self._nodes)}"
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, inputs, [output], domain=domain, **attributes))
        return output

    def _integers(self, *values: int) -> str:
        return self._constant(values, np.int64)

    def _constant(self, value: Any, dtype: type[np.generic] = np.float32) -> str:
        name = f"constant_{len(self._tensors)}"
        self._tensors[name] = numpy_helper.from_array(np.array(value, dtype), name)
        return name
