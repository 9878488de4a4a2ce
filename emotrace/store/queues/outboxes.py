"""Calls that are owed to outside services. A stage's commit adds them, and a background thread makes them."""

import time
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct
from redis import Redis
from redis.commands.core import Script

from emotrace.schemas.stored.items import AlertNotice
from emotrace.schemas.stored.runtime import Task
from emotrace.store import keys
from emotrace.store.backend.slots import order_key
from emotrace.store.backend.writes import Writes

_T = TypeVar("_T")

_MOST = 100_000
_LONGEST_PAUSE = 300
_GIVE_UP_SECONDS = 86_400

_LEASE = b"""#!lua
local order, taken = KEYS[2], {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', order, '-inf', ARGV[1], 'LIMIT', 0, ARGV[3])) do
  redis.call('ZADD', order, ARGV[2], id)
  taken[#taken + 1] = {id, redis.call('HGET', KEYS[1], id)}
end
return taken
"""


class Leased(Struct, Generic[_T]):
    id: bytes
    since: float
    value: _T


class Outbox(Generic[_T]):
    """A collection ordered by when each call is due. Ids begin with `keys.owner`."""

    def __init__(self, key: str, kind: type[_T]) -> None:
        self._key = key
        self._decode = msgspec.msgpack.Decoder(tuple[float, kind]).decode  # type: ignore[valid-type]

    def add(self, writes: Writes, id: str, value: _T, due: float) -> None:
        writes.add("SHELVE", self._key, id, due, msgspec.msgpack.encode((due, value)), _MOST)

    def lease(self, redis: Redis, seconds: float, most: int) -> list[Leased[_T]]:
        """Calls that are due. No one else gets them for `seconds`."""
        now = time.time()
        taken: Any = Script(redis, _LEASE)(
            [self._key, order_key(redis, self._key)], [now, now + seconds, most]
        )
        return [Leased(id, *self._decode(value)) for id, value in taken]

    def finish(self, writes: Writes, leased: Leased[_T]) -> None:
        writes.add("UNSHELVE", self._key, leased.id)

    def postpone(self, writes: Writes, leased: Leased[_T], now: float) -> bool:
        """False if it has been tried for so long that it is dropped instead."""
        age = now - leased.since
        if age > _GIVE_UP_SECONDS:
            self.finish(writes, leased)
            return False
        # Waiting as long again as it has waited doubles the pause, with no count to keep.
        writes.add("REORDER", self._key, leased.id, now + min(max(age, 0.5), _LONGEST_PAUSE))
        return True


WEBHOOKS = Outbox(keys.WEBHOOKS, AlertNotice)
LLM_TASKS = Outbox(keys.LLM_TASKS, Task)


def owe_webhook(writes: Writes, notice: AlertNotice, arrived: float) -> None:
    id = keys.owner(notice.tenant, notice.subject, notice.session) + notice.id
    # An alert and its clearing may arrive in one record; the nudge keeps them in order.
    WEBHOOKS.add(writes, id, notice, arrived + 0.001 * (notice.status == "cleared"))


def owe_task(writes: Writes, task: Task, due: float) -> None:
    LLM_TASKS.add(writes, keys.owner(task.tenant, task.subject, task.session) + task.memory, task, due)
