"""Turns candles into moves that can be compared across coins, leaving out price breaks."""

from math import nan

import numpy as np
from numba import njit
from numba.extending import register_jitable

from tribunal.domain.market.break_rule import is_break
from tribunal.domain.market.candles import Floats, Times
from tribunal.domain.time import Millis

LARGEST_MOVE = 3.0
"""A move counts for at most this many usual ranges, so that one candle cannot make a record."""

register_jitable(is_break)


@register_jitable
def _broken(
    times: Times,
    opens: Floats,
    highs: Floats,
    lows: Floats,
    closes: Floats,
    length: Millis,
    row: int,
) -> bool:
    if not row:
        return False
    missing = (times[row] - times[row - 1]) // length - 1
    return is_break(lows[row - 1], highs[row - 1], missing, opens[row], closes[row])


@njit(cache=True)
def has_break(
    times: Times,
    opens: Floats,
    highs: Floats,
    lows: Floats,
    closes: Floats,
    length: Millis,
    start: Millis,
    end: Millis,
) -> bool:
    """Return whether there is a break in a candle that opens from `start` until `end`."""
    for row in range(np.searchsorted(times, start), np.searchsorted(times, end)):
        if _broken(times, opens, highs, lows, closes, length, row):
            return True
    return False


@njit(cache=True)
def moves_of(
    times: Times,
    opens: Floats,
    highs: Floats,
    lows: Floats,
    closes: Floats,
    length: Millis,
    start: Millis,
    count: int,
) -> tuple[Floats, float]:
    """Return the moves of `count` candles from `start`, and the usual range before the first.

    move = (close / open - 1) / usual range
    usual range = the mean of (high - low) / open over the `count` candles before

    A move is NaN where the candle is missing or broken, or has too little before it.
    """
    moves, first_range = np.full(count, nan), 0.0
    ranges = np.zeros(2 * count)
    earliest = start - count * length
    total, seen, oldest = 0.0, 0, 0
    for row in range(np.searchsorted(times, earliest), len(times)):
        slot = (times[row] - earliest) // length
        if slot >= 2 * count:
            break
        if _broken(times, opens, highs, lows, closes, length, row):
            continue
        while oldest < slot - count:
            total, seen, oldest = total - ranges[oldest], seen - (ranges[oldest] > 0), oldest + 1
        if slot >= count and 2 * seen >= count:
            usual = total / seen
            first_range = first_range or usual
            move = (closes[row] / opens[row] - 1) / usual
            moves[slot - count] = min(max(move, -LARGEST_MOVE), LARGEST_MOVE)
        ranges[slot] = (highs[row] - lows[row]) / opens[row]
        total, seen = total + ranges[slot], seen + (ranges[slot] > 0)
    return moves, first_range
