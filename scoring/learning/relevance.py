"""The probability that a memory bears on a query: a small network that `scripts/fit_relevance.py` fits."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from emotrace.scoring.vectors import Floats, Numbers


class RelevanceModel(msgspec.Struct):
    """For each input, its weight in the logit and then in each hidden unit. The input "" is always 1."""

    inputs: dict[str, list[float]]
    hidden: list[float]

    def chances(self, values: Mapping[str, Floats | Numbers], count: int) -> Numbers:
        """An input that `values` lacks is 0."""
        given = {name: line for name, line in values.items() if name in self.inputs} | {"": np.ones(count)}
        sums = np.einsum("ir,iu->ru", list(given.values()), [self.inputs[name] for name in given])
        logits = sums[:, 0] + np.einsum("ru,u->r", np.tanh(sums[:, 1:]), self.hidden)
        chances: Numbers = 1 / (1 + np.exp(-logits.clip(-30, 30)))
        return chances


@cache
def default_model() -> RelevanceModel:
    stored = files("emotrace.scoring.learning").joinpath("relevance.json").read_bytes()
    return msgspec.json.decode(stored, type=RelevanceModel)
