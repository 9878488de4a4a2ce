"""Reading a record into entries. Whatever cannot be read becomes an entry that says why."""

import msgspec

from emotrace.schemas.checking import BadEvent, check_event, load_json
from emotrace.schemas.events import Event
from emotrace.schemas.stored.items import AlertNotice
from emotrace.streams.log import Record
from emotrace.streams.packing import CHECKED, ITEMS, unpack_events, unpack_item, unpack_items
from emotrace.streams.topics import Topic
from emotrace.workers.runtime.stage import Entry, Refused

_unpack_alerts = msgspec.json.Decoder(list[AlertNotice]).decode


def read_entries(topic: Topic, partition: int, record: Record, generation: int = 0) -> list[Entry]:
    arrived, offset = record.arrived, record.offset
    place = f"{partition}.{generation}" if generation else partition
    try:
        if record.form == ITEMS:
            pack = unpack_items(record.value)
            return [
                Entry(unpack_item(item), arrived, offset, index, pack.source, mark)
                for index, (mark, item) in enumerate(pack.items)
            ]
        if topic == "alerts":
            return [Entry(item, arrived, offset, i) for i, item in enumerate(_unpack_alerts(record.value))]
        if topic != "events":
            raise BadEvent(f"only emotrace writes to the {topic} topic")
        if record.form == CHECKED:
            return [Entry(item, arrived, offset, i) for i, item in enumerate(unpack_events(record.value))]
        value = load_json(record.value)
    except (msgspec.DecodeError, BadEvent) as error:
        return [Entry(Refused(str(error)), arrived, offset, 0)]
    return [
        Entry(_foreign(raw, f"{place}-{offset}-{index}"), arrived, offset, index, foreign=True)
        for index, raw in enumerate(value if isinstance(value, list) else [value])
    ]


def _foreign(raw: object, position: str) -> Event | Refused:
    try:
        event = check_event(raw)
    except BadEvent as error:
        return Refused(str(error), raw)
    event.id = event.id or f"kafka-{position}"
    return event
