"""Retention of what belongs to no session that `detect` knows: blocks, and facts about the subject."""

from collections.abc import Sequence

from emotrace.schemas.stored.items import Draft, EditBlock, Erase, Item, Restore
from emotrace.store import subjects
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys, subject_keys
from emotrace.store.memories import SubjectMemories
from emotrace.store.tenants import retention_cutoffs
from emotrace.streams.topics import partition_of
from emotrace.workers.runtime.stage import Entry, Stage

# In place of a partition of `detect`, since these orders come from `remember` itself.
_OWN = -1
_SESSIONS_AT_ONCE = 200


def keep_listed(stage: Stage, where: SubjectKeys, entries: Sequence[Entry], writes: Writes) -> None:
    """Call it once the subject's changes are in `writes`."""
    if times := [entry.arrived for entry in entries if isinstance(entry.item, Draft | EditBlock | Restore)]:
        subjects.list_subject(writes, where, max(times))
    elif isinstance(order := entries[0].item, Erase):
        expired = order.partition == _OWN and "" in order.sessions
        if expired or subjects.is_emptied(stage.redis, where, writes):
            subjects.unlist_subject(writes, where)


def past_retention(stage: Stage, now: float) -> list[Item]:
    """Orders for the subjects that have had nothing stored for that long, once their sessions have gone."""
    orders: list[Item] = []
    for tenant, before in retention_cutoffs(stage.redis, now).items():
        for where in subjects.idle_subjects(stage.redis, tenant, before):
            own = (
                partition_of(stage.resources.partitions["memories"], tenant, where.subject) == stage.partition
            )
            if own and not subjects.has_sessions(stage.redis, where):
                # The subject's own, named "", go last.
                names = [*filter(None, SubjectMemories(stage.redis, where).sessions()), ""]
                orders.append(
                    Erase(tenant, where.subject, _OWN, names[:_SESSIONS_AT_ONCE], idle_before=before)
                )
    return orders


def is_outdated(stage: Stage, order: object) -> bool:
    """Whether it is an order of `past_retention` whose subject has had something stored since."""
    if not isinstance(order, Erase) or order.partition != _OWN or order.idle_before is None:
        return False
    written = subjects.last_written(stage.redis, subject_keys(order.tenant, order.subject))
    return written is None or written > order.idle_before
