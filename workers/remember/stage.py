"""The `remember` stage: embeds drafts, estimates their affect, and links, stores and consolidates them.

It is the only writer of a subject's memories.
"""

from collections import defaultdict
from collections.abc import Sequence

from cachetools import LRUCache

from emotrace import metrics
from emotrace.schemas.stored.items import Confirm, Draft, EditBlock, Erase, Item, Restore, Revise
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.stored.runtime import Task
from emotrace.scoring.affect.window import Window
from emotrace.scoring.fixes import mining
from emotrace.store import keys
from emotrace.store.fleet import erase_later_alerts, note_later_alert
from emotrace.store.keys import subject_keys
from emotrace.store.memories import SubjectMemories, decode_arc, decode_memory
from emotrace.store.queues.dead_letters import purge_shelves, purge_webhooks
from emotrace.store.queues.outboxes import owe_task
from emotrace.store.recalls import erase_recalls
from emotrace.store.tenants import read_settings
from emotrace.streams.topics import partition_of
from emotrace.workers.remember import editing, retention
from emotrace.workers.remember.labelling import label
from emotrace.workers.remember.languages import warn_of_language
from emotrace.workers.remember.subject import SPOKEN, Subject
from emotrace.workers.runtime.announcing import Announcer, is_history
from emotrace.workers.runtime.arcs import complete_arcs
from emotrace.workers.runtime.dead_letters import purge_quoting
from emotrace.workers.runtime.stage import Effects, Entry, Resources, Stage

_CACHED_WINDOWS = 256
# Turns that come within this time go to the language model together.
_GATHERING_SECONDS = 1.0
_TURNS_TO_A_REFLECTION = 50

_Item = Draft | Confirm | Erase | EditBlock | Revise | Restore
# An entry, its item, and the memories that the item brings.
_Work = tuple[Entry, _Item, list[Memory]]


