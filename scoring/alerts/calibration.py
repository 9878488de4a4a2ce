"""A risk score fitted to one fleet, and the versioned file that holds it."""

import json
import math

import msgspec
from msgspec import Struct

from emotrace.errors import EmotraceError
from emotrace.scoring.alerts.risk import FEATURES

FORMAT = "emotrace-calibration"
VERSION = 1


class Calibration(Struct, frozen=True, kw_only=True):
    """`stuck` is raised where the weighted sum of the features passes `threshold`.

    `weights` names the features that it was fitted with; any other has no weight.
    """

    format: str = FORMAT
    version: int = VERSION
    weights: dict[str, float]
    threshold: float
    # What it was fitted for, and to.
    false_alarms: float
    successes: int
    failures: int

    def risk(self, features: list[float]) -> float:
        return sum(self.weights.get(name, 0) * x for name, x in zip(FEATURES, features, strict=True))

    def pressure(self, features: list[float]) -> float:
        """The odds of an alert, which pass 1 at the threshold."""
        return math.exp(min(self.risk(features) - self.threshold, 20.0))


class _Heading(Struct):
    format: str
    version: int


def parse_calibration(data: bytes, place: str) -> Calibration:
    way_out = "make one with `emotrace calibrate`"
    try:
        fields = json.loads(data)
        heading = msgspec.convert(fields, _Heading)
        if (heading.format, heading.version) != (FORMAT, VERSION):
            raise EmotraceError(
                f"{place} is version {heading.version} of {heading.format!r}, and this emotrace reads "
                f"version {VERSION} of {FORMAT!r}; upgrade emotrace, or {way_out}"
            )
        calibration = msgspec.convert(fields, Calibration)
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise EmotraceError(f"{place} is not a calibration ({error}); {way_out}") from None
    if unknown := sorted(set(calibration.weights) - set(FEATURES)):
        raise EmotraceError(f"{place} weighs {unknown[0]!r}, which this emotrace does not know; {way_out}")
    numbers = calibration.threshold, *calibration.weights.values()
    if not calibration.weights or not all(map(math.isfinite, numbers)):
        raise EmotraceError(f"{place} has no weights, or a number that is not finite; {way_out}")
    return calibration


def write_calibration(calibration: Calibration) -> bytes:
    return msgspec.json.format(msgspec.json.encode(calibration)) + b"\n"
