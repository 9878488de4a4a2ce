"""Ranking weights learned from feedback: the defaults, plus a tenant's shift, plus a context's.

Wrong feedback makes every signal look weaker than it is. One more weight, on the default score as a whole,
takes that up. It fades the defaults in use only as far as the guard has seen the learned weights do better.
"""

import hashlib
import math
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, Literal

import msgspec
import numpy as np

from emotrace.schemas.events import Context
from emotrace.schemas.stored.learning import Learned, Shown
from emotrace.scoring.learning import fallback
from emotrace.scoring.learning.pairwise import pairwise_step
from emotrace.scoring.learning.published_rule import FUSED, published_step
from emotrace.scoring.vectors import Floats, Numbers, from_half, to_half

Rule = Literal["pairwise", "published"]

DEFAULT_WEIGHTS = msgspec.json.decode(
    files("emotrace.scoring.learning").joinpath("default_weights.json").read_bytes(), type=dict[str, float]
)
APPLIES_FROM = 5

# Among the names of signals, the default score as a whole.
_DEFAULTS = ""
# How far a weight is expected to be from the level above's, squared.
_TENANT_VARIANCE = 0.3
_CONTEXT_VARIANCE = 1.0
_DEFAULTS_VARIANCE = 0.1
# The odds, before any feedback, that a signal with no default weight is of no use.
_ODDS_OF_NO_USE = 20.0
# Below this chance of use its weight stays at zero, so that a recall need not work it out.
_LEAST_CHANCE = 0.15
# Belief is never so firm that a change in what is useful could not be followed.
_MOST_PRECISION = 50.0
# The defaults keep at least this share of their weight.
_LEAST_SCALE = 0.4
# An outcome says far less than feedback does.
_OUTCOME_RATE = 0.2
_OUTCOME_MEMORY = 50


def shown_of(signals: Sequence[str], ids: Sequence[str], values: Floats, count: int) -> Shown:
    return Shown(tuple(signals), tuple(ids), to_half(values), count)


def matrix_of(shown: Shown) -> Numbers:
    return from_half(shown.values).reshape(len(shown.ids), len(shown.signals)).astype(np.float64)


def context_key(context: Context, emotion: str) -> str:
    named = f"{context.task_type}|{emotion}|{context.complexity}|{context.domain}"
    return hashlib.sha256(named.encode()).hexdigest()[:16]


def level_in_use(pooled: Learned, own: Learned, rule: Rule) -> Literal["context", "tenant", "default"]:
    """The context's weights; if it has too little feedback or falls back, the tenant's; else the defaults."""

    def is_ready(level: Learned) -> bool:
        sound = bool(level.published) if rule == "published" else not fallback.falls_back(level.guard)
        return level.observations >= APPLIES_FROM and sound

    return "context" if is_ready(own) else "tenant" if is_ready(pooled) else "default"


def weights_for(pooled: Learned, own: Learned, rule: Rule) -> dict[str, float]:
    levels = {"context": (pooled, own), "tenant": (pooled,), "default": ()}[level_in_use(pooled, own, rule)]
    if rule == "published":
        return dict(levels[-1].published if levels else FUSED)
    return _weights(levels, fallback.trust(levels[-1].guard)) if levels else dict(DEFAULT_WEIGHTS)


def learn(pooled: Learned, own: Learned, shown: Shown, useful: Sequence[str], rule: Rule) -> None:
    """Take feedback on a recall. An empty `Shown`, as a recall of fixes gives, teaches nothing."""
    if not shown.ids:
        return
    pooled.observations += 1
    own.observations += 1
    values, good = matrix_of(shown), np.isin(shown.ids, useful)
    if not good.any():
        return
    if rule == "published":
        _learn_published(pooled, own, shown, values[good])
        return
    # Nothing is known of what was not shown, unless the caller has looked beyond it.
    seen = shown.count if not good[shown.count :].any() and not good[: shown.count].all() else len(good)
    if good[:seen].all():
        return
    default = _listed(DEFAULT_WEIGHTS, shown.signals)
    liked, others = values[good], values[:seen][~good[:seen]]
    for levels in ((pooled, own), (pooled,)):
        fallback.record(levels[-1].guard, _listed(_weights(levels, 1), shown.signals), default, liked, others)
    names = (*shown.signals, _DEFAULTS)
    values = np.column_stack([values, values @ default])
    # Mistakes are those of the weights as they count, so a signal that is needed goes on gaining evidence.
    shifts = _listed(pooled.shift, names) + _listed(own.shift, names)
    weights = np.append(default, 0) + shifts * [_chance_of_use((pooled, own), name) for name in names]
    variances = _variances(pooled, own, names)
    step, precision = pairwise_step(weights, variances.sum(axis=0), values[good], values[:seen][~good[:seen]])
    _move(pooled, own, names, step * variances / variances.sum(axis=0), precision)


