"""Judges a store by the events that were accepted, and by the store of a run that had no faults.

It reads nothing but Redis. It leaves out what follows from arrival times, or from the order in which a
subject's sessions interleave, since two runs without faults differ in those as well.
"""

import re
from collections import Counter

import msgspec
from msgspec import Struct

from emotrace.schemas.stored.tracker import Norms
from emotrace.store import keys
from emotrace.store.memories import decode_memory
from emotrace.store.sessions import decode_session, decode_step
from emotrace.store.weights import decode_weights
from tests.faults.workload import ERASED
from tests.support.inspection import keys_holding

_unpack = msgspec.msgpack.decode
_decode_norms = msgspec.msgpack.Decoder(Norms).decode
# Caches, queues and positions in the log; advice depends on which fixes had been stored by then.
_PASSING = (
    "checkpoints",
    "meta",
    "log",
    "read",
    "webhooks",
    "changes",
    "recall",
    "recalls",
    "recall-sizes",
    "slot",
    "shown",
    "advised",
    "erasures",
    "mentions",
    "jobs",
)
_PASSING += ("trouble", "tried", "taught", "learned")
_ADVICE = (b"advice", b"split", b"offered:")


class Verdict(Struct):
    lost: list = []
    doubled: list = []
    # Each is a key and a field.
    different: list = []
    # Keys that hold erased text.
    resurrected: list = []


def verify(redis, reference, accepted):
    """An empty `Verdict` is a pass. `accepted` are the events that were not erased afterwards."""
    found, expected = _facts(redis), _facts(reference)
    sent, stored = Counter((event["subject"], event["id"]) for event in accepted), _stored_events(redis)
    return Verdict(
        lost=sorted(sent - stored),
        doubled=sorted(stored - sent),
        different=sorted(at for at in found | expected if found.get(at) != expected.get(at)),
        resurrected=keys_holding(redis, ERASED),
    )


def describe_differences(redis, reference):
    found, expected = _facts(redis), _facts(reference)
    return "".join(
        f"{at}\n  found {found.get(at)}\n  expected {expected.get(at)}\n"
        for at in sorted(found | expected)
        if found.get(at) != expected.get(at)
    )


def _stored_events(redis):
    return Counter(
        (keys.subject_of(key).subject, decode_step(step).event)
        for key in redis.scan_iter(keys.subject_pattern(None, "steps:*"), count=1_000)
        for step in redis.lrange(key, 0, -1)
    )


def _facts(redis):
    facts = {}
    for key in _keys(redis):
        # As one primary would name it.
        plain = re.sub(r"^emotrace:\{(emotrace:.*)\}|^(emotrace:slot):.*", r"\1\2", key)
        name = plain.rpartition("}:")[2].removeprefix("emotrace:").partition(":")[0]
        if name == "parts" and "/erased-" in key:
            name = "parts after an erasure"
        if name not in _PASSING:
            # The transports have different numbers of partitions.
            place = "emotrace:open" if name == "open" else plain
            facts |= {(place, field): fact for field, fact in _essentials(name, _read(redis, key)).items()}
    return facts


def _essentials(name, value):
    if isinstance(value, list):
        return {"": value}
    if name == "norms":
        return {repr(id): run for stored in value.values() for id, run in _decode_norms(stored).runs.items()}
    if name == "feedback":
        return {"count": len(value)}  # Its ids come from the recalls', which are random.
    if isinstance(value, set):
        return dict.fromkeys(map(repr, value), True)
    essence = {
        "sessions": lambda stored: (
            _unpack(stored) | {"arrived": 0, "offers": [], "troubles": _troubles(stored)}
        ),
        "memories": lambda stored: _memory(decode_memory(stored)),
        "weights": lambda stored: decode_weights(stored).learned.observations,
        "parts": _part,
        # A new memory may be numbered before another partition's erasure has come, so count those held.
        "parts after an erasure": lambda stored: len(list(filter(None, _unpack(stored)["recent"]))),
        "tally": lambda count: int(count) or None,
    }.get(name, bytes)
    return {repr(field): essence(stored) for field, stored in value.items() if not field.startswith(_ADVICE)}


def _troubles(stored):
    met = decode_session(stored).troubles.met.values()
    return [msgspec.structs.replace(trouble, first=0, last=0) for trouble in met]


def _memory(memory):
    uses = memory.imprint.uses if memory.imprint else 0
    # Confirmation moves a memory's vector and affect by amounts that depend on when it came.
    moved = {"vectors": b"", "affect": None, "emotion": ""} if uses else {}
    return msgspec.structs.replace(memory, arrived=0, imprint=None, **moved), uses


def _part(stored):
    """Of a subject's running affect, the count of memories that have entered it."""
    part = _unpack(stored)
    return part.get("order") if isinstance(part, dict) else part


def _keys(redis):
    return sorted({key.decode() for key in redis.scan_iter(count=1_000)})


def _read(redis, key):
    kind = redis.type(key)
    if kind == b"hash":
        return redis.hgetall(key)
    if kind == b"zset":
        return set(redis.zrange(key, 0, -1))
    return redis.lrange(key, 0, -1)
