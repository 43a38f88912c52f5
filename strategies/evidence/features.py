"""What the gate needs of the evidence, for every candle of a history at once."""

from functools import cache
from math import isnan

import numpy as np

from tribunal.domain.analysis.verdict import MarketFeatures
from tribunal.domain.market.breaks import unbroken_runs
from tribunal.domain.market.candles import Candles, Floats
from tribunal.strategies.evidence.days import Day, longer, measure_days, regime
from tribunal.strategies.indicators.engine.program import Program
from tribunal.strategies.indicators.engine.series import CLOSE, ratio
from tribunal.strategies.indicators.formulas.momentum import macd, rsi
from tribunal.strategies.indicators.formulas.statistics import zscore
from tribunal.strategies.indicators.formulas.trend import adx, sma
from tribunal.strategies.indicators.formulas.volatility import atr
from tribunal.strategies.indicators.formulas.volume import cmf

SITUATION = {
    "trend": ratio((CLOSE - sma(50)) / 3, atr()),
    "rsi": (rsi() - 50) / 12,
    "macd": ratio(5 * macd()[2], atr()),
    "flow": 8 * cmf(),
    "stretch": zscore() / 1.3,
    "strength": (adx()[0] - 25) / 10,
}
"""Free of the price's scale, and each spread about one either side of zero, so that distances
between situations weigh them alike."""

_STARTS = [series.node.start for series in SITUATION.values()]
_SLOWEST = _STARTS.index(max(_STARTS))
HISTORY = max(_STARTS) + 1
"""How many candles a situation needs."""


@cache
def _program() -> Program:
    return Program({"atr": atr(), **SITUATION})


class FeatureHistory:
    """The market features at each candle of a history. No row depends on a later one.

    `daily` defaults to the candles resampled. Every indicator starts again at a price break.
    """

    def __init__(self, candles: Candles, daily: Candles | None = None) -> None:
        if len(runs := unbroken_runs(candles)) == 1:
            columns = _measure(candles, daily)
        else:
            columns = list(np.hstack([_measure(run, None) for run in runs]))
        self.days = days = Day(*columns[:4])
        self._columns = (candles.close, columns[4], days.range, days.usual_range, *columns[5:])

    def __getitem__(self, row: int) -> MarketFeatures:
        return _features(*[column.item(row) for column in self._columns])


def _measure(candles: Candles, daily: Candles | None) -> list[Floats]:
    """Return the columns of a `Day`, the ATR, and those of the situation."""
    table = _program()(candles)
    days = measure_days(candles, longer(candles, "1d", daily))
    return [*days, table["atr"], *(table[name] for name in SITUATION)]


def _features(
    close: float, atr: float, day: float, usual: float, *situation: float
) -> MarketFeatures:
    return MarketFeatures(
        close, atr, regime(day, usual), () if isnan(situation[_SLOWEST]) else situation
    )
