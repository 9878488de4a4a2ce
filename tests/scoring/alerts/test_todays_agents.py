"""Model-written sessions of what coding agents do: each kind that is stuck, and each that only looks so."""

import json
import random

import pytest

from benchmarks.shared import read_lines
from emotrace.offline.analysis import analyse
from emotrace.schemas.checking import check_event
from emotrace.scoring.episode import Rules
from tests.scoring.alerts.cases import PAGE, WORDS, digest, work
from tests.scoring.alerts.sessions import agent, alerts, call, every, fail, follow, rounds
from tests.shared import shared_file

RED = "FAILED tests/test_tax.py::test_rate - assert {} == 19\n1 failed, 8 passed in 0.2s"
REMINDER = "Your reply was not formatted correctly. Give exactly one command."
KINDS = ["", "working_", "robust_", "dfs_", "final_", "smart_"]


def edit(number, path="tax.py"):
    return call({"file_path": path, "new_string": f"rate = {number}"}, "The file has been updated.", "Edit")


def shuffled(seed, items=WORDS):
    return random.Random(seed).sample(items, len(items))


def tag(seed):
    return "".join(random.Random(seed).choices("abcdefghijklmnopqrstuvwxyz0123456789", k=8))


def written_and_run(name, index):
    return [
        agent(f"I will try {WORDS[index]} next."),
        call({"command": "create", "file_text": WORDS[index], "path": f"/app/{name}"}, "Created", "editor"),
        call(
            f"cd /app && timeout 60 python3 {name} 1", f"visited {WORDS[index]} after {index} moves", "bash"
        ),
    ]


STUCK = {
    "a count of requests": [call("", f"Queue is empty [request {i}/99]", "read_queue") for i in range(8)],
    "a count of calls left": [call("", {"mail": None, "calls_left": 90 - i}, "inbox") for i in range(8)],
    "a count in other words": [call("", f"Nothing new after {i} looks", "inbox") for i in range(12)],
    "one e-mail, new ids": [call({"to": "ops"}, f"Sent as msg_{700 + i}", "send_email") for i in range(6)],
    "one row, new ids": [call("INSERT INTO t VALUES (1) RETURNING id", f"[({i},)]", "db") for i in range(6)],
    "one booking, new ids": [call({"at": 8}, {"booking": f"B{i}"}, "book_table") for i in range(6)],
    "one POST, new ids": [call("curl -d a=1 /items", {"id": i, "state": "created"}) for i in range(7)],
    "an exit code deep in the result": [
        call(f"cargo build -j{i}", {"result": {"stderr": "linker missing", "exitCode": 101}})
        for i in range(5)
    ],
    "an exit code in tags": [
        call(f"make -j{i}", "<returncode>2</returncode>\n<output>no rule</output>") for i in range(5)
    ],
    "a random tag around the result": [
        call("/a", f"<data_{tag(i)}>Closed</data_{tag(i)}>") for i in range(8)
    ],
    "a random tag before the result": [call("/a", f"[{tag(i)}] Closed today") for i in range(16)],
    "shuffled lines": [call("ls -U", "\n".join(shuffled(i))) for i in range(5)],
    "a shuffled list": [call("", json.dumps(shuffled(i)), "list_hosts") for i in range(5)],
    "a shuffled long result": [call("rg a", "\n".join(shuffled(i, PAGE.split()))) for i in range(6)],
    "a failure behind tail": rounds(5, lambda i: [edit(i), call("pytest | tail -2", RED.format(7), ok=True)]),
    "a failure behind || true": rounds(
        5, lambda i: [edit(i), call("npm test || true", "Tests: 2 failed, 9 passed, 11 total", ok=True)]
    ),
    "one test, failing differently each time": rounds(
        7, lambda i: [edit(i), *work(2, 2 * i), call(f"pytest -q | tail -{i + 5}", RED.format(i), ok=True)]
    ),
    "variants of one script": rounds(6, lambda i: written_and_run(f"{KINDS[i]}crawler.py", i)),
    "numbered variants, by heredoc": [
        call(f"cat > fix_v{i}.js <<'EOF'\nif (a > {i}) run()\nEOF\nnode fix_v{i}.js", WORDS[i])
        for i in range(6)
    ],
    "nothing but reminders": [fail(word, REMINDER) for word in WORDS[:6]],
    "one empty search, again and again": [fail("grep -r retry src", "")] * 5,
}

