"""Applying edits and facts in `remember`. Whatever an edit replaces or forgets is kept as a version."""

from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from emotrace.schemas import limits
from emotrace.schemas.checking import clip
from emotrace.schemas.stored.edits import BLOCK_CHARS, EDITABLE, Edit, Fact, Version
from emotrace.schemas.stored.items import EditBlock, Revise
from emotrace.schemas.stored.memories import Memory, memory_id
from emotrace.scoring.affect.vividness import importance_of
from emotrace.store.memories import SubjectMemories, encode, session_part
from emotrace.store.parts import block_part, decode_version, version_part
from emotrace.workers.remember import goals
from emotrace.workers.remember.labelling import label
from emotrace.workers.remember.subject import Subject
from emotrace.workers.remember.validity import mark_update, stated_fact, superseded, with_validity
from emotrace.workers.runtime.stage import Resources

_IMPORTANCE_STEPS = {"promote": 0.25, "demote": -0.25}
# For the sources in one session: the facts that were made from each.
_decode_derived = msgspec.msgpack.Decoder(dict[str, list[str]]).decode


def edit_block(store: SubjectMemories, item: EditBlock) -> None:
    name = block_part(item.session, item.name)
    lines = [(store.part(name) or b"").decode() if item.append else "", item.text]
    store.put_part(name, clip("\n".join(filter(None, lines)), BLOCK_CHARS).encode() or None)
    store.note_session(item.session)


class Editor:
    """Applies one `Revise`. It has a batch to itself."""

    def __init__(self, resources: Resources, subject: Subject, item: Revise, arrived: float) -> None:
        self._resources, self._subject, self._memories = resources, subject, subject.store
        self._item, self._arrived = item, arrived

    def apply(self) -> int:
        """Returns how many facts it added."""
        store, item, count = self._memories, self._item, 0
        # What a model read may since have been erased, and something else stored under its id.
        current = {m.id for m in store.load(item.read) if m.arrived == item.read[m.id]}
        for fact in item.facts:
            if current.issuperset(fact.sources) and (memory := self._fact(fact)).id not in store:
                self._store(memory)
                count += 1
        for id, appraisal in item.appraisals.items():
            if id in current and self._subject.settings.emotional and (imprint := store[id].imprint):
                imprint.appraisal = appraisal
                self._subject.restore(store[id])
        for edit in item.edits:
            done = any(f":version:{edit.id}:" in name for name in store.part_names())
            if edit.operation == "restore" and not done:
                self._restore(edit)
            elif not done and current.issuperset(edit.memories):
                self._edit(edit, [memory for memory in store.load(edit.memories) if memory.kind in EDITABLE])
        return count

    def _edit(self, edit: Edit, memories: list[Memory]) -> None:
        if len(memories) < len(edit.memories):
            return
        if edit.operation in ("supersede", "set_validity"):
            self._date(edit, memories)
            return
        successor = ""
        if edit.operation == "consolidate":
            text = edit.text or clip("\n".join(dict.fromkeys(m.text for m in memories)), limits.TEXT_CHARS)
            merged = self._fact(Fact(text, edit.memories, importance=max(map(importance_of, memories))))
            self._store(merged)
            successor = merged.id
        self._archive(edit, memories, successor)
        if edit.operation in ("forget", "consolidate"):
            self._remove(edit.memories)
        elif edit.operation == "update":
            for memory in memories:
                labels = {} if memory.supplied else {"affect": None, "emotion": ""}
                self._store(replace(memory, text=edit.text, vectors=b"", edited=True, **labels))
            self._subject.follow_corrections(memories)
        else:
            for memory in memories:
                importance = min(1.0, max(0.0, importance_of(memory) + _IMPORTANCE_STEPS[edit.operation]))
                self._subject.restore(replace(memory, importance=importance))
        if edit.operation in ("update", "forget"):
            goals.requote(self._memories, memories, self._resources.vectorizer.fill)

    def _date(self, edit: Edit, memories: list[Memory]) -> None:
        """A model names its memories in no order, and may only say that the latest replaces the others."""
        if self._item.author == "model":
            memories.sort(key=lambda memory: (memory.moment, memory.position))
            if edit.operation != "supersede" or len(memories) < 2:
                return
        if edit.operation == "set_validity":
            self._archive(edit, memories)
            changed = [with_validity(memory, edit.valid_from, edit.valid_until) for memory in memories]
        elif edit.text.strip() and self._item.author == "caller":
            stated = stated_fact(edit, memories[-1], self._arrived)
            self._archive(edit, memories, stated.id)
            self._store(stated)
            changed = superseded(memories, stated, edit.valid_from)
        else:
            self._archive(edit, memories)
            changed = superseded(memories[:-1], memories[-1], edit.valid_from)
        for memory in changed:
            self._subject.restore(memory)

    def _restore(self, edit: Edit) -> None:
        """Put back what a revision changed. That is a revision too, so nothing later is lost to it."""
        names = [name for name in self._memories.part_names() if f":version:{edit.text}:" in name]
        versions = [decode_version(stored) for name in names if (stored := self._memories.part(name))]
        successors = [version.successor for version in versions if version.successor]
        self._archive(edit, self._memories.load({*successors, *(v.memory.id for v in versions)}))
        self._remove(successors)
        for name, version in zip(names, versions, strict=True):
            self._memories.put_part(name, None)
            self._store(version.memory)
        restored = [version.memory for version in versions]
        self._subject.follow_corrections(restored)
        goals.requote(self._memories, restored, self._resources.vectorizer.fill)

    def _archive(self, edit: Edit, memories: list[Memory], successor: str = "") -> None:
        for memory in memories:
            # Without its vectors, a version outlasts a change of embedder. Its links would go stale.
            imprint = memory.imprint and replace(memory.imprint, links=[], contradicts="", merged=[])
            kept = replace(memory, vectors=b"", imprint=imprint)
            version = Version(edit.id, edit.operation, self._item.author, self._arrived, kept, successor)
            self._memories.put_part(version_part(version), encode(version))

    def _remove(self, ids: list[str]) -> None:
        self._subject.rebuild_after_erasure(self._memories.remove(ids), ())

    def _store(self, memory: Memory) -> None:
        mark_update(memory)
        if not self._resources.embedder.reads_prefixes:
            self._resources.vectorizer.fill([memory])
        if self._subject.settings.emotional:
            label([memory], self._resources.embedder)
        # A fine-tuned encoder reads the labels.
        self._resources.vectorizer.fill([memory])
        self._subject.restore(memory)

    def _fact(self, fact: Fact) -> Memory:
        """It takes its place in time from its latest source, and each source's session keeps a note of it."""
        store = self._memories
        sources = sorted(store.load(fact.sources), key=lambda memory: (memory.moment, memory.position))
        id, last = memory_id("fact", " ".join([*sorted(fact.sources), fact.text])), sources[-1]
        for source in sources:
            derived = _derived(store, source.session)
            derived[source.id] = sorted({*derived.get(source.id, ()), id})
            store.put_part(session_part(source.session, "derived"), encode(derived))
        return Memory(
            id,
            "fact",
            last.event,
            last.session,
            fact.text,
            last.arrived,
            last.time,
            last.position,
            state=last.state,
            intensity=last.intensity,
            emotion=fact.emotion if self._subject.settings.emotional else "",
            importance=fact.importance,
            sources=[source.id for source in sources],
        )


