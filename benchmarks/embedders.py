"""The embedders and their affect heads side by side, on one thread, timed in CPU-seconds."""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import onnxruntime

from benchmarks.shared import read_lines
from emotrace.models.affect import TEXT_ONLY, AffectHead, load_affect_head, packaged_head
from emotrace.models.embedder import MINILM, MINILM_ONNX, ONNX_WEIGHTS, Embedder
from emotrace.models.hub import model_file
from emotrace.models.loading import load_embedder
from emotrace.models.onnx_embedder import OnnxEmbedder
from emotrace.scoring.vectors import Floats
from scripts.affect_corpora import emobank

BATCH = 128
ROUNDS = 5


class PublishedGraph(OnnxEmbedder):
    """The same weights and batches, in the graph that they are published in."""

    def __init__(self) -> None:
        super().__init__(MINILM, MINILM_ONNX, threads=1)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model_file(MINILM_ONNX, ONNX_WEIGHTS), options)

    def token_states(self, ids: np.ndarray) -> Floats:
        return self._session.run(
            None, {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
        )[0]


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def speeds(embedders: dict[str, Embedder], texts: Sequence[str], queries: Sequence[str]) -> None:
    """The embedders take turns, and every round has new texts."""
    rounds: dict[str, list[tuple[float, ...]]] = {name: [] for name in embedders}
    for start in range(0, ROUNDS * BATCH, BATCH):
        batch = texts[start : start + BATCH]
        for name, embedder in embedders.items():
            embedding = seconds(partial(embedder.embed, batch))
            query = statistics.median(
                seconds(partial(embedder.embed, [q])) for q in queries[start : start + 20]
            )
            head = seconds(partial(load_affect_head(embedder).estimate, batch, embedder.embed(batch)))
            rounds[name].append((BATCH / embedding, 1e3 * query, 1e6 * head / BATCH, 100 * head / embedding))
    for name, figures in rounds.items():
        columns = zip(
            ("texts/s", "ms a query", "µs a text in the head", "% of embedding"),
            zip(*figures, strict=True),
            strict=True,
        )
        print(
            f"{name:10}",
            *(f"{np.median(c):.4g} ({min(c):.4g} to {max(c):.4g}) {unit};" for unit, c in columns),
        )


def agreement(embedders: dict[str, Embedder], texts: Sequence[str]) -> None:
    reference = embedders["st"].embed(texts)
    for name in ("published", "minilm"):
        together = embedders[name].embed(texts)
        alone = np.vstack([embedders[name].embed([text]) for text in texts])
        for title, other in (("float32", reference), ("itself alone", alone)):
            cosines = (together * other).sum(axis=1)
            print(f"{name:10} cosine to {title}: mean {cosines.mean():.4f}, least {cosines.min():.4f}")


def affect(name: str, head: AffectHead, embedder: Embedder) -> None:
    texts, ratings = emobank("dev")
    r = np.corrcoef(head.estimate(texts, embedder.embed(texts)).T, ratings.T).diagonal(3)
    print(f"{name:10} EmoBank dev r: valence {r[0]:.3f}, arousal {r[1]:.3f}, dominance {r[2]:.3f}")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    embedders = {
        "published": PublishedGraph(),
        **{name: load_embedder(name) for name in ("minilm", "fast", "st")},
    }
    texts = [event["text"] for event in read_lines("recall/locomo.events.jsonl")]
    queries = [query["query"] for query in read_lines("recall/locomo.queries.jsonl")]
    # The words of earlier conversations are already remembered, as in a running worker.
    embedders["fast"].embed(texts[:-1000])
    speeds(embedders, texts[-1000:], queries)
    agreement(embedders, texts[:200])
    for name in ("minilm", "fast"):
        affect(name, load_affect_head(embedders[name]), embedders[name])
    affect("text only", packaged_head(TEXT_ONLY), embedders["fast"])


if __name__ == "__main__":
    main()
