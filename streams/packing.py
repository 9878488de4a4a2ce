"""Many events or items to a record, since a record costs far more than its contents."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

import msgspec
from msgspec import Raw, Struct

from emotrace.schemas.events import Event
from emotrace.schemas.stored.items import Item
from emotrace.streams.log import Parcel
from emotrace.streams.topics import Topic, partition_of

# A record's form travels in this header. A record without it is JSON from a foreign producer.
HEADER = "emotrace"
CHECKED = b"events"
# As CHECKED, from a request that had more than LIVE_ENTRIES.
BULK = b"bulk-events"
ITEMS = b"items"
NOTICES = b"notices"

# A request or a record with more than this is bulk work, which live work may pass.
LIVE_ENTRIES = 64

# Half of what a broker takes by default.
_RECORD_BYTES = 512 * 1024

# Where an output came from: the offset of the record, the entry in it, and the output's number.
Mark = tuple[int, int, int]


class Pack(Struct, array_like=True, gc=False):
    """Items, each with its mark if a stage made them."""

    source: str
    items: list[tuple[Mark | None, Raw]]
    # All that comes of the source's records before this offset is in this pack or in earlier ones.
    # Format version 1 has none: its marks only rise.
    sent_before: int | None = None
    # Whether a stage made it from bulk work.
    bulk: bool | None = None


_owner = attrgetter("tenant", "subject")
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
    form = BULK if sum(map(len, groups.values())) > LIVE_ENTRIES else CHECKED
    parcels = []
    for partition, group in groups.items():
        packed = pack_json("events", partition, form, group)
        packed[-1].owners = Counter(map(_owner, group))
        parcels += packed
    return parcels


def pack_json(topic: Topic, partition: int, form: bytes, values: Sequence[object]) -> list[Parcel]:
    return [
        Parcel(topic, partition, form, b"[%b]" % b",".join(run), len(run))
        for run in _runs([_to_json(value) for value in values])
    ]


def pack_items(
    topic: Topic,
    partition: int,
    items: Sequence[Item],
    sender: Pack | None = None,
    marks: Sequence[Mark] = (),
) -> list[Parcel]:
    """A stage gives `marks`, and as `sender` an empty pack with what it has to say of them."""
    sender, following = sender or Pack("", [], bulk=len(items) > LIVE_ENTRIES), iter(marks)
    runs, parcels = list(_runs([_to_msgpack(item) for item in items])), []
    for run in runs:
        packed = [(next(following, None), Raw(encoded)) for encoded in run]
        # The last may be lost while the others arrive, so only the last can speak for all.
        pack = Pack(sender.source, packed, sender.sent_before if run is runs[-1] else 0, sender.bulk)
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
