"""Find the transcripts that coding agents keep in their usual folders."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from emotrace.formats import reader_types


class Found(NamedTuple):
    agent: str
    folder: Path
    files: list[Path]


def usual_folders() -> Iterator[tuple[str, Path, tuple[str, ...]]]:
    for reader in reader_types():
        if home := reader.home:
            yield reader.name, Path(os.environ.get(home.variable) or home.folder).expanduser(), home.patterns


def find_transcripts() -> list[Found]:
    return [
        Found(agent, folder, files)
        for agent, folder, patterns in usual_folders()
        if (files := sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file()))
    ]
