"""What each part of a score means, in a line."""

import inspect

from emotrace.recall.adjustments import ADJUSTMENTS
from emotrace.recall.reranking import rerank
from emotrace.recall.signals import SIGNALS
from emotrace.recall.strategies import FIXED


def descriptions() -> dict[str, str]:
    """The first line of the docstring of each signal, adjustment, and part of a fixed strategy."""
    fixed = {name: signal for parts in FIXED.values() for name, (signal, _) in parts.items()}
    parts: dict[str, object] = {**fixed, **SIGNALS, **ADJUSTMENTS, "rerank": rerank}
    return {name: (inspect.getdoc(part) or "").partition("\n")[0] for name, part in parts.items()}
