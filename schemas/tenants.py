"""What each tenant can set for itself."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from emotrace.schemas.prices import Prices
from emotrace.schemas.stored.affect import Mechanism

Role = Literal["write", "read", "admin"]


class TenantSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    emotional: bool = Field(True, description="Derive and store states, affect and trajectories.")
    mask_credentials: bool = Field(True, description="Replace common credentials in text.")
    retention_days: float | None = Field(
        None, gt=0, le=36_500, description="Erase a session this long after its last event arrived."
    )
    step_chars: int = Field(
        1_000,
        ge=100,
        le=32_000,
        description="Characters kept of a step's text and of its output, from their start and their end. "
        "The output of a failed call keeps eight times as many.",
    )
    tool_budgets: dict[str, int] = Field(
        {}, max_length=1_000, description="Fruitless calls that a tool may make in a row before `stuck`."
    )
    alarm_history: bool = Field(
        True, description="Let a subject's earlier runs set the limits of its alerts."
    )
    prices: Prices = Field(
        {}, description="Dollars for a million tokens, by model; a name may end in `*`. Reported costs stand."
    )
    learning_rule: Literal["pairwise", "published"] = Field(
        "pairwise", description="How feedback moves the weights."
    )
    outcome_feedback: bool = Field(
        False, description="Take a session's outcome as feedback on what was recalled in it."
    )
    mechanisms: dict[Mechanism, bool] = Field(
        {}, description="Affective mechanisms switched on or off, by name."
    )
    memory_budget: int | None = Field(
        None, ge=1, description="Memories to keep for each subject. Unset, nothing is merged or pruned."
    )
    llm: bool = Field(False, description="Let the LLM tier read this tenant's text, if the server has one.")
    mask_personal: bool = Field(
        True, description="Mask e-mail addresses, phone and card numbers in advice and webhooks."
    )
    withhold_share: float = Field(
        0,
        ge=0,
        le=1,
        description="The share of new sessions that get no advice or briefing, to compare with.",
    )
