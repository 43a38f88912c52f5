"""How a forecast ended, by prices that could have been traded."""

from typing import Literal

from domain.analysis.forecast import Forecast, Score
from domain.market.candles import Candles
from domain.time import Millis, duration

LATE_START = 0.1
"""A forecast that starts later than this share of a candle may use only that candle's close."""


def score_of(forecast: Forecast, candles: Candles, now: Millis) -> Score | None:
    """On the candles that had closed by `now`. None if none of them lies within the horizon.

    A candle that touches both stop and target counts as the stop. A gap fills at the open.
    """
    length, start, expiry = duration(candles.timeframe), forecast.started_at, forecast.expires_at
    first = int(candles.time.searchsorted(start - length, "right"))
    rows = slice(first, first + forecast.horizon + 1)
    sign = forecast.side.sign
    stop, target, invalidation = sign * forecast.stop, sign * forecast.target, forecast.invalidation
    adverse, favourable = (candles.low, candles.high) if sign > 0 else (candles.high, candles.low)
    last: tuple[Millis, float] | None = None
    for row, time, worst, best, close in zip(
        range(first, len(candles.time)),
        candles.time[rows].tolist(),
        adverse[rows].tolist(),
        favourable[rows].tolist(),
        candles.close[rows].tolist(),
        strict=False,
    ):
        end = time + length
        if end > now:
            break
        if end > expiry:
            if last and last[0] < expiry <= time:
                last = time, float(candles.open[row])  # The horizon fell in a hole.
            break
        late = start - time > length * LATE_START
        if late:
            worst = best = close
        if sign * worst <= stop or sign * best >= target:
            # The first price that the forecast saw in this candle.
            opening = close if late else forecast.entry if time < start else candles.open[row]
            seen = sign * float(opening)
            if seen >= target or sign * worst > stop:
                return _score(forecast, "target", end, sign * max(seen, target))
            return _score(forecast, "stop", end, sign * min(seen, stop))
        if sign * (close - invalidation) < 0:
            return _score(forecast, "invalidation", end, close)
        last = end, close
    return _score(forecast, "horizon", *last) if last else None


def _score(
    forecast: Forecast,
    ending: Literal["stop", "target", "invalidation", "horizon"],
    time: Millis,
    price: float,
) -> Score:
    entry, stop = forecast.entry, forecast.stop
    result_r = (price - entry) / (entry - stop)
    return Score(ending, time, price, result_r, (price - stop) / (forecast.target - stop))
