"""Which exchange, and by what route."""

from pydantic import field_validator

from domain.addresses import base_address
from domain.settings import Section


class ExchangeSettings(Section):
    """Where market data comes from, and where live orders go."""

    id: str = "binanceusdm"
    """A ccxt exchange id. Paper takes any; live takes binanceusdm, binance or bybit."""

    base_url: str | None = None
    """Send https://HOST/path to BASE/HOST/path, streams too: a gateway, or a simulator."""

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_address(cls, url: str | None) -> str | None:
        return None if url is None else base_address(url, "http://127.0.0.1:8900")
