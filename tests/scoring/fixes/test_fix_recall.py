"""Fixes through a running server."""

import pytest

from tests.scoring.fixes.runs import CERTIFICATE, INVOICES, NO_TABLE, ends, fails, placed, user

STUCK = [user("Total the invoices for last year"), *[NO_TABLE] * 5]


@pytest.fixture
def send(client, subject):
    def send(session, events, start=0):
        assert not client.send(placed(events, session, subject, start), wait=True)["rejected"]

    return send


@pytest.fixture
def offered(client, subject):
    def offered(**options):
        return [
            hit["session"] for hit in client.recall(subject, kind="fix", session="live", **options)["hits"]
        ]

    return offered


@pytest.fixture
def lookup(server, subject):
    return lambda field: (
        server.redis.hget(f"emotrace:{{default/{subject}}}:now:live", field) or b""
    ).decode()


def test_recall_follows_outcomes_that_come_late_or_change(send, offered):
    send("close", INVOICES)
    send("loose", [user("How much was billed?"), *INVOICES[1:]])
    send("live", STUCK[:2])
    assert offered() == ["close", "loose"]
    send("loose", [ends("success")], start=4)
    assert offered() == ["loose", "close"]
    send("loose", [ends("failure")], start=5)
    assert offered() == ["close"]
    send("loose", [ends("success")], start=6)
    assert offered() == ["loose", "close"]


@pytest.mark.parametrize("strategy", ["auto", "semantic", "fused"])
def test_no_strategy_offers_a_fix_from_a_failed_session(send, offered, strategy):
    send("failed", [*INVOICES, ends("failure")])
    send("succeeded", [*INVOICES, ends("success")])
    send("live", STUCK[:2])
    assert offered(strategy=strategy) == ["succeeded"]


def test_one_lookup_holds_what_worked_for_as_long_as_the_session_is_stuck(send, lookup):
    send("past", [*INVOICES, ends("success")])
    send("other", [*CERTIFICATE, ends("success")])
    send("live", STUCK)
    assert "SELECT total FROM billing_documents" in lookup("advice")
    assert "certbot" not in lookup("advice")
    send("live", [INVOICES[-1], ends("success")], start=len(STUCK))
    assert not lookup("advice")


def test_advice_is_withdrawn_when_its_source_turns_out_to_have_failed(send, lookup):
    send("past", INVOICES)
    send("live", STUCK)
    assert "billing_documents" in lookup("advice")
    send("past", [ends("failure")], start=len(INVOICES))
    assert not lookup("advice")


def test_a_stuck_session_with_no_precedent_gets_no_advice(client, subject, send, offered, lookup):
    send("past", [*INVOICES, ends("success")])
    send("live", [user("Move my flight to Friday"), *[fails("HAT170", "flight is sold out", "rebook")] * 5])
    assert client.now(subject, "live")["stuck"]
    assert not lookup("advice")
    assert offered() == []


def test_feedback_on_fixes_moves_no_weights(tenant):
    tenant.send(placed(INVOICES, "a") + placed(INVOICES, "b") + placed(STUCK, "live"), wait=True)
    before = tenant.weights()["tenant"]["weights"]
    for _ in range(6):
        found = tenant.recall("fleet", kind="fix", session="live")
        tenant.feedback(found["recall_id"], [found["hits"][1]["id"]], wait=True)
    assert tenant.weights()["tenant"]["weights"] == before
