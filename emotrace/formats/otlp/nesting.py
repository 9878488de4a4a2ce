"""What only several spans together show: their order, who is a sub-agent, and who repeats whom."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from emotrace.formats.otlp.told import Told, origin_of
from emotrace.schemas.stored.model_calls import thread_name

_DEEPEST = 64
# One agent's calls have at most two parents still open: its own span, and that of the step in progress.
_OPEN_PARENTS = 2


def arrange(tellings: list[Told], live: bool) -> list[Told]:
    """The spans in the order in which their steps count. With `live`, an absent parent is still running."""
    traces: defaultdict[str, dict[str, Told]] = defaultdict(dict)
    for told in tellings:
        traces[told.trace].setdefault(told.span, told)
    ordered: list[tuple[tuple[float, int], Told]] = []
    for spans in traces.values():
        trace = _Trace(spans)
        trace.drop_repeats()
        trace.name_threads(live)
        ordered += trace.timed()
    return [told for _, told in sorted(ordered, key=lambda pair: pair[0])]


class _Trace:
    def __init__(self, spans: dict[str, Told]) -> None:
        self._spans = spans
        self._telling = [told for told in spans.values() if told.steps]

    def drop_repeats(self) -> None:
        heard = {told.parent for told in self._telling if any(origin_of(s) == "chat" for s in told.steps)}
        for told in self._telling:
            origins = {origin_of(step) for step in told.steps}
            if "served" in origins and any(above.role == "tool" for above in self._above(told)):
                told.steps = []
            if "end" in origins and any(_ends(above) for above in self._above(told)):
                told.without("end", "total")
            if "opening" in origins and heard:
                told.without("opening")

    def name_threads(self, live: bool) -> None:
        agents = self._sub_agents()
        open_parents = (
            {self._top(told).parent for told in self._telling if told.role == "tool"} if live else ()
        )
        fans_out = len(open_parents) > _OPEN_PARENTS
        if not agents and not fans_out:
            return
        for told in self._telling:
            agent = next((each for each in (told, *self._above(told)) if each.span in agents), None)
            if agent:
                thread = thread_name(agent.agent, agent.span)
            elif fans_out and (parent := self._top(told).parent):
                thread = thread_name(told.agent, parent)
            else:
                continue
            told.without("end")
            for step in told.steps:
                step["thread"] = thread

    def timed(self) -> Iterator[tuple[tuple[float, int], Told]]:
        """Spans count as they ended, but a model call comes before the spans inside it."""
        order = {told.span: (told.end, 0) for told in self._spans.values()}
        for told in sorted(self._spans.values(), key=lambda told: (told.end, -told.start)):
            if (
                told.role in ("chat", "tool")
                and told.parent in order
                and self._spans[told.parent].role == "chat"
            ):
                end, depth = order[told.span]
                order[told.parent] = min(order[told.parent], (end, depth - 1))
        chatted = any(told.role == "chat" for told in self._telling)
        for told in self._spans.values():
            if not chatted and told.steps and told.role != "tool" and told.steps[0]["kind"] == "user":
                # The request is known only from the agent's span, which ended last.
                yield (told.start, -_DEEPEST), replace(told, steps=[told.steps.pop(0)])
            yield order[told.span], told

    def _sub_agents(self) -> set[str]:
        """The agents that a tool started, and those that ran beside another."""
        agents = sorted(
            (told for told in self._spans.values() if told.role == "agent"), key=lambda t: t.start
        )
        found, running = set(), list[Told]()
        for agent in agents:
            above = list(self._above(agent))
            if any(each.role == "tool" for each in above):
                found.add(agent.span)
            outer = {each.span for each in above}
            running = [other for other in running[-_DEEPEST:] if other.end > agent.start]
            for other in running:
                # With spans missing in between, one that encloses the other may be its ancestor.
                related = other.span in outer or any(each is agent for each in self._above(other))
                if not related and self._top(other).parent == self._top(agent).parent:
                    found |= {agent.span, other.span}
            running.append(agent)
        return found

    def _above(self, told: Told) -> Iterator[Told]:
        def ancestors(span: Told) -> Iterator[Told]:
            while parent := self._spans.get(span.parent):
                yield (span := parent)

        return islice(ancestors(told), _DEEPEST)

    def _top(self, told: Told) -> Told:
        return (told, *self._above(told))[-1]


def _ends(told: Told) -> bool:
    return any(step["kind"] == "outcome" for step in told.steps)
