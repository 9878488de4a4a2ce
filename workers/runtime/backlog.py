"""What a runner has read of its partition and not yet done, and which of it may go next.

Each subject has a queue of live work and one of bulk work. Live work goes in the second if something that
it must follow is there.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import groupby, takewhile
from operator import attrgetter

from msgspec import Struct, field

from emotrace.schemas.stored.items import Erase, Tick
from emotrace.schemas.stored.runtime import Waiting
from emotrace.store.backend.waiting import Lane
from emotrace.store.keys import digest
from emotrace.streams.topics import Topic
from emotrace.workers.runtime.entries import Received
from emotrace.workers.runtime.lanes import EVERY_SESSION, place_of
from emotrace.workers.runtime.stage import Entry, Refused, Stage
from emotrace.workers.runtime.turns import Rotation

# Of one batch.
_BATCH_BYTES = 1024 * 1024

_owner = attrgetter("item.tenant", "item.subject")
_session = attrgetter("item.session")


class _Piece(Struct, gc=False):
    """Entries of one record and one subject, of which the first `done` are done."""

    record: Received
    entries: list[Entry]
    tenant: str
    subject: str
    sessions: list[str]
    done: int = 0
    bulk: bool = False
    finished: bool = False
    # The offset of a `Tick` that must come first.
    follows: int = -1
    # Its tenant's, its subject's, and its sessions'.
    lanes: list[Lane] = field(default_factory=list)

    @property
    def position(self) -> tuple[int, int]:
        """Of its next entry, or just past its last."""
        last = min(self.done, len(self.entries) - 1)
        return self.record.offset, self.entries[last].index + self.done - last


class Backlog:
    def __init__(self, kind: type[Stage], topic: Topic, stored: dict[str, Waiting]) -> None:
        """`stored` is what the last commit said of the lanes."""
        self._topic, self._alone, self._batch_size = topic, {Refused, Tick, *kind.alone}, kind.batch_size
        # From the first that has an entry waiting.
        self.records: deque[Received] = deque()
        self.count = self.size = 0
        self._queues = {bulk: Rotation(lambda: Rotation[deque[_Piece]](deque)) for bulk in (False, True)}
        self._ticks: deque[_Piece] = deque()
        self._lanes: defaultdict[Lane, deque[_Piece]] = defaultdict(deque)
        self._counts: defaultdict[Lane, int] = defaultdict(int)
        self._resumed, self._stored = stored, set(stored)
        self._changed: set[Lane] = set()
        # The pieces of the batch in hand, and those that are done but not yet committed.
        self._chosen: deque[_Piece] = deque()
        self._emptied: list[_Piece] = []
        self._released: list[Received] = []

    def waited(self, entry: Entry) -> bool:
        """Whether the last commit before this was made had read it and left it waiting."""
        tenant, subject, sessions = place_of(self._topic, entry.item)
        lane = self._resumed.get(digest(tenant, subject, sessions[0]))
        return lane is not None and (entry.offset, entry.index) >= (lane.offset, lane.entry)

    def add(self, record: Received, entries: list[Entry]) -> None:
        """`entries` are those of the record that wait."""
        self.records.append(record)
        record.waiting = len(entries)
        self.count += len(entries)
        self.size += record.size
        if not entries:
            self._released.append(record)
        for piece in self._split(record, entries):
            item = piece.entries[0].item
            if type(item) is Tick:
                self._ticks.append(piece)
            else:
                # Or a replay in the other order could draft an episode for a session that is erased.
                piece.follows = self._ticks[-1].record.offset if type(item) is Erase and self._ticks else -1
                piece.bulk = record.bulk or piece.follows >= 0 or self._follows_bulk(piece)
                self._queues[piece.bulk].join(piece.tenant).join(piece.subject).append(piece)
            owner = piece.tenant, piece.subject
            piece.lanes = lanes = [owner[:1], owner, *[(*owner, name) for name in piece.sessions]]
            self._changed.update(lanes)
            for lane in lanes:
                self._lanes[lane].append(piece)
            for lane in lanes[:2]:
                self._counts[lane] += len(piece.entries)

    def has_newcomer(self, bulk: bool) -> bool:
        return any(subjects.newcomers for subjects in self._queues[bulk])

    def choose(self, bulk: bool, most_entries: int) -> list[Entry]:
        """The next batch. Any first part of it may be done by itself."""
        self._chosen.clear()
        batch: list[Entry] = []
        room, size = float(_BATCH_BYTES), min(self._batch_size, most_entries)
        for piece in self._in_turn(bulk):
            alone = type(piece.entries[0].item) in self._alone
            if alone and batch:
                break
            each = piece.record.size / len(piece.record.entries)
            most = min(size - len(batch), int(room / each) + 1)
            taken = piece.entries[piece.done : piece.done + most]
            batch += taken
            room -= each * len(taken)
            self._chosen.append(piece)
            if alone or room <= 0 or len(taken) == most:
                break
        return batch

    def finish(self, count: int) -> None:
        """The next `count` entries of the batch are done. With none, the first has still had its turn."""
        self.count -= count
        served: defaultdict[tuple[bool, str], dict[str, None]] = defaultdict(dict)
        while True:
            piece = self._chosen[0]
            count -= self._advance(piece, count)
            if queue := self._queue(piece, piece.bulk):
                served[piece.bulk, piece.tenant][piece.subject] = None
            if piece.done == len(piece.entries):
                self._emptied.append(self._chosen.popleft())
                (queue or self._ticks).popleft()
            if not count:
                break
        for (bulk, tenant), subjects in served.items():
            for subject in subjects:
                self._queues[bulk].join(tenant).send_back(subject)
            self._queues[bulk].send_back(tenant)

    def settle(self) -> list[Received]:
        """Take what is done out of its lanes. Returns the records before which nothing waits."""
        for piece in self._emptied:
            piece.finished = True
            self._released.append(piece.record)
            self._changed.update(piece.lanes)
            for lane in piece.lanes:
                pieces = self._lanes[lane]
                while pieces and pieces[0].finished:
                    pieces.popleft()
                if not pieces:
                    del self._lanes[lane]
                    self._counts.pop(lane, None)
        self._emptied.clear()
        return list(takewhile(lambda record: not record.waiting, self.records))

    def changes(self) -> dict[str, Waiting | None]:
        """The lanes to store or delete, by digest."""
        changes: dict[str, Waiting | None] = dict.fromkeys(self._resumed)
        for lane in self._changed if self._lanes or self._stored else ():
            name, pieces = digest(*lane), self._lanes.get(lane)
            if pieces:
                changes[name] = Waiting(*pieces[0].position, self._counts.get(lane, 0))
                self._stored.add(name)
            elif name in self._stored:
                changes[name] = None
        self._stored.difference_update(name for name, value in changes.items() if value is None)
        self._resumed, self._changed = {}, set()
        return changes

    def release(self, passed: int) -> None:
        """After the commit, free the records that are done. The first `passed` go altogether."""
        for record in self._released:
            if not record.waiting:
                self.size -= record.size
                record.entries, record.size = [], 0
        self._released.clear()
        for _ in range(passed):
            self.records.popleft()

    def _split(self, record: Received, entries: list[Entry]) -> Iterator[_Piece]:
        if record.bulk and record.only_events:
            # The commonest by far, so it has no step in Python for each event.
            groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
            for owner, run in groupby(entries, _owner):
                groups[owner] += run
            for (tenant, subject), group in groups.items():
                yield _Piece(record, group, tenant, subject, list(set(map(_session, group))))
            return
        latest: dict[tuple[str, str], _Piece] = {}
        pieces = []
        for entry in entries:
            tenant, subject, sessions = place_of(self._topic, entry.item)
            piece, alone = latest.pop((tenant, subject), None), type(entry.item) in self._alone
            if alone or piece is None or not (record.bulk or sessions[0] == piece.sessions[0]):
                pieces.append(piece := _Piece(record, [], tenant, subject, []))
            piece.entries.append(entry)
            piece.sessions += sessions
            if not alone:
                latest[tenant, subject] = piece
        for piece in pieces:
            piece.sessions = list(set(piece.sessions))
            yield piece

    def _follows_bulk(self, piece: _Piece) -> bool:
        if not self._queue(piece, bulk=True):
            return False
        lanes = (self._lanes.get((piece.tenant, piece.subject, s)) for s in (*piece.sessions, EVERY_SESSION))
        return EVERY_SESSION in piece.sessions or any(pieces and pieces[-1].bulk for pieces in lanes)

    def _queue(self, piece: _Piece, bulk: bool) -> deque[_Piece] | None:
        subjects = self._queues[bulk].get(piece.tenant)
        return subjects.get(piece.subject) if subjects else None

    def _in_turn(self, bulk: bool) -> Iterator[_Piece]:
        tick = self._ticks[0] if self._ticks else None
        if tick and not bulk and self._is_first(tick):
            yield tick
        for subjects in self._queues[bulk]:
            for pieces in subjects:
                yield from takewhile(self._may_go(pieces[0], tick), pieces)

    def _is_first(self, tick: _Piece) -> bool:
        """A session is idle only if none of its events wait."""
        return next(record for record in self.records if record.waiting) is tick.record

    def _may_go(self, first: _Piece, tick: _Piece | None) -> Callable[[_Piece], bool]:
        """Bulk work does not pass its subject's live work, and only a backlog lets any pass a `Tick`."""
        live = self._queue(first, bulk=False) if first.bulk else None
        limits = [live[0].position] if live else []
        if tick and self.count <= self._batch_size:
            limits.append(tick.position)
        limit, ticked = min(limits, default=None), tick.record.offset if tick else None
        return lambda piece: (
            (not limit or piece.position < limit) and (ticked is None or piece.follows < ticked)
        )

    def _advance(self, piece: _Piece, most: int) -> int:
        done = piece.entries[piece.done : piece.done + most]
        piece.done += len(done)
        piece.record.waiting -= len(done)
        tenant, subject = piece.tenant, piece.subject
        self._counts[tenant,] -= len(done)
        self._counts[tenant, subject] -= len(done)
        if piece.done == len(piece.entries):
            self._changed.update(piece.lanes)
        else:
            sessions = {place_of(self._topic, entry.item)[2][0] for entry in done}
            self._changed.update([*piece.lanes[:2], *[(tenant, subject, name) for name in sessions]])
        return len(done)
