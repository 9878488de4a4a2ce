"""The client, guards and hooks of emotrace. The clients load on first use, so that a hook starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from emotrace_client.errors import EmotraceError

__all__ = ["AsyncClient", "Client", "EmotraceError"]

if TYPE_CHECKING:
    from emotrace_client.client.clients import AsyncClient, Client
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'emotrace_client' has no attribute {name!r}")
        return getattr(import_module("emotrace_client.client.clients"), name)
