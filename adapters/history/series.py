"""Reads and writes histories of funding, and reads that of the Fear & Greed index."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tribunal.adapters.history.columns import TableKind
from tribunal.adapters.history.source import Unreadable
from tribunal.adapters.history.table import read_table
from tribunal.adapters.history.writing import timestamps, write_table
from tribunal.domain.analysis.request import Figure
from tribunal.domain.market.instrument import Settlement
from tribunal.domain.time import SECOND, Millis

# freqtrade keeps funding as candles, with the rate for the open and zero for the other prices.
_FUNDING = TableKind(
    {"funding_rate": ("(last)?fundingrate", "rate", "open"), "open": ("open",), "high": ("high",)},
    optional=frozenset({"open", "high"}),
)
_FEAR_GREED = TableKind({"value": ("(fng)?value|fear(and)?greed(index)?",)})
_MAX_RATE = 0.05


def read_settlements(path: Path, timezone: str = "UTC") -> list[Settlement]:
    """Reads funding rates, oldest first, without the few milliseconds that Binance adds."""
    advice = "Give fractions: 0.01% is 0.0001."
    rows = _read(path, _FUNDING, timezone, -_MAX_RATE, _MAX_RATE, advice)
    return [Settlement(time - time % SECOND, rate) for time, rate in rows]


def write_settlements(settlements: Sequence[Settlement], path: Path) -> None:
    times, rates = [s.time for s in settlements], [s.rate for s in settlements]
    write_table(pl.DataFrame({"timestamp": timestamps(times), "funding_rate": rates}), path)


def read_fear_greed(path: Path) -> list[Figure]:
    """Reads the index, oldest first. It is published at midnight UTC, so its dates are UTC."""
    rows = _read(path, _FEAR_GREED, "UTC", 0, 100, "Is this the Fear & Greed index?")
    return [Figure("fear_greed", value, "Alternative.me", time) for time, value in rows]


def _read(
    path: Path, kind: TableKind, timezone: str, least: float, most: float, advice: str
) -> list[tuple[Millis, float]]:
    (name,) = kind.required
    try:
        frame = read_table(path, kind, timezone)
        as_candles = "open" in frame and "high" in frame and frame[name].equals(frame["open"])
        if as_candles and (frame["high"] != 0).any():
            raise Unreadable(f"it holds candles, and no column is named {name}.")
        frame = frame.select("row", "time", name)
        for row, _, value in frame.filter(~pl.col(name).is_between(least, most)).head(1).rows():
            raise Unreadable(f"the {name} {value:g} is outside {least} to {most}. {advice}", row)
    except Unreadable as fault:
        raise fault.of(path) from None
    return frame.drop("row").rows()
