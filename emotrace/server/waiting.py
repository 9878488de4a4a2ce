"""What a request that posts events with `?wait=true` waits for."""

import threading
from collections.abc import Sequence

from cachetools import TTLCache

from emotrace.schemas import limits
from emotrace.schemas.events import Event
from emotrace.streams.packing import LIVE_ENTRIES
from emotrace.streams.scopes import Scope

# The client cuts a long list into batches of this many events or bytes, and waits only on the last.
_FULL_EVENTS, _FULL_BYTES = 5_000, 4 * 1024 * 1024
_CONNECTIONS, _SECONDS = 10_000, 600


def scope_of(tenant: str, events: Sequence[Event]) -> Scope:
    """Live work waits for its subjects. Bulk work, and a request with no events, wait for the tenant."""
    return Scope.of(tenant, events) if len(events) <= LIVE_ENTRIES else Scope(tenant)


class Series:
    """The connections whose last batch was full, so that the next may be the end of the same list."""

    def __init__(self) -> None:
        self._open: TTLCache[object, bool] = TTLCache(_CONNECTIONS, _SECONDS)
        self._lock = threading.Lock()

    def scope_of(
        self, connection: object, tenant: str, events: Sequence[Event], sent: int, size: int
    ) -> Scope:
        """`sent` counts rejected events too, and `size` is the body's."""
        # Brackets and commas come on top of the client's bound.
        full = sent == _FULL_EVENTS or _FULL_BYTES - limits.EVENT_BYTES < size <= _FULL_BYTES + sent + 1
        with self._lock:
            continues = self._open.pop((connection, tenant), False)
            if full:
                self._open[connection, tenant] = True
        return Scope(tenant) if continues else scope_of(tenant, events)
