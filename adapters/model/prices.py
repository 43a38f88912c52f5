"""Prices tokens: by the user's own prices, else by the table that genai-prices ships."""

from contextlib import suppress
from decimal import Decimal

import genai_prices

from tribunal.adapters.model.providers import PROVIDERS
from tribunal.adapters.model.settings import Endpoint

_MILLION = 1_000_000
_FLEX_SHARE = Decimal("0.5")
"""OpenAI, Azure and Google all state this. The table knows it for only some of their models."""


def price(
    endpoint: Endpoint,
    read: int,
    written: int,
    cached: int = 0,
    stored: int = 0,
    answered_by: str = "",
    flex: bool = False,
) -> Decimal | None:
    """Return the dollars, or None where the price is unknown.

    `cached` and `stored` are the parts of `read` that came from, and went to, a prompt cache.
    The model that answered is priced before the one that was asked for, which may be an alias.
    The `flex` tier halves the table's price, and not the user's own, which may be that tier's.
    """
    if endpoint.input_price is not None and endpoint.output_price is not None:
        return (read * endpoint.input_price + written * endpoint.output_price) / _MILLION
    usage = genai_prices.Usage(
        input_tokens=read,
        output_tokens=written,
        cache_read_tokens=cached,
        cache_write_tokens=stored,
    )
    catalogue, share = PROVIDERS[endpoint.kind].catalogue, _FLEX_SHARE if flex else 1
    for name in filter(None, (answered_by, endpoint.name)):
        model = name.removeprefix("models/")
        with suppress(LookupError):
            if catalogue:
                found = genai_prices.calc_price(usage, model, provider_id=catalogue)
            else:
                found = genai_prices.calc_price(usage, model, provider_api_url=endpoint.address)
            return share * found.total_price
    return None
