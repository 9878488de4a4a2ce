"""A risk score fitted to one fleet, and the versioned file that holds it."""

import msgspec
from msgspec import Struct

from emotrace.errors import EmotraceError
from emotrace.scoring.alerts.risk import FEATURES

FORMAT = "emotrace-calibration"
VERSION = 1


class Calibration(Struct, frozen=True, kw_only=True):
    """`stuck` is raised where the weighted sum of the features passes `threshold`."""

    format: str = FORMAT
    version: int = VERSION
    weights: dict[str, float]
    threshold: float
    # What it was fitted for, and to.
    false_alarms: float
    successes: int
    failures: int

    def risk(self, features: list[float]) -> float:
        return sum(self.weights[name] * value for name, value in zip(FEATURES, features, strict=True))


class _Heading(Struct):
    format: str
    version: int


def parse_calibration(data: bytes, place: str) -> Calibration:
    way_out = "make one with `emotrace calibrate`"
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        heading = msgspec.json.decode(data, type=_Heading)
        if (heading.format, heading.version) != (FORMAT, VERSION):
            raise EmotraceError(
                f"{place} is version {heading.version} of {heading.format!r}, and this emotrace reads "
                f"version {VERSION} of {FORMAT!r}; upgrade emotrace, or {way_out}"
            )
        calibration = msgspec.json.decode(data, type=Calibration)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise EmotraceError(f"{place} is not a calibration ({error}); {way_out}") from None
    if odd := sorted(set(calibration.weights) ^ set(FEATURES)):
        raise EmotraceError(f"{place} lacks a weight, or has one too many ({odd[0]!r}); {way_out}")
    return calibration


def write_calibration(calibration: Calibration) -> bytes:
    return msgspec.json.format(msgspec.json.encode(calibration)) + b"\n"
