"""Where going on would do harm in silence, emotrace stops and says why."""

from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import pytest

from emotrace import Client
from emotrace.errors import EmotraceError
from emotrace.store.backend import folder
from emotrace.store.backend.connection import connect
from emotrace.store.keys import subject_keys
from tests.support.processes import PATIENCE
from tests.support.runs import smooth_run


def test_a_batch_that_redis_wrote_in_part_stops_the_server(start):
    with start(embedder="fast") as server, Client(server.url) as client:
        connect(server.redis_url).set(subject_keys("default", "agent").steps("run"), "another program's")
        client.send(smooth_run("run"))
        with pytest.raises(EmotraceError, match=r"only part of a batch of events:0 \(WRONGTYPE"):
            server.failure.result(PATIENCE)


def test_no_second_redis_starts_beside_one_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_SILENT_SECONDS", 0)
    with closing(folder.DataFolder(str(tmp_path))) as first:
        # As after a crash, when the folder's lock is free; and someone has cleaned the socket away.
        (tmp_path / "lock").unlink()
        socket = Path(unquote(first.url.removeprefix("unix://")))
        socket.rename(aside := socket.with_suffix(".aside"))
        try:
            with pytest.raises(EmotraceError, match="a Redis still has"):
                folder.DataFolder(str(tmp_path))
        finally:
            aside.rename(socket)
