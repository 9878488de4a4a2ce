"""The sessions that are in trouble, so that a repair learned later still reaches them."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, islice

from msgspec import Struct
from redis import Redis

from emotrace.schemas.stored.items import Readvise
from emotrace.scoring.fixes.catalogue import Common
from emotrace.store.keys import subject_keys
from emotrace.store.lessons import StoredLessons, revision_of
from emotrace.store.sessions import latest_open

_READVISED_AT_ONCE = 200


class Watch(Struct, gc=False):
    signatures: tuple[str, str]
    # Of the lessons when they were last looked at; -1 if they are to be looked at again.
    revision: int = -1
    advised: bool = False


class SubjectWatches:
    """By session. Whichever was looked at longest ago comes first."""

    def __init__(self) -> None:
        self.sessions: dict[str, Watch] = {}
        # By signature and `advised`.
        self._names: dict[tuple[str, bool], dict[str, None]] = defaultdict(dict)
        self.forget_common()

    def forget_common(self) -> None:
        self.common = Common()
        # The lessons' revisions when `common` was begun, so that advice from it is looked at again.
        self.common_revisions: dict[bytes, bytes] | None = None

    def put(self, name: str, watch: Watch) -> None:
        self.drop(name)
        self.sessions[name] = watch
        for signature in watch.signatures:
            self._names[signature, watch.advised][name] = None

    def drop(self, name: str) -> bool:
        """Whether it was watched."""
        if watch := self.sessions.pop(name, None):
            for key in {(signature, watch.advised) for signature in watch.signatures}:
                del self._names[key][name]
                if not self._names[key]:
                    del self._names[key]
        return watch is not None

    def meeting(self, signatures: Iterable[str], advised: bool) -> list[str]:
        groups = (self._names.get((signature, advised), ()) for signature in sorted(signatures))
        return list(dict.fromkeys(chain.from_iterable(groups)))


# By tenant and subject.
Watches = dict[tuple[str, str], SubjectWatches]


def load_watches(redis: Redis, partition: int) -> Watches:
    watches: Watches = defaultdict(SubjectWatches)
    for where, name, session in latest_open(redis, partition):
        if failure := session.troubles.standing:
            advised = any(offer.signature == failure.signature for offer in session.offers[-1:])
            watch = Watch((failure.signature, failure.ending), -1, advised)
            watches[where.tenant, where.subject].put(name, watch)
    return watches


def out_of_date(redis: Redis, watches: Watches) -> list[Readvise]:
    orders = []
    for key, watched in list(watches.items()):
        if not watched.sessions:
            del watches[key]
        elif revisions := StoredLessons(redis, subject_keys(*key)).revisions():
            stale = (
                n for n, w in watched.sessions.items() if w.revision != revision_of(revisions, w.signatures)
            )
            if names := list(islice(stale, _READVISED_AT_ONCE)):
                orders.append(Readvise(*key, names))
    return orders
