"""These tests build an environment for each framework, so they run only under `make test-frameworks`."""

import os

collect_ignore_glob = ["agents", "agents/*"] if os.environ.get("FRAMEWORK_ENVIRONMENTS") else ["*"]
