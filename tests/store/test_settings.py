import json
from concurrent.futures import ThreadPoolExecutor

import pytest


def put(tenant, **changes):
    return tenant.http.put("/v1/settings", json=changes).raise_for_status().json()


def test_changes_and_imports_made_at_once_all_hold(tenant):
    def change(number):
        budgets = {"tool_budgets": {f"tool-{number}": number + 1}}
        if number % 3:
            return put(tenant, **budgets)
        rows = [{"type": "emotrace-export", "version": 1, "settings": budgets}, {"type": "end", "rows": 0}]
        return tenant.http.post("/v1/import", content="\n".join(map(json.dumps, rows))).raise_for_status()

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(change, range(30)))
    assert tenant.settings()["tool_budgets"] == {f"tool-{number}": number + 1 for number in range(30)}


def test_a_nested_change_keeps_its_siblings_and_null_or_an_empty_object_removes(tenant):
    put(tenant, mechanisms={"separation": False}, tool_budgets={"poll": 30, "wait": 9}, retention_days=7)
    changed = put(tenant, mechanisms={"escalation": False}, tool_budgets={"wait": None})
    assert changed["mechanisms"] == {"separation": False, "escalation": False}
    assert (changed["tool_budgets"], changed["retention_days"]) == ({"poll": 30}, 7)
    cleared = put(tenant, mechanisms={}, retention_days=None)
    assert (cleared["mechanisms"], cleared["retention_days"]) == ({}, None)
    assert tenant.settings() == cleared


@pytest.mark.parametrize(
    "changes", [{"emotional": None}, {"retension_days": 1}, {"tool_budgets": {"a": "b"}}]
)
def test_a_bad_change_is_named_and_changes_nothing(tenant, changes):
    before, answer = tenant.settings(), tenant.http.put("/v1/settings", json=changes | {"llm": True})
    assert answer.status_code == 422
    assert answer.json()["error"].startswith(f"body.{next(iter(changes))}")
    assert tenant.settings() == before
