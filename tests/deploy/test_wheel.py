import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.processes import environment

ROOT = Path(__file__).parents[2]
SOURCES = ("emotrace", "schemas", "scoring", "streams", "workers")


@pytest.fixture
def source(tmp_path):
    source = tmp_path / "source"
    for name in SOURCES:
        shutil.copytree(
            ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    return source


def build(source):
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", source.parent, source]
    return subprocess.run(command, capture_output=True, text=True, cwd=source.parent)


def test_a_checkout_without_symlinks_is_refused_with_the_cause(source):
    link = source / "emotrace" / "scoring"
    link.unlink()
    link.write_text("../scoring")
    built = build(source)
    assert built.returncode != 0
    assert "core.symlinks" in built.stdout + built.stderr


def test_the_wheel_has_one_top_level_name_and_runs_the_demo_outside_the_checkout(source, tmp_path):
    site, built = tmp_path / "site", build(source)
    assert built.returncode == 0, built.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = (
        Path(top, name) for top, _, names in os.walk(source / "emotrace", followlinks=True) for name in names
    )
    assert packed == {str(file.relative_to(source)) for file in files}

    program = f"import emotrace.cli as cli; assert cli.__file__.startswith({str(site)!r}); cli.main()"
    demo = subprocess.run(
        [sys.executable, "-c", program, "demo", "--json"],
        cwd=tmp_path,
        env=environment() | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert demo.returncode == 0, demo.stderr
    assert "breakthrough" in json.dumps(json.loads(demo.stdout))
