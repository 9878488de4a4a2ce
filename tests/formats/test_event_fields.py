import pytest

from emotrace.schemas import limits
from emotrace.schemas.checking import check_event, event_schema
from emotrace.schemas.events import Event, Usage

SAID = {"subject": "a", "session": "s", "kind": "agent", "text": "hi"}


@pytest.mark.parametrize(
    "usage",
    [
        {"input": 100, "output": 7, "cache_read": 90},
        {"input": "100", "output": 7.0, "cache_read": "90"},
        {"input_tokens": 10, "output_tokens": 7, "cache_read_input_tokens": 90},
        {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 90}},
        {"prompt_tokens": 100, "completion_tokens": 7, "cache_read_input_tokens": 90},
        {"input_tokens": 100, "output_tokens": 7, "input_token_details": {"cache_read": 90}},
        {"promptTokenCount": 100, "candidatesTokenCount": 3, "thoughtsTokenCount": 4, "cached": 90},
    ],
)
def test_each_providers_usage_gives_the_same_counts(usage):
    event = check_event(SAID | {"usage": usage, "model": "m", "cost": 0.5, "thread": 3})
    assert (event.usage, event.tokens, event.metadata) == (Usage(100, 7, 90), 107, None)
    assert (event.model, event.cost, event.thread) == ("m", 0.5, "3")


def test_a_value_that_fits_no_newer_field_is_kept_as_it_always_was():
    own = {"usage": "heavy", "model": {"name": "m"}, "cost": -1}
    event = check_event(SAID | own)
    assert (event.metadata, event.usage, event.model, event.cost) == (own, None, "", None)


def test_accounting_columns_are_read_and_leave_ids_alone(read):
    table = read("subject,session,kind,text,Model,cost,usage.input,usage.output\na,s,agent,hi,m,$0.25,9,1\n")
    (event,) = table.events
    assert (event.model, event.cost, event.usage, event.tokens) == ("m", 0.25, Usage(9, 1), 10)
    assert table.ids == read(SAID).ids


def test_a_long_message_is_kept_cut_and_marked():
    text = check_event(SAID | {"text": "head" + "-" * 250_000 + "tail"}).text
    assert (text[:4], text[-4:], "characters left out" in text) == ("head", "tail", True)
    assert len(text) <= limits.TEXT_CHARS


def test_the_published_schema_has_every_field():
    assert tuple(event_schema()["properties"]) == Event.__struct_fields__
