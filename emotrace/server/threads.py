"""Keeping requests that wait for one subject from using up the threads that all requests share."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from anyio import NoEventLoopError, from_thread, to_thread


@contextmanager
def with_spare_thread() -> Iterator[None]:
    """The pool has one more thread meanwhile. It does nothing on a thread that is not the pool's."""
    with ExitStack() as stack:
        with suppress(NoEventLoopError):
            from_thread.run_sync(_resize, 1)
            stack.callback(from_thread.run_sync, _resize, -1)
        yield


def _resize(change: int) -> None:
    to_thread.current_default_thread_limiter().total_tokens += change
