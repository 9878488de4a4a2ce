"""A tenant's sessions across its subjects, from the lists that `detect` keeps for each group."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from redis import Redis

from emotrace.store import keys
from emotrace.store.backend.cluster import as_cluster
from emotrace.store.sessions import GROUPS

_SCANNED_AT_ONCE = 2_000


class Fleet:
    """All of a tenant's sessions. A page costs the same however many there are."""

    def __init__(self, redis: Redis, tenant: str) -> None:
        self._redis, self._keys = redis, keys.tenant_keys(tenant)
        self.counts = dict(zip(GROUPS, self._count(), strict=True))

    def page(self, groups: Sequence[str], offset: int, limit: int) -> list[tuple[str, str]]:
        """Subjects and sessions, group after group; within one, the latest to enter it comes first."""
        refs: list[bytes] = []
        for group in groups:
            if (count := min(self.counts[group] - offset, limit - len(refs))) > 0:
                refs += self._slice(group, offset, count)
            offset = max(0, offset - self.counts[group])
        # A session that changed its group between two reads may have come twice.
        return [(subject, session) for _, subject, session in map(keys.split_ref, dict.fromkeys(refs))]

    def _count(self) -> list[int]:
        with self._redis.pipeline() as pipeline:
            for group in GROUPS:
                pipeline.zcard(self._keys.sessions_in(group))
            return pipeline.execute()

    def _slice(self, group: str, start: int, count: int) -> list[bytes]:
        refs: Any = self._redis.zrevrange(self._keys.sessions_in(group), start, start + count - 1)
        return list(refs)


class FilteredFleet(Fleet):
    """The sessions of one `subject`, with `name` in their own or their subject's, and open in `partitions`.

    Each filter is optional. It reads the names of all sessions, or with `partitions` of all open ones.
    """

    def __init__(
        self, redis: Redis, tenant: str, subject: str | None, name: str, partitions: range | None
    ) -> None:
        prefix = keys.subject_keys(tenant, subject).ref("").encode() if subject else b""
        name, self._refs = name.casefold(), dict[str, list[bytes]]()
        for group in GROUPS:
            key = keys.tenant_keys(tenant).sessions_in(group)
            listed = _scan(redis, key) if partitions is None else _open(redis, key, partitions)
            found = (
                (entered, ref)
                for ref, entered in listed
                if ref.startswith(prefix) and name in unquote(ref.decode().partition("/")[2]).casefold()
            )
            self._refs[group] = [ref for _, ref in sorted(found, reverse=True)]
        super().__init__(redis, tenant)

    def _count(self) -> list[int]:
        return [len(self._refs[group]) for group in GROUPS]

    def _slice(self, group: str, start: int, count: int) -> list[bytes]:
        return self._refs[group][start : start + count]


def read_subjects(redis: Redis, tenant: str) -> list[tuple[str, int, float]]:
    """Each subject with its count of sessions and when it was last heard from, the latest first."""
    sessions, latest = Counter[bytes](), dict[bytes, float]()
    for ref, arrived in _scan(redis, keys.tenant_keys(tenant).sessions):
        subject = ref.split(b"/")[1]
        sessions[subject] += 1
        latest[subject] = max(arrived, latest.get(subject, arrived))
    order = sorted(latest, key=lambda subject: (-latest[subject], subject))
    return [(unquote(subject), sessions[subject], latest[subject]) for subject in order]


def read_tally(redis: Redis) -> dict[str, int]:
    """How many open sessions each group has, over all tenants."""
    counts: Any = redis.hmget(keys.TALLY, GROUPS)
    return {group: int(count or 0) for group, count in zip(GROUPS, counts, strict=True)}


def _scan(redis: Redis, key: str) -> Iterator[tuple[bytes, float]]:
    """Each member once, though a scan may give one twice."""
    yield from dict(redis.zscan_iter(key, count=_SCANNED_AT_ONCE)).items()


def _open(redis: Redis, key: str, partitions: range) -> Iterator[tuple[bytes, float]]:
    if as_cluster(redis):
        # The lists are in different slots.
        with redis.pipeline(transaction=False) as pipeline:
            for partition in partitions:
                pipeline.zrange(keys.open_sessions(partition), 0, -1)
            refs = [ref for members in pipeline.execute() for ref in members]
        times: Any = redis.zmscore(key, refs) if refs else []
        yield from ((ref, time) for ref, time in zip(refs, times, strict=True) if time is not None)
        return
    with redis.pipeline(transaction=False) as pipeline:
        for partition in partitions:
            lists: Any = {key: 1, keys.open_sessions(partition): 0}
            pipeline.zinter(lists, withscores=True)
        for members in pipeline.execute():
            yield from members
