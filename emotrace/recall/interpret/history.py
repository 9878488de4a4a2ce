"""Finding the past turns that may bear on a present one."""

import math
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from emotrace.models.embedder import Embedder
from emotrace.recall.index.columns import Mask, Rows, highest
from emotrace.recall.index.subject import NO_ROW, SubjectIndex
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.interpret.outcomes import is_request
from emotrace.scoring.interpret.story import Comparison
from emotrace.scoring.interpret.topics import TurnTopic, search_terms, shape_of, topic_of, without_stance
from emotrace.scoring.vectors import Floats, unit

# How many turns each way of looking may bring.
_EACH = 16
_NEAR = 0.25
_MOST_WORDS = 12
_SHAPE_REMOVED = 0.8
_LOOK_BACK = 4
_UNRELATED = (
    "The oven is on.",
    "Tax law changed.",
    "Owls hunt at night.",
    "My knee clicks.",
    "Jazz is loud.",
)
_floors: dict[str, float] = {}


class PastTurns(NamedTuple):
    # Oldest first.
    memories: list[Memory]
    compared: Comparison


def candidates(
    index: SubjectIndex, embedder: Embedder, text: str, skip: Sequence[Memory]
) -> PastTurns | None:
    """The subject's own turns that may be on the matter of `text`, less those to `skip`."""
    said, text = text, without_stance(text)
    present = topic_of(text)
    own = index.column(_own) == 1
    own[[index.rows[memory.id] for memory in skip]] = False
    if not present.words or not own.any():
        return None
    closeness = _closeness(index, embedder, text)
    rows = _shortlist(index, present, closeness, own)
    memories, vectors, floor = (
        [index.at(row) for row in rows],
        index.embeddings.vectors(rows),
        _floor(embedder),
    )
    past = [topic_of(memory.text) for memory in memories]
    aliases = {alias for matter in (present, *past) for alias in matter.aliases}
    present = present.known_as(aliases)._replace(words=dict(islice(present.words.items(), _MOST_WORDS)))
    cosines = _above(vectors @ embedder.embed([said, *present.words.values()]).T, floor)
    compared = Comparison(
        present,
        [matter.known_as(aliases) for matter in past],
        closeness[rows],
        cosines[:, 0],
        cosines[:, 1:],
        _above(vectors @ vectors.T, floor),
        [is_request(memory.text) and not memory.supplied for memory in memories],
        _follows(memories),
        int(own.sum()),
    )
    return PastTurns(memories, compared)


def last_turns(index: SubjectIndex, session: str | None, skip: Sequence[Memory] = ()) -> list[Memory]:
    """The end of a session, oldest first; with none given, of the subject's latest."""
    spoken = ~np.isnan(index.column(_own))
    spoken[[index.rows[memory.id] for memory in skip]] = False
    if not spoken.any():
        return []
    session = session or index.at(_latest(index, np.flatnonzero(spoken), 1)[0]).session
    rows = np.flatnonzero(spoken & index.labels(_session).equals(session))
    return [index.at(row) for row in rows[np.argsort(index.tiebreaks[rows])[-_LOOK_BACK:]]]


def _closeness(index: SubjectIndex, embedder: Embedder, text: str) -> Floats:
    """Each row's cosine to the text, less what it owes to a shared shape, such as "was moved to Monday"."""
    floor = _floor(embedder)
    whole, shape = embedder.embed([text, shape_of(text) or "."])
    share = _SHAPE_REMOVED * max(float(whole @ shape - floor) / (1 - floor), 0)
    probe = whole - share * shape
    products = index.embeddings.cosines(probe, np.arange(len(index.memories))) * np.linalg.norm(probe)
    closeness = (products - floor * (1 - share)) / ((1 - floor) * math.sqrt(1 - share**2))
    return np.asarray(closeness, np.float32)


def _shortlist(index: SubjectIndex, matter: TurnTopic, closeness: Floats, own: Mask) -> Rows:
    """The nearest, their kin, and the latest that are near or share a word: a story's end counts most."""
    rows = np.flatnonzero(own)
    nearest = rows[highest(closeness[rows], _EACH, index.tiebreaks[rows])]
    best = nearest[highest(closeness[nearest], 3, index.tiebreaks[nearest])]
    kinship = index.embeddings.cosines(unit(index.embeddings.vectors(best).sum(axis=0)), rows)
    kin = rows[highest(kinship, _EACH, index.tiebreaks[rows])]
    found = [nearest, kin, _latest(index, rows[closeness[rows] > _NEAR], _EACH)]
    for asked in search_terms(matter._replace(words={})), search_terms(matter):
        holding = np.unique(index.lexicon.holding(asked))
        found.append(_latest(index, holding[own[holding]], _EACH))
    # What was said next, or after the reply, may name nothing: "I did. She changed the subject."
    sequels = nearest
    for _ in range(2):
        sequels = index.beside[sequels, 1]
        sequels = sequels[sequels != NO_ROW]
        found.append(sequels[own[sequels]])
    return np.array(sorted(np.unique(np.concatenate(found)), key=lambda row: order(index.at(row))), np.intp)


def _latest(index: SubjectIndex, rows: Rows, count: int) -> Rows:
    return rows[highest(index.moments[rows], count, index.tiebreaks[rows])]


def _follows(memories: Sequence[Memory]) -> list[bool]:
    """Whether each is next in its session to the one before it, or has only a reply between them."""
    return [False, *(a.session == b.session and 0 < b.turn - a.turn <= 2 for a, b in pairwise(memories))]


def _floor(embedder: Embedder) -> float:
    """The cosine of unrelated texts, which differs from model to model."""
    if embedder.name not in _floors:
        vectors = embedder.embed(_UNRELATED)
        _floors[embedder.name] = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
    return _floors[embedder.name]


def _above(cosines: Floats, floor: float) -> Floats:
    return ((cosines - floor) / (1 - floor)).astype(np.float32)


def order(memory: Memory) -> tuple[float, str, int]:
    return memory.moment, memory.session, memory.position


def _own(memory: Memory) -> bool | None:
    """An assistant's turns say what is being talked of, but not how the person feels."""
    return memory.role != "agent" if memory.kind in ("message", "note") else None


def _session(memory: Memory) -> str:
    return memory.session
