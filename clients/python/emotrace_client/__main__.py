"""`emotrace-client hook`, which is `emotrace hook`."""

import sys
from pathlib import Path

from emotrace_client.errors import EmotraceError
from emotrace_client.integrations.hooks import AGENTS


def main() -> None:
    match sys.argv[1:]:
        case ["hook", agent] if agent in AGENTS:
            from emotrace_client.integrations.hooks.call import run_hook

            run_hook(agent)
        case _:
            _install()


def _install() -> None:
    from argparse import ArgumentParser

    from emotrace_client.integrations.hooks.install import install_hook

    parser = ArgumentParser("emotrace-client", description="Add the hook to a coding agent's settings.")
    parser.add_argument("command", choices=["hook"])
    parser.add_argument("action", choices=["install"], help="an agent's name in its place answers a hook")
    parser.add_argument("agent", nargs="?", choices=AGENTS, default=AGENTS[0])
    parser.add_argument("--project", action="store_true", help="for the project in this folder, not for all")
    parser.add_argument("--settings", type=Path, metavar="FILE", help="if not the usual file")
    parser.add_argument("--undo", action="store_true", help="take the hook out again")
    given = parser.parse_intermixed_args()
    try:
        print(install_hook(given.agent, given.project, given.settings, given.undo))
    except EmotraceError as error:
        sys.exit(f"emotrace: {error}")


if __name__ == "__main__":
    main()
