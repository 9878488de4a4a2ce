"""How a text is put, as a vector: the lower half of e5-small-v2, on ONNX Runtime.

A sentence embedder's last layer keeps the topic and loses most of the feeling. Its middle layers keep both.
"""

import logging
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from emotrace.models.hub import first_line, model_file
from emotrace.models.tokens import Tokens
from emotrace.scoring.vectors import Floats

SOURCE = "intfloat/e5-small-v2"

_HEADS, _LAYERS, _LAYERS_READ = 12, 6, 2
_OPENING, _CLOSING = 101, 102
_MOST_TOKENS = 64
# Less than a client waits for its answer.
_WAIT_SECONDS = 20
_RETRY_SECONDS = 600

_log = logging.getLogger(__name__)


class ToneEncoder:
    def __init__(self, source: str = SOURCE) -> None:
        import onnxruntime

        self._tokens = Tokens(source)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(_graph(source), options, ["CPUExecutionProvider"])

    def encode(self, texts: Sequence[str]) -> Floats:
        """For each text, its tokens' mean state after each of the last layers."""
        ids = (np.array([self._ids(text)], np.int32) for text in texts)
        states = (self._session.run(None, {"ids": row, "segments": 0 * row}) for row in ids)
        return np.vstack([np.dstack(layers).mean(axis=1) for layers in states])

    def _ids(self, text: str) -> list[int]:
        """Of a long passage, the start and the end."""
        ids = self._tokens.ids(f"query: {text}")
        if len(ids) > _MOST_TOKENS:
            ids = ids[: _MOST_TOKENS // 2] + ids[-_MOST_TOKENS // 2 :]
        return [_OPENING, *ids, _CLOSING]


def _graph(source: str) -> bytes:
    """The published weights under the runtime's own BERT operators."""
    from onnx import TensorProto, helper, numpy_helper
    from safetensors.numpy import load_file

    weights = load_file(model_file(source, "model.safetensors"))
    nodes: list[Any] = []
    used: dict[str, Any] = {}

    def add(operator: str, *inputs: str | Floats, outputs: int = 1, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else f"{len(nodes)}.{at}" for at, each in enumerate(inputs)]
        used.update({name: each for name, each in zip(names, inputs, strict=True) if name is not each})
        results = [f"{len(nodes)}:{at}" for at in range(outputs)]
        domain = "" if operator == "MatMul" else "com.microsoft"
        nodes.append(helper.make_node(operator, names, results, domain=domain, **attributes))
        return results[0]

    def norm(name: str) -> tuple[Floats, Floats]:
        return weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]

    def dense(rows: str, name: str) -> tuple[str, Floats]:
        return add("MatMul", rows, weights[f"{name}.dense.weight"].T), weights[f"{name}.dense.bias"]

    def residual(rows: str, skipped: str, name: str) -> str:
        product, bias = dense(rows, name)
        return add("SkipLayerNormalization", product, skipped, *norm(name), bias, epsilon=1e-12)

    tables = [weights[f"embeddings.{kind}_embeddings.weight"] for kind in ("word", "position", "token_type")]
    states = [add("EmbedLayerNormalization", "ids", "segments", *tables, *norm("embeddings"), outputs=2)]
    for layer in (f"encoder.layer.{index}" for index in range(_LAYERS)):
        parts = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        joined = [np.hstack([weights[f"{part}.{kind}"].T for part in parts]) for kind in ("weight", "bias")]
        attended = add("Attention", states[-1], *joined, num_heads=_HEADS)
        mixed = residual(attended, states[-1], f"{layer}.attention.output")
        states.append(
            residual(add("BiasGelu", *dense(mixed, f"{layer}.intermediate")), mixed, f"{layer}.output")
        )
    given = [
        helper.make_tensor_value_info(name, TensorProto.INT32, [1, None]) for name in ("ids", "segments")
    ]
    read = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in states[-_LAYERS_READ:]]
    graph = helper.make_graph(
        nodes, "tone", given, read, list(map(numpy_helper.from_array, used.values(), used))
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model: bytes = helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()
    return model


class OnFirstUse:
    """Loads the encoder in the background, so that a slow or failed download fails no request."""

    def __init__(self, source: str = SOURCE) -> None:
        self._source = source
        self._lock, self._settled = threading.Lock(), threading.Event()
        self._encoder: ToneEncoder | None = None
        self._began: float | None = None

    def get(self) -> ToneEncoder | None:
        """None while it cannot be had. Only the first try is waited for."""
        with self._lock:
            first, now = self._began is None, time.monotonic()
            failed = self._settled.is_set() and self._encoder is None
            if self._began is None or (failed and now > self._began + _RETRY_SECONDS):
                self._began = now
                self._settled.clear()
                threading.Thread(target=self._load, name="tone model", daemon=True).start()
            if first:
                self._settled.wait(_WAIT_SECONDS)
            return self._encoder

    def _load(self) -> None:
        try:
            self._encoder = ToneEncoder(self._source)
        except Exception as error:
            _log.warning("Interpreting without %s, and so less well: %s", self._source, first_line(error))
        finally:
            self._settled.set()
