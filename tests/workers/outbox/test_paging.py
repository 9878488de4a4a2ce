"""Alert routes, against receivers on loopback."""

import hashlib
import hmac
import json
import shutil
import ssl
import threading
import time
from ipaddress import ip_address

import httpx
import pytest
import trustme

from emotrace import Client
from emotrace.workers.outbox.posting import is_allowed
from tests.support.inspection import keys_holding
from tests.support.processes import Process, Server, emotrace, eventually, free_port
from tests.support.runs import call, failing, outcome, session, stuck_run
from tests.support.tenants import Tenant
from tests.support.webhooks import webhook

AUTHORITY = trustme.CA()


@pytest.fixture(scope="module")
def allowing(tmp_path_factory):
    with AUTHORITY.cert_pem.tempfile() as trusted:
        settings = {"data": tmp_path_factory.mktemp("paging"), "embedder": "fast"}
        with Server(
            variables={"SSL_CERT_FILE": trusted}, route_networks="127.0.0.1,::1", **settings
        ) as server:
            yield server


@pytest.fixture
def admin(allowing):
    with Tenant(allowing) as made:
        yield made


@pytest.fixture
def hook():
    with webhook() as started:
        yield started


def route(admin, hook, name="pager", **fields):
    body = {"type": "webhook", "url": hook.url, "secret": "s3cret", "wait_seconds": 0} | fields
    return admin.http.put(f"/v1/alert-routes/{name}", json=body).raise_for_status().json()


def posts(hook, count):
    eventually(lambda: len(hook.calls) >= count)
    return [json.loads(body) for _, body in hook.calls]


def recover(admin, name="stuck", subject="agent"):
    admin.send([outcome("success") | {"subject": subject, "session": name}], wait=True)


def test_a_webhook_hears_of_an_alert_and_its_clearing_signed_and_with_a_link(admin, hook):
    route(admin, hook)
    admin.send(stuck_run("a b&c"))
    (raised,) = posts(hook, 1)
    recover(admin, "a b&c")
    cleared = posts(hook, 2)[1]
    assert (raised["status"], raised["kind"], raised["sessions"]) == ("raised", "stuck", ["a b&c"])
    assert "no such table" in raised["evidence"]
    assert raised["link"] == f"{admin.server.url}/#/episode?subject=agent&session=a+b%26c"
    assert (cleared["status"], cleared["id"]) == ("cleared", raised["id"])
    for headers, body in hook.calls:
        signed = hmac.new(b"s3cret", f"{headers['Emotrace-Timestamp']}.".encode() + body, hashlib.sha256)
        assert headers["Emotrace-Signature"] == f"sha256={signed.hexdigest()}"


def test_many_sessions_with_one_trouble_are_one_notice_which_clears_with_the_last(admin, hook):
    route(admin, hook, kinds=["stuck"])
    admin.send([event for number in range(9) for event in stuck_run(f"run-{number}")], wait=True)
    first = posts(hook, 1)[0]
    for number in range(8):
        recover(admin, f"run-{number}")
    admin.send(session("other", *[call("SELECT 1", "Error: permission denied", ok=False)] * 5))
    other = posts(hook, 2)[1]
    assert (other["status"], other["sessions"]) == ("raised", ["other"])
    recover(admin, "run-8")
    assert [(each["status"], each["id"]) for each in posts(hook, 3)[2:]] == [("cleared", first["id"])]


def test_pagerduty_gets_a_trigger_and_a_resolve_under_one_key(admin, hook):
    route(admin, hook, type="pagerduty", secret="R" * 32, kinds=["stuck"])
    admin.send(stuck_run())
    trigger = posts(hook, 1)[0]
    recover(admin)
    resolve = {"routing_key": "R" * 32, "dedup_key": trigger["dedup_key"], "event_action": "resolve"}
    assert posts(hook, 2)[1] == resolve
    assert trigger["event_action"] == "trigger"
    assert (trigger["payload"]["source"], trigger["payload"]["severity"]) == ("agent", "error")
    assert "no such table" in trigger["payload"]["summary"]
    assert trigger["links"][0]["href"].endswith("session=stuck")


