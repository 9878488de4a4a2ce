"""Fine-tune MiniLM to read emotion, importance, arc and transition prefixes, and say whether it helps.

    python -m scripts.finetune_encoder FOLDER && emotrace serve --embedder st:FOLDER

A memory is embedded behind its prefixes; a query is plain words, such as "a turning point, when I felt
proud". Training draws each such query to a memory with those prefixes, and holds plain texts where the
original model had them. The texts and their emotions are GoEmotions'. Importance, arc and the emotion before
are drawn at random, so that only the prefix can tell them.
"""

import argparse
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from sentence_transformers import SentenceTransformer
from torch.nn import functional

from emotrace.models.embedder import MINILM_TORCH
from emotrace.models.prefixes import PREFIX_TOKENS, prefix
from emotrace.scoring.affect.emotions import EMOTIONS, emotion_name
from scripts.affect_corpora import goemotions, goemotions_labels

ARC_PHRASES = {
    "setup": "how it began",
    "rising": "as things built up",
    "climax": "the turning point",
    "falling": "the aftermath",
    "resolution": "how it ended",
}
IMPORTANCE_PHRASES = ("something trivial", "something of some weight", "something crucial")
BATCH = 16
LONGEST_TEXT = 90
SHARPNESS = 20


class Example(NamedTuple):
    text: str
    emotion: str
    importance: float
    narrative: str
    before: str

    def prefixed(self) -> str:
        return prefix(self.emotion, self.importance, self.narrative, self.before) + self.text

    def phrases(self) -> dict[str, str]:
        """How a query would ask for each of its prefixes."""
        return {
            "EMO": f"when I felt {self.emotion}",
            "IMP": IMPORTANCE_PHRASES[min(int(3 * self.importance), 2)],
            "ARC": ARC_PHRASES[self.narrative],
            "FROM": f"just after being {self.before}",
        }


def examples(split: str, draw: random.Random) -> list[Example]:
    labels = [emotion_name(label) or "" for label in goemotions_labels()]
    return [
        Example(
            text,
            labels[shares.argmax()],
            draw.randint(0, 10) / 10,
            *map(draw.choice, ([*ARC_PHRASES], [*EMOTIONS])),
        )
        for text, shares in zip(*goemotions(split), strict=True)
        if len(text) <= LONGEST_TEXT and labels[shares.argmax()] != "neutral"
    ]


def add_prefix_tokens(model: SentenceTransformer) -> None:
    """Each new token starts as the mean of the words that it stands for."""
    tokenizer, encoder = model.tokenizer, model[0].auto_model
    meanings = {f"[ARC:{position}]": phrase for position, phrase in ARC_PHRASES.items()}
    meanings |= {f"[IMP:{tenths}]": IMPORTANCE_PHRASES[min(3 * tenths // 10, 2)] for tenths in range(11)}
    words = [meanings.get(token, token.strip("[]").removeprefix("EMO:")) for token in PREFIX_TOKENS]
    pieces = tokenizer(
        [word.replace("FROM:", "after ") for word in words], add_special_tokens=False
    ).input_ids
    tokenizer.add_tokens(list(PREFIX_TOKENS), special_tokens=True)
    table = encoder.resize_token_embeddings(len(tokenizer), mean_resizing=False).weight.data
    table[tokenizer.convert_tokens_to_ids(PREFIX_TOKENS)] = torch.stack(
        [table[ids].mean(0) for ids in pieces]
    )


def train(model: SentenceTransformer, data: list[Example], steps: int, draw: random.Random) -> None:
    def forward(texts: list[str]) -> torch.Tensor:
        features = {
            k: v.to(model.device) if torch.is_tensor(v) else v for k, v in model.preprocess(texts).items()
        }
        return functional.normalize(model(features)["sentence_embedding"])

    data = draw.sample(data, min(max(steps * BATCH // 4, BATCH), len(data)))
    originals = model.encode([each.text for each in data], convert_to_tensor=True, normalize_embeddings=True)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 10, 1 - step / steps)
    )
    model.train()
    for _ in track(range(steps), "Fine-tuning", console=Console(stderr=True)):
        rows = draw.sample(range(len(data)), BATCH)
        batch = [data[row] for row in rows]
        # A query asks for one or two of a memory's prefixes, and every memory that has them is right.
        asked = [draw.sample(list(each.phrases().values()), draw.randint(1, 2)) for each in batch]
        right = torch.tensor(
            [[set(wish) <= set(each.phrases().values()) for each in batch] for wish in asked]
        )
        memories = forward([each.prefixed() for each in batch])
        scores = SHARPNESS * forward([", ".join(wish) for wish in asked]) @ memories.T
        loss = functional.cross_entropy(scores, (right / right.sum(1, keepdim=True)).to(model.device))
        plain = forward([each.text for each in batch[: BATCH // 2]])
        loss += 20 * (1 - functional.cosine_similarity(plain, originals[rows[: BATCH // 2]]).mean())
        loss += 8 * (1 - functional.cosine_similarity(memories, originals[rows]).mean())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    model.eval()


def measure(model: SentenceTransformer, data: list[Example], prefixed: bool) -> dict[str, float]:
    """For each kind of prefix, the R-precision of asking for it; and top-1 for half of a text's own words."""

    def encode(texts: list[str]) -> np.ndarray:
        return model.encode(texts, normalize_embeddings=True)

    memories = encode([each.prefixed() if prefixed else each.text for each in data])
    results = {}
    for kind in data[0].phrases():
        phrases = np.array([each.phrases()[kind] for each in data])
        queries = sorted(set(phrases.tolist()))
        orders = np.argsort(-encode(queries) @ memories.T)
        found = sum(
            (phrases[o[: (phrases == q).sum()]] == q).sum() for q, o in zip(queries, orders, strict=True)
        )
        results[kind] = found / len(data)
    fragments = encode([" ".join(each.text.split()[::2]) for each in data])
    return results | {"words": ((fragments @ memories.T).argmax(axis=1) == np.arange(len(data))).mean()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where to save the model, about 90 MB")
    parser.add_argument("--steps", type=int, default=150, help="of 16 memories each")
    parser.add_argument("--checked", type=int, default=400, help="how many unseen memories to measure on")
    arguments = parser.parse_args()
    draw = random.Random(0)
    torch.manual_seed(0)
    unseen = examples("dev", draw)[: arguments.checked]

    def report(title: str, prefixed: bool) -> None:
        print(
            f"{title:24}",
            *(f"{kind} {score:.2f} " for kind, score in measure(model, unseen, prefixed).items()),
        )

    model = SentenceTransformer(MINILM_TORCH)
    report("original, no prefixes", prefixed=False)
    report("original, prefixes", prefixed=True)
    add_prefix_tokens(model)
    train(model, examples("train", draw), arguments.steps, draw)
    model.save(str(arguments.folder), create_model_card=False)
    report("fine-tuned, prefixes", prefixed=True)
    print(f"Use it with --embedder st:{arguments.folder}")


if __name__ == "__main__":
    main()
