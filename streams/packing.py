"""Many events or items to a record, since a record costs far more than its contents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Raw, Struct

from emotrace.schemas.events import Event
from emotrace.schemas.stored.items import Item
from emotrace.streams.log import Parcel
from emotrace.streams.topics import Topic, partition_of

# A record's form travels in this header. A record without it is JSON from a foreign producer.
HEADER = "emotrace"
CHECKED = b"events"
ITEMS = b"items"
NOTICES = b"notices"

# Half of what a broker takes by default.
_RECORD_BYTES = 512 * 1024

# Where an output came from: the offset of the record, the entry in it, and the output's number.
Mark = tuple[int, int, int]


class Pack(Struct, array_like=True, gc=False):
    """Items, each with its mark if a stage made them. Marks from one source only ever rise."""

    source: str
    items: list[tuple[Mark | None, Raw]]


_to_json = msgspec.json.Encoder().encode
_to_msgpack = msgspec.msgpack.Encoder().encode
unpack_events = msgspec.json.Decoder(list[Event]).decode
unpack_items = msgspec.msgpack.Decoder(Pack).decode
unpack_item = msgspec.msgpack.Decoder(Item).decode


def pack_events(events: Iterable[Event], partitions: int) -> list[Parcel]:
    """Checked and masked events, as JSON arrays, in order within each session."""
    groups: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        groups[partition_of(partitions, event.tenant, event.subject, event.session)].append(event)
    return [
        parcel
        for partition, group in groups.items()
        for parcel in pack_json("events", partition, CHECKED, group)
    ]


def pack_json(topic: Topic, partition: int, form: bytes, values: Sequence[object]) -> list[Parcel]:
    return [
        Parcel(topic, partition, form, b"[%b]" % b",".join(run), len(run))
        for run in _runs([_to_json(value) for value in values])
    ]


def pack_items(
    topic: Topic, partition: int, items: Sequence[Item], source: str = "", marks: Sequence[Mark] = ()
) -> list[Parcel]:
    following = iter(marks)
    parcels = []
    for run in _runs([_to_msgpack(item) for item in items]):
        pack = Pack(source, [(next(following, None), Raw(encoded)) for encoded in run])
        parcels.append(Parcel(topic, partition, ITEMS, _to_msgpack(pack), len(run)))
    return parcels


def _runs(pieces: list[bytes]) -> Iterator[list[bytes]]:
    start = size = 0
    for index, piece in enumerate(pieces):
        if size and size + len(piece) > _RECORD_BYTES:
            yield pieces[start:index]
            start, size = index, 0
        size += len(piece)
    if size:
        yield pieces[start:]
