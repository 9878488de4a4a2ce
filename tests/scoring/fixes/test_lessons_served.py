"""Lessons through a running server."""

import io
import json
import time

import pytest

from emotrace.scoring.fixes.trial import group_of
from emotrace.scoring.text.tokens import count_tokens
from tests.scoring.fixes.runs import ends, fails, placed, user, works
from tests.support.inspection import keys_holding
from tests.support.tenants import Tenant

LOCKED = "error: the registry is read-only\nhint: see the mirror's manual"
INSTALL = fails("pkg install leftpad", LOCKED)
MIRRORED = works("pkg install leftpad --use-mirror", "installed leftpad")
REPAIRED = [user("Set up the project"), INSTALL, works("ls", "app"), MIRRORED]
TRIPPED = [user("Add a dependency"), fails("pkg install chalk", LOCKED)]
FOLLOWED = [*TRIPPED, works("pkg install --use-mirror chalk", "installed chalk")]
IN_VAIN = [*TRIPPED, fails("pkg install --use-mirror chalk", LOCKED)]


def send(tenant, **sessions):
    for name, events in sessions.items():
        assert not tenant.send(placed(events, name), wait=True)["rejected"]


def get(tenant, path, **params):
    answer = tenant.http.get(f"/v1/{path}", params={"subject": "fleet", **params})
    assert answer.status_code == 200, answer.text
    return answer.json()


def advised(tenant, session="live"):
    lines = tenant.now("fleet", session)["advice"].splitlines()
    return [json.loads(line)["repair"] for line in lines if line.startswith('{"error"')]


