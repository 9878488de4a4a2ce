"""The whole server on a coding agent's real steps, sent as OTLP, beside parsing the same JSON."""

import hashlib
import json
import tempfile
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, partial
from itertools import count, islice
from statistics import median
from timeit import timeit
from typing import Any

import httpx
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.fix_sets import read_runs
from benchmarks.speed.measuring import compare, cpu_seconds, report
from tests.support.deployments import kafka_settings
from tests.support.processes import Server, Worker

_ROUNDS = 5
# An exporter's default batch.
_BATCH = 512
_BATCHES = 6
_LIVE = 20
_MEDIA = {"JSON": "application/json", "protobuf": "application/x-protobuf"}

Span = dict[str, Any]


@cache
def _calls() -> list[list[dict[str, Any]]]:
    return [[event for event in run if event["kind"] == "tool"] for run in read_runs("runs/opus").values()]


def _run(tag: str, number: int) -> Iterator[Span]:
    trace = hashlib.md5(f"{tag} {number}".encode()).hexdigest()
    for position, call in enumerate(_calls()[number % len(_calls())]):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.conversation.id": f"{tag}-{number}",
            "gen_ai.tool.name": call["tool"],
            "gen_ai.tool.call.id": f"call_{position}",
            "gen_ai.tool.call.arguments": call["input"],
            "gen_ai.tool.call.result": call["output"],
        }
        began = time.time_ns()
        yield {
            "traceId": trace,
            "spanId": f"{position + 2:016x}",
            "parentSpanId": f"{1:016x}",
            "name": f"execute_tool {call['tool']}",
            "startTimeUnixNano": str(began),
            "endTimeUnixNano": str(began + 1_000),
            "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()],
            "status": {"code": 2} if call.get("ok") is False else {},
        }


def spans(tag: str) -> Iterator[Span]:
    """Some runs take turns, and one that ends gives its place to the next."""
    runs = (_run(tag, number) for number in count())
    places = list(islice(runs, _LIVE))
    while True:
        for place in range(_LIVE):
            while (span := next(places[place], None)) is None:
                places[place] = next(runs)
            yield span


def export(batch: list[Span], encoding: str) -> bytes:
    if encoding == "protobuf":
        ids = ("traceId", "spanId", "parentSpanId")
        batch = [span | {id: b64encode(bytes.fromhex(span[id])).decode() for id in ids} for span in batch]
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "coder"}}]}
    body = {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": batch}]}]}
    if encoding == "JSON":
        return json.dumps(body).encode()
    return ParseDict(body, ExportTraceServiceRequest()).SerializeToString()


def _round(server: Server, pids: list[int], source: Iterator[Span], encoding: str) -> tuple[float, float]:
    """CPU microseconds a step: of these processes, and of `json.loads`."""
    batches = [list(islice(source, _BATCH)) for _ in range(_BATCHES)]
    bodies, texts = ([export(batch, each) for batch in batches] for each in (encoding, "JSON"))
    # `timeit` keeps the collector off, whose passes over this process's runs are no part of parsing.
    parsing = sum(timeit(partial(json.loads, text), timer=time.thread_time, number=1) for text in texts)
    began = cpu_seconds(*pids)
    for body in bodies:
        answer = server.http.post("/v1/traces", content=body, headers={"Content-Type": _MEDIA[encoding]})
        assert answer.raise_for_status().content in (b"", b"{}"), answer.text
    server.http.post("/v1/events?wait=true", json=[]).raise_for_status()
    return (cpu_seconds(*pids) - began) * 1e6 / _BATCH / _BATCHES, parsing * 1e6 / _BATCH / _BATCHES


def whole_server() -> None:
    """It counts the API, every stage and Redis, and not Kafka's broker."""
    for transport in ("embedded", "Kafka"):
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            settings = (
                stack.enter_context(kafka_settings(folder)) if transport == "Kafka" else {"data": folder}
            )
            server = stack.enter_context(Server(**settings))
            pids = [server.popen.pid]
            if transport == "Kafka":
                pids += [stack.enter_context(Worker(**settings)).popen.pid, server.redis.info()["process_id"]]
            sources = {encoding: spans(encoding) for encoding in _MEDIA}
            for encoding, source in sources.items():
                ours, parsing = zip(
                    *[_round(server, pids, source, encoding) for _ in range(1 + _ROUNDS)][1:], strict=True
                )
                report(f"{transport}, {encoding}", [1e6 / each for each in ours], "steps a CPU-second")
                report("json.loads", parsing, "µs a step")
                compare("our cost to its", median(ours) / median(parsing), "at most 8")
            stored = httpx.get(f"{server.url}/v1/cost").json()["total"]["steps"]
            assert stored == len(_MEDIA) * (1 + _ROUNDS) * _BATCH * _BATCHES, stored
