import json

import pytest

from emotrace import Client
from emotrace.store.backend.connection import connect
from emotrace.store.keys import WEBHOOKS
from tests.support.inspection import keys_holding
from tests.support.processes import eventually
from tests.support.runs import failing, session
from tests.support.webhooks import webhook


@pytest.fixture
def refusing():
    with webhook(failures=10**9) as hook:
        yield hook


def test_an_erasure_takes_the_webhooks_before_it_and_spares_those_after(start, refusing):
    settings = {"embedder": "fast", "webhook_url": refusing.url, "webhook_secret": "secret"}
    with start(**settings) as server, Client(server.url) as client:
        client.send(session("before", *failing(table="kestrel")))
        client.forget("agent")
        client.send(session("after", *failing(table="heron")), wait=True)
        redis = connect(server.redis_url)
        assert keys_holding(redis, "kestrel") == []
        assert WEBHOOKS.encode() in keys_holding(redis, "heron")
        eventually(lambda: "after" in [json.loads(body)["session"] for _, body in refusing.calls])
