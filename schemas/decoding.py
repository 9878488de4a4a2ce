"""Bytes to text: UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, as `json.loads` reads them."""

import codecs
import io
import json
from typing import IO

NOT_UTF8 = "holds bytes that are not UTF-8, in an encoding that cannot be told; save the file as UTF-8"

# Stands for bytes that cannot be decoded, so that only their record is refused. No valid text holds it.
_MARK = "\udc80"
codecs.register_error("emotrace.mark", lambda error: (_MARK, error.end))


def decode(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "emotrace.mark")


def as_utf8(data: bytes) -> bytes:
    """With no byte-order mark. UTF-8 is not decoded, since one emoji makes a text four times its size."""
    if json.detect_encoding(data).startswith("utf-8"):
        return data.removeprefix(codecs.BOM_UTF8)
    return decode(data).encode(errors="surrogateescape")


def text_stream(stream: IO[bytes], head: bytes) -> io.TextIOWrapper:
    """`head` is how the stream begins. Any line end reads as a newline."""
    return io.TextIOWrapper(stream, json.detect_encoding(head), "emotrace.mark")


def undecoded(text: str) -> bool:
    return _MARK in text
