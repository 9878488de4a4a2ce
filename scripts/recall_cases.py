"""Queries with known answers, each with the index to ask, for fitting the default weights.

Beside the public sets there are some derived from them, so that the weights also suit what those lack:
look-ups by a text's own words, subjects of a few memories, long queries that change the subject in their
last turn, labelled queries on unlabelled memories, questions about what an assistant said, and dated ones.
"""

import random
import re
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from benchmarks.recall_sets import SETS
from benchmarks.shared import read_lines
from emotrace.models.affect import load_affect_head
from emotrace.models.embedder import Embedder
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.query import Query
from emotrace.schemas.checking import check_event
from emotrace.schemas.events import Affect
from emotrace.schemas.stored.affect import SubjectAffect
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.tenants import TenantSettings
from emotrace.scoring.affect.emotions import nearest_emotion
from emotrace.scoring.affect.stamp import mechanisms_on
from emotrace.scoring.affect.window import Window
from emotrace.scoring.text.passages import passages
from emotrace.scoring.text.words import terms
from emotrace.scoring.vectors import Floats, quantize
from emotrace.workers.remember.affect import AffectModel
from emotrace.workers.remember.validity import mark_update

FOLDS = 5
_RUN_EVENTS = 1_000
_LOOK_UPS_A_SUBJECT = 50
_ANSWERS_A_SUBJECT = 24
_DATED = 80
_SOURCES = {"conv-": "locomo", "beam": "beam", r"m\d+$": "madial", "airline": "airline"}
_OF_ASSISTANT = (
    "What did you say about {}?",
    "Remind me what you suggested on {}.",
    "What was your advice on {}?",
)


class Case(NamedTuple):
    set: str
    # A whole conversation or story lies in one fold.
    fold: int
    index: SubjectIndex
    query: Query
    relevant: frozenset[str]
    # The kind of question, and for a fact that changed, its older turns.
    kind: str = ""
    outdated: frozenset[str] = frozenset()

    @property
    def source(self) -> str:
        """The public set whose text it has; the diaries count as one."""
        id = min(self.relevant or self.index.rows)
        return next((name for start, name in _SOURCES.items() if re.match(start, id)), "diaries")


class Recording:
    """An embedder that does each text once, since every set is stored and asked many times over."""

    def __init__(self, embedder: Embedder) -> None:
        self.name, self.dimensions, self.reads_prefixes = embedder.name, embedder.dimensions, False
        self.vector = cache(lambda text: embedder.embed([text])[0])
        self.unknown_share = embedder.unknown_share

    def embed(self, texts: Sequence[str]) -> Floats:
        return np.array([self.vector(text) for text in texts])


def all_cases(embedder: Embedder) -> list[Case]:
    chance = random.Random(0)
    indexes = {name: build_indexes(each.events(), embedder) for name, each in SETS.items()}
    cases = [case for name, each in SETS.items() for case in _asked(name, each.queries(), indexes[name])]
    public = [case for case in cases if case.set in ("locomo", "madial", "diary-plain")]
    cases += [_tiny(case, chance) for case in public[::2]]
    talk = [list(index) for index in indexes["locomo"].values()]
    cases += [_after_talk(case, talk, chance) for case in public[1::4] if case.set != "madial"]
    cases += _asked("query-labelled", SETS["diary-labelled"].queries(), indexes["diary"])
    runs = build_indexes(read_lines("runs/airline.jsonl.gz")[:_RUN_EVENTS], embedder)
    for fold, index in enumerate([*indexes["locomo"].values(), *[runs["airline"]] * 3]):
        cases += _look_ups(index, fold % FOLDS, chance)
    for fold, index in enumerate([*indexes["beam"].values(), runs["airline"]]):
        cases += _of_assistant(index, fold % FOLDS, chance)
    for fold, index in enumerate(list(indexes["beam"].values())[:FOLDS]):
        cases += list(_look_ups(index, fold, chance))[::2]
    return cases + list(_dated(indexes["diary-plain"]["diary"], chance))


def build_indexes(events: Iterable[dict[str, Any]], embedder: Embedder) -> dict[str, SubjectIndex]:
    """Each subject's messages and notes as `remember` would store them, with the event's id for their own."""
    head, turns = load_affect_head(embedder), Counter[str]()
    subjects = defaultdict[str, list[Memory]](list)
    for event in filter(lambda event: event.text, map(check_event, events)):
        vectors = embedder.embed(passages(event.text))
        affect = event.affect or Affect(*head.estimate([event.text], vectors[:1])[0].tolist())
        memory = Memory(
            event.id,
            "note" if event.kind == "note" else "message",
            event.id,
            event.session,
            event.text,
            arrived=2e9,
            time=event.time,
            position=turns[event.session],
            turn=turns[event.session],
            role=event.kind,
            speaker=event.speaker,
            affect=affect,
            emotion=nearest_emotion(affect),
            supplied=event.affect is not None,
            vectors=quantize(vectors).tobytes(),
        )
        mark_update(memory)
        turns[event.session] += 1
        subjects[event.subject].append(memory)
    return {subject: _imprinted(memories, embedder.dimensions) for subject, memories in subjects.items()}


def _imprinted(memories: list[Memory], dimensions: int) -> SubjectIndex:
    affect_state, held, index = SubjectAffect(), dict[str, Memory](), SubjectIndex(dimensions)
    imprinter = AffectModel(Window(affect_state, held, dimensions), held, mechanisms_on(TenantSettings()))
    for memory in memories:
        imprinter.write(memory)
    index.put(list(held.values()))
    return index


