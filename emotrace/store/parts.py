"""Parts of a subject that the API reads: its blocks, and the past versions of its memories."""

from typing import Any, get_args

import msgspec
from redis import Redis

from emotrace.schemas.stored.edits import Block, Version
from emotrace.store.keys import SubjectKeys
from emotrace.store.memories import session_part

BLOCKS: tuple[Block, ...] = get_args(Block)

decode_version = msgspec.msgpack.Decoder(Version).decode


def block_part(session: str, name: Block) -> str:
    return session_part(session, f"block:{name}")


def read_blocks(redis: Redis, where: SubjectKeys, session: str) -> dict[Block, str]:
    """A session's own, or with "" the subject's."""
    stored: Any = redis.hmget(where.parts, [block_part(session, name) for name in BLOCKS])
    return {name: (value or b"").decode() for name, value in zip(BLOCKS, stored, strict=True)}


def version_part(version: Version) -> str:
    return session_part(version.memory.session, f"version:{version.revision}:{version.memory.id}")


def read_versions(redis: Redis, where: SubjectKeys, revision: str = "", memory: str = "") -> list[Version]:
    """Oldest first: all of them, or only one revision's or one memory's."""
    stored = dict(redis.hscan_iter(where.parts, match="*:version:*", count=2_000))
    versions = (
        version
        for version in map(decode_version, stored.values())
        if revision in ("", version.revision) and memory in ("", version.memory.id)
    )
    return sorted(versions, key=lambda version: (version.arrived, version.revision, version.memory.id))
