"""Run plans over HTTP, blocking or with asyncio."""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from typing import IO, Any, TypeVar, cast

import httpx

from emotrace.client import DEFAULT_URL
from emotrace.client.plans import Plan, Reply, Request
from emotrace.errors import EmotraceError
from emotrace.schemas.checking import well_formed

T = TypeVar("T")

_CONNECT_TIMEOUT = 5.0
_CHUNK_BYTES = 1024 * 1024


class Connection:
    """One server. Its pools open on first use, and again after a fork, a close or a change of event loop."""

    def __init__(self, url: str | None = None, key: str | None = None, timeout: float = 30.0) -> None:
        self.url = _checked_url(url or os.environ.get("EMOTRACE_URL") or DEFAULT_URL)
        self._timeout = timeout
        self._headers = _authorization(os.environ.get("EMOTRACE_KEY", "") if key is None else key)
        self._pools: dict[int, httpx.Client] = {}
        self._async_pools: dict[tuple[int, asyncio.AbstractEventLoop], httpx.AsyncClient] = {}

    def run(self, plan: Plan[T]) -> T:
        try:
            step = next(plan)
            while True:
                if isinstance(step, Request):
                    step = plan.send(self._fetch(step))
                else:
                    time.sleep(step)
                    step = next(plan)
        except StopIteration as end:
            return cast(T, end.value)

    async def run_async(self, plan: Plan[T]) -> T:
        try:
            step = next(plan)
            while True:
                doing = self._fetch_async(step) if isinstance(step, Request) else asyncio.sleep(step)
                step = plan.send(await doing)
        except StopIteration as end:
            return cast(T, end.value)

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()

    async def close_async(self) -> None:
        self.close()
        if pool := self._async_pools.pop((os.getpid(), asyncio.get_running_loop()), None):
            await pool.aclose()

    def _fetch(self, request: Request) -> Reply:
        body = request.body if isinstance(request.body, bytes | None) else _chunks(request.body)
        try:
            with self._pool().stream(content=body, **self._arguments(request)) as response:
                if request.sink and response.is_success:
                    for chunk in response.iter_bytes():
                        request.sink(chunk)
                else:
                    response.read()
        except httpx.RequestError as error:
            return error
        return response

    async def _fetch_async(self, request: Request) -> Reply:
        body = request.body if isinstance(request.body, bytes | None) else _chunks_async(request.body)
        try:
            async with self._async_pool().stream(content=body, **self._arguments(request)) as response:
                if request.sink and response.is_success:
                    async for chunk in response.aiter_bytes():
                        request.sink(chunk)
                else:
                    await response.aread()
        except httpx.RequestError as error:
            return error
        return response

    def _pool(self) -> httpx.Client:
        pid = os.getpid()
        return self._pools.get(pid) or self._pools.setdefault(pid, httpx.Client(**self._options()))

    def _async_pool(self) -> httpx.AsyncClient:
        owner = os.getpid(), asyncio.get_running_loop()
        if owner not in self._async_pools:
            live = {key: pool for key, pool in self._async_pools.copy().items() if not key[1].is_closed()}
            self._async_pools = live | {owner: httpx.AsyncClient(**self._options())}
        return self._async_pools[owner]

    def _options(self) -> dict[str, Any]:
        url = httpx.URL(self.url)
        if url.scheme == "https":
            return {"headers": self._headers}
        return {
            "headers": self._headers,
            # A proxy named in the environment cannot reach this machine's loopback.
            "trust_env": url.host not in ("127.0.0.1", "localhost", "::1"),
            # This context trusts no one; the default one spends many milliseconds loading certificates.
            "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        }

    def _arguments(self, request: Request) -> dict[str, Any]:
        timeout = self._timeout if request.timeout is None else request.timeout
        kind = "application/json" if isinstance(request.body, bytes) else "application/octet-stream"
        return {
            "method": request.method,
            "url": self.url + request.path,
            "params": {
                name: well_formed(value) if isinstance(value, str) else value
                for name, value in request.params.items()
                if value is not None
            },
            "headers": {} if request.body is None else {"content-type": kind},
            "timeout": httpx.Timeout(timeout, connect=min(timeout, _CONNECT_TIMEOUT)),
        }


def _checked_url(url: str) -> str:
    url = url.strip()
    if "://" not in url:
        url = f"http://{url}"
    try:
        parts = httpx.URL(url)
        if parts.scheme in ("http", "https") and parts.host and (parts.port or 0) < 65_536:
            return url.rstrip("/")
    except httpx.InvalidURL:
        pass
    raise EmotraceError(f"the server's URL is not an HTTP address; write it as {DEFAULT_URL}")


def _authorization(key: str) -> dict[str, str]:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise EmotraceError(
            "the key has characters that no key has; copy it again from `emotrace keys create`"
        )
    return {"authorization": f"Bearer {key}"} if key else {}


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK_BYTES):
        yield chunk


async def _chunks_async(file: IO[bytes]) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
        yield chunk
