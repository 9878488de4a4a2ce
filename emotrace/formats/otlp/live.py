"""One export request's spans as events."""

from collections.abc import Iterable

from msgspec import Struct

from emotrace.formats.blindness import CONTENT_OFF, Blindness
from emotrace.formats.otlp.spans import Span
from emotrace.formats.otlp.steps import Told, place, tell
from emotrace.schemas.checking import BadEvent
from emotrace.schemas.events import Event


class Conversion(Struct):
    events: list[Event]
    # A reason for each span that was refused, in whole or in part.
    rejected: list[str]
    notice: str


def convert(spans: Iterable[Span], placed: dict[str, str]) -> Conversion:
    """Spans count in the order in which they ended, as they would one by one.

    `placed` holds the session of each trace that earlier requests began, and gains this one's.
    """
    rejected = []
    tellings: list[Told] = []
    for span in sorted(spans, key=lambda span: span.end):
        try:
            tellings.append(tell(span))
        except BadEvent as error:
            rejected.append(f"span {span.name[:80]!a}: {error}")
    ahead = {told.trace: told.named for told in reversed(tellings) if told.named}
    events: dict[tuple[str, str], Event] = {}
    blindness = Blindness()
    for told in tellings:
        results = list(told.events(place(told, placed, ahead)))
        rejected += [f"span {told.span}: {result}" for result in results if isinstance(result, BadEvent)][:1]
        for event in results:
            if isinstance(event, Event) and events.setdefault((event.subject, event.id), event) is event:
                blindness.count(event)
    unheard = not events and any(told.role == "chat" for told in tellings)
    return Conversion(list(events.values()), rejected, CONTENT_OFF if unheard else blindness.notice())
