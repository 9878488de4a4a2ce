"""From one span to its steps.

Spans arrive in any batches at any server, so ids come from the span and its session alone. A message is known
by its content and by how often the history held the same before it, which a trimmed history cannot
double. `schemas/stored/echoes.py` drops what is still told twice.
"""

import re
from collections import Counter

from emotrace.formats.otlp.calls import INPUTS, OUTPUTS, call_of, is_paused
from emotrace.formats.otlp.chats import turns_of
from emotrace.formats.otlp.langfuse import with_standard_names
from emotrace.formats.otlp.spans import ERROR, Span
from emotrace.formats.otlp.told import Told
from emotrace.formats.otlp.usage import usage_of
from emotrace.formats.reader import Step, digest
from emotrace.formats.turns import Conversation, Turn
from emotrace.formats.values import first, label, parsed
from emotrace.schemas import limits
from emotrace.schemas.checking import BadEvent, clip
from emotrace.schemas.stored.echoes import OTEL

_SESSIONS = (
    *("emotrace.session", "gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id"),
    *("traceloop.association.properties.session_id", "traceloop.association.properties.thread_id"),
    *("ai.telemetry.metadata.sessionId", "langfuse.session.id", "langsmith.metadata.thread_id"),
)
_ROLES = {
    **dict.fromkeys(("execute_tool", "tool", "ai.toolcall"), "tool"),
    **dict.fromkeys(
        ("chat", "text_completion", "generate_content", "completion", "llm", "generation"), "chat"
    ),
    **dict.fromkeys(("invoke_agent", "agent"), "agent"),
    **dict.fromkeys(("invoke_workflow", "workflow", "chain"), "chain"),
    **{
        f"ai.{verb}{what}{call}": role
        for verb in ("generate", "stream")
        for what in ("text", "object")
        for call, role in (("", "agent"), (f".do{verb}", "chat"))
    },
}
_ROLE_KEYS = (
    *("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "llm.request.type"),
    *("ai.operationId", "langsmith.span.kind", "langfuse.observation.type"),
)
_CHAT_KEYS = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "gcp.vertex.agent.llm_request")
_AGENTS = ("gen_ai.agent.name", "agent.name", "ai.telemetry.functionId")
# What OpenInference and Google's ADK put in place of hidden content.
_HIDDEN = ("__REDACTED__", "<not specified>")
# Carries a model call's usage to the step that it produces, and is no step itself.
_NOTE: Step = {"kind": "note", "text": ""}
# LangGraph's path to a node, in which all before the last "|" is one run of a subgraph.
_SUBGRAPH = re.compile(r'"langgraph_checkpoint_ns": ?"([^"]*)\|')


def tell(span: Span) -> Told:
    """Raises `BadEvent` for an agent's span that cannot be placed. Other spans tell of no steps."""
    span.attributes = {key: value for key, value in span.attributes.items() if value not in _HIDDEN}
    if "langfuse.observation.type" in span.attributes:
        span.attributes = with_standard_names(span.attributes)
    known = span.resource | span.attributes
    subject = label(first(known, "emotrace.subject", "service.name")) or "unknown_service"
    named = next(filter(None, (label(known[key]) for key in _SESSIONS if key in known)), "")
    role, agent = _role(span), label(first(known, *_AGENTS))[:100]
    told = Told(span.trace, span.id, span.parent, span.start, span.end, subject, named, span.trace, role)
    told.agent = agent
    if role and not (span.trace.strip("0") and span.id.strip("0")):
        raise BadEvent("it has no trace id or no span id")
    if role == "tool":
        _tool(span, told)
    elif role == "chat":
        _chat(span, told)
    elif role and (not span.parent or _stands_alone(span, named)):
        told.steps = _agent(span)
    elif not span.parent:
        told.ending = [_end(span)]
    if (outcome := span.attributes.get("emotrace.outcome")) is not None:
        told.without("end")
        told.steps.append(_step(span, "verdict", {"kind": "outcome", "outcome": outcome}))
    return told


def _stands_alone(span: Span, named: str) -> bool:
    """An agent that names its conversation may run inside a request whose span never comes."""
    return bool(named) and label(span.attributes.get("gen_ai.operation.name")).lower() == "invoke_agent"


