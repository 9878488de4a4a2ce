"""Reading a present turn against a subject's history."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from emotrace.models.affect import load_affect_head
from emotrace.models.embedder import Embedder
from emotrace.models.tone import ToneEncoder
from emotrace.recall.answers.views import hit_fields
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.interpret.history import PastTurns, candidates, last_turns, order
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.times import format_time
from emotrace.scoring.affect.mood import pad
from emotrace.scoring.interpret.explanation import Citation, explain
from emotrace.scoring.interpret.interpretation import (
    Feelings,
    Interpretation,
    PastTurn,
    amount_features,
    feelings,
    judge,
)
from emotrace.scoring.interpret.logistic import Features, Models, chance, fitted
from emotrace.scoring.interpret.story import relevance, sameness
from emotrace.scoring.interpret.topics import is_vague, topic_of
from emotrace.scoring.vectors import Floats

Tones = Callable[[Sequence[str]], Floats]

# In cross-validation, each leaves a reading in about 7% of the cases that have no evidence.
LEAST_CHANCE, LEAST_TONELESS_CHANCE = 0.5, 0.7

_DAY = 86_400
_CONTEXT_CHARACTERS = 300
_SHORT_WORDS = 8
_LEAST_RELEVANCE, _MOST_TURNS = 0.25, 12


class HistorySearch(NamedTuple):
    found: PastTurns | None
    # The person's last turns, where the present carries on from them. They bear on it whatever is found.
    just_said: list[Memory]


class Story(NamedTuple):
    # Oldest first.
    memories: list[Memory]
    turns: list[PastTurn]
    felt: Feelings
    # What tells whether it is the present's own; None where the present carries on from it.
    signs: Features | None


class PresentReading(NamedTuple):
    story: Story
    judged: Interpretation
    # That the story is the present's own.
    chance: float


def insufficient(cause: str) -> dict[str, Any]:
    explanation = f"Insufficient evidence: {cause}."
    return {"reading": None, "affect": None, "confidence": 0.0, "evidence": [], "explanation": explanation}


def interpret(
    index: SubjectIndex, embedder: Embedder, encoder: ToneEncoder | None, text: str, session: str | None
) -> dict[str, Any]:
    """The answer of `POST /v1/interpret`."""
    models, tones = fitted(encoder is not None), encoder.encode if encoder else no_tones
    present = present_turn(embedder, tones, text)
    told = stories(searches(index, embedder, text, session), present, tones, index.latest, models)
    for story, judged, likelihood in readings(told, present, models):
        if likelihood >= (LEAST_CHANCE if encoder else LEAST_TONELESS_CHANCE):
            quotes = [_quote(story.memories[at]) for at in sorted(judged.evidence)]
            return {
                "reading": judged.emotion,
                "affect": dict(zip(("valence", "arousal", "dominance"), judged.affect, strict=True)),
                "confidence": round(likelihood * judged.sureness * (1 + judged.freshness) / 2, 2),
                "evidence": [hit_fields(story.memories[at], index) for at in judged.evidence],
                "explanation": explain(judged.emotion, judged.course, quotes),
            }
    return insufficient("too few earlier turns are clearly about this matter and show a feeling")


def no_tones(texts: Sequence[str]) -> Floats:
    return np.empty((len(texts), 0), np.float32)


def present_turn(embedder: Embedder, tones: Tones, text: str) -> PastTurn:
    valence, arousal, dominance = (
        load_affect_head(embedder).estimate([text], embedder.embed([text]))[0].tolist()
    )
    return PastTurn(text, (valence, arousal, dominance), tones([text])[0])


def searches(
    index: SubjectIndex, embedder: Embedder, text: str, session: str | None
) -> Iterator[HistorySearch]:
    """For the matter that the text names and, if it is vague, the one being talked of; the likelier first."""
    if not text.strip():
        return
    before = last_turns(index, session)
    # The present turn may have been sent as an event already, and is no evidence for itself.
    itself = [before.pop()] if before and before[-1].text.strip() == text.strip() else []
    carries_on = bool(session and before)
    if not before:
        before = last_turns(index, None, itself)
    contexts: list[list[Memory]] = [[]]
    # With no session to say that it carries on a conversation, only a short turn is taken to.
    if (carries_on or len(text.split()) <= _SHORT_WORDS) and is_vague(text) and (context := _context(before)):
        contexts.insert(0 if carries_on else 1, context)
    for context in contexts:
        whole = " ".join([*(memory.text[:_CONTEXT_CHARACTERS] for memory in context), text])
        found = candidates(index, embedder, whole, [*context, *itself])
        yield HistorySearch(found, [memory for memory in context if memory.role != "agent" and memory.affect])


def stories(
    searched: Iterable[HistorySearch], present: PastTurn, tones: Tones, latest: float, models: Models
) -> Iterator[Story]:
    """For each search, the story that it found; and then only what was just said."""
    toned: dict[str, Floats] = {}

    def story(past: list[tuple[Memory, float]]) -> Story:
        past = sorted(past, key=lambda each: order(each[0]))
        if new := [memory.text for memory, _ in past if memory.text not in toned]:
            toned.update(zip(new, tones(new), strict=True))
        turns = [_turn(memory, share, toned[memory.text], latest) for memory, share in past]
        return Story([memory for memory, _ in past], turns, feelings(turns, models), None)

    for found, just_said in searched:
        said = [(memory, 1.0) for memory in just_said]
        if found:
            relevances = relevance(found.compared, models.alone, models.in_company)
            if past := _likeliest(found.memories, relevances.tolist()):
                told = story(past + said)
                signs = {**sameness(found.compared, relevances), **amount_features(told.turns, told.felt)}
                yield told._replace(signs=signs | {"tone": present.tone, "carried_on": bool(said)})
        if said:
            yield story(said)


def readings(told: Iterable[Story], present: PastTurn, models: Models) -> Iterator[PresentReading]:
    for story in told:
        if judged := judge(present, story.turns, story.felt, models):
            checks = (models.related, models.same)
            own = np.prod([chance(story.signs, model) for model in checks]) if story.signs else 1
            yield PresentReading(story, judged, float(own))


def _likeliest(memories: Sequence[Memory], relevances: Sequence[float]) -> list[tuple[Memory, float]]:
    """Of a long story, the end."""
    past = [
        each
        for each in zip(memories, relevances, strict=True)
        if each[1] > _LEAST_RELEVANCE and each[0].affect
    ]
    return sorted(past, key=lambda each: each[1] > 0.5)[-_MOST_TURNS:]


def _context(before: list[Memory]) -> list[Memory]:
    """The latest turn that names a matter, with those after it; failing that, all of them."""
    for place, memory in reversed(list(enumerate(before))):
        text = memory.text[:_CONTEXT_CHARACTERS]
        if topic_of(text).has_people or (memory.role != "agent" and not is_vague(text)):
            return before[place:]
    return before


def _turn(memory: Memory, share: float, tone: Floats, latest: float) -> PastTurn:
    labelled = memory.supplied and memory.affect is not None and memory.affect.valence is not None
    return PastTurn(memory.text, pad(memory.affect), tone, labelled, share, (latest - memory.moment) / _DAY)


def _quote(memory: Memory) -> Citation:
    return Citation("" if memory.time is None else format_time(memory.time)[:10], memory.text)
