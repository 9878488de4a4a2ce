"""A memory's links and appraisal, worked out when first asked for, since most are never read.

Each follows from the memories that `scoring/affect/window.py` had in view when it was written. What a memory
has stored comes first: the links and appraisal of an older version, an LLM's appraisal, strengthened links.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from emotrace.recall.index.columns import Rows
from emotrace.schemas.stored.affect import Appraisal, Deferred, Link
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect import appraisal, links
from emotrace.scoring.affect.mood import CHARGED, charge, pad
from emotrace.scoring.affect.stamp import felt
from emotrace.scoring.affect.window import EACH
from emotrace.scoring.vectors import Numbers

if TYPE_CHECKING:
    from emotrace.recall.index.subject import SubjectIndex


class _Comparison(NamedTuple):
    links: list[Link]
    # Its highest cosine to a memory in view.
    closest: float


class _Line(NamedTuple):
    """Some rows in the order of writing, and their places in that order."""

    rows: Rows
    orders: Numbers


def links_of(index: "SubjectIndex", memory: Memory) -> list[Link]:
    imprint = memory.imprint
    if imprint is None:
        return []
    made = _compared(index, memory).links if imprint.deferred & Deferred.LINKS else []
    return links.joined(made, [link for link in imprint.links if link.target in index.rows])


def appraisal_of(index: "SubjectIndex", memory: Memory) -> Appraisal | None:
    imprint = memory.imprint
    if imprint is None or imprint.appraisal or not imprint.deferred & Deferred.APPRAISAL:
        return imprint.appraisal if imprint else None
    point = pad(imprint.first_affect or memory.affect)
    first = appraisal.appraise(memory.text, point, memory.importance, _compared(index, memory).closest)
    if not felt(memory) or charge(point) < CHARGED:
        return first
    line = index.derived(_lines)[2]
    sequel = line.rows[line.orders.searchsorted(imprint.order, "right") :][: appraisal.HINDSIGHT]
    if len(sequel) < appraisal.HINDSIGHT:
        return first
    cosines = index.embeddings.first_cosines(index.rows[memory.id], sequel).tolist()
    return appraisal.refine(first, list(zip(cosines, _points(index, sequel)[:, 0].tolist(), strict=True)))


def _compared(index: "SubjectIndex", memory: Memory) -> _Comparison:
    return index.settled(_compare, memory)


def _compare(index: "SubjectIndex", memory: Memory) -> _Comparison:
    order, row = _order(memory), index.rows[memory.id]
    rows = np.concatenate(
        [line.rows[: line.orders.searchsorted(order)][-EACH:] for line in index.derived(_lines)[:2]]
    )
    if not len(rows):
        return _Comparison([], 0.0)
    cosines = index.embeddings.first_cosines(row, rows)
    session = rows[index.sessions[rows] == index.sessions[row]]
    previous = index.at(session[index.column(_order)[session].argmax()]) if len(session) else None
    made = links.links_for(memory, previous, cosines, _points(index, rows), lambda at: index.at(rows[at]).id)
    return _Comparison(made, float(cosines.max()))


def _lines(index: "SubjectIndex") -> list[_Line]:
    """The plain memories, the charged ones, and the felt ones."""
    orders, charged = index.column(_order), index.column(_charge) >= CHARGED
    rows = np.flatnonzero(orders > 0)
    rows = rows[np.lexsort((index.tiebreaks[rows], orders[rows]))]
    parts = (rows[mask[rows]] for mask in (~charged, charged, index.column(felt) == 1))
    return [_Line(part, orders[part]) for part in parts]


def _points(index: "SubjectIndex", rows: Rows) -> Numbers:
    return np.array([index.column(axis)[rows] for axis in _AXES]).T


def _order(memory: Memory) -> float:
    return memory.imprint.order if memory.imprint else 0


def _charge(memory: Memory) -> float:
    return charge(pad(memory.affect))


_AXES = (lambda m: pad(m.affect)[0], lambda m: pad(m.affect)[1], lambda m: pad(m.affect)[2])
