"""Creates ccxt clients with our rate limiter, error handling and routing."""

import re
from difflib import get_close_matches
from http import HTTPStatus
from typing import Any, TypeAlias
from urllib.request import getproxies

import ccxt.async_support as ccxt

from tribunal.adapters.exchange.broker_marks import strip_broker_marks
from tribunal.adapters.exchange.keys import CCXT_NAMES, Keys
from tribunal.adapters.exchange.limiter import Priority
from tribunal.adapters.exchange.loaded import exchange_class
from tribunal.adapters.exchange.settings import ExchangeSettings
from tribunal.adapters.exchange.sites import choose_hosts
from tribunal.adapters.exchange.throttle import RequestThrottle
from tribunal.domain.errors import BadInput

Client: TypeAlias = Any
"""A ccxt exchange. The library carries no usable types."""

_BLOCKED = (403, 451)
_BARE_STRING = re.compile(r'"\w+"\s*')
"""This is JSON too, but ccxt returns it unparsed."""


def open_client(
    settings: ExchangeSettings,
    *,
    spot: bool,
    keys: Keys | None = None,
    demo: bool = False,
    streams: bool = False,
    priority: Priority = Priority.POSITION,
) -> Client:
    """Creates a client for spot pairs or linear perpetuals, with no request. The caller closes it.

    All clients of a host share its rate limit, and `priority` is this one's place in it. HTTP 403
    and 451 raise `RestrictedLocation`, and an HTTP 200 that is not JSON raises `BadResponse`.
    """
    check_exchange(settings.id)
    config: dict[str, object] = {"timeout_on_exit": 0}
    config["aiohttp_trust_env"] = _has_proxy()
    parts = zip(CCXT_NAMES, keys or Keys(), strict=True)
    config |= {name: part.get_secret_value() for name, part in parts if part}
    client = exchange_class(settings.id, streams)(config)
    stream_site = choose_hosts(client, settings.site, demo)
    client.urls["api"] = _with_stream_urls(client.urls["api"], stream_site, settings.base_url)
    strip_broker_marks(client)
    _load_only(client, spot)
    if keys:
        client.has["fetchCurrencies"] = False
    _check_replies(client)
    RequestThrottle(client, (settings.base_url, demo), priority, trades=keys is not None).install()
    if settings.base_url:
        _reroute(client, settings.base_url)
    return client


def check_exchange(exchange: str) -> None:
    if exchange not in ccxt.exchanges:
        nearest = get_close_matches(exchange.lower(), ccxt.exchanges, n=1)
        cure = f"Did you mean {nearest[0]}?" if nearest else "Try binanceusdm, bybit or okx."
        raise BadInput(f"exchange.id: ccxt knows no exchange called {exchange!r}. {cure}")


def _load_only(client: Client, spot: bool) -> None:
    """Makes the client skip options, dated futures, margin pairs and wallets, which go unused."""
    options = client.options
    loading = options.get("fetchMarkets")
    if isinstance(loading, dict) and isinstance(loading.get("types"), list):
        wanted = {"spot"} if spot else {"linear", "swap"}
        if kinds := [kind for kind in loading["types"] if kind in wanted]:
            loading["types"] = kinds
            options["defaultType"] = "spot" if spot else "swap"
    for name in options.get("marketHelperProps", ()):
        options.setdefault(name, None)  # Sharing markets reads these, loaded or not.
    if client.id.startswith(("binance", "bybit")):
        options["fetchMargins"] = False
        client.has["fetchCurrencies"] = False


def _check_replies(client: Client) -> None:
    """Corrects ccxt, which takes a blocked region for an outage and a web page for no data."""
    handle_errors = client.handle_errors

    def handle(status: int, *reply: object) -> object:
        _reason, _url, _method, _headers, text, parsed, *_request = reply
        if status in _BLOCKED:
            raise ccxt.RestrictedLocation(f"HTTP {status}")
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            raise ccxt.RateLimitExceeded(f"HTTP {status} {text}")
        if status == HTTPStatus.OK and parsed is None and not _BARE_STRING.fullmatch(str(text)):
            raise ccxt.BadResponse("the reply is not JSON")
        try:
            return handle_errors(status, *reply)
        except ccxt.BaseError as error:
            # ccxt drops the venue's code where it knows the venue's words.
            raise type(error)(f"{client.id} {text}") if parsed else error from None

    client.handle_errors = handle


def _reroute(client: Client, base: str) -> None:
    """Redirects REST calls after signing, which also catches addresses that ccxt builds itself."""
    fetch, handle_errors = client.fetch, client.handle_errors

    def fetch_from_base(url: str, *request: object, **named: object) -> object:
        return fetch(re.sub("^https?:/", lambda _: base, url), *request, **named)

    def handle(status: int, reason: str, url: str, *reply: object) -> object:
        # Binance picks its table of error codes by the host.
        return handle_errors(status, reason, url.replace(base, "https:/", 1), *reply)

    client.fetch, client.handle_errors = fetch_from_base, handle


def _with_stream_urls(urls: Any, site: str, base: str | None) -> Any:
    """Returns ccxt's table of addresses, with those of streams written as HTTP addresses.

    aiohttp opens a stream at either, but looks at HTTPS_PROXY only for an `https` one.
    """
    if isinstance(urls, dict):
        return {name: _with_stream_urls(url, site, base) for name, url in urls.items()}
    if isinstance(urls, str) and urls.startswith("wss://"):
        return (base or "https:/") + urls.removeprefix("wss:/").replace("{hostname}", site)
    return urls


def _has_proxy() -> bool:
    """Returns whether a proxy is set. Refuses a kind that aiohttp would silently bypass."""
    proxies = {scheme: url for scheme, url in getproxies().items() if scheme in ("http", "https")}
    for scheme, url in proxies.items():
        if not url.startswith("http://"):
            raise BadInput(
                f"{scheme.upper()}_PROXY must begin with http://, as in http://127.0.0.1:3128. "
                "Exchange requests can use no other kind of proxy."
            )
    return bool(proxies)
