"""The event: one thing that an agent or a person did.

This is its one schema: `checking.py` derives each field's check and the OpenAPI page from these types.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Kind = Literal["user", "agent", "note", "tool", "outcome"]
Outcome = Literal["success", "failure", "unknown"]
Name = Annotated[str, Meta(description="Not empty.")]
Text = Annotated[str, Meta(description="A very long text keeps its head and tail.")]
Keyword = Annotated[str, Meta(description="In any letter case.")]
Narrative = Annotated[str, Meta(description="A place in a story, such as setup or climax.")]
Payload = Annotated[
    str,
    Meta(
        description="Text, or any JSON.",
        extra_json_schema={"type": ["string", "object", "array", "number", "boolean"]},
    ),
]
Time = Annotated[
    float, Meta(description="ISO 8601 or epoch.", extra_json_schema={"type": ["string", "number"]})
]
Signals = Annotated[dict[str, float], Meta(description="Process signals, by name.")]

DEFAULT_TENANT = "default"

SIGNALS = (
    "model_entropy",
    "contradictory_results",
    "clarification_requests",
    "repeated_failures",
    "no_progress",
    "reasoning_loops",
    "time_spent",
    "error_rate",
    "sudden_entropy_drop",
    "success_after_struggle",
    "rapid_knowledge_growth",
    "attempt_count",
)


class Affect(Struct, frozen=True, omit_defaults=True, gc=False):
    """Each in -1..1; None where the producer did not say."""

    valence: float | None = None
    arousal: float | None = None
    dominance: float | None = None


class Context(Struct, frozen=True, omit_defaults=True, gc=False):
    task_type: str = ""
    domain: str = ""
    complexity: str = ""

    def over(self, earlier: "Context") -> "Context":
        """This context, with its blanks filled from `earlier`."""
        return Context(
            self.task_type or earlier.task_type,
            self.domain or earlier.domain,
            self.complexity or earlier.complexity,
        )


class Usage(Struct, frozen=True, omit_defaults=True, gc=False):
    """One model call's tokens. `input` includes those read from a cache and written to one."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Event(Struct, omit_defaults=True, gc=False):
    """A checked event."""

    subject: Name
    session: Name
    kind: Kind
    # Empty only until the reader, the API or `detect` assigns one.
    id: str = ""
    tenant: Name = DEFAULT_TENANT
    time: Time | None = None
    # Empty where the producer records no content.
    text: Text = ""
    speaker: str = ""
    tool: Name = ""
    # None where the producer records no content; structured values are held as JSON.
    input: Payload | None = None
    output: Payload | None = None
    # None where the producer did not say; the detector then reads the output.
    ok: bool | None = None
    duration: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    outcome: Outcome | None = None
    context: Context | None = None
    signals: Signals | None = None
    logprobs: list[float] | None = None
    activations: dict[str, float] | None = None
    affect: Affect | None = None
    emotion: Keyword = ""
    importance: Annotated[float, Meta(ge=0, le=1)] | None = None
    narrative: Narrative = ""
    tokens: Annotated[int, Meta(ge=0, le=10**12)] | None = None
    metadata: dict[str, Any] | None = None
    # From a file, so its session is not expected to go on.
    imported: bool = False
    # The sub-agent that took the step; empty for the main agent.
    thread: str = ""
    # Of the model call that produced the event. `cost` is in US dollars, as the producer reports it.
    model: str = ""
    usage: Usage | None = None
    cost: Annotated[float, Meta(ge=0, le=1e9)] | None = None
