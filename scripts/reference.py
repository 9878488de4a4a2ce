"""Write docs/reference.md from the code: python -m scripts.reference"""

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec
import typer.main
from prometheus_client.metrics import MetricWrapperBase

from emotrace import Client, metrics
from emotrace.cli import build_app
from emotrace.client.session import Session
from emotrace.schemas.tenants import TenantSettings
from emotrace.server.app import create_app
from emotrace.settings import Settings

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"


def page() -> str:
    parts = [
        "# Reference",
        "Generated from the code by `make reference`.",
        "[Commands](#commands) · [Settings](#settings) · [Tenant settings](#tenant-settings) · "
        "[Routes](#routes) · [Python client](#python-client) · [Metrics](#metrics)",
        "## Commands",
        *commands(typer.main.get_command(build_app()), "emotrace"),
        "## Settings",
        table(("Variable", "Default", "Meaning"), settings()),
        "## Tenant settings",
        "Read with `GET /v1/settings`, and change with `PUT`.",
        table(("Field", "Default", "Meaning"), fields(TenantSettings.model_json_schema())),
        "## Routes",
        "A running server shows them with their answers at `/docs`.",
        *routes(),
        "## Python client",
        "`AsyncClient` has the same methods, to be awaited.",
        table(("Method", "Does"), [*methods(Client, "client"), *methods(Session, "run")]),
        "## Metrics",
        table(("Metric", "Labels", "Meaning"), every_metric()),
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[one_line(cell).replace("|", "\\|") for cell in row] for row in rows]
    lines = [header, ["---"] * len(header), *cells] if cells else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def default(value: object) -> str:
    return "" if value in (None, "", [], {}, ()) else f"`{json.dumps(value, default=str).strip(chr(34))}`"


def commands(command: Any, name: str) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, each in command.commands.items():
            yield from commands(each, f"{name} {word}")
    elif not command.hidden:
        yield f"### `{name}`"
        yield one_line(command.help)
        options = [
            (f"`{', '.join(each.opts + each.secondary_opts)}`", default(each.default), each.help or "")
            for each in command.params
        ]
        yield table(("Argument", "Default", "Meaning"), options)


def settings() -> Iterator[Sequence[str]]:
    """A comment describes the fields that follow it."""
    defaults = msgspec.structs.asdict(Settings())
    for comment, block in re.findall(r"((?:    # .*\n)+)((?:    \w+: .*\n)+)", inspect.getsource(Settings)):
        for place, name in enumerate(re.findall(r"(?m)^    (\w+):", block)):
            meaning = "As above." if place else comment.replace("    # ", "")
            yield f"`EMOTRACE_{name.upper()}`", default(defaults.pop(name)), meaning
    if defaults:
        raise SystemExit(f"emotrace/settings.py: put a comment above {', '.join(defaults)}")


def fields(schema: dict[str, Any]) -> Iterator[Sequence[str]]:
    for name, field in schema.get("properties", {}).items():
        given = "required" if name in schema.get("required", ()) else default(field.get("default"))
        yield f"`{name}`", given, field.get("description", "")


def routes() -> Iterator[str]:
    services: Any = SimpleNamespace(redis=None, settings=Settings())
    document = create_app(services).openapi()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield f"### `{method.upper()} {path}`"
            yield one_line(operation.get("description"))
            parameters = operation.get("parameters", [])
            query = {
                "properties": {each["name"]: each["schema"] for each in parameters},
                "required": [each["name"] for each in parameters if each["required"]],
            }
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            schema = body.get("schema", {})
            schema = document["components"]["schemas"].get(schema.get("$ref", "").split("/")[-1], schema)
            yield table(("Parameter", "Default", "Meaning"), fields(query))
            yield table(("Body field", "Default", "Meaning"), fields(schema))


def methods(owner: type, name: str) -> Iterator[Sequence[str]]:
    for method, function in inspect.getmembers(owner, inspect.isfunction):
        if not method.startswith("_"):
            definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
            for argument in ast.walk(definition.args):
                if isinstance(argument, ast.arg):
                    argument.annotation = None
            arguments = re.sub("^self(, )?", "", ast.unparse(definition.args))
            yield f"`{name}.{method}({arguments})`", inspect.getdoc(function) or ""


def every_metric() -> Iterator[Sequence[str]]:
    for metric in vars(metrics).values():
        if isinstance(metric, MetricWrapperBase):
            (family,) = metric.describe()
            name = family.name + "_total" * (family.type == "counter")
            yield f"`{name}`", ", ".join(metric._labelnames), family.documentation


if __name__ == "__main__":
    PAGE.write_text(page())
