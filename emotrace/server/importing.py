"""Reading an export back. Its rows go through the log, so each still has one writer."""

import gzip
import io
import json
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import IO

import msgspec
from pydantic import ValidationError

from emotrace.admin.import_checks import flaw_of
from emotrace.errors import EmotraceError, Unavailable
from emotrace.models.embedder import Embedder
from emotrace.schemas import limits
from emotrace.schemas.stored.items import Restore
from emotrace.server.services import Services
from emotrace.store import exports
from emotrace.store.tenants import change_settings
from emotrace.streams.packing import pack_items
from emotrace.streams.scopes import Scope
from emotrace.streams.topics import Topic

_ROWS_AT_ONCE = 2_000
_LINE_CHARS = 4 * limits.EVENT_BYTES


def import_file(app: Services, tenant: str, file: IO[bytes]) -> int:
    """The whole file is checked before any of it is applied. Returns the count of rows."""
    header, count = _check(file, app.embedder)
    _check_quotas(app, tenant, file)
    # The header leaves out defaults, which must not undo the tenant's retention or its other choices.
    try:
        change_settings(app.redis, tenant, header.settings)
    except ValidationError as error:
        raise EmotraceError(f"line 1 of the export has bad settings: {error.errors()[0]['msg']}") from None
    groups: dict[tuple[Topic, int], list[Restore]] = defaultdict(list)
    for number, row in _rows(file):
        if not isinstance(row, exports.Header | exports.End):
            topic, key, item = _restore(tenant, row, same_vectors=header.embedder == app.embedder.name)
            groups[topic, app.partition(topic, *key)].append(item)
        if number % _ROWS_AT_ONCE == 0:
            _append(app, groups)
            _keep_pace(app, tenant)
    _append(app, groups)
    return count


def _check(file: IO[bytes], embedder: Embedder) -> tuple[exports.Header, int]:
    rows = _rows(file)
    _, header = next(rows, (1, None))
    if not isinstance(header, exports.Header):
        raise EmotraceError(
            "this is not an export: its first line is no header; make one with `emotrace export`"
        )
    if header.version > exports.EXPORT_VERSION:
        raise EmotraceError(
            f"this export has version {header.version}, and this emotrace reads up to "
            f"{exports.EXPORT_VERSION}; upgrade emotrace"
        )
    count, last = -1, None
    dimensions = embedder.dimensions if header.embedder == embedder.name else None
    for number, last in rows:
        if flaw := flaw_of(last, dimensions):
            raise EmotraceError(f"line {number} of the export is damaged ({flaw}), so nothing was imported")
        count += 1
    if last != exports.End(count):
        raise EmotraceError(
            "the export is cut short or has lost lines, so nothing was imported; export it again"
        )
    return header, count


def _check_quotas(app: Services, tenant: str, file: IO[bytes]) -> None:
    """Each of its memories counts as a new one."""
    names, memories = set[tuple[str, str]](), 0
    for _, row in _rows(file) if app.quotas.any else ():
        memories += isinstance(row, exports.MemoryRow)
        if subject := getattr(row, "subject", ""):
            names.add((subject, getattr(row, "session", "")))
    with app.quotas.admitting(tenant, names, memories):
        pass


def _rows(file: IO[bytes]) -> Iterator[tuple[int, exports.Header | exports.Content | exports.End]]:
    file.seek(0)
    zipped = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    source: IO[bytes] | gzip.GzipFile = gzip.GzipFile(fileobj=file, mode="rb") if zipped else file
    number = 0
    try:
        encoding = json.detect_encoding(source.read(4))
        source.seek(0)
        text = io.TextIOWrapper(source, encoding)
        try:
            for number, line in enumerate(iter(lambda: text.readline(_LINE_CHARS), ""), 1):
                if line.strip():
                    yield number, exports.decode_row(line)
        finally:
            text.detach()
    except UnicodeError:
        raise EmotraceError("the export is not UTF-8, so nothing was imported; save it as UTF-8") from None
    except (msgspec.DecodeError, OSError, EOFError, zlib.error, RecursionError) as error:
        raise EmotraceError(
            f"line {max(number, 1)} is not a row of an export ({error}), so nothing was imported"
        ) from None


def _restore(tenant: str, row: exports.Content, same_vectors: bool) -> tuple[Topic, tuple[str, ...], Restore]:
    if isinstance(row, exports.MemoryRow) and not same_vectors:
        row.value.vectors = b""
    value = row.value if isinstance(row.value, bytes) else msgspec.msgpack.encode(row.value)
    what = row.__struct_config__.tag
    if isinstance(row, exports.WeightsRow):
        return "feedback", (tenant,), Restore(tenant, "", "weights", row.name, value)
    if isinstance(row, exports.LessonRow):
        return "events", (tenant, row.subject, ""), Restore(tenant, row.subject, "lesson", "", value)
    if isinstance(row, exports.SessionRow | exports.StepsRow | exports.AdviceRow | exports.OfferedRow):
        item = Restore(tenant, row.subject, what, row.session, value)  # type: ignore[arg-type]
        return "events", (tenant, row.subject, row.session), item
    item = Restore(tenant, row.subject, what, getattr(row, "name", ""), value)  # type: ignore[arg-type]
    return "memories", (tenant, row.subject), item


def _append(app: Services, groups: dict[tuple[Topic, int], list[Restore]]) -> None:
    app.append([parcel for place, items in groups.items() for parcel in pack_items(*place, items)])
    groups.clear()


def _keep_pace(app: Services, tenant: str) -> None:
    """An export may be far larger than the log should ever hold."""
    deadline = time.monotonic() + app.settings.wait_seconds
    for _ in app.progress.catching_up(Scope(tenant)):
        if time.monotonic() > deadline or app.closing.wait(0.02):
            raise Unavailable("the workers are not keeping up, so the import is incomplete; run it again")