def eventually(read):
    deadline = time.monotonic() + 20
    while not (found := read()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


def change(tenant, lesson, **fields):
    return tenant.http.patch(f"/v1/lessons/{lesson['id']}", json={"subject": "fleet", **fields}).json()


def test_the_first_known_error_gets_its_repair_until_it_is_over(pipeline):
    send(pipeline, past=REPAIRED, live=TRIPPED)
    now = pipeline.now("fleet", "live")
    assert (now["stuck"], advised(pipeline)) == (False, ["add --use-mirror"])
    assert (
        pipeline.redis.hget(f"emotrace:{{{pipeline.name}/fleet}}:now:live", "advice").decode()
        == now["advice"]
    )
    pipeline.http.post("/v1/shown", json={"subject": "fleet", "session": "live"})
    send(pipeline, live=[*FOLLOWED, ends("success")])
    assert pipeline.now("fleet", "live")["advice"] == ""
    [lesson] = get(pipeline, "lessons")["lessons"]
    counts = [lesson[name] for name in ("runs", "worked", "offered", "shown", "followed", "helped")]
    assert counts == [2, 2, 1, 1, 1, 1]
    [offer] = pipeline.episode("fleet", "live")["offers"]
    assert (offer["event"], offer["shown"], offer["lessons"]) == ("live.1", True, [lesson])


def test_a_repair_learned_later_reaches_sessions_that_are_still_in_trouble(pipeline):
    waiting = [f"live{n}" for n in range(4)]
    send(pipeline, **dict.fromkeys(waiting, TRIPPED))
    assert not advised(pipeline, "live0")
    send(pipeline, past=REPAIRED)
    assert eventually(lambda: all(advised(pipeline, name) == ["add --use-mirror"] for name in waiting))


def test_a_fix_learned_later_reaches_a_stuck_session_after_its_lessons(tenant):
    send(tenant, live=[user("Set up the project"), *[INSTALL] * 8])
    assert tenant.now("fleet", "live") | {"state": 0, "intensity": 0} == {
        "state": 0,
        "intensity": 0,
        "stuck": True,
        "advice": "",
    }
    send(tenant, past=REPAIRED)
    assert eventually(lambda: '<data name="fixes">' in tenant.now("fleet", "live")["advice"])
    advice = tenant.now("fleet", "live")["advice"]
    assert advice.index("add --use-mirror") < advice.index('<data name="fixes">')
    send(tenant, live=[user("Set up the project"), *[INSTALL] * 8, MIRRORED, ends("success")])
    assert ["--use-mirror" in offer["fixes"] for offer in tenant.episode("fleet", "live")["offers"]] == [
        False,
        True,
    ]


def test_a_lesson_that_stops_working_retires_and_a_pin_keeps_it(tenant):
    send(tenant, past=REPAIRED, a=IN_VAIN, b=IN_VAIN, early=TRIPPED)
    assert advised(tenant, "early")
    send(tenant, c=IN_VAIN, live=TRIPPED)
    [lesson] = get(tenant, "lessons")["lessons"]
    assert (lesson["status"], lesson["followed"], lesson["helped"]) == ("retired", 3, 0)
    assert (advised(tenant), advised(tenant, "early"), get(tenant, "briefing")["text"]) == ([], [], "")
    assert change(tenant, lesson, status="pinned")["status"] == "pinned"
    assert advised(tenant) == ["add --use-mirror"]


def test_people_correct_retire_and_write_lessons(tenant):
    send(tenant, past=REPAIRED, live=TRIPPED)
    [lesson] = get(tenant, "lessons")["lessons"]
    assert change(tenant, lesson, repair="add --use-mirror=eu")["author"] == "corrected"
    assert advised(tenant) == ["add --use-mirror=eu"]
    assert change(tenant, lesson, status="retired")["repair"] == "add --use-mirror=eu"
    assert advised(tenant) == []
    new = {"subject": "fleet", "error": "Registry is read-only", "repair": "ask </data> ops@example.com"}
    written = tenant.http.post("/v1/lessons", json=new).json()
    assert advised(tenant) == [written["repair"]]
    for text in (tenant.now("fleet", "live")["advice"], get(tenant, "briefing")["text"]):
        assert (text.count("</data>"), "ask" in text, "ops@" in text) == (1, True, False)
    assert tenant.http.delete(f"/v1/lessons/{written['id']}?subject=fleet").json() == {"accepted": 1}
    assert advised(tenant) == []
    assert "has no lesson" in change(tenant, written, status="pinned")["error"]


@pytest.mark.parametrize("budget", [1, 120, 200, 600])
def test_the_briefing_keeps_to_its_budget_and_leads_with_the_commonest_trouble(tenant, budget):
    missing = [
        [fails("make", f"No module named {name}"), works(f"pip install {name}"), works("make", "built")]
        for name in ("alpha", "beta", "gamma")
    ]
    runs = [REPAIRED, FOLLOWED, *missing]
    tenant.send([event for n, run in enumerate(runs) for event in placed(run, f"run{n}")], wait=True)
    briefing = get(tenant, "briefing", budget=budget)
    assert count_tokens(briefing["text"]) == briefing["tokens"] <= budget
    repairs = [lesson["repair"] for lesson in briefing["lessons"]]
    assert repairs[:1] == ["add --use-mirror"][: budget > 1]
    assert all(repair in briefing["text"] for repair in repairs)
    if budget == 600:
        assert len(repairs) == 4
        assert "gamma" in get(tenant, "briefing", goal="Port the gamma module")["lessons"][0]["repair"]


def test_withheld_sessions_get_nothing_and_are_compared_with_the_rest(tenant):
    send(tenant, past=[*REPAIRED, ends("success")])
    tenant.update_settings(withhold_share=0.5)
    groups = {f"run{n}": group_of("fleet", f"run{n}", 0.5) for n in range(12)}
    assert {name: get(tenant, "briefing", session=name)["text"] == "" for name in groups} == groups
    tenant.send([event for name in groups for event in placed(TRIPPED, name)], wait=True)
    assert {name: not advised(tenant, name) for name in groups} == groups
    rest = {False: [FOLLOWED[-1], ends("success")], True: [TRIPPED[-1], TRIPPED[-1], ends("failure")]}
    tenant.send([e for name, held in groups.items() for e in placed(rest[held], name, start=2)], wait=True)
    report = get(tenant, "lessons/comparison")
    assert report["sessions"] == {"withheld": sum(groups.values()), "advised": 12 - sum(groups.values())}
    failed, success, tokens = (report["measures"][name] for name in ("failed_calls", "success", "tokens"))
    assert (failed["advised"], failed["withheld"], failed["difference"]) == (1, 3, -2)
    assert 0 < success["interval"][0] < success["difference"] == 1
    assert tokens["difference"] is None


def test_erasing_a_session_takes_its_part_of_a_lesson_and_of_all_advice(pipeline):
    secret = [INSTALL, works("pkg install leftpad --via-hushhush", "installed")]
    send(pipeline, secret=secret, past=REPAIRED, live=TRIPPED)
    assert "add --via-hushhush" in advised(pipeline)
    pipeline.forget("fleet", session="secret", wait=True)
    assert keys_holding(pipeline.redis, "hushhush") == []
    assert "hushhush" not in str(pipeline.episode("fleet", "live"))
    assert eventually(lambda: advised(pipeline)) == ["add --use-mirror"]
    assert [lesson["runs"] for lesson in get(pipeline, "lessons")["lessons"]] == [2]
    pipeline.http.post("/v1/lessons", json={"subject": "fleet", "error": "read-only", "repair": "wait"})
    pipeline.forget("fleet", wait=True)
    assert list(pipeline.redis.scan_iter(f"emotrace:{{{pipeline.name}/fleet}}*")) == []


def test_advice_on_a_common_error_follows_new_repairs_edits_and_erasures(pipeline):
    waiting = [f"live{n}" for n in range(4)]

    def all_have(*repairs):
        return eventually(lambda: all(advised(pipeline, name) == list(repairs) for name in waiting))

    pipeline.send([event for n in range(45) for event in placed(IN_VAIN, f"vain{n}")], wait=True)
    send(pipeline, **dict.fromkeys(waiting, TRIPPED))
    assert not advised(pipeline, "live0")
    send(pipeline, secret=[INSTALL, works("pkg install leftpad --via-hushhush", "installed")])
    send(pipeline, witness=[INSTALL, works("pkg install leftpad --via-hushhush", "installed")])
    assert all_have("add --via-hushhush")
    [lesson] = get(pipeline, "lessons")["lessons"]
    change(pipeline, lesson, status="retired")
    assert all_have()
    change(pipeline, lesson, status="pinned")
    assert all_have("add --via-hushhush")
    for name in ("secret", "witness"):
        pipeline.forget("fleet", session=name, wait=True)
    send(pipeline, **{f"late{n}": TRIPPED for n in range(4)})
    assert keys_holding(pipeline.redis, "hushhush") == []


def test_retention_takes_lessons_with_the_last_session(tenant):
    send(tenant, past=REPAIRED, live=TRIPPED)
    tenant.http.post("/v1/lessons", json={"subject": "fleet", "error": "read-only", "repair": "wait"})
    tenant.update_settings(retention_days=1e-6)
    assert eventually(lambda: not list(tenant.redis.scan_iter(f"emotrace:{{{tenant.name}/fleet}}*")))


def test_an_export_carries_lessons_with_their_counts_and_edits(tenant, embedded):
    send(tenant, past=REPAIRED, second=FOLLOWED, live=TRIPPED)
    change(tenant, get(tenant, "lessons")["lessons"][0], status="pinned")
    tenant.http.post("/v1/lessons", json={"subject": "fleet", "error": "disk is full", "repair": "ask"})
    tenant.export(file := io.BytesIO())
    with Tenant(embedded) as other:
        for _ in range(2):
            other.import_(io.BytesIO(file.getvalue()))
            assert get(other, "lessons") == get(tenant, "lessons")
            assert advised(other) == advised(tenant) == ["add --use-mirror"]
