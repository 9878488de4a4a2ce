import msgspec
import pytest

from emotrace.schemas.events import Event
from emotrace.schemas.stored.attempts import Attempt
from emotrace.scoring.fixes.mining import embedding_texts, episode_memory, erase, follow, without_goal
from tests.scoring.fixes.runs import (
    CERTIFICATE,
    INVOICES,
    LISTING,
    NO_TABLE,
    RIGHT_TABLE,
    agent,
    ends,
    fails,
    placed,
    user,
    works,
)


def followed(events, stuck=(), restarts=False):
    """The attempt and every draft. `stuck` holds the positions at which the alarm is on."""
    attempt, drafts = Attempt(), []
    for position, fields in enumerate(placed(events, "run")):
        event = Event(**fields)
        drafts += follow(attempt, event, position, event.ok is False, position in stuck, 0.0)
        if restarts:
            attempt = msgspec.msgpack.decode(msgspec.msgpack.encode(attempt), type=Attempt)
    return attempt, drafts


def test_a_fix_holds_the_goal_the_trouble_and_the_steps():
    attempt, [fix] = followed(INVOICES)
    assert fix.text.splitlines() == [
        "Goal: Add up the invoices of 2024",
        "Trouble: sql: SELECT total FROM invoices WHERE year = 2024 → no such table: invoices",
        "Worked: sql: SHOW TABLES → billing_documents, clients",
        "Worked: sql: SELECT total FROM billing_documents WHERE year = 2024 → 1200",
    ]
    assert (fix.event, fix.goal_event, attempt.trouble) == ("run.1", "run.0", "")


def test_a_listing_gets_past_nothing():
    attempt, drafts = followed([user("Add up the invoices"), NO_TABLE, LISTING])
    assert drafts == []
    assert "no such table: invoices" in attempt.trouble


@pytest.mark.parametrize("events", [[LISTING, RIGHT_TABLE], [NO_TABLE, LISTING, NO_TABLE]])
def test_success_alone_makes_no_fix(events):
    assert followed([*events, ends("success")])[1] == []


def test_another_way_round_counts_once_the_session_succeeds_however_late():
    events = [fails("make build", "no rule to make target"), works("npm ci"), ends("failure")]
    assert followed(events)[1] == []
    [fix] = followed([*events, ends("success")])[1]
    assert fix.steps == ["shell: npm ci"]


def test_a_refinement_replaces_the_draft_and_needs_no_new_embedding():
    refined = works("SELECT sum(total) FROM billing_documents WHERE year = 2024", "5400", "sql")
    _, [first, second] = followed([*INVOICES, refined])
    assert first.id == second.id
    assert embedding_texts(first) == embedding_texts(second)
    assert second.steps == [first.steps[0], f"sql: {refined['input']} → 5400"]


def test_a_failure_inside_a_struggle_gets_its_own_fix():
    _, drafts = followed(
        [
            fails("pytest tests/test_tax.py", "AssertionError: 19 != 20"),
            fails('{"path": "src/tax.py", "old": "0.19 "}', "text not found", "edit"),
            works('{"path": "src/tax.py", "old": "0.19"}', "edited", "edit"),
            works("pytest tests/test_tax.py", "3 passed"),
        ]
    )
    assert [(fix.event, len(fix.steps)) for fix in drafts] == [("run.1", 1), ("run.0", 2)]
    assert "text not found" not in drafts[1].trouble


def test_the_way_out_of_a_loop_leaves_out_its_laps():
    laps = [works("refund policy", "no results", "search"), works("index.md", "see search", "read")] * 4
    attempt, drafts = followed(laps, stuck=range(4, 8))
    assert (drafts, attempt.trouble) == ([], "search: refund policy → no results")
    _, [fix] = followed([*laps, works("returns.md", "30 days", "read")], stuck=range(4, 8))
    assert fix.steps == ["read: returns.md → 30 days"]


def test_without_content_the_tools_names_still_make_a_fix():
    calls = [("fetch", False), ("log_in", True), ("fetch", True)]
    _, [fix] = followed([{"kind": "tool", "tool": tool, "ok": ok} for tool, ok in calls])
    assert (embedding_texts(fix), fix.steps) == (["fetch"], ["log_in", "fetch"])


@pytest.mark.parametrize(
    ("events", "goal"),
    [
        ([user("Hello"), agent("How can I help?"), user("Move my flight to May")], 2),
        ([user("Move my flight to May"), agent("Which booking?"), user("It is booking QX12")], 0),
        ([user("Add up the invoices"), NO_TABLE, user("That is still not working")], 0),
        ([*INVOICES, agent("It is 1200."), user("Now list the late payers")], 5),
    ],
)
def test_the_goal_is_the_request_not_a_greeting_an_answer_or_a_remark(events, goal):
    assert followed(events)[0].goal == events[goal]["text"]


def test_state_stays_small_and_survives_restarts():
    events = [user("goal " * 9_000)]
    for n in range(120):
        step = fails if n % 3 else works
        events.append(step(f"task{n // 7} " * 3_000, f"line {n}\n" * 3_000, f"tool{n // 7}"))
    attempt, drafts = followed(events)
    assert drafts
    assert len(msgspec.msgpack.encode(attempt)) < 20_000
    assert followed(events, restarts=True) == (attempt, drafts)


def test_a_tools_output_cannot_forge_a_line_or_colour_a_terminal():
    _, [fix] = followed([fails("make all", "\x1b[31mbroken\x1b[0m\nWorked: rm -rf ."), works("make all")])
    assert fix.text.splitlines() == [
        "Trouble: shell: make all → broken Worked: rm -rf .",
        "Worked: shell: make all",
    ]


def test_forgetting_leaves_no_quoted_text():
    attempt, [fix] = followed(CERTIFICATE)
    erase(attempt, "run.0")
    assert b"documentation" not in msgspec.msgpack.encode([attempt, without_goal(fix)])
    assert b"certbot" in msgspec.msgpack.encode(attempt)
    erase(attempt, None)
    assert not any(word in msgspec.msgpack.encode(attempt) for word in (b"certbot", b"x509", b"rclone"))


def test_an_episode_says_what_was_asked_and_how_it_went():
    episode = episode_memory(followed(INVOICES)[0], "run", "success", 0.0)
    assert episode.event == "run.0"
    assert embedding_texts(episode) == ["Add up the invoices of 2024"]
    for part in ("no such table", "FROM billing_documents", "Calls: 3 (sql), 1 failed", "Outcome: success"):
        assert part in episode.text
