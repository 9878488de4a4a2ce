"""The cases to which `scripts/fit_interpret.py` fits: each development scenario in several settings."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple
from zlib import crc32

import numpy as np

from benchmarks.interpret import Record, crowd, read_set
from benchmarks.plain_scenarios import plain_scenarios
from emotrace.models.embedder import Embedder
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.interpret.reading import HistorySearch, searches
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.times import parse_time
from emotrace.scoring.interpret.topics import is_vague, topic_of
from emotrace.scoring.vectors import Floats, quantize
from emotrace.workers.remember.labelling import label

_matter = cache(topic_of)

FOLDS, CROWD = 5, 30
NO_EVIDENCE: Record = {"expected": None, "evidence": [], "session": None}


class Case(NamedTuple):
    scenario: Record
    # "written", "plain", "crossed", or the kind of variant.
    group: str
    crowded: bool
    searches: list[HistorySearch]
    latest: float

    @property
    def fold(self) -> int:
        return fold_of(self.scenario)


class Remembering:
    """Works out each text's vector once."""

    def __init__(self, encode: Callable[[Sequence[str]], Floats]) -> None:
        self._encode = encode
        self.vectors: dict[str, Floats] = {}

    def __call__(self, texts: Sequence[str]) -> Floats:
        new = [text for text in texts if text not in self.vectors]
        for start in range(0, len(new), 32):
            self.vectors.update(
                zip(new[start : start + 32], self._encode(new[start : start + 32]), strict=True)
            )
        return np.array([self.vectors[text] for text in texts])


def fold_of(scenario: Record) -> int:
    """A history and its variants fall in one fold, as do all the plain scenarios on one matter."""
    return crc32(_family(scenario).encode()) % FOLDS


def cases(written: list[Record], embedder: Embedder) -> Iterator[Case]:
    variants = {each["name"]: each["texts"] for each in read_set("variants")}
    for group, scenarios in ("written", written), ("plain", list(plain_scenarios())):
        for scenario in scenarios:
            versions = {group: scenario}
            for kind, text in variants.get(scenario["name"], {}).items():
                versions[f"variant: {kind}"] = scenario | {"text": text}
                if kind == "look_alike":
                    versions[f"variant: {kind}"] |= NO_EVIDENCE | {"type": kind}
            others = [each for each in scenarios if _is_stranger(each, scenario)]
            chance = random.Random(scenario["name"])
            if scenario["expected"]:
                other = chance.choice([e for e in others if e["expected"] and not is_vague(e["text"])])
                versions[f"{group}, crossed"] = (
                    scenario | NO_EVIDENCE | {"text": other["text"], "type": "crossed"}
                )
                others = [each for each in others if _family(each) != _family(other)]
            for count in (0, CROWD) if chance.random() < 0.5 else (0,):
                index = _indexed(scenario["events"] + crowd(scenario, count, others), embedder)
                for name, version in versions.items():
                    found = list(searches(index, embedder, version["text"], version.get("session")))
                    yield Case(version, name, bool(count), found, index.latest)


def _is_stranger(other: Record, scenario: Record) -> bool:
    """Whether it is another history of the same fold, with none of this one's people."""
    if fold_of(other) != fold_of(scenario) or _family(other) == _family(scenario):
        return False
    return _people(other).isdisjoint(_people(scenario))


def _people(scenario: Record) -> frozenset[str]:
    matter = _matter(" ".join([scenario["text"], *(event["text"] for event in scenario["events"])]))
    return matter.names | matter.relations


def _family(scenario: Record) -> str:
    return str(scenario["name"].partition("/")[0])


def _indexed(events: list[Record], embedder: Embedder) -> SubjectIndex:
    index, memories, turns = SubjectIndex(embedder.dimensions), [], Counter[str]()
    for place, event in enumerate(events):
        name, session, text = event.get("id", f"aside {place}"), event["session"], event["text"]
        kind: Literal["note", "message"] = "note" if event["kind"] == "note" else "message"
        turn, time, vectors = turns[session], parse_time(event["time"]), quantize(embedder.embed([text]))
        memories.append(
            Memory(
                name,
                kind,
                name,
                session,
                text,
                2e9,
                time,
                turn,
                turn,
                event["kind"],
                vectors=vectors.tobytes(),
            )
        )
        turns[session] += 1
    label(memories, embedder)
    index.put(memories)
    return index
