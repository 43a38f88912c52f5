"""Symbols as ccxt writes them, BTC/USDT and BTC/USDT:USDT, and as people do."""

import re
from collections.abc import Collection


def is_spot(symbol: str) -> bool:
    return ":" not in symbol


def pair_letters(symbol: str) -> str:
    """BTCUSDT, btc-usdt and BTC/USDT:USDT have the same."""
    return re.sub(r"[\W_]", "", symbol.partition(":")[0]).upper()


def meant_by(typed: str, symbols: Collection[str]) -> list[str]:
    """The symbols that someone may mean by a whole symbol, a pair or a coin."""
    wanted = typed.strip().upper()
    return [symbol for symbol in symbols if symbol.upper() == wanted] or [
        symbol for symbol in symbols if symbol.upper().startswith((f"{wanted}/", f"{wanted}:"))
    ]
