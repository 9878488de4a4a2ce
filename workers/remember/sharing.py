"""Sharing a busy partition's embedding among the workers that have none of their own to do.

A vector depends on its text alone, so nothing rests on this: what a helper does not answer is done here.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError

from emotrace import metrics
from emotrace.store.queues.embedding_jobs import EmbeddingJobs

# Less than this is not worth a round trip.
_SHARE_CHARS = 400
_MOST_HELPERS = 32
# A worker counts as busy for this long after it had enough to share.
_BUSY_SECONDS = 0.5
_ASK_SECONDS = 1.0
_PATIENCE_SECONDS = 1.0


class SharedEmbedding:
    def __init__(self, jobs: EmbeddingJobs, embed: Callable[[list[str]], list[bytes]]) -> None:
        self._jobs, self._embed = jobs, embed
        self._busy_until = 0.0

    def rows_of(self, texts: list[str]) -> list[bytes]:
        if (wanted := min(sum(map(len, texts)) // _SHARE_CHARS, len(texts), _MOST_HELPERS + 1) - 1) < 1:
            return self._embed(texts)
        self._busy_until = float("inf")
        try:
            return self._share(texts, self._jobs.claim_idle(wanted))
        finally:
            self._busy_until = time.monotonic() + _BUSY_SECONDS

    def help_others(self, stopping: threading.Event) -> None:
        """Until the process stops."""
        while not stopping.is_set():
            try:
                self._help_once()
            except RedisError:
                stopping.wait(_ASK_SECONDS)
            while time.monotonic() < self._busy_until and not stopping.wait(_BUSY_SECONDS / 5):
                pass

    def _share(self, texts: list[str], helpers: list[str]) -> list[bytes]:
        # Dealt out by length, so that the shares take equally long.
        ordered, count = sorted(texts, key=len), len(helpers) + 1
        own, *shares = (ordered[first::count] for first in range(count))
        jobs = list(map(self._jobs.hand_over, helpers, shares))
        try:
            rows = dict(zip(own, self._embed(own), strict=True))
        finally:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            answers = [
                self._jobs.collect(helper, job, max(0.01, deadline - time.monotonic()))
                for helper, job in zip(helpers, jobs, strict=True)
            ]
        for share, answer in zip(shares, answers, strict=True):
            rows.update(zip(share, answer or self._embed(share), strict=True))
        return [rows[text] for text in texts]

    def _help_once(self) -> None:
        if asked := self._jobs.ask(_ASK_SECONDS):
            rows: list[bytes] = []
            # The owner then meets the same error, and deals with it.
            with suppress(Exception):
                rows = self._embed(asked[1])
            self._jobs.answer(asked[0], rows)
            metrics.SHARED_TEXTS.inc(len(rows))
        elif time.monotonic() < self._busy_until:
            self._jobs.withdraw()
