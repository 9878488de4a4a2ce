"""A commit on a Redis Cluster, where no script can span the slots that a batch writes to.

1. The whole commit is entered in a journal beside the checkpoints, under its writer's next number.
2. It is copied to another shard. From here on it will happen, whoever has to finish it.
3. Each slot takes its piece once, and only on top of the same writer's piece before it.
4. The checkpoint moves, last.

After a crash, or a failover in which a shard lost writes, any process applies what is missing from the
journal. Nothing is computed again, so it does not matter how a replay would have cut its batches.
"""

import secrets
import threading
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import msgspec
from msgspec import Struct

from emotrace.errors import EmotraceError, Unavailable
from emotrace.schemas.stored.runtime import JournalHeader
from emotrace.store import keys
from emotrace.store.backend import copies, pieces
from emotrace.store.backend.cluster import Cluster, Epoch
from emotrace.store.backend.copies import HOME, Commit, Copy
from emotrace.store.backend.pieces import Guard, Piece
from emotrace.store.backend.slots import SLOT_KEYS, Command

# The writer that appends to the embedded log. It has no checkpoint.
_LOG = "log"
_TRIES = 20

_decode_body = msgspec.msgpack.Decoder(dict[int, Piece]).decode


class LostWrites(EmotraceError):
    def __init__(self, node: str, field: str) -> None:
        super().__init__(
            f"the cluster has lost writes of {field} that its journal no longer holds (seen at {node}), "
            "so its shards disagree. Bring the lost data back, or stop emotrace and accept the loss with "
            "`emotrace doctor --skip-gaps`"
        )
        self.field = field


class _Writer(Struct):
    """A writer's last number, and the last of them that went to each slot."""

    number: int
    slots: dict[int, int]


class Journal:
    """One process's view of it. Methods take the client, so that this does not keep it alive."""

    def __init__(self) -> None:
        self._writers: dict[str, _Writer] = {}
        self._whole: Epoch | None = None
        self._recovering, self._appending = threading.Lock(), threading.Lock()

    def make_whole(self, cluster: Cluster) -> Epoch:
        """Make again what a shard may have lost. What is read is sound for as long as the result holds."""
        if (epoch := cluster.epoch) == self._whole:
            return epoch
        with self._recovering:
            while (epoch := cluster.epoch) != self._whole:
                _recover(cluster)
                self._writers, self._whole = {}, epoch
            return epoch

    def catch_up(self, cluster: Cluster, field: str) -> None:
        """Finish a commit that this writer has begun, here or in another process."""
        number = copies.last_number(cluster, field)
        self.make_whole(cluster)
        if number != self._writers.get(field, _Writer(0, {})).number:
            own = [commit.header for commit in _recover(cluster) if commit.header.field == field]
            slots = {slot: header.number for header in own for slot in header.slots}
            self._writers[field] = _Writer(own[-1].number if own else 0, slots)

    def commit(
        self,
        cluster: Cluster,
        commands: Sequence[Command],
        guards: Sequence[Guard],
        field: str,
        expected: bytes,
        checkpoint: bytes,
    ) -> bool:
        """False if the checkpoint or a guard has moved."""
        self.make_whole(cluster)
        if field not in self._writers:
            self.catch_up(cluster, field)
        if guards and not pieces.guards_hold(cluster, guards):
            return False
        moving = [("HSET", keys.CHECKPOINTS, field, checkpoint)] if checkpoint else []
        parts = {HOME: (pieces.pack([]), pieces.pack([]))} | pieces.split([*commands, *moving], guards)
        writer, body = self._writers.setdefault(field, _Writer(0, {})), msgspec.msgpack.encode(parts)
        before = {slot: writer.slots.get(slot, 0) for slot in parts}
        header = JournalHeader(field, writer.number + 1, secrets.token_hex(4), before, len(body))
        commit, mirror = copies.claim(cluster, header, body, expected), copies.mirror(cluster)
        if not commit:
            self._writers.pop(field, None)
            return False
        if mirror is not None and not copies.copy_to(cluster, mirror, commit, body):
            self._whole = None
            return False
        if not _apply(cluster, header, parts):
            _recover(cluster)
        writer.number = header.number
        writer.slots.update(dict.fromkeys(parts, header.number))
        return True

    def append(self, cluster: Cluster, commands: Sequence[Command]) -> None:
        """Add to the embedded log, which must not lose records that a checkpoint has passed."""
        with self._appending:
            for _ in range(_TRIES):
                if self.commit(cluster, commands, (), _LOG, b"", b""):
                    return
        raise Unavailable("other processes keep writing to this embedded log; run one server, or use Kafka")


