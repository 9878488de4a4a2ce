import pytest

from emotrace import Client, EmotraceError
from emotrace.store.keys import tenant_keys
from tests.support.processes import eventually
from tests.support.runs import call, failing, outcome, session, smooth_run, stuck_run, user
from tests.support.tenants import Tenant


def names(page):
    return [f"{each['subject']}/{each['session']}" for each in page["sessions"]]


@pytest.fixture(scope="module")
def fleet(embedded):
    """Sent one at a time, so that each is later than the one before."""
    runs = [
        session("gave up", user("Count them"), *failing(), outcome("failure"), subject="a/b"),
        stuck_run("Looping", subject="a"),
        session("wobbly", user("Count them"), *failing(1), subject="a"),
        smooth_run("first", subject="é"),
        smooth_run("second", subject="a"),
    ]
    with Tenant(embedded) as tenant:
        for run in runs:
            tenant.send(run, wait=True)
        yield tenant


EVERY = ["a/Looping", "a/b/gave up", "a/wobbly", "a/second", "é/first"]


def test_stuck_sessions_come_first_across_subjects_and_each_group_is_counted(fleet):
    page = fleet.fleet()
    assert names(page) == EVERY
    assert {group: n for group, n in page["counts"].items() if n} == {
        "stuck": 2,
        "uncertain": 1,
        "confident": 2,
    }
    assert page["sessions"][2]["recent"] == ["confident", "uncertain"]


@pytest.mark.parametrize("filters", [{}, {"name": "/"}])
def test_pages_run_on_from_one_group_into_the_next(fleet, filters):
    pages = [names(fleet.fleet(offset=offset, limit=2, **filters)) for offset in (0, 1, 3, 5)]
    assert pages == [EVERY[:2], EVERY[1:3], EVERY[3:], []]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"subject": "a"}, ["a/Looping", "a/wobbly", "a/second"]),
        ({"name": "LOOP"}, ["a/Looping"]),
        ({"name": "É/"}, ["é/first"]),
        ({"name": "*"}, []),
        ({"running": True}, ["a/Looping", "a/wobbly"]),
        ({"running": True, "name": "wob"}, ["a/wobbly"]),
        ({"outcome": "failure"}, ["a/b/gave up"]),
        ({"outcome": "none"}, ["a/Looping", "a/wobbly"]),
        ({"alert": "standing"}, ["a/Looping"]),
        ({"alert": "stuck"}, ["a/Looping", "a/b/gave up"]),
        ({"alert": "none", "outcome": "success"}, ["a/second", "é/first"]),
        ({"text": "AIRPORT first"}, ["é/first"]),
        ({"text": "such table wobbly"}, ["a/wobbly"]),
    ],
)
def test_filters_narrow_the_sessions_and_their_counts(fleet, filters, expected):
    page = fleet.fleet(**filters)
    assert (names(page), sum(page["counts"].values())) == (expected, len(expected))


def test_running_session_under_an_alert_comes_before_all_that_ended_later(tenant):
    tenant.send(stuck_run("live"), wait=True)
    tenant.send([e | {"imported": True} for e in stuck_run("imported")], wait=True)
    tenant.send(
        [e for n in range(120) for e in session(f"old-{n}", *failing(), outcome("failure"))], wait=True
    )
    pages = [tenant.fleet(offset=offset, limit=50) for offset in (0, 50, 100)]
    listed = [name for page in pages for name in names(page)]
    assert (listed[:2], pages[0]["standing"]) == (["agent/live", "agent/imported"], 2)
    assert len(listed) == len(set(listed)) == 122
    tenant.send([outcome("failure") | {"subject": "agent", "session": "live"}], wait=True)
    assert names(tenant.fleet(alert="standing")) == ["agent/imported"]


def test_run_that_fell_silent_needs_attention(start):
    with start(idle_seconds=1) as server, Client(server.url) as client:
        client.send(session("quiet", user("Count them"), *failing(1)) + smooth_run(), wait=True)
        assert eventually(lambda: names(client.fleet(alert="standing"))) == ["agent/quiet"]


def test_user_who_stays_upset_needs_attention(tenant):
    sad = [
        "My dog died today",
        "I feel so sad and alone",
        "I miss him terribly",
        "I cried all night",
        "It hurts",
    ]
    tenant.send(session("upset", *map(user, sad)) + session("wobbly", *failing(2)), wait=True)
    assert names(tenant.fleet(alert="standing")) == names(tenant.fleet(alert="escalate")) == ["agent/upset"]
    tenant.forget("agent", wait=True)
    assert not tenant.redis.exists(tenant_keys(tenant.name).noticed)


def test_sessions_that_an_earlier_release_stored_are_filtered_too(tenant):
    tenant.send(stuck_run() + smooth_run(), wait=True)
    assert tenant.redis.delete(tenant_keys(tenant.name).listings)
    assert names(tenant.fleet(outcome="success", text="airport")) == ["agent/smooth"]


def test_erased_goal_is_no_longer_found(tenant):
    tenant.send(smooth_run(), wait=True)
    assert names(tenant.fleet(text="cities")) == ["agent/smooth"]
    tenant.forget("agent", memory=tenant.memories("agent", kind="message")["memories"][0]["id"], wait=True)
    assert names(tenant.fleet(text="cities")) == []


def test_running_sessions_with_the_same_steps_have_the_same_arc(tenant):
    steps = [call("SELECT 1", "1"), *failing(12)]
    tenant.send(session("one", *steps) + session("two", *steps) + smooth_run(), wait=True)
    first = tenant.episodes("agent", like="one")["episodes"][0]
    assert (first["session"], first["similarity"]) == ("two", pytest.approx(1, abs=0.001))


def test_one_group_is_listed_with_the_counts_of_all(fleet):
    page = fleet.fleet(group="confident")
    assert (names(page), page["counts"]["stuck"]) == (EVERY[3:], 2)


def test_misspelt_filter_is_refused(fleet):
    with pytest.raises(EmotraceError, match="state"):
        fleet.fleet(state="stuck")


def test_subjects_are_listed_latest_first(fleet):
    answer = fleet.subjects(limit=2)
    assert [(each["subject"], each["sessions"]) for each in answer["subjects"]] == [("a", 3), ("é", 1)]
    assert answer["total"] == 3


def test_fleet_holds_nothing_of_another_tenant_or_of_what_was_erased(fleet, tenant):
    tenant.send(stuck_run(), wait=True)
    assert names(tenant.fleet(running=True)) == names(tenant.fleet()) == ["agent/stuck"]
    tenant.forget("agent", wait=True)
    assert (sum(tenant.fleet()["counts"].values()), tenant.subjects()["total"]) == (0, 0)


def test_page_needs_no_key_and_may_load_only_its_own_files(embedded):
    policy = embedded.http.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert embedded.http.get("/console/app.js").headers["Content-Type"].startswith("text/javascript")
    assert embedded.http.get("/console/inlining.py").status_code == 404
