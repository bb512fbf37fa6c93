"""What trials cost, in US dollars. Prices come from the alias or from genai-prices' own files, offline."""

from functools import cache
from typing import Any

from ..store import revive
from ..values import Model, Price, Run


def price_of(model: Model) -> Price | None:
    """None for a simulated model, and for one whose price is not known."""
    if model.simulated:
        return None
    return model.price or _listed(model.model, model.base_url, model.provider)


def price_in(run: Run, alias: str) -> Price | None:
    """The price of one of a run's models, as the run recorded it."""
    fields = {"alias": alias, "dialect": "openai-chat", "model": ""} | run.models.get(alias, {})
    return price_of(revive(Model, fields))


def cost_of(price: Price, input_tokens: Any, output_tokens: Any, cached_tokens: Any = 0) -> Any:
    """For numbers or for columns of them. Input tokens include the cached ones."""
    cached = price.input if price.cached is None else price.cached
    fresh = input_tokens - cached_tokens
    return (fresh * price.input + cached_tokens * cached + output_tokens * price.output) / 1e6


@cache
def _listed(model_id: str, base_url: str, provider: str) -> Price | None:
    """The endpoint decides whose price list applies: a local server may borrow any model's name."""
    if not model_id or not (base_url or provider):
        return None
    from genai_prices import Usage, calc_price

    try:
        if base_url:
            listed = calc_price(Usage(), model_id, provider_api_url=base_url).model_price
        else:
            listed = calc_price(Usage(), model_id, provider_id=provider).model_price
    except LookupError:
        return None
    rates = [getattr(listed, f"{kind}_mtok", None) for kind in ("input", "output", "cache_read")]
    fresh, output, cached = (rate and float(getattr(rate, "base", rate)) for rate in rates)  # the first tier
    return None if fresh is None or output is None else Price(float(fresh), float(output), cached)
