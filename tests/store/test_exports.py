import gzip
import io
import re

import pytest

from emotrace import Client, EmotraceError
from tests.support.processes import emotrace, eventually
from tests.support.runs import GOAL, note, rescued_run, session, stuck_run
from tests.support.tenants import Tenant


def fill(tenant):
    tenant.update_settings(tool_budgets={"poll": 30})
    tenant.send(
        rescued_run() + session("diary", note("A happy day", emotion="happy"), subject="person"), wait=True
    )
    tenant.send(stuck_run(), wait=True)
    eventually(lambda: any(offer.get("fixes") for offer in tenant.episode("agent", "stuck")["offers"]))
    for _ in range(6):
        recall = tenant.recall("agent", GOAL, context={"domain": "sql"})
        tenant.feedback(recall["recall_id"], [recall["hits"][-1]["id"]], wait=True)


def readings(tenant):
    recall = tenant.recall("agent", GOAL, context={"domain": "sql"})
    episodes = [tenant.episode("agent", name) for name in ("rescued", "stuck")]
    return recall["hits"], episodes, tenant.weights(), tenant.settings(), tenant.subject("person")


def replacing(pattern, new):
    return lambda lines: [re.sub(pattern, new, line) for line in lines]


def test_a_tenant_comes_back_whole_on_either_transport(tenant, pipeline):
    fill(tenant)
    exported = tenant.http.get("/v1/export").content
    for _ in range(2):
        pipeline.import_(io.BytesIO(exported))
    # A lesson from a session in another partition reaches the advice with that worker's next chores.
    advice = tenant.episode("agent", "stuck")["advice"]
    eventually(lambda: pipeline.episode("agent", "stuck")["advice"] == advice)
    for found, expected in zip(readings(pipeline), readings(tenant), strict=True):
        assert found == expected
    pipeline.send(rescued_run(), wait=True)
    assert pipeline.http.get("/v1/export").content == exported


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        lambda d: d.decode().encode("utf-16"),
    ],
)
def test_an_export_that_was_saved_again_still_imports(tenant, save):
    tenant.send(rescued_run(), wait=True)
    with Tenant(tenant.server) as other:
        other.import_(io.BytesIO(save(tenant.http.get("/v1/export").content)))
        assert other.memories("agent") == tenant.memories("agent")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [*lines[:3], lines[3][:50]], "line 4"),
        (lambda lines: lines[1:], "no header"),
        (replacing(rb'"vectors":"....', b'"vectors":"'), '"vectors" is cut short'),
        (replacing(rb'"trajectory":"....', b'"trajectory":"'), "not 132 numbers"),
        (
            replacing(rb':mind","value":"[^"]*', b':derived","value":"AAAA'),
            r"line \d+ of the export is damaged",
        ),
        (replacing(rb'"arrived":[\d.]+', b'"arrived":1772442000000'), "line 2 .* epoch seconds"),
        (replacing(b"invoices", b"factur\xe9s"), "not UTF-8"),
        (
            lambda lines: [lines[0].replace(b'"version":1', b'"version":2'), b'{"type":"new"}'],
            "upgrade emotrace",
        ),
    ],
)
def test_a_damaged_export_imports_nothing(tenant, spoil, cause):
    tenant.send(rescued_run(), wait=True)
    lines = tenant.http.get("/v1/export").content.splitlines()
    with Tenant(tenant.server) as other:
        with pytest.raises(EmotraceError, match=cause):
            other.import_(io.BytesIO(b"\n".join(spoil(lines))))
        assert other.episodes("agent")["episodes"] == []


def test_an_import_keeps_the_settings_that_the_export_does_not_name(tenant):
    tenant.update_settings(tool_budgets={"poll": 30})
    with Tenant(tenant.server) as other:
        other.update_settings(retention_days=30, emotional=False)
        other.import_(io.BytesIO(tenant.http.get("/v1/export").content))
        assert other.settings() == tenant.settings() | {"retention_days": 30, "emotional": False}


def test_a_changed_embedder_is_refused_until_reindex_has_run(start, tmp_path):
    with start() as server, Client(server.url) as client:
        client.send(rescued_run() + session("diary", note("The puppy chewed my shoes")), wait=True)
        exported = io.BytesIO()
        client.export(exported)
    with pytest.raises(EmotraceError, match="emotrace reindex"), start(embedder="fast"):
        pass
    assert emotrace("reindex", "--data", tmp_path / "data", "--embedder", "fast").returncode == 0
    with start(embedder="fast") as server, Client(server.url) as client:
        for _ in ("reindexed", "imported from the other embedder"):
            hit = client.recall("agent", "The puppy chewed my shoes", strategy="semantic")["hits"][0]
            assert (hit["session"], hit["score"]) == ("diary", pytest.approx(1, abs=0.01))
            client.import_(io.BytesIO(exported.getvalue()))
