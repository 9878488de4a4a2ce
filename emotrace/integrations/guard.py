"""The guard for a plain loop, on which each framework's guard is built."""

import asyncio
import logging
import os
import sys
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypedDict, Unpack

from emotrace.client.clients import Client
from emotrace.client.encoding import encode, encode_event
from emotrace.client.plans import LONGEST_WAIT, Json, Plan, Request, ask
from emotrace.client.session import Session
from emotrace.errors import EmotraceError
from emotrace.integrations.policy import (
    BUDGET,
    REST_SECONDS,
    TIMEOUT,
    Mode,
    Stopped,
    guard_mark,
    make_policy,
    unshown,
)
from emotrace.schemas import limits
from emotrace.schemas.checking import clip
from emotrace.schemas.events import Outcome

__all__ = ["Guard", "GuardOptions", "GuardedRun", "Stopped"]

log = logging.getLogger("emotrace")

_MOST_UNSENT = 500
_REMEMBERED_SESSIONS = 10_000
_GOAL_CHARS = 500
# Of the time that is left, the shares that a request may take and that the server may wait.
_REQUEST_SHARE = 0.9
_SERVER_SHARE = 0.8


class GuardOptions(TypedDict, total=False):
    """The keywords of `Guard`, which each framework's guard passes on."""

    policy: Mode
    wasted_steps: int | None
    wasted_tokens: int | None
    budget: int
    timeout: float
    context: Mapping[str, str] | None
    client: Client | None


class Guard:
    """One agent's settings and connection. Make it once; it serves any number of runs, on any thread.

    `policy` is `observe` (only report), `advise`, or `stop` (advise, and end a run that has wasted
    `wasted_steps` or `wasted_tokens`). `budget` bounds each briefing and piece of advice, in tokens.
    No call takes longer than `timeout` seconds. `subject` defaults to OTEL_SERVICE_NAME.
    """

    def __init__(
        self,
        subject: str | None = None,
        *,
        policy: Mode = "advise",
        wasted_steps: int | None = None,
        wasted_tokens: int | None = None,
        budget: int = BUDGET,
        timeout: float = TIMEOUT,
        context: Mapping[str, str] | None = None,
        client: Client | None = None,
    ) -> None:
        self.subject = subject or os.environ.get("OTEL_SERVICE_NAME", "")
        if not self.subject:
            raise EmotraceError('a guard needs a subject, whose memory it uses; name one, as "sql-agent"')
        if budget < 1 or not 0 < timeout <= LONGEST_WAIT:
            raise EmotraceError(f"budget must be 1 or more, and timeout over 0 and at most {LONGEST_WAIT:g}")
        self.policy = make_policy(policy, wasted_steps, wasted_tokens)
        self.budget, self.timeout, self.context = budget, timeout, context
        self.client = client or Client()
        self._runs: dict[str, GuardedRun] = {}
        self._lock = threading.Lock()
        # After a failure: the time, and the position in the recorder's queue, before which nothing waits.
        self._rest = 0.0, 0

    def run(self, session: str | None = None) -> "GuardedRun":
        """A new run, or the one of this `session` so far, which knows what its model has been shown."""
        session = uuid.uuid4().hex if session is None else str(session)
        with self._lock:
            known = self._runs.pop(session, None)
            run = self._runs[session] = known or GuardedRun(self, session)
            if len(self._runs) > _REMEMBERED_SESSIONS:
                self._runs.pop(next(iter(self._runs))).flush()
        return run

    def outcome(self, session: str, outcome: Outcome) -> None:
        """Say how a session ended. A run that returns has not always succeeded, so no guard says that."""
        self.run(session).outcome(outcome)

    def _is_resting(self) -> bool:
        until, position = self._rest
        return time.monotonic() < until or not self.client._recorder.has_passed(position)

    def _give_up(self, error: Exception) -> None:
        if not self._is_resting():
            cause = str(error) or f"no answer in {self.timeout:g} s"
            log.warning("emotrace: going on without advice: %s", cause)
        self._rest = time.monotonic() + REST_SECONDS, self.client._recorder.position


