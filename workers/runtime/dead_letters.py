"""Setting aside what a stage cannot process, and sending it again."""

from contextlib import suppress

import msgspec
from redis import Redis

from emotrace import metrics
from emotrace.schemas.checking import BadEvent, check_event, clip, plain, well_formed
from emotrace.schemas.events import DEFAULT_TENANT, Event
from emotrace.schemas.masking import mask, mask_event, mask_json
from emotrace.schemas.stored.items import AlertNotice, Draft, Forwarded, Item, Restore, Revise
from emotrace.schemas.stored.runtime import DeadLetter
from emotrace.schemas.times import format_time
from emotrace.store import keys
from emotrace.store.backend.writes import Writes
from emotrace.store.memories import SubjectMemories
from emotrace.store.queues.dead_letters import add_dead_letter, remove_dead_letters, subject_letters
from emotrace.store.sessions import read_sessions
from emotrace.streams.log import Log, Parcel
from emotrace.streams.packing import NOTICES, pack_events, pack_items, pack_json, unpack_item
from emotrace.streams.topics import STAGE_TOPICS
from emotrace.workers.runtime.arcs import draft_of
from emotrace.workers.runtime.stage import Effects, Entry, Refused

_REFUSED_BYTES = 64_000


def set_aside(stage: str, partition: int, entry: Entry, reason: str, effects: Effects) -> None:
    item = entry.item.event if isinstance(entry.item, Forwarded) else entry.item
    letter = DeadLetter(
        id=f"{_owner(item)}{stage}-{partition}-{entry.offset}-{entry.index}",
        stage=stage,
        partition=partition,
        offset=entry.offset,
        index=entry.index,
        time=format_time(entry.arrived),
        reason=mask(well_formed(clip(reason, 1_000))),
    )
    if isinstance(item, Refused):
        letter.event = _readable(item.raw)
        effects.counts[metrics.REJECTS, "detect"] += stage == "detect"
    elif isinstance(item, Event):
        letter.event = {"text": ""} | msgspec.to_builtins(mask_event(item) if entry.foreign else item)
    elif isinstance(item, AlertNotice):
        letter.event = msgspec.to_builtins(item)
    else:
        letter.item = msgspec.msgpack.encode(item)
    add_dead_letter(effects.writes, letter, entry.arrived)
    if (notices := effects.notices("dead-letters", partition)) is not None:
        notices.append(letter)
    effects.counts[metrics.DEAD_LETTERS, stage] += 1


def replay(redis: Redis, log: Log, letter: DeadLetter) -> None:
    """Put it back on its topic and remove the letter. Raises `BadEvent` if it would only be refused again."""
    log.append(_parcels(redis, log, letter))
    discard(redis, [letter])


def discard(redis: Redis, letters: list[DeadLetter]) -> None:
    writes = Writes()
    remove_dead_letters(writes, [letter.id for letter in letters])
    writes.commit(redis)


def purge_quoting(redis: Redis, store: SubjectMemories, writes: Writes) -> None:
    """After an erasure in `store`: drop the letters of no one session that may quote what is gone."""
    letters = subject_letters(redis, store.where.tenant, store.where.subject)
    quoting = [letter.id for letter in letters if letter.item and _may_quote(unpack_item(letter.item), store)]
    remove_dead_letters(writes, quoting)


def _may_quote(item: Item, store: SubjectMemories) -> bool:
    if isinstance(item, Revise):
        # One that read nothing restores versions, which the reason for its failure may quote.
        return not item.read or len(store.load(item.read)) < len(item.read)
    # A row of an export may hold any session's text, and the file can be imported again.
    return isinstance(item, Restore)


def _parcels(redis: Redis, log: Log, letter: DeadLetter) -> list[Parcel]:
    topic = STAGE_TOPICS[letter.stage]
    if letter.item:
        return pack_items(topic, letter.partition, [_brought_up_to_date(redis, unpack_item(letter.item))])
    if letter.event is None:
        raise BadEvent(letter.reason)
    if topic == "alerts":
        return pack_json(topic, letter.partition, NOTICES, [letter.event])
    event = check_event(letter.event)
    event.id = event.id or letter.id
    return pack_events([event], log.partitions["events"])


def _brought_up_to_date(redis: Redis, item: Item) -> Item:
    """A draft's arc is its session's as it then stood, and would undo all that has happened since."""
    if isinstance(item, Draft):
        where, name = keys.subject_keys(item.tenant, item.subject), item.arc.session
        if session := read_sessions(redis, where, [name]).get(name):
            return draft_of(where, name, session, item.memories)
    return item


def _owner(item: object) -> str:
    names = ("tenant", "subject", "session")
    if isinstance(item, Refused):
        raw = item.raw if isinstance(item.raw, dict) else {}
        tenant, subject, session = (well_formed(str(raw.get(name) or "")) for name in names)
    else:
        tenant, subject, session = (getattr(item, name, "") for name in names)
    if isinstance(item, Draft):
        session = item.arc.session
    return keys.owner(tenant or DEFAULT_TENANT, subject, session)


def _readable(raw: object) -> object:
    """What names no subject could never be erased, so it stays in its topic alone, as does what is huge."""
    with suppress(ValueError):
        if isinstance(raw, dict) and raw.get("subject"):
            kept = mask_json(plain(raw))
            return kept if len(msgspec.json.encode(kept)) <= _REFUSED_BYTES else None
    return None
