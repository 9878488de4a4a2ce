"""Whose events get 429 when the stages have a backlog."""

from collections.abc import Sequence

from fastapi import HTTPException

from emotrace.schemas import limits
from emotrace.schemas.events import Event
from emotrace.streams.packing import LIVE_ENTRIES
from emotrace.streams.scopes import Scope
from emotrace.workers.runtime.progress import Progress

# The parts of `max_backlog` that count as little: for a tenant, for a request's subjects, and for a request.
_TENANT, _SUBJECTS, _REQUEST = 1 / 10, 1 / 100, 1 / 1_000


def check_backlog(progress: Progress, most: int, tenant: str, events: Sequence[Event], live: bool) -> None:
    """Past `most`, only those who have little waiting may add a little more. `live` is a running agent."""
    if (backlog := progress.backlog()) < most:
        return
    count = len(events)
    of_tenant, of_subjects = progress.backlog_of(Scope.of(tenant, events))

    def is_light(waiting: int, share: float) -> bool:
        return waiting < most * share and count <= max(most * share, LIVE_ENTRIES)

    small = count <= min(most * _REQUEST, LIVE_ENTRIES)
    if is_light(of_tenant, _TENANT) or ((live or small) and of_tenant < 2 * most):
        return
    # One request can pass any bound by a whole batch, which must not shut out the tenant's other subjects.
    ceiling = 2 * most + (limits.BATCH_EVENTS if count <= LIVE_ENTRIES else 0)
    if is_light(of_subjects, _SUBJECTS) and of_tenant < ceiling:
        return
    raise HTTPException(
        429,
        f"{backlog:,} events are waiting, {of_tenant:,} of them this tenant's, and none of these was "
        "accepted; send them again later",
        {"Retry-After": "1"},
    )
