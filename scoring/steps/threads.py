"""Keep each sub-agent's steps apart, so that several that make the same call are no loop."""

from zlib import crc32

from emotrace.schemas.stored.tracker import WINDOW, Thread, Tracker

_MOST_THREADS = 32
# The main agent usually waits for its sub-agents, so a few steps of its own show that one has ended.
_ENDED_BY_MAIN = 3


def thread_key(name: str) -> int:
    return crc32(name.encode()) or 1


def enter_thread(tracker: Tracker, key: int) -> Thread:
    """The thread's state. A new one takes the place of the one that has been quiet longest."""
    threads = tracker.threads
    if key not in threads:
        if len(threads) >= _MOST_THREADS:
            del threads[min(threads, key=lambda other: threads[other].position)]
        threads[key] = Thread()
    threads[key].position = tracker.events
    return threads[key]


def stuck_thread_has_ended(tracker: Tracker, key: int) -> bool:
    """Whether the stuck sub-agent has gone quiet while thread `key` works on."""
    if not tracker.stuck_thread:
        return False
    stuck = tracker.threads.get(tracker.stuck_thread)
    quiet = WINDOW + len(tracker.threads) if key else _ENDED_BY_MAIN
    return stuck is None or tracker.events - stuck.position > quiet
