"""A session's arc on its way from `detect` to `remember`."""

from collections.abc import Iterable

import msgspec

from emotrace.schemas.stored.items import Draft
from emotrace.schemas.stored.memories import Arc, Memory
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.schemas.stored.tracker import Course, Process
from emotrace.scoring.states.trajectory import trajectory_of_course
from emotrace.scoring.steps.process import vector_of_process
from emotrace.scoring.vectors import to_half
from emotrace.store.keys import SubjectKeys
from emotrace.store.sessions import encode

_decode_sums = msgspec.msgpack.Decoder(tuple[Course | None, Process]).decode


def draft_of(where: SubjectKeys, name: str, session: SessionRecord, memories: list[Memory]) -> Draft:
    """The arc goes as running sums. Most are overtaken within a batch, and never need their vectors."""
    tracker = session.tracker
    arc = Arc(name, b"", b"", tracker.context, tracker.outcome, tracker.states[:], tracker.breakthroughs[:])
    sums = encode((tracker.course if tracker.reading else None, tracker.process))
    return Draft(where.tenant, where.subject, memories, arc, tracker.escalated, sums, tracker.imported)


def complete_arcs(drafts: Iterable[Draft]) -> None:
    """Give the last arc of each of one subject's sessions its vectors."""
    for arc, sums in {draft.arc.session: (draft.arc, draft.sums) for draft in drafts}.values():
        course, process = _decode_sums(sums)
        arc.trajectory = to_half(trajectory_of_course(course)) if course else b""
        arc.process = to_half(vector_of_process(process))
