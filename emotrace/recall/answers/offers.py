"""What a session was offered, and when. It is quoted as it stands now, so erased text is not in it."""

from collections.abc import Mapping
from typing import Any

from redis import Redis

from emotrace.recall.answers.briefing import lesson_fields
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.schemas.times import format_time
from emotrace.scoring.fixes.advice import fixes_text
from emotrace.scoring.fixes.catalogue import Catalogue
from emotrace.scoring.fixes.lessons import signature_in
from emotrace.store.keys import SubjectKeys, digest
from emotrace.store.lessons import StoredLessons
from emotrace.store.memories import read_memories
from emotrace.store.sessions import offered_fixes


def read_offers(
    redis: Redis,
    where: SubjectKeys,
    session: SessionRecord,
    now: Mapping[bytes, bytes],
    personal: bool,
) -> list[dict[str, Any]]:
    """Oldest first. `now` is the session's hash."""
    signatures = {signature_in(id) for offer in session.offers for id in offer.lessons}
    found = Catalogue(StoredLessons(redis, where)).all_lessons(signatures) if signatures else []
    lessons = {lesson.id: lesson for lesson in found}
    offers: list[dict[str, Any]] = [
        {field: getattr(offer, field) for field in ("what", "event", "time", "shown", "withheld")}
        | {
            "lessons": [lesson_fields(lessons[id], personal) for id in offer.lessons if id in lessons],
            "fixes": "",
        }
        for offer in session.offers
    ]
    alerts = {digest(alert.event): alert for alert in session.tracker.alerts}
    for id, offered in offered_fixes(now).items():
        if alert := alerts.get(id):
            time, *ids = offered.split()
            fixes = fixes_text([fix for fix in read_memories(redis, where, ids).values() if fix], personal)
            offer = {
                "what": "advice",
                "event": alert.event,
                "time": float(time),
                "shown": False,
                "withheld": False,
            }
            offers.append(offer | {"lessons": [], "fixes": fixes})
    return [offer | {"time": format_time(offer["time"])} for offer in sorted(offers, key=lambda o: o["time"])]
