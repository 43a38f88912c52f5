"""This module scores a forecast on later candles, at prices that could have been traded."""

from typing import Final

import numpy as np
from numba import njit

from tribunal.domain.analysis.forecast import Forecast, Score
from tribunal.domain.market.candles import Candles, Floats, Times
from tribunal.domain.time import Millis, duration
from tribunal.risk.record.moves import has_break

LATE_START = 0.1
"""A forecast that starts later than this share of a candle may use only that candle's close."""

MOVED_START = 0.25
"""So may one that starts this far from the open, as a share of the nearer of stop and target."""

_ENDINGS: Final = ("stop", "target", "invalidation", "horizon", "horizon")
_STOP, _TARGET, _INVALIDATION, _HORIZON, _NEXT_OPEN, _NO_CANDLE = range(6)


def score_of(forecast: Forecast, candles: Candles, now: Millis) -> Score | None:
    """Score a forecast on the candles closed by `now`.

    Return None if none is in its horizon, or if it ran into a price break.
    """
    entry, stop, target = forecast.entry, forecast.stop, forecast.target
    length, bars = (
        duration(candles.timeframe),
        (candles.time, candles.open, candles.high, candles.low, candles.close),
    )
    ending, time, price = follow(
        *bars,
        length,
        forecast.started_at,
        forecast.expires_at,
        now,
        entry,
        stop,
        target,
        forecast.invalidation,
    )
    until = time + 1 if ending == _NEXT_OPEN else time
    if ending == _NO_CANDLE or has_break(*bars, length, forecast.candle_close, until):
        return None
    result_r, y = (price - entry) / (entry - stop), (price - stop) / (target - stop)
    return Score(_ENDINGS[ending], time, price, result_r, y)


@njit(cache=True)
def follow(
    times: Times,
    opens: Floats,
    highs: Floats,
    lows: Floats,
    closes: Floats,
    length: Millis,
    start: Millis,
    expiry: Millis,
    now: Millis,
    entry: float,
    stop: float,
    target: float,
    invalidation: float,
) -> tuple[int, Millis, float]:
    """Walk the candles, and return how the forecast ended, when, and at what price.

    A candle that touches both stop and target counts as the stop. A gap fills at the open.
    """
    first = np.searchsorted(times, start - length + 1)
    after = np.searchsorted(times, min(expiry, now) - length + 1)
    if after <= first:
        return _NO_CANDLE, 0, 0.0
    sign = 1.0 if target > stop else -1.0
    leeway = MOVED_START * min(abs(entry - stop), abs(target - entry))
    for row in range(first, after):
        end = times[row] + length
        opening, high, low, close = opens[row], highs[row], lows[row], closes[row]
        if times[row] < start:
            # Much of this candle's range may have been made before the forecast was.
            if start - times[row] > length * LATE_START or abs(entry - opening) > leeway:
                opening = high = low = close
            else:
                opening = entry
        worst, best = (low, high) if sign > 0 else (high, low)
        if sign * (opening - target) >= 0:
            return _TARGET, end, opening
        if sign * (worst - stop) <= 0:
            return _STOP, end, opening if sign * (opening - stop) < 0 else stop
        if sign * (best - target) >= 0:
            return _TARGET, end, target
        if sign * (close - invalidation) < 0:
            return _INVALIDATION, end, close
    closed_at = times[after - 1] + length
    if closed_at < expiry and after < len(times) and times[after] + length <= now:
        # The horizon fell in a hole, and the next open was the first price after it.
        return _NEXT_OPEN, times[after], opens[after]
    return _HORIZON, closed_at, closes[after - 1]
