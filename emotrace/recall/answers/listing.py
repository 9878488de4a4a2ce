"""Listing memories oldest first, with a cursor that writes between pages do not disturb."""

import base64
import heapq
from collections.abc import Sequence

import msgspec
import numpy as np

from emotrace.errors import EmotraceError
from emotrace.recall.filters import allowed
from emotrace.recall.index.subject import SubjectIndex
from emotrace.schemas.requests import Where
from emotrace.schemas.stored.memories import Memory, MemoryKind

_Place = tuple[float, str, int, str]


def page(
    index: SubjectIndex, kinds: Sequence[MemoryKind], where: Where, cursor: str | None, limit: int
) -> tuple[list[Memory], str | None]:
    """Up to `limit` memories after the cursor, and the cursor of the next page if there is one."""
    after = _decode(cursor) if cursor else (-np.inf, "", 0, "")
    mask, moments = allowed(index, kinds, where), index.moments
    later = moments[mask & (moments > after[0])]
    last = np.partition(later, limit)[limit] if len(later) > limit else np.inf
    near = map(index.at, np.flatnonzero(mask & (moments >= after[0]) & (moments <= last)).tolist())
    found = heapq.nsmallest(limit + 1, (memory for memory in near if _place(memory) > after), key=_place)
    if len(found) <= limit:
        return found, None
    return found[:limit], base64.urlsafe_b64encode(msgspec.msgpack.encode(_place(found[limit - 1]))).decode()


def _place(memory: Memory) -> _Place:
    return memory.moment, memory.session, memory.position, memory.id


def _decode(cursor: str) -> _Place:
    try:
        return msgspec.msgpack.decode(base64.urlsafe_b64decode(cursor), type=_Place)
    except (ValueError, msgspec.DecodeError):
        raise EmotraceError('"cursor" is not one that a page gave; pass its "next" unchanged') from None
