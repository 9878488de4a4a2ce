"""Learn lessons from files, as a server would from the same events."""

from collections import defaultdict
from collections.abc import Iterable

from emotrace.schemas.events import Event
from emotrace.schemas.stored.troubles import Encounter, Troubles
from emotrace.scoring.fixes import troubles
from emotrace.scoring.fixes.catalogue import Catalogue
from emotrace.scoring.steps.commands import read_command
from emotrace.scoring.steps.failures import ending_of


class LessonMiner:
    """It takes all sessions as one fleet's, whatever their subjects."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.catalogue = Catalogue()
        self._sessions: dict[str, Troubles] = defaultdict(Troubles)
        self._time = 0.0
        for event in events:
            self.take(event)

    def take(self, event: Event) -> Troubles:
        """Returns the state of the event's session."""
        name = f"{event.subject}/{event.session}"
        state, ending = self._sessions[name], "worked"
        if event.kind == "tool":
            ending = ending_of(event, read_command(event.tool, event.input or ""))
        if ending not in ("cancelled", "reminded"):
            # Events with no time are ordered as they come.
            self._time = event.time or self._time + 1e-3
            for trouble in troubles.follow(state, event, ending == "failed", False, self._time):
                kept = state.met.get(trouble.signature) is trouble
                self.catalogue.put(name, trouble, Encounter(trouble) if kept else None)
        return state
