"""Real processes for tests and benchmarks, all on loopback."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import redis

from emotrace.store.backend.connection import connect

EMOTRACE = [sys.executable, "-m", "emotrace"]
# These machines' speed varies a great deal; a wait that succeeds ends at once.
PATIENCE = 120


def eventually(check, seconds=None, pause=0.05):
    """The first true value of `check()`."""
    seconds = seconds or PATIENCE
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"{check} was still {value!r} after {seconds} s"
        time.sleep(pause)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def environment(**settings):
    """This process's, with no emotrace settings but the given ones."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("EMOTRACE_")}
    return kept | {f"EMOTRACE_{name.upper()}": str(value) for name, value in settings.items()}


def emotrace(*arguments, stdin=None, **settings):
    """Run a command to its end."""
    command = [*EMOTRACE, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=environment(**settings), timeout=300
    )


class Process:
    """A command in a process group of its own, with its output kept."""

    def __init__(self, command, env=None):
        self._log = tempfile.NamedTemporaryFile(prefix="emotrace-test-")  # noqa: SIM115
        self.popen = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            env=env,
            start_new_session=True,
        )

    @property
    def output(self):
        return Path(self._log.name).read_text(errors="replace")

    def await_output(self, pattern, seconds=None):
        def match():
            exited = self.popen.poll() is not None
            found = re.search(pattern, self.output)
            assert found or not exited, f"{self.popen.args} exited:\n{self.output}"
            return found

        return eventually(match, seconds)

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.popen.wait()

    def stop(self):
        """SIGTERM. Returns the exit status."""
        if self.popen.poll() is None:
            self.signal(signal.SIGCONT)
            self.popen.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.popen.wait(60)
            if self.popen.returncode is None:
                self.kill()
        self.popen.stdin.close()
        return self.popen.returncode

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()


class RedisServer(Process):
    def __init__(self, folder, *options, port=None, config=None):
        self.folder, self.port = Path(folder), port or free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.folder.mkdir(parents=True, exist_ok=True)
        place = ["--bind", "127.0.0.1", "--port", self.port, "--dir", folder]
        super().__init__(["redis-server", *([config] if config else ["--save", ""]), *place, *options])
        self.await_output("Ready to accept|Sentinel ID")
        self.client = redis.Redis(port=self.port, host="127.0.0.1", protocol=2)


class Server(Process):
    """`emotrace serve` with these settings."""

    def __init__(self, command=(*EMOTRACE, "serve"), variables=None, **settings):
        super().__init__(command, environment(**{"port": 0} | settings) | (variables or {}))
        self.url = self.await_output(r"emotrace is at (\S+)\n")[1]
        self.redis_url = settings.get("redis") or self.await_output(r"Its Redis is at (\S+)\n")[1]
        self.redis = connect(self.redis_url) if "sentinel" not in self.redis_url else None
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE + 30)


class Worker(Process):
    """`emotrace worker` with these settings."""

    def __init__(self, *stages, command=(*EMOTRACE, "worker"), variables=None, **settings):
        super().__init__([*command, *stages], environment(**settings) | (variables or {}))

    @property
    def url(self):
        return self.await_output(r"probes at (\S+)\n")[1]
