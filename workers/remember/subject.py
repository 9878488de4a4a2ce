"""One subject in the hands of `remember`: its memories for one batch, and the state that outlasts it."""

from collections.abc import Collection, Sequence

import msgspec
import numpy as np

from emotrace.schemas.states import Alert
from emotrace.schemas.stored.affect import SubjectAffect
from emotrace.schemas.stored.items import Confirm
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.tenants import TenantSettings
from emotrace.scoring.affect.consolidation import consolidate, slack
from emotrace.scoring.affect.stamp import mechanisms_on
from emotrace.scoring.affect.window import Window
from emotrace.store.memories import SubjectMemories, encode, session_part
from emotrace.workers.remember import distress, goals, nearby, rebuild
from emotrace.workers.remember.affect import AffectModel, Fill
from emotrace.workers.remember.validity import mark_update

SPOKEN = ("message", "note")

_AFFECT_PART = session_part("", "mind")
_decode_affect = msgspec.msgpack.Decoder(SubjectAffect).decode
# After an erasure, a subject of up to this many memories is read whole.
_SMALL = 1_000


class Subject:
    def __init__(
        self, store: SubjectMemories, settings: TenantSettings, dimensions: int, window: Window | None
    ) -> None:
        """`window` is the one that the last batch left, if it is still cached."""
        self.store, self.settings, self.window = store, settings, window
        self._dimensions = dimensions
        self._on = mechanisms_on(settings)

    def prefetch(self, memories: Sequence[Memory]) -> None:
        """Read in one round trip most of what writing these will need."""
        wanted = [memory.id for memory in memories] + [goals.goal_id(m) for m in memories if m.goal_event]
        if window := self.window:
            sessions = dict.fromkeys(memory.session for memory in memories)
            wanted += [
                *window.affect_state.labile,
                *filter(None, map(window.last_in, sessions)),
            ]
        self.store.load(wanted)

    def add(self, memory: Memory, escalated: bool, fill: Fill) -> Alert | None:
        """Store a draft. Returns the alert that it raised or cleared; `escalated` is `Draft.escalated`."""
        earlier = self.store.get(memory.id)
        if memory.kind not in SPOKEN:
            if memory.goal_event:
                memory = goals.with_edited_goal(self.store, memory)
                fill([memory])
            memory.imprint = earlier.imprint if earlier else None
            self.store[memory.id] = memory
        elif earlier is None:
            mark_update(memory)
            window = self._open()
            AffectModel(window, self.store, self._on).write(memory, fill)
            if escalated:
                distress.give_way(window.affect_state.distress, self.store, memory.session)
            elif "escalation" in self._on and memory.role == "user":
                return distress.follow_distress(window.affect_state.distress, self.store, memory)
        return None

    def confirm(self, item: Confirm, arrived: float) -> None:
        # Feedback from before a reindex may carry another embedder's vector.
        fits = len(item.vector) == self._dimensions
        query = np.frombuffer(item.vector, np.int8).astype(np.float32) if fits else None
        if self.store.load(item.useful):
            AffectModel(self._open(), self.store, self._on).confirm(item.useful, query, arrived)

    def keep_to_budget(self) -> None:
        budget = self.settings.memory_budget
        if budget is None or len(self.store) <= budget:
            return
        # Where intense memories alone exceed the budget, trying again at every write would gain nothing.
        spared = self._open().affect_state.spared
        if spared > budget and len(self.store) <= spared + slack(spared):
            return
        plan = consolidate(self.store.load_all(), budget, self._dimensions)
        dropped = {memory.id: memory for memory in self.store.remove(plan.dropped)}
        kept = self.store.load_all()
        self.store.update(rebuild.unlink(kept, dropped))
        for keeper, ids in plan.merges.items():
            self.store[keeper] = rebuild.absorb(self.store[keeper], [dropped[id] for id in ids])
        self._rebuild(kept).spared = len(kept)

    def rebuild_after_erasure(self, erased: Collection[Memory], sessions: Collection[str]) -> None:
        """Call it after `erased`, which were all of `sessions` or else one memory, have left the store."""
        if not erased and not sessions:
            return
        self.window = self._window_of(SubjectAffect() if "" in sessions else self._open().affect_state)
        for session in sessions:
            distress.erase_distress(self.window.affect_state.distress, session)
        large = len(self.store) > max(_SMALL, len(erased)) and "" not in sessions
        if large and self.store.has_mentions_indexed():
            nearby.put_right(self.store, self.window.affect_state, erased, sessions, self._on)
            return
        kept = self.store.load_all()
        self.store.update(rebuild.unlink(kept, {memory.id for memory in erased}, set(sessions)))
        self.store.update(rebuild.unfeel(kept, erased, self._on))
        self._rebuild(kept)

    def follow_corrections(self, memories: Collection[Memory]) -> None:
        """Call it after the text of these has changed, so that what they made the subject feel does too."""
        if any(memory.imprint and memory.imprint.order for memory in memories):
            kept = self.store.load_all()
            self.store.update(rebuild.unfeel(kept, memories, self._on))
            ids = {memory.id for memory in memories}
            self.store.update(rebuild.reassociate(kept, ids, self._on, self._dimensions))
            self._rebuild(kept)

    def restore(self, memory: Memory) -> None:
        """Store an imported memory as it is."""
        self.store[memory.id] = memory
        if self.window:
            self.window.refresh(memory)

    def restore_part(self, name: str, value: bytes) -> None:
        if name != _AFFECT_PART:
            self.store.put_part(name, value)
        elif self._open().affect_state.order:
            # The subject has a past here as well as in the export.
            self._rebuild(self.store.load_all())
        else:
            self.window = self._window_of(_decode_affect(value))

    def save(self) -> None:
        if self.window:
            self.store.put_part(
                _AFFECT_PART, encode(self.window.affect_state) if self.window.affect_state.order else None
            )

    def _open(self) -> Window:
        if self.window is None:
            stored = self.store.part(_AFFECT_PART)
            self.window = self._window_of(_decode_affect(stored) if stored else SubjectAffect())
        return self.window

    def _rebuild(self, memories: Sequence[Memory]) -> SubjectAffect:
        old, affect_state = self._open().affect_state, rebuild.affect_of(memories)
        affect_state.labile, affect_state.distress = old.labile, old.distress
        self.window = self._window_of(affect_state)
        return affect_state

    def _window_of(self, affect_state: SubjectAffect) -> Window:
        named = filter(None, [*affect_state.recent, *affect_state.labile])
        held = {memory.id: memory for memory in self.store.load(named)}
        affect_state.recent = [id if id in held else "" for id in affect_state.recent]
        affect_state.awaiting = []
        affect_state.labile = {id: until for id, until in affect_state.labile.items() if id in held}
        return Window(affect_state, held, self._dimensions)
