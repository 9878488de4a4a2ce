"""One run of an agent: where its events go, and what it can ask about itself."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar, Token
from typing import Any, Generic, Self

from emotrace.client.plans import LONGEST_WAIT, Json, Plan, Request, ask, or_else
from emotrace.client.recorder import Recorder
from emotrace.client.routes import Answer, recall_plan
from emotrace.schemas.events import Outcome

current_session: ContextVar["Session[Any] | None"] = ContextVar("emotrace_session", default=None)

_CATCH_UP_SECONDS = 2.0
_NOTHING_KNOWN = {"state": None, "intensity": None, "stuck": False, "advice": ""}


class Session(Generic[Answer]):
    """Made by `client.session`. Inside `with` or `async with`, decorated tools record into it.

    Each method that records returns at once, and also takes any other field of an event, such as `thread`,
    `model`, `usage` and `cost`.
    """

    def __init__(
        self,
        recorder: Recorder,
        run: Callable[[Plan[Json]], Answer],
        subject: str,
        id: str,
        context: Mapping[str, str] | None,
    ) -> None:
        self.subject = subject
        self.id = id
        self._recorder = recorder
        self._run = run
        self._shared = {"subject": subject, "session": id} | ({"context": context} if context else {})
        self._has_outcome = False
        self._tokens: list[Token[Session[Any] | None]] = []

    def user(self, text: str, **fields: Any) -> None:
        """Record what the user said. The first such text is the session's goal."""
        self._record(fields, kind="user", text=text)

    def agent(self, text: str, **fields: Any) -> None:
        """Record what the agent said."""
        self._record(fields, kind="agent", text=text)

    def note(self, text: str, **fields: Any) -> None:
        """Record something to remember."""
        self._record(fields, kind="note", text=text)

    def tool(self, name: str, input: object = None, output: object = None, **fields: Any) -> None:
        """Record a finished tool call. Without `ok`, the server reads the output to see whether it failed."""
        self._record(fields, kind="tool", tool=name, input=input, output=output)

    def outcome(self, outcome: Outcome, **fields: Any) -> None:
        """Close the episode, or relabel it."""
        self._has_outcome = True
        self._record(fields, kind="outcome", outcome=outcome)

    def now(self, *, catch_up: float = _CATCH_UP_SECONDS, within: float | None = None) -> Answer:
        """The present `state`, `intensity`, `stuck` and `advice`.

        Waits up to `catch_up` seconds for this session's events to take effect. With `within`, it does
        not raise: if no answer comes in so many seconds, it gives those of a session with no events.
        """
        plan = self._now(catch_up if within is None else min(catch_up, within / 2))
        return self._run(plan if within is None else or_else(plan, within, dict(_NOTHING_KNOWN)))

    def recall(
        self, query: str | None = None, *, catch_up: float = _CATCH_UP_SECONDS, **options: Any
    ) -> Answer:
        """Recall with this session's state and present trouble joined to the query.

        Waits up to `catch_up` seconds for the events recorded so far to be stored.
        """
        plan = recall_plan(self.subject, query, {"session": self.id, **options})
        return self._run(self._after_catching_up(plan, catch_up))

    def context(
        self, query: str | None = None, *, catch_up: float = _CATCH_UP_SECONDS, **options: Any
    ) -> Answer:
        """`text` for this session's next prompt, within `budget` tokens. Waits as `recall` does."""
        plan = recall_plan(self.subject, query, {"session": self.id, **options}, "/v1/context")
        return self._run(self._after_catching_up(plan, catch_up))

    def __enter__(self) -> Self:
        self._tokens.append(current_session.set(self))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # A generator may be closed from another context than the one that it began in.
        with suppress(ValueError):
            current_session.reset(self._tokens.pop())
        if is_failure(error) and not self._has_outcome:
            self.outcome("failure", metadata={"error": type(error).__name__})

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)

    def _record(self, fields: Json, **own: object) -> None:
        self._recorder.record(self._shared, fields | own)

    def _now(self, seconds: float) -> Plan[Json]:
        deadline, names = time.monotonic() + seconds, {"subject": self.subject, "session": self.id}
        if seconds <= 0 or self._recorder.failing:
            return (yield from ask(Request("GET", "/v1/now", names)))
        yield from self._recorder.catch_up(seconds, wait=False)
        left = min(max(0, deadline - time.monotonic()), LONGEST_WAIT)
        return (yield from ask(Request("GET", "/v1/step", names | {"timeout": left})))

    def _after_catching_up(self, plan: Plan[Json], seconds: float) -> Plan[Json]:
        if seconds > 0 and not self._recorder.failing:
            yield from self._recorder.catch_up(seconds, wait=True)
        return (yield from plan)


def is_failure(error: BaseException | None) -> bool:
    """Closing a generator and exiting with status 0 are exceptions only in form."""
    if isinstance(error, SystemExit):
        return bool(error.code)
    return error is not None and not isinstance(error, GeneratorExit)
