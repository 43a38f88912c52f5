"""Which exchange, and by what route."""

from urllib.parse import urlsplit

from pydantic import field_validator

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
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("write an address such as http://127.0.0.1:8900")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("give only scheme, host, port and path: no password or query")
        return parts.geturl().rstrip("/")
