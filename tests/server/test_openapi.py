import subprocess
import sys
from pathlib import Path

import httpx

from tests.support.deployments import kafka_settings
from tests.support.runs import rescued_run

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
CONFIG = """
[parameters]
"query.subject" = "agent"
"query.session" = "rescued"
"body.subject" = "agent"
# No made-up host is looked up or called.
"body.url" = "http://127.0.0.1/"
"""


def test_schemathesis_finds_no_crash_and_no_answer_off_its_schema(tenant, tmp_path):
    tenant.send(rescued_run(), wait=True)
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{tenant.server.url}/openapi.json"]
    options = ["--checks", CHECKS, "--phases", "fuzzing", "--max-examples", "20", "--seed", "1"]
    options += ["--header", f"Authorization: Bearer {tenant.key}", "--suppress-health-check", "all"]
    run = subprocess.run(
        [*command, *options, "--request-timeout", "150"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout


def test_an_answer_that_could_not_wait_is_documented_with_the_same_body(start, tmp_path):
    """No worker runs, so every wait runs out."""
    event = {"subject": "agent", "session": "run", "kind": "tool", "tool": "bash"}
    writes = [
        ("post", "/v1/events", [event]),
        ("post", "/v1/step", event),
        ("put", "/v1/blocks", {"subject": "agent", "name": "user", "text": "Lives in Ghent"}),
        ("delete", "/v1/weights", None),
        ("delete", "/v1/subjects/{subject}", None),
    ]
    with (
        kafka_settings(tmp_path) as settings,
        start(**settings, wait_seconds=0.01) as running,
        httpx.Client(base_url=running.url, timeout=150) as http,
    ):
        paths = http.get("/openapi.json").json()["paths"]
        for method, path, body in writes:
            url = path.format(subject="agent") + ("?timeout=0" if path == "/v1/step" else "?wait=true")
            assert http.request(method, url, json=body).status_code == 202, path
            answers = paths[path][method]["responses"]
            assert answers["202"]["content"] == answers["200"]["content"]
    for path, operations in paths.items():
        for operation in operations.values():
            if any(parameter["name"] == "wait" for parameter in operation.get("parameters", [])):
                # OTLP allows only 200 for success.
                assert ("202" in operation["responses"]) == (path not in ("/v1/traces", "/v1/logs")), path
