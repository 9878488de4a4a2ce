"""Whether more sessions meet a trouble than used to."""

from math import exp, lgamma, log
from typing import NamedTuple

_FEWEST = 3
_FACTOR = 2
_CHANCE = 0.01
_NEARLY_ALL = 0.9
_TERMS = 200


class Window(NamedTuple):
    met: int
    sessions: int
    seconds: float


def is_rising(recent: Window, usual: Window) -> bool:
    """Its odds in a session have doubled, by more than chance. More sessions alone are no rise.

    >>> is_rising(Window(12, 40, 1), Window(10, 400, 7)), is_rising(Window(12, 400, 1), Window(1, 40, 7))
    (True, False)
    """
    if recent.met < _FEWEST or not usual.sessions:
        return False
    if usual.met >= _NEARLY_ALL * usual.sessions:
        # Its share cannot grow, so its number a second has to.
        share = recent.seconds / (recent.seconds + max(usual.seconds, recent.seconds))
        both = recent.met + usual.met
        doubled = recent.met * (1 - share) >= _FACTOR * usual.met * share
        return doubled and _binomial_tail(recent.met, both, share) < _CHANCE
    doubled = recent.met * (usual.sessions - usual.met) >= _FACTOR * usual.met * (
        recent.sessions - recent.met
    )
    return doubled and _fisher_tail(recent, usual) < _CHANCE


def _fisher_tail(recent: Window, usual: Window) -> float:
    met, sessions = recent.met + usual.met, recent.sessions + usual.sessions
    return sum(
        exp(
            _log_choose(recent.sessions, k)
            + _log_choose(usual.sessions, met - k)
            - _log_choose(sessions, met)
        )
        for k in range(recent.met, min(met, recent.sessions, recent.met + _TERMS) + 1)
    )


def _binomial_tail(least: int, trials: int, chance: float) -> float:
    return sum(
        exp(_log_choose(trials, k) + k * log(chance) + (trials - k) * log(1 - chance))
        for k in range(least, min(trials, least + _TERMS) + 1)
    )


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
