import io
import json
import time

import pytest
from typer.testing import CliRunner

from emotrace.cli import build_app
from emotrace.errors import EmotraceError
from tests.support.inspection import keys_holding, metric
from tests.support.runs import outcome, rescued_run, session, user
from tests.support.tenants import Tenant

DAY = 86_400
PIP = "error: externally-managed-environment"


def think(dollars=0.5, **more):
    return {"kind": "agent", "text": f"Thinking {time.time_ns()}", "tokens": 1_000, "cost": dollars} | more


def shell(command, output, ok):
    return {"kind": "tool", "tool": "bash", "input": command, "output": output, "ok": ok}


def pip_run(name, package="flask", **where):
    """Three steps' money, of which the first is wasted."""
    return session(
        name,
        user(f"Install {package}"),
        think(),
        shell(f"pip install {package}", PIP, False),
        think(0.25),
        shell(f"pip install --break-system-packages {package}", f"Successfully installed {package}", True),
        think(0.25),
        outcome("success"),
        **where,
    )


def refused_run(name, port=5432, dollars=2.0, **where):
    error = f"ConnectionRefusedError: nothing listens on port {port}"
    return session(name, user("Migrate"), think(dollars), shell("./migrate", error, False), **where)


def at(events, seconds_ago):
    return [event | {"time": time.time() - seconds_ago} for event in events]


def fleet():
    return [
        *pip_run("one"),
        *pip_run("two", "numpy"),
        *pip_run("three", subject="other"),
        *refused_run("four"),
        *refused_run("five", 6379, subject="other"),
    ]


def amount(steps, tokens, cost, unpriced=0):
    return {"steps": steps, "tokens": tokens, "cost": cost, "unpriced_tokens": unpriced}


def test_troubles_are_grouped_across_sessions_with_their_waste_and_repair(pipeline):
    before = metric(pipeline.server, "emotrace_wasted_dollars_total", trouble="failure")
    pipeline.send(events := fleet(), wait=True)
    pipeline.send(events, wait=True)
    page = pipeline.troubles()
    refused, pip = page["troubles"]
    assert (page["total"], page["sorted_by"], page["complete"]) == (2, "cost", True)
    assert refused["title"] == "ConnectionRefusedError: nothing listens on port {n}"
    assert (refused["wasted"], refused["active"]) == (amount(2, 2_000, 4.0), 2)
    assert (refused["lesson"], refused["repair"]) == (None, "no repair known")
    assert (pip["error"], pip["count"], pip["sessions"], pip["active"]) == (PIP, 3, 3, 0)
    assert (pip["wasted"], pip["subjects"], pip["new"]) == (amount(3, 3_000, 1.5), ["agent", "other"], True)
    assert "--break-system-packages" in pip["repair"]
    assert (len(pip["trend"]), sum(pip["trend"])) == (24, 3)
    assert page["spending"]["total"] == amount(19, 11_000, 7.0)
    assert page["spending"]["wasted_share"]["cost"] == pytest.approx(5.5 / 7)
    after = metric(pipeline.server, "emotrace_wasted_dollars_total", trouble="failure")
    assert after - before == pytest.approx(5.5)


@pytest.fixture(scope="module")
def filled(embedded):
    with Tenant(embedded) as tenant:
        tenant.send(fleet(), wait=True)
        yield tenant


def test_the_list_is_sorted_filtered_and_paged(filled):
    def errors(**asked):
        return [each["error"][:5] for each in filled.troubles(**asked)["troubles"]]

    assert errors(sort="sessions") == ["error", "Conne"]
    assert errors(offset=1, limit=1) == errors(q="PIP install") == ["error"]
    assert errors(only="active") == ["Conne"]
    assert errors(kind="loop") == errors(only="rising") == errors(subject="nobody") == []
    assert [each["sessions"] for each in filled.troubles("other")["troubles"]] == [1, 1]


def test_one_trouble_lists_its_sessions(filled):
    signature = filled.troubles(q="pip")["troubles"][0]["signature"]
    pages = [filled.trouble(signature, offset=offset, limit=2)["occurrences"] for offset in (0, 2)]
    met = sorted((e["subject"], e["event"], e["repaired"], e["wasted"]["cost"]) for p in pages for e in p)
    assert met == [
        ("agent", "one.2", True, 0.5),
        ("agent", "two.2", True, 0.5),
        ("other", "three.2", True, 0.5),
    ]
    assert filled.http.get("/v1/troubles/" + "0" * 12).status_code == 404


def test_cost_is_given_for_a_session_a_subject_and_the_tenant(filled):
    one, other, whole = filled.cost("agent", session="one"), filled.cost("other"), filled.cost()
    assert (one["total"], one["wasted"]) == (amount(5, 3_000, 1.0), amount(1, 1_000, 0.5))
    assert one["wasted_share"] == {"steps": 0.2, "tokens": pytest.approx(1 / 3), "cost": 0.5}
    assert (other["sessions"], other["total"]["cost"], other["wasted"]["cost"]) == (2, 3.0, 2.5)
    assert [(each["subject"], each["total"]["cost"]) for each in whole["subjects"]] == [
        ("agent", 4),
        ("other", 3),
    ]
    assert sum(each["total"]["cost"] or 0 for each in whole["trend"]) == 7
    assert {each["session"] for each in whole["costliest"][:2]} == {"four", "five"}


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"since": "yesterday"}, "24h or 7d"),
        ({"since": "1h", "until": "2h"}, "must come before"),
        ({"session": "one"}, "needs its"),
    ],
)
def test_a_bad_scope_is_explained(filled, asked, cause):
    with pytest.raises(EmotraceError, match=cause):
        filled.cost(**asked)


