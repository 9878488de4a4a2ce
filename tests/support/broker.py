"""Apache Kafka in KRaft mode, on loopback. `python -m tests.support.broker` runs one until interrupted."""

import argparse
import base64
import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import psutil
import trustme
from cryptography.hazmat.primitives import serialization

from tests.support.processes import Process, eventually, free_port

# On the listener that takes SASL over TLS. The first may do anything, and the second what an ACL allows.
PASSWORDS = {"admin": "admin-secret", "guest": "guest-secret"}
START_SECONDS = 400

_POM = Path(__file__).with_name("kafka-pom.xml")
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "emotrace"
_HOME = _CACHE / f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:8]}"
# Classes as the JVM holds them, saved when the first broker stops. Later ones start in half the time.
_CLASSES = _HOME / "classes.jsa"
_JAVA = ("java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
_SMALL = {
    "auto.create.topics.enable": "false",
    "background.threads": 2,
    "group.coordinator.threads": 1,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 2_000_000,
    "log.index.size.max.bytes": 100_000,
    "num.io.threads": 2,
    "num.network.threads": 1,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
}


@contextmanager
def _locked(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@cache
def class_path():
    """Fetches the jars on first use."""
    with _locked(_HOME):
        if not (_HOME / "jars").exists():
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
            fetch = ["mvn", "-B", "-q", "-f", _POM, goal, f"-DoutputDirectory={_HOME / 'fetching'}"]
            subprocess.run(fetch, check=True, stdout=sys.stderr)
            (_HOME / "fetching").rename(_HOME / "jars")
    return os.pathsep.join(sorted(map(str, (_HOME / "jars").iterdir())))


def _java(*options):
    saved = [f"-XX:SharedArchiveFile={_CLASSES}"] if _CLASSES.exists() else []
    logging = f"-Dlog4j2.configurationFile={_POM.with_name('kafka-log4j2.properties')}"
    return [*_JAVA, *saved, logging, "-cp", class_path(), *options]


def new_cluster_id():
    return base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")


def node_settings(number, ports):
    """Of a node that is both broker and controller. `ports` has those two for each node of the cluster."""
    return _SMALL | {
        "node.id": number,
        "process.roles": "broker,controller",
        "controller.quorum.voters": ",".join(f"{n}@127.0.0.1:{pair[1]}" for n, pair in enumerate(ports)),
        "controller.listener.names": "CONTROLLER",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
        "listeners": "PLAINTEXT://127.0.0.1:{},CONTROLLER://127.0.0.1:{}".format(*ports[number]),
        "offsets.topic.replication.factor": len(ports),
        "transaction.state.log.replication.factor": len(ports),
    }


class Broker(Process):
    """Starts on what `folder` holds, which it formats if it is new. Call `await_start` before using it."""

    def __init__(self, folder, settings, cluster_id=None):
        self.folder, self.settings = Path(folder), settings
        self.data, file = self.folder / "data", self.folder / "server.properties"
        self.folder.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"{k}={v}\n" for k, v in (settings | {"log.dirs": self.data}).items()))
        if not self.data.exists():
            tool = _java(
                "kafka.tools.StorageTool", "format", "-t", cluster_id or new_cluster_id(), "-c", file
            )
            done = subprocess.run(tool, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
        self._saved = _HOME / f"{uuid.uuid4().hex}.jsa"
        saving = [] if _CLASSES.exists() else [f"-XX:ArchiveClassesAtExit={self._saved}", "-Xlog:cds=off"]
        super().__init__(_java(*saving, "kafka.Kafka", file))
        self.hosts = settings["listeners"].split(",")[0].partition("://")[2]

    def await_start(self):
        self.await_output("Kafka Server started", START_SECONDS)
        return self

    def stop(self):
        status = super().stop()
        if self._saved.exists() and status != -signal.SIGKILL:
            self._saved.replace(_CLASSES)
        self._saved.unlink(missing_ok=True)
        return status


def _secured(folder, settings):
    """Adds a listener that takes SASL over TLS, and checks ACLs on it. Its authority is in `ca.pem`."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "broker.pem").write_bytes(pkcs8 + issued.cert_chain_pems[0].bytes())
    users = " ".join(f'user_{name}="{password}"' for name, password in PASSWORDS.items())
    module = "org.apache.kafka.common.security.{} required {};"
    return settings | {
        "listeners": f"{settings['listeners']},SASL_SSL://127.0.0.1:{free_port()}",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": module.format("plain.PlainLoginModule", users),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": module.format("scram.ScramLoginModule", ""),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:admin",
    }


@cache
def shared_broker():
    """One for all the processes of a test run, started on first use. It ends with the run.

    With EMOTRACE_TEST_OWNER set to a process's id, such as your shell's, it lasts as long as that process.
    """
    run = os.getppid() if "PYTEST_XDIST_WORKER" in os.environ else os.getpid()
    owner = psutil.Process(int(os.environ.get("EMOTRACE_TEST_OWNER") or run))
    folder = Path(tempfile.gettempdir()) / f"emotrace-kafka-{owner.pid}-{owner.create_time():.0f}"
    with _locked(folder):
        if not (folder / "hosts").exists():
            command = [sys.executable, "-m", __name__, "--port=0", f"--data={folder}", f"--owner={owner.pid}"]
            keeper = Process(command, os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])})
            found = keeper.await_output(
                r"Kafka is at (\S+), and with SASL over TLS at (\S+)\n", START_SECONDS
            )
            (folder / "hosts").write_text(f"{found[1]} {found[2]}")
    hosts, secure_hosts = (folder / "hosts").read_text().split()
    return SimpleNamespace(hosts=hosts, secure_hosts=secure_hosts, ca_file=str(folder / "ca.pem"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092, help="0 takes a free one")
    parser.add_argument("--data", type=Path, default=_CACHE / "kafka-data", help="where it keeps its topics")
    parser.add_argument("--owner", type=int, help="when this process ends, stop and delete the data")
    parser.add_argument("--fetch", action="store_true", help="only fetch the jars")
    options = parser.parse_args()
    class_path()
    if options.fetch:
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = options.data.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    owner = psutil.Process(options.owner)
    # A node keeps its controller's address in its data, so a fixed port gets a fixed one beside it.
    ports = (options.port, options.port + 1) if options.port else (free_port(), free_port())
    settings = _secured(folder, node_settings(0, [ports]))
    with suppress(KeyboardInterrupt), Broker(folder, settings) as broker:
        secure = settings["listeners"].rpartition("://")[2]
        print(f"Kafka is at {broker.await_start().hosts}, and with SASL over TLS at {secure}", flush=True)
        eventually(lambda: broker.popen.poll() is not None or not _alive(owner), float("inf"), pause=0.5)
        assert broker.popen.poll() is None, broker.output
        if _CLASSES.exists():
            broker.kill()
    if options.owner:
        shutil.rmtree(folder)


def _alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    main()
