"""What passes from Faust's consumer to a stage, and the state that the two share."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn, Protocol

from msgspec import Struct
from msgspec.structs import replace

from emotrace.streams.log import Record

_Acknowledge = Callable[[], Awaitable[object]]

# Between two fetches further apart than this, a topic may be replaced and grow back with no error to show it.
_UNWATCHED_SECONDS = 1


class Handler(Protocol):
    """Called on one thread, off the event loop. Whatever it raises ends the process."""

    def resume(self, partitions: list[int]) -> dict[int, int]:
        """Take over just these partitions, and return their checkpoints."""

    def retire(self) -> None:
        """Give up all partitions after the batch in hand. This alone is called on the event loop."""

    def take(self, partition: int, bundle: "Bundle") -> None:
        """Hold it for `work`. If it is doubtful, raise unless the log still holds what was read before."""

    def work(self) -> "Worked":
        """Do one batch, if any waits."""

    def chores(self) -> None: ...


class Worked(Struct):
    busy: bool
    # How many more bytes it would hold.
    room: int
    # Of each partition, the offset before which all is committed.
    committed: dict[int, int]


class Bundle(Struct):
    """`records` are all the data that a partition holds from offset `start` to before `end`."""

    epoch: int
    start: int
    records: list[Record]
    end: int
    # Where the partition ended at the time.
    highwater: int
    # The log may have changed since the fetch before: its leader was lost, or nobody was watching.
    doubtful: bool = False

    @property
    def size(self) -> int:
        return sum(len(record.value) for record in self.records)

    def joined(self, later: "Bundle") -> "Bundle":
        """With the next of its partition. After a seek, that one alone counts."""
        if later.epoch != self.epoch:
            return later
        return replace(later, start=self.start, records=self.records + later.records)


class FetchState:
    """What the consumer and the agent share."""

    def __init__(self, handler: Handler) -> None:
        self.handler = handler
        self.positions: dict[int, int] = {}
        # Rises at each rebalance and seek. What was fetched before is fetched again, and so is ignored.
        self.epoch = 0
        # How many more of each partition's fetches are doubtful.
        self._doubts: dict[int, int] = {}
        # When each partition's last fetch was sent.
        self._fetched: dict[int, float] = {}
        self.seeking = asyncio.Lock()
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._thread = ThreadPoolExecutor(1, "stage")
        # Bundles that the handler has yet to take, and those it has yet to commit, with how to acknowledge.
        self._arrived: list[tuple[int, Bundle]] = []
        self._open: defaultdict[int, deque[tuple[int, _Acknowledge]]] = defaultdict(deque)
        self._room = 1
        self._news, self._turned = asyncio.Event(), asyncio.Event()

    async def offer(self, partition: int, bundle: Bundle, acknowledge: _Acknowledge) -> None:
        """Returns at once, unless the handler holds all that it may."""
        if bundle.epoch == self.epoch:
            self._arrived.append((partition, bundle))
            self._open[partition].append((bundle.end, acknowledge))
            self._room -= bundle.size
            self._news.set()
        while self._room <= 0:
            self._turned.clear()
            await self._turned.wait()

    async def work(self) -> NoReturn:
        """Between any two batches the handler takes all that has arrived, so that it can choose among it."""
        while True:
            await self._news.wait()
            self._news.clear()
            epoch, arrived, self._arrived = self.epoch, self._arrived, []
            worked: Worked = await self.call(self._take_and_work, arrived)
            # An idle handler may need to read on before it can do anything.
            room = worked.room - sum(bundle.size for _, bundle in self._arrived)
            self._room = room if worked.busy or self._arrived else max(room, 1)
            self._turned.set()
            if worked.busy:
                self._news.set()
            for partition, offset in worked.committed.items():
                bundles = self._open[partition]
                while epoch == self.epoch and bundles and bundles[0][0] <= offset:
                    await bundles.popleft()[1]()

    def _take_and_work(self, arrived: list[tuple[int, Bundle]]) -> Worked:
        for partition, bundle in arrived:
            self.handler.take(partition, bundle)
            bundle.records = []  # Faust keeps the bundle until it is acknowledged.
        return self.handler.work()

    def let_go(self) -> int:
        """Drop all that is fetched or in hand, so that a rebalance waits for one batch and not a backlog."""
        self.handler.retire()
        self.positions, self._arrived = {}, []
        self._open.clear()
        self.epoch += 1
        return self.epoch

    def doubt(self) -> None:
        """From any thread. Two fetches, as one may be waiting from before the cause for doubt."""
        self._doubts = dict.fromkeys(list(self.positions), 2)

    def note_fetch(self, partitions: list[int], sent: float, answered: float) -> None:
        """Before its records are passed on. A pause, a slow network or a full buffer sets fetches apart."""
        if any(answered - self._fetched.get(each, sent) > _UNWATCHED_SECONDS for each in partitions):
            self.doubt()
        self._fetched.update(dict.fromkeys(partitions, sent))

    def take_doubt(self, partition: int) -> bool:
        doubts = self._doubts
        doubts[partition] = doubts.get(partition, 0) - 1
        return doubts[partition] >= 0

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            if not self.ended.done():
                return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)
        except Exception as error:
            await self.fail(error)
        return await self.fail(None)

    async def fail(self, error: Exception | None) -> NoReturn:
        """End the app and wait for that. Faust must see no exception: it would acknowledge the message."""
        self.end(error)
        while True:
            await asyncio.sleep(3_600)

    def end(self, error: Exception | None = None) -> None:
        if self.ended.done():
            return
        if error:
            self.ended.set_exception(error)
        else:
            self.ended.set_result(None)

    async def finish_batch(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, lambda: None)
