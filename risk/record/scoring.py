"""How a forecast ended, by prices that could have been traded."""

from bisect import bisect_right
from typing import Literal

from domain.analysis.forecast import Forecast, Score
from domain.market.candles import Candles, Tape
from domain.time import Millis

LATE_START = 0.1
"""A forecast that starts later than this share of a candle may use only that candle's close."""

MOVED_START = 0.25
"""So may one that starts this far from the open, as a share of the nearer of stop and target."""


def score_of(forecast: Forecast, candles: Candles, now: Millis) -> Score | None:
    """On the candles that had closed by `now`. None if none of them lies within the horizon."""
    tape, expiry = candles.tape, forecast.expires_at
    length, times = tape.length, tape.time
    first = bisect_right(times, forecast.started_at - length)
    end = bisect_right(times, (expiry if expiry < now else now) - length, first)
    if end == first:
        return None
    floor, ceiling = forecast.invalidation, forecast.target
    if floor > ceiling:
        floor, ceiling = ceiling, floor
    lows, highs = tape.low, tape.high
    for row in range(first, end):
        if (lows[row] <= floor or highs[row] >= ceiling) and (
            score := _ending_in(forecast, tape, row)
        ):
            return score
    closed_at = times[end - 1] + length
    if closed_at < expiry and end < len(times) and times[end] + length <= now:
        # The horizon fell in a hole, and the next open was the first price after it.
        return _score(forecast, "horizon", times[end], tape.open[end])
    return _score(forecast, "horizon", closed_at, tape.close[end - 1])


def _ending_in(forecast: Forecast, tape: Tape, row: int) -> Score | None:
    """A candle that touches both stop and target counts as the stop. A gap fills at the open."""
    time, close, length, sign = tape.time[row], tape.close[row], tape.length, forecast.side.sign
    lateness = forecast.started_at - time
    if lateness > length * LATE_START or (lateness > 0 and _moved(forecast, tape.open[row])):
        opening = low = high = close
    else:
        opening = forecast.entry if lateness > 0 else tape.open[row]
        low, high = tape.low[row], tape.high[row]
    worst, best = (low, high) if sign > 0 else (high, low)
    stop, target, end = forecast.stop, forecast.target, time + length
    if sign * (opening - target) >= 0:
        return _score(forecast, "target", end, opening)
    if sign * (worst - stop) <= 0:
        return _score(forecast, "stop", end, opening if sign * (opening - stop) < 0 else stop)
    if sign * (best - target) >= 0:
        return _score(forecast, "target", end, target)
    if sign * (close - forecast.invalidation) < 0:
        return _score(forecast, "invalidation", end, close)
    return None


def _moved(forecast: Forecast, opened: float) -> bool:
    """Whether much of the candle's range may have been made before the forecast was."""
    entry = forecast.entry
    nearer = min(abs(entry - forecast.stop), abs(forecast.target - entry))
    return abs(entry - opened) > MOVED_START * nearer


def _score(
    forecast: Forecast,
    ending: Literal["stop", "target", "invalidation", "horizon"],
    time: Millis,
    price: float,
) -> Score:
    entry, stop = forecast.entry, forecast.stop
    result_r = (price - entry) / (entry - stop)
    return Score(ending, time, price, result_r, (price - stop) / (forecast.target - stop))
