"""A tenant's sessions across its subjects, from the lists that `detect` keeps."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec
from redis import Redis

from emotrace.schemas.states import Alert
from emotrace.schemas.stored.listing import Listing, listing_of
from emotrace.store import keys
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys
from emotrace.store.memories import session_part
from emotrace.store.sessions import GROUPS, decode_session

_READ_AT_ONCE = 2_000

decode_alerts = msgspec.msgpack.Decoder(list[Alert]).decode
_decode_listing = msgspec.msgpack.Decoder(Listing).decode


def note_later_alert(writes: Writes, where: SubjectKeys, session: str, time: float) -> None:
    writes.add("ZADD", keys.tenant_keys(where.tenant).noticed, time, where.ref(session))


def erase_later_alerts(writes: Writes, where: SubjectKeys, sessions: Iterable[str]) -> None:
    writes.add_many("ZREM", keys.tenant_keys(where.tenant).noticed, list(map(where.ref, sessions)))


class FleetFilter(NamedTuple):
    """As the parameters of `GET /v1/fleet`."""

    subject: str | None = None
    name: str = ""
    text: str = ""
    running: bool = False
    outcome: str | None = None
    alert: str | None = None


class Fleet:
    """The sessions that pass a filter. With none, its cost grows only with those that need attention.

    A session that fell silent, or whose user is upset, needs attention if that came after `lately`.
    """

    def __init__(self, redis: Redis, tenant: str, wanted: FleetFilter, lately: float) -> None:
        self._redis, self._tenant, self._keys = redis, tenant, keys.tenant_keys(tenant)
        self._wanted = wanted
        self._found: dict[str, list[bytes]] | None = None
        self._urgent = self._read_urgent(lately)
        if wanted == FleetFilter():
            self.counts = {group: self._size(group) for group in GROUPS}
            return
        self._found = {group: self._passing(self._candidates(group)) for group in GROUPS}
        self.counts = {group: len(refs) for group, refs in self._found.items()}
        passed = set(chain.from_iterable(self._found.values()))
        self._urgent = {ref: group for ref, group in self._urgent.items() if ref in passed}

    @property
    def standing(self) -> int:
        return len(self._urgent)

    def page(self, groups: Sequence[str], offset: int, limit: int) -> list[tuple[str, str, bool]]:
        """Each one's subject and name, and whether it needs attention.

        Those that do come first, then group after group; within one, the latest to enter it comes first.
        """
        refs = [ref for ref, group in self._urgent.items() if group in groups]
        sizes, urgent = Counter(self._urgent.values()), len(refs)
        refs, offset = refs[offset : offset + limit], max(0, offset - urgent)
        for group in groups:
            size = self.counts[group] - sizes[group]
            if len(refs) < limit and offset < size:
                listed = self._members(group) if self._found is None else self._found[group]
                calm = (ref for ref in listed if ref not in self._urgent)
                refs += islice(calm, offset, offset + limit - len(refs))
            offset = max(0, offset - size)
        # A session that changed its group between two reads may have come twice.
        return [(*_names(ref), ref in self._urgent) for ref in dict.fromkeys(refs)]

    def _size(self, group: str) -> int:
        size: Any = self._redis.zcard(self._keys.sessions_in(group))
        return int(size)

    def _members(self, group: str) -> Iterator[bytes]:
        start, count = 0, 100
        while True:
            refs: Any = self._redis.zrevrange(self._keys.sessions_in(group), start, start + count - 1)
            yield from refs
            if len(refs) < count:
                return
            start, count = start + count, _READ_AT_ONCE

    def _read_urgent(self, lately: float) -> dict[bytes, str]:
        """Their groups. Live runs come before silent and imported ones, and then the latest alert first."""
        with self._redis.pipeline(transaction=False) as pipeline:
            pipeline.zrange(self._keys.alerted, 0, -1, withscores=True)
            pipeline.zrangebyscore(self._keys.noticed, lately, "+inf", withscores=True)
            times: dict[bytes, float] = dict(chain.from_iterable(pipeline.execute()))
            listings = self._listings(list(times), later_alerts=True)
            refs = [ref for ref, listing in listings.items() if listing.needs_attention]
            refs.sort(key=lambda ref: (listings[ref].imported, listings[ref].closed, -times[ref], ref))
            for group in GROUPS if refs else ():
                pipeline.zmscore(self._keys.sessions_in(group), refs)  # type: ignore[arg-type]
            entered = zip(*pipeline.execute(), strict=True)
        return {
            ref: group
            for ref, scores in zip(refs, entered, strict=True)
            for group, score in zip(GROUPS, scores, strict=True)
            if score is not None
        }

    def _candidates(self, group: str) -> list[bytes]:
        wanted = self._wanted
        refs: Iterable[bytes] = dict.fromkeys(self._members(group))
        if wanted.alert == "standing":
            refs = (ref for ref in refs if ref in self._urgent)
        if wanted.subject:
            prefix = keys.subject_keys(self._tenant, wanted.subject).ref("").encode()
            refs = (ref for ref in refs if ref.startswith(prefix))
        if name := wanted.name.casefold():
            refs = (ref for ref in refs if name in _searched_name(ref))
        return list(refs)

    def _passing(self, refs: list[bytes]) -> list[bytes]:
        _, _, text, running, outcome, alert = self._wanted
        terms, alert = text.casefold().split(), None if alert == "standing" else alert
        if not (terms or running or outcome or alert):
            return refs

        def passes(ref: bytes, listing: Listing) -> bool:
            if (running and listing.closed) or (outcome and outcome != (listing.outcome or "none")):
                return False
            if alert and alert not in ([*listing.raised, "any"] if listing.raised else ["none"]):
                return False
            return all(term in listing.words or term in _searched_name(ref) for term in terms)

        listings = self._listings(refs, later_alerts=alert in ("any", "none", "escalate"))
        return [ref for ref in refs if ref in listings and passes(ref, listings[ref])]

    def _listings(self, refs: list[bytes], later_alerts: bool) -> dict[bytes, Listing]:
        """`later_alerts` adds those that `remember` raised."""
        listings: dict[bytes, Listing] = {}
        for start in range(0, len(refs), _READ_AT_ONCE):
            some = refs[start : start + _READ_AT_ONCE]
            stored: Any = self._redis.hmget(self._keys.listings, some)
            listings |= {
                ref: _decode_listing(value) for ref, value in zip(some, stored, strict=True) if value
            }
            # An earlier release stored sessions with no listing.
            unlisted = self._fields([ref for ref in some if ref not in listings], parts=False)
            listings |= {ref: listing_of(decode_session(value)) for ref, value in unlisted}
        if later_alerts:
            for ref, value in self._fields([ref for ref in listings if listings[ref].talks], parts=True):
                listings[ref].add_alerts(decode_alerts(value))
        return listings

    def _fields(self, refs: list[bytes], parts: bool) -> Iterator[tuple[bytes, bytes]]:
        """The sessions' records, or with `parts` their later alerts, as far as there are any."""
        asked: dict[str, dict[str, bytes]] = defaultdict(dict)
        for ref in refs:
            subject, name = _names(ref)
            where = keys.subject_keys(self._tenant, subject)
            key, field = (where.parts, session_part(name, "alerts")) if parts else (where.sessions, name)
            asked[key][field] = ref
        with self._redis.pipeline(transaction=False) as pipeline:
            for key, fields in asked.items():
                pipeline.hmget(key, list(fields))
            for fields, values in zip(asked.values(), pipeline.execute(), strict=True):
                yield from ((ref, value) for ref, value in zip(fields.values(), values, strict=True) if value)


