import json
from types import SimpleNamespace

import pytest

from emotrace.formats import read_events


@pytest.fixture
def read(tmp_path):
    """Read paths as they are, and text, bytes or JSON values as files of their own."""

    def read(*contents, subject=None):
        paths = []
        for index, content in enumerate(contents):
            path = tmp_path / f"file{index}"
            if isinstance(content, dict | list):
                content = json.dumps(content)
            if isinstance(content, str | bytes):
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            else:
                path = content
            paths.append(str(path))
        problems = []
        events = list(read_events(paths, subject=subject, report=problems.append))
        said = [(problem.fatal, str(problem).removeprefix(f"{tmp_path}/")) for problem in problems]
        return SimpleNamespace(
            events=events,
            ids=[event.id for event in events],
            sessions=list(dict.fromkeys(event.session for event in events)),
            steps=[brief(event) for event in events],
            errors=[text for fatal, text in said if fatal],
            notices=[text for fatal, text in said if not fatal],
        )

    return read


def brief(event):
    if event.kind == "tool":
        return event.tool, event.input, event.output, event.ok
    return event.kind, event.outcome or event.text


def damaged(value):
    """Copies of `value` with one part replaced by something of another type."""
    yield from (None, 7, "x", [[]], {"type": {}})
    if isinstance(value, dict):
        yield from (value | {key: copy} for key, item in value.items() for copy in damaged(item))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], copy, *value[index + 1 :]] for copy in damaged(item))
