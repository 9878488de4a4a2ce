"""What keeping accounts adds to `detect`, and how long troubles and cost take with 10,000 sessions stored.

python -m benchmarks.troubles
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

from genai_prices import Usage, calc_price
from redis import Redis

from benchmarks.shared import read_lines
from emotrace import Client
from emotrace.schemas.checking import check_event
from emotrace.schemas.events import DEFAULT_TENANT, Event
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.schemas.stored.troubles import Encounter
from emotrace.scoring.costs.accounts import charge
from emotrace.scoring.episode import Rules, observe
from emotrace.scoring.fixes.troubles import follow
from emotrace.server.serving import running
from emotrace.settings import Settings
from emotrace.store.backend.connection import connect
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import subject_keys, tenant_keys
from emotrace.store.lessons import LessonWrites
from emotrace.store.sessions import SessionWrites, decode_session, encode, read_sessions, session_names

SESSIONS = 10_000
SUBJECTS = [f"agent-{number}" for number in range(10)]
DAYS = 30
REPEATS = 5
MODEL = "gemini-3-pro-preview"


def events_of(name: str) -> list[Event]:
    """`gemini` gives only totals of tokens. Here they are split, so that each message is priced."""
    events = read_lines(f"runs/{name}.jsonl.xz")
    for event in events:
        if tokens := event.get("tokens"):
            event |= {"model": MODEL, "usage": {"input": tokens - tokens // 50, "output": tokens // 50}}
    return list(map(check_event, events))


def score(name: str) -> list[SessionRecord]:
    sessions: dict[str, SessionRecord] = {}
    events, rules, clock = events_of(name), Rules(), time.thread_time
    scoring = charging = reading_clock = 0.0
    for event in events:
        held = sessions.get(event.session) or sessions.setdefault(event.session, SessionRecord())
        began = clock()
        seen = observe(held.tracker, event, rules)
        if not seen.never_ran:
            follow(held.troubles, event, seen.failed, held.tracker.stuck, event.time or 0.0)
        scored = clock()
        charge(held.account, held.troubles, event, seen)
        charged = clock()
        reading_clock += clock() - charged
        scoring, charging = scoring + scored - began, charging + charged - scored
    micros = [1e6 * (each - reading_clock) / len(events) for each in (scoring, charging)]
    size = statistics.mean(len(encode(each.account.charges)) for each in sessions.values())
    print(f"{name}: µs an event: {micros[0]:.1f} to score, {micros[1]:.1f} to charge; {size:.0f} bytes kept")
    return list(sessions.values())


def store_copies(redis: Redis, runs: list[SessionRecord]) -> None:
    now = time.time()
    for number in range(SESSIONS):
        held = decode_session(encode(runs[number % len(runs)]))
        where, name = subject_keys(DEFAULT_TENANT, SUBJECTS[number % len(SUBJECTS)]), f"run-{number}"
        held.arrived = now - DAYS * 86_400 * number / SESSIONS
        for each in held.account.charges:
            each.first += held.arrived - held.account.latest
            each.last += held.arrived - held.account.latest
        sessions, lessons = SessionWrites(writes := Writes(), 0), LessonWrites(writes, where)
        for trouble in held.troubles.met.values():
            lessons.save(name, Encounter(trouble))
        sessions.save(where, name, held, [], alerted=False)
        sessions.finish()
        lessons.finish()
        writes.commit(redis)


def cpu_ms(redis: Redis, action: Callable[[], object]) -> float:
    def used() -> float:
        spent: Any = redis.info("cpu")
        return time.process_time() + float(spent["used_cpu_user"] + spent["used_cpu_sys"])

    times = []
    for _ in range(REPEATS):
        began = used()
        action()
        times.append(used() - began)
    return 1000 * statistics.median(times)


def read_every_session(redis: Redis) -> None:
    for subject in SUBJECTS:
        where = subject_keys(DEFAULT_TENANT, subject)
        for names in session_names(redis, where):
            read_sessions(redis, where, names)


def main() -> None:
    calc_price(Usage(), MODEL)
    runs = score("opus") + score("gemini")
    began = time.thread_time()
    for _ in range(1_000):
        calc_price(Usage(input_tokens=9_800, output_tokens=200), MODEL)
    print(f"genai_prices.calc_price alone: {1e3 * (time.thread_time() - began):.0f} µs a call")
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Settings(port=0, data=folder, embedder="fast")) as server,
        Client(server.url) as client,
        connect(server.redis_url) as redis,
    ):
        store_copies(redis, runs)
        page = client.troubles()
        size: Any = redis.memory_usage(tenant_keys(DEFAULT_TENANT).statements, 0)
        print(f"{page['spending']['sessions']:,} sessions, {page['total']:,} troubles, {size / 2**20:.1f} MB")
        actions: dict[str, Callable[[], object]] = {
            "troubles of the tenant": client.troubles,
            "troubles of the last 24 hours": lambda: client.troubles(since="24h"),
            "troubles of one subject": lambda: client.troubles(SUBJECTS[0]),
            "troubles that hold a word": lambda: client.troubles(q="pytest"),
            "the first trouble's sessions": lambda: client.trouble(page["troubles"][0]["signature"]),
            "cost of the tenant": client.cost,
            "cost of the last 24 hours": lambda: client.cost(since="24h"),
            "cost of one session": lambda: client.cost(SUBJECTS[0], session="run-0"),
            "baseline: only reading every session": lambda: read_every_session(redis),
        }
        for name, action in actions.items():
            print(f"{name:40}{cpu_ms(redis, action):8.0f} ms of CPU")


if __name__ == "__main__":
    main()
