from collections import Counter

import pytest

from emotrace.store.tenants import create_key
from tests.support.runs import call, failing, note, outcome, rescued_run, session, user

TWO_FIXES = session(
    "twice",
    user("Count the invoices, then the orders"),
    *failing(),
    call("SELECT count(*) FROM billing_invoice", "17"),
    *failing(table="orders"),
    call("SELECT count(*) FROM shop_order", "4"),
    outcome("success"),
)


def get(tenant, path, **params):
    return tenant.http.get(path, params={"subject": "agent"} | params).raise_for_status().json()


def kinds(tenant):
    return Counter(each["kind"] for each in tenant.memories("agent")["memories"])


def texts(tenant):
    episodes = (tenant.episode("agent", name) for name in ("twice", "rescued"))
    return sum(bool(step["text"]) for episode in episodes for step in episode["steps"])


@pytest.mark.parametrize("part", ["fix", "episode", "message", "session", "subject"])
def test_preview_names_what_the_erasure_then_removes(tenant, part):
    tenant.send(TWO_FIXES + rescued_run(), wait=True)
    scope = {"session": {"session": "twice"}, "subject": {}}.get(part)
    if scope is None:
        scope = {"memory": tenant.memories("agent", kind=part, session="twice")["memories"][0]["id"]}
    preview, before, steps = get(tenant, "/v1/erasure", **scope), kinds(tenant), texts(tenant)
    tenant.forget("agent", **scope, wait=True)
    assert preview["memories"] == before - kinds(tenant) != {}
    assert preview["sessions"] == 2 - sum(tenant.fleet()["counts"].values())
    assert part == "subject" or preview["steps"] == steps - texts(tenant)


def test_search_reads_every_memory_and_orders_them(tenant):
    notes = [note(f"Entry {n}", time=1_700_000_000 + n, importance=1 if n == 7 else 0.1) for n in range(30)]
    tenant.send(session("diary", *notes), wait=True)

    def found(**asked):
        answer = get(tenant, "/v1/memories/search", limit=2, **asked)
        return [each["text"] for each in answer["memories"]], answer["total"]

    assert found(text="2 ENTRY", offset=1) == (["Entry 28", "Entry 27"], 12)
    assert found(order="oldest") == (["Entry 0", "Entry 1"], 30)
    assert found(order="vivid")[0][0] == "Entry 7"
    assert found(kind="fix", order="linked") == found(text="%") == ([], 0)
    most = get(tenant, "/v1/memories/search", order="linked")["memories"][0]
    assert len(get(tenant, "/v1/memory", id=most["id"])["ties"]) == most["linked"] > 0


def test_any_key_may_ask_who_it_is(tenant):
    key = create_key(tenant.redis, tenant.name, ["write"])
    answer = tenant.http.get("/v1/caller", headers={"Authorization": f"Bearer {key}"}).json()
    assert (answer["tenant"], answer["roles"]) == (tenant.name, ["write"])
    assert tenant.http.get("/v1/caller", headers={"Authorization": "Bearer no"}).status_code == 401


def test_step_keeps_the_end_of_its_output_within_the_tenants_bound(tenant):
    tenant.update_settings(step_chars=100)
    output = "start " + "x" * 5_000 + " end"
    tenant.send(session("long", call("a", output), call("b", output, ok=False)), wait=True)
    worked, failed = (step["output"] for step in tenant.episode("agent", "long")["steps"])
    assert len(worked) <= 100 < len(failed) <= 800
    assert all(each.startswith("start") and each.endswith("end") for each in (worked, failed))
    assert [step["text"] for step in get(tenant, "/v1/episode", session="long", last=1)["steps"]] == ["b"]