def test_slack_gets_users_text_as_text_without_personal_details(admin, hook):
    route(admin, hook, type="slack", kinds=["stuck"])
    failure = call("SELECT 1", "Error: <!channel> ada@example.com is locked out", ok=False)
    admin.send(session("s", *[failure] * 5, subject="<!here>"))
    message = posts(hook, 1)[0]
    texts = [block["text"] for block in message["blocks"]]
    assert "<!channel> [masked] is locked out" in texts[1]["text"]
    assert not any("<!" in text["text"] for text in texts if text["type"] != "plain_text")
    assert "&lt;!here&gt;" in message["text"]


def test_a_real_alertmanager_holds_the_alert_until_it_clears(admin, tmp_path):
    program = shutil.which("alertmanager") or shutil.which("prometheus-alertmanager")
    if not program:
        pytest.skip("needs Alertmanager: scripts/install-program.sh alertmanager")
    (config := tmp_path / "config.yml").write_text("{route: {receiver: none}, receivers: [{name: none}]}")
    url = f"http://127.0.0.1:{free_port()}"
    options = [f"--config.file={config}", f"--storage.path={tmp_path}", "--cluster.listen-address="]
    with Process([program, *options, f"--web.listen-address={url.removeprefix('http://')}"]) as process:
        process.await_output("Listening on")
        body = {"type": "alertmanager", "url": url, "kinds": ["stuck"], "wait_seconds": 0}
        admin.http.put("/v1/alert-routes/am", json=body).raise_for_status()
        admin.send(stuck_run())
        (alert,) = eventually(lambda: httpx.get(f"{url}/api/v2/alerts").json())
        assert (alert["labels"]["subject"], alert["labels"]["kind"]) == ("agent", "stuck")
        recover(admin)
        eventually(lambda: not httpx.get(f"{url}/api/v2/alerts").json())


def test_a_route_hears_only_its_tenant_subjects_and_kinds_and_no_history(admin, allowing, hook):
    route(admin, hook, subjects=["sql-*"], kinds=["stuck"])
    with Tenant(allowing) as other:
        other.send(stuck_run(subject="sql-theirs"), wait=True)
    admin.send(stuck_run(subject="web"))
    admin.send([event | {"imported": True} for event in stuck_run(subject="sql-imported")])
    admin.send(
        [event | {"time": "2024-05-01T10:00:00Z"} for event in stuck_run(subject="sql-old")], wait=True
    )
    admin.send(stuck_run(subject="sql-live"))
    posts(hook, 1)
    recover(admin, subject="sql-live")
    assert [(each["subject"], each["kind"]) for each in posts(hook, 2)] == [("sql-live", "stuck")] * 2


def test_a_silence_keeps_an_incident_back_until_it_ends(admin, hook):
    route(admin, hook, kinds=["stuck"])
    silence = admin.http.post("/v1/silences", json={"minutes": 60, "subject": "quiet"}).json()
    assert admin.http.get("/v1/silences").json()["silences"] == [silence]
    admin.send(stuck_run(subject="quiet"), wait=True)
    admin.send(stuck_run(subject="loud"))
    assert [each["subject"] for each in posts(hook, 1)] == ["loud"]
    admin.http.delete(f"/v1/silences/{silence['id']}").raise_for_status()
    assert [each["subject"] for each in posts(hook, 2)] == ["loud", "quiet"]


def test_a_receiver_that_hangs_delays_no_other(admin, hook):
    with webhook(hold=(answer := threading.Event())) as slow:
        route(admin, slow, "a-slow", kinds=["stuck"])
        admin.send([event for number in range(15) for event in stuck_run(subject=f"s{number}")], wait=True)
        posts(slow, 1)
        route(admin, hook, "b-quick", kinds=["stuck"])
        assert len(posts(hook, 15)) == 15 > len(slow.calls)
        answer.set()


def test_a_failed_post_is_shown_and_tried_again(admin):
    def problem():
        return admin.http.get("/v1/alert-routes").json()["routes"][0]["problem"]

    with webhook(failures=2) as hook:
        route(admin, hook, kinds=["stuck"])
        admin.send(stuck_run())
        assert eventually(problem) == "the receiver answered 500"
        assert len({each["id"] for each in posts(hook, 3)}) == 1
        eventually(lambda: not problem())


