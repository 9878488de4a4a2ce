"""The entry point. A coding agent starts a hook for each tool call, so that goes round the other commands."""

import sys

from emotrace.integrations.hooks import AGENTS


def main() -> None:
    match sys.argv[1:]:
        case ["hook", agent] if agent in AGENTS:
            from emotrace.integrations.hooks.call import run_hook

            run_hook(agent)
        case _:
            from emotrace import cli

            cli.main()


if __name__ == "__main__":
    main()
