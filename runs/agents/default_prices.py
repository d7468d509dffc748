"""A model's list price, from the data that comes with genai-prices. Nothing is fetched."""

from contextlib import suppress
from functools import cache

from runs.agents.usage import Prices

# Some models cost more in a very long request. Programs tell only their totals, so a short one gives the rates.
_SAMPLE = 1000


@cache
def default_prices(model: str) -> Prices | None:
    """The prices of "model" or "provider/model". None if the library doesn't know it."""
    provider, _, name = model.partition("/")
    guesses = [(name, provider), (model.rpartition("/")[2], None)] if name else [(model, None)]
    for reference, provider_id in guesses:
        with suppress(LookupError, ValueError):
            return _look_up(reference, provider_id)
    return None


def _look_up(model: str, provider: str | None) -> Prices:
    from genai_prices import Usage, calc_price  # slow to import, and most runners never need it

    def rate(usage: Usage) -> float:
        return float(calc_price(usage, model, provider_id=provider).total_price * 1_000_000 / _SAMPLE)

    prices = Prices(
        input=rate(Usage(input_tokens=_SAMPLE)),
        cached_input=rate(Usage(input_tokens=_SAMPLE, cache_read_tokens=_SAMPLE)),
        output=rate(Usage(output_tokens=_SAMPLE)),
    )
    if not (prices.input or prices.output):
        raise LookupError  # it is listed without a price, which must not count as free
    return prices