def read_subjects(redis: Redis, tenant: str) -> list[tuple[str, int, float]]:
    """Each subject with its count of sessions and when it was last heard from, the latest first."""
    sessions, latest = Counter[bytes](), dict[bytes, float]()
    for ref, arrived in dict(
        redis.zscan_iter(keys.tenant_keys(tenant).sessions, count=_READ_AT_ONCE)
    ).items():
        subject = ref.split(b"/")[1]
        sessions[subject] += 1
        latest[subject] = max(arrived, latest.get(subject, arrived))
    order = sorted(latest, key=lambda subject: (-latest[subject], subject))
    return [(unquote(subject), sessions[subject], latest[subject]) for subject in order]


def read_running(redis: Redis, where: SubjectKeys, partitions: range) -> list[str]:
    """The names of a subject's open sessions, the latest heard from first."""
    lists = (keys.open_sessions(partition) for partition in partitions)
    heard = dict(each for key in lists for each in redis.zscan_iter(key, f"{where.ref('')}*", _READ_AT_ONCE))
    return [_names(ref)[1] for ref in sorted(heard, key=lambda ref: -heard[ref])]


def read_tally(redis: Redis) -> dict[str, int]:
    """How many open sessions each group has, over all tenants."""
    counts: Any = redis.hmget(keys.TALLY, GROUPS)
    return {group: int(count or 0) for group, count in zip(GROUPS, counts, strict=True)}


def _names(ref: bytes) -> tuple[str, str]:
    _, subject, session = keys.split_ref(ref)
    return subject, session


def _searched_name(ref: bytes) -> str:
    return unquote(ref.decode().partition("/")[2]).casefold()
