import subprocess
import sys

_PROGRAM = """
import logging
from emotrace.logs import start_logging

start_logging()
for _ in range(3):
    logging.getLogger("aiokafka.conn").error("no connection")
    logging.getLogger("aiokafka.conn").error("no leader")
    logging.getLogger("emotrace.workers").error("set aside")
"""


def test_each_error_of_the_kafka_client_is_logged_once_and_ours_every_time():
    said = subprocess.run([sys.executable, "-c", _PROGRAM], capture_output=True, text=True).stderr
    assert [said.count(text) for text in ("no connection", "no leader", "set aside")] == [1, 1, 3]
