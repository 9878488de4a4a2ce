"""The `escalate` alert for a user who stays upset by the affect estimated from their words."""

import msgspec

from emotrace.schemas.states import Alert
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.mood import pad
from emotrace.scoring.alerts.escalation import CALM, distress_after, distress_reason, escalate
from emotrace.store.keys import digest
from emotrace.store.memories import SubjectMemories, encode, session_part

_FOLLOWED = 500

_decode_alerts = msgspec.msgpack.Decoder(list[Alert]).decode


def follow_distress(levels: dict[str, float], store: SubjectMemories, memory: Memory) -> Alert | None:
    """Take in a user's message. Returns the alert that it raised or cleared, if any."""
    # Each speaker has a level of their own: sympathy with an upset friend is not a third upset turn.
    key = digest(memory.session) + digest(memory.speaker)
    before = levels.pop(key, 0.0)
    if level := distress_after(before, pad(memory.affect)[0]):
        levels[key] = level
        if len(levels) > _FOLLOWED:
            del levels[next(iter(levels))]
    reason = distress_reason(before, level)
    calms = level < CALM <= before and all(
        levels[other] < CALM for other in _speakers(levels, memory.session)
    )
    if not (reason or calms):
        return None
    alerts = _read(store, memory.session)
    if changed := escalate(alerts, memory.event, memory.position, reason, calms):
        _write(store, memory.session, alerts)
    return changed


def give_way(levels: dict[str, float], store: SubjectMemories, session: str) -> None:
    """`detect` has escalated this session, and its alert takes the place of one that stands here."""
    if erase_distress(levels, session):
        _write(store, session, [alert for alert in _read(store, session) if alert.cleared is not None])


def erase_distress(levels: dict[str, float], session: str) -> bool:
    """Whether there was any to forget."""
    return bool([levels.pop(key) for key in _speakers(levels, session)])


def _speakers(levels: dict[str, float], session: str) -> list[str]:
    prefix = digest(session)
    return [key for key in levels if key.startswith(prefix)]


def _read(store: SubjectMemories, session: str) -> list[Alert]:
    stored = store.part(session_part(session, "alerts"))
    return _decode_alerts(stored) if stored else []


def _write(store: SubjectMemories, session: str, alerts: list[Alert]) -> None:
    store.put_part(session_part(session, "alerts"), encode(alerts) if alerts else None)