class Remember(Stage):
    name = "remember"
    batch_size = 512
    alone = (Erase, Revise)

    def __init__(self, resources: Resources, partition: int) -> None:
        super().__init__(resources, partition)
        # By tenant and subject.
        self._windows: LRUCache[tuple[str, str], Window] = LRUCache(_CACHED_WINDOWS)

    def prepare(self, entries: Sequence[Entry]) -> int:
        self.resources.check_embedder()
        items = (entry.item for entry in entries)
        return self.resources.vectorizer.prepare(_memories(i) if isinstance(i, _Item) else [] for i in items)

    def process(self, entries: Sequence[Entry], effects: Effects) -> None:
        work: dict[tuple[str, str], list[_Work]] = defaultdict(list)
        for entry in entries:
            if isinstance(item := entry.item, _Item) and not retention.is_outdated(self, item):
                work[item.tenant, item.subject].append((entry, item, _memories(item)))
        settings = {tenant: read_settings(self.redis, tenant) for tenant in {tenant for tenant, _ in work}}
        brought = [(item, memory) for each in work.values() for _, item, some in each for memory in some]
        self._read(
            [memory for _, memory in brought],
            [m for i, m in brought if type(i) is Draft and m.kind in SPOKEN and settings[i.tenant].emotional],
        )
        dimensions = self.resources.embedder.dimensions
        for key, each in work.items():
            store = SubjectMemories(self.redis, subject_keys(*key))
            subject = Subject(store, settings[key[0]], dimensions, self._windows.pop(key, None))
            subject.prefetch([memory for _, _, memories in each for memory in memories])
            complete_arcs(item for _, item, _ in each if type(item) is Draft)
            for entry, item, memories in each:
                self._take(subject, entry, item, memories, effects)
            subject.save()
            store.save(effects.writes)
            retention.keep_listed(self, store.where, [entry for entry, _, _ in each], effects.writes)
            if subject.window and subject.window.affect_state.order:
                self._windows[key] = subject.window

    def due(self, now: float) -> list[Item]:
        return retention.past_retention(self, now)

    def _read(self, memories: list[Memory], to_label: list[Memory]) -> None:
        """Run the models, once for the whole batch. A fine-tuned encoder must wait for labels and stamps."""
        embedder = self.resources.embedder
        waiting = set(map(id, to_label)) if embedder.reads_prefixes else ()
        self.resources.vectorizer.fill([memory for memory in memories if id(memory) not in waiting])
        label(to_label, embedder)
        warn_of_language((memory for memory in memories if memory.kind in SPOKEN), embedder)

    def _take(
        self, subject: Subject, entry: Entry, item: _Item, memories: list[Memory], effects: Effects
    ) -> None:
        store = subject.store
        for memory in memories:
            effects.counts[metrics.MEMORIES, memory.kind] += memory.id not in store
            if not isinstance(item, Draft):
                subject.restore(memory)
            elif alert := subject.add(memory, item.escalated, self.resources.vectorizer.fill):
                raised, history = (
                    alert.cleared is None,
                    is_history(item.imported, memory.moment, entry.arrived),
                )
                announcer = Announcer(self.redis, effects)
                announcer.announce(entry, store.where, memory.session, alert, raised=raised, history=history)
                note_later_alert(effects.writes, store.where, memory.session, entry.arrived)
        if isinstance(item, Draft):
            store.put_arc(item.arc)
            if item.arc.outcome == "failure":
                store.withdraw_advice(store.session_ids([item.arc.session]))
            if subject.settings.llm:
                _owe_tasks(effects, item, entry.arrived)
            subject.keep_to_budget()
        elif isinstance(item, Confirm):
            subject.confirm(item, entry.arrived)
        elif isinstance(item, Erase):
            self._erase(item, subject, effects)
            purge_quoting(self.redis, store, effects.writes)
        elif isinstance(item, EditBlock):
            editing.edit_block(store, item)
        elif isinstance(item, Revise):
            added = editing.Editor(self.resources, subject, item, entry.arrived).apply()
            effects.counts[metrics.MEMORIES, "fact"] += added
        elif item.what == "arc":
            store.put_arc(decode_arc(item.value))
        elif item.what == "part":
            subject.restore_part(item.name, item.value)

    def _erase(self, order: Erase, subject: Subject, effects: Effects) -> None:
        store = subject.store
        purge_shelves(effects.writes, order.tenant, order.subject, order.sessions)
        count = self.resources.partitions["events"]
        # The session "" stands for what belongs to the subject as a whole.
        sessions = order.sessions or [
            session
            for session in dict.fromkeys(["", *store.sessions()])
            if partition_of(count, order.tenant, order.subject, session) == order.partition
        ]
        purge_webhooks(effects.writes, order.tenant, order.subject, sessions)
        if order.memory:
            return subject.rebuild_after_erasure(self._erase_memory(order, store), ())
        erased = editing.erase_derived(store, sessions, "") + store.remove(store.session_ids(sessions))
        for session in sessions:
            store.remove_arc(session)
        erase_later_alerts(effects.writes, store.where, sessions)
        owners = {keys.digest(session) for session in sessions}
        for name in store.part_names():
            if name.partition(":")[0] in owners:
                store.put_part(name, None)
        erase_recalls(effects.writes, store.where, order.sessions)
        return subject.rebuild_after_erasure(erased, sessions)

    def _erase_memory(self, order: Erase, store: SubjectMemories) -> list[Memory]:
        erased = editing.erase_derived(store, (), order.memory)
        others = store.load(store.session_ids(order.sessions))
        if order.memory_kind in ("fix", "episode"):
            # They quote the same tool steps as each other.
            return erased + store.remove(m.id for m in others if m.kind in ("fix", "episode"))
        quoting = [mining.without_goal(m) for m in others if m.goal_event == order.event]
        self.resources.vectorizer.fill(quoting)
        store.withdraw_advice(memory.id for memory in quoting)
        store.update(quoting)
        return erased


def _owe_tasks(effects: Effects, draft: Draft, arrived: float) -> None:
    for memory in draft.memories:
        if memory.imprint and memory.imprint.order:
            due = arrived + _GATHERING_SECONDS
            owe_task(effects.writes, Task(draft.tenant, draft.subject, memory.session, memory.id), due)
            if memory.imprint.order % _TURNS_TO_A_REFLECTION == 0:
                owe_task(effects.writes, Task(draft.tenant, draft.subject), due)


def _memories(item: _Item) -> list[Memory]:
    if isinstance(item, Restore) and item.what == "memory":
        return [decode_memory(item.value)]
    return item.memories if isinstance(item, Draft) else []
