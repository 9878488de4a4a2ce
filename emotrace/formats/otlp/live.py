"""One export request's spans as events."""

from collections.abc import Iterable

from msgspec import Struct

from emotrace.formats.blindness import CONTENT_OFF, NO_CALLS, NO_CONVENTION, Blindness
from emotrace.formats.otlp.nesting import arrange
from emotrace.formats.otlp.spans import Span
from emotrace.formats.otlp.steps import tell
from emotrace.formats.otlp.told import Told, place
from emotrace.schemas.checking import BadEvent
from emotrace.schemas.events import Event


class Conversion(Struct):
    events: list[Event]
    # A reason for each span or record that was refused, in whole or in part.
    rejected: list[str]
    notice: str
    subjects: set[str]
    # The session of each trace.
    placed: dict[str, str] = {}


def convert(spans: Iterable[Span], placed: dict[str, str]) -> Conversion:
    """`placed` holds the session of each trace that earlier requests began, and gains this one's."""
    rejected = []
    tellings: list[Told] = []
    for span in spans:
        try:
            tellings.append(tell(span))
        except BadEvent as error:
            rejected.append(f"span {span.name[:80]!a}: {error}")
    tellings = arrange(tellings, live=True)
    ahead = {told.trace: told.named for told in reversed(tellings) if told.named}
    begun = any(told.trace in placed for told in tellings)
    events, seen = [], set[tuple[str, str, str]]()
    for told in tellings:
        session = place(told, placed, ahead)
        # Each model call repeats the history, which is checked only once.
        told.steps = [step for step in told.steps if (told.subject, session, step["id"]) not in seen]
        seen.update((told.subject, session, step["id"]) for step in told.steps)
        results = list(told.events(session))
        rejected += [f"span {told.span}: {result}" for result in results if isinstance(result, BadEvent)][:1]
        events += [result for result in results if isinstance(result, Event)]
    notice = _notice(tellings, events, begun)
    return Conversion(events, rejected, notice, {told.subject for told in tellings}, placed)


def _notice(tellings: list[Told], events: list[Event], begun: bool) -> str:
    """Why there are no steps, or blind ones. `begun` says that an earlier request gave these traces some."""
    if begun or any(event.outcome != "unknown" for event in events):
        blindness = Blindness()
        for event in events:
            blindness.count(event)
        return blindness.notice()
    roles = {told.role for told in tellings}
    if "chat" in roles:
        return CONTENT_OFF
    if events and "tool" not in roles:
        return NO_CALLS
    return NO_CONVENTION if roles == {""} else ""
