"""Opening the log that the settings name."""

from redis import Redis

from emotrace.settings import Settings
from emotrace.store.meta import check_format, check_log
from emotrace.streams.embedded import EmbeddedLog
from emotrace.streams.log import Log


def open_log(settings: Settings, redis: Redis) -> Log:
    """Refuses a store of another format, or one that follows another log."""
    check_format(redis)
    if settings.kafka:
        from emotrace.streams.continuity import Continuity
        from emotrace.streams.kafka import KafkaLog

        log: Log = KafkaLog(settings)
    else:
        log = EmbeddedLog(redis)
    try:
        check_log(redis, log.name, log.partitions)
        if settings.kafka and isinstance(log, KafkaLog):
            Continuity(redis, log).check_ids()
    except BaseException:
        log.close()
        raise
    return log
