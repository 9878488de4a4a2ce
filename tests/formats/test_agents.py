"""Coding agents' transcripts, in each release's shape."""

import json

import pytest

from emotrace.schemas.events import Usage
from emotrace.scoring.episode import Rules, Tracker, observe
from tests.formats.conftest import damaged
from tests.formats.test_transcripts import claude, lines, result, use

TIME = "2026-01-01T00:00:00Z"


def followed(events):
    tracker = Tracker()
    for event in events:
        observe(tracker, event, Rules())
    return tracker


def codex(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def says(role, text):
    return codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


def runs(call, output, name="shell", arguments='{"command":["bash","-lc","make"]}'):
    return [
        codex("response_item", type="function_call", call_id=call, name=name, arguments=arguments),
        codex("response_item", type="function_call_output", call_id=call, output=output),
    ]


def counts(total, last):
    usage = {"input_tokens": last, "cached_input_tokens": 4, "output_tokens": 1}
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": usage}
    return codex("event_msg", type="token_count", info=info)


CODEX = [
    codex("session_meta", id="c", cwd="/src/shop"),
    says("user", "# AGENTS.md instructions for /src/shop\n\nBe brief."),
    says("user", "<environment_context>\n<cwd>/src/shop</cwd>\n</environment_context>"),
    says("user", "Build it"),
    codex("turn_context", model="gpt"),
]


@pytest.mark.parametrize(
    ("written", "output", "ok"),
    [
        ('{"output":"no rule\\n","metadata":{"exit_code":2,"duration_seconds":0.1}}', "no rule\n", False),
        ("Exit code: 2\nWall time: 0.1 seconds\nTotal output lines: 1\nOutput:\nno rule", "no rule", False),
        ("Chunk ID: a1\nWall time: 1 seconds\nProcess exited with code 0\nOutput:\nbuilt", "built", True),
        ("Chunk ID: a1\nWall time: 1 seconds\nProcess exited with code 7\nOutput:\n", "Exit code 7", False),
        (
            "Chunk ID: a1\nWall time: 1 seconds\nProcess running with session ID 5\nOutput:\nExit code: 1",
            "Process running with session ID 5\nExit code: 1",
            None,
        ),
        ({"content": "denied", "success": False}, "denied", False),
        ("apply_patch verification failed: no a.py", "apply_patch verification failed: no a.py", False),
        ("exec command rejected by user", "exec command rejected by user", None),
    ],
)
def test_codex_results_lose_their_header_and_keep_their_exit_code(read, written, output, ok):
    run = read(lines(*CODEX, *runs("1", written)))
    assert run.steps == [("user", "Build it"), ("shell", '{"command":"make"}', output, ok)]
    assert {(event.subject, event.session) for event in run.events} == {("shop", "c")}


@pytest.mark.parametrize("place", [0, 1, 2])
def test_codex_counts_each_call_once_wherever_the_count_is_written(read, place):
    def call(name, total, last):
        items = runs(name, "ok")
        return [*items[:place], counts(total, last), *items[place:], counts(total, last)]

    events = read(lines(*CODEX, *call("1", 10, 10), *call("2", 30, 20))).events
    assert [event.tokens for event in events] == [None, 11, 21]
    assert (events[1].usage, events[1].model) == (Usage(10, 1, 4), "gpt")


def test_a_codex_sub_agent_does_not_repeat_the_history_it_copied(read):
    history = [*CODEX, *runs("1", "ok"), counts(10, 10)]
    header = codex("session_meta", id="kid", source={"subagent": {"thread_spawn": {"parent_thread_id": "c"}}})
    both = read(
        lines(*history), lines(header, *history, says("user", "Look"), *runs("2", "ok"), counts(15, 5))
    )
    own = [(event.kind, event.thread, event.tokens) for event in both.events if event.session == "c/kid"]
    assert own == [("user", "kid", None), ("tool", "kid", 6)]


def test_codex_before_envelopes_and_its_exec_stream(read):
    items = [line["payload"] for line in (*CODEX[2:4], *runs("1", "ok"))]
    old = read(lines({"id": "c", "timestamp": TIME, "instructions": None}, {"record_type": "state"}, *items))
    assert (old.events[1].subject, old.sessions, len(old.events), old.notices) == ("shop", ["c"], 2, [])
    ran = {"type": "command_execution", "command": "make", "aggregated_output": "no", "exit_code": 2}
    stream = read(
        lines(
            {"type": "thread.started", "thread_id": "t"},
            {"type": "item.started", "item": ran},
            {"type": "item.completed", "item": ran},
            {"type": "turn.completed", "usage": {"input_tokens": 8, "output_tokens": 1}},
        )
    )
    assert (stream.steps, stream.events[0].tokens) == ([("shell", '{"command":"make"}', "no", False)], 9)


def response(text, key="output"):
    return {"functionResponse": {"id": "1", "name": "run_shell_command", "response": {key: text}}}


def gemini(text, status="success", key="output"):
    call = {"id": "1", "name": "run_shell_command", "args": "make", "status": status}
    calls = [call | {"result": [response(text, key)]}]
    tokens = {"input": 10, "output": 2, "thoughts": 3, "cached": 4, "total": 15}
    return {"id": "g", "type": "gemini", "content": "", "tokens": tokens, "model": "m", "toolCalls": calls}


GEMINI = {"sessionId": "g", "projectHash": "ab"}
ASKED = {"id": "u", "type": "user", "content": [{"text": "Build it"}]}


@pytest.mark.parametrize(
    ("reply", "output", "ok"),
    [
        (gemini("Command: make\nOutput: no\nError: (none)\nExit Code: 2\nSignal: (none)"), "no", False),
        (gemini("Command: make\nStdout: (empty)\nStderr: no\nExit Code: 2"), "Stderr: no", False),
        (gemini("Output: built\nProcess Group PGID: 77"), "built", True),
        (gemini("no such folder", "error", "error"), "no such folder", False),
        (
            gemini("[Operation Cancelled] Reason: no", "cancelled", "error"),
            "[Operation Cancelled] Reason: no",
            None,
        ),
    ],
)
def test_gemini_cli_reads_alike_as_one_object_and_as_lines(read, reply, output, ok):
    whole = read(GEMINI | {"messages": [ASKED, reply]})
    assert whole.steps == [("user", "Build it"), ("run_shell_command", "make", output, ok)]
    assert (whole.events[1].usage, followed(whole.events).failed_calls) == (Usage(10, 5, 4), ok is False)
    echo = {"id": "r", "type": "user", "content": reply["toolCalls"][0]["result"]}
    changes = [
        ASKED,
        reply | {"toolCalls": []},
        {"$set": {"lastUpdated": TIME}},
        reply,
        echo,
        {"$rewindTo": "u"},
    ]
    assert read(lines(GEMINI, *changes)).events == whole.events


def test_gemini_cli_finds_its_project_and_its_sub_agents_parent(read, tmp_path):
    file = tmp_path / "chats" / "main" / "g.jsonl"
    file.parent.mkdir(parents=True)
    file.write_text(lines(GEMINI | {"kind": "subagent"}, ASKED))
    (tmp_path / ".project_root").write_text("/src/shop\n")
    (event,) = read(file).events
    assert (event.subject, event.session, event.thread) == ("shop", "main/g", "g")


def qwen(kind, *parts, **more):
    message = {"role": "model" if kind == "assistant" else "user", "parts": list(parts)}
    return {"uuid": "1", "sessionId": "q", "type": kind, "cwd": "C:\\src\\shop", "message": message, **more}


QWEN = [
    qwen("user", {"text": "Build it"}),
    {"uuid": "2", "sessionId": "q", "type": "system", "subtype": "ui_telemetry", "systemPayload": {}},
    qwen(
        "assistant",
        {"text": "Hm.", "thought": True},
        {"functionCall": {"id": "1", "name": "run_shell_command", "args": "make"}},
        usageMetadata={"promptTokenCount": 8, "candidatesTokenCount": 1},
    ),
    qwen("tool_result", response("Output: no\nExit Code: 2"), toolCallResult={"status": "success"}),
]


def test_qwen_code_fails_a_command_by_its_exit_code(read):
    run = read(lines(*QWEN))
    assert run.steps == [("user", "Build it"), ("run_shell_command", "make", "no", False)]
    assert (run.events[1].subject, run.events[1].tokens, run.notices) == ("shop", 9, [])


CURSOR = [
    {"role": "user", "message": {"content": "<timestamp>now</timestamp><user_query>\nLook\n</user_query>"}},
    {"role": "assistant", "message": {"content": [use("", "/src/my-shop/a.py"), {"text": "[REDACTED]"}]}},
    {"type": "turn_ended", "status": "success"},
]


def test_cursor_keeps_calls_without_results_and_restores_its_project(read, tmp_path):
    name = "0" * 8 + "-0000" * 3 + "-" + "0" * 12
    file = tmp_path / "src-my-shop" / "agent-transcripts" / f"{name}.jsonl"
    file.parent.mkdir(parents=True)
    file.write_text(lines(*CURSOR))
    run = read(file)
    assert run.steps == [("user", "Look"), ("Read", '{"path":"/src/my-shop/a.py"}', None, None)]
    assert (run.events[0].subject, run.sessions) == ("my-shop", [name])
    assert "no tool results" in run.notices[0]


def pi(name, **message):
    return {"type": "message", "id": name, "timestamp": TIME, "message": message}


PI = [
    {"type": "session", "id": "p", "timestamp": TIME, "cwd": "/src/shop"},
    pi(
        "1",
        role="assistant",
        content=[{"type": "toolCall", "id": "c", "name": "bash", "arguments": "make"}],
        usage={"input": 1, "output": 2, "cacheRead": 30, "cacheWrite": 4, "cost": {"total": 0.5}},
    ),
    pi("2", role="toolResult", toolCallId="c", content=[{"type": "text", "text": "no"}], isError=True),
    pi("3", role="bashExecution", command="ls", output="a"),
]


def test_pi_counts_cached_tokens_and_a_fork_adds_only_its_own_steps(read):
    fork = [PI[0] | {"id": "f", "parentSession": "p.jsonl"}, *PI[1:], pi("4", role="user", content="Again")]
    run = read(lines(*PI), lines(*fork))
    assert (run.steps, run.sessions) == ([("bash", "make", "no", False), ("user", "Again")], ["p", "f"])
    assert (run.events[0].usage, run.events[0].cost) == (Usage(35, 2, 30, 4), 0.5)


TASK = {"role": "user", "content": "Please solve this issue: Build it\n\nYou can execute bash commands."}
MINI_1 = [
    {"role": "assistant", "content": "THOUGHT: Try.\n\n```bash\nmake\n```"},
    {"role": "user", "content": "<returncode>2</returncode>\n<output>\nno</output>"},
]
CALLED = {"name": "bash", "arguments": '{"command": "make"}'}
MINI_2 = [
    {"role": "assistant", "content": "Try.", "tool_calls": [{"id": "1", "function": CALLED}]},
    {"role": "tool", "tool_call_id": "1", "content": '{"returncode": 2, "output": "no"}'},
]
MINI_2_RESPONSES = [
    {
        "object": "response",
        "output": [
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Try."}]},
            {"type": "function_call", "call_id": "1", **CALLED},
        ],
    },
    {
        "type": "function_call_output",
        "call_id": "1",
        "output": "?",
        "extra": {"raw_output": "no", "returncode": 2},
    },
]


def mini(messages):
    info = {"exit_status": "LimitsExceeded", "model_stats": {"instance_cost": 0.5}}
    reminder = {"role": "user", "content": "Please always provide EXACTLY ONE action."}
    return {
        "info": info,
        "messages": [TASK, *messages, reminder, {"role": "exit", "content": "LimitsExceeded"}],
    }


@pytest.mark.parametrize("messages", [MINI_1, MINI_2, MINI_2_RESPONSES])
def test_each_version_of_mini_swe_agent_reads_alike(read, messages):
    run = read(mini(messages))
    steps = [("user", "Build it"), ("agent", "Try."), ("bash", "make", "no", False), ("outcome", "failure")]
    assert (run.steps, followed(run.events).cost) == (steps, 0.5)


def test_mini_swe_agents_bare_messages_still_give_calls(read):
    assert read([TASK, *MINI_1]).steps[-1] == ("bash", "make", "no", False)


RESPONSE = {"id": "r", "model": "m", "usage": {"prompt_tokens": 8, "completion_tokens": 1}}
ABOUT = {"tool_call_metadata": {"function_name": "terminal", "model_response": RESPONSE}, "source": "agent"}
HANDS_0 = [
    {"id": 2, "source": "user", "action": "message", "args": {"content": "Build it"}},
    {"id": 9, "action": "run", "args": {"command": "make", "thought": "Try.", "hidden": False}, **ABOUT},
    {"id": 10, "cause": 9, "observation": "run", "content": "no", "extras": {"exit_code": 2}, **ABOUT},
    {"id": 11, "action": "finish", "args": {"final_thought": "Stuck."}, **ABOUT},
]


def hands(number, kind, **fields):
    return {"id": f"e{number}", "kind": kind, "source": "agent", "llm_response_id": "r", **fields}


HANDS_1 = [
    hands(
        1,
        "MessageEvent",
        source="user",
        llm_response_id=None,
        llm_message={"content": [{"text": "Build it"}]},
    ),
    hands(
        2, "ActionEvent", tool_name="terminal", tool_call_id="1", thought="Try.", action={"command": "make"}
    ),
    hands(3, "ObservationEvent", tool_call_id="1", observation={"content": [{"text": "no"}], "exit_code": 2}),
    hands(4, "ActionEvent", tool_name="finish", tool_call_id="2", action={"message": "Stuck."}),
    hands(5, "ObservationEvent", tool_call_id="2", observation={"content": []}),
]
HANDS_STEPS = [
    ("user", "Build it"),
    ("agent", "Try."),
    ("terminal", '{"command":"make"}', "no", False),
    ("agent", "Stuck."),
]


@pytest.mark.parametrize("events", [HANDS_0, HANDS_1])
@pytest.mark.parametrize("wrapper", ["", "events", "history", "trajectory", "items"])
def test_openhands_reads_alike_in_any_wrapping(read, events, wrapper):
    run = read({wrapper: events} if wrapper else events)
    assert (run.steps, len(run.sessions), run.errors + run.notices) == (HANDS_STEPS, 1, [])


@pytest.mark.parametrize("events", [HANDS_0, HANDS_1])
def test_an_openhands_folder_with_a_file_for_each_event_is_one_session(read, tmp_path, events):
    folder = tmp_path / "talk" / "events"
    folder.mkdir(parents=True)
    for at, event in enumerate(events):
        name = f"event-{at:05}-{event['id']}" if "kind" in event else event["id"]
        (folder / f"{name}.json").write_text(json.dumps(event))
    if events is HANDS_1:
        metrics = {"token_usages": [RESPONSE["usage"] | {"response_id": "r"}]}
        state = {"agent": {}, "workspace": {}, "stats": {"usage_to_metrics": {"agent": metrics}}}
        (folder.parent / "base_state.json").write_text(json.dumps(state))
    run = read(folder.parent)
    assert (run.steps, run.sessions, run.errors + run.notices) == (HANDS_STEPS, ["talk"], [])
    assert [event.tokens for event in run.events] == [None, 9, None, None]


def billed(line, output):
    usage = {"input_tokens": 1, "cache_read_input_tokens": 9, "output_tokens": output}
    return line | {"message": line["message"] | {"usage": usage, "model": "m"}}


def test_claude_code_counts_a_message_once_and_keeps_its_first_project(read):
    transcript = lines(
        billed(claude("1", "assistant", 1, "Reading", "m1", cwd="/src/shop"), 1),
        billed(claude("2", "assistant", 1, [use("a", "x")], "m1"), 5),
        claude("3", "user", 2, [result("a", "text")], cwd="/src/shop/docs"),
        billed(claude("4", "assistant", 3, [{"type": "thinking", "thinking": "Hm."}], "m2"), 7),
        billed(claude("5", "assistant", 3, [use("b", "y")], "m2"), 7),
        claude("6", "user", 4, [result("b", "text")]),
        claude("7", "user", 5, "Look", isSidechain=True, agentId="kid", cwd="/src/shop/docs"),
    )
    events = read(transcript).events
    assert [(event.tokens, event.model) for event in events[:3]] == [(15, "m"), (None, ""), (17, "m")]
    assert ({event.subject for event in events}, events[3].thread) == ({"shop"}, "kid")
    assert {event.subject for event in read(transcript, subject="mine").events} == {"mine"}


def repeated(contents, **more):
    for at, content in enumerate(contents):
        yield claude(f"a{at}", "assistant", at, [use(str(at), "screen")])
        yield claude(f"u{at}", "user", at, [result(str(at), content, **more)])


def test_different_images_are_no_loop_and_the_same_image_is(read):
    def stuck(pictures):
        blocks = ([{"type": "image", "source": {"data": picture}}] for picture in pictures)
        return followed(read(lines(*repeated(blocks))).events).was_stuck

    assert (stuck("abcdefgh"), stuck("aaaaaaaa")) == (False, True)


def test_a_result_that_only_calls_itself_a_document_keeps_its_words(read):
    found = [{"type": "document", "source": "wiki", "text": "belt 4"}]
    assert "belt 4" in read(lines(*repeated([found]))).events[0].output


@pytest.mark.parametrize(
    "words",
    [
        "The user doesn't want to proceed with this tool use. The tool use was rejected.",
        "[Request interrupted by user for tool use]",
        "Command aborted",
        "aborted by user after 3.1s",
    ],
)
def test_a_call_that_a_person_stopped_did_not_fail(read, words):
    tracker = followed(read(lines(*repeated([words], is_error=True))).events)
    assert (tracker.tool_calls, tracker.failed_calls) == (1, 0)


@pytest.mark.parametrize(
    "sample",
    [
        [CODEX[0], CODEX[3], *runs("1", "ok"), counts(1, 1)],
        [GEMINI, ASKED, gemini("Output: a"), {"$patch": {"id": "g", "toolCalls": [{"id": "1"}]}}],
        QWEN,
        CURSOR,
        PI,
        [mini(MINI_1 + MINI_2 + MINI_2_RESPONSES)],
        HANDS_0,
        HANDS_1,
    ],
    ids=[
        "Codex",
        "Gemini CLI",
        "Qwen Code",
        "Cursor",
        "pi",
        "mini-swe-agent",
        "OpenHands V0",
        "OpenHands V1",
    ],
)
def test_fields_of_the_wrong_type_never_stop_the_reading(read, sample):
    last = {"subject": "a", "session": "b", "kind": "note", "text": "the end"}
    assert ("note", "the end") in read(*(lines(copy) for copy in damaged(sample)), last).steps
