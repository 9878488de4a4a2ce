"""Only `store` and `streams` issue Redis commands, so only they need to know of keys and slots."""

import ast
from pathlib import Path

import pytest
from redis import Redis

import emotrace

PACKAGE = Path(emotrace.__file__).parent
# The demo shows the public lookup, as a user's program would make it.
ALLOWED = ("store/", "streams/", "cli/demo_story.py")
CLIENT_METHODS = {name for name in dir(Redis) if not name.startswith("_")} - {"close"}


def commands_in(source):
    """The lines that call a method of anything named `redis`, or add a command to anything named `writes`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            receiver, method = ast.unparse(node.func.value).rpartition(".")[2].lstrip("_"), node.func.attr
            if (receiver == "redis" and method in CLIENT_METHODS) or (
                receiver == "writes" and method in ("add", "add_many", "only_if")
            ):
                yield node.lineno
        elif isinstance(node, ast.Name) and node.id == "Script":
            yield node.lineno


@pytest.mark.parametrize(
    "source", ["app.redis.hget(a, b)", "self._redis.pipeline()", "e.writes.add('DEL', a)"]
)
def test_a_command_would_be_noticed(source):
    assert list(commands_in(source)) == [1]


def test_no_other_package_issues_a_command():
    # A glob does not follow the links to `workers`, `scoring` and the others.
    files = [file for part in PACKAGE.iterdir() for file in (part.rglob("*.py") if part.is_dir() else [part])]
    names = {file: file.relative_to(PACKAGE).as_posix() for file in files if file.suffix == ".py"}
    assert "workers/detect/stage.py" in names.values()
    assert [
        f"{name}:{line}"
        for file, name in names.items()
        if not name.startswith(ALLOWED)
        for line in commands_in(file.read_text())
    ] == []
