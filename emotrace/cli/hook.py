"""`emotrace hook`. The entry point runs an agent's hook without loading this."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from emotrace.integrations.hooks import AGENTS

hook = Typer(help="Brief, watch and advise a coding agent through its hooks.", no_args_is_help=True)

_HELP = """Answer one of {agent}'s hooks, whose JSON is on standard input. With no server it prints nothing.

It reads EMOTRACE_URL, EMOTRACE_KEY, EMOTRACE_SUBJECT (default: the project folder's name), EMOTRACE_POLICY \
(observe, advise or stop), EMOTRACE_WASTED_STEPS, EMOTRACE_WASTED_TOKENS, EMOTRACE_BUDGET (tokens) and \
EMOTRACE_HOOK_TIMEOUT (seconds)."""


@hook.command()
def install(
    agent: Annotated[str, Argument(help=f"One of {', '.join(AGENTS)}.")] = AGENTS[0],
    project: Annotated[
        bool, Option("--project", help="For the project in this folder, not for all.")
    ] = False,
    settings: Annotated[
        Path | None, Option(metavar="FILE", help="The settings file, if not the usual one.")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Take the hook out again.")] = False,
) -> None:
    """Add the hook to an agent's settings. All else in the file stays as it was."""
    from emotrace.integrations.hooks.install import install_hook

    print(install_hook(agent, project, settings, undo))


def _add_command(agent: str) -> None:
    @hook.command(agent, help=_HELP.format(agent=agent))
    def answer() -> None:
        from emotrace.integrations.hooks.call import run_hook

        run_hook(agent)


for _agent in AGENTS:
    _add_command(_agent)
