"""From one span to its events.

Spans arrive in any batches at any server, so ids come from the span and its session alone. A message is known
by its content and by how often the history held the same before it, which a trimmed history cannot
double. `schemas/stored/echoes.py` drops what is still told twice.
"""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from emotrace.formats.otlp.chats import turns_of
from emotrace.formats.otlp.spans import ERROR, OK, Span
from emotrace.formats.reader import Step, digest
from emotrace.formats.turns import Turn, steps_of
from emotrace.formats.values import first, label, mapping, number, parsed, tool_result
from emotrace.schemas import limits
from emotrace.schemas.checking import BadEvent, check_event, clip
from emotrace.schemas.events import Event
from emotrace.schemas.stored.echoes import OTEL

_SESSIONS = (
    "emotrace.session",
    "gen_ai.conversation.id",
    "session.id",
    "gcp.vertex.agent.session_id",
    "traceloop.association.properties.session_id",
)
_ROLES = {
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("chat", "text_completion", "generate_content", "completion", "llm"), "chat"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow", "agent", "workflow", "chain"), "agent"),
}
_ROLE_KEYS = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "llm.request.type")
_CHAT_KEYS = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "gcp.vertex.agent.llm_request")
_INPUTS = ("input.value", "traceloop.entity.input")
_OUTPUTS = ("output.value", "traceloop.entity.output")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments", *_INPUTS)
_RESULTS = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response", *_OUTPUTS)
_TOKENS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
)
# What OpenInference and Google's ADK put in place of hidden content.
_HIDDEN = ("__REDACTED__", "<not specified>")


class Told(Struct):
    """What one span tells. Each step's `id` is unique in its session."""

    trace: str
    span: str
    end: float
    subject: str
    # The session that the span names, if any, and the one it belongs to otherwise.
    named: str
    implied: str
    role: str
    steps: list[Step]
    # A model call that holds no reply in its history, and so starts a run.
    opens: bool = False
    # For a root that is no agent's, such as a web request: its steps, if its trace proves to be a session.
    ending: list[Step] = []

    def events(self, session: str) -> Iterator[Event | BadEvent]:
        for step in self.steps:
            names = {"subject": self.subject, "session": session, "id": digest(session, step["id"])}
            try:
                yield check_event(step | names)
            except BadEvent as error:
                yield error


def place(told: Told, placed: dict[str, str], ahead: dict[str, str]) -> str:
    """The span's session. Often only some spans of a trace name it, and the others must follow them.

    `placed` has the session that each trace's latest steps went to, and is updated. `ahead` has the
    names given by spans that are in hand but end later.
    """
    earlier = placed.get(told.trace)
    if earlier == told.trace and told.role not in ("chat", "tool"):
        # If the root brings a name, it is too late for the steps under it.
        told.steps = told.steps or told.ending
        return earlier
    session = told.named or earlier or ahead.get(told.trace) or told.implied
    if told.steps or told.named:
        placed[told.trace] = session
    return session


def tell(span: Span) -> Told:
    """Raises `BadEvent` for an agent's span that cannot be placed. Other spans tell of no steps."""
    span.attributes = {key: value for key, value in span.attributes.items() if value not in _HIDDEN}
    known = span.resource | span.attributes
    subject = label(first(known, "emotrace.subject", "service.name")) or "unknown_service"
    named = next(filter(None, (label(known.get(key)) for key in _SESSIONS)), "")
    told = Told(span.trace, span.id, span.end, subject, named, span.trace, _role(span), [])
    if told.role and not (span.trace.strip("0") and span.id.strip("0")):
        raise BadEvent("it has no trace id or no span id")
    if told.role == "tool":
        told.steps = _tool(span)
    elif told.role == "chat":
        _chat(span, told)
    elif told.role == "agent" and (not span.parent or (named and _operation(span) == "invoke_agent")):
        told.steps = _agent(span)
    elif not span.parent:
        told.ending = [_end(span)]
    if (outcome := span.attributes.get("emotrace.outcome")) is not None:
        told.steps = [step for step in told.steps if step["kind"] != "outcome"]
        told.steps.append(_step(span, "verdict", {"kind": "outcome", "outcome": outcome}))
    return told


def _operation(span: Span) -> str:
    return label(span.attributes.get("gen_ai.operation.name")).lower()


