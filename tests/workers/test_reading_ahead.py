"""`detect` reads the lessons for many failing calls at once."""

from emotrace.schemas.checking import check_event
from emotrace.settings import Settings
from emotrace.store.keys import subject_keys
from emotrace.store.lessons import StoredLessons
from emotrace.store.sessions import read_now
from emotrace.streams.embedded import EmbeddedLog
from emotrace.workers.detect.stage import Detect
from emotrace.workers.runtime.stage import Effects, Entry, Resources
from tests.scoring.fixes.runs import fails, placed, works
from tests.support.processes import RedisServer

MODULES = [first + second + "lib" for first in "abcdef" for second in "ghijklmnop"]


def missing(module):
    return fails("python app.py", f"ModuleNotFoundError: No module named '{module}'")


def commit(stage, events):
    effects = Effects(stage.resources.partitions)
    checked = [check_event(event | {"tenant": "default"}) for event in events]
    stage.process([Entry(event, 1e9, 0, index) for index, event in enumerate(checked)], effects)
    assert effects.writes.commit(stage.redis)


def test_sixty_different_errors_get_their_own_repairs_from_one_read(tmp_path, monkeypatch):
    with RedisServer(tmp_path) as server:
        redis = server.client
        stage = Detect(Resources(Settings(), redis, EmbeddedLog(redis).partitions), 0)
        for module in MODULES:
            repaired = [missing(module), works(f"pip install {module}"), works("python app.py", "started")]
            commit(stage, placed(repaired, f"past-{module}"))
        reads, filed = [], StoredLessons.filed
        monkeypatch.setattr(StoredLessons, "filed", lambda *given: reads.append(given) or filed(*given))
        commit(stage, [event for module in MODULES for event in placed([missing(module)], module)])
        for module in MODULES:
            advice = read_now(redis, subject_keys("default", "fleet"), module)["advice"]
            assert [each for each in MODULES if f"pip install {each}" in advice] == [module]
    assert len(reads) == 1
