"""Merge the sessions that met one trouble into lessons: one for each distinct repair."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from emotrace.schemas.stored.troubles import RECENT, Encounter, LessonEdit, Repair, Trouble
from emotrace.scoring.fixes.invocations import bare
from emotrace.scoring.fixes.repairs import checksums
from emotrace.scoring.fixes.signatures import signature_id, signature_of, template

Status = Literal["active", "pinned", "retired", "unproven"]

_SIGNATURE_CHARS = 12
# The weight of a try, relative to the one after it.
_DECAY = 0.8
# Failed tries in a row that retire a lesson: the first if it has worked no more often, else the second.
_RETIRES_AFTER = 3, 5
# Weak evidence may agree by chance in this share of the sessions.
_BY_CHANCE = 0.05


class Source(NamedTuple):
    """A session in which the repair worked."""

    session: str
    trouble: Trouble
    repair: Repair


class Lesson(Struct):
    id: str
    error: str
    repair: str
    example: str = ""
    status: Status = "active"
    author: Literal["mined", "corrected", "written"] = "mined"
    terms: list[int] = field(default_factory=list)
    # Sessions: that met the trouble, tried the repair, and got past the trouble by it.
    runs: int = 0
    tried: int = 0
    worked: int = 0
    # Sessions: that had it as advice, confirmed showing it, then tried it, and then got past the trouble.
    offered: int = 0
    shown: int = 0
    followed: int = 0
    helped: int = 0
    # The chance that it works, with recent tries counting most.
    reliability: float = 0.5
    last_seen: float = 0.0
    # The clearest comes first. `quoted` are the sessions whose text is in the fields above.
    sources: list[Source] = field(default_factory=list)
    quoted: list[str] = field(default_factory=list)
    own_example: bool = False

    @property
    def signature(self) -> str:
        return signature_in(self.id)

    @property
    def is_offered(self) -> bool:
        return self.status in ("active", "pinned")


def signature_in(lesson_id: str) -> str:
    return lesson_id[:_SIGNATURE_CHARS]


def written_id(error: str, repair: str) -> str:
    found = signature_of("", "run", error)
    signature = found.id if found else signature_id(template(error)[0])
    return signature + blake2b(f"{error}\0{repair}".encode(), digest_size=4).hexdigest()


def edited(earlier: LessonEdit | None, change: LessonEdit) -> LessonEdit:
    """What `change` leaves out stays as it was."""
    if earlier is None:
        return change
    given = {name: getattr(change, name) for name in ("repair", "example", "status")}
    kept = {name: value for name, value in given.items() if value is not None}
    return replace(earlier, time=max(earlier.time, change.time), **kept)


def merge(
    signature: str, encounters: Mapping[str, Encounter], runs: int, edits: Iterable[LessonEdit] = ()
) -> list[Lesson]:
    """`encounters` are by session. A repair that includes a smaller one counts for the smaller."""
    recent = sorted(encounters.items(), key=lambda pair: (pair[1].trouble.last, pair[0]))[-2 * RECENT :]
    own = {edit.id: edit for edit in edits if signature_in(edit.id) == signature}
    groups: dict[frozenset[int], list[Source]] = {}
    for session, each in recent:
        for repair in each.trouble.tries:
            if repair.worked and not repair.refuted:
                groups.setdefault(frozenset(repair.terms), []).append(Source(session, each.trouble, repair))
    lessons = []
    # What a person has edited keeps its id, even once a smaller repair is known.
    cores = [frozenset(edit.terms) for edit in own.values() if not edit.error]
    while groups:
        core = cores.pop() if cores else max(groups, key=lambda terms: _support(terms, groups))
        if included := [terms for terms in groups if core <= terms]:
            sources = [source for terms in included for source in groups.pop(terms)]
            lessons.append(_mined(signature, core, sources, recent))
    lessons += [_written(edit, recent) for edit in own.values() if edit.error]
    for lesson in lessons:
        lesson.runs = max(runs, lesson.tried)
        if edit := own.get(lesson.id):
            _apply(edit, lesson)
    return sorted(lessons, key=lambda each: (-each.worked * each.reliability, each.id))


def _support(
    core: frozenset[int], groups: Mapping[frozenset[int], list[Source]]
) -> tuple[int, int, list[int]]:
    return sum(len(sources) for terms, sources in groups.items() if core <= terms), -len(core), sorted(core)


def _mined(
    signature: str, core: frozenset[int], sources: list[Source], recent: Sequence[tuple[str, Encounter]]
) -> Lesson:
    wordings = Counter(source.repair.text for source in sources)
    sources.sort(
        key=lambda s: (
            len(s.repair.terms),
            -wordings[s.repair.text],
            s.repair.weak,
            len(s.repair.example),
            s.session,
        )
    )
    # Of the lines that stand for one signature, one that says "error" is the most telling.
    lines = Counter(source.trouble.error for source in sources)
    titled = max(sources, key=lambda s: (s.trouble.error[:6] == "error:", lines[s.trouble.error]))
    terms, first = sorted(core), sources[0]
    id = signature + blake2b(repr(terms).encode(), digest_size=4).hexdigest()
    error = titled.trouble.error
    lesson = Lesson(id, error, first.repair.text, first.repair.example, terms=terms, sources=sources)
    lesson.quoted = [first.session, titled.session]
    failing = _count(lesson, recent, lambda repair: core.issubset(repair.terms))
    if failing >= _RETIRES_AFTER[lesson.worked > _RETIRES_AFTER[0]]:
        lesson.status = "retired"
    elif lesson.worked < max(2, len(recent) * _BY_CHANCE) and all(source.repair.weak for source in sources):
        lesson.status = "unproven"
    return lesson


def _written(edit: LessonEdit, recent: Sequence[tuple[str, Encounter]]) -> Lesson:
    lesson = Lesson(edit.id, edit.error, "", author="written", last_seen=edit.time)
    words = set(checksums(bare(word).strip("`.,;").partition("=")[0] for word in (edit.repair or "").split()))
    failing = _count(lesson, recent, lambda repair: not words.isdisjoint(repair.terms))
    if failing >= _RETIRES_AFTER[1]:
        lesson.status = "retired"
    return lesson


def _count(
    lesson: Lesson, recent: Sequence[tuple[str, Encounter]], includes: Callable[[Repair], bool]
) -> int:
    """Fill in its counts, and return how many of the latest tries failed in a row."""
    good = weight = 0.0
    failing = 0
    for _, each in recent:
        tries = [repair for repair in each.trouble.tries if includes(repair)]
        if tries:
            worked = any(repair.worked and not repair.refuted for repair in tries)
            lesson.tried += 1
            lesson.worked += worked
            lesson.last_seen = max(lesson.last_seen, each.trouble.last)
            good, weight = good * _DECAY + worked, weight * _DECAY + 1
            failing = 0 if worked else failing + 1
        if offers := [offer for offer in each.offers if lesson.id in offer.lessons and not offer.withheld]:
            after = [repair for repair in tries if repair.position > offers[0].position]
            lesson.offered += 1
            lesson.shown += any(offer.shown for offer in offers)
            lesson.followed += bool(after)
            lesson.helped += any(repair.worked for repair in after)
    lesson.reliability = (good + 0.5) / (weight + 1)
    return failing


def _apply(edit: LessonEdit, lesson: Lesson) -> None:
    if edit.repair is not None:
        lesson.repair, lesson.example, lesson.own_example = edit.repair, "", True
    if edit.example is not None:
        lesson.example, lesson.own_example = edit.example, True
    if lesson.own_example and not edit.error:
        lesson.author = "corrected"
    if edit.status in ("pinned", "retired"):
        lesson.status = edit.status
    elif lesson.status == "unproven" or (edit.status and edit.time > lesson.last_seen):
        # A person vouches for it, until it is tried again.
        lesson.status = "active"