class GuardedRun(Session[Json]):
    """A session whose events wait for `advice`, which sends them all in one request.

    Use it in `with`, or end it with `outcome` or `flush`, so that its last events are sent too.
    """

    def __init__(self, guard: Guard, id: str) -> None:
        super().__init__(guard.client._recorder, guard.client._run, guard.subject, id, guard.context)
        # The server's latest answer: `state`, `stuck`, `alert`, `wasted_steps` and so on.
        self.last: Json = {}
        self._guard = guard
        self._lock = threading.Lock()
        self._unsent: list[bytes] = []
        self._goal = ""
        self._briefed = False
        self._shown: set[int] = set()
        # The answer from which waste is counted; None from a user's turn until the next answer.
        self._start: Json | None = None

    def user(self, text: str, **fields: Any) -> None:
        self._goal, self._start = self._goal or str(text)[:_GOAL_CHARS], None
        super().user(text, **fields)

    def outcome(self, outcome: Outcome, **fields: Any) -> None:
        super().outcome(outcome, **fields)
        self.flush()

    def advice(self) -> str:
        """Report what was recorded, and return what the model should now read: often nothing.

        That is the briefing at first, then each piece of advice once. It raises only `Stopped`.
        """
        events, deadline = self._take(), time.monotonic() + self._guard.timeout
        if not events:
            return ""
        try:
            answer = _in_thread(self._run, self._step(events, deadline)).result(self._guard.timeout)
        except Exception as error:
            return self._fail(events, error)
        return self._follow(answer)

    async def aadvice(self) -> str:
        """`advice` for asyncio."""
        events, deadline = self._take(), time.monotonic() + self._guard.timeout
        if not events:
            return ""
        try:
            asked = asyncio.wrap_future(_in_thread(self._run, self._step(events, deadline)))
            answer = await asyncio.wait_for(asked, self._guard.timeout)
        except Exception as error:
            return self._fail(events, error)
        return self._follow(answer)

    def flush(self) -> None:
        """Have what was recorded sent in the background."""
        with self._lock:
            for event in self._unsent:
                self._recorder.queue(event)
            self._unsent = []

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        super().__exit__(kind, error, traceback)
        self.flush()

    def _record(self, fields: Json, **own: object) -> None:
        """`call` is the model's id for a tool call."""
        try:
            event = {"time": time.time(), **self._shared, **fields, **own}
            mark = guard_mark(str(event.pop("call", None) or ""), _current_trace())
            event["metadata"] = {**(event.get("metadata") or {}), **mark}
            if isinstance(text := event.get("text"), str):
                event["text"] = clip(text, limits.TEXT_CHARS)
            encoded = encode_event(event)
        except Exception as error:
            log.warning("emotrace: dropped an event that could not be encoded (%s)", type(error).__name__)
            return
        with self._lock:
            self._unsent.append(encoded)
        if len(self._unsent) >= _MOST_UNSENT:
            self.flush()

    def _after_catching_up(self, plan: Plan[Json], seconds: float) -> Plan[Json]:
        self.flush()
        return super()._after_catching_up(plan, seconds)

    def _now(self, seconds: float) -> Plan[Json]:
        self.flush()
        return super()._now(seconds)

    def _take(self) -> list[bytes]:
        """The events to report now. Where no answer will be waited for, they go in the background."""
        if self._guard.policy.mode == "observe" or self._guard._is_resting():
            self.flush()
        with self._lock:
            events, self._unsent = self._unsent, []
        return events

    def _step(self, events: list[bytes], deadline: float) -> Plan[Json]:
        """The step's answer, with the `text` to show and the `elements` of advice in it."""

        def request(method: str, path: str, params: Json, body: bytes | None = None) -> Plan[Json]:
            if (left := (deadline - time.monotonic()) * _REQUEST_SHARE) <= 0:
                raise TimeoutError
            return ask(Request(method, path, params, body, timeout=left), patience=0)

        # Events that went in the background come first.
        yield from self._recorder.catch_up(self._guard.timeout / 2, wait=False)
        names, budget = {"subject": self.subject, "session": self.id}, {"budget": self._guard.budget}
        wait = {"timeout": max(0, deadline - time.monotonic()) * _SERVER_SHARE}
        answer = yield from request("POST", "/v1/step", budget | wait, b"[%b]" % b",".join(events))
        for reject in answer["rejected"][:1]:
            log.warning("emotrace: the server rejected an event: %s", reject["reason"])
        if not answer["current"]:
            raise TimeoutError("the server is behind with its events")
        elements: list[int] = []

        def is_new(element: str) -> bool:
            elements.append(hash(element))
            return elements[-1] not in self._shown

        briefing: Json = {"text": ""}
        advice = unshown(answer["advice"], is_new)
        # The step is recorded, so trouble from here on costs no more than the briefing or a count.
        with suppress(EmotraceError, TimeoutError):
            if not self._briefed:
                context = encode(self._guard.context).decode() if self._guard.context else None
                about = {"goal": self._goal or None, "context": context}
                briefing = yield from request("GET", "/v1/briefing", names | budget | about)
            if briefing["text"]:
                shown = {"what": "briefing", "lessons": [lesson["id"] for lesson in briefing["lessons"]]}
                yield from request("POST", "/v1/shown", {}, encode(names | shown))
            if advice and not self._guard.policy.reason_to_stop(answer, self._start or answer):
                yield from request("POST", "/v1/shown", {}, encode(names | {"what": "advice"}))
        return answer | {"text": "\n\n".join(filter(None, (briefing["text"], advice))), "elements": elements}

    def _follow(self, answer: Json) -> str:
        text: str = answer.pop("text")
        self._shown.update(answer.pop("elements"))
        self.last, self._briefed = answer, True
        self._start = self._start or answer
        if reason := self._guard.policy.reason_to_stop(answer, self._start):
            self._start = None
            self.outcome("failure", metadata={"stopped": reason})
            raise Stopped(reason)
        return text

    def _fail(self, events: list[bytes], error: Exception) -> str:
        """Their ids make it harmless if the server did take them."""
        with self._lock:
            self._unsent[:0] = events
        self.flush()
        if getattr(error, "status", None) != 422:  # a bad event says nothing about the server
            self._guard._give_up(error)
        return ""


def as_guard(subject: "str | Guard | None", **options: Unpack[GuardOptions]) -> Guard:
    """What a framework's guard was given: a `Guard`, or the arguments for one."""
    if isinstance(subject, Guard) and options:
        raise EmotraceError(f"give {next(iter(options))} to the Guard itself, or pass a subject in its place")
    return subject if isinstance(subject, Guard) else Guard(subject, **options)


def _in_thread(run: Callable[[Plan[Json]], Json], plan: Plan[Json]) -> Future[Json]:
    """Socket timeouts bound neither a name lookup nor an answer that trickles; waiting on a thread does."""
    future = Future[Json]()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(run(plan))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, name="emotrace-guard", daemon=True).start()
    return future


def _current_trace() -> str:
    """The id of the OpenTelemetry trace in progress, if the program uses OpenTelemetry."""
    api = sys.modules.get("opentelemetry.trace")
    trace = api.get_current_span().get_span_context().trace_id if api else 0
    return f"{trace:032x}" if trace else ""
