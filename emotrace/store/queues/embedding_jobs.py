"""Texts that a busy worker hands to idle ones to embed. They are here only until taken, seconds at most."""

import secrets
from collections.abc import Sequence
from typing import Any

import msgspec
from redis import Redis

from emotrace.store.keys import digest

_LIFE_SECONDS = 5

_encode = msgspec.msgpack.Encoder().encode
_decode_job = msgspec.msgpack.Decoder(tuple[str, list[str]]).decode
_decode_rows = msgspec.msgpack.Decoder(list[bytes]).decode


class EmbeddingJobs:
    """One worker's end. It meets only workers whose embedder has the same name."""

    def __init__(self, redis: Redis, embedder: str) -> None:
        self._redis, self._prefix = redis, f"emotrace:{{embedding}}:jobs:{digest(embedder)}:"
        self._idle, self._inbox = self._prefix + "idle", self._new_key()

    def claim_idle(self, most: int) -> list[str]:
        """The inboxes of other workers that wait for a job. Nobody else gets them until they ask again."""
        inboxes: Any = self._redis.spop(self._idle, most)
        return [name for inbox in inboxes if (name := inbox.decode()) != self._inbox]

    def hand_over(self, inbox: str, texts: Sequence[str]) -> str:
        """Returns where the answer will be."""
        self._push(inbox, (job := self._new_key(), texts))
        return job

    def collect(self, inbox: str, job: str, seconds: float) -> list[bytes]:
        """A row for each text; or none, and the texts are withdrawn."""
        if answer := self._pop(job, seconds):
            return _decode_rows(answer)
        self._redis.unlink(inbox)
        return []

    def ask(self, seconds: float) -> tuple[str, list[str]] | None:
        """Wait, as idle, for a job and its texts."""
        with self._redis.pipeline(transaction=False) as pipeline:
            pipeline.sadd(self._idle, self._inbox)
            pipeline.expire(self._idle, _LIFE_SECONDS)
            pipeline.execute()
        job = self._pop(self._inbox, seconds)
        return _decode_job(job) if job else None

    def answer(self, job: str, rows: list[bytes]) -> None:
        self._push(job, rows)

    def withdraw(self) -> None:
        self._redis.srem(self._idle, self._inbox)

    def _new_key(self) -> str:
        return self._prefix + secrets.token_hex(8)

    def _push(self, key: str, value: object) -> None:
        push = "redis.call('RPUSH', KEYS[1], ARGV[1]) redis.call('EXPIRE', KEYS[1], ARGV[2])"
        self._redis.eval(push, 1, key, _encode(value), _LIFE_SECONDS)

    def _pop(self, key: str, seconds: float) -> bytes | None:
        popped: Any = self._redis.blpop([key], seconds)
        return popped[1] if popped else None
