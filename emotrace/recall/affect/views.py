"""The affective layers as JSON: those of one memory, and those of a subject."""

from typing import Any

import msgspec
import numpy as np

from emotrace.recall.affect import measures
from emotrace.recall.affect.associations import appraisal_of, links_of
from emotrace.recall.index.subject import SubjectIndex
from emotrace.schemas.stored.affect import Feeling, Imprint, Pad
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.times import format_time
from emotrace.scoring.affect import decay, vividness
from emotrace.scoring.affect.mood import pad

_HISTORY = 200
_CONTRADICTIONS = 50


def imprint_fields(memory: Memory, index: SubjectIndex, latest: float) -> dict[str, Any]:
    """`latest` is the moment of the subject's latest memory, which ages are counted from."""
    imprint = memory.imprint or Imprint()
    rehearsals, importance = imprint.rehearsals, vividness.importance_of(memory)
    appraisal = appraisal_of(index, memory)
    stability = decay.stability(rehearsals)
    idle_hours = max(0.0, latest - decay.last_rehearsed(memory)) / 3_600
    age_days = max(0.0, latest - memory.moment) / 86_400
    return {
        "emotion_before": imprint.emotion_before or None,
        "narrative": imprint.narrative or None,
        "importance": importance,
        "vividness": float(decay.vividness(importance, age_days, stability)),
        "strength": float(decay.strength(idle_hours, pad(memory.affect)[1], rehearsals)),
        "stability": float(stability),
        "uses": imprint.uses,
        "rehearsals": rehearsals,
        **_mood_and_momentum(imprint.feeling),
        "appraisal": appraisal and msgspec.structs.asdict(appraisal),
        "links": [
            {"kind": link.kind, "memory": link.target, "strength": link.strength}
            for link in links_of(index, memory)
        ],
        "contradicts": imprint.contradicts if imprint.contradicts in index.rows else None,
        "first_affect": imprint.first_affect and msgspec.structs.asdict(imprint.first_affect),
        "merged": [
            {
                "id": origin.id,
                "event": origin.event,
                "session": origin.session,
                "time": format_time(origin.moment),
            }
            for origin in imprint.merged
        ],
    }


def subject_fields(index: SubjectIndex) -> dict[str, Any]:
    """All of it is read from the memories, so whatever erases them erases it."""
    feeling = measures.present_feeling(index)
    return {
        "memories": len(index),
        "affect": feeling and _axes(feeling.core),
        "emotion": (feeling and feeling.emotion) or None,
        **_mood_and_momentum(feeling),
        "history": _history(index),
        "contradictions": _contradictions(index),
    }


def _history(index: SubjectIndex) -> list[dict[str, Any]]:
    rows = measures.felt_rows(index)
    spread = rows[np.linspace(0, len(rows) - 1, min(len(rows), _HISTORY)).round().astype(int)]
    return [
        {
            "time": format_time(memory.moment),
            "memory": memory.id,
            "session": memory.session,
            "emotion": feeling.emotion or None,
            "affect": _axes(feeling.core),
            "mood": _axes(feeling.mood),
        }
        for memory in map(index.at, spread.tolist())
        if memory.imprint and (feeling := memory.imprint.feeling)
    ]


def _contradictions(index: SubjectIndex) -> list[dict[str, Any]]:
    rows = np.flatnonzero(index.labels(measures.contradicts).values)
    order = np.lexsort((index.tiebreaks[rows], index.moments[rows]))
    return [
        {"earlier": _side(earlier), "later": _side(later)}
        for later in map(index.at, rows[order[::-1][:_CONTRADICTIONS]].tolist())
        if (earlier := index.get(measures.contradicts(later) or ""))
    ]


def _side(memory: Memory) -> dict[str, Any]:
    named = {name: getattr(memory, name) for name in ("id", "event", "session", "text")}
    return {**named, "time": format_time(memory.moment), "valence": pad(memory.affect)[0]}


def _mood_and_momentum(feeling: Feeling | None) -> dict[str, Any]:
    return {
        "mood": feeling and _axes(feeling.mood),
        "momentum": feeling
        and {"velocity": _axes(feeling.velocity), "acceleration": _axes(feeling.acceleration)},
    }


def _axes(point: Pad) -> dict[str, float]:
    return dict(zip(measures.AXES, point, strict=True))
