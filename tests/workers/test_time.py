"""What time alone brings about: idle sessions, retention and webhook retries."""

import hashlib
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from emotrace import Client
from tests.support.inspection import keys_holding
from tests.support.processes import eventually
from tests.support.runs import note, session, stuck_run, user


@pytest.fixture
def hook():
    """A webhook that fails its first call."""
    calls = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if len(calls) == 1 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.calls = calls
        yield server
        server.shutdown()


def test_an_idle_session_closes_and_is_silent_unless_it_was_imported(start):
    with start(idle_seconds=0.2) as server, Client(server.url) as client:
        client.send(
            session("live", user("Book a table")) + session("file", user("Book a cab", imported=True))
        )
        eventually(lambda: len(client.memories("agent", kind="episode")["memories"]) == 2)
        assert [alert["kind"] for alert in client.episode("agent", "live")["alerts"]] == ["silent"]
        assert client.episode("agent", "file")["alerts"] == []
        client.send(session("live", user("Book a table"), user("For two")), wait=True)
        assert client.episode("agent", "live")["alerts"][0]["cleared"] == "live.1"


def test_a_webhook_is_signed_and_retried(start, hook):
    settings = {"webhook_url": f"http://127.0.0.1:{hook.server_port}/", "webhook_secret": "s3cret"}
    with start(**settings) as server, Client(server.url) as client:
        client.send(stuck_run())
        eventually(lambda: [body for _, body in hook.calls[1:] if body == hook.calls[0][1]])
    for headers, body in hook.calls:
        signed = hmac.new(b"s3cret", f"{headers['Emotrace-Timestamp']}.".encode() + body, hashlib.sha256)
        assert headers["Emotrace-Signature"] == f"sha256={signed.hexdigest()}"
    stuck = next(alert for _, body in hook.calls if (alert := json.loads(body))["kind"] == "stuck")
    assert (stuck["session"], stuck["status"]) == ("stuck", "raised")
    assert "no such table" in stuck["evidence"]


def test_retention_erases_only_that_tenants_old_sessions(pipeline):
    with type(pipeline)(pipeline.server) as other:
        other.send(session("kept", note("A heron by the weir")), wait=True)
        pipeline.send(session("old", note(f"A kestrel over {pipeline.name}")), wait=True)
        pipeline.update_settings(retention_days=1e-6)
        eventually(lambda: not keys_holding(pipeline.redis, f"kestrel over {pipeline.name}"))
        assert pipeline.episodes("agent")["episodes"] == []
        assert len(other.memories("agent")["memories"]) == 1
