"""The `emotrace` command. Command modules import heavy libraries inside the command, to keep --help quick."""

import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from emotrace.errors import EmotraceError

# Each is the module, and the function or Typer app in it, that has the command's name.
_COMMANDS: tuple[str, ...] = (
    "demo:demo",
    "serve:serve",
    "serve:worker",
    "troubles:troubles",
    "troubles:cost",
    "remote:ingest",
    "remote:recall",
    "lessons:briefing",
    "lessons:lessons",
    "remote:forget",
    "remote:export",
    "remote:import_",
    "analyze:analyze",
    "calibrate:calibrate",
    "evaluate:evaluate",
    "hook:hook",
    "mcp:mcp",
    "keys:keys",
    "maintenance:doctor",
    "maintenance:dead_letters",
    "maintenance:reindex",
    "maintenance:copy_store",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"emotrace {version('emotrace')}")
        raise typer.Exit


def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="A streaming memory for AI agents.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for path in _COMMANDS:
        module, attribute = path.split(":")
        command = getattr(import_module(f"emotrace.cli.{module}"), attribute)
        name = attribute.rstrip("_").replace("_", "-")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    try:
        build_app()(prog_name="emotrace")
    except EmotraceError as error:
        print(f"emotrace: {error}", file=sys.stderr)
        sys.exit(1)
    except Exception as error:
        from redis import RedisError

        if not isinstance(error, RedisError):
            raise
        cause = f"{type(error).__name__}: {error}"
        sys.exit(f"emotrace: Redis went away or refused a command ({cause}); check it, then try again")
