"""ZIP archives, read without unpacking: Inspect's `.eval` logs, ChatGPT's exports, zipped folders."""

import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

from emotrace.formats.problems import Problem, Report
from emotrace.formats.sources import Content, Source, decompressed

if sys.version_info >= (3, 14):
    import zipfile
else:
    # Inspect compresses with zstd.
    from backports.zstd import zipfile

NOT_READ = "an archive or a workbook; unpack it, or save it as CSV (zip, gzip, xz and zstd files are read)"
_INSPECT_HEADERS = ("header.json", "_journal/start.json")
_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".traj", ".pb"}


def members(source: Source, report: Report) -> Iterator[tuple[Source, Content]]:
    """The files in the archive that may hold steps. It is read from its end, so a pipe will not do."""
    if not source.path or not source.path.is_file():
        report(Problem(source.name, "a zip archive cannot be piped in; give its path"))
        return
    try:
        with zipfile.ZipFile(source.path) as archive:
            if not (names := _chosen(list(dict.fromkeys(archive.namelist())))):
                report(Problem(source.name, NOT_READ, fatal=not source.incidental))
            for name in names:
                member = Source(f"{source.name}/{name}", None, incidental=True)
                with archive.open(name) as file:
                    content = Content(file.read, member.name, report, "zip")
                    yield member, decompressed(content, member.name, report)
    # A password and an unknown compression raise RuntimeError.
    except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
        report(Problem(source.name, f"{NOT_READ}: {error}", fatal=not source.incidental))


def _chosen(names: list[str]) -> list[str]:
    if headers := [name for name in _INSPECT_HEADERS if name in names]:
        return [headers[0], *(name for name in names if name.startswith("samples/"))]
    paths = (PurePosixPath(name) for name in names if not name.endswith("/"))
    return sorted(str(p) for p in paths if not p.name.startswith(".") and _SUFFIXES.intersection(p.suffixes))
