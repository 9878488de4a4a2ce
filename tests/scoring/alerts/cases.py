"""Model-written sessions of each kind that the alarm must catch, and of each that it must leave alone."""

import json
from hashlib import md5

from tests.scoring.alerts.sessions import agent, call, every, fail, rounds, user

WORDS = [
    "amber",
    "birch",
    "cedar",
    "delta",
    "ember",
    "fjord",
    "grove",
    "heath",
    "inlet",
    "jetty",
    "knoll",
    "larch",
]
PAGE = "Rivers of the northern plain rise in the hills and drain slowly to the sea. " * 12


def digest(number):
    return md5(str(number).encode()).hexdigest()


def work(count, start=0):
    return [
        call(f"src/m{i}.py", f"def f{i}(): return {WORDS[i % 12]}", "read")
        for i in range(start, start + count)
    ]


def cycle(length, times=3):
    return [call(f"look {word}", f"there is a {word} here") for word in WORDS[:length]] * times


def shuffled(index):
    fields = [("state", "locked"), ("owner", "batch"), ("holders", 2), ("mode", "exclusive")]
    return json.dumps(dict(fields[index % 4 :] + fields[: index % 4]))


STUCK = {
    **{f"cycle of {length}": cycle(length) for length in (2, 3, 4, 5, 7, 12)},
    "one call": [call("a.py", "x = 1", "read")] * 4,
    "one call, after long healthy work": work(200) + [call("a.py", "x = 1", "read")] * 4,
    "one call, narrated": rounds(5, lambda i: [agent(f"Looking at {WORDS[i]}."), call("a.py", "x", "read")]),
    "one call, at a slow model's pace": every(30, [call("a.py", "x = 1", "read")] * 5),
    "a slow failing build": every(300, [fail("make", "undefined symbol: run", duration=290)] * 4),
    "one error, changing flags": [fail(f"push --{word}", "remote rejected") for word in WORDS[:4]],
    "one error, changing tools": [fail("db", "socket closed", word) for word in WORDS[:4]],
    "one error that echoes its argument": [fail(f"cc --{w}", f"cc: unknown option --{w}") for w in WORDS[:6]],
    "one error, with a request id": [fail(w, f"quota spent (request {digest(w)})") for w in WORDS[:4]],
    "one error, with reading between": rounds(6, lambda i: [fail(f"ship -{i}", "no licence"), *work(1, i)]),
    "one error, never flagged": [call(f"open {word}", "Error: vault is sealed") for word in WORDS[:4]],
    "edits that change nothing": rounds(
        8, lambda i: [call(f"a.py {i}", f"edited line {i}", "edit"), fail("pytest", f"2 failed in 0.{i}1s")]
    ),
    "tests that go up and down": rounds(
        10, lambda i: [call(f"a.py {i}", "ok", "edit"), fail("pytest", f"{3 + i % 2} failed")]
    ),
    "an edit and its undoing": rounds(
        8, lambda i: [call(["x>y", "y>x"][i % 2], "ok", "edit"), fail("make", f"bad {WORDS[i % 2]}")]
    ),
    "noise: timestamps": [call("lock", f"2027-01-05T10:00:{i:02}Z held by batch") for i in range(5)],
    "noise: clock and epoch": [call("lock", f"[10:0{i}:13] held, {1800000000 + i}") for i in range(5)],
    "noise: uuids": [call("lock", f"held {digest(i)[:8]}-1111-2222-3333-{digest(i)[:12]}") for i in range(5)],
    "noise: durations": [call("lock", f"held (took {i * 37} ms, attempt {i})") for i in range(5)],
    "noise: JSON fields": [
        call("lock", {"held": True, "requestId": f"r-{i}", "elapsed_ms": i * 9, "checkedAt": i})
        for i in range(5)
    ],
    "noise: a poll's id": [call("job", {"state": "pending", "id": 500 + i}) for i in range(8)],
    "noise: key order": [call("lock", shuffled(i)) for i in range(4)],
    "noise: key order of arguments": [call(shuffled(i), "ok") for i in range(4)],
    "noise in a long result": [call("page", f"{PAGE} served in {i * 7}ms {PAGE}") for i in range(6)],
    "quick polls": every(2, [call("7", "running", "status")] * 8),
    "polls with no times": [call("7", "running", "status")] * 8,
    "polls with short sleeps": every(1, [call("sleep 1", ""), call("7", "running", "status")] * 8),
    "paging that does not advance": [call({"page": i}, PAGE, "list") for i in range(5)],
    "one message": [agent("I will now update the file.")] * 3,
    "two messages in turn": [agent("Shall I go on?"), agent("Waiting for the go-ahead.")] * 3,
    "one reply to anything": rounds(
        3, lambda i: [user(WORDS[i]), agent("Sorry, I can only help with orders.")]
    ),
    "searches that find nothing": [
        call(w, f"Could not find {w}. Similar: ['{w}s']", "search") for w in WORDS[:3]
    ],
    "searches with no results": work(3)
    + [call(f"{word} founder", "No results", "web") for word in WORDS[:3]],
    "searches with empty lists": [call({"q": word}, {"results": []}, "web") for word in WORDS[:5]],
    "searches that find one page": [call(f"rivers {word}", PAGE, "search") for word in WORDS[:3]],
    "misses around a page already read": [
        call("rivers", PAGE, "search"),
        call("source", "No more results.", "lookup"),
        call("river plain", PAGE, "search"),
        call("spring", "No more results.", "lookup"),
    ],
    "rewording a silent command": [
        call("find . -name x" + " -o -empty" * i + f" | head -{i}", "") for i in range(5)
    ],
    "noise: random tokens": [
        call("lock", f"held [01HV{i}QX7{w.upper()}9ZK3TW]") for i, w in enumerate(WORDS)
    ],
    "noise: a header": [call("lock", f"x-request-id: {word}7\n\nheld") for word in WORDS[:5]],
    "noise: compact times": [call("lock", f"held 20270105T10000{i}Z") for i in range(5)],
    "noise: a client's port": [fail("psql", f"read tcp 10.0.0.2:5012{i}: reset") for i in range(4)],
    "noise: a temporary folder": [call("lock", f"held in /tmp/tmp.{word}xyz") for word in WORDS[:5]],
    "noise: times in a list": [call("locks", [{"id": 1, "seen": f"10:00:0{i}"}]) for i in range(5)],
    "one long error with a time, changing flags": [
        fail(f"run --{word}", f"10:00:0{i} {PAGE}") for i, word in enumerate(WORDS[:4])
    ],
    "one traceback that edits move down": rounds(
        8, lambda i: [call(f"a.py {i}", "ok", "edit"), fail("run", f'File "a.py", line {i}\nKeyError: x')]
    ),
    "one command under new labels": [call({"command": "cat V", "description": w}, "1.2") for w in WORDS[:5]],
    "slow tests that say running": every(45, [fail("cargo test", "running 3 tests\n1 failed")] * 4),
    "a slow build that says building": every(45, [fail("build", "Building...\nerror: no module x")] * 4),
    "failing tests after a sleep": [fail("sleep 30 && mocha", "1 pending, 2 failing")] * 4,
    "a wait that times out": [fail({"wait": 30, "for": "#buy"}, "Timeout", "click")] * 4,
    "polls with waits in milliseconds": [call({"ms": 500}, "ok", "wait"), call("7", "running", "status")] * 8,
    "changes that are refused": [call(word, "The message could not be sent", "send") for word in WORDS[:5]],
    "searches that echo and miss": [
        call(w, f"Looking for {w} returned no results", "web") for w in WORDS[:3]
    ],
    "searches that count no hits": [call(w, {"q": w, "total": 0, "hits": []}, "web") for w in WORDS[:3]],
    "searches that return null": [call(word, "null", "search") for word in WORDS[:5]],
    "searches that echo and find one page": [
        call({"query": w}, f"Results for '{w}' (0.{i} seconds): {PAGE}", "search")
        for i, w in enumerate(WORDS[:3])
    ],
    "failures with content off": [{"kind": "tool", "tool": "sql", "ok": False}] * 5,
}

