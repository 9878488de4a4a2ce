"""What a guard or a hook does with the server's answer. It uses the standard library alone."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from emotrace.errors import EmotraceError

Mode = Literal["observe", "advise", "stop"]

TIMEOUT = 1.0
BUDGET = 800
# How long a server that failed to answer is not waited for.
REST_SECONDS = 10.0
_WASTED_STEPS = 20
_ELEMENT = re.compile(r"^<data .*?^</data>$", re.MULTILINE | re.DOTALL)


class Stopped(EmotraceError):
    """The policy ended the run. The message is the reason."""


class Policy(NamedTuple):
    mode: Mode
    wasted_steps: int | None
    wasted_tokens: int | None

    def reason_to_stop(self, answer: Mapping[str, Any], start: Mapping[str, Any]) -> str:
        """Empty if the run may go on. `start` is the answer to the user's turn; waste counts from there."""
        for name, limit in (("steps", self.wasted_steps), ("tokens", self.wasted_tokens)):
            wasted = answer[f"wasted_{name}"] - start.get(f"wasted_{name}", 0)
            if limit is not None and wasted >= limit:
                evidence = f" {answer['alert']['evidence']}" if answer["alert"] else ""
                return (
                    f"emotrace stopped this run after {wasted:,} wasted {name} (limit {limit:,}).{evidence}"
                )
        return ""


def make_policy(mode: Any, wasted_steps: int | None, wasted_tokens: int | None) -> Policy:
    if mode not in get_args(Mode):
        raise EmotraceError(f"the policy cannot be {mode!r}; choose observe, advise or stop")
    limits = [limit for limit in (wasted_steps, wasted_tokens) if limit is not None]
    if limits and mode != "stop":
        raise EmotraceError(f"the policy {mode} never stops a run; choose stop, or give no limit on waste")
    if any(limit < 1 for limit in limits):
        raise EmotraceError("a limit on wasted steps or tokens must be 1 or more")
    return Policy(mode, _WASTED_STEPS if mode == "stop" and not limits else wasted_steps, wasted_tokens)


def unshown(advice: str, is_new: Callable[[str], bool]) -> str:
    """`advice` with only the `<data>` elements that `is_new` accepts; empty if there is none."""
    fresh = [element for element in _ELEMENT.findall(advice) if is_new(element)]
    return advice[: advice.index("<data name")] + "\n".join(fresh) if fresh else ""


def guard_mark(call: str = "", trace: str = "") -> dict[str, Any]:
    """An event's metadata, by which the server pairs it with the same step's OTLP span."""
    return {"otel": {"origin": "guard", "call": call} | ({"trace": trace} if trace else {})}
