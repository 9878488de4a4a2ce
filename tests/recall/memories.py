"""A subject's index, filled and asked in this process."""

from collections import Counter

from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.query import Query
from emotrace.recall.ranker import rank
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.times import parse_time
from emotrace.scoring.learning.weights import DEFAULT_WEIGHTS
from emotrace.scoring.text.passages import passages
from emotrace.scoring.vectors import quantize


class Remembered:
    def __init__(self, embedder):
        self.embedder, self.index = embedder, SubjectIndex(embedder.dimensions)
        self._turns = Counter()

    def add(self, id, text, kind="note", session="one", time=None, **fields):
        turn = self._turns[session]
        self._turns[session] += 1
        vectors = quantize(self.embedder.embed(passages(text))).tobytes()
        placed = {"position": turn, "turn": turn, "time": time and parse_time(time), "vectors": vectors}
        self.index.put([Memory(id, kind, id, session, text, 1.8e9, **placed | fields)])

    def notes(self, **texts):
        for id, text in texts.items():
            self.add(id, text)

    def rank(self, text="", **options):
        return rank(self.index, Query(text=text, **options), self.embedder, DEFAULT_WEIGHTS)

    def ask(self, text="", **options):
        return [hit.memory.id for hit in self.rank(text, **options).hits]
