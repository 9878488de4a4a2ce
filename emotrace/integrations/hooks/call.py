"""One call of a hook: the agent's JSON in, a request or two, and what its model should read out."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlencode

from emotrace.client import DEFAULT_URL
from emotrace.errors import EmotraceError
from emotrace.integrations.hooks import agent_module
from emotrace.integrations.hooks.exchange import exchange
from emotrace.integrations.hooks.moments import Json, Moment
from emotrace.integrations.hooks.state import HookState
from emotrace.integrations.policy import BUDGET, TIMEOUT, guard_mark, make_policy, unshown
from emotrace.schemas.projects import project_subject

T = TypeVar("T")

# Long enough to hand a step to a server that has come back.
_RESTING_TIMEOUT = 0.04
_SERVER_SHARE = 0.8


def run_hook(agent: str) -> None:
    """Never raises: an agent takes a failed hook for an error, or even for a refusal of its step."""
    try:
        given = json.loads(sys.stdin.buffer.read())
        if moment := agent_module(agent).read(given):
            _HookCall(agent, given, moment).run()
    except EmotraceError as error:
        _complain(str(error))
    except Exception as error:
        _complain(f"standard input is not the JSON of a {agent} hook ({type(error).__name__}: {error})")


class _HookCall:
    def __init__(self, agent: str, given: Json, moment: Moment) -> None:
        self._agent, self._given, self._moment = agent_module(agent), given, moment
        url = _setting("URL", str, DEFAULT_URL).rstrip("/")
        self._url = url if "://" in url else f"http://{url}"
        subject = _setting("SUBJECT", str, project_subject(moment.folder) or agent)
        self._names = {"subject": subject, "session": moment.session}
        self._policy = make_policy(
            _setting("POLICY", str, "advise"),
            _setting("WASTED_STEPS", int, None),
            _setting("WASTED_TOKENS", int, None),
        )
        self._budget = _setting("BUDGET", int, BUDGET)
        self._state = HookState(url, subject, moment.session)
        self._resting = self._state.is_resting()
        self._timeout = _RESTING_TIMEOUT if self._resting else _setting("HOOK_TIMEOUT", float, TIMEOUT)
        self._advises = moment.listens and self._policy.mode != "observe"

    def run(self) -> None:
        """On a thread, since socket timeouts bound neither a name lookup nor an answer that trickles."""
        if self._moment.before_call:
            if reason := self._state.pending_stop():
                _say(self._agent.stop(self._given, reason))
            return
        if self._moment.starts or self._moment.ends:
            self._state.forget_shown()
        thread = threading.Thread(target=self._work, daemon=True)
        thread.start()
        thread.join(self._timeout)
        if thread.is_alive() and not self._resting:
            self._state.rest()

    def _work(self) -> None:
        try:
            if self._moment.starts and self._advises:
                self._brief()
            elif self._moment.ends:
                # This origin leaves a session that has no steps unrecorded.
                end = {"kind": "outcome", "outcome": "unknown", "metadata": {"otel": {"origin": "end"}}}
                self._ask("/v1/events", {}, self._names | end | {"time": time.time()})
            elif self._moment.event:
                self._step(dict(self._moment.event))
        except OSError:
            pass  # No server is no error.
        except Exception as error:
            _complain(str(error))

    def _brief(self) -> None:
        briefing = self._ask("/v1/briefing", self._names | {"budget": self._budget})
        if briefing["text"]:
            _say(self._agent.answer(self._given, briefing["text"]))
            ids = [lesson["id"] for lesson in briefing["lessons"]]
            self._ask("/v1/shown", {}, self._names | {"what": "briefing", "lessons": ids})

    def _step(self, event: Json) -> None:
        call = str(event.pop("call", None) or "")
        # With the call's id, a hook that is installed twice counts it once.
        event |= {"id": (call and f"{self._moment.session}:{call}") or None, "metadata": guard_mark(call)}
        begins_turn = event["kind"] == "user" and self._policy.mode == "stop"
        if begins_turn:
            self._state.set_stop("")
        waits = (self._advises or begins_turn) and not self._resting
        wait = min(self._timeout * _SERVER_SHARE, 120) if waits else 0
        body = self._names | event | {"time": time.time()}
        answer = self._ask("/v1/step", {"budget": self._budget, "timeout": wait}, body)
        if not answer["current"]:
            if waits:
                self._state.rest()
            return
        if begins_turn:
            self._state.start_turn(answer)
        if not self._advises:
            return
        start = answer if begins_turn else self._state.start_of_turn() or {}
        if reason := self._policy.reason_to_stop(answer, start):
            # Without the alert's evidence, which quotes the run.
            self._state.set_stop(self._policy.reason_to_stop(answer | {"alert": None}, start))
            _say(self._agent.stop(self._given, reason))
        # Each sub-agent has a context of its own.
        elif text := unshown(answer["advice"], partial(self._state.is_new, event.get("thread") or "")):
            _say(self._agent.answer(self._given, text))
            self._ask("/v1/shown", {}, self._names | {"what": "advice"})

    def _ask(self, path: str, query: Json, body: Json | None = None) -> Json:
        url = f"{self._url}{path}?{urlencode(query, errors='replace')}"
        status, content = exchange(url, _setting("KEY", str, ""), json.dumps(body) if body else "")
        cause = "not as emotrace does; check EMOTRACE_URL"
        with suppress(ValueError, TypeError, KeyError):
            if status < 300:
                return dict(json.loads(content))
            cause = json.loads(content)["error"]
        raise EmotraceError(f"{path} answered {status}: {cause}")


def _setting(name: str, kind: Callable[[str], Any], default: T) -> T:
    value = os.environ.get(f"EMOTRACE_{name}", "").strip()
    try:
        return kind(value) if value else default
    except ValueError:
        raise EmotraceError(f'EMOTRACE_{name} cannot be "{value}"; give a number') from None


def _say(answer: Json) -> None:
    sys.stdout.write(json.dumps(answer) + "\n")
    sys.stdout.flush()


def _complain(problem: str) -> None:
    print(f"emotrace: {problem}", file=sys.stderr, flush=True)
