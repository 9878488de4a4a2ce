import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from emotrace.schemas.checking import BadEvent, check_event
from emotrace.schemas.events import Event
from emotrace.schemas.stored.items import Draft
from emotrace.schemas.stored.memories import Arc, Memory
from emotrace.schemas.times import format_time, parse_time
from emotrace.scoring.vectors import quantize, unit
from emotrace.store import keys
from emotrace.streams.log import Record
from emotrace.streams.packing import Pack, pack_events, pack_items
from emotrace.workers.runtime.entries import read_record

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
any_text = st.text(st.characters(), max_size=12)
names = st.text(min_size=1, max_size=12)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=6,
)


def unpacked(parcels):
    records = [Record(n, 0, parcel.form, parcel.value) for n, parcel in enumerate(parcels)]
    return [entry for record in records for entry in read_record(parcels[0].topic, 0, record).entries]


@seeded
@given(st.dictionaries(st.sampled_from([*Event.__struct_fields__, "other"]), any_json, max_size=2))
def test_any_json_is_refused_or_crosses_the_log_unchanged(fields):
    try:
        event = check_event({"subject": "a", "session": "b", "kind": "note", "text": "c"} | fields)
    except BadEvent as error:
        assert str(error).startswith('"')
    else:
        assert [entry.item for entry in unpacked(pack_events([event], 1))] == [event]


@seeded
@given(st.lists(st.integers(0, 200_000), min_size=1, max_size=8))
def test_items_keep_their_order_and_marks_in_records_that_kafka_takes(sizes):
    items = [
        Draft("t", "s", [Memory(str(n), "note", "e", "s", "x" * size, 0.0)], Arc("s"))
        for n, size in enumerate(sizes)
    ]
    marks = [(3, n, 0) for n in range(len(items))]
    parcels = pack_items("memories", 0, items, Pack("events:0", []), marks)
    assert [(entry.item, entry.mark) for entry in unpacked(parcels)] == list(zip(items, marks, strict=True))
    assert max(len(parcel.value) for parcel in parcels) < 1_000_000


@seeded
@given(names, names, names)
def test_names_come_back_out_of_keys(tenant, subject, session):
    where = keys.subject_keys(tenant, subject)
    assert keys.split_ref(where.ref(session).encode()) == [tenant, subject, session]
    found = keys.subject_of(where.now(session).encode())
    assert (found.tenant, found.subject) == (tenant, subject)


@seeded
@given(st.integers(-60_000_000_000, 250_000_000_000))
def test_times_come_back_out_of_text(seconds):
    assert parse_time(format_time(seconds)) == seconds


@seeded
@given(st.integers(0, 2**32))
def test_int8_keeps_a_vectors_direction(seed):
    vector = unit(np.random.default_rng(seed).normal(size=384).astype(np.float32))
    assert unit(quantize(vector).astype(np.float32)) @ vector > 0.9995
