"""Where the public data sets are, and how to read their JSON Lines files."""

import gzip
import lzma
import os
from pathlib import Path
from typing import Any

import orjson

DATA = Path(os.environ.get("EMOTRACE_DATASETS") or Path(__file__).resolve().parents[2] / "shared" / "data")


def read_lines(name: str) -> list[dict[str, Any]]:
    path = DATA / name
    if not path.exists():
        raise SystemExit(f"{path} is absent; set EMOTRACE_DATASETS to the folder that holds {name}")
    data = {".gz": gzip.decompress, ".xz": lzma.decompress}.get(path.suffix, bytes)(path.read_bytes())
    return [orjson.loads(line) for line in data.splitlines() if line.strip()]
