"""The package is described in pyproject.toml. This refuses a checkout that would give a hollow wheel."""

from pathlib import Path

from setuptools import setup

for part in ("schemas", "scoring", "streams", "workers"):
    if not Path(__file__).with_name("emotrace").joinpath(part).is_dir():
        raise SystemExit(
            f"emotrace/{part} should be a symbolic link to ../{part}, and this checkout has lost its links. "
            "Clone again with `git clone -c core.symlinks=true`; on Windows, use WSL."
        )

setup()
