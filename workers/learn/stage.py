"""The `learn` stage: the only writer of a tenant's ranking weights."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from redis import Redis

from emotrace import metrics
from emotrace.schemas import limits
from emotrace.schemas.stored.items import Confirm, Feedback, ResetWeights, Restore
from emotrace.schemas.stored.learning import ContextWeights, Shown
from emotrace.scoring.learning.weights import context_key, learn, learn_from_outcome
from emotrace.store.keys import tenant_keys
from emotrace.store.tenants import read_settings
from emotrace.store.weights import POOLED, decode_weights
from emotrace.workers.runtime.stage import Effects, Entry, Stage

_REMEMBERED_FEEDBACK = 100_000


class Learn(Stage):
    name = "learn"
    batch_size = 200
    alone = (ResetWeights, Restore)

    def process(self, entries: Sequence[Entry], effects: Effects) -> None:
        tenants: dict[str, list[tuple[Entry, Feedback]]] = defaultdict(list)
        for entry in entries:
            item = entry.item
            if isinstance(item, ResetWeights):
                effects.writes.add("UNLINK", tenant_keys(item.tenant).weights)
            elif isinstance(item, Restore):
                effects.writes.add("HSET", tenant_keys(item.tenant).weights, item.name, item.value)
            elif isinstance(item, Feedback):
                tenants[item.tenant].append((entry, item))
        for tenant, given in tenants.items():
            _learn(self.redis, tenant, given, effects)


def _learn(redis: Redis, tenant: str, given: list[tuple[Entry, Feedback]], effects: Effects) -> None:
    where, rule = tenant_keys(tenant), read_settings(redis, tenant).learning_rule
    names = [POOLED, *(context_key(feedback.context, feedback.emotion) for _, feedback in given)]
    stored: Any = redis.hmget(where.weights, names)
    times: Any = redis.zmscore(where.feedback, [feedback.id for _, feedback in given])
    held: Any = redis.hlen(where.weights)
    weights = {name: decode_weights(value) for name, value in zip(names, stored, strict=True) if value}
    room = limits.CONTEXTS_PER_TENANT - (held - (POOLED in weights))
    pooled = weights.setdefault(POOLED, ContextWeights()).learned
    seen = {feedback.id for (_, feedback), time in zip(given, times, strict=True) if time is not None}
    for (entry, feedback), name in zip(given, names[1:], strict=True):
        if feedback.id in seen:
            effects.counts[metrics.DUPLICATES, "learn"] += 1
            continue
        seen.add(feedback.id)
        effects.writes.add("ZADD", where.feedback, entry.arrived, feedback.id)
        own = weights.get(name) or ContextWeights(feedback.context, feedback.emotion)
        shown = msgspec.msgpack.decode(feedback.shown, type=Shown)
        if feedback.success is None:
            learn(pooled, own.learned, shown, feedback.useful, rule)
        else:
            learn_from_outcome(pooled, own.learned, shown, feedback.success, rule)
        if name not in weights and own.learned.observations and room > 0:
            weights[name], room = own, room - 1
        if feedback.useful:
            confirm = Confirm(tenant, feedback.subject, feedback.useful, feedback.vector, feedback.affect)
            effects.send(entry, "memories", (tenant, feedback.subject), confirm)
        effects.counts[metrics.FEEDBACK, "caller" if feedback.success is None else "outcome"] += 1
    fields = [x for name, value in weights.items() for x in (name, msgspec.msgpack.encode(value))]
    effects.writes.add_many("HSET", where.weights, fields)
    effects.writes.add("ZREMRANGEBYRANK", where.feedback, 0, -_REMEMBERED_FEEDBACK - 1)
