"""Reading a large body within bounded memory: its values are counted before any is built."""

import asyncio
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from google.protobuf.descriptor import Descriptor

from emotrace.schemas import limits
from emotrace.schemas.checking import BadEvent, load_json
from emotrace.schemas.decoding import as_utf8, decode, undecoded

T = TypeVar("T")

# A larger body waits on disk for its turn, and its events are built one at a time.
_SMALL_BYTES = 2 * 1024 * 1024
# A string, which is passed over whole even if it is never closed, or one mark of the structure.
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|([\[{,\]}])', re.DOTALL)
_LINE = re.compile(rb"\S[^\n]*")


async def read_body(request: Request, take: Callable[[bytes], T]) -> T:
    """What `take` makes of the body, off the event loop. A slow upload holds up nobody."""
    with tempfile.SpooledTemporaryFile(_SMALL_BYTES) as file:
        async for chunk in request.stream():
            file.write(chunk)
        turn = request.app.state.large_body if file.tell() > _SMALL_BYTES else asyncio.Lock()
        file.seek(0)
        async with turn:
            return await run_in_threadpool(lambda: take(file.read()))


def marks(json: bytes) -> int:
    """No fewer than the values inside the JSON, since each follows one of these marks."""
    return json.count(b",") + json.count(b"[") + json.count(b"{")


def check_json(json: bytes) -> None:
    if marks(json) > limits.BODY_VALUES:
        found = (mark for token in _TOKEN.finditer(json) if (mark := token[1]) and mark in b"[{,")
        if next(islice(found, limits.BODY_VALUES, None), None):
            raise _too_many(limits.BODY_VALUES, "values")


def check_protobuf(data: bytes, message: Descriptor) -> None:
    """A field takes two bytes at least, so a small body needs no count. Damage is left to the parser."""
    count, unread = 0, [(0, len(data), message)] if len(data) > 2 * limits.BODY_VALUES else []
    while unread:
        at, end, message = unread.pop()
        while at < end:
            if (count := count + 1) > limits.BODY_VALUES:
                raise _too_many(limits.BODY_VALUES, "values")
            tag, at = _varint(data, at)
            if tag & 7 not in (0, 2):
                at += {1: 8, 5: 4}.get(tag & 7, 0)
                continue
            size, at = _varint(data, at)
            if tag & 7 == 2:
                if (field := message.fields_by_number.get(tag >> 3)) and field.message_type:
                    unread.append((at, min(at + size, end), field.message_type))
                at += size


def at_most(items: Iterable[T], most: int, name: str) -> list[T]:
    if len(listed := list(islice(items, most + 1))) > most:
        raise _too_many(most, name)
    return listed


def event_values(body: bytes, most: int) -> Iterable[Any]:
    """The values of an array, an object or JSON Lines. A line that cannot be read stands as its error."""
    body = as_utf8(body)
    if not (start := _LINE.search(body)):
        return []
    if not body.startswith(b"[", start.start()):
        first = _load(start[0])
        # One object over several lines?
        if isinstance(first, BadEvent) and marks(body) <= limits.BODY_VALUES:
            whole = _load(body)
            if not isinstance(whole, BadEvent):
                return [whole]
        lines = at_most((line.span() for line in _LINE.finditer(body)), most, "events")
        return chain([first], (_load(body[begin:end]) for begin, end in lines[1:]))
    if len(body) <= _SMALL_BYTES and marks(body) <= limits.SMALL_BODY_VALUES:
        return at_most(_sound(_load(body), "the body"), most, "events")
    places = at_most(_items(body, start.start() + 1), most, "events")
    return (_sound(_load(body[a:b]), f"item {index} of the body") for index, (a, b) in enumerate(places))


def _items(array: bytes, begin: int) -> Iterator[tuple[int, int]]:
    """Where each item of a JSON array lies. `begin` is just past its opening bracket."""
    depth, values, first = 1, 0, begin
    for token in _TOKEN.finditer(array, begin):
        if not (mark := token[1]):
            continue
        depth += (mark in b"[{") - (mark in b"]}")
        if depth == 0 and (mark != b"]" or _LINE.search(array, token.end())):
            break
        if depth == 0 or (depth == 1 and mark == b","):
            if depth or begin > first or _LINE.search(array, begin, token.start()):
                yield begin, token.start()
            if depth == 0:
                return
            begin, values = token.end(), 0
        elif (values := values + (mark in b"[{,")) > limits.BODY_VALUES:
            raise _too_many(limits.BODY_VALUES, "values in one event")
    raise HTTPException(400, f"the body is not valid JSON: its array does not end well after byte {begin:,}")


def _load(json: bytes) -> Any:
    check_json(json)
    try:
        return BadEvent("not UTF-8; send it as UTF-8") if undecoded(text := decode(json)) else load_json(text)
    except BadEvent as error:
        return error


def _sound(value: Any, place: str) -> Any:
    if isinstance(value, BadEvent):
        raise HTTPException(400, f"{place} is {value}")
    return value


def _varint(data: bytes, at: int) -> tuple[int, int]:
    if at < len(data) and data[at] < 128:
        return data[at], at + 1
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    return 0, len(data)


def _too_many(most: int, name: str) -> HTTPException:
    return HTTPException(413, f"the body has over {most:,} {name}; send it in parts")
