"""Logging for the long-running commands."""

import logging

_REPEAT_SECONDS = 60


class _RepeatFilter(logging.Filter):
    """While a broker is away, aiokafka logs each failed try. One a minute of each kind is let through."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("aiokafka"):
            place = record.pathname, record.lineno
            if record.created < self._last.get(place, 0) + _REPEAT_SECONDS:
                return False
            self._last[place] = record.created
        return True


def start_logging() -> None:
    """Libraries log only errors: below that level some of them repeat URLs, credentials or records."""
    handler = logging.StreamHandler()
    handler.addFilter(_RepeatFilter())
    logging.basicConfig(
        level=logging.ERROR, format="%(asctime)s %(levelname)s %(message)s", handlers=[handler]
    )
    logging.getLogger("emotrace").setLevel(logging.INFO)
    # It reports each failed connection, several times a second, and we report the failure once.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    # Faust names a service's logger after the module of its class.
    logging.getLogger("emotrace.streams.faust_consumer").setLevel(logging.ERROR)
