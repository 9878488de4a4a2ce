"""The guard for the Claude Agent SDK, as hooks. They are given what Claude Code's own hooks are."""

import asyncio
from collections.abc import Mapping
from typing import Any, Unpack
from weakref import WeakKeyDictionary, WeakValueDictionary

from claude_agent_sdk import HookMatcher

from emotrace.integrations.guard import Guard, GuardedRun, GuardOptions, Stopped, as_guard
from emotrace.integrations.hooks import claude_code

_EVENTS = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop")


def guard_hooks(
    subject: str | Guard | None = None,
    hooks: Mapping[str, list[HookMatcher]] | None = None,
    **options: Unpack[GuardOptions],
) -> dict[Any, list[HookMatcher]]:
    """`ClaudeAgentOptions(hooks=guard_hooks("sql-agent"))`. Your own `hooks` are kept.

    The session is the SDK's `session_id`. The policy ends a run with `stopReason`.
    """
    guard = as_guard(subject, **options)
    # Parallel tools report in turn, so that advice is given to one of them.
    locks = WeakValueDictionary[str, asyncio.Lock]()
    stops = WeakKeyDictionary[GuardedRun, str]()

    async def report(given: Any, tool_use_id: str | None, context: Any) -> Any:
        moment = claude_code.read(given)
        if moment and moment.before_call and (reason := stops.get(guard.run(moment.session))):
            return claude_code.stop(given, reason)
        if not moment or not moment.event:
            return {}
        run, fields = guard.run(moment.session), dict(moment.event)
        async with locks.setdefault(run.id, asyncio.Lock()):
            kind = fields.pop("kind")
            if kind == "tool":
                run.tool(fields.pop("tool"), **fields)
            elif kind == "user":
                stops.pop(run, None)
                run.user(**fields)
            else:
                run.agent(**fields)
            if not moment.listens:
                run.flush()
                return {}
            try:
                advice = await run.aadvice()
            except Stopped as stop:
                stops[run] = str(stop)
                return claude_code.stop(given, str(stop))
        return claude_code.answer(given, advice) if advice else {}

    own = dict(hooks or {})
    return own | {event: [*own.get(event, ()), HookMatcher(hooks=[report])] for event in _EVENTS}
