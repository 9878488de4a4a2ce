"""Which embedder a setting names. No model library is imported until one loads."""

from collections.abc import Callable, Sequence

from emotrace.errors import EmotraceError
from emotrace.models.embedder import (
    CROSS_ENCODER,
    FAST,
    MINILM,
    MINILM_ONNX,
    MINILM_TORCH,
    MULTILINGUAL,
    ONNX_WEIGHTS,
    Embedder,
)
from emotrace.models.hub import folder_of, identity
from emotrace.scoring.vectors import Floats

_DEFAULT_SOURCES = {
    "minilm": MINILM_ONNX,
    "fast": MINILM_ONNX,
    "st": MINILM_TORCH,
    "multilingual": f"sentence-transformers/{MULTILINGUAL}",
}


def load_embedder(spec: str, threads: int = 1) -> Embedder:
    back_end, source = _parse(spec)
    name = embedder_name(spec)
    if back_end == "st":
        from emotrace.models.torch_embedder import TorchEmbedder

        return TorchEmbedder(name, source, threads)
    if back_end == "multilingual":
        from emotrace.models.multilingual_embedder import MultilingualEmbedder

        return MultilingualEmbedder(name, source, threads)
    if back_end == "fast":
        from emotrace.models.static_embedder import StaticEmbedder

        return StaticEmbedder(name, source, threads)

    from emotrace.models.onnx_embedder import OnnxEmbedder

    return OnnxEmbedder(name, source, threads)


def load_cross_encoder() -> Callable[[str, Sequence[str]], Floats]:
    from emotrace.models.cross_encoder import CrossEncoder

    return CrossEncoder(CROSS_ENCODER, threads=1).logits


def embedder_name(spec: str) -> str:
    """The `name` that `load_embedder(spec)` would have."""
    back_end, source = _parse(spec)
    if back_end == "minilm" or (back_end == "st" and source in (MINILM, MINILM_TORCH)):
        return MINILM
    if back_end == "multilingual":
        return MULTILINGUAL
    if back_end == "fast" and _is_minilm_onnx(source):
        return FAST
    return f"{back_end}:{identity(source)}"


def _parse(spec: str) -> tuple[str, str]:
    back_end, _, source = spec.partition(":")
    if back_end not in _DEFAULT_SOURCES:
        raise EmotraceError(
            f"--embedder is {spec!r}; write minilm, fast, multilingual, minilm:FOLDER, multilingual:FOLDER, "
            "fast:NAME_OR_FOLDER, or st:NAME_OR_FOLDER for any sentence-transformers model"
        )
    return back_end, source or _DEFAULT_SOURCES[back_end]


def _is_minilm_onnx(source: str) -> bool:
    folder = folder_of(source)
    return source == MINILM_ONNX or (folder is not None and (folder / ONNX_WEIGHTS).exists())
