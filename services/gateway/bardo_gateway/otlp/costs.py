"""What a response cost: as its telemetry states, or else from its tokens at the owner's prices."""

import re
from collections.abc import Mapping

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_NUMBER
from bardo_contracts.values import is_missing, quoted
from bardo_contracts.variables import EvaluationVariables
from bardo_gateway.otlp.events import Event

Prices = Mapping[str, tuple[float, float]]
"""By model, those of a million tokens of input and of output."""

# The conventions have no attribute for cost yet. The first is the one proposed, and the others are in common use.
_COST = ("gen_ai.usage.cost.amount", "gen_ai.usage.cost", "gen_ai.cost.total_cost", "llm.cost.total", "operation.cost")
_TOKENS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
    ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
)
_PRICE = re.compile(r"(.+?)\s*=\s*([0-9]*\.?[0-9]+)\s*/\s*([0-9]*\.?[0-9]+)")


def configured_prices() -> Prices:
    prices = {}
    for entry in filter(None, map(str.strip, re.split(r"[;\n]", EvaluationVariables.read().prices))):
        if not (found := _PRICE.fullmatch(entry)):
            raise Refused(f"BARDO_PRICES has {quoted(entry)}; write MODEL=INPUT/OUTPUT, as in my-model=2.5/10")
        prices[found[1]] = float(found[2]), float(found[3])
    return prices


def cost_of(event: Event, prices: Prices) -> float | None:
    if (stated := _amount(event, _COST)) is not None:
        return stated
    models = (event.text("gen_ai.response.model"), event.text("gen_ai.request.model"))
    if price := next((prices[model] for model in models if model and model in prices), None):
        counts = [_amount(event, keys) for keys in _TOKENS]
        if counts != [None, None]:
            return sum(each * (count or 0) for each, count in zip(price, counts, strict=True)) / 1e6
    return None


def _amount(event: Event, keys: tuple[str, ...]) -> float | None:
    if (text := event.text(*keys)) is None or is_missing(text):
        return None
    try:
        if 0 <= (amount := float(text)) <= MAX_NUMBER:
            return amount
    except ValueError:
        pass
    raise Refused(f"an evaluation's cost or count of tokens is {quoted(text)}, and must be a number of 0 or more")
