"""The table that a screen shows: a row for each coin, with no name, date or price in it."""

from collections.abc import Mapping
from math import isfinite
from random import Random
from typing import NamedTuple

from tribunal.domain.analysis.decision import Fact
from tribunal.domain.market.breaks import since_break
from tribunal.domain.market.candles import Candles
from tribunal.domain.time import Millis
from tribunal.strategies.debate.checking.fact_table import FactTable
from tribunal.strategies.evidence.features import SITUATION, FeatureHistory

CANDLES = 200
"""How many candles a row is computed from."""

_MOVES = (1, 6, 24, 72, 168)
COLUMNS = (*(f"move_{n}" for n in _MOVES), "range_place", "volume_ratio", "atr_pct", *SITUATION)
_RANGE, _RECENT = 72, 6


class Row(NamedTuple):
    """One coin's figures, under the label that the model knows it by."""

    label: str
    facts: FactTable


def rows_of(candles: Mapping[str, Candles], close: Millis) -> dict[str, Row]:
    """Return the rows by symbol, in an order that is shuffled afresh for each candle.

    A coin that lacks the candle which closed at `close`, or enough before it, has no row.
    """
    measured = [
        (symbol, facts)
        for symbol, own in sorted(candles.items())
        if (facts := _measure(since_break(own.closed_by(close)[-CANDLES:]), close))
    ]
    Random(close).shuffle(measured)
    return {symbol: Row(f"c{n}", facts) for n, (symbol, facts) in enumerate(measured, 1)}


def write_table(rows: Mapping[str, Row]) -> str:
    lines = [[row.label, *(f"{f.value:g}" for f in row.facts.values())] for row in rows.values()]
    return "\n".join(",".join(line) for line in [["coin", *COLUMNS], *lines])


def _measure(candles: Candles, close: Millis) -> FactTable:
    if len(candles) <= max(_MOVES) or candles.closed_at != close:
        return {}
    now = FeatureHistory(candles)[-1]
    low, high = float(candles.low[-_RANGE:].min()), float(candles.high[-_RANGE:].max())
    usual_volume = float(candles.volume.mean())
    if not (now.atr > 0 and high > low and usual_volume and now.situation):
        return {}
    values = [
        *((now.close - float(candles.close[-1 - n])) / now.atr for n in _MOVES),
        (now.close - low) / (high - low),
        float(candles.volume[-_RECENT:].mean()) / usual_volume,
        100 * now.atr / now.close,
        *now.situation,
    ]
    if not all(map(isfinite, values)):
        return {}
    pairs = zip(COLUMNS, values, strict=True)
    return {name: Fact(name=name, value=round(value, 2), group="screen") for name, value in pairs}
