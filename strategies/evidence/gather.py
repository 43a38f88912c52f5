"""From a snapshot to the evidence that an analyst weighs."""

from collections.abc import Callable, Iterator

import numpy as np

from tribunal.domain.analysis.evidence import Evidence
from tribunal.domain.analysis.style import Style
from tribunal.domain.market.candles import WINDOW, Candles
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.time import DAY, HOUR, WEEK, duration
from tribunal.strategies.evidence.days import longer
from tribunal.strategies.evidence.facts import context, indicators, market, structure
from tribunal.strategies.evidence.facts.pairs import Pairs, known
from tribunal.strategies.evidence.features import FeatureHistory
from tribunal.strategies.evidence.study import Study, study

_INTRADAY = {"h1": "1h", "h4": "4h"}
"""The first of these that is at least four candles long is shown as the higher timeframe."""

SHOWN_SERIES = (
    *("sma_20", "sma_50", "sma_100", "sma_200", "rsi_14", "cmf_20", "obv", "volume_ratio"),
    *("macd", "macd_signal", "stoch_k", "stoch_d", "williams_r_14", "roc_10"),
)
"""The series that charts and prompts show. The whole table is too large to keep for each symbol."""


def gather(snapshot: Snapshot, style: Style) -> Evidence:
    """Compute every fact about a snapshot, which must hold a candle.

    The style's main indicators come first. What cannot be computed is left out.
    """
    candles = snapshot.candles
    found = study(candles)
    daily, weekly = longer(candles, "1d", snapshot.daily), snapshot.weekly
    weekly = longer(daily if len(daily) else candles, "1w", weekly)
    feature_history = FeatureHistory(candles, daily)

    lead, rest = indicators.values(found.series, style.name)
    facts = lead + known("candle", market.candle(candles)) + rest + indicators.events(found.series)
    facts += known("labels", context.labels(feature_history.days, found.series["volume_ratio"]))
    for group, pairs in (
        *_structure(candles, found),
        *_context(candles, daily, weekly),
        *_market(snapshot),
    ):
        facts += known(group, pairs)
    series = {name: found.series[name].copy() for name in SHOWN_SERIES}
    return Evidence(feature_history[-1], tuple(facts), series, found.swings)


def _structure(candles: Candles, found: Study) -> Iterator[tuple[str, Pairs]]:
    if found.close_channel and found.range_channel:
        yield "channels", structure.channel("close_channel", found.close_channel)
        yield "channels", structure.channel("range_channel", found.range_channel)
    yield "levels", structure.swings(found.swings, len(candles) - 1)
    yield "levels", structure.levels(found.levels, float(candles.close[-1]))
    yield "levels", structure.retracements(candles)
    if found.profile:
        yield "levels", structure.profile(found.profile)


def _context(candles: Candles, daily: Candles, weekly: Candles) -> Iterator[tuple[str, Pairs]]:
    length = duration(candles.timeframe)
    yield "levels", structure.pivots(daily if length < DAY else weekly)
    for prefix, timeframe in _INTRADAY.items():
        if duration(timeframe) >= 4 * length:
            yield prefix, context.timeframe(prefix, longer(candles, timeframe))
            break
    if length < DAY:
        yield "daily", context.timeframe("daily", daily)
    if length < WEEK:
        yield "weekly", context.timeframe("weekly", weekly)


def _market(snapshot: Snapshot) -> Iterator[tuple[str, Pairs]]:
    yield "market", market.contract(snapshot)
    if snapshot.book:
        yield "book", market.book(snapshot.book)
    if snapshot.prints:
        yield "flow", market.flow(snapshot.prints)


def warm_up(progress: Callable[[str], None]) -> None:
    """Compiles every kernel, or loads it from Numba's cache. `progress` is told what is next."""
    price = 100 + np.sin(np.arange(WINDOW) / 7)
    time = np.arange(WINDOW, dtype=np.int64) * HOUR
    candles = Candles("1h", time, price, price + 1, price - 1, price, price)
    progress("indicators")
    FeatureHistory(candles)
    progress("events, levels and channels")
    study(candles)