_JOURNALS = WeakKeyDictionary[Cluster, Journal]()


def journal_of(cluster: Cluster) -> Journal:
    return _JOURNALS.get(cluster) or _JOURNALS.setdefault(cluster, Journal())


def accept_loss(cluster: Cluster) -> None:
    """Take the shards as they are now. No writer may be at work."""
    for key in list(cluster.scan_iter(f"{SLOT_KEYS}*", count=5_000)):
        cluster.unlink(key)


def _apply(cluster: Cluster, header: JournalHeader, parts: dict[int, Piece]) -> bool:
    """False if a slot lacks an earlier commit, or is further on than this one."""
    mark = _mark(header)
    # HOME goes last: its piece moves the checkpoint, and its mark says that the commit is whole.
    for slots in (parts.keys() - {HOME}, parts.keys() & {HOME}):
        arguments = {slot: (header.field, header.slots[slot], mark, *parts[slot]) for slot in slots}
        if any(found != mark for found in pieces.run_pieces(cluster, header.field, arguments).values()):
            return False
    return True


def _recover(cluster: Cluster) -> list[Commit]:
    """Bring both copies and every slot up to the journal's end. Safe beside writers, and beside itself."""
    for _ in range(_TRIES):
        found = copies.read_copies(cluster)
        commits = copies.in_order(found)
        if _copy_missing(cluster, found, commits) and _apply_missing(cluster, found, commits):
            return commits
    raise Unavailable("the cluster keeps changing while its journal is applied; try again")


def _copy_missing(cluster: Cluster, found: dict[int, Copy], commits: list[Commit]) -> bool:
    mirror = copies.mirror(cluster)
    for commit in commits:
        for slot in (HOME,) if mirror is None else (mirror, HOME):
            copy, header = found[slot], commit.header
            lacks = header.number > copy.numbers.get(header.field, 0)
            if not lacks and copy.commits.get(commit.id, commit) == commit:
                continue
            if not copies.copy_to(cluster, slot, commit, copies.read_body(cluster, found, commit)):
                return False
    return True


def _apply_missing(cluster: Cluster, found: dict[int, Copy], commits: list[Commit]) -> bool:
    epoch = cluster.epoch
    marks = read_marks(cluster, {slot for commit in commits for slot in commit.header.slots})
    last = {commit.header.field: commit.header.number for commit in commits}
    for commit in commits:
        header = commit.header
        held = {slot: marks[slot].get(header.field, b"0") for slot in header.slots}
        if behind := [slot for slot, mark in held.items() if number_of(mark) < header.number]:
            if body := copies.read_body(cluster, found, commit):
                parts = _decode_body(body)
                _apply(cluster, header, {slot: parts[slot] for slot in behind})
            held |= {
                slot: own.get(header.field, b"0") for slot, own in read_marks(cluster, set(behind)).items()
            }
        for slot, mark in held.items():
            number = number_of(mark)
            ahead = number > last[header.field] and number > copies.last_number(cluster, header.field)
            if ahead or (number <= header.number and mark != _mark(header)):
                if cluster.epoch != epoch:
                    return False
                raise LostWrites(cluster.primary_of(slot).name, header.field)
    return True


def read_marks(cluster: Cluster, slots: set[int]) -> dict[int, dict[str, bytes]]:
    with cluster.pipeline() as pipeline:
        for slot in slots:
            pipeline.hgetall(pieces.applied_key(slot))
        answers = zip(slots, pipeline.execute(), strict=True)
    return {slot: {field.decode(): mark for field, mark in own.items()} for slot, own in answers}


def number_of(mark: bytes) -> int:
    return int(mark.partition(b" ")[0])


def _mark(header: JournalHeader) -> bytes:
    return f"{header.number} {header.token}".encode()
