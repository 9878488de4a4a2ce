"""Run the compiled tests against a private server. `make test-typescript` builds them first."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.processes import Server, environment

with tempfile.TemporaryDirectory() as folder, Server(data=folder) as server:
    tests = Path(__file__).parents[1] / "dist/test/guard.test.js"
    sys.exit(subprocess.run(["node", "--test", tests], env=environment(url=server.url)).returncode)
