"""A body costs the server nothing before its key is known, and bounded memory after."""

import gzip
import json
import socket
from urllib.parse import urlsplit

import httpx
import pytest
from fastapi import HTTPException
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.bounds import BODIES, send
from emotrace.schemas import limits
from emotrace.server import bodies
from tests.formats.spans import protobuf, span
from tests.formats.test_traces_route import TOOL
from tests.support.runs import call, session

JSON = st.recursive(
    st.none() | st.integers(0, 9) | st.text('[]{},"\\a\n é'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('[},"\\'), inner, max_size=3),
    max_leaves=8,
)
PADDING = b" " * 2**21


def test_every_route_answers_401_before_its_body_is_sent(tenant):
    address = urlsplit(tenant.server.url)
    paths = tenant.http.get("/openapi.json").json()["paths"]
    routes = [(verb, path) for path in paths for verb in paths[path] if "requestBody" in paths[path][verb]]
    assert len(routes) > 10
    for verb, path in routes:
        with socket.create_connection((address.hostname, address.port), 60) as connection:
            head = f"{verb.upper()} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n"
            connection.sendall(head.encode())
            assert connection.recv(12) == b"HTTP/1.1 401", path


@pytest.mark.parametrize("name", BODIES)
def test_millions_of_small_values_are_refused_before_they_are_built(tenant, name):
    answer = send(tenant.http, name, megabytes=3)
    assert (answer.status_code, b"the body has over" in answer.content) == (413, True)


def test_a_route_that_takes_no_events_has_a_small_limit(tenant):
    body = gzip.compress(b" " * (limits.SMALL_BODY_BYTES + 1))
    answer = tenant.http.post("/v1/recall", content=body, headers={"Content-Encoding": "gzip"})
    assert (answer.status_code, "4,194,304 bytes" in answer.text) == (413, True)


def test_marks_inside_texts_are_not_values(tenant):
    output = '[{},"' * limits.BODY_VALUES
    events = session("s", call("cat a.json", output), call("ls", "a.json"), subject="bot")
    assert tenant.http.post("/v1/events", json=events).json() == {"accepted": 2, "rejected": []}
    export = protobuf([span(1, TOOL | {"gen_ai.tool.call.result": output})])
    answer = tenant.http.post(
        "/v1/traces", content=export, headers={"Content-Type": "application/x-protobuf"}
    )
    assert (answer.status_code, answer.content) == (200, b"")


def test_an_unfinished_upload_holds_up_no_other(tenant):
    def slow():
        yield b"[" + PADDING * 8
        with httpx.Client(base_url=tenant.server.url, headers=tenant.http.headers, timeout=60) as other:
            assert other.post("/v1/events", content=b"[]" + PADDING).status_code == 200
        yield b"]"

    assert tenant.http.post("/v1/events", content=slow()).status_code == 200


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(JSON, max_size=4), st.sampled_from([None, 1]))
def test_a_large_array_is_read_as_a_small_one(values, indent):
    body = json.dumps(values, indent=indent, ensure_ascii=False).encode()
    assert list(bodies.event_values(PADDING + body, 10)) == values


@pytest.mark.parametrize("body", [b"[1,]", b"[,1]", b"[1", b"[1}", b"[1] 2", b"[1 2]", b'["a]', b"[{]}]"])
def test_a_large_array_that_is_not_json_is_refused_whole(body):
    with pytest.raises(HTTPException, match=r"400: .*not valid JSON"):
        list(bodies.event_values(PADDING + body, 10))
