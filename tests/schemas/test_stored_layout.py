"""Stored structs are read by position or by name, so a field may be added but never moved or removed.

`stored-layout.json` lists the fields that stores hold. To add new ones to it, run this file as a module.
"""

import json
import pkgutil
from importlib import import_module
from pathlib import Path

import msgspec
import pytest
from msgspec import Struct, inspect

from emotrace.schemas import stored

LAYOUT = Path(__file__).with_name("stored-layout.json")


def stored_structs():
    """By name: those of `schemas/stored`, and all that they hold."""
    found = {}

    def visit(part):
        if isinstance(part, inspect.StructType):
            if part.cls.__name__ not in found:
                found[part.cls.__name__] = part
                visit(part.fields)
        elif isinstance(part, Struct):
            visit(msgspec.structs.astuple(part))
        elif isinstance(part, tuple):
            for each in part:
                visit(each)

    for module in pkgutil.iter_modules(stored.__path__, f"{stored.__name__}."):
        for value in vars(import_module(module.name)).values():
            if isinstance(value, type) and issubclass(value, Struct) and value.__module__ == module.name:
                visit(inspect.type_info(value))
    return found


def layout_of(struct):
    names = [field.encode_name for field in struct.fields]
    return {"positional": struct.array_like, "tag": struct.tag, "fields": names}


def breaks(recorded, struct):
    now = layout_of(struct)
    kept = now["fields"][: len(recorded["fields"])]
    problems = [f"{key} changed" for key in ("positional", "tag") if now[key] != recorded[key]]
    problems += [f"{name} is gone" for name in recorded["fields"] if name not in now["fields"]]
    if struct.array_like and kept != recorded["fields"]:
        problems.append("fields moved")
    added = [field for field in struct.fields if field.encode_name not in recorded["fields"]]
    return problems + [f"{field.name} has no default" for field in added if field.required]


RECORDED = json.loads(LAYOUT.read_text())
STRUCTS = stored_structs()


@pytest.mark.parametrize("name", RECORDED)
def test_a_stored_struct_only_gains_fields_with_defaults(name):
    assert breaks(RECORDED[name], STRUCTS[name]) == []


@pytest.mark.parametrize(
    ("fields", "problem"),
    [(["b", "a"], "fields moved"), (["a"], "b is gone"), (["a", "b", "c"], "c has no default")],
)
def test_a_break_is_named(fields, problem):
    changed = inspect.type_info(msgspec.defstruct("Changed", fields, array_like=True))
    assert problem in breaks({"positional": True, "tag": None, "fields": ["a", "b"]}, changed)


if __name__ == "__main__":
    assert not any(breaks(RECORDED[name], STRUCTS[name]) for name in RECORDED)
    rows = (f"{json.dumps(name)}: {json.dumps(layout_of(STRUCTS[name]))}" for name in sorted(STRUCTS))
    LAYOUT.write_text("{\n" + ",\n".join(rows) + "\n}\n")
