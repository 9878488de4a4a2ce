"""What must hold on both transports."""

import hashlib
import json
import subprocess

import pytest

from tests.support.inspection import metric
from tests.support.processes import emotrace, eventually
from tests.support.runs import GOAL, note, outcome, rescued_run, session, smooth_run, stuck_run, user


def texts(answer):
    return [memory["text"] for memory in answer.get("hits", answer.get("memories"))]


def redis_cli(pipeline, *command):
    url = pipeline.server.redis_url
    # -c follows a cluster's redirections, and cannot go with a socket.
    place = ["-s", url.removeprefix("unix://")] if url.startswith("unix://") else ["-c", "-u", url]
    run = ["redis-cli", *place, *command]
    return subprocess.run(run, capture_output=True, text=True, check=True).stdout.strip()


def test_episodes_are_those_that_analyze_gives(pipeline, tmp_path):
    events = rescued_run() + smooth_run() + stuck_run()
    (tmp_path / "runs.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    pipeline.send(events, wait=True)
    analyzed = [
        json.loads(line)
        for line in emotrace("analyze", tmp_path / "runs.jsonl", "--json").stdout.splitlines()
    ]
    assert len(analyzed) == 3
    for expected in analyzed:
        episode = pipeline.episode("agent", expected["session"])
        assert [episode[name] for name in ("states", "alerts", "outcome")] == [
            expected[name] for name in ("states", "alerts", "outcome")
        ]
        assert episode["trajectory"] == pytest.approx(expected["trajectory"], abs=1e-6)


def test_the_same_id_twice_is_one_event(pipeline):
    run = rescued_run()
    pipeline.send(run + run[:3], wait=True)
    before = pipeline.episode("agent", "rescued"), pipeline.memories("agent")
    pipeline.send([*run, run[0] | {"session": "another"}], wait=True)
    assert before[0]["events"] == len(run)
    assert (pipeline.episode("agent", "rescued"), pipeline.memories("agent")) == before
    assert pipeline.episode("agent", "another")["events"] == 0


def test_events_without_ids_are_never_taken_for_repeats(pipeline):
    loop = [{name: value for name, value in event.items() if name != "id"} for event in stuck_run()]
    assert pipeline.http.post("/v1/events?wait=true", json=loop).json()["accepted"] == len(loop)
    assert pipeline.episode("agent", "stuck")["events"] == len(loop)


def test_a_late_outcome_relabels_the_episode_and_a_later_event_reopens_it(pipeline):
    run = session("late", user(GOAL), outcome("unknown"), outcome("success"), user("One more thing"))
    pipeline.send(run[:3], wait=True)
    assert len(pipeline.recall("agent", GOAL, kind="episode", where={"outcome": "success"})["hits"]) == 1
    assert pipeline.episode("agent", "late")["closed"]
    pipeline.send(run[3:], wait=True)
    assert not pipeline.episode("agent", "late")["closed"]


def test_a_repeat_is_cached_until_the_next_write(pipeline):
    pipeline.send(session("diary", note("The boiler was serviced in March")), wait=True)
    first, second = (pipeline.recall("agent", "boiler") for _ in range(2))
    assert (first["cached"], second["cached"], first["hits"]) == (False, True, second["hits"])
    assert first["recall_id"] != second["recall_id"]
    pipeline.send(session("later", note("The boiler broke down")), wait=True)
    third = pipeline.recall("agent", "boiler")
    assert not third["cached"]
    assert "The boiler broke down" in texts(third)


def test_a_change_of_weights_ends_a_cached_result(pipeline):
    pipeline.send(session("diary", note("Tea with the neighbour"), note("Coffee at the station")), wait=True)
    before = pipeline.recall("agent", "tea")
    for _ in range(6):
        recall = pipeline.recall("agent", "tea")
        useful = [hit["id"] for hit in recall["hits"] if "Coffee" in hit["text"]]
        pipeline.feedback(recall["recall_id"], useful, wait=True)
    assert pipeline.recall("agent", "tea")["weights"] != before["weights"]
    pipeline.reset_weights()
    assert pipeline.recall("agent", "tea")["weights"].items() >= before["weights"].items()
    assert pipeline.weights()["contexts"] == {}


def test_the_same_feedback_twice_counts_once(pipeline):
    pipeline.send(session("diary", note("Tea with the neighbour"), note("Coffee at the station")), wait=True)
    recall = pipeline.recall("agent", "tea", context={"domain": "home"})
    for _ in range(2):
        pipeline.feedback(recall["recall_id"], [recall["hits"][1]["id"]], wait=True)
    key = hashlib.sha256(b"|||home").hexdigest()[:16]
    assert {name: own["observations"] for name, own in pipeline.weights()["contexts"].items()} == {key: 1}


def test_recall_answers_questions_about_states(pipeline):
    pipeline.send(rescued_run() + rescued_run("twin") + smooth_run(), wait=True)
    while_frustrated = texts(pipeline.memories("agent", state="frustrated", kind="note", session="rescued"))
    assert while_frustrated == ["Guessing the name of the table is getting me nowhere"]
    before = texts(pipeline.recall("agent", where={"before_breakthrough": True, "session": "rescued"}))
    assert while_frustrated[0] in before
    assert "The count came back at last" not in before
    assert [each["session"] for each in pipeline.episodes("agent", like="rescued")["episodes"]] == [
        "twin",
        "smooth",
    ]
    frustrated = pipeline.episodes("agent", state="frustrated")["episodes"]
    assert [each["session"] for each in frustrated] == ["rescued", "twin"]


@pytest.mark.parametrize("order", [{}, {"like": "run-0"}])
def test_pages_of_episodes_hold_each_once(pipeline, order):
    pipeline.send([event for n in range(7) for event in smooth_run(f"run-{n}")], wait=True)
    names, cursor = [], None
    while cursor or not names:
        page = pipeline.episodes("agent", limit=3, cursor=cursor, **order)
        names, cursor = names + [each["session"] for each in page["episodes"]], page["next"]
    assert sorted(names) == [f"run-{n}" for n in range(len(order), 7)]


def test_redis_cli_reads_the_state_the_advice_and_a_cached_recall(pipeline):
    subject = "fleet/α {1}"
    pipeline.send(rescued_run(subject=subject), wait=True)
    pipeline.send(stuck_run("run:7", subject=subject), wait=True)
    prefix = f"emotrace:{{{pipeline.name}/fleet%2F%CE%B1%20%7B1%7D}}"
    assert redis_cli(pipeline, "HMGET", f"{prefix}:now:run%3A7", "state", "stuck").split() == [
        "frustrated",
        "1",
    ]
    assert "billing_invoice" in redis_cli(pipeline, "HGET", f"{prefix}:now:run%3A7", "advice")
    hits = pipeline.recall(subject, "overdue invoices")["hits"]
    field = hashlib.sha256(b"overdue invoices").hexdigest()
    assert json.loads(redis_cli(pipeline, "HGET", f"{prefix}:recall", field))["hits"] == hits


def test_metrics_count_the_work_and_hold_no_users_text(pipeline):
    wanted = [
        ("emotrace_events_total", {"kind": "tool"}),
        ("emotrace_states_total", {"state": "breakthrough"}),
        ("emotrace_alerts_total", {"kind": "stuck"}),
        ("emotrace_batch_seconds_count", {"stage": "remember"}),
        ("emotrace_recalls_total", {"cache": "hit"}),
        ("emotrace_feedback_total", {}),
        ("emotrace_rejects_total", {"where": "api"}),
    ]
    before = [metric(pipeline.server, name, **labels) for name, labels in wanted]
    pipeline.send([*rescued_run(subject="zanzibar"), {"kind": "zanzibar"}], wait=True)
    recall = [pipeline.recall("zanzibar", GOAL) for _ in range(2)][-1]
    pipeline.feedback(recall["recall_id"], [], wait=True)
    pipeline.http.get("/zanzibar")
    pipeline.forget("zanzibar", wait=True)
    for (name, labels), old in zip(wanted, before, strict=True):
        eventually(lambda name=name, labels=labels, old=old: metric(pipeline.server, name, **labels) > old)
    page = pipeline.http.get("/metrics").text
    assert 'emotrace_lag_records{stage="detect"}' in page
    assert "zanzibar" not in page
    assert pipeline.name not in page


def test_an_unknown_subject_is_an_empty_one(pipeline):
    assert pipeline.recall("nobody", "anything")["hits"] == []
    assert pipeline.memories("nobody") == {"memories": [], "next": None}
    assert pipeline.episodes("nobody") == {"episodes": [], "next": None}
    assert pipeline.episode("nobody", "never")["events"] == 0
