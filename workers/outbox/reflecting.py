"""The LLM tier's background work. It runs beside `advise`, and no stage ever waits for it.

The model is asked outside the stages, and its checked answer enters `remember` as a record. So a replay
applies the same answer, and does not ask again.
"""

import logging
import time
from collections import defaultdict

from redis import RedisError

from emotrace.errors import Unavailable
from emotrace.models.llm import LanguageModel, NoAnswer
from emotrace.recall.query import Query
from emotrace.recall.ranker import rank
from emotrace.schemas.stored.edits import EDITABLE
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.stored.runtime import Task
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys, digest, subject_keys
from emotrace.store.queues.outboxes import LLM_TASKS, Leased
from emotrace.store.tenants import read_settings
from emotrace.streams.log import Log
from emotrace.streams.packing import pack_items
from emotrace.streams.topics import partition_of
from emotrace.workers.outbox import prompts
from emotrace.workers.runtime.stage import Resources

logger = logging.getLogger(__name__)

_TURNS_AT_ONCE = 12
_RELATED_FACTS = 5
_REFLECTED_ON = 30


def consult_model(resources: Resources, log: Log) -> None:
    """Until the process stops. With no endpoint set, tasks wait for one."""
    if not (model := resources.language_model):
        return
    lease = (_TURNS_AT_ONCE + 1) * resources.settings.llm_seconds
    while not resources.stopping.is_set():
        try:
            groups: dict[tuple[str, ...], list[Leased[Task]]] = defaultdict(list)
            for leased in LLM_TASKS.lease(resources.redis, lease, _TURNS_AT_ONCE):
                groups[leased.value.tenant, leased.value.subject, leased.value.session].append(leased)
            for group in groups.values():
                _attempt(resources, log, model, group)
        except (RedisError, Unavailable):
            groups = {}
        if not groups:
            resources.stopping.wait(0.25)


def _attempt(resources: Resources, log: Log, model: LanguageModel, group: list[Leased[Task]]) -> None:
    writes, pause = Writes(), 0.0
    try:
        _consult(resources, log, model, group)
        for leased in group:
            LLM_TASKS.finish(writes, leased)
    except NoAnswer as error:
        sequel = "these memories stay as they are" if error.final else "it will be asked again"
        logger.warning("the language model gave %s; %s", error, sequel)
        pause = min(error.retry_after, 300)
        for leased in group:
            if error.final:
                LLM_TASKS.finish(writes, leased)
            else:
                LLM_TASKS.postpone(writes, leased, time.time())
    writes.commit(resources.redis)
    resources.stopping.wait(pause)


def _consult(resources: Resources, log: Log, model: LanguageModel, group: list[Leased[Task]]) -> None:
    task = group[0].value
    where = subject_keys(task.tenant, task.subject)
    if not read_settings(resources.redis, task.tenant).llm:
        return
    memories, new = _reading(
        resources, where, [leased.value.memory for leased in group if leased.value.memory]
    )
    if not memories:
        return
    instructions = prompts.EXTRACT if task.memory else prompts.REFLECT
    answer = model.ask(
        instructions, prompts.listing(memories, new), prompts.FIELDS, resources.settings.llm_seconds
    )
    item = prompts.revision_of(answer, where, memories, digest(*(f"{g.id!r}{g.since}" for g in group)))
    if item.facts or item.appraisals or item.edits:
        partition = partition_of(log.partitions["memories"], task.tenant, task.subject)
        log.append(pack_items("memories", partition, [item]))


def _reading(resources: Resources, where: SubjectKeys, ids: list[str]) -> tuple[list[Memory], int]:
    """What to show, and how many of it are new: some turns and the facts like them, or else the latest."""
    with resources.indexes.open(where) as index:
        if not ids:
            latest = rank(index, Query(k=_REFLECTED_ON, kinds=EDITABLE), resources.embedder, {}).hits
            return [hit.memory for hit in reversed(latest)], 0
        turns = sorted(filter(None, map(index.get, ids)), key=lambda memory: memory.position)
        if not turns:
            return [], 0
        text = "\n".join(memory.text[:500] for memory in turns)
        query = Query(text=text, k=_RELATED_FACTS, strategy="semantic", kinds=("fact",))
        return turns + [hit.memory for hit in rank(index, query, resources.embedder, {}).hits], len(turns)
