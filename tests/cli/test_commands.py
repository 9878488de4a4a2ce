import gzip
import json
import subprocess
import sys
from importlib.metadata import version

import pytest

from emotrace import Client, EmotraceError
from emotrace.store.backend.connection import connect
from tests.support.processes import RedisServer, emotrace, free_port
from tests.support.runs import note, rescued_run, session
from tests.support.tenants import Tenant


def assert_way_out(run, *words):
    assert run.returncode == 1, run.stderr
    assert "Traceback" not in run.stderr
    assert [word for word in words if word not in run.stderr] == [], run.stderr


def test_ingest_recall_export_import_and_forget(tenant, tmp_path):
    events = rescued_run() + session("diary", note("Clear \x1b[2J the screen"))
    lines = [json.dumps(event) for event in events]
    (tmp_path / "runs.jsonl").write_text(
        "\n".join([lines[0], '{"subject": "agent", "kind": "note"}', *lines[1:]])
    )
    at = {"url": tenant.server.url, "key": tenant.key}
    ingested = emotrace("ingest", tmp_path / "runs.jsonl", "--json", **at)
    assert_way_out(ingested, "runs.jsonl line 2", '"session" is missing')
    assert json.loads(ingested.stdout)["accepted"] == len(events)
    assert (
        "Clear \\x1b[2J the screen" in emotrace("recall", "agent", "clear the screen", "-k", "1", **at).stdout
    )
    assert emotrace("export", tmp_path / "backup.gz", **at).returncode == 0
    assert gzip.decompress((tmp_path / "backup.gz").read_bytes()) == tenant.http.get("/v1/export").content
    assert emotrace("forget", "agent", **at).stdout == "erased\n"
    assert tenant.memories("agent")["memories"] == []
    with Tenant(tenant.server) as other:
        assert emotrace("import", tmp_path / "backup.gz", **at | {"key": other.key}).returncode == 0
        assert other.episode("agent", "rescued")["outcome"] == "success"


def test_a_key_made_before_the_first_start_or_beside_a_running_server_works(start, tmp_path):
    create = ("keys", "create", "--tenant", "acme", "--role", "read", "--data", tmp_path / "data")
    assert_way_out(emotrace(*create), "there is no store", "--new")
    assert not (tmp_path / "data").exists()
    before = emotrace(*create, "--new").stdout
    with start() as server:
        for printed in (before, emotrace(*create).stdout):
            assert len(printed.split()) == 1
            assert Client(server.url, printed.strip()).memories("agent")["memories"] == []
        with pytest.raises(EmotraceError, match="401"):
            Client(server.url).memories("agent")


def test_the_version_is_the_installed_one():
    assert emotrace("--version").stdout == f"emotrace {version('emotrace')}\n"


def test_two_servers_cannot_share_a_folder_or_a_port(start, tmp_path):
    with start() as server:
        assert_way_out(
            emotrace("serve", "--data", tmp_path / "data", "--port", 0), "another emotrace", "--data"
        )
        port = server.url.rpartition(":")[2]
        assert_way_out(emotrace("serve", "--data", tmp_path / "other", "--port", port), port, "--port")
        assert Client(server.url).ready()["ready"]


def test_a_missing_redis_is_explained_without_its_password(start, monkeypatch):
    with pytest.raises(EmotraceError, match="cannot reach Redis") as error:
        start(redis=f"redis://app:hunter2@127.0.0.1:{free_port()}").__enter__()
    assert "hunter2" not in str(error.value)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(EmotraceError, match="apt install redis-server"), start():
        pass


def test_without_keys_the_server_will_not_listen_beyond_loopback(start):
    with pytest.raises(EmotraceError, match="emotrace keys create"), start(host="0.0.0.0"):
        pass


def test_a_store_of_a_later_format_is_refused(start):
    with start() as server:
        connect(server.redis_url).hset("emotrace:meta", "format", 2)
    with pytest.raises(EmotraceError, match=r"format version 2.*upgrade"), start():
        pass


def test_a_bad_setting_is_named():
    assert_way_out(emotrace("serve", idle_seconds="soon"), "EMOTRACE_IDLE_SECONDS", "soon")


def test_doctor_finds_settings_that_lose_data(tmp_path, embedded):
    assert emotrace("doctor", "--redis", embedded.redis_url).returncode == 0
    with RedisServer(tmp_path, "--maxmemory-policy", "allkeys-lru") as redis:
        run = emotrace("doctor", "--redis", redis.url, "--json")
    failed = [check["check"] for check in json.loads(run.stdout)["checks"] if check["status"] == "failed"]
    assert (run.returncode, failed) == (1, ["eviction", "persistence"])
    assert "no server has used this store" in run.stdout


def test_redis_acl_and_tls_are_settings(start, tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run(
        [*request, "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"],
        check=True,
        capture_output=True,
    )
    options = [
        "--tls-port",
        port,
        "--tls-cert-file",
        certificate,
        "--tls-key-file",
        key,
        "--tls-auth-clients",
        "no",
    ]
    options += [
        "--user",
        "default",
        "off",
        "--user",
        "app",
        "on",
        ">hunter2",
        "~emotrace:*",
        "+@all",
        "-@admin",
    ]
    with RedisServer(tmp_path, *options):
        url = f"rediss://app:hunter2@127.0.0.1:{port}?ssl_ca_certs={certificate}"
        with start(redis=url) as server, Client(server.url) as client:
            client.send(rescued_run(), wait=True)
            assert client.recall("agent", "overdue invoices")["hits"]
        with (
            pytest.raises(EmotraceError, match="refused the credentials"),
            start(redis=url.replace("hunter2", "x")),
        ):
            pass


def test_help_and_the_client_load_no_heavy_library():
    program = (
        "import sys, emotrace; from emotrace.cli import build_app; emotrace.Client; build_app();"
        "print([m for m in ('numpy', 'faust', 'onnxruntime', 'torch', 'fastapi') if m in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
