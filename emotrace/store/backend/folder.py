"""The private Redis server that runs on a data folder."""

import fcntl
import hashlib
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import redis
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from emotrace.errors import EmotraceError
from emotrace.settings import Settings
from emotrace.store.backend.connection import connect
from emotrace.store.backend.rewriting import await_idle, compact, rewrite_if_restarted

logger = logging.getLogger(__name__)

_LONGEST_SOCKET_PATH = 100
_SILENT_SECONDS = 10
_ANSWER_SECONDS = 5


class FolderInUse(EmotraceError):
    pass


class DataFolder:
    """Holds the folder's lock and keeps its Redis running, until closed."""

    def __init__(self, path: str) -> None:
        self._path = Path(path).expanduser().resolve()
        try:
            self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = (self._path / "lock").open("w")
        except OSError as error:
            raise EmotraceError(
                f"cannot use {path} for data: {error.strerror}; choose another --data"
            ) from None
        self._socket = _socket_path(self._path)
        self.url = _url(self._socket)
        self._process: subprocess.Popen[bytes] | None = None
        self._probe = Redis(
            unix_socket_path=str(self._socket), retry=Retry(NoBackoff(), 0), socket_timeout=_ANSWER_SECONDS
        )
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._ensure_running()
        except BlockingIOError:
            self._lock.close()
            raise FolderInUse(
                f"another emotrace has {path} open; stop it, or choose another --data"
            ) from None
        except BaseException:
            self._lock.close()
            raise
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="redis-watcher", daemon=True)
        self._watcher.start()

    def close(self) -> None:
        self._closing.set()
        self._watcher.join()
        try:
            with suppress(redis.ResponseError):
                compact(self._probe)
            self._probe.shutdown(nosave=True)
        except redis.RedisError:
            # Each write is on disk already, and a paused Redis would obey no other signal.
            if self._process:
                self._process.kill()
        if self._process:
            self._process.wait()
        self._lock.close()

    def _watch(self) -> None:
        while not self._closing.wait(0.5):
            try:
                self._ensure_running()
            except EmotraceError as error:
                logger.error("%s", error)
                self._closing.wait(5)

    def _answers(self) -> bool:
        try:
            return bool(self._probe.ping())
        except redis.ConnectionError as error:
            return isinstance(error, redis.BusyLoadingError)
        except redis.RedisError:
            return True

    def _ensure_running(self) -> None:
        """Adopts a server that a crash left, even one that does not listen yet. Two would ruin the file."""
        if self._process and self._process.poll() is None:
            return
        deadline = time.monotonic() + _SILENT_SECONDS
        with (self._path / "redis.lock").open("w") as lock:
            while not self._answers():
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    self._start(lock.fileno())
                    return
                if time.monotonic() > deadline:
                    raise EmotraceError(
                        f"a Redis still has {self._path} open, but does not answer at {self._socket}; "
                        f"stop the process whose id is in {self._path / 'redis.pid'}"
                    )
                time.sleep(0.05)

    def _start(self, lock: int) -> None:
        """Redis inherits the lock, and so holds it for as long as it lives."""
        crashed = (self._path / "redis.pid").exists()
        options = {
            "port": "0",
            "unixsocket": str(self._socket),
            "unixsocketperm": "600",
            "dir": str(self._path),
            "logfile": "redis.log",
            "pidfile": str(self._path / "redis.pid"),
            "loglevel": "warning",
            "save": "",
            "appendonly": "yes",
            # The log lives here, so an event is on disk before it is accepted.
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
        }
        command = [_program(), *(part for name, value in options.items() for part in (f"--{name}", value))]
        # In a session of its own, so that Ctrl-C leaves it up while the stages drain.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            umask=0o077,
            pass_fds=[lock],
        )
        while not self._answers():
            if self._process.poll() is not None:
                raise EmotraceError(f"{command[0]} stopped at once; {self._path / 'redis.log'} says why")
            time.sleep(0.01)
        if crashed:
            with suppress(redis.RedisError):
                await_idle(self._probe)
                rewrite_if_restarted(self._probe)
                await_idle(self._probe)


@contextmanager
def visit(settings: Settings, *, create: bool = False, alone: bool = False) -> Iterator[Redis]:
    """The store, for a short command: at its URL, in a server's open folder, or started for the purpose."""
    folder = Path(settings.data).expanduser().resolve()
    with ExitStack() as stack:
        url = settings.redis
        if not url and not create and not folder.is_dir():
            raise EmotraceError(f"there is no store in {settings.data}; give its --data DIR or --redis URL")
        try:
            url = url or stack.enter_context(closing(DataFolder(settings.data))).url
        except FolderInUse:
            if alone:
                raise
            url = _url(_socket_path(folder))
        yield stack.enter_context(connect(url))


def _url(socket: Path) -> str:
    return f"unix://{quote(str(socket))}"


def _program() -> str:
    beside_python = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])
    for name in ("redis-server", "valkey-server"):
        if found := shutil.which(name, path=beside_python):
            return found
    raise EmotraceError(
        "neither redis-server nor valkey-server is on PATH; install one (apt install redis-server, "
        "brew install redis, or conda install -c conda-forge redis-server), or pass --redis URL"
    )


def _socket_path(folder: Path) -> Path:
    path = folder / "redis.sock"
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        return path
    # The kernel takes no longer path, so reach the socket through a short private folder.
    base = tempfile.gettempdir()
    private = Path(base if len(base) < 50 else "/tmp", f"emotrace-{os.getuid()}")
    private.mkdir(mode=0o700, exist_ok=True)
    status = private.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise EmotraceError(f"{private} is open to other users; remove it, or choose a shorter --data")
    return private / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:24]}.sock"
