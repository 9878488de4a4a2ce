import io

import httpx
import pytest

from emotrace import EmotraceError
from emotrace.store.tenants import create_key, read_access, revoke_key
from tests.support.inspection import keys_holding
from tests.support.runs import GOAL, note, rescued_run, session, stuck_run
from tests.support.tenants import Tenant


def everything_read_by(tenant):
    exported = io.BytesIO()
    tenant.export(exported)
    recalls = [{"query": GOAL}, {"query": GOAL}, {"kind": "fix", "session": "stuck"}, {"kind": "episode"}]
    return repr(
        [
            [tenant.recall("agent", **options) for options in recalls],
            [(tenant.episode("agent", name), tenant.now("agent", name)) for name in ("rescued", "stuck")],
            tenant.episodes("agent", like="stuck"),
            tenant.memories("agent"),
            tenant.subject("agent"),
            tenant.weights(),
            exported.getvalue(),
        ]
    )


def test_tenants_with_the_same_subjects_and_ids_see_nothing_of_each_other(pipeline):
    with Tenant(pipeline.server) as other:
        for tenant, table in ((pipeline, "ledger_ash"), (other, "ledger_elm")):
            # An event's own `tenant` must not get it across.
            events = rescued_run(table=table) + session("diary", note(f"The table is {table}"))
            tenant.send([event | {"tenant": pipeline.name} for event in events], wait=True)
            tenant.send(stuck_run(), wait=True)
            recall = tenant.recall("agent", GOAL, context={"domain": table})
            tenant.feedback(recall["recall_id"], [recall["hits"][-1]["id"]], wait=True)
        first, second = everything_read_by(pipeline), everything_read_by(other)
        assert ("ledger_ash" in first, "ledger_elm" in first) == (True, False)
        assert ("ledger_ash" in second, "ledger_elm" in second) == (False, True)
        with pytest.raises(EmotraceError, match="404"):
            pipeline.feedback(recall["recall_id"], [])
        pipeline.forget("agent", wait=True)
        assert "ledger_elm" in other.now("agent", "stuck")["advice"]


def test_names_cannot_reach_into_another_tenants_keys(embedded):
    with Tenant(embedded, "a/b") as first, Tenant(embedded, "a") as second, Tenant(embedded, "*") as third:
        first.send(session("s", note("for the first alone"), subject="c"), wait=True)
        assert second.memories("b/c")["memories"] == []
        assert third.http.get("/v1/export").text.count("\n") == 2


@pytest.mark.parametrize(
    ("roles", "statuses"),
    [
        (["write"], [200, 403, 403, 403]),
        (["read"], [403, 200, 403, 403]),
        (["read", "write"], [200, 200, 403, 403]),
        (["admin"], [200, 200, 200, 200]),
    ],
)
def test_a_key_does_only_what_its_role_allows(tenant, roles, statuses):
    tenant.http.headers["Authorization"] = f"Bearer {create_key(tenant.redis, tenant.name, roles)}"
    answers = [
        tenant.http.post("/v1/events", json=[]),
        tenant.http.post("/v1/recall", json={"subject": "agent", "query": "x"}),
        tenant.http.delete("/v1/subjects/agent"),
        tenant.http.get("/v1/export"),
    ]
    assert [answer.status_code for answer in answers] == statuses


def test_every_route_of_the_api_needs_a_key(tenant):
    paths = tenant.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path.startswith("/v1/")]
    assert len(routes) > 15
    with httpx.Client(base_url=tenant.server.url) as stranger:
        assert {stranger.request(method, path, json={}).status_code for method, path in routes} == {401}


def test_keys_are_stored_hashed_and_can_be_revoked(tenant):
    assert keys_holding(tenant.redis, tenant.key[4:]) == []
    assert revoke_key(tenant.redis, read_access(tenant.redis, tenant.key).grant.id)
    assert tenant.http.get("/v1/weights").status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
        {"Origin": "https://example.com"},
        {"Origin": "null"},
    ],
)
def test_without_keys_foreign_hosts_and_origins_are_refused(server, headers):
    assert server.http.get("/v1/weights", headers=headers).status_code == 403
    assert server.http.get("/v1/weights", headers={"Origin": server.url}).status_code == 200


def test_with_the_emotional_space_off_no_state_or_affect_is_stored_and_the_rest_works(tenant):
    tenant.update_settings(emotional=False)
    felt = note("I am furious about the invoices", emotion="furious", affect={"valence": -0.9})
    tenant.send(rescued_run() + session("diary", felt), wait=True)
    tenant.send(stuck_run(), wait=True)
    episode = tenant.episode("agent", "stuck")
    assert (episode["state"], episode["states"], episode["trajectory"]) == (None, [], None)
    assert "billing_invoice" in episode["advice"]
    hits = tenant.recall("agent", "furious about invoices")["hits"]
    assert hits[0]["text"] == felt["text"]
    assert {(hit["state"], hit["affect"], hit["emotion"]) for hit in hits} == {(None, None, None)}
    exported = tenant.http.get("/v1/export").text
    assert [word for word in ("frustrated", "confident", "valence", '"furious"') if word in exported] == []