def erase_derived(store: SubjectMemories, sessions: Collection[str], memory: str) -> list[Memory]:
    """Erase the facts made from these sessions, or only from one memory, and the versions of all of them.

    Call it while the sessions' parts are still there.
    """
    names = store.part_names()
    notes = [(n, _decode_derived(s)) for n in names if n.endswith(":derived") and (s := store.part(n))]
    made_from = {source: facts for _, derived in notes for source, facts in derived.items()}
    own = {session_part(session, "derived") for session in sessions}
    waiting = [memory] if memory else [source for name, derived in notes if name in own for source in derived]
    gone = set(waiting)
    while waiting:
        facts = set(made_from.get(waiting.pop(), ())) - gone
        gone |= facts
        waiting += facts
    for name in names:
        if ":version:" in name and name.rpartition(":")[2] in gone:
            store.put_part(name, None)
        elif ":version:" in name:
            _drop_mood(store, name)
    return store.remove(sorted(gone))


def _drop_mood(store: SubjectMemories, name: str) -> None:
    """A version is not stamped again as memories are, and its mood may have come from what is erased."""
    version = decode_version(stored) if (stored := store.part(name)) else None
    if version and (imprint := version.memory.imprint) and (imprint.feeling or imprint.emotion_before):
        imprint.feeling, imprint.emotion_before = None, ""
        store.put_part(name, encode(version))


def _derived(store: SubjectMemories, session: str) -> dict[str, list[str]]:
    stored = store.part(session_part(session, "derived"))
    return _decode_derived(stored) if stored else {}