HEALTHY = {
    "a short fumble": [
        *work(2),
        *(fail(f"pip install {word} lib", "error: environment is managed") for word in WORDS[:3]),
        call("pip install --user lib", "Installed lib"),
    ],
    "a fumble from the first step, with reasons": rounds(
        4,
        lambda i: [
            agent(f"Perhaps {WORDS[i]} will do."),
            fail(f"apt {WORDS[i]}", f"locked by {WORDS[i // 2]}"),
        ],
    ),
    "calls sent together that fail alike": [
        agent("I will read them all.", time=1e9),
        *every(0.01, [fail(f"{word}.py", "the folder is not mounted", "read") for word in WORDS[:8]]),
    ],
    "cancelled siblings": [fail("make", "no rule")]
    + [fail(word, "<tool_use_error>Sibling tool call errored</tool_use_error>", "Read") for word in WORDS],
    "skipped siblings": [fail(w, "Skipped because an earlier call in this batch failed") for w in WORDS],
    "a few reminders in a row": [fail(word, REMINDER) for word in WORDS[:4]] + work(1),
    "a reminder at every other step": rounds(12, lambda i: [fail(WORDS[i], REMINDER), *work(1, i)]),
    "the quiet command that ends a trouble": [
        fail("tar -x -f a.tgz -C out", "tar: out: cannot open"),
        call("mkdir -p out", ""),
        fail("tar -x -j -f a.tgz -C out", "not bzip2"),
        fail("tar -x -J -f a.tgz -C out", "not xz"),
        call("tar -x -z -f a.tgz -C out", ""),
    ],
    "silent edits of one file": [call("sed -i -e s/a/b/" + " -e 1d" * i + " app.py", "") for i in range(8)],
    "searches with no match": [fail(f"cd app && rg -n {word} | head", "") for word in WORDS],
    "searches by a tool with no match": [call({"pattern": w}, "No matches found", "Grep") for w in WORDS],
    "looking for programs": [fail(f"which {word}", "Exit code 1") for word in WORDS[:8]],
    "records that differ in id alone": [
        call({"id": digest(i)}, {"id": digest(i)}, "sync") for i in range(30)
    ],
    "sizes that grow": [call("du -h out", f"{i * 120}MB out") for i in range(12)],
    "different scripts": rounds(8, lambda i: written_and_run(f"plot_{WORDS[i]}.py", i)),
    "the steps of a job": rounds(8, lambda i: written_and_run(f"step{i}.py", i)),
    "scripts that were there before": [call(f"python {word}_job.py", f"{word} ran") for word in WORDS],
    "one test after another, behind tail": rounds(
        10, lambda i: [edit(i), call("pytest | tail", f"FAILED t.py::test_{WORDS[i]}\n1 failed", ok=True)]
    ),
}


@pytest.mark.parametrize("name", STUCK)
def test_stuck_session_alerts(name):
    assert [alert.cleared for alert in alerts(STUCK[name])][-1:] == [None]


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_session_is_left_alone(name):
    assert follow(HEALTHY[name])[0].alerts == []


def test_the_reported_cases_are_right():
    shared_file("stuck/reported.events.jsonl")
    expected = {answer["session"]: answer["stuck"] for answer in read_lines("stuck/reported.answers.jsonl")}
    found = analyse(map(check_event, read_lines("stuck/reported.events.jsonl")), Rules())
    assert {session.name: session.tracker.was_stuck for session, _ in found} == expected


def test_thrashing_is_one_alert_that_names_the_script():
    (alert,) = alerts(rounds(9, lambda i: written_and_run(f"{WORDS[i]}_crawler.py", i)))
    assert alert.evidence == "the agent wrote and ran 5 variants of one script: “ember_crawler.py”"


@pytest.mark.parametrize(
    ("step", "failed"),
    [
        (call("go test ./... 2>&1 | tail", "--- FAIL: TestA\nFAIL\tpkg\t0.1s", ok=True), True),
        (call("cargo test | tail -1", "test result: FAILED. 3 passed; 1 failed", ok=True), True),
        (call("./runtests.py | tail", "Ran 4 tests\n\nFAILED (errors=1)\nDestroying db", ok=True), True),
        (call("python a.py 2>&1 | tail -1", "ModuleNotFoundError: No module named 'x'", ok=True), True),
        (call({"command": ["bash", "-lc", "pip install x | tail"]}, "ERROR: no such version", ok=True), True),
        (fail("grep x missing.py", "grep: missing.py: No such file or directory"), True),
        (fail("make", ""), True),
        (call("cat old.log | tail", "2 failed, 1 passed in 3s", ok=True), False),
        (call("kubectl logs web | tail -1", "ValueError: bad", ok=True), False),
        (call("pytest | tail", "5 passed, 0 failed, 2 xfailed in 1s", ok=True), False),
        (call("pytest a | tail -1; pytest b | tail -1", "1 failed in 1s\n3 passed in 1s", ok=True), False),
        (fail("pip list | grep -i numpy", ""), False),
        (call({"id": 1}, {"status": "cancelled by user"}, "get_order"), False),
    ],
)
def test_whether_a_call_failed(step, failed):
    assert follow([step])[1][0].failed == failed


def test_risk_is_a_half_or_more_exactly_while_stuck():
    _, seen = follow([*work(2), *[fail("go", "no")] * 4, *work(3, 2)])
    assert [one.risk >= 0.5 for one in seen] == [False] * 4 + [True] * 2 + [False] * 3
    assert seen[1].risk < seen[2].risk < seen[3].risk
