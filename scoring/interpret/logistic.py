"""Logistic models over named features, and those that `scripts/fit_interpret.py` fitted for interpreting."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from emotrace.scoring.vectors import Numbers

Features = Mapping[str, ArrayLike]
# Log-odds for "bias" and for each feature that it reads; a list where the feature is a vector.
Model = dict[str, float | list[float]]


class Models(msgspec.Struct, frozen=True):
    # Whether a turn is in the story nearest to the present: by itself, and beside the likeliest others.
    alone: Model
    in_company: Model
    # Whether a turn shows feeling, and if so whether it is good.
    felt: Model
    good: Model
    # Whether the story has a feeling to do with the present, and whether it is more than a look-alike.
    related: Model
    same: Model
    # Whether the present feeling is good.
    course: Model


@cache
def fitted(with_tone: bool) -> Models:
    name = "interpret_weights.json" if with_tone else "interpret_weights_toneless.json"
    return msgspec.json.decode(files("emotrace.scoring.interpret").joinpath(name).read_bytes(), type=Models)


def chance(features: Features, model: Model) -> Numbers:
    """
    >>> chance({"near": [0, 1], "tone": [[1, 1], [1, 0]]}, {"bias": -2, "near": 1, "tone": [1, -1]}).round(2)
    array([0.12, 0.5 ])
    """
    given = {"bias": 1, **features}
    odds = sum(np.dot(np.asarray(given[name], float), weight) for name, weight in model.items())
    return np.asarray(0.5 + 0.5 * np.tanh(odds / 2))
