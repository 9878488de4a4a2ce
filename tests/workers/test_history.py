"""A subject's earlier runs set its limits on a server too."""

import io

from emotrace.store.keys import subject_keys
from tests.support.runs import outcome, session
from tests.support.tenants import Tenant


def run(name, tokens):
    return session(name, {"kind": "agent", "text": "Hello.", "tokens": tokens}, outcome("unknown"))


def alerts_of(tenant, name):
    tenant.send(run(name, 5_000), wait=True)
    return [alert["kind"] for alert in tenant.episode("agent", name)["alerts"]]


def fill(tenant):
    tenant.send([event for n in range(20) for event in run(f"usual-{n}", 1_000)], wait=True)


def test_history_flags_a_costly_run_unless_it_is_switched_off(tenant):
    fill(tenant)
    assert alerts_of(tenant, "dear") == ["costly"]
    tenant.update_settings(alarm_history=False)
    assert alerts_of(tenant, "dear again") == []


def test_history_comes_back_with_an_import_and_goes_with_its_sessions(tenant):
    fill(tenant)
    with Tenant(tenant.server) as other:
        other.import_(io.BytesIO(tenant.http.get("/v1/export").content))
        assert alerts_of(other, "dear") == ["costly"]
    key = subject_keys(tenant.name, "agent").norms
    assert tenant.redis.exists(key)
    tenant.http.delete("/v1/subjects/agent?wait=true").raise_for_status()
    assert not tenant.redis.exists(key)
    assert alerts_of(tenant, "dear") == []
