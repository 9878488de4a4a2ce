"""From paths, folders and standard input to streams of bytes or text."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from emotrace.errors import EmotraceError
from emotrace.formats.problems import Problem, Report
from emotrace.schemas.decoding import decode, text_stream

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_HEAD_BYTES = 16_384
# By the bytes that open a compressed file.
_COMPRESSIONS: dict[str, tuple[bytes, Callable[[io.BufferedReader], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
    "zstd": (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", zstd.open),
    "bzip2": (rb"BZh[1-9]1AY", bz2.open),
}


class Source(NamedTuple):
    name: str
    # None for standard input.
    path: Path | None
    # Found in a folder, where files of other kinds are to be expected.
    incidental: bool = False


class Content(io.RawIOBase):
    """A stream whose `head` can be looked at first. Damage ends it early, with a report."""

    def __init__(self, read: Callable[[int], bytes], name: str, report: Report, form: str = "") -> None:
        self._read, self._name, self._report, self._form = read, name, report, form
        self._ended = False
        self.head = b""
        while len(self.head) < _HEAD_BYTES and (more := self._next(_HEAD_BYTES)):
            self.head += more
        self._unread = self.head

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        data = data or self._next(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def binary(self) -> io.BufferedReader:
        return io.BufferedReader(self, 1 << 16)

    def text(self) -> io.TextIOWrapper:
        return text_stream(self.binary(), self.head)

    def first_lines(self) -> list[str]:
        return re.split(r"\r\n|\r|\n", decode(self.head))

    def _next(self, size: int) -> bytes:
        try:
            data = b"" if self._ended else self._read(size)
        except (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, OSError) as error:
            cause = (
                f"the {self._form} data is cut short" if isinstance(error, EOFError) else f"damaged ({error})"
            )
            self._report(Problem(self._name, f"{cause}; what came before it was read"))
            data = b""
        self._ended = not data
        return data


def list_sources(names: Sequence[str], incidental: bool = False) -> list[Source]:
    """Every file, checked before any is read. A folder gives its files in order, hidden ones left out."""
    sources = []
    for name in names:
        path = Path(name)
        if name == "-":
            sources.append(Source("standard input", None))
        elif os.path.isdir(path):
            files = list(_files_under(path))
            if not files:
                raise EmotraceError(f"{name}: the folder holds no files")
            sources += [Source(str(file), file, incidental=True) for file in files]
        elif os.path.exists(path):
            sources.append(Source(name, path, incidental))
        else:
            raise EmotraceError(f"{name}: no such file or folder; give a path, or - for standard input")
    return sources


@contextmanager
def open_source(source: Source, report: Report) -> Iterator[Content]:
    with open(source.path, "rb") if source.path else nullcontext(sys.stdin.buffer) as file:
        content = Content(getattr(file, "read1", file.read), source.name, report)
        yield decompressed(content, source.name, report)


def decompressed(content: Content, name: str, report: Report) -> Content:
    for form, (magic, decompress) in _COMPRESSIONS.items():
        if re.match(magic, content.head):
            return Content(decompress(content.binary()).read1, name, report, form)
    return content


def _files_under(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(files) if not name.startswith("."))
        yield from (path for path in paths if path.is_file())
