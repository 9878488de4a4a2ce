"""For `doctor`: senders whose telemetry arrives and gives no steps, or blind ones."""

from redis import Redis

from emotrace.formats.blindness import CAUSES
from emotrace.store.traces import count_causes


def sender_warnings(redis: Redis) -> list[str]:
    return [
        f"from {count} service{'s' * (count > 1)} in the last day, named in the server's log: {CAUSES[cause]}"
        for cause, count in count_causes(redis).most_common()
        if cause in CAUSES
    ]
