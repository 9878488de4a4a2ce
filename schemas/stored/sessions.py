"""A session as the store holds it."""

from msgspec import Struct, field

from emotrace.schemas.states import Alert
from emotrace.schemas.stored.accounts import Account
from emotrace.schemas.stored.attempts import Attempt
from emotrace.schemas.stored.echoes import Echoes
from emotrace.schemas.stored.tracker import Tracker
from emotrace.schemas.stored.troubles import Offer, Troubles


class SessionRecord(Struct, omit_defaults=True):
    tracker: Tracker = field(default_factory=Tracker)
    attempt: Attempt = field(default_factory=Attempt)
    echoes: Echoes = field(default_factory=Echoes)
    # When its latest event arrived, and how many of its events were texts.
    arrived: float = 0.0
    turns: int = 0
    # Where it is listed and counted, as of the last commit.
    group: str = ""
    open: bool = False
    troubles: Troubles = field(default_factory=Troubles)
    offers: list[Offer] = field(default_factory=list)
    # Whether advice is kept from it; None if it began while advice was kept from no session.
    withheld: bool | None = None
    account: Account = field(default_factory=Account)

    @property
    def stuck_alert(self) -> Alert | None:
        """The alert that calls for advice: it stands, and the session is still going."""
        if self.tracker.closed or not self.tracker.stuck:
            return None
        return next((a for a in reversed(self.tracker.alerts) if a.kind == "stuck" and not a.cleared), None)
