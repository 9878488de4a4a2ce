"""What the fleet's filters read of a session."""

from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

from emotrace.schemas.events import Outcome
from emotrace.schemas.states import PAGING, Alert, AlertKind
from emotrace.schemas.stored.sessions import SessionRecord

_SEARCHED_CHARS = 200
_SEARCHED_ERRORS = 5


class Listing(Struct, array_like=True, gc=False):
    closed: bool
    outcome: Outcome | None
    imported: bool
    # It has messages, so `remember` may have raised an alert of its own.
    talks: bool
    # The kinds of its alerts, and of those that page and are not cleared.
    raised: list[AlertKind]
    standing: list[AlertKind]
    # Its goal, its first errors and its last alert's evidence, case-folded.
    words: str

    def add_alerts(self, alerts: Sequence[Alert]) -> None:
        self.raised += dict.fromkeys(alert.kind for alert in alerts)
        self.standing += [alert.kind for alert in alerts if alert.cleared is None and alert.kind in PAGING]

    @property
    def needs_attention(self) -> bool:
        return "silent" in self.standing or (bool(self.standing) and not self.closed)


def listing_of(session: SessionRecord) -> Listing:
    tracker = session.tracker
    texts = [
        session.attempt.goal,
        *(t.error for t in islice(session.troubles.met.values(), _SEARCHED_ERRORS)),
    ]
    words = [text[:_SEARCHED_CHARS] for text in texts] + [alert.evidence for alert in tracker.alerts[-1:]]
    listing = Listing(
        tracker.closed,
        tracker.outcome,
        tracker.imported,
        session.turns > 0,
        [],
        [],
        "\n".join(words).casefold(),
    )
    if tracker.alerts:
        listing.add_alerts(tracker.alerts)
    return listing
