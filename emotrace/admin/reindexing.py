"""Embedding a whole store again."""

from collections.abc import Iterator

from redis import Redis

from emotrace.models.embedder import Embedder
from emotrace.store import keys
from emotrace.store.backend.writes import Writes
from emotrace.store.exports import memory_pages, subjects
from emotrace.store.memories import SubjectMemories
from emotrace.store.meta import REINDEXING, check_format
from emotrace.workers.runtime.embedding import Vectorizer


def reindex_store(redis: Redis, embedder: Embedder) -> Iterator[tuple[int, int]]:
    """Yields the memories done and their total. Until it ends, no server or worker takes the store."""
    check_format(redis)
    redis.hset(keys.META, "embedder", REINDEXING)
    everyone, vectorizer, done = subjects(redis, None), Vectorizer(embedder), 0
    with redis.pipeline(transaction=False) as pipeline:
        for where in everyone:
            pipeline.hlen(where.memories)
        total = sum(pipeline.execute())
    for where in everyone:
        for memories in memory_pages(redis, where):
            store, writes = SubjectMemories(redis, where), Writes()
            store.load(memory.id for memory in memories)
            for memory in memories:
                memory.vectors = b""
            vectorizer.fill(memories)
            store.update(memories)
            store.save(writes)
            writes.commit(redis)
            done += len(memories)
            yield done, total
        # They hold the old embedder's vectors of their queries.
        redis.unlink(where.shown, f"{where.shown}:order")
    redis.hset(keys.META, "embedder", embedder.name)
