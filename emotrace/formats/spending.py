"""What a model call cost, on its way to the first step that the call produced."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from emotrace.formats.values import first, label, mapping, number
from emotrace.schemas.events import Usage
from emotrace.schemas.usage import read_usage


class Spent(Struct, frozen=True):
    model: str = ""
    usage: Usage | None = None
    cost: float | None = None

    def __bool__(self) -> bool:
        return any(astuple(self))

    def __add__(self, later: "Spent") -> "Spent":
        usage = self.usage or later.usage
        if self.usage and later.usage:
            usage = Usage(*map(sum, zip(astuple(self.usage), astuple(later.usage), strict=True)))
        return Spent(later.model or self.model, usage, (self.cost or 0) + (later.cost or 0) or None)

    def beyond(self, counted: "Spent") -> "Spent":
        """What this adds to an earlier count of the same calls."""
        pairs = zip(astuple(self.usage or Usage()), astuple(counted.usage or Usage()), strict=True)
        counts = [max(now - before, 0) for now, before in pairs]
        cost = max(round((self.cost or 0) - (counted.cost or 0), 9), 0) or None
        return (
            Spent(self.model, Usage(*counts) if any(counts) else None, cost)
            if any(counts) or cost
            else Spent()
        )

    def fields(self) -> dict[str, Any]:
        return {"model": self.model, "usage": self.usage and asdict(self.usage), "cost": self.cost}


def spent(model: object, usage: object = None, cost: object = None) -> Spent:
    """A cost of 0 is how producers say that they do not know the price."""
    return Spent(label(model)[:200], read_usage(usage), max(number(cost) or 0, 0) or None)


def spent_on(response: object) -> Spent:
    """From a provider's response, or a message that carries its fields."""
    fields = mapping(response)
    usage = mapping(first(fields, "usage", "usageMetadata", "usage_metadata"))
    return spent(first(fields, "model", "modelVersion"), usage, first(usage, "cost", "total_cost"))


def charge(step: dict[str, Any], amount: Spent) -> None:
    if amount:
        step["spent"] = step.get("spent", Spent()) + amount


def charge_rest(steps: list[dict[str, Any]], total: Spent) -> None:
    """What a run's total has beyond its steps goes on the first step, where it counts as no waste.

    Its cost is shared, by their tokens, among the steps that report none, or they would be priced again.
    """
    rest = total.beyond(sum((step["spent"] for step in steps if "spent" in step), Spent()))
    for step in steps:
        if step["kind"] in ("agent", "tool"):
            break
    else:
        return
    step["spent"] = replace(rest, cost=None) + step.get("spent", Spent())
    unpaid = [each for each in steps if (own := each.get("spent")) and own.usage and own.cost is None]
    weights = [each["spent"].usage.input + each["spent"].usage.output for each in unpaid]
    if not (tokens := sum(weights)):
        unpaid, weights, tokens = [step], [1], 1
    for each, weight in zip(unpaid, weights, strict=True):
        each["spent"] += Spent(cost=(rest.cost or 0) * weight / tokens)