def learn_more(
    pooled: Learned, own: Learned, shown: Shown, useful: Sequence[str], counted: Sequence[str], rule: Rule
) -> None:
    """Take feedback that is sent again with more memories than were `counted`. It is no new observation."""
    rest = ~np.isin(shown.ids, counted)
    ids = [id for id in shown.ids if id not in counted]
    values, count = matrix_of(shown)[rest].astype(np.float32), int(rest[: shown.count].sum())
    observations = pooled.observations, own.observations
    learn(pooled, own, shown_of(shown.signals, ids, values, count), useful, rule)
    pooled.observations, own.observations = observations


def learn_from_outcome(pooled: Learned, own: Learned, shown: Shown, success: bool, rule: Rule) -> None:
    """Favour what set the hits apart from the runners-up, as far as the session did better than usual."""
    if not shown.ids:
        return
    surprise, values = success - own.success_rate, matrix_of(shown)
    for level in (pooled, own):
        level.observations += 1
        level.outcomes += 1
        level.success_rate += (success - level.success_rate) / min(level.outcomes + 1, _OUTCOME_MEMORY)
    hits = min(shown.count, len(values) // 2)
    if rule == "published" and success:
        _learn_published(pooled, own, shown, values[: shown.count])
    elif rule == "pairwise" and hits:
        contrast = values[:hits].mean(axis=0) - values[hits:].mean(axis=0)
        steps = _OUTCOME_RATE * surprise * contrast * _variances(pooled, own, shown.signals)
        _move(pooled, own, shown.signals, steps, _OUTCOME_RATE * contrast**2)


def describe(learned: Learned, pooled: Learned | None = None, rule: Rule = "pairwise") -> dict[str, Any]:
    """A context's state, given its tenant's; or with no `pooled`, the tenant's own."""
    weights = weights_for(pooled, learned, rule) if pooled else weights_for(learned, Learned(), rule)
    return {
        "observations": learned.observations,
        "weights": weights,
        "lead": round(fallback.lead(learned.guard), 2),
        "fallen_back": rule == "pairwise" and fallback.falls_back(learned.guard),
    }


def _weights(levels: Sequence[Learned], trust: float) -> dict[str, float]:
    scale = max(1 + trust * sum(level.shift.get(_DEFAULTS, 0.0) for level in levels), _LEAST_SCALE)
    weights = {name: weight * scale for name, weight in DEFAULT_WEIGHTS.items()}
    for level in levels:
        for name, shift in level.shift.items():
            weights[name] = weights.get(name, 0.0) + shift
    weights.pop(_DEFAULTS, None)
    chances = {name: weight and _chance_of_use(levels, name) for name, weight in weights.items()}
    return {
        name: round(weights[name] * chance, 4) if chance >= _LEAST_CHANCE else 0.0
        for name, chance in chances.items()
    }


def _chance_of_use(levels: Sequence[Learned], name: str) -> float:
    """Of many idle signals, some move by luck. One counts as its shifts stand clear of their errors."""
    if name == _DEFAULTS or DEFAULT_WEIGHTS.get(name):
        return 1.0
    evidence = sum(
        level.shift.get(name, 0.0) ** 2 * (1 / variance + level.precision.get(name, 0.0))
        for level, variance in zip(levels, (_TENANT_VARIANCE, _CONTEXT_VARIANCE), strict=False)
    )
    return 1 / (1 + _ODDS_OF_NO_USE * math.exp(-evidence / 2))


def _learn_published(pooled: Learned, own: Learned, shown: Shown, useful: Numbers) -> None:
    scores = dict(zip(shown.signals, useful.mean(axis=0).tolist(), strict=True))
    for level in (pooled, own):
        level.published = published_step(level.published or FUSED, scores)


def _variances(pooled: Learned, own: Learned, names: Sequence[str]) -> Numbers:
    """A row for the tenant and one for the context."""
    priors = np.where(
        np.equal(names, _DEFAULTS), _DEFAULTS_VARIANCE, [[_TENANT_VARIANCE], [_CONTEXT_VARIANCE]]
    )
    variances: Numbers = 1 / (1 / priors + [_listed(pooled.precision, names), _listed(own.precision, names)])
    return variances


def _move(pooled: Learned, own: Learned, names: Sequence[str], steps: Numbers, precision: Numbers) -> None:
    for level, moves in zip((pooled, own), steps.tolist(), strict=True):
        for name, move, gained in zip(names, moves, precision.tolist(), strict=True):
            if gained:
                level.shift[name] = level.shift.get(name, 0.0) + move
                level.precision[name] = min(level.precision.get(name, 0.0) + gained, _MOST_PRECISION)


def _listed(values: dict[str, float], names: Sequence[str]) -> Numbers:
    return np.array([values.get(name, 0.0) for name in names])
