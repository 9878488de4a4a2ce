"""What the affect heads learn from, as texts with labels.

EmoBank: Buechel and Hahn, EACL 2017, rated by crowd workers; CC BY-SA 4.0.
GoEmotions: Demszky et al., 2020, labelled by its raters; Apache-2.0.
The VADER lexicon: C. J. Hutto, rated by its raters; MIT.
"""

import csv
import gzip
import random
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path

import numpy as np

from benchmarks.shared import DATA
from emotrace.scoring.affect.emotions import EMOTIONS, NAME_OF_FORM, pad_of
from emotrace.scoring.vectors import Floats

_FRAMES = (
    "I feel {word}.",
    "I'm so {word} about {topic}.",
    "I am really {word} right now because of {topic}.",
    "Honestly, {topic} has left me feeling {word}.",
    "Feeling very {word} after {topic}.",
    "Hi, I've been {word} ever since {topic}.",
    "Thinking about {topic} makes me {word}.",
)
_DENIALS = (
    "I'm not {word} about {topic}.",
    "I don't feel {word} at all.",
    "I am not really {word} with {topic}.",
    "I wasn't {word} after {topic}.",
)
_TOPICS = (
    "the meeting", "my order", "the test results", "this project", "tomorrow's appointment", "the move",
    "what happened at work", "the call with my sister", "the trip next week", "this update", "the wedding",
    "the news", "my exam", "the new job", "your answer", "the doctor's visit",
)  # fmt: skip
_HARSH_VERBS = (
    "kill",
    "abort",
    "terminate",
    "destroy",
    "purge",
    "drop",
    "wipe",
    "reject",
    "block",
    "discard",
)
_THINGS = (
    "the container", "that job", "the old branch", "the test database", "the running query", "the cache",
    "this session", "the stale workers", "the temporary folder", "the pending request",
)  # fmt: skip
_SEQUELS = ("", "", "", " Can you help?", " What should I do next?", " I wanted you to know.")


def _rows(name: str, **dialect: object) -> list[list[str]]:
    path = DATA / "affect" / name
    if not path.exists():
        raise SystemExit(f"{path} is absent; set EMOTRACE_DATASETS to the folder that holds affect/{name}")
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **dialect))


def emobank(split: str) -> tuple[list[str], Floats]:
    """Sentences, and their valence, arousal and dominance, moved from 1..5 to -1..1."""
    rows = [row for row in _rows("emobank.csv.gz") if row[1] == split]
    return [row[5] for row in rows], (np.array([row[2:5] for row in rows], np.float32) - 3) / 2


def goemotions_labels() -> list[str]:
    return (DATA / "affect" / "goemotions-labels.txt").read_text().split()


def goemotions(split: str) -> tuple[list[str], Floats]:
    """Comments, and for each a row that shares 1 among its labels."""
    rows = _rows(f"goemotions-{split}.tsv.gz", delimiter="\t")
    shares = np.zeros((len(rows), len(goemotions_labels())), np.float32)
    for share, row in zip(shares, rows, strict=True):
        labels = [int(label) for label in row[1].split(",")]
        share[labels] = 1 / len(labels)
    return [row[0] for row in rows], shares


def conversation() -> tuple[list[str], Floats]:
    """Turns to an assistant, which the public sets lack, with their PAD. Model-written and model-labelled."""
    lines = Path(__file__).with_name("conversation_affect.tsv").read_text().splitlines()
    pairs = [*_variants([line.split("\t") for line in lines]), *_avowals(), *_commands()]
    return [text for _, text in pairs], pads_of([emotion for emotion, _ in pairs])


def implied() -> tuple[list[str], Floats]:
    """Everyday turns whose feeling is only implied, with their valence. Model-written and model-labelled."""
    lines = Path(__file__).with_name("implied_affect.tsv").read_text().splitlines()
    valences, texts = zip(*(line.split("\t") for line in lines), strict=True)
    return list(texts), np.array(valences, np.float32)[:, None]


def vader() -> dict[str, float]:
    """Words, and their valence in -4..4."""
    lines = resources.files("vaderSentiment").joinpath("vader_lexicon.txt").read_text().splitlines()
    return {word: float(mean) for word, mean, *_ in (line.split("\t") for line in lines)}


def _variants(pairs: list[list[str]]) -> Iterator[list[str]]:
    """A turn keeps its emotion beside a neutral sentence or a like one, and a cross one when shouted."""
    draw = random.Random(0).choice
    for emotion, text in pairs:
        plain, like = ([other for name, other in pairs if name == kind] for kind in ("neutral", emotion))
        shouted = text.upper() if emotion in ("angry", "frustrated", "annoyed") else text
        joined = (f"{text} {draw(plain)}", f"{draw(plain)} {text}", f"{text} {draw(like)}")
        yield from (
            [emotion, variant] for variant in (text, text, shouted, text.lower().rstrip("."), *joined)
        )


def _avowals() -> Iterator[list[str]]:
    """Turns that name or deny an emotion. The topics are drawn at random, so that they carry none."""
    draw = random.Random(0).choice
    for word, name in NAME_OF_FORM.items():
        if name in EMOTIONS and name != "neutral":
            for _ in range(6 if word == name else 2):
                yield [name, draw(_FRAMES).format(word=word, topic=draw(_TOPICS)) + draw(_SEQUELS)]
        if word == name and name in EMOTIONS and abs(valence := EMOTIONS[name][0]) >= 0.4:
            for _ in range(4):
                denial = draw(_DENIALS).format(word=word, topic=draw(_TOPICS))
                yield ["disappointed" if valence > 0 else "neutral", denial]


def _commands() -> Iterator[list[str]]:
    """Orders to a computer, whose harsh words carry no feeling."""
    draw = random.Random(0).choice
    orders = [f"{verb} {thing}" for verb in _HARSH_VERBS for thing in _THINGS]
    for order in orders:
        yield [
            "neutral",
            draw([f"{order}.", f"please {order}.", f"{order} and {draw(orders)}."]).capitalize(),
        ]


def pads_of(emotions: Sequence[str]) -> Floats:
    return np.array([pad_of(emotion) for emotion in emotions], np.float32)
