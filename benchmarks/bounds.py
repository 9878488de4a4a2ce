"""What a small gzip of millions of values costs the server: `python -m benchmarks.bounds`. Linux only."""

import gzip
import re
import tempfile
import threading
import time
from functools import cache
from pathlib import Path

import httpx

from emotrace.store.tenants import create_key
from tests.support.processes import Server


def _field(number, data):
    """A protobuf field that holds `data`."""
    size = bytes(len(data) >> shift & 127 | 128 for shift in (0, 7, 14, 21)) + b"\0"
    return bytes([number << 3 | 2]) + size + data


def _array(size):
    return b"[" + b"{}," * (size // 3) + b"{}]"


# Each body's route, and how to make one of about a given size.
BODIES = {
    "recall": ("/v1/recall", _array),
    "events": ("/v1/events", _array),
    "events as lines": ("/v1/events", lambda size: b"{}\n" * (size // 3)),
    "one event": ("/v1/events", lambda size: b'[{"output":%b}]' % _array(size)),
    "step": ("/v1/step", lambda size: b'{"output":%b}' % _array(size)),
    "OTLP JSON": ("/v1/traces", lambda size: b'{"resourceSpans":%b}' % _array(size)),
    "protobuf spans": ("/v1/traces", lambda size: _field(1, _field(2, b"\x12\0" * (size // 2)))),
    "protobuf attributes": ("/v1/logs", lambda size: _field(1, _field(1, b"\x0a\0" * (size // 2)))),
}


@cache
def _compressed(name, megabytes):
    return gzip.compress(BODIES[name][1](megabytes * 2**20), 6)


def send(http, name, megabytes):
    media = "application/x-protobuf" if name.startswith("protobuf") else "application/json"
    headers = {"Content-Encoding": "gzip", "Content-Type": media}
    return http.post(BODIES[name][0], content=_compressed(name, megabytes), headers=headers)


def _megabytes(server, name):
    return int(re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{server.popen.pid}/status").read_text())[1]) / 1024


def _measure(server, http, name):
    """The answer, its seconds, the growth of the server's peak, and another caller's longest wait."""
    _compressed(name, 63)
    Path(f"/proc/{server.popen.pid}/clear_refs").write_text("5")
    before, waits, done = _megabytes(server, "VmRSS"), [], threading.Event()

    def probe():
        while not done.wait(0.01) or not waits:
            waits.append(server.http.get("/healthz").elapsed.total_seconds())

    prober = threading.Thread(target=probe)
    prober.start()
    began = time.perf_counter()
    status = send(http, name, 63).status_code
    seconds = time.perf_counter() - began
    done.set()
    prober.join()
    return f"{status} | {seconds:.2f} s | {_megabytes(server, 'VmHWM') - before:.0f} MB | {max(waits):.2f} s"


def main():
    print("| 63 MiB of empty values | Key | Answer | After | Peak grew by | Longest wait of another |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, Server(data=folder, embedder="fast") as server:
        key = create_key(server.redis, "bounds", ["admin"])
        for headers in ({}, {"Authorization": f"Bearer {key}"}):
            with httpx.Client(base_url=server.url, headers=headers, timeout=120) as http:
                for name in BODIES:
                    print(f"| {name} | {'yes' if headers else 'no'} | {_measure(server, http, name)} |")


if __name__ == "__main__":
    main()
