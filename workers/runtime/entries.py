"""Reading a record into entries. Whatever cannot be read becomes an entry that says why."""

import msgspec
from msgspec import Struct

from emotrace.schemas.checking import BadEvent, check_event, load_json
from emotrace.schemas.events import Event
from emotrace.schemas.stored.items import AlertNotice
from emotrace.streams.log import Record
from emotrace.streams.packing import (
    BULK,
    CHECKED,
    ITEMS,
    LIVE_ENTRIES,
    Mark,
    unpack_events,
    unpack_item,
    unpack_items,
)
from emotrace.streams.topics import Topic
from emotrace.workers.runtime.stage import Entry, Refused

_unpack_alerts = msgspec.json.Decoder(list[AlertNotice]).decode


class Received(Struct, gc=False):
    """A record that has been read."""

    offset: int
    size: int
    entries: list[Entry]
    bulk: bool
    only_events: bool = False
    # From a stage: all of its items up to this mark are in this record or in earlier ones.
    source: str = ""
    floor: Mark | None = None
    # How many of its entries are not yet done.
    waiting: int = 0


def read_record(topic: Topic, partition: int, record: Record, generation: int = 0) -> Received:
    arrived, offset, size = record.arrived, record.offset, len(record.value) + 1
    place = f"{partition}.{generation}" if generation else partition
    try:
        if record.form == ITEMS:
            return _read_pack(record)
        if topic == "alerts":
            entries = [Entry(item, arrived, offset, i) for i, item in enumerate(_unpack_alerts(record.value))]
            return Received(offset, size, entries, len(entries) > LIVE_ENTRIES)
        if topic != "events":
            raise BadEvent(f"only emotrace writes to the {topic} topic")
        if record.form in (CHECKED, BULK):
            entries = [Entry(item, arrived, offset, i) for i, item in enumerate(unpack_events(record.value))]
            return Received(offset, size, entries, record.form == BULK or len(entries) > LIVE_ENTRIES, True)
        value = load_json(record.value)
    except (msgspec.DecodeError, BadEvent) as error:
        return Received(offset, size, [Entry(Refused(str(error)), arrived, offset, 0)], bulk=False)
    entries = [
        Entry(_foreign(raw, f"{place}-{offset}-{index}"), arrived, offset, index, foreign=True)
        for index, raw in enumerate(value if isinstance(value, list) else [value])
    ]
    return Received(offset, size, entries, len(entries) > LIVE_ENTRIES)


def _read_pack(record: Record) -> Received:
    pack = unpack_items(record.value)
    entries = [
        Entry(unpack_item(item), record.arrived, record.offset, index, pack.source, mark)
        for index, (mark, item) in enumerate(pack.items)
    ]
    floor = (pack.sent_before, -1, 0) if pack.sent_before else None
    if pack.sent_before is None and entries:
        floor = entries[-1].mark
    bulk = len(entries) > LIVE_ENTRIES if pack.bulk is None else pack.bulk
    return Received(record.offset, len(record.value), entries, bulk, source=pack.source, floor=floor)


def _foreign(raw: object, position: str) -> Event | Refused:
    try:
        event = check_event(raw)
    except BadEvent as error:
        return Refused(str(error), raw)
    event.id = event.id or f"kafka-{position}"
    return event