def test_the_commands_print_what_the_routes_answer(filled):
    def printed(*words):
        options = ["--url", filled.server.url, "--key", filled.key]
        return CliRunner().invoke(build_app(), [*words, *options], catch_exceptions=False).stdout

    listed = printed("troubles")
    assert "2 times in 2 sessions, 2 now; wasted 2 steps, 2,000 tokens, $4.00" in listed
    assert listed.index("no repair known") < listed.index("repair: add --break-system-packages")
    signature = json.loads(printed("troubles", "--json"))["troubles"][1]["signature"]
    assert "other/three  1 time, repaired" in printed("troubles", "--signature", signature)
    assert "5 sessions spent 19 steps, 11,000 tokens, $7.00." in printed("cost")


def test_files_give_the_same_troubles_as_the_server(filled, tmp_path):
    (path := tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, fleet())))

    def printed(*options):
        return (
            CliRunner().invoke(build_app(), ["analyze", str(path), *options], catch_exceptions=False).stdout
        )

    def essence(page):
        names = ("signature", "count", "sessions", "wasted", "repair")
        return page["spending"], [[each[name] for name in names] for each in page["troubles"]]

    assert essence(json.loads(printed("--troubles", "--json"))) == essence(filled.troubles())
    assert "The most expensive troubles, 2 of 2, by wasted cost" in printed()
    first = json.loads(printed("--json").splitlines()[0])
    assert (first["spending"]["total"]["cost"], first["troubles"][0]["wasted"]) == (1, amount(1, 1_000, 0.5))
    printed("--html", str(tmp_path / "report.html"))
    data = (tmp_path / "report.html").read_text().split('id="troubles">')[1].split("</script>")[0]
    assert essence(json.loads(data)) == essence(filled.troubles())


def test_a_period_goes_by_the_events_own_times_and_first_seen_by_all(tenant):
    tenant.send(at(pip_run("old"), 9 * DAY) + at(pip_run("late") + refused_run("first"), 600), wait=True)
    refused, pip = tenant.troubles(since="24h")["troubles"]
    assert (refused["new"], pip["new"], pip["sessions"]) == (True, False, 1)
    assert pip["first_seen"] < pip["last_seen"]
    assert [each["sessions"] for each in tenant.troubles(until="2d")["troubles"]] == [1]
    costs = [tenant.cost(**period)["total"]["cost"] for period in ({"since": "2d"}, {"until": "2d"}, {})]
    assert costs == [3, 1, 4]


def test_an_unknown_model_has_no_cost_until_the_tenant_prices_it(tenant):
    usage = {"input": 1_000_000, "output": 100_000, "cache_read": 500_000}
    tenant.send(
        session("s", {"kind": "agent", "text": "Hm", "model": "our-own-7b", "usage": usage}), wait=True
    )
    assert tenant.cost()["total"] == amount(1, 1_100_000, None, 1_100_000)
    assert tenant.cost()["models"][0]["price"] == "unknown"
    tenant.update_settings(prices={"our-own-*": {"input": 2, "output": 10, "cache_read": 1}})
    assert tenant.cost()["total"] == amount(1, 1_100_000, 1 + 0.5 + 1)
    with pytest.raises(EmotraceError, match=r"prices\.x\.input"):
        tenant.update_settings(prices={"x": {"input": -1, "output": 1}})
    tenant.update_settings(prices={"our-own-*": None})
    assert tenant.cost()["total"]["cost"] is None


def test_a_written_lesson_is_the_repair_until_it_is_retired(tenant):
    tenant.send(refused_run("s"), wait=True)
    lesson = tenant.write_lesson("agent", "nothing listens", "start the database")
    assert tenant.troubles()["troubles"][0]["repair"] == "start the database"
    tenant.edit_lesson("agent", lesson["id"], status="retired")
    assert tenant.troubles()["troubles"][0]["repair"] == "no repair known"


def test_erasure_takes_a_session_out_of_every_sum(tenant):
    tenant.send(fleet(), wait=True)
    tenant.forget("agent", session="four", wait=True)
    tenant.forget("other", wait=True)
    assert [(e["error"], e["sessions"]) for e in tenant.troubles()["troubles"]] == [(PIP, 2)]
    assert tenant.cost()["total"] == amount(10, 6_000, 2.0)
    assert [key for key in keys_holding(tenant.redis, "other") if tenant.name.encode() in key] == []


def test_erasing_a_fix_takes_its_trouble_and_leaves_the_waste(tenant):
    tenant.send(rescued_run(), wait=True)
    page = tenant.troubles()
    fix = tenant.memories("agent", kind="fix")["memories"][0]
    tenant.forget("agent", memory=fix["id"], wait=True)
    after = tenant.troubles()
    assert (page["total"], after["total"], after["spending"]) == (1, 0, page["spending"])


def test_retention_reaches_them(tenant):
    tenant.send(pip_run("s"), wait=True)
    tenant.update_settings(retention_days=1e-6)
    deadline = time.monotonic() + 90
    while tenant.cost()["sessions"] and time.monotonic() < deadline:
        time.sleep(0.2)
    assert (tenant.cost()["sessions"], tenant.troubles()["total"]) == (0, 0)


def test_an_import_restores_them_once(filled, tenant):
    filled.export(file := io.BytesIO())
    for _ in range(2):
        file.seek(0)
        tenant.import_(file)
    period = {"since": time.time() - DAY, "until": time.time() + 1}
    assert tenant.troubles(**period) == filled.troubles(**period)
    assert tenant.cost(**period) == filled.cost(**period)