def _role(span: Span) -> str:
    declared = [label(span.attributes[key]).lower() for key in _ROLE_KEYS if key in span.attributes]
    if declared:
        return next((_ROLES[word] for word in declared if word in _ROLES), "")
    if "gen_ai.tool.name" in span.attributes or span.name.startswith("execute_tool "):
        return "tool"
    chatted = any(key.startswith(_CHAT_KEYS) for key in span.attributes)
    return "chat" if chatted or any(name.startswith("gen_ai.") for name, _ in span.events) else ""


def _step(span: Span, origin: str, step: Step, call: str = "") -> Step:
    mark = {"origin": origin, "trace": span.trace, "span": span.id, "parent": span.parent, "call": call}
    own = {"id": digest(span.trace, span.id, step["kind"]), "time": span.end or None}
    return own | step | {"metadata": {OTEL: mark}}


def _tool(span: Span) -> list[Step]:
    attributes = span.attributes
    tool = label(first(attributes, "gen_ai.tool.name", "tool.name", "traceloop.entity.name"))
    tool = tool or span.name.removeprefix("execute_tool ").strip() or "tool"
    if tool.startswith("(merged"):
        # Google's ADK sums up parallel calls, each of which has its own span.
        return []
    raised = next((fields for name, fields in reversed(span.events) if name == "exception"), None)
    failed = span.status == ERROR or (
        span.status != OK and ("error.type" in attributes or raised is not None)
    )
    arguments, output = first(attributes, *_ARGUMENTS), first(attributes, *_RESULTS)
    if arguments == output == attributes.get("gcp.vertex.agent.tool_response") == "{}":
        # How ADK hides content.
        arguments = output = None
    if failed and not output:
        output = label(mapping(raised).get("exception.message")) or span.status_message or output
    # Instrumentations set OK whenever the function returns, so where there is a result, that is the judge.
    result = tool_result(output, False if failed else True if output is None else None)
    duration = round(span.end - span.start, 6) if 0 < span.start <= span.end else None
    step = {"kind": "tool", "tool": tool, "input": arguments, "duration": duration}
    call = label(first(attributes, "gen_ai.tool.call.id", "tool_call.id", "tool.id"))
    return [_step(span, "tool", step | result, call)]


def _chat(span: Span, told: Told) -> None:
    history, reply = turns_of(span)
    told.opens = not any(turn.kind == "agent" for turn in history)
    if not span.parent and not told.named:
        opening = _opening(history + reply)
        if not opening:
            return
        # Only the model's client is instrumented: each call is a trace, and a run is known by how it began.
        told.implied = f"chat-{digest(span.resource.get('service.instance.id'), opening)[:12]}"
    for turn in history:
        turn.time = span.start or None
    steps = steps_of(history + reply)
    if reply and reply[0].texts and steps:
        tokens = sum(number(first(span.attributes, *keys)) or 0 for keys in _TOKENS)
        steps[-1] |= {"time": span.end or None, "tokens": tokens or None}
    repeats: Counter[str] = Counter()
    for step in steps:
        call = step.get("id", "")
        key = digest(step["kind"], call or [step.get("text"), step.get("tool"), parsed(step.get("input"))])
        repeats[key] += 1
        told.steps.append(_step(span, "chat", step | {"id": f"{key}.{repeats[key]}", "duration": None}, call))


def _opening(turns: list[Turn]) -> list[object]:
    """Everything up to the model's first reply, whose call ids are as good as a run's id."""
    said: list[object] = []
    for turn in turns:
        if turn.kind:
            said += [turn.text, [(call.id, call.tool) for call in turn.calls]]
        if turn.kind == "agent":
            return said
    return []


def _agent(span: Span) -> list[Step]:
    """The request and the answer, for agents whose model calls are not traced, and the run's end."""
    history, reply = turns_of(span)
    asked = [turn.text for turn in history if turn.kind == "user" and turn.texts]
    request = asked[-1] if asked else label(first(span.attributes, *_INPUTS))
    answer = reply[0].text if reply else label(first(span.attributes, *_OUTPUTS))
    request, answer = clip(request, limits.TEXT_CHARS), clip(answer, limits.TEXT_CHARS)
    asking: Step = {"kind": "user", "text": request, "time": span.start or None}
    steps = [
        _step(span, "agent", step) for step in (asking, {"kind": "agent", "text": answer}) if step["text"]
    ]
    return [*steps, _end(span)]


def _end(span: Span) -> Step:
    # A run that returned may still be wrong.
    outcome = "failure" if span.status == ERROR and not span.parent else "unknown"
    return _step(span, "end", {"kind": "outcome", "outcome": outcome})
