"""Which entries must keep their order: those that share a session of a subject.

Stored progress names these lanes, so an item's lanes must never change.
"""

from emotrace.schemas.checking import well_formed
from emotrace.schemas.events import DEFAULT_TENANT
from emotrace.schemas.stored.items import Draft, Erase, Forwarded, Restore
from emotrace.streams.topics import Topic
from emotrace.workers.runtime.stage import Refused

# A tenant, a subject, and sessions. The session "" is for what belongs to the subject itself.
Place = tuple[str, str, tuple[str, ...]]

# Among an item's sessions: it keeps its order with all else of its subject.
EVERY_SESSION = "\0"


def place_of(topic: Topic, item: object) -> Place:
    if topic == "feedback":
        # The weights that it moves are the tenant's.
        return getattr(item, "tenant", ""), "", ("",)
    if type(item) is Draft:
        return item.tenant, item.subject, (item.arc.session,)
    if type(item) is Forwarded:
        return place_of(topic, item.event)
    if type(item) is Erase:
        # With "", so that it also follows imports and edits, which may quote any session.
        whole = not item.sessions or "" in item.sessions
        return item.tenant, item.subject, ("", EVERY_SESSION) if whole else ("", *item.sessions)
    if type(item) is Restore:
        return item.tenant, item.subject, (item.name if topic == "events" else "",)
    if type(item) is Refused:
        # Its dead letter is erased with the session that it names.
        raw = item.raw if isinstance(item.raw, dict) else {}
        tenant, subject, session = (
            well_formed(str(raw.get(n) or "")) for n in ("tenant", "subject", "session")
        )
        return tenant or DEFAULT_TENANT, subject, (session,)
    return getattr(item, "tenant", ""), getattr(item, "subject", ""), (getattr(item, "session", ""),)
