"""What to ask the server and what to make of its answers, without doing any I/O.

A plan is a generator. It yields a `Request` and is sent the response or the network's error, or it yields
seconds to sleep. `connection.py` runs plans, blocking or with asyncio, so both clients share this logic.
"""

import random
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from typing import IO, Any, TypeVar, cast

import httpx
import orjson

from emotrace.errors import EmotraceError

T = TypeVar("T")
Json = dict[str, Any]

BATCH_EVENTS = 5_000
BATCH_BYTES = 4 * 1024 * 1024
# The server answers `?wait=true` within this.
LONGEST_WAIT = 120.0
WAIT_TIMEOUT = 150.0

_BUSY = (408, 429, 502, 503, 504)
_RECONNECTS = 2
_LONGEST_BACKOFF = 2.0
_LONGEST_RETRY_AFTER = 300.0
_WAYS_OUT = {
    401: "pass key= or set EMOTRACE_KEY to a key made by `emotrace keys create`",
    403: "check the URL, and that the key's role allows this",
    429: "the server has a backlog; try again later or add workers",
    503: "try again later; `emotrace doctor` checks what the server depends on",
}


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    # Those that are None are left out.
    params: Mapping[str, object] = field(default_factory=dict)
    # JSON, or a file to stream.
    body: bytes | IO[bytes] | None = None
    # Takes a successful answer's body piece by piece, in place of reading it whole.
    sink: Callable[[bytes], object] | None = None
    # In place of the client's own.
    timeout: float | None = None


class Failure(EmotraceError):
    """A request that failed. `status` is None when no answer came."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    @property
    def passing(self) -> bool:
        """Whether the same request may well succeed later."""
        return self.status is None or self.status in _BUSY

    def pause(self, tries: int) -> float:
        """Seconds until the next try: exponential with jitter, and no sooner than the server asked."""
        backoff = min(_LONGEST_BACKOFF, 0.05 * 2.0 ** min(tries, 10))
        return self.retry_after + backoff * random.SystemRandom().uniform(0.5, 1)


Reply = httpx.Response | httpx.RequestError
Plan = Generator[Request | float, Reply | None, T]


def ask(request: Request, patience: float = 2.0) -> Plan[Json]:
    """The answer to one request, retried for `patience` seconds while the server is busy."""
    return _read((yield from _exchange(request, patience)))


def or_else(plan: Plan[T], seconds: float, default: T) -> Plan[T]:
    """`plan`, given up for `default` if it fails or takes longer than `seconds`."""
    deadline, reply = time.monotonic() + seconds, None
    try:
        while True:
            step, left = plan.send(reply), deadline - time.monotonic()
            if left <= (0 if isinstance(step, Request) else step):
                return default
            reply = yield replace(step, timeout=left) if isinstance(step, Request) else step
    except StopIteration as end:
        return cast(T, end.value)
    except Failure:
        return default


def deliver(events: Sequence[bytes], wait: bool, patience: float) -> Plan[Json]:
    """Post encoded events in order, in as many requests as their size takes."""
    accepted, rejected, visible = 0, [], False
    spans = list(_spans(events))[::-1]
    while spans:
        start, end = spans.pop()
        last = wait and not spans
        body = b"[" + b",".join(events[start:end]) + b"]"
        request = Request(
            "POST", "/v1/events", {"wait": last or None}, body, None, WAIT_TIMEOUT if last else None
        )
        try:
            response = yield from _exchange(request, patience)
        except Failure as failure:
            if failure.status != 413 or start == end:
                raise
            if end - start > 1:
                middle = (start + end) // 2
                spans += [(middle, end), (start, middle)]
            else:
                rejected.append({"index": start, "reason": str(failure)})
                spans += [(end, end)] if last else []
            continue
        answer = _read(response)
        if "accepted" not in answer:
            raise _foreign(response)
        accepted += answer["accepted"]
        rejected += [item | {"index": start + item["index"]} for item in answer.get("rejected", ())]
        visible = response.status_code != 202
    return {"accepted": accepted, "rejected": rejected} | ({"visible": visible} if wait else {})


def barrier(timeout: float) -> Plan[bool]:
    """Whether all that the server has accepted can be recalled within `timeout`."""
    try:
        response = yield from _exchange(
            Request("POST", "/v1/events", {"wait": True}, b"[]", None, timeout), 0
        )
    except Failure:
        return False
    return response.status_code != 202


def _spans(events: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    start = size = 0
    for index, event in enumerate(events):
        if index > start and (index - start >= BATCH_EVENTS or size + len(event) > BATCH_BYTES):
            yield start, index
            start, size = index, 0
        size += len(event)
    yield start, len(events)


def _exchange(request: Request, patience: float) -> Plan[httpx.Response]:
    # A stream that has begun cannot be played again.
    repeatable = request.sink is None and isinstance(request.body, bytes | None)
    deadline = time.monotonic() + (patience if repeatable else 0)
    tries = 0
    while True:
        reply = yield request
        assert reply is not None
        if isinstance(reply, httpx.Response) and reply.is_success:
            return reply
        failure = _refusal(reply) if isinstance(reply, httpx.Response) else _silence(reply)
        pause = failure.pause(tries)
        absent = failure.status is None and (
            tries >= _RECONNECTS or isinstance(reply, httpx.TimeoutException)
        )
        if not failure.passing or absent or time.monotonic() + pause > deadline:
            raise failure
        yield pause
        tries += 1


def _read(response: httpx.Response) -> Json:
    try:
        answer = orjson.loads(response.content or b"{}")
    except httpx.ResponseNotRead:  # it went to the request's sink
        return {"bytes": response.num_bytes_downloaded}
    except orjson.JSONDecodeError:
        answer = None
    if not isinstance(answer, dict):
        raise _foreign(response)
    return answer


def _place(request: httpx.Request) -> str:
    return f"{request.method} {request.url.copy_with(query=None, userinfo=b'')}"


def _foreign(response: httpx.Response) -> Failure:
    status = response.status_code
    cause = f"answered {status} {response.reason_phrase}, and not as emotrace does"
    way_out = "check that the URL is that of `emotrace serve`, and any proxy in front of it"
    return Failure(f"{_place(response.request)} {cause}; {way_out}", status, _retry_after(response))


def _refusal(response: httpx.Response) -> Failure:
    status = response.status_code
    try:
        cause = orjson.loads(response.content)["error"]
    except (orjson.JSONDecodeError, KeyError, TypeError):
        return _foreign(response)
    way_out = f" ({_WAYS_OUT[status]})" if status in _WAYS_OUT else ""
    return Failure(
        f"{_place(response.request)} answered {status}: {cause}{way_out}", status, _retry_after(response)
    )


def _silence(error: httpx.RequestError) -> Failure:
    if isinstance(error, httpx.ReadTimeout | httpx.WriteTimeout | httpx.PoolTimeout):
        return Failure(f"{_place(error.request)} timed out; check the server's load, or raise timeout=")
    way_out = "start a server with `emotrace serve`, or give its address in EMOTRACE_URL"
    return Failure(f"{_place(error.request)} got no answer ({str(error) or type(error).__name__}); {way_out}")


def _retry_after(response: httpx.Response) -> float:
    header = response.headers.get("retry-after", "0")
    try:
        seconds = float(header) if header[:1].isdigit() and len(header) < 20 else _seconds_until(header)
    except ValueError:
        return 0.0
    return min(max(0.0, seconds), _LONGEST_RETRY_AFTER)


def _seconds_until(date: str) -> float:
    return parsedate_to_datetime(date).timestamp() - time.time()
