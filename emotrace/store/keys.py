"""The name of every key. Users' names are percent-encoded, so they can hold no separator, brace or glob."""

import hashlib
from functools import lru_cache
from urllib.parse import quote, unquote

META = "emotrace:meta"
CHECKPOINTS = "emotrace:checkpoints"
API_KEYS = "emotrace:api-keys"
TENANTS = "emotrace:tenants"
DEAD_LETTERS = "emotrace:dead-letters"
WEBHOOKS = "emotrace:webhooks"
ROUTING = "emotrace:routing"
LLM_TASKS = "emotrace:llm-tasks"
TALLY = "emotrace:tally"


@lru_cache(16_384)
def escape(name: str) -> str:
    return quote(name, safe="")


def digest(*parts: str) -> str:
    """Stands for names in places where the names themselves must not outlive an erasure."""
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=8).hexdigest()


def owner(tenant: str, subject: str, session: str | None = None) -> str:
    """How the ids in a collection begin, by which a subject's or a session's are found and erased."""
    return digest(tenant, subject) + ("" if session is None else digest(session))


def owners(tenant: str, subject: str, sessions: list[str]) -> list[str]:
    """Those of these sessions, or with none that of the whole subject."""
    return [owner(tenant, subject, session) for session in sessions] or [owner(tenant, subject)]


def open_sessions(partition: int) -> str:
    return f"emotrace:open:{partition}"


def erasures(partition: int) -> str:
    return f"emotrace:erasures:{partition}"


def shown(tenant: str, subject_digest: str) -> str:
    """A recall's id leads here without the subject's name."""
    return f"emotrace:{{{escape(tenant)}}}:shown:{subject_digest}"


def split_ref(ref: bytes) -> list[str]:
    return [unquote(part) for part in ref.decode().split("/")]


class TenantKeys:
    def __init__(self, tenant: str) -> None:
        self._prefix = prefix = f"emotrace:{{{escape(tenant)}}}:"
        self.weights = prefix + "weights"
        self.feedback = prefix + "feedback"
        self.sessions = prefix + "sessions"
        self.listings = prefix + "listings"
        # By the time of the alert: running sessions where one stands; those that fell silent or were upset.
        self.alerted = prefix + "alerted"
        self.noticed = prefix + "noticed"
        self.subjects = prefix + "subjects"
        self.statements = prefix + "statements"
        self.recalls = prefix + "recalls"
        self.recall_sizes = prefix + "recall-sizes"
        self.standing = prefix + "standing"
        self.deliveries = prefix + "deliveries"

    def route_lease(self, route: str) -> str:
        return f"{self._prefix}posting:{escape(route)}"

    def sessions_in(self, group: str) -> str:
        return f"{self.sessions}:{group}"


class SubjectKeys:
    """All that hold its data share one hash tag."""

    def __init__(self, tenant: str, subject: str) -> None:
        self.tenant, self.subject = tenant, subject
        self._tag = f"{escape(tenant)}/{escape(subject)}"
        self._prefix = prefix = f"emotrace:{{{self._tag}}}:"
        # Written by detect.
        self.sessions = prefix + "sessions"
        self.names = prefix + "names"
        self.seen = prefix + "seen"
        self.norms = prefix + "norms"
        # Written by remember.
        self.memories = prefix + "memories"
        self.order = prefix + "order"
        self.members = prefix + "members"
        self.mentions = prefix + "mentions"
        self.arcs = prefix + "arcs"
        self.parts = prefix + "parts"
        self.changes = prefix + "changes"
        # Written by advise.
        self.advised = prefix + "advised"
        # Written by the API.
        self.cache = prefix + "recall"
        self.shown = shown(tenant, digest(subject))

    def ref(self, session: str) -> str:
        """How lists that span subjects name a session."""
        return f"{self._tag}/{escape(session)}"

    def now(self, session: str) -> str:
        return f"{self._prefix}now:{escape(session)}"

    def steps(self, session: str) -> str:
        return f"{self._prefix}steps:{escape(session)}"


tenant_keys = lru_cache(1_024)(TenantKeys)
subject_keys = lru_cache(4_096)(SubjectKeys)


def subject_pattern(tenant: str | None, name: str) -> str:
    """Matches the key `name` of each of a tenant's subjects, or of every tenant's."""
    return f"emotrace:{{{'*' if tenant is None else escape(tenant)}/*}}:{name}"


def subject_of(key: bytes) -> SubjectKeys:
    return subject_keys(*split_ref(key[key.index(b"{") + 1 : key.index(b"}")]))
