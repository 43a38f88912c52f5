"""This module defines a price break: a change of price that no market made, as at a token swap.

Size alone does not tell one, since LUNA fell 3,000-fold in a day by trading all the way down.
A break is a jump with no trades in between. In doubt a move is real, so that no loss is erased.
"""

from math import log, sqrt
from typing import Final

PRICE_BREAK: Final = "price_break"
"""The rule that refuses a verdict at a break, and the reason for which a position is closed."""

LEAST_JUMP = 5.0
CERTAIN_JUMP = 100.0


def is_break(low: float, high: float, missing: int, opening: float, closing: float) -> bool:
    """Return whether a candle breaks from the one before, which traded from `low` to `high`.

    It does if it opens `LEAST_JUMP` times beyond that range. Across `missing` candles a wild
    market gets far by itself, so the bar rises as a random walk would, up to `CERTAIN_JUMP`.
    It also does if it closes `CERTAIN_JUMP` times above that range. A wick that far is real.
    """
    if closing >= CERTAIN_JUMP * high:
        return True
    if opening < LEAST_JUMP * high and low < LEAST_JUMP * opening:
        return False
    bar = log(LEAST_JUMP) + log(high / low) * sqrt(max(missing, 0))
    return log(max(opening / high, low / opening)) >= min(bar, log(CERTAIN_JUMP))
