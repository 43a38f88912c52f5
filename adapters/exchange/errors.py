"""Turns ccxt's failures into messages that are safe to show and say what to do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import ccxt.async_support as ccxt

from tribunal.adapters.exchange.client import Client
from tribunal.adapters.exchange.keys import keys_in
from tribunal.domain.errors import KeyRefused, Unavailable
from tribunal.domain.text import one_line, shortened

GARBLED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What ccxt's parsers and ours raise on a reply of the wrong shape, such as a portal's page."""

FAILURES = (ccxt.BaseError, *GARBLED)

_LONGEST = 240
_QUERY = re.compile(r"(\b(?:https?|wss?)://[^\s?]*)\?\S*")
_CREDENTIAL = re.compile(r"(?i)\b(signature|sign|listenKey|api_?key)(\W{1,4})[\w+/=-]{16,}")
_PAGE = re.compile(r"(?is)<(?:!doctype|html).*")
_CAUSES = (
    (ccxt.RequestTimeout, "did not answer in time; check the network and exchange.base_url"),
    ((ccxt.DDoSProtection, ccxt.RateLimitExceeded), "is limiting our requests"),
    (ccxt.InvalidNonce, "refused our timestamp; set this machine's clock by NTP"),
    (ccxt.AuthenticationError, "refused the key; check it, its permissions and its IP list"),
    (ccxt.OnMaintenance, "is down for maintenance"),
    (ccxt.NetworkError, "cannot be reached; check the network and exchange.base_url"),
    ((ccxt.BadResponse, *GARBLED), "sent a reply that cannot be read"),
)


def redacted(client: Client, error: BaseException) -> str:
    """Returns the error's text on one short line, without keys, signatures or query strings."""
    text = str(error).removeprefix(f"{client.id} ")
    for secret in keys_in(client):
        text = text.replace(secret, "***")
    text = _CREDENTIAL.sub(r"\1\2***", _QUERY.sub(r"\1", _PAGE.sub("", text[:10_000])))
    return shortened(one_line(text), _LONGEST) or type(error).__name__


def explain(client: Client, error: BaseException) -> str:
    """Returns the cause, the cure where there is one, and the error's own text."""
    detail = redacted(client, error)
    if isinstance(error, ccxt.RestrictedLocation) and detail == "HTTP 403":
        return (
            f"{client.id} refuses this address (HTTP 403). Either it sent too many requests, which "
            f"passes in some minutes, or this location is blocked. {_elsewhere(client)}"
        )
    if isinstance(error, ccxt.RestrictedLocation):
        return f"{client.id} refuses requests from this location ({detail}). {_elsewhere(client)}"
    if isinstance(error, ccxt.AuthenticationError) and not keys_in(client):
        return f"{client.id} wants a key even for market data ({detail}). {_elsewhere(client)}"
    cause = next((words for kind, words in _CAUSES if isinstance(error, kind)), "refused a request")
    return f"{client.id} {cause} ({detail})"


@contextmanager
def translated(client: Client) -> Iterator[None]:
    """Turns any failure of the calls inside into `Unavailable`."""
    try:
        yield
    except FAILURES as error:
        # Not chained: the original holds the signed URL.
        raise unavailable(client, error) from None


def unavailable(client: Client, error: BaseException) -> Unavailable:
    refused = isinstance(error, ccxt.AuthenticationError) and keys_in(client)
    return (KeyRefused if refused else Unavailable)(explain(client, error))


def _elsewhere(client: Client) -> str:
    other = "coinbaseexchange" if client.id == "kraken" else "kraken"
    return (
        f'Try another exchange, such as exchange.id = "{other}" with market.symbols = ["BTC/USD"].'
    )
