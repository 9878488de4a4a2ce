import subprocess
import sys
from pathlib import Path

from tests.support.runs import rescued_run

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
CONFIG = """
[parameters]
"query.subject" = "agent"
"query.session" = "rescued"
"body.subject" = "agent"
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
