"""Run the detector over any number of events in bounded memory, however their sessions are interleaved."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing

from cachetools import LRUCache
from msgspec import Struct, field, msgpack

from emotrace.offline.histories import Histories
from emotrace.offline.reading import scratch_database
from emotrace.schemas.events import Event
from emotrace.schemas.states import Step
from emotrace.schemas.stored.accounts import Account
from emotrace.schemas.stored.tracker import Tracker
from emotrace.schemas.stored.troubles import Troubles
from emotrace.scoring.costs.accounts import charge
from emotrace.scoring.episode import Rules, step_of
from emotrace.scoring.fixes.troubles import follow

_SESSIONS_IN_MEMORY = 10_000
_STEPS_IN_MEMORY = 20_000


class AnalysedSession(Struct):
    # In order of first appearance.
    number: int
    tenant: str
    subject: str
    name: str
    # The file that it came from, where its format gave it no name.
    file: str
    tracker: Tracker = field(default_factory=Tracker)
    # Tool calls and agent messages; and those of them that began and ended under a `stuck` alert.
    steps: int = 0
    wasted: int = 0
    troubles: Troubles = field(default_factory=Troubles)
    account: Account = field(default_factory=Account)


_SESSION = msgpack.Decoder(AnalysedSession)
_STEPS = msgpack.Decoder(list[Step])


def analyse(
    events: Iterable[Event], rules: Rules, excerpt: int = 0
) -> Iterator[tuple[AnalysedSession, list[Step]]]:
    """Each session with a `Step` for each of its events, once all events are read.

    A step keeps `excerpt` characters of its text and of its output.
    """
    with closing(scratch_database()) as database:
        cache, histories = _SessionCache(database), Histories()
        for event in events:
            session = cache.session_of(event)
            was_stuck = session.tracker.stuck
            seen = histories.observe(session.tracker, event, rules)
            if not seen.never_ran:
                follow(session.troubles, event, seen.failed, session.tracker.stuck, event.time or 0.0)
            charge(session.account, session.troubles, event, seen)
            if event.kind in ("tool", "agent"):
                session.steps += 1
                session.wasted += was_stuck and session.tracker.stuck
            cache.add_step(session, step_of(event, seen, excerpt))
        yield from cache.everything()


class _SessionCache:
    """Holds the sessions and steps most lately touched, and spills the rest to a database."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._sessions: LRUCache[tuple[str, str, str], AnalysedSession] = LRUCache(_SESSIONS_IN_MEMORY)
        self._steps: defaultdict[int, list[Step]] = defaultdict(list)
        self._session_count = self._step_count = 0
        database.executescript(
            """CREATE TABLE sessions (number INTEGER PRIMARY KEY, key BLOB UNIQUE, session BLOB);
            CREATE TABLE steps (number INTEGER, steps BLOB);
            CREATE INDEX steps_of_session ON steps (number);"""
        )

    def session_of(self, event: Event) -> AnalysedSession:
        key = event.tenant, event.subject, event.session
        if session := self._sessions.get(key):
            return session
        query = "SELECT session FROM sessions WHERE key = ?"
        if row := self._database.execute(query, (msgpack.encode(key),)).fetchone():
            session = _SESSION.decode(row[0])
        else:
            self._session_count += 1
            session = AnalysedSession(self._session_count, *key, str((event.metadata or {}).get("file", "")))
        if len(self._sessions) == _SESSIONS_IN_MEMORY:
            self._spill_session()
        self._sessions[key] = session
        return session

    def add_step(self, session: AnalysedSession, step: Step) -> None:
        self._steps[session.number].append(step)
        self._step_count += 1
        if self._step_count % _STEPS_IN_MEMORY == 0:
            self._spill_steps()

    def everything(self) -> Iterator[tuple[AnalysedSession, list[Step]]]:
        self._spill_steps()
        while self._sessions:
            self._spill_session()
        query = "SELECT steps FROM steps WHERE number = ? ORDER BY rowid"
        for number, data in self._database.execute("SELECT number, session FROM sessions ORDER BY number"):
            chunks = self._database.execute(query, (number,))
            yield _SESSION.decode(data), [step for (chunk,) in chunks for step in _STEPS.decode(chunk)]

    def _spill_session(self) -> None:
        key, session = self._sessions.popitem()
        row = session.number, msgpack.encode(key), msgpack.encode(session)
        self._database.execute("REPLACE INTO sessions VALUES (?, ?, ?)", row)

    def _spill_steps(self) -> None:
        rows = ((number, msgpack.encode(steps)) for number, steps in self._steps.items())
        self._database.executemany("INSERT INTO steps VALUES (?, ?)", rows)
        self._steps.clear()
