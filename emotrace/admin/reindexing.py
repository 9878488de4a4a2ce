"""Embedding a whole store again."""

from collections.abc import Iterator

from redis import Redis

from emotrace.models.embedder import Embedder
from emotrace.store.backend.writes import Writes
from emotrace.store.exports import memory_pages, subjects
from emotrace.store.memories import SubjectMemories
from emotrace.store.meta import REINDEXING, check_format, set_embedder
from emotrace.store.recalls import erase_recalls
from emotrace.store.subjects import memories_of
from emotrace.workers.runtime.embedding import Vectorizer


def reindex_store(redis: Redis, embedder: Embedder) -> Iterator[tuple[int, int]]:
    """Yields the memories done and their total. Until it ends, no server or worker takes the store."""
    check_format(redis)
    set_embedder(redis, REINDEXING)
    everyone, vectorizer, done = subjects(redis, None), Vectorizer(embedder), 0
    total = memories_of(redis, everyone)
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
        writes = Writes()
        erase_recalls(writes, where, [])
        writes.commit(redis)
    set_embedder(redis, embedder.name)
