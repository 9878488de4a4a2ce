"""Erasure and retention in `detect`.

An erasure travels the same way as the events that it erases: down each partition of events, and from there
on to `remember`. So it comes after all that was accepted before it, on a replay too.
"""

from collections import defaultdict

from msgspec.structs import replace

from emotrace.schemas.stored.items import Erase, Forwarded
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.scoring import episode
from emotrace.scoring.costs.accounts import forget_troubles
from emotrace.scoring.fixes import mining, troubles
from emotrace.store import erasures, keys
from emotrace.store.keys import SubjectKeys, subject_keys
from emotrace.store.lessons import LessonWrites, StoredLessons
from emotrace.store.queues.dead_letters import purge_shelves, purge_webhooks
from emotrace.store.sessions import SessionWrites, read_sessions, read_steps, session_names
from emotrace.store.tenants import retention_cutoffs
from emotrace.streams.topics import partition_of
from emotrace.workers.runtime.stage import Effects, Entry, Stage


def erase(stage: Stage, entry: Entry, order: Erase, effects: Effects) -> list[str]:
    """Returns the names of the sessions that it changed."""
    where = subject_keys(order.tenant, order.subject)
    names = order.sessions or [
        name for page in session_names(stage.redis, where) for name in page if _is_mine(stage, where, name)
    ]
    sessions = read_sessions(stage.redis, where, names)
    if order.idle_before is not None:
        sessions = {name: each for name, each in sessions.items() if each.arrived <= order.idle_before}
        if not sessions:
            return []
        order = replace(order, sessions=list(sessions))
    writes = SessionWrites(effects.writes, stage.partition)
    _erase_lessons(stage, where, order, sessions, lessons := LessonWrites(effects.writes, where))
    for name, session in sessions.items():
        if order.memory:
            _scrub(stage, where, name, session, order, effects)
            writes.save(where, name, session, [], alerted=False)
        else:
            erasures.erase_seen(effects.writes, where, read_steps(stage.redis, where, name))
            writes.delete(where, name, session)
    writes.finish()
    lessons.drop_orphans(edits=order.idle_before is not None)
    erasures.erase_seen_if_empty(effects.writes, where)
    purge_shelves(effects.writes, order.tenant, order.subject, order.sessions)
    purge_webhooks(effects.writes, order.tenant, order.subject, list(sessions))
    if not order.memory and order.idle_before is None:
        owners = keys.owners(order.tenant, order.subject, order.sessions)
        erasures.note_erasure(effects.writes, stage.partition, owners, entry.arrived)
    effects.send(entry, "memories", (order.tenant, order.subject), order)
    return list(sessions)


def overtaken(stage: Stage, item: Forwarded) -> bool:
    """Whether its subject or session was erased while it was being forwarded."""
    event = item.event
    owners = [keys.owner(event.tenant, event.subject, session) for session in (None, event.session)]
    return erasures.erased_since(stage.redis, stage.partition, owners, item.arrived)


def past_retention(stage: Stage, now: float) -> list[Erase]:
    orders = []
    for tenant, before in retention_cutoffs(stage.redis, now).items():
        expired = defaultdict(list)
        for subject, name in erasures.expired_sessions(stage.redis, tenant, before):
            if _is_mine(stage, subject_keys(tenant, subject), name):
                expired[subject].append(name)
        orders += [
            Erase(tenant, subject, stage.partition, names[:200], idle_before=before)
            for subject, names in expired.items()
        ]
    return orders


def _erase_lessons(
    stage: Stage, where: SubjectKeys, order: Erase, sessions: dict[str, SessionRecord], writes: LessonWrites
) -> None:
    """Lessons quote only tool steps, so the erasure of a message leaves them as they are."""
    if order.memory and order.memory_kind not in ("fix", "episode"):
        return
    writes.withdraw(name for name, session in sessions.items() if session.troubles.met)
    for name, session in sessions.items():
        for trouble in session.troubles.met.values():
            writes.delete(name, trouble)
        troubles.erase_text(session.troubles)
        forget_troubles(session.account, ())
        writes.teach(name, "", [], [])
    if not order.sessions and _is_mine(stage, where, ""):
        for id in StoredLessons(stage.redis, where).edits():
            writes.edit(id, None)
    writes.finish()


def _is_mine(stage: Stage, where: SubjectKeys, session: str) -> bool:
    count = stage.resources.partitions["events"]
    return partition_of(count, where.tenant, where.subject, session) == stage.partition


def _scrub(
    stage: Stage, where: SubjectKeys, name: str, session: SessionRecord, order: Erase, effects: Effects
) -> None:
    """Remove a memory's text from its session: its event's, or for a fix or episode every tool step's."""
    event = None if order.memory_kind in ("fix", "episode") else order.event
    episode.erase_text(session.tracker)
    mining.erase(session.attempt, event)
    for index, step in enumerate(read_steps(stage.redis, where, name)):
        if step.event == event or (event is None and step.kind == "tool"):
            erasures.replace_step(effects.writes, where, name, index, replace(step, text="", output=""))