def test_an_erasure_takes_the_alerts_text_and_clears_its_incident(admin, hook):
    route(admin, hook, kinds=["stuck"])
    admin.send(session("s", *failing(table="kestrel"), subject="goshawk"))
    posts(hook, 1)
    admin.forget("goshawk", wait=True)
    assert keys_holding(admin.redis, "kestrel") == []
    assert posts(hook, 2)[1]["status"] == "cleared"
    eventually(lambda: not keys_holding(admin.redis, "goshawk"))


def test_the_test_button_posts_over_tls_and_checks_the_name(admin):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert("localhost").configure_cert(context)
    with webhook(tls=context) as hook:
        for host, problem in (("localhost", ""), ("127.0.0.1", "its certificate is not trusted")):
            route(admin, hook, url=f"https://{host}:{hook.server_port}/")
            assert admin.http.post("/v1/alert-routes/pager/test").json()["problem"] == problem
        assert [each["status"] for each in posts(hook, 2)] == ["raised", "cleared"]
        assert hook.calls[0][0]["Host"] == f"localhost:{hook.server_port}"


def test_a_redirect_is_not_followed(admin):
    with webhook(failures=9, status=307) as hook:
        route(admin, hook)
        answer = admin.http.post("/v1/alert-routes/pager/test").json()
        assert (answer, len(hook.calls)) == ({"delivered": False, "problem": "the receiver answered 307"}, 1)


def test_secrets_are_never_shown(admin, hook):
    route(admin, hook, url=f"{hook.url}T0KEN")
    shown = admin.http.get("/v1/alert-routes").text + admin.http.get("/v1/export").text
    assert "127.0.0.1" in shown
    assert not any(secret in shown for secret in ("T0KEN", "s3cret"))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_the_servers_own_network_is_refused_unless_the_operator_allows_it(tenant, hook, host):
    body = {"type": "slack", "url": f"http://{host}:{hook.server_port}/"}
    answer = tenant.http.put("/v1/alert-routes/inside", json=body)
    assert answer.status_code == 400
    assert "EMOTRACE_ROUTE_NETWORKS" in answer.json()["error"]


def test_a_stored_route_is_checked_again_at_each_post(start, hook):
    body = {"type": "slack", "url": hook.url}
    with start(embedder="fast", route_networks="127.0.0.1") as server:
        httpx.put(f"{server.url}/v1/alert-routes/pager", json=body).raise_for_status()
    with start(embedder="fast") as server:
        assert "not a public address" in httpx.post(f"{server.url}/v1/alert-routes/pager/test").text
    assert hook.calls == []


def test_only_public_addresses_are_allowed_by_default():
    private = "0.0.0.0 10.0.0.1 100.64.0.1 169.254.0.1 224.0.0.1 "
    private += "fd00::1 fec0::1 ::7f00:1 64:ff9b::a00:1 2002:a00:1::"
    assert not any(is_allowed(ip_address(address), "") for address in private.split())
    assert all(is_allowed(ip_address(address), "") for address in ("93.184.216.34", "2606:2800:220:1::1"))


def test_a_mistyped_network_stops_the_start(tmp_path):
    result = emotrace("serve", data=tmp_path, route_networks="10.0.0.0/88")
    assert 'EMOTRACE_ROUTE_NETWORKS holds "10.0.0.0/88"' in result.stderr


def test_the_operators_webhook_hears_no_history_and_no_personal_details(start, hook):
    failure = call("SELECT 1", "Error: ada@example.com is locked out", ok=False)
    settings = {"embedder": "fast", "webhook_url": hook.url, "webhook_secret": "s3cret"}
    with start(**settings) as server, Client(server.url) as client:
        client.send([event | {"imported": True} for event in stuck_run("imported")])
        client.send([event | {"time": time.time() - 200_000} for event in stuck_run("old")], wait=True)
        client.send(session("live", *[failure] * 3))
        (notice,) = posts(hook, 1)
    assert notice["session"] == "live"
    assert "[masked] is locked out" in notice["evidence"]
