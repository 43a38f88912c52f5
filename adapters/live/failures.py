"""What a failed private call means. A venue's code outranks ccxt's class, which varies by host."""

import re
from collections.abc import Mapping

import ccxt.async_support as ccxt

_CODE = re.compile(r'"(?:code|retCode)":\s*"?(-?\d+)')
_REFUSALS = (
    ccxt.ArgumentsRequired,
    ccxt.AuthenticationError,
    ccxt.BadRequest,
    ccxt.InsufficientFunds,
    ccxt.InvalidOrder,
    ccxt.NotSupported,
    ccxt.OperationRejected,
)

Meanings = Mapping[str, type[Exception]]
"""A venue's error codes, or words of its messages, and the ccxt class that each should have."""


def corrected(error: Exception, meanings: Meanings) -> Exception:
    text = str(error)
    code = match[1] if (match := _CODE.search(text)) else None
    for key, kind in meanings.items():
        if key == code or (" " in key and key in text):
            return kind(text)
    return error


def was_refused(error: Exception) -> bool:
    """Whether the order certainly does not exist. A duplicate id means that one does."""
    return isinstance(error, _REFUSALS) and not isinstance(error, ccxt.DuplicateOrderId)
