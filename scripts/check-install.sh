#!/bin/sh
# Build the wheel, install it with no pins outside the checkout, and run the main job from there.
# With `lowest`, install the lowest versions that pyproject.toml allows, and run the contract tests too.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
unset PYTHONPATH
export VIRTUAL_ENV="$place/venv"

mkdir "$place/source"
(cd "$root" && cp -RP emotrace schemas scoring streams workers pyproject.toml setup.py README.md LICENSE "$place/source")
uv build --quiet --wheel --out-dir "$place" "$place/source"
uv venv --quiet "$VIRTUAL_ENV"
if [ "${1:-}" = lowest ]; then
  uv pip compile --quiet --resolution lowest-direct "$root/pyproject.toml" > "$place/lowest.txt"
  uv pip install --quiet --requirements "$place/lowest.txt"
  export UV_CONSTRAINT="$place/lowest.txt"
fi
uv pip install --quiet "$place"/*.whl

cd "$place"
export PATH="$VIRTUAL_ENV/bin:$PATH"
emotrace --version
emotrace analyze "$root/examples/runs.jsonl" --json | grep -q '"stuck"'
emotrace demo --json | grep -q breakthrough

if [ "${1:-}" = lowest ]; then
  uv pip install --quiet pytest pytest-timeout pytest-xdist hypothesis psutil pyyaml confluent-kafka trustme
  cp -R "$root/tests" "$root/benchmarks" "$root/scripts" .
  python -m pytest -q --import-mode=importlib -k "not kafka" tests/workers/test_contract.py tests/store tests/schemas \
    tests/integrations/test_mcp.py tests/models/test_language_model.py tests/server/test_input.py
fi
echo "The wheel installs and runs."