def _asked(name: str, queries: list[dict[str, Any]], indexes: dict[str, SubjectIndex]) -> Iterator[Case]:
    for asked in queries:
        affect = Affect(**asked["affect"]) if "affect" in asked else None
        query = Query(text=asked["query"], affect=affect, affect_supplied=affect is not None)
        story = "".join(asked["relevant"][:1]).split(".")[0]
        fold = list(indexes).index(asked["subject"]) if len(indexes) > 1 else zlib.crc32(story.encode())
        relevant, kind = frozenset(asked["relevant"]), str(asked.get("category", ""))
        outdated = frozenset(asked.get("outdated", ())) - relevant
        yield Case(name, fold % FOLDS, indexes[asked["subject"]], query, relevant, kind, outdated)


def _tiny(case: Case, chance: random.Random) -> Case:
    """One answer among one to nine other memories, as a single session or as one each."""
    answer = case.index.at(case.index.rows[min(case.relevant & case.index.rows.keys())])
    others = [memory for memory in case.index if memory.id not in case.relevant]
    memories = [answer, *chance.sample(others, chance.randint(1, 9))]
    chance.shuffle(memories)
    if chance.random() < 0.7:
        memories = [replace(memory, session="one", turn=turn) for turn, memory in enumerate(memories)]
    index = SubjectIndex(case.index.dimensions)
    index.put(memories)
    return Case("tiny", case.fold, index, case.query, frozenset([answer.id]))


def _after_talk(case: Case, conversations: list[list[Memory]], chance: random.Random) -> Case:
    """The query as the last turn of a talk about something else."""
    turns = chance.choice(conversations)
    start = chance.randrange(len(turns) - 8)
    earlier = [f"{turn.speaker}: {turn.text}" for turn in turns[start : start + chance.randint(3, 8)]]
    text = "\n".join([*earlier, case.query.text.rstrip("?") if chance.random() < 0.3 else case.query.text])
    return case._replace(set="last-turn", query=Query(text=text))


def _look_ups(index: SubjectIndex, fold: int, chance: random.Random) -> Iterator[Case]:
    """A memory asked for by its whole text, by a run of its words, or by its rarest word."""
    memories = list(index)
    counts = Counter(term for memory in memories for term in set(terms(memory.text)))
    for memory in chance.sample(memories, _LOOK_UPS_A_SUBJECT):
        words = memory.text.split()
        start = chance.randrange(max(len(words) - 6, 1))
        rarest = min(words, key=lambda word: min(map(counts.__getitem__, terms(word)), default=len(memories)))
        text = chance.choice([memory.text, " ".join(words[start : start + 7]), rarest.strip(".,!?*:()[]")])
        relevant = frozenset(other.id for other in memories if text.lower() in other.text.lower())
        if 1 <= len(relevant) <= 3:
            yield Case("look-ups", fold, index, Query(text=text), relevant)


def _of_assistant(index: SubjectIndex, fold: int, chance: random.Random) -> Iterator[Case]:
    """An answer asked for by the rarest words of one of its sentences; half say whose it is."""
    words_of = {memory.id: set(terms(memory.text)) for memory in index}
    counts = Counter(term for held in words_of.values() for term in held)
    answers = [memory for memory in index if memory.role == "agent" and len(memory.text) > 100]
    for number, memory in enumerate(chance.sample(answers, _ANSWERS_A_SUBJECT)):
        sentences = [re.findall(r"[A-Za-z]{3,}", each) for each in re.split(r"[.!?\n]", memory.text)]
        words = chance.choice([each for each in sentences if len(each) >= 8] or sentences)
        words = [word for word in dict.fromkeys(words) if terms(word)]
        rarest = sorted(words, key=lambda word: counts[terms(word)[0]])[:4]
        wanted = set(terms(" ".join(rarest)))
        holding = frozenset(id for id, held in words_of.items() if wanted <= held)
        if 1 <= len(holding) <= 3:
            name, form = (
                ("assistant", chance.choice(_OF_ASSISTANT)) if number % 2 else ("unnamed", "What about {}?")
            )
            yield Case(
                name, fold, index, Query(text=form.format(" ".join(w for w in words if w in rarest))), holding
            )


def _dated(diary: SubjectIndex, chance: random.Random) -> Iterator[Case]:
    """Memories on one matter, months apart. The query has words from one, and the month of another."""
    memories = list(diary)
    for number in range(_DATED):
        first = chance.choice(memories)
        cosines = diary.embeddings.cosines(
            diary.embeddings.vectors(np.array([diary.rows[first.id]]))[0], np.arange(len(memories))
        )
        alike = [memories[row] for row in cosines.argsort()[::-1][:4]]
        chosen = alike + chance.sample([each for each in memories if each not in alike], 8)
        months = chance.sample(range(24), len(chosen))
        index = SubjectIndex(diary.dimensions)
        index.put(
            [
                replace(each, session=each.id, time=1.7e9 + month * 31 * 86_400)
                for each, month in zip(chosen, months, strict=True)
            ]
        )
        answer = index.at(chance.randrange(len(alike)))
        when = time.strftime("in %B %Y", time.gmtime(answer.moment))
        words = first.text.split()
        text = f"{' '.join(chance.sample(words, len(words) // 3))} {when}"
        yield Case("dated", number % FOLDS, index, Query(text=text), frozenset([answer.id]))
