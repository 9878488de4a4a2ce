"""Which memories a request's `kind` and `where` let through."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from emotrace.recall.affect.filters import AFFECTIVE_FILTERS
from emotrace.recall.index.columns import Mask, json_label
from emotrace.recall.index.validity import valid_at
from emotrace.schemas.events import Outcome
from emotrace.schemas.requests import Where
from emotrace.schemas.states import STATES, State
from emotrace.schemas.stored.memories import Memory, MemoryKind

if TYPE_CHECKING:
    from emotrace.recall.index.subject import SubjectIndex

# Takes the value of its field of `Where`, and gives the rows that pass.
Filter = Callable[["SubjectIndex", Any], Mask]

_BEFORE_BREAKTHROUGH = 3


def allowed(index: "SubjectIndex", kinds: Sequence[MemoryKind], where: Where) -> Mask:
    """For each row, whether it is live, of one of the kinds, and passes every filter that is set."""
    mask = np.zeros(len(index.memories), np.bool_)
    for kind in kinds:
        if kind in index.labels(kind_of).numbers:
            mask |= index.labels(kind_of).equals(kind)
    for name, passing in FILTERS.items():
        value = getattr(where, name)
        if value is not None and value is not False and value != {}:
            mask &= passing(index, value)
    return mask


def kind_of(memory: Memory) -> str:
    return memory.kind


def state_of(memory: Memory) -> str | None:
    return memory.state


def _position(memory: Memory) -> float:
    return memory.position


def _state(index: "SubjectIndex", state: State) -> Mask:
    passed_through: Mask = index.arcs.visited.values[index.sessions, STATES.index(state)]
    return index.labels(state_of).equals(state) | (passed_through & index.labels(kind_of).equals("episode"))


def _outcome(index: "SubjectIndex", outcome: Outcome) -> Mask:
    outcomes = index.arcs.outcomes
    same = (
        outcomes.equals(outcome) | outcomes.equals("") if outcome == "unknown" else outcomes.equals(outcome)
    )
    return same[index.sessions]


def _session(index: "SubjectIndex", session: str) -> Mask:
    same: Mask = index.sessions == index.arcs.rows.get(session, -1)
    return same


def _metadata(index: "SubjectIndex", wanted: Mapping[str, Any]) -> Mask:
    same = [index.metadata(key).equals(json_label(value)) for key, value in wanted.items()]
    mask: Mask = np.logical_and.reduce(same)
    return mask


def _before_breakthrough(index: "SubjectIndex", _: bool) -> Mask:
    """The last few texts up to each breakthrough, the fix that made it, and its session's episode."""
    had_one = np.zeros(len(index.arcs.rows), np.bool_)
    had_one[[index.arcs.rows[session] for session in index.arcs.breakthroughs]] = True
    positions, kinds = index.column(_position), index.labels(kind_of)
    mask = had_one[index.sessions] & kinds.equals("episode")
    # A key orders rows by session and then position, so one search finds what precedes every breakthrough.
    stride = np.nanmax(positions, initial=0) + 1
    sessions, reached = (
        np.array(
            [
                (index.arcs.rows[name], at)
                for name, all_at in index.arcs.breakthroughs.items()
                for at in all_at
            ]
        )
        .reshape(-1, 2)
        .T
    )
    texts = kinds.equals("message") | kinds.equals("note") | kinds.equals("fact")
    for group, count in ((texts, _BEFORE_BREAKTHROUGH), (kinds.equals("fix"), 1)):
        rows = np.flatnonzero(group & had_one[index.sessions])
        rows = rows[np.lexsort((index.tiebreaks[rows], index.sessions[rows]))]
        keys = index.sessions[rows] * stride + positions[rows]
        ends = np.searchsorted(keys, sessions * stride + np.minimum(reached, stride - 1), side="right")
        starts = np.searchsorted(keys, sessions * stride)
        for start, end in zip(np.maximum(starts, ends - count).tolist(), ends.tolist(), strict=True):
            mask[rows[start:end]] = True
    return mask


FILTERS: dict[str, Filter] = {
    "state": _state,
    "outcome": _outcome,
    "session": _session,
    "since": lambda index, moment: index.moments >= moment,
    "until": lambda index, moment: index.moments <= moment,
    "as_of": valid_at,
    "metadata": _metadata,
    "before_breakthrough": _before_breakthrough,
    **AFFECTIVE_FILTERS,
}
