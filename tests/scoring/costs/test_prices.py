import random
from datetime import UTC, datetime

import genai_prices
import pytest

from emotrace.schemas.prices import Price
from emotrace.schemas.stored.accounts import Charge
from emotrace.scoring.costs.prices import PriceTable, listed_dollars

TIME = 1_780_000_000.0


def call(model, time=TIME, **usage):
    return Charge(time, time, model, **({"input": 1_000, "output": 100} | usage))


@pytest.mark.parametrize(
    "model", ["gpt-4o", "o3", "claude-sonnet-4-5-20250929", "gemini-3-pro-preview", "deepseek-chat"]
)
def test_a_call_costs_what_the_library_makes_of_it_in_any_tier_and_at_any_time(model):
    chance = random.Random(0)
    for prompt in (1, 200_000, 200_001, *(chance.randrange(1, 500_000) for _ in range(20))):
        read, written = chance.randint(0, prompt // 2), chance.randint(0, prompt // 2)
        time = chance.uniform(1.73e9, 1.79e9)
        usage = genai_prices.Usage(
            input_tokens=prompt, output_tokens=100, cache_read_tokens=read, cache_write_tokens=written
        )
        theirs = genai_prices.calc_price(
            usage, model, genai_request_timestamp=datetime.fromtimestamp(time, UTC)
        )
        ours = listed_dollars(call(model, time, input=prompt, cache_read=read, cache_write=written))
        assert ours == pytest.approx(float(theirs.total_price))


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("openai:gpt-4o", "gpt-4o"),
        ("GPT-4o", "gpt-4o"),
        ("anthropic/claude-sonnet-4-5", "claude-sonnet-4-5"),
        ("models/gemini-2.5-pro", "gemini-2.5-pro"),
        ("gemini/gemini-2.5-pro", "gemini-2.5-pro"),
        ("vertex_ai/gemini-2.5-pro", "gemini-2.5-pro"),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", "claude-sonnet-4-20250514"),
    ],
)
def test_a_model_is_known_however_a_framework_names_it(written, plain):
    assert listed_dollars(call(written)) == listed_dollars(call(plain)) > 0


@pytest.mark.parametrize(
    "model", ["", "our-own-7b", "gpt-99", "ollama/gpt-4o", "ft:gpt-4o:acme", "/", "\0:("]
)
def test_an_unknown_model_is_not_guessed(model):
    assert listed_dollars(call(model)) is None


def test_a_tenants_price_overrides_the_library_and_never_the_producer():
    table = PriceTable({"gpt-*": Price(input=9, output=9), "GPT-4*": Price(input=1, output=10, unsplit=2)})
    assert table.money(call("gpt-4o", listed=5.0, reported=3.0)) == (pytest.approx(3.002), 0)
    assert table.money(Charge(0, 0, "gpt-4o", unsplit=500_000)) == (1.0, 0)
    assert table.money(Charge(0, 0, "gpt-5", unsplit=500_000)) == (0.0, 500_000)
    assert table.money(call("o3", listed=5.0)) == (5.0, 0)
