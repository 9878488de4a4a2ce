import gzip
import json

import pytest

from emotrace.schemas import limits
from emotrace.schemas.checking import check_event
from tests.support.runs import call, note, session


def post(server, body, **headers):
    return server.http.post("/v1/events?wait=true", content=body, headers=headers)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"subject": None}, '"subject" is missing'),
        ({"session": " "}, '"session" must not be empty'),
        ({"kind": "shout"}, '"kind" must be one of'),
        ({"kind": "outcome"}, '"outcome" is missing'),
        ({"time": "03/04/2026"}, '"time" is not ISO 8601'),
        ({"time": 1e300}, '"time" is outside'),
        ({"importance": float("nan")}, '"importance" must be a number'),
        ({"affect": {"valence": 2}}, '"affect" valence must be a number from -1 to 1'),
        ({"signals": {"eror_rate": 1}}, '"signals" has "eror_rate"'),
        ({"metadata": {"deep": nested(100)}}, "nested more than"),
    ],
)
def test_a_bad_event_is_refused_with_its_place_and_cause_and_the_rest_go_on(
    server, client, subject, change, cause
):
    answer = post(
        server, json.dumps(session("s", note("one"), note("two") | change, note("three"), subject=subject))
    )
    [reject] = answer.json()["rejected"]
    assert (answer.status_code, answer.json()["accepted"], reject["index"]) == (200, 2, 1)
    assert cause in reject["reason"]
    assert client.episode(subject, "s")["events"] == 2


@pytest.mark.parametrize(
    ("write", "headers"),
    [
        (lambda events: "\n".join(map(json.dumps, events)), {}),
        (lambda events: "\ufeff" + "\r\n\r\n".join(map(json.dumps, events)) + "\r\n", {}),
        (lambda events: json.dumps(events, indent=2).encode("utf-16"), {}),
        (lambda events: gzip.compress(json.dumps(events).encode()), {"Content-Encoding": "gzip"}),
    ],
)
def test_bodies_as_people_send_them(server, client, subject, write, headers):
    post(server, write(session("s", note("Grüße"), note("東京"), subject=subject)), **headers)
    assert [memory["text"] for memory in client.memories(subject)["memories"]] == ["Grüße", "東京"]


def test_a_torn_line_costs_only_itself(server, subject):
    first, second = map(json.dumps, session("s", note("one"), note("two"), subject=subject))
    answer = post(server, f"{first}\n{first[:20]}\n{'[' * 100_000}\n{second}").json()
    assert (answer["accepted"], [reject["index"] for reject in answer["rejected"]]) == (2, [1, 2])


def test_surrogates_nan_and_far_future_times_harm_nothing(server, client, subject):
    odd = [
        note("half an emoji \ud83d here", metadata={"loss": float("nan"), "big": 2**70}),
        call({"x": float("inf"), "\udc00": 1}, "\x00"),
        note("a letter from the future", time="9000-01-01"),
        note("the boiler was serviced", time="2026-01-01"),
    ]
    assert post(server, json.dumps(session("s\udfff", *odd, subject=subject))).json()["accepted"] == 4
    answer = server.http.post(
        "/v1/recall", content=json.dumps({"subject": subject, "query": "boiler \ud800"})
    )
    texts = [hit["text"] for hit in answer.json()["hits"]]
    assert texts[0] == "the boiler was serviced"
    assert "half an emoji \ufffd here" in texts
    assert client.episode(subject, "s\ufffd")["events"] == 4


def test_a_huge_tool_output_keeps_its_head_and_tail_and_says_so(server, subject):
    [event] = session("s", call("cat log", "head" + "-" * 3_000_000 + "tail"), subject=subject)
    assert post(server, json.dumps([event])).json() == {"accepted": 1, "rejected": []}
    kept = check_event(event).output
    assert (kept[:4], kept[-4:], "characters left out" in kept) == ("head", "tail", True)
    assert len(kept) <= limits.TOOL_CHARS


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (lambda: gzip.compress(b" " * (limits.BODY_BYTES + 1), 1), {"Content-Encoding": "gzip"}, 413),
        (lambda: b"[" + b"0," * limits.BATCH_EVENTS + b"0]", {}, 413),
        (lambda: gzip.compress(b"[]")[:-6], {"Content-Encoding": "gzip"}, 400),
        (lambda: b"[]", {"Content-Encoding": "gzip"}, 400),
        (lambda: b"[]", {"Content-Encoding": "br"}, 415),
        (lambda: b'[{"subject": ', {}, 400),
    ],
)
def test_a_body_that_cannot_be_taken_is_refused_whole(server, body, headers, status):
    answer = post(server, body(), **headers)
    assert answer.status_code == status
    assert "body" in answer.json()["error"]


def test_nulls_a_fuller_context_and_a_huge_page_are_taken(server, client, subject):
    context = {"domain": "home", "owner": "ops", "complexity": None}
    client.send(session("s", note("one", context=context), subject=subject), wait=True)
    recall = {"subject": subject, "query": None, "where": None, "context": context}
    assert server.http.post("/v1/recall", json=recall).json()["hits"][0]["scores"]["context"] == 1
    assert len(client.memories(subject, limit=10**6)["memories"]) == 1
    assert client.episodes(subject, limit=10**30)["next"] is None


def test_a_misspelt_filter_is_refused(server):
    answer = server.http.post("/v1/recall", json={"subject": "a", "where": {"stat": "frustrated"}})
    assert answer.status_code == 422
    assert "where.stat" in answer.json()["error"]
    for route in ("/v1/episodes", "/v1/memories"):
        assert server.http.get(route, params={"subject": "a", "stat": "frustrated"}).status_code == 422


def test_feedback_past_the_limit_on_contexts_is_refused(tenant):
    tenant.send(session("s", note("one"), note("two")), wait=True)
    recall = tenant.recall("agent", "one", context={"domain": "one too many"})
    key = f"emotrace:{{{tenant.name}}}:weights"
    tenant.redis.hset(key, mapping=dict.fromkeys(["pooled", *range(limits.CONTEXTS_PER_TENANT)], b"\x80"))
    answer = tenant.http.post("/v1/feedback", json={"recall_id": recall["recall_id"], "useful": []})
    tenant.reset_weights()
    assert answer.status_code == 400
    assert "10,000 contexts" in answer.json()["error"]
