"""The agents' tools. FAULT says whether the failing one raises its error or returns it."""

import os

TASK = "How many orders are in the weekly report?"
_started = []


def fetch_report(name: str) -> str:
    """Fetch a report.

    Args:
        name: The report's name.
    """
    if _started:
        return "12 orders"
    if os.environ["FAULT"] == "raised":
        raise ConnectionError("nothing listens on port 9040")
    return "Error: nothing listens on port 9040"


def start_service(service: str) -> str:
    """Start a service.

    Args:
        service: The service's name.
    """
    _started.append(service)
    return f"{service} is up"


TOOLS = [fetch_report, start_service]
