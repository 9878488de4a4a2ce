"""Which memories link to a memory, or were merged from a session's, so that an erasure need not read all.

A sorted set of "target source". It may leave out links within one session.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from redis import Redis

from emotrace.schemas.stored.memories import Memory
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys, digest

# The member that says that the set is whole. A subject from format version 1 has none.
_WHOLE = ""


def are_indexed(redis: Redis, where: SubjectKeys) -> bool:
    return redis.zscore(where.mentions, _WHOLE) is not None


def mentioning(redis: Redis, where: SubjectKeys, ids: Iterable[str], sessions: Iterable[str]) -> list[str]:
    with redis.pipeline(transaction=False) as pipeline:
        for target in (*ids, *map(digest, sessions)):
            pipeline.zrangebylex(where.mentions, *_span(target))
        found: Any = pipeline.execute()
    return sorted({member.decode().split(" ", 1)[1] for members in found for member in members})


def remove_mentions(
    writes: Writes, where: SubjectKeys, gone: Mapping[str, Memory], sessions: list[str]
) -> None:
    writes.add_many("ZREM", where.mentions, [x for memory in gone.values() for x in _members(memory, {})])
    for target in (*(id for id, memory in gone.items() if memory.imprint), *map(digest, sessions)):
        writes.add("ZREMRANGEBYLEX", where.mentions, *_span(target))


def add_mentions(
    writes: Writes,
    where: SubjectKeys,
    memories: Iterable[Memory],
    held: Mapping[str, Memory | None],
    whole: bool,
) -> None:
    """`held` are memories at hand, which tell the links within a session. `whole` says that these are all."""
    members = [member for memory in memories for member in _members(memory, held)] + [_WHOLE] * whole
    writes.add_many("ZADD", where.mentions, [x for member in members for x in (0, member)])


def _members(memory: Memory, held: Mapping[str, Memory | None]) -> list[str]:
    if (imprint := memory.imprint) is None:
        return []
    ids = filter(None, {imprint.contradicts, *(link.target for link in imprint.links)})
    targets = [id for id in ids if not (other := held.get(id)) or other.session != memory.session]
    return [f"{target} {memory.id}" for target in targets + [digest(each.session) for each in imprint.merged]]


def _span(target: str) -> tuple[str, str]:
    return f"({target} ", f"({target}!"
