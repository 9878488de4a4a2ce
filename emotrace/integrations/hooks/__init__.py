"""Hooks for coding agents. A process starts for each tool call, so they use the standard library alone.

An agent's module has `read`, `answer` and `stop` for a call, and `EVENTS`, `settings_file` and `entry`
for installing.
"""

from importlib import import_module
from typing import Any

AGENTS = ("claude-code", "gemini-cli", "codex", "cursor")


def agent_module(agent: str) -> Any:
    return import_module(f"{__name__}.{agent.replace('-', '_')}")
