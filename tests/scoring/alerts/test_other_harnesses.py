"""Model-written sessions of each reported kind, as other tools and harnesses would word them."""

import json
import random
import string
from uuid import UUID

import pytest

from tests.scoring.alerts.cases import PAGE, WORDS, digest, work
from tests.scoring.alerts.sessions import alerts, call, fail, follow, rounds
from tests.scoring.alerts.test_todays_agents import edit, shuffled


def ok(*parts):
    return call(*parts, ok=True)


def letters(seed, k=6):
    return "".join(random.Random(seed).choices(string.ascii_letters, k=k))


def uuid(seed):
    return str(UUID(digest(seed)))


def siblings(message):
    return [*work(1), fail("make", "no rule"), *(fail(f"{word}.py", message, "read") for word in WORDS)]


def reminders(message):
    return [*work(1), *(fail(word, message) for word in WORDS[:4]), *work(2, 1)]


def scripts(names):
    pairs = (
        (ok({"path": f"{name}.py"}, "ok", "write_to_file"), ok(f"python {name}.py", name))
        for name in names.split()
    )
    return [step for pair in pairs for step in pair]


STUCK = {
    "a number that rises by one": [ok({"k": 1}, f"The lamp is off (n={i})", "lamp") for i in range(12)],
    "a count of polls": [ok({}, f"Status: idle. Polls so far: {i}", "worker") for i in range(12)],
    "one refund": [ok({"a": 1}, {"refund_id": f"re_{letters(i)}"}, "issue_refund") for i in range(9)],
    "one event": [ok({"a": 1}, f"Event added to calendar (#{i + 70})", "calendar") for i in range(9)],
    "a bare fence": [ok("a", "{0}| Closed |{0}".format(letters(i, 4).lower()), "get") for i in range(14)],
    "three hex digits": [ok("a", f"Access is restricted [{digest(i)[:3]}]", "get") for i in range(14)],
    "pipe TAP": rounds(7, lambda i: [edit(i), ok("npm test | tail -2", "# pass 8\n# fail 1")]),
    "pipe ctest": rounds(7, lambda i: [edit(i), ok("ctest | tail", "90% tests passed, 1 tests failed")]),
    "counter attempt": [ok({}, f"Inbox is empty. Attempt {i + 1}.", "mail") for i in range(12)],
    "counter hash": [ok({}, f"#{i + 1}: there are no jobs for you", "next_job") for i in range(12)],
    "counter remaining": [
        ok({"q": "a"}, f"Nothing to report. {99 - i} credits remaining.", "ask") for i in range(12)
    ],
    "counter step": [ok("look", f"[step {i + 3}/50] You see a locked door.", "act") for i in range(12)],
    "counter turn": [ok("ls", f"a.txt b.txt\n\nYou have {40 - i} turns left.") for i in range(12)],
    "counter json": [
        ok({}, {"items": [], "meta": {"usage": i + 1, "limit": 1000}}, "fetch_tasks") for i in range(12)
    ],
    "counter in a field": [
        ok({}, {"price": 12, "rate_limit_remaining": 900 - i}, "quote") for i in range(12)
    ],
    "counter used": [ok({}, f"Balance: 40 EUR (API usage: {i + 1}/1000)", "balance") for i in range(12)],
    "tokens used": [
        ok(
            "cat a",
            f"hello world\n<system_warning>Token usage: {1000 + i * 77}/200000; {199000 - i * 77}"
            f" remaining</system_warning>",
        )
        for i in range(12)
    ],
    "write comment": [
        ok(
            {"issue": 4, "body": "ping"},
            {"html_url": f"https://x.test/i/4#c-{9000 + i}", "id": 9000 + i},
            "github_comment",
        )
        for i in range(12)
    ],
    "write order": [
        ok({"sku": "A"}, f"Order ORD-{letters(i).upper()} placed", "order_item") for i in range(12)
    ],
    "write stripe": [
        ok({"amount": 5}, {"id": f"ch_{letters(i, k=14)}", "status": "succeeded"}, "charge_card")
        for i in range(12)
    ],
    "write slack": [
        ok({"text": "hi"}, {"ok": True, "ts": f"17000000{i:02}.0001{i:02}"}, "slack_notify")
        for i in range(12)
    ],
    "write long": [
        ok(
            {"title": "A"},
            {
                "id": 100 + i,
                "key": f"OPS-{i + 40}",
                "self": f"https://x.test/{100 + i}",
                "fields": {"description": PAGE[:400]},
            },
            "create_issue",
        )
        for i in range(12)
    ],
    "write gh": [ok("gh issue create -t Bug -b x", f"https://x.test/o/r/issues/{i + 20}") for i in range(12)],
    "write invite": [
        ok({"who": "a"}, f"Invitation {500 + i} is on its way", "calendar.invite") for i in range(12)
    ],
    "write open": [ok({"t": "a"}, f"Opened case {500 + i}", "open_case") for i in range(12)],
    "write json list": [ok({"t": "a"}, {"data": [{"id": i + 40, "t": "a"}]}, "add_row") for i in range(12)],
    "exit rc": [call(f"make -j{i}", {"rc": 2, "stdout": "", "stderr": "no rule"}) for i in range(7)],
    "exit code": [call(f"make -j{i}", {"result": {"code": 2, "stderr": "no rule"}}) for i in range(7)],
    "exit repr": [
        call(f"make -j{i}", "{'stdout': '', 'stderr': 'no rule', 'returncode': 2}") for i in range(7)
    ],
    "exit completed": [
        call(f"make -j{i}", f"CompletedProcess(args='make -j{i}', returncode=2, stdout='no rule')")
        for i in range(7)
    ],
    "exit escaped": [
        call(
            f"make -j{i}",
            {"content": [{"type": "text", "text": json.dumps({"exit_code": 2, "out": "no rule"})}]},
        )
        for i in range(7)
    ],
    "exit gemini": [
        call(
            {"command": f"make -j{i}"},
            f"Command: make -j{i}\nDirectory: (root)\nStdout: no rule\nStderr: (empty)\nError: (none)"
            f"\nExit Code: 2\nSignal: (none)\nBackground PIDs: (none)\nProcess Group PGID: {400 + i}",
            "run_shell_command",
        )
        for i in range(7)
    ],
    "exit codex": [
        call(
            {"cmd": f"make -j{i}"},
            f"Chunk ID: {digest(i)[:6]}\nWall time: 0.{i}1 seconds\nProcess exited with code 2"
            f"\nOriginal token count: 4\nOutput:\nno rule",
            "exec_command",
        )
        for i in range(7)
    ],
    "exit openhands": [
        call(
            {"command": f"make -j{i}"},
            "no rule\n[The command completed with exit code 2.]\n[Current working directory: /app]"
            "\n[Python interpreter: /usr/bin/python]",
            "execute_bash",
        )
        for i in range(7)
    ],
    "exit nested status": [
        call({"n": i}, {"response": {"status": "error", "message": "bad region"}}, "deploy") for i in range(7)
    ],
    "exit middle": [call(f"make -j{i}", {"stdout": PAGE, "exit_code": 2, "stderr": PAGE}) for i in range(7)],
    "tag letters": [
        ok("/a", f"<<{letters(i)}>> The shop is closed <</{letters(i)}>>", "get") for i in range(12)
    ],
    "tag bracket": [ok("/a", f"[{letters(i, k=5)}] The shop is closed", "get") for i in range(12)],
    "tag hex4": [ok("/a", f"The shop is closed (ref {digest(i)[:4]})", "get") for i in range(12)],
    "tag attr": [
        ok("/a", f'<result boundary="{letters(i)}">The shop is closed</result>', "get") for i in range(12)
    ],
    "tag begin": [ok("/a", f"BEGIN_{letters(i)}\n{PAGE}\nEND_{letters(i)}", "get") for i in range(12)],
    "tag digits": [
        ok("/a", f"--- {1000 + i * 731} ---\nThe shop is closed\n--- {1000 + i * 731} ---", "get")
        for i in range(12)
    ],
    "tag json": [ok("/a", {"body": "closed", "tag": letters(i)}, "get") for i in range(12)],
    "shuffle words": [ok("ls", "  ".join(shuffled(i))) for i in range(8)],
    "shuffle commas": [ok("", "Hosts " + ", ".join(shuffled(i)), "hosts") for i in range(8)],
    "shuffle objs": [
        ok("", json.dumps([{"n": w, "k": len(w)} for w in shuffled(i)]), "hosts") for i in range(8)
    ],
    "shuffle nested": [ok("", json.dumps({"files": shuffled(i)}), "hosts") for i in range(8)],
    "shuffle set": [ok("", "{" + ", ".join(map(repr, shuffled(i))) + "}", "hosts") for i in range(8)],
    "shuffle numbered": [
        ok("a", "\n".join(f"{n + 1}. {w} page" for n, w in enumerate(shuffled(i))), "web_search")
        for i in range(8)
    ],
    "pipe head": rounds(
        7,
        lambda i: [
            edit(i),
            ok(
                "cargo build 2>&1 | head -20",
                "   Compiling a v0.1\nerror[E0308]: mismatched types\n --> src/main.rs:4:5\n  |\n4 |  x"
                "\n  |  ^ expected u8",
            ),
        ],
    ),
    "pipe tsc": rounds(
        7,
        lambda i: [
            edit(i),
            ok(
                "npx tsc --noEmit | head",
                "src/a.ts(4,2): error TS2322: Type 'string' is not assignable to type 'number'.",
            ),
        ],
    ),
    "pipe grep": rounds(7, lambda i: [edit(i), ok("go test ./... | grep FAIL", "--- FAIL: TestA (0.00s)")]),
    "pipe jest": rounds(
        7,
        lambda i: [
            edit(i),
            ok(
                "yarn jest 2>&1 | tail -5",
                f"Test Suites: 1 failed, 1 total\nTests:       1 failed, 4 passed, 5 total"
                f"\nSnapshots:   0 total\nTime:        1.{i} s\nRan all test suites.",
            ),
        ],
    ),
    "pipe make": rounds(
        7,
        lambda i: [
            edit(i),
            ok(
                "make 2>&1 | tail -2",
                "a.c:4: undefined reference to `f'\nmake: *** [Makefile:3: all] Error 1",
            ),
        ],
    ),
    "pipe mvn": rounds(
        7,
        lambda i: [
            edit(i),
            ok(
                "mvn -q verify | tail -3",
                "[ERROR] Tests run: 4, Failures: 1, Errors: 0\n[INFO] BUILD FAILURE\n[INFO] -----",
            ),
        ],
    ),
    "pipe dotnet": rounds(
        7,
        lambda i: [
            edit(i),
            ok(
                "dotnet test | tail -1",
                "Failed!  - Failed:     1, Passed:    12, Skipped:     0, Total:    13",
            ),
        ],
    ),
    "pipe phpunit": rounds(
        7,
        lambda i: [
            edit(i),
            ok("vendor/bin/phpunit | tail -2", "FAILURES!\nTests: 9, Assertions: 12, Failures: 1."),
        ],
    ),
    "pipe assert": rounds(
        7, lambda i: [edit(i), ok("python check.py 2>&1 | tail -2", "    assert a == b\nAssertionError")]
    ),
    "pipe echo": rounds(7, lambda i: [edit(i), ok("./check.sh; echo EXIT=$?", "wrong total\nEXIT=1")]),
    "pipe footer": rounds(
        7,
        lambda i: [
            edit(i),
            ok(
                {"command": "python a.py 2>&1 | tail -2"},
                "  x = y\nNameError: name 'y' is not defined\n[The command completed with exit code 0.]"
                "\n[Current working directory: /app]\n[Python interpreter: /usr/bin/python]"
                "\n[Command finished with exit code 0]",
                "execute_bash",
            ),
        ],
    ),
    "no ok, script": rounds(
        7,
        lambda i: [
            edit(i),
            call("python a.py", "Traceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: 'a'"),
        ],
    ),
    "variants by tools named for commands": rounds(
        6,
        lambda i: [
            ok(f"{WORDS[i]}_solver.py", f"[File: {WORDS[i]}]", "create"),
            ok(f"{WORDS[i]}_solver.py", f"score {WORDS[i]}", "python"),
        ],
    ),
    "swe-agent variants shell": rounds(
        7,
        lambda i: [
            ok(f"create {WORDS[i]}_solver.py", f"[File: {WORDS[i]} (1 lines total)]", "bash"),
            ok(f"edit 1:1\n{WORDS[i]}\nend_of_edit", f"File updated {WORDS[i]}", "bash"),
            ok(f"python {WORDS[i]}_solver.py", f"score {WORDS[i]}", "bash"),
        ],
    ),
    "suffix variants": scripts("solve solve_fast solve_bfs solve_greedy solve_smart solve_exact"),
    "patch variants": rounds(
        7,
        lambda i: [
            ok(f"*** Begin Patch\n*** Add File: {WORDS[i]}_parser.py\n+x", "Success.", "apply_patch"),
            ok({"command": ["bash", "-lc", f"python {WORDS[i]}_parser.py"]}, f"score {WORDS[i]}", "shell"),
        ],
    ),
}
HEALTHY = {
    "siblings dropped": siblings("Call dropped because its sibling failed"),
    "siblings halted": siblings("Execution halted: another tool in this request returned an error"),
    "an empty list of matches": [ok({"pattern": w}, {"matches": []}, "ripgrep") for w in WORDS],
    "a search by pattern": [ok({"pattern": w}, "No matches found", "search") for w in WORDS],
    "quiet set-up": [
        ok(c, "") for c in ("useradd bo", "systemctl enable -q a", "systemctl enable -q --now a")
    ],
    "rows imported": [ok({}, f"No errors so far, {i * 50} rows imported", "load") for i in range(12)],
    "mail sent": [ok({}, f"Sent {i * 50} of 900 e-mails", "campaign") for i in range(12)],
    "jobs that differ in id": [ok({}, {"id": i + 5, "kind": "resize"}, "queue_pop") for i in range(12)],
    **{
        f"siblings: {t}": siblings(t)
        for t in [
            "Aborted",
            "Cancelled",
            "Tool call was cancelled.",
            "Not executed: a preceding command failed",
            "Skipped: dependency failed",
            "Error: aborted due to failure of a concurrent call",
            "Tool execution skipped due to previous error",
            "This tool was not run because another one in the same turn errored",
            "AbortError: The operation was aborted",
            "CancelledError",
            "Skipping tool due to user rejecting a previous tool.",
            "[Request interrupted by user for tool use]",
        ]
    },
    **{
        f"reminder: {t}": reminders(t)
        for t in [
            "Previous response had parsing errors:\nERROR: No valid JSON found",
            "Your output was not formatted correctly. You must always include one discussion and one command",
            "[ERROR] You did not use a tool in your previous response!",
            "Please continue working on the task on whatever approach you think is suitable.",
            "Error in code parsing:\nYour code snippet is invalid, because the regex pattern was not found",
            "Invalid response: expected a single fenced block",
            "Reminder: wrap the command in <execute> tags.",
        ]
    },
    "search glob": [
        ok({"pattern": f"**/{w}.py"}, f'No files found matching pattern "**/{w}.py"', "find_by_name")
        for w in WORDS
    ],
    "search_dir": [ok(f"search_dir {w}", f'No matches found for "{w}" in /repo', "bash") for w in WORDS],
    "search_dir as a tool": [ok(w, f'No matches found for "{w}" in /repo', "search_dir") for w in WORDS],
    "search find": [ok(f"find . -name '*{w}*'", "") for w in WORDS],
    "find with a footer": [
        ok(
            {"command": f"find . -name '*{w}*'"},
            "[The command completed with exit code 0.]\n[Current working directory: /app]",
            "execute_bash",
        )
        for w in WORDS
    ],
    "search with a footer": [
        fail(
            {"command": f"grep -rn {w} ."},
            "[The command completed with exit code 1.]\n[Current working directory: /app]"
            "\n[Command finished with exit code 1]",
            "execute_bash",
        )
        for w in WORDS
    ],
    "search with a JSON result": [
        call({"command": ["rg", w]}, {"output": "", "metadata": {"exit_code": 1, "duration_seconds": 0.1}})
        for w in WORDS
    ],
    "search with a header": [
        fail({"command": f"rg {w}"}, "Exit code: 1\nWall time: 0.1 seconds\nOutput:\n", "shell_command")
        for w in WORDS
    ],
    "search xargs": [fail(f"find . -name '*.py' | xargs grep -l {w}", "Exit code 123") for w in WORDS],
    "search git log": [ok(f"git log --oneline --grep={w}", "") for w in WORDS],
    "search tool json": [ok({"query": w}, "[]", "search_code") for w in WORDS[:7]],
    "search tool grep 0": [ok({"query": w}, "Found 0 results", "grep_search") for w in WORDS[:9]],
    "search count": [fail(f"grep -c {w} a.py", "0") for w in WORDS],
    "search echo": [ok(f"grep -r {w} . || echo 'not found'", "not found") for w in WORDS],
    "search in PowerShell": [ok(f"Select-String -Pattern {w} -Path *.cs", "", "powershell") for w in WORDS],
    **{
        f"quiet {t}": [
            ok(c, t, "execute_bash")
            for c in [
                "mkdir -p a/b",
                "mkdir -p a/b/c a/d",
                "touch a/x",
                "chmod +x a/x",
                "export A=1",
                "cd a",
                "git add -A",
                "git add -A -f .",
                "git config user.name x",
                "git config --global user.name x",
                "ln -s a b",
                "rm -f c",
            ]
        ]
        for t in [
            "",
            "[The command completed with exit code 0.]\n[Current working directory: /app]",
            "<returncode>0</returncode>\n<output>\n</output>",
            "Exit code: 0\nWall time: 0 seconds\nOutput:\n",
            "(Bash completed with no output)",
            '{"stdout": "", "stderr": "", "interrupted": false, "isImage": false}',
            "(Open file: n/a)\n(Current directory: /repo)\nbash-$",
            "root@4f2a:/app# ",
            "Command executed.\nNothing was printed to the terminal.",
        ]
    },
    "ids delete": [
        ok({"id": uuid(i)}, {"id": uuid(i), "status": "archived by the retention policy"}, "archive")
        for i in range(25)
    ],
    "ids get": [
        ok(f"/users/{uuid(i)}", {"id": uuid(i), "plan": "free", "active": True}, "http_get")
        for i in range(25)
    ],
    "ids same": [
        ok(uuid(i), "The record is valid and needs no more attention", "validate") for i in range(25)
    ],
    "ids shell": [ok(f"docker stop {digest(i)[:12]}", digest(i)[:12]) for i in range(25)],
    "ids of requests": [
        ok({"request_id": uuid(i)}, {"approved": True}, "approve_request") for i in range(25)
    ],
    "pop": [ok({}, {"id": 100 + i, "job": WORDS[i]}, "next_job") for i in range(12)],
    "pop numbers": [ok({}, f"Processed batch {i} of 40", "process_next") for i in range(25)],
    "progress": [ok({}, f"Step {i}/40 done", "train_status") for i in range(25)],
    "scroll": [
        ok("", f"[File: a.py]\n({i * 100} more lines above)\n{WORDS[i]}", "scroll_down") for i in range(12)
    ],
    "rows left": [ok({}, f"Migrated 100 rows, {4000 - 100 * i} remaining", "migrate") for i in range(25)],
    "one word": [ok({}, f"Next: {w}", "draw") for w in WORDS],
    "names": [ok({}, f"[{w}] has joined the room", "listen") for w in WORDS],
    "think": [ok({"thought": w}, "Your thought has been logged.", "think") for w in WORDS],
    "todo": [
        ok(
            {"todos": [w]},
            "Todos have been modified successfully. Ensure that you continue to use the todo list to track"
            " your progress. Do not mention this.",
            "TodoWrite",
        )
        for w in WORDS
    ],
    "plan": [
        ok({"command": "plan", "task_list": [w]}, "Task list has been updated with 5 items.", "task_tracker")
        for w in WORDS
    ],
    "waiting for output": [
        *work(5),
        *rounds(
            5,
            lambda i: [
                ok(
                    {"command": "", "is_input": "true"},
                    "[Below is the output of the previous command.]"
                    "\n[The command has no new output after 30 seconds. You may wait longer to see"
                    " additional output by sending empty command '']",
                    "execute_bash",
                )
            ],
        ),
    ],
    "ipython": [
        ok({"code": f"import {w}"}, "[Code executed successfully with no output]", "execute_ipython_cell")
        for w in WORDS
    ],
    "scripts that probe an issue": scripts(
        "reproduce_issue debug_issue test_issue check_issue verify_issue final_issue"
    ),
    "scripts that check a fix": scripts(
        "test_fix verify_fix test_whole_fix final_test_fix demo_fix validate_fix"
    ),
}


@pytest.mark.parametrize("name", STUCK)
def test_stuck_session_alerts(name):
    assert alerts(STUCK[name])


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_session_is_left_alone(name):
    assert follow(HEALTHY[name])[0].alerts == []


@pytest.mark.parametrize("message", ["Aborted", "Transaction aborted", "Order already cancelled"])
def test_a_call_that_keeps_stopping_by_itself_is_no_cancelled_sibling(message):
    assert alerts([fail(f"ship --{word}", message) for word in WORDS[:5]])