def _role(span: Span) -> str:
    declared = [label(span.attributes[key]).lower() for key in _ROLE_KEYS if key in span.attributes]
    if declared:
        return next((_ROLES[word] for word in declared if word in _ROLES), "")
    if "gen_ai.tool.name" in span.attributes or span.name.startswith("execute_tool "):
        return "tool"
    if "mcp.method.name" in span.attributes:
        return ""
    chatted = any(key.startswith(_CHAT_KEYS) for key in span.attributes)
    return "chat" if chatted or any(name.startswith("gen_ai.") for name, _ in span.events) else ""


def _step(span: Span, origin: str, step: Step, **more: object) -> Step:
    mark = {"origin": origin, "trace": span.trace, "span": span.id, "parent": span.parent, "call": ""} | more
    own = {} if "id" in step else {"id": digest(span.trace, span.id, step["kind"])}
    return {"time": span.end or None} | own | step | {"metadata": {OTEL: mark}}


def _whose(span: Span, told: Told) -> dict[str, str]:
    """The agent's name, and the run of a subgraph, by which steps are told apart by thread."""
    path = label(span.attributes.get("traceloop.association.properties.langgraph_checkpoint_ns"))
    found = _SUBGRAPH.search(label(span.attributes.get("metadata")))
    scope = found[1] if found else path.rpartition("|")[0]
    return {name: value for name, value in (("agent", told.agent), ("scope", scope[-36:])) if value}


def _tool(span: Span, told: Told) -> None:
    step, call = call_of(span)
    if step:
        # An MCP server's account of a call that its client may report too.
        served = "mcp.method.name" in span.attributes and not call and step["input"] is None
        told.steps = [_step(span, "served" if served else "tool", step, call=call, **_whose(span, told))]


def _chat(span: Span, told: Told) -> None:
    history, reply = turns_of(span)
    told.opens = not any(turn.kind == "agent" for turn in history)
    if not span.parent and not told.named:
        opening = _opening(history + reply)
        if not opening:
            return
        # Only the model's client is instrumented: each call is a trace, and a run is known by how it began.
        told.implied = f"chat-{digest(span.resource.get('service.instance.id'), opening)[:12]}"
    conversation, repeats, whose = Conversation(), Counter[str](), _whose(span, told)

    def add(turns: list[Turn], time: float) -> None:
        for turn in turns:
            turn.time = time or None
            for step in conversation.add(turn):
                call = step.get("id", "")
                said = call or [step.get("text"), step.get("tool"), parsed(step.get("input"))]
                key = digest(step["kind"], said)
                repeats[key] += 1
                step |= {"id": f"{key}.{repeats[key]}", "duration": None}
                told.steps.append(_step(span, "chat", step, call=call, **whose))

    add(history, span.start)
    if usage := usage_of(span.attributes):
        if not told.steps:
            # With content off, something must begin the session that the tokens belong to.
            asking = {"kind": "user", "text": "", "time": span.start or None, "id": digest(span.trace)}
            told.steps.append(_step(span, "opening", asking))
        told.steps.append(_step(span, "usage", _NOTE | usage, start=span.start, name=span.name[:40], **whose))
    add(reply, span.end)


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
    """The request, the tokens and the answer, for agents whose model calls are not traced, and the end."""
    history, reply = turns_of(span)
    asked = [turn.text for turn in history if turn.kind == "user" and turn.texts]
    request = asked[-1] if asked else label(first(span.attributes, *INPUTS))
    answers = [turn.text for turn in reply if turn.kind == "agent"]
    answer = answers[0] if answers else label(first(span.attributes, *OUTPUTS, "final_result"))
    steps = []
    if request:
        asking = {"kind": "user", "text": clip(request, limits.TEXT_CHARS), "time": span.start or None}
        steps.append(_step(span, "agent", asking))
    if usage := usage_of(span.attributes):
        steps.append(_step(span, "total", _NOTE | usage))
    if answer:
        steps.append(_step(span, "agent", {"kind": "agent", "text": clip(answer, limits.TEXT_CHARS)}))
    return [*steps, _end(span)]


def _end(span: Span) -> Step:
    # A run that returned may still be wrong.
    failed = span.status == ERROR and not span.parent and not is_paused(span)
    return _step(span, "end", {"kind": "outcome", "outcome": "failure" if failed else "unknown"})
