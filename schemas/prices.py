"""A tenant's own prices for models."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

_Rate = Annotated[float, Field(ge=0, le=1e6, strict=True)]


class Price(BaseModel):
    """US dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input: _Rate = Field(description="Input that no cache holds.")
    output: _Rate = Field(description="Output, with reasoning.")
    cache_read: _Rate | None = Field(None, description="Input read from a cache. By default as `input`.")
    cache_write: _Rate | None = Field(None, description="Input written to a cache. By default as `input`.")
    unsplit: _Rate | None = Field(
        None, description="Tokens of events that give only a total. By default they have no price."
    )


Prices = Annotated[dict[Annotated[str, Field(min_length=1, max_length=200)], Price], Field(max_length=1_000)]
