"""`emotrace serve` or `emotrace worker`, with the traps of `traps.py` in it."""

import sys
from functools import partial

if __name__ == "__main__":
    from emotrace.cli import main
    from tests.faults import traps

    if sys.argv[1] == "serve":
        from emotrace.server.services import Services

        traps.install()
        Services.accept = traps.after_append(Services.accept)
    else:
        from emotrace.workers.hosting import supervisor

        supervisor.supervise = partial(supervisor.supervise, target=traps.run_trapped_stage)
    main()
