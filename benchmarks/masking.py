"""How much of real runs the masking replaces, and what it costs: python -m benchmarks.masking [--show]

These runs hold next to no real credentials, so nearly all that is masked in them is a false masking.
"""

import gzip
import json
import lzma
import re
import sys
import time

from benchmarks.shared import DATA
from emotrace.schemas.masking import MASK, mask, mask_shared

SETS = ("opus.jsonl.xz", "gemini.jsonl.xz", "bash.jsonl.gz", "sql.jsonl.gz", "airline.jsonl.gz")
IDS = re.compile(r"\b[0-9a-f]{12,}\b|\b[0-9a-f]{8}-[0-9a-f-]{27}\b|(?:/[\w.-]+){2,}")


def texts_of(name):
    with (lzma if name.endswith("xz") else gzip).open(DATA / "runs" / name) as lines:
        values = [
            event.get(field) for event in map(json.loads, lines) for field in ("text", "input", "output")
        ]
    return [value if isinstance(value, str) else json.dumps(value) for value in values if value]


def main():
    print(
        "| Set | Texts | Changed | Hashes, paths and ids lost | Changed as advice | MB a CPU-second |"
        "\n|---|---|---|---|---|---|"
    )
    for name in SETS:
        texts, began = texts_of(name), time.process_time()
        masked = [mask(text) for text in texts]
        speed = sum(map(len, texts)) / (time.process_time() - began) / 1e6
        changed = [(text, after) for text, after in zip(texts, masked, strict=True) if text != after]
        lost = sum(id not in after for text, after in changed for id in IDS.findall(text))
        ids = sum(len(IDS.findall(text)) for text in texts)
        shared = sum(mask_shared(text) != text for text in texts)
        shares = f"{len(changed) / len(texts):.2%} | {lost} of {ids:,} | {shared / len(texts):.2%}"
        print(f"| {name.split('.')[0]} | {len(texts):,} | {shares} | {speed:.0f} |")
        if "--show" in sys.argv:
            places = {(text, after.index(MASK)) for text, after in changed}
            print(*sorted({repr(text[max(at - 25, 0) : at + 25]) for text, at in places}), sep="\n")


if __name__ == "__main__":
    main()
