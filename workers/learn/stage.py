"""The `learn` stage: the only writer of a tenant's ranking weights."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
from redis import Redis

from emotrace import metrics
from emotrace.schemas import limits
from emotrace.schemas.stored.items import Confirm, Feedback, ResetWeights, Restore
from emotrace.schemas.stored.learning import ContextWeights, Shown
from emotrace.scoring.learning.weights import context_key, learn, learn_from_outcome, learn_more
from emotrace.store import weights as store
from emotrace.store.keys import digest
from emotrace.store.tenants import read_settings
from emotrace.store.weights import POOLED
from emotrace.workers.runtime.stage import Effects, Entry, Stage

# Among the ids of memories, the feedback as a whole.
_WHOLE = ""


class Learn(Stage):
    name = "learn"
    batch_size = 200
    alone = (ResetWeights, Restore)

    def process(self, entries: Sequence[Entry], effects: Effects) -> None:
        tenants: dict[str, list[tuple[Entry, Feedback]]] = defaultdict(list)
        for entry in entries:
            item = entry.item
            if isinstance(item, ResetWeights):
                store.erase_weights(effects.writes, item.tenant)
            elif isinstance(item, Restore):
                store.put_weights(effects.writes, item.tenant, {item.name: item.value})
            elif isinstance(item, Feedback):
                tenants[item.tenant].append((entry, item))
        for tenant, given in tenants.items():
            _learn(self.redis, tenant, given, effects)


def _learn(redis: Redis, tenant: str, given: list[tuple[Entry, Feedback]], effects: Effects) -> None:
    rule = read_settings(redis, tenant).learning_rule
    names = [POOLED, *(context_key(feedback.context, feedback.emotion) for _, feedback in given)]
    weights, held = store.read_weights(redis, tenant, names), store.count_weights(redis, tenant)
    room = limits.CONTEXTS_PER_TENANT - (held - (POOLED in weights))
    pooled = weights.setdefault(POOLED, ContextWeights()).learned
    seen = store.seen_feedback(redis, tenant, [mark for _, each in given for mark in _marks(each).values()])
    for (entry, feedback), name in zip(given, names[1:], strict=True):
        fresh = {id: mark for id, mark in _marks(feedback).items() if mark not in seen}
        if not fresh:
            effects.counts[metrics.DUPLICATES, "learn"] += 1
            continue
        seen.update(fresh.values())
        for mark in fresh.values():
            store.note_feedback(effects.writes, tenant, mark, entry.arrived)
        useful = [id for id in feedback.useful if id in fresh or not feedback.recall]
        own = weights.get(name) or ContextWeights(feedback.context, feedback.emotion)
        shown = msgspec.msgpack.decode(feedback.shown, type=Shown)
        if _WHOLE not in fresh:
            learn_more(pooled, own.learned, shown, useful, sorted(set(feedback.useful) - set(useful)), rule)
        elif feedback.success is None:
            learn(pooled, own.learned, shown, useful, rule)
        else:
            learn_from_outcome(pooled, own.learned, shown, feedback.success, rule)
        if name not in weights and own.learned.observations and room > 0:
            weights[name], room = own, room - 1
        if useful:
            confirm = Confirm(tenant, feedback.subject, useful, feedback.vector, feedback.affect)
            effects.send(entry, "memories", (tenant, feedback.subject), confirm)
        if _WHOLE in fresh:
            effects.counts[metrics.FEEDBACK, "caller" if feedback.success is None else "outcome"] += 1
    store.put_weights(
        effects.writes, tenant, {name: msgspec.msgpack.encode(w) for name, w in weights.items()}
    )


def _marks(feedback: Feedback) -> dict[str, str]:
    """What is remembered, so that a recall is observed once and each of its memories is credited once."""
    if not feedback.recall:
        return {_WHOLE: feedback.id}
    return {_WHOLE: feedback.recall} | {id: digest(feedback.recall, id) for id in feedback.useful}
