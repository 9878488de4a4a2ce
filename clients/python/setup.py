"""Build `emotrace_client` from the main package's source, under a name of its own.

Two distributions that owned the same files would break each other when one is upgraded or removed.
"""

import re
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

HERE = Path(__file__).resolve().parent
# A source distribution carries its own part of the main package.
MAIN = HERE / "emotrace" if (HERE / "emotrace").exists() else HERE.parents[1] / "emotrace"
OFFERED = ("client", "integrations", "langchain")

_IMPORT = re.compile(r"^( *from )emotrace\.([\w.]+)( import (?:\([^)]*\)|.*))", re.MULTILINE)


def shared_files() -> set[Path]:
    """The offered packages, and all that they import."""
    found: set[Path] = set()
    waiting = [file for name in OFFERED for file in (MAIN / name).rglob("*.py")]
    while waiting:
        file = waiting.pop()
        if file in found or file == MAIN / "__init__.py" or not file.exists():
            continue
        found.add(file)
        waiting.append(file.with_name("__init__.py"))
        for _, module, names in _IMPORT.findall(file.read_text("utf-8")):
            base = MAIN.joinpath(*module.split("."))
            waiting += [base.with_suffix(".py"), base / "__init__.py"]
            waiting += [base / f"{name}.py" for name in re.findall(r"\w+", names)]
    return found | {MAIN / "py.typed"}


def write_shared(target: Path, renamed: bool) -> None:
    for file in shared_files():
        text, place = file.read_text("utf-8"), target / file.relative_to(MAIN)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text(_IMPORT.sub(r"\1emotrace_client.\2\3", text) if renamed else text, "utf-8")


class BuildWithShared(build_py):
    def run(self) -> None:
        if self.editable_mode:
            raise SystemExit("emotrace-client is put together at build time; install it without -e")
        super().run()
        write_shared(Path(self.build_lib, "emotrace_client"), renamed=True)


class SourceWithShared(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        write_shared(Path(base_dir, "emotrace"), renamed=False)


setup(cmdclass={"build_py": BuildWithShared, "sdist": SourceWithShared})
