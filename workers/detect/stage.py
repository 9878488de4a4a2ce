"""The `detect` stage: events in; states, alerts and drafts of memories out. It uses no model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from emotrace import metrics
from emotrace.errors import EmotraceError
from emotrace.schemas.events import Event
from emotrace.schemas.masking import mask_event
from emotrace.schemas.states import Step
from emotrace.schemas.stored.echoes import is_echo
from emotrace.schemas.stored.items import (
    EditBlock,
    EditLesson,
    Erase,
    Feedback,
    Forwarded,
    Item,
    LessonsShown,
    Readvise,
    Restore,
    StateNotice,
    Tick,
)
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.schemas.tenants import TenantSettings
from emotrace.scoring import episode
from emotrace.scoring.alerts.calibration import Calibration, parse_calibration
from emotrace.scoring.episode import Observation, Rules
from emotrace.scoring.fixes.trial import group_of
from emotrace.store.erasures import erase_steps
from emotrace.store.keys import SubjectKeys, subject_keys
from emotrace.store.lessons import decode_edit
from emotrace.store.recalls import recalls_in
from emotrace.store.seen import note_seen, read_seen_and_sessions
from emotrace.store.sessions import (
    SessionWrites,
    decode_session,
    give_advice,
    open_before,
    restore_offered,
    seen_id,
)
from emotrace.store.tenants import read_settings
from emotrace.streams.topics import partition_of
from emotrace.workers.detect import drafts, erasure
from emotrace.workers.detect.past_runs import PastRuns
from emotrace.workers.detect.spending import Spending
from emotrace.workers.detect.teaching import Teaching
from emotrace.workers.detect.watches import Watches, load_watches, out_of_date
from emotrace.workers.runtime.announcing import Announcer, is_history
from emotrace.workers.runtime.arcs import draft_of
from emotrace.workers.runtime.stage import Effects, Entry, Resources, Stage

_CACHED_SESSIONS = 20_000
_CLOSED_BY_A_TICK = 2_000
# Few enough entries that their parsed commands are still cached when their turn comes.
_READ_AHEAD = 250
# How far advice on a common error may lag behind what other sessions have just tried.
_COMMON_SECONDS = 5

# Tenant, subject and session.
_Name = tuple[str, str, str]


class Detect(Stage):
    name = "detect"
    batch_size = 5_000
    alone = (Tick, Erase)

    def __init__(self, resources: Resources, partition: int) -> None:
        super().__init__(resources, partition)
        self.calibration = load_calibration(resources.settings.calibration)
        # Open sessions, least recently used first.
        self.cache: dict[_Name, SessionRecord] = {}
        self.past = PastRuns(self.redis, partition)
        self._common_until = 0.0

    @cached_property
    def watches(self) -> Watches:
        return load_watches(self.redis, self.partition)

    def process(self, entries: Sequence[Entry], effects: Effects) -> None:
        first = entries[0].item
        if isinstance(first, Erase):
            names = erasure.erase(self, entries[0], first, effects)
            if not first.memory:
                self.past.erase(subject_keys(first.tenant, first.subject), names, effects.writes)
            self.watches[first.tenant, first.subject].forget_common()
            for name in names:
                self.cache.pop((first.tenant, first.subject, name), None)
                if not first.memory:
                    self.watches[first.tenant, first.subject].drop(name)
            return
        batch = _Batch(self, effects)
        if isinstance(first, Tick):
            batch.close_idle(entries[0], first)
        else:
            batch.take(entries)
        batch.save()

    def due(self, now: float) -> list[Item]:
        if now > self._common_until:
            self._common_until = now + _COMMON_SECONDS
            for watched in self.watches.values():
                watched.forget_common()
        idle_before = now - self.resources.settings.idle_seconds
        ticks = [Tick(idle_before)] if open_before(self.redis, self.partition, idle_before, 1) else []
        return [*ticks, *erasure.past_retention(self, now), *out_of_date(self.redis, self.watches)]


@lru_cache(1)
def load_calibration(path: str) -> Calibration | None:
    try:
        return parse_calibration(Path(path).read_bytes(), path) if path else None
    except OSError as error:
        raise EmotraceError(f"cannot read the calibration {path}: {error.strerror}") from None


class _Open(Struct, gc=False):
    """A session that the batch has in hand."""

    name: str
    where: SubjectKeys
    session: SessionRecord
    rules: Rules
    seen: set[bytes]
    states: list[object] | None
    teaching: Teaching
    steps: list[Step] = field(default_factory=list)
    new_ids: list[Any] = field(default_factory=list)
    changed: bool = False
    alerted: bool = False
    advice: tuple[str, str] | None = None


class _Batch:
    def __init__(self, stage: Detect, effects: Effects) -> None:
        self._stage, self._effects = stage, effects
        self._partitions = stage.resources.partitions["events"]
        self._settings: dict[str, TenantSettings] = {}
        self._sessions: dict[_Name, _Open] = {}
        self._teaching: dict[tuple[str, str], Teaching] = {}
        self._spending, self._announcer = Spending(self._tenant), Announcer(stage.redis, effects)
        self._kinds: dict[str, int] = defaultdict(int)
        self._states: dict[str, int] = defaultdict(int)

    def take(self, entries: Sequence[Entry]) -> None:
        work: list[tuple[Entry, _Name, Event | Restore | EditLesson | LessonsShown | Readvise, bytes]] = []
        for entry in entries:
            item = self._admit(entry) if entry.foreign or type(entry.item) is Forwarded else entry.item
            if type(item) is Event:
                work.append((entry, (item.tenant, item.subject, item.session), item, seen_id(item.id)))
            elif type(item) is Restore:
                work.append((entry, (item.tenant, item.subject, item.name), item, b""))
            elif type(item) is LessonsShown:
                work.append((entry, (item.tenant, item.subject, item.session), item, b""))
            elif type(item) is EditLesson:
                work.append((entry, (item.tenant, item.subject, ""), item, b""))
            elif type(item) is Readvise:
                work += [(entry, (item.tenant, item.subject, name), item, b"") for name in item.sessions]
            elif type(item) is EditBlock:
                self._effects.send(entry, "memories", (item.tenant, item.subject), item)
        self._load([(name, id) for _, name, _, id in work])
        for place, (entry, name, item, id) in enumerate(work):
            if place % _READ_AHEAD == 0:
                self._read_ahead(each[2] for each in work[place : place + _READ_AHEAD])
            held = self._sessions[name]
            if not isinstance(item, Event):
                self._obey(entry, held, item)
            elif id in held.seen:
                self._effects.counts[metrics.DUPLICATES, "detect"] += 1
            else:
                held.seen.add(id)
                held.new_ids += (entry.arrived, id)
                if not is_echo(held.session.echoes, item):
                    self._observe(entry, held, item)
                held.changed |= held.session.tracker.events > 0
        for key, teaching in self._teaching.items():
            self._readvise(entries[-1], key, teaching.affected())

    def close_idle(self, entry: Entry, tick: Tick) -> None:
        idle = open_before(self._stage.redis, self._stage.partition, tick.idle_before, _CLOSED_BY_A_TICK)
        names = [(tenant, subject, name) for tenant, subject, name in idle]
        self._load([(name, b"") for name in names])
        for held in map(self._sessions.__getitem__, names):
            held.changed = True
            self._announce(entry, held, episode.fall_idle(held.session.tracker, held.rules))
            self._stage.past.note(held.where, held.name, held.session.tracker)
            held.teaching.release(held.name)
            if held.session.tracker.events:
                self._draft(entry, held, [drafts.closing_draft(held.session, held.name)])
                self._effects.counts[metrics.EPISODES, "idle"] += 1

    def save(self) -> None:
        effects, cache = self._effects, self._stage.cache
        writes = SessionWrites(effects.writes, self._stage.partition)
        new_ids: dict[str, list[Any]] = defaultdict(list)
        for teaching in self._teaching.values():
            teaching.save()
        for name, held in self._sessions.items():
            new_ids[held.where.seen] += held.new_ids
            if held.changed:
                writes.save(held.where, held.name, held.session, held.steps, held.alerted)
            if held.advice:
                give_advice(effects.writes, held.where, held.name, held.session, *held.advice)
            if held.session.open:
                cache[name] = held.session
        writes.finish()
        self._stage.past.save(effects.writes)
        for key, ids in new_ids.items():
            note_seen(effects.writes, key, ids, self._stage.resources.settings.ids_per_subject)
        for name in list(islice(cache, max(0, len(cache) - _CACHED_SESSIONS))):
            del cache[name]
        self._spending.count(effects)
        effects.counts.update({(metrics.EVENTS, kind): count for kind, count in self._kinds.items()})
        effects.counts.update({(metrics.STATES, state): count for state, count in self._states.items()})

    def _admit(self, entry: Entry) -> Event | None:
        """A foreign event, masked; or None if it belongs elsewhere, or was erased on its way here."""
        item, stage = entry.item, self._stage
        if isinstance(item, Forwarded):
            return None if erasure.overtaken(stage, item) else item.event
        assert isinstance(item, Event)
        event = mask_event(item) if self._tenant(item.tenant).mask_credentials else item
        key = (event.tenant, event.subject, event.session)
        if partition_of(self._partitions, *key) == stage.partition:
            return event
        self._effects.send(entry, "events", key, Forwarded(event, entry.arrived))
        return None

    def _tenant(self, tenant: str) -> TenantSettings:
        if tenant not in self._settings:
            self._settings[tenant] = read_settings(self._stage.redis, tenant)
        return self._settings[tenant]

    def _load(self, wanted: list[tuple[_Name, bytes]]) -> None:
        """Read, in one round trip, the sessions that are not cached and which of the ids were seen before."""
        subjects: dict[tuple[str, str], tuple[dict[str, None], list[bytes]]] = defaultdict(lambda: ({}, []))
        for (tenant, subject, name), id in wanted:
            names, ids = subjects[tenant, subject]
            names[name] = None
            ids.append(id)
        self._stage.past.load(subject_keys(*key) for key in subjects)
        cache = self._stage.cache
        asked = [
            (subject_keys(*key), ids, [name for name in names if (*key, name) not in cache])
            for key, (names, ids) in subjects.items()
        ]
        found = read_seen_and_sessions(self._stage.redis, asked)
        for (key, (names, _)), (seen, stored) in zip(subjects.items(), found, strict=True):
            settings = self._tenant(key[0])
            rules = Rules(
                settings.emotional,
                dict(settings.tool_budgets),
                self._stage.calibration,
                settings.alarm_history,
            )
            states = self._effects.notices("states", self._stage.partition)
            where = subject_keys(*key)
            if key not in self._teaching:
                watches, writes = self._stage.watches[key], self._effects.writes
                self._teaching[key] = Teaching(
                    self._stage.redis, writes, where, watches, settings.mask_personal
                )
            for name in names:
                session = cache.pop((*key, name), None) or (
                    decode_session(stored[name]) if stored[name] else SessionRecord()
                )
                self._sessions[*key, name] = _Open(
                    name, where, session, rules, seen, states, self._teaching[key]
                )

    def _read_ahead(self, items: Iterable[object]) -> None:
        failing: dict[tuple[str, str], list[Event]] = defaultdict(list)
        for item in items:
            if type(item) is Event and item.kind == "tool" and item.ok is False:
                failing[item.tenant, item.subject].append(item)
        for key, events in failing.items():
            self._teaching[key].read_ahead(events)

    def _observe(self, entry: Entry, held: _Open, event: Event) -> None:
        session, tracker = held.session, held.session.tracker
        visited, was_closed = len(tracker.states), tracker.closed
        self._hear_from(held, entry)
        seen = episode.observe(tracker, event, held.rules, self._stage.past.of(held.where))
        held.steps.append(episode.step_of(event, seen, self._tenant(event.tenant).step_chars, entry.arrived))
        self._kinds[event.kind] += 1
        if reading := seen.reading:
            self._states[reading.state] += 1
            if held.states is not None:
                held.states.append(StateNotice.of(event, reading))
        if not seen.never_ran and (waiting := held.teaching.observe(held.name, session, event, seen.failed)):
            self._readvise(entry, (event.tenant, event.subject), waiting)
        self._spending.observe(session, event, seen)
        if seen.raised or seen.cleared or tracker.closed:
            self._announce(entry, held, seen)
        memories = drafts.drafts_of(session, event, seen)
        if memories or len(tracker.states) > visited or (reading and reading.state == "breakthrough"):
            self._draft(entry, held, memories)
        if event.outcome:
            self._stage.past.note(held.where, held.name, tracker)
            self._effects.counts[metrics.EPISODES, event.outcome] += not was_closed
            if event.outcome != "unknown" and self._tenant(event.tenant).outcome_feedback:
                self._credit_recalls(entry, held, event.outcome == "success")

    def _hear_from(self, held: _Open, entry: Entry) -> None:
        if not held.session.arrived:
            share = self._tenant(held.where.tenant).withhold_share
            held.session.withheld = group_of(held.where.subject, held.name, share)
        held.session.arrived = entry.arrived

    def _readvise(self, entry: Entry, key: tuple[str, str], names: list[str]) -> None:
        if absent := [name for name in names if (*key, name) not in self._sessions]:
            self._load([((*key, name), b"") for name in absent])
        for name in names:
            held = self._sessions[*key, name]
            held.changed |= held.teaching.advise(name, held.session, entry.arrived)

    def _obey(self, entry: Entry, held: _Open, item: Restore | EditLesson | LessonsShown | Readvise) -> None:
        if isinstance(item, Readvise):
            self._readvise(entry, (item.tenant, item.subject), [held.name])
        elif isinstance(item, EditLesson):
            held.teaching.edit(item)
        elif isinstance(item, Restore):
            self._restore(entry, held, item)
        elif held.session.arrived or item.what == "briefing":
            # A briefing comes before the session's first event.
            if not held.session.arrived:
                self._hear_from(held, entry)
            held.teaching.note_shown(held.name, held.session, item, entry.arrived)
            held.changed = True

    def _announce(self, entry: Entry, held: _Open, seen: Observation) -> None:
        session, place = held.session, (entry, held.where, held.name)
        history = is_history(session.tracker.imported, session.account.latest or None, session.arrived)
        for raised, alerts in ((False, seen.cleared), (True, seen.raised)):
            for alert in alerts:
                held.alerted, trouble = True, session.troubles.current
                self._announcer.announce(*place, alert, raised=raised, history=history, trouble=trouble)
        if session.tracker.closed:
            self._announcer.note_end(*place, session.tracker.alerts)

    def _draft(self, entry: Entry, held: _Open, memories: list[Memory]) -> None:
        key = (held.where.tenant, held.where.subject)
        self._effects.send(entry, "memories", key, draft_of(held.where, held.name, held.session, memories))

    def _credit_recalls(self, entry: Entry, held: _Open, success: bool) -> None:
        where = held.where
        for id, showing in recalls_in(self._stage.redis, where, held.name).items():
            feedback = Feedback(
                where.tenant,
                where.subject,
                id,
                showing.context,
                showing.emotion,
                showing.shown,
                success=success,
            )
            self._effects.send(entry, "feedback", (where.tenant,), feedback)

    def _restore(self, entry: Entry, held: _Open, item: Restore) -> None:
        if item.what == "lesson":
            held.teaching.edit(EditLesson(item.tenant, item.subject, decode_edit(item.value)))
            return
        held.changed = held.alerted = True
        if item.what == "session":
            restored = decode_session(item.value)
            restored.group, restored.open = held.session.group, held.session.open
            held.teaching.replace(held.name, held.session, restored)
            held.session, held.steps = restored, []
            self._stage.past.note(held.where, held.name, restored.tracker)
            held.teaching.advise(held.name, restored, entry.arrived)
            erase_steps(self._effects.writes, held.where, held.name)
        elif item.what == "steps":
            steps = msgspec.msgpack.decode(item.value, type=list[Step])
            held.steps += steps
            held.seen.update(seen_id(step.event) for step in steps)
            held.new_ids += [x for step in steps for x in (held.session.arrived, seen_id(step.event))]
        elif item.what == "offered":
            offered = msgspec.msgpack.decode(item.value, type=dict[str, str])
            restore_offered(self._effects.writes, held.where, held.name, offered)
        else:
            held.advice = msgspec.msgpack.decode(item.value, type=tuple[str, str])
