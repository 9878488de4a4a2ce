"""Each session's troubles, filed by signature for other sessions to read, and people's edits of lessons.

A record has one writer, the `detect` partition of its session, and goes when its session is erased.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from redis import Redis

from emotrace.schemas.stored.troubles import RECENT, Encounter, LessonEdit, Trouble
from emotrace.store import keys
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys

_encode = msgspec.msgpack.Encoder().encode
decode_encounter = msgspec.msgpack.Decoder(Encounter).decode
decode_edit = msgspec.msgpack.Decoder(LessonEdit).decode
# The field of `learned` that counts edits.
_EDITS = "edits"


class LessonKeys:
    def __init__(self, where: SubjectKeys) -> None:
        self._prefix = prefix = where.sessions.removesuffix("sessions")
        # Signatures, by the sessions that met them and by those that repaired them.
        self.troubles = prefix + "troubles"
        self.repairs = prefix + "repairs"
        # How often lessons have changed, by the first byte of their signatures.
        self.learned = prefix + "learned"
        self.edits = prefix + "lessons"
        # Whose advice quotes which lessons and sessions.
        self.taught = prefix + "taught"

    def records(self, signature: str) -> str:
        return f"{self._prefix}trouble:{signature}"

    def recent(self, signature: str, repaired: bool) -> str:
        """Sessions by time: those that repaired it, or the others that tried or were offered something."""
        return f"{self._prefix}{'repaired' if repaired else 'tried'}:{signature}"

    def causes(self, ending: str) -> str:
        return f"{self._prefix}causes:{ending}"


class StoredLessons:
    """Reads one subject's."""

    def __init__(self, redis: Redis, where: SubjectKeys) -> None:
        self._redis, self._keys = redis, LessonKeys(where)

    def filed(self, signatures: Sequence[str]) -> list[tuple[dict[str, Encounter], int, list[str]]]:
        """As a `Catalogue` reads them."""
        with self._redis.pipeline(transaction=False) as pipeline:
            for signature in signatures:
                pipeline.zrange(self._keys.recent(signature, True), -RECENT, -1)
                pipeline.zrange(self._keys.recent(signature, False), -RECENT, -1)
                pipeline.hlen(self._keys.records(signature))
                pipeline.zrevrange(self._keys.causes(signature), 0, RECENT - 1)
            found = pipeline.execute()
            names = [repaired + tried for repaired, tried in zip(found[::4], found[1::4], strict=True)]
            for signature, some in zip(signatures, names, strict=True):
                if some:
                    pipeline.hmget(self._keys.records(signature), some)
            values = iter(pipeline.execute())
        held = [zip(some, next(values), strict=True) if some else () for some in names]
        return [
            (
                {name.decode(): decode_encounter(value) for name, value in pairs if value},
                runs,
                [cause.decode() for cause in causes],
            )
            for pairs, runs, causes in zip(held, found[2::4], found[3::4], strict=True)
        ]

    def repaired(self, most: int) -> list[str]:
        """Signatures, those that the most sessions repaired first."""
        found: Any = self._redis.zrevrange(self._keys.repairs, 0, most - 1)
        return [signature.decode() for signature in found]

    def edits(self) -> dict[str, LessonEdit]:
        stored: Any = self._redis.hgetall(self._keys.edits)
        return {id.decode(): decode_edit(value) for id, value in sorted(stored.items())}

    def revisions(self) -> dict[bytes, bytes]:
        stored: Any = self._redis.hgetall(self._keys.learned)
        return dict(stored)


def revision_of(revisions: dict[bytes, bytes], signatures: Iterable[str]) -> int:
    """It changes whenever the lessons for one of the signatures do."""
    return sum(int(revisions.get(name.encode(), 0)) for name in (_EDITS, *(each[:2] for each in signatures)))


class LessonWrites:
    """One batch's changes to one subject's."""

    def __init__(self, writes: Writes, where: SubjectKeys) -> None:
        self._writes, self._where, self._keys = writes, where, LessonKeys(where)
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._learned: set[str] = set()

    def save(self, session: str, encounter: Encounter) -> None:
        trouble, add = encounter.trouble, self._writes.add
        signature, repaired = trouble.signature, trouble.repaired
        if trouble.listed and repaired != (trouble.listed == 2):
            add("ZREM", self._keys.recent(signature, not repaired), session)
        self._count(trouble, 1 + repaired)
        add("HSET", self._keys.records(signature), session, _encode(encounter))
        if trouble.tries or encounter.offers:
            add("ZADD", self._keys.recent(signature, repaired), trouble.last, session)

    def delete(self, session: str, trouble: Trouble) -> None:
        if trouble.listed:
            self._writes.add("HDEL", self._keys.records(trouble.signature), session)
            self._writes.add("ZREM", self._keys.recent(trouble.signature, trouble.listed == 2), session)
            self._count(trouble, 0)
        if trouble.tries:
            self.note_learned(trouble)

    def note_learned(self, trouble: Trouble) -> None:
        self._learned.update((trouble.signature[:2], trouble.ending[:2]))

    def edit(self, id: str, edit: LessonEdit | None) -> None:
        """With None, the edit is erased."""
        if edit:
            self._writes.add("HSET", self._keys.edits, id, _encode(edit))
        else:
            self._writes.add("HDEL", self._keys.edits, id)
        self._writes.add("UNTEACH", self._keys.taught, id)
        self._learned.add(_EDITS)

    def teach(
        self, session: str, text: str, lessons: Sequence[str], quoted: Sequence[tuple[str, str]]
    ) -> None:
        """Put lessons in a session's advice, unless one of the `quoted` records has been erased meanwhile.

        Those are signatures with sessions. Advice that has the same first of `lessons` is left as it is.
        """
        ids = " ".join([*lessons, *(keys.digest(name) for _, name in quoted)])
        records = [part for signature, name in quoted for part in (self._keys.records(signature), name)]
        self._writes.add("TEACH", self._where.now(session), self._keys.taught, text, ids, *records)

    def withdraw(self, sessions: Iterable[str]) -> None:
        """Take back all advice that quotes these sessions."""
        self._writes.add_many("UNTEACH", self._keys.taught, [keys.digest(name) for name in sessions])

    def finish(self) -> None:
        for key, counts in self._counts.items():
            for signature, change in counts.items():
                self._writes.add("ZINCRBY", key, change, signature)
            if min(counts.values()) <= 0:
                self._writes.add("ZREMRANGEBYSCORE", key, "-inf", 0)
        for name in sorted(self._learned):
            self._writes.add("HINCRBY", self._keys.learned, name, 1)

    def drop_orphans(self, edits: bool) -> None:
        """Once the subject has no sessions. Call it after `finish`."""
        self._writes.add("ORPHANS", self._where.sessions, self._keys.learned, *[self._keys.edits] * edits)

    def _count(self, trouble: Trouble, listed: int) -> None:
        if met := bool(listed) - bool(trouble.listed):
            self._counts[self._keys.troubles][trouble.signature] += met
        if repaired := (listed == 2) - (trouble.listed == 2):
            self._counts[self._keys.repairs][trouble.signature] += repaired
            if trouble.ending != trouble.signature:
                self._counts[self._keys.causes(trouble.ending)][trouble.signature] += repaired
        trouble.listed = listed
