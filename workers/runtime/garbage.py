"""How often Python looks for cycles in a process that runs for long."""

import gc


def collect_seldom() -> None:
    """Call it once the modules are imported: they are not worth a pass, and stay shared with a parent."""
    gc.freeze()
    # A batch makes many objects and no cycles. At the default, passes took a tenth of a large fleet's time.
    gc.set_threshold(50_000)
