"""What the memories of each session share, as columns with a row a session."""

import numpy as np
import simsimd

from emotrace.recall.index.columns import Column, Labels, Rows
from emotrace.schemas.states import STATES
from emotrace.schemas.stored.memories import Arc
from emotrace.scoring.vectors import Floats

CONTEXT_FIELDS = ("task_type", "domain", "complexity")
_BYTES_AN_ARC = 900


class Space:
    """One float16 unit vector for each session that has one."""

    def __init__(self) -> None:
        self._vectors: Column[np.float16] | None = None

    def set(self, row: int, vector: bytes) -> None:
        if vector and self._vectors is None:
            self._vectors = Column(np.float16, len(vector) // 2)
        if self._vectors is not None:
            missing = max(row + 1 - self._vectors.size, 0)
            self._vectors.extend(np.zeros((missing, 1)))
            self._vectors.set(row, np.frombuffer(vector, "<f2") if vector else 0)

    def cosines(self, vector: Floats, rows: Rows) -> Floats:
        cosines = np.zeros(len(rows), np.float32)
        if self._vectors is not None:
            held = rows < self._vectors.size
            if held.any():
                vectors = self._vectors.values.take(rows[held], axis=0)
                cosines[held] = np.asarray(simsimd.cdist(vector.astype(np.float16)[None], vectors, "dot"))[0]
        return cosines


class Arcs:
    """A session gets its row when a memory or an arc first names it, and keeps it."""

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.by_session: dict[str, Arc] = {}
        self.trajectories = Space()
        self.processes = Space()
        self.outcomes = Labels()
        self.contexts = {name: Labels() for name in CONTEXT_FIELDS}
        self.visited = Column(np.bool_, len(STATES))
        self.breakthroughs: dict[str, list[int]] = {}

    @property
    def nbytes(self) -> int:
        return (len(self.rows) + len(self.by_session)) * _BYTES_AN_ARC

    def row(self, session: str) -> int:
        if session not in self.rows:
            self.rows[session] = len(self.rows)
            self._write(Arc(session))
        return self.rows[session]

    def put(self, arc: Arc) -> None:
        self.rows.setdefault(arc.session, len(self.rows))
        self.by_session[arc.session] = arc
        self._write(arc)

    def remove(self, session: str) -> None:
        if self.by_session.pop(session, None) is not None:
            self._write(Arc(session))

    def similar(self, trajectory: Floats) -> list[tuple[str, float]]:
        """Every session that has a trajectory, with its cosine to this one, best first."""
        sessions = [session for session, arc in self.by_session.items() if arc.trajectory]
        rows = np.array([self.rows[session] for session in sessions], np.intp)
        cosines = self.trajectories.cosines(trajectory, rows).tolist()
        return sorted(zip(sessions, cosines, strict=True), key=lambda pair: (-pair[1], pair[0]))

    def _write(self, arc: Arc) -> None:
        row = self.rows[arc.session]
        self.trajectories.set(row, arc.trajectory)
        self.processes.set(row, arc.process)
        self.outcomes.set(row, arc.outcome or "")
        for name, labels in self.contexts.items():
            labels.set(row, getattr(arc.context, name))
        self.visited.set(row, [state in arc.states for state in STATES])
        if arc.breakthroughs:
            self.breakthroughs[arc.session] = arc.breakthroughs
        else:
            self.breakthroughs.pop(arc.session, None)
