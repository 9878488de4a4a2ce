"""`calibration-1.json` was written by release 1bbf15e, which alerted on `LOOP` at position 7 under it."""

import json
from pathlib import Path

import pytest

from emotrace.errors import EmotraceError
from emotrace.scoring.alerts.calibration import parse_calibration
from tests.scoring.alerts.sessions import alerts, fail

RELEASED = Path(__file__).with_name("calibration-1.json").read_text()
LOOP = [fail("go", "no")] * 14


def with_weights(weights):
    return parse_calibration(json.dumps(json.loads(RELEASED) | {"weights": weights}).encode(), "fleet.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_released_file_alerts_where_it_did(encoding):
    calibration = parse_calibration(RELEASED.encode(encoding), "fleet.json")
    assert [alert.position for alert in alerts(LOOP, calibration=calibration)] == [7]


def test_a_feature_that_the_file_does_not_name_has_no_weight():
    weights = json.loads(RELEASED)["weights"]
    del weights["polled"]
    assert [alert.position for alert in alerts(LOOP, calibration=with_weights(weights))] == [7]


@pytest.mark.parametrize(
    ("weights", "message"),
    [({"moon": 1}, "weighs 'moon'"), ({}, "no weights"), ({"steps": float("nan")}, "not finite")],
)
def test_weights_that_cannot_be_used_are_refused(weights, message):
    with pytest.raises(EmotraceError, match=message):
        with_weights(weights)