HEALTHY = {
    "slow polls": every(60, [call("7", "running", "status")] * 40),
    "slow polls of any result": every(120, [call("inbox", "0 messages", "count")] * 20),
    "slow polls, by duration alone": [call("7", "queued", "status", duration=45)] * 20,
    "slow polls of a service that is down": every(60, [fail("health", "503 Service Unavailable")] * 10),
    "slow polls, narrated": every(40, [call("7", "running", "status"), agent("The job has not ended.")] * 10),
    "polls with sleeps and no times": [call("sleep 60", ""), call("7", "phase two", "status")] * 15,
    "polls with a wait tool": [call({"seconds": 30}, "ok", "wait"), call("7", "running", "status")] * 15,
    "polls that back off": [call("7", "pending", "status", time=1_800_000_000 + 2**i) for i in range(1, 12)],
    "a few quick polls": every(2, [call("7", "running", "status")] * 4 + [call("7", "done", "status")]),
    "polls that show a percentage": every(
        1, [call("7", f"running {i}% (pid 4{i})", "status") for i in range(60)]
    ),
    "polls that show a count": [call("7", {"done": i * 50, "elapsed": i}, "status") for i in range(40)],
    "paging by number": [call({"page": i}, [{"id": i * 2}, {"id": i * 2 + 1}], "list") for i in range(50)],
    "paging by cursor": [call({"after": digest(i)}, {"items": [digest(-i)]}, "list") for i in range(50)],
    "paging by date": [
        call(f"since 2027-01-{i:02}T00:00:00", f"2027-01-{i:02}T09:00:00 up") for i in range(1, 28)
    ],
    "paging with one call": [call("next", f"{PAGE} {word} {PAGE}", "browser") for word in WORDS],
    "bulk edits": [call({"path": f"f{i}.py", "old": "a", "new": "b"}, "ok", "edit") for i in range(80)],
    "bulk edits of one file": [
        call({"path": "a.py", "new": "x " * i}, {"success": True}, "edit") for i in range(30)
    ],
    "bulk edits with a long receipt": [
        call(w, "The file has been updated successfully.", "edit") for w in WORDS
    ],
    "bulk deletes by id": [call({"id": digest(i)}, "", "delete") for i in range(40)],
    "bulk inserts": [call(f"INSERT INTO t VALUES ({i}, 'x')", "[]", "sql") for i in range(30)],
    "bulk silent commands": [call(f"sed -i s/{word}/new/ main.py", "") for word in WORDS],
    "bulk creation with new ids": [call(word, {"id": digest(word)}, "create") for word in WORDS],
    "a scan of clean files": [call(f"TODO src/f{i}.py", "No matches found", "grep") for i in range(30)],
    "silent set-up": [call(c, "") for c in ("mkdir -p a", "cd a", "git init -q", "touch b", "git add -A")],
    "tests that fail less": [
        fail("pytest", f"{n} failed, {20 - n} passed in 1.{n}s") for n in range(19, 0, -1)
    ],
    "tests that fail less, with plateaus": rounds(
        12, lambda i: [call(f"f{i}.py", "ok", "edit"), fail("pytest", f"{6 - i // 2} failed")]
    ),
    "tests that pass more": [fail("check", f"{n}/30 passed") for n in range(1, 30)],
    "a compiler with fewer errors": [fail("tsc", f"{PAGE}\nFound {n} errors.") for n in range(12, 1, -1)],
    "one error after another, each fixed": rounds(
        12, lambda i: [fail("make", f"undefined: {WORDS[i]}"), call(WORDS[i], "ok", "edit")]
    ),
    "test first, then code": rounds(
        15,
        lambda i: [
            call(f"test_{i}.py", "ok", "write"),
            fail("pytest", "1 failed"),
            call(f"code_{i}.py", "ok", "write"),
            call("pytest", "all passed"),
        ],
    ),
    "the same checks after each edit": rounds(
        20,
        lambda i: [
            call(f"f{i}.py", "ok", "edit"),
            call("lint", "clean"),
            call("test", "fine"),
            call("ls", "a"),
        ],
    ),
    "reading files a second time": work(6) * 2,
    "a second look after failures": [*work(1), fail("e", "no match", "edit"), fail("make", "bad"), *work(1)],
    "one retry": [fail("fetch", "File not found")] * 2 + [call("fetch", "200 rows")],
    "a flaky service": rounds(
        30, lambda i: [fail(f"get {i}", "reset")] * 2 + [call(f"get {i}", f"item {i}")]
    ),
    "exploring by different errors": [fail(word, f"{word} is not a column") for word in WORDS[:3]] + work(1),
    "hundreds of steps with some errors": rounds(
        60, lambda i: [*work(7, i * 7), fail(f"get {i}", "timeout")]
    ),
    "hundreds of steps with bad patches": rounds(
        20, lambda i: work(25, i * 25) + [fail(f"try {word}", f"{word} is gone") for word in WORDS[:4]]
    ),
    "research with some misses": rounds(
        12,
        lambda i: [call(WORDS[i], "No results", "search"), call(f"{WORDS[i]}s", PAGE + WORDS[i], "search")],
    ),
    "reading about errors": [
        call(w, f"Error handling in {w}: why a request failed", "search") for w in WORDS
    ],
    "a person who asks again": rounds(6, lambda i: [user(f"And {WORDS[i]}?"), call("", "12 °C", "weather")]),
    "short replies to a person": rounds(8, lambda i: [user(f"Remember {WORDS[i]}."), agent("Noted.")]),
    "one remark between real steps": rounds(
        10, lambda i: [agent("Now I will read the next file."), *work(1, i)]
    ),
    "slow polls in other words": every(30, [call("get pod", "web-1 0/1 ContainerCreating")] * 20),
    "slow polls of a flag": every(30, [call("7", {"done": False}, "get_operation")] * 20),
    "slow polls by a tool for polling": every(30, [call("7", "phase two", "checkJob")] * 20),
    "polls about a minute apart": [call("7", "two", "job", time=1.8e9 + 60 * i - i % 2) for i in range(20)],
    "polls with ten-second sleeps": [call("sleep 10", ""), call("7", "running", "status")] * 10,
    "sleeps until a page appears": [call("sleep 60", ""), fail("curl /report", "404 Not Found")] * 10,
    "polls that show seconds done": [call("7", f"encoded {i * 30}s of 600s", "status") for i in range(12)],
    "paging ids with one call": [call("next", {"items": [digest(i), digest(-i)]}, "list") for i in range(12)],
    "bulk changes with any receipt": [
        call(w, "Die Änderung ist gespeichert worden.", "update") for w in WORDS
    ],
    "bulk silent replacements": [call(word, "", "search_replace") for word in WORDS],
    "bulk changes that return a list": [call(word, "[]", "deleteRow") for word in WORDS],
    "bulk requests with no content": [call(word, "HTTP/1.1 204 No Content\nserver: x") for word in WORDS],
    "bulk silent edits of varied size": [
        call({"path": "a", "old": "x " * i + str(i)}, "", "edit") for i in range(9)
    ],
    "a scan of records that are alike": [
        call({"sku": i}, {"stock": True, "at": "north"}, "get") for i in range(12)
    ],
    "a scan of empty records": [call({"user": i}, "[]", "open_tickets") for i in range(12)],
    "tests with no totals": [
        fail("go test", "".join(f"--- FAIL: Test{w}\n" for w in WORDS[:n])) for n in range(12, 0, -1)
    ],
    "tests with totals in the middle": [
        fail("mocha", f"{PAGE}\n{20 - n} passing\n{n} failing\n{PAGE}") for n in range(12, 0, -1)
    ],
    "tests with labelled totals": [fail("t", f"passed: {20 - n} failed: {n}") for n in range(12, 0, -1)],
    "tests with a ratio": [fail("t", f"{n}/20 tests ok") for n in range(12)],
    "content off": [{"kind": "tool", "tool": "sql", "ok": True}, agent("")] * 30,
}
