"""Keeps in memory only the ccxt exchanges that are needed.

Importing ccxt loads over a hundred exchanges, each three times, and it offers no way to load one.
"""

import gc
import sys
from importlib import import_module
from typing import Any

import ccxt
import ccxt.abstract
import ccxt.async_support
import ccxt.pro

STREAMING = frozenset({"binance", "binanceusdm", "bybit", "hyperliquid", "okx"})
"""The exchanges that can trade live. They stay loaded, and only they can have streams."""


def exchange_class(name: str, streams: bool) -> Any:
    """Returns ccxt's class for an exchange that it knows, which is loaded again if need be."""
    return getattr(import_module(f"ccxt.{'pro' if streams else 'async_support'}.{name}"), name)


def _unload_the_rest() -> None:
    """Frees over 50 MB, which the libraries that load next then use."""
    for package in ccxt, ccxt.abstract, ccxt.async_support, ccxt.pro:
        for name in ccxt.exchanges:
            if package is ccxt or name not in STREAMING:
                vars(package).pop(name, None)
                sys.modules.pop(f"{package.__name__}.{name}", None)
    gc.collect()


_unload_the_rest()
