"""Named emotions: their pleasure, arousal and dominance (PAD), and their 128-d base vectors.

The coordinates of happy, anxious, calm, nostalgic and furious are VividEmbed's. The valences of joy,
excitement, contentment, neutral, anxiety, fear, frustration, sadness and anger are MetaMemory's.
The rest are model-written, to fit among those.
"""

from functools import cache, lru_cache
from importlib import resources

import numpy as np

from emotrace.schemas.events import Affect
from emotrace.schemas.stored.affect import Pad
from emotrace.scoring.vectors import Floats, unit

BASE_DIMENSIONS = 128
# Affect nearer than this to the origin reads as neutral.
NEUTRAL_RADIUS = 0.25
# Valence is estimated best and dominance worst, so they count accordingly in a distance.
_AXIS_WEIGHTS = np.array([1.0, 0.6, 0.4], np.float32)
_UNKNOWN_AXIS_WEIGHT = np.float32(0.15)
_BLEND_WIDTH = 0.02


def _read_table() -> tuple[dict[str, Pad], dict[str, str]]:
    coordinates: dict[str, Pad] = {}
    names: dict[str, str] = {}
    for line in (
        resources.files("emotrace.scoring.affect").joinpath("emotions.csv").read_text().splitlines()[1:]
    ):
        name, valence, arousal, dominance, other_forms = line.split(",")
        coordinates[name] = (float(valence), float(arousal), float(dominance))
        names |= dict.fromkeys([name, *other_forms.split()], name)
    return coordinates, names


# The named emotions, and the two states of the detector that are not also emotions.
PLACED, NAME_OF_FORM = _read_table()
EMOTIONS = {name: pad for name, pad in PLACED.items() if name not in ("insight", "breakthrough")}
# The two sources differ on this one word, and each keeps its figure.
_ANXIETY: Pad = (-0.6, 0.7, -0.4)

_NAMES = list(EMOTIONS)
_PADS = np.array(list(EMOTIONS.values()), np.float32)


def emotion_name(word: str) -> str | None:
    """The table's name for an emotion or a state, from any common form of it.

    >>> emotion_name("Anger"), emotion_name("hungry")
    ('angry', None)
    """
    return NAME_OF_FORM.get(word.strip().lower())


def pad_of(word: str) -> Pad | None:
    if word.strip().lower() == "anxiety":
        return _ANXIETY
    name = emotion_name(word)
    return PLACED[name] if name else None


def nearest_emotions(pads: Floats) -> list[str]:
    """The name nearest to each row of PAD. An axis that is NaN counts, weakly, as 0."""
    nearest = _distances(pads).argmin(axis=1)
    faint = np.nan_to_num(pads) ** 2 @ _AXIS_WEIGHTS < NEUTRAL_RADIUS**2
    return [_NAMES[index] for index in np.where(faint, _NAMES.index("neutral"), nearest).tolist()]


@lru_cache(maxsize=4096)
def nearest_emotion(affect: Affect) -> str:
    """
    >>> nearest_emotion(Affect(-0.5, 0.65, -0.45)), nearest_emotion(Affect(0.1, -0.1))
    ('anxious', 'neutral')
    """
    return nearest_emotions(_row(affect))[0]


def base_vector(word: str) -> Floats | None:
    """A read-only unit vector for an emotion or a state; similar ones lie close."""
    name = emotion_name(word)
    return _base_vectors()[name] if name else None


def base_vector_of_affect(affect: Affect) -> Floats:
    """A blend of the nearest emotions' vectors, so that it moves smoothly with the affect."""
    distances = _distances(_row(affect))[0]
    return unit(np.exp((distances.min() - distances) / _BLEND_WIDTH) @ _emotion_vectors())


def _row(affect: Affect) -> Floats:
    return np.array([[affect.valence, affect.arousal, affect.dominance]], np.float32)


def _distances(pads: Floats) -> Floats:
    """Squared, from each row to each emotion."""
    weights = np.where(np.isnan(pads), _UNKNOWN_AXIS_WEIGHT, _AXIS_WEIGHTS)
    known = np.nan_to_num(pads)
    distances: Floats = np.einsum("nea,na->ne", (known[:, None] - _PADS) ** 2, weights)
    return distances


@cache
def _base_vectors() -> dict[str, Floats]:
    """The table that `scripts/derive_emotion_vectors.py` writes."""
    with resources.files("emotrace.scoring.affect").joinpath("emotions.npz").open("rb") as file:
        table = np.load(file)
        vectors = unit(table["vectors"].astype(np.float32))
        vectors.flags.writeable = False
        return dict(zip(table["names"].tolist(), vectors, strict=True))


@cache
def _emotion_vectors() -> Floats:
    return np.stack([_base_vectors()[name] for name in EMOTIONS])
