"""Reads and writes candle files."""

from pathlib import Path

import numpy as np
import polars as pl

from tribunal.adapters.history.columns import TableKind
from tribunal.adapters.history.source import Unreadable
from tribunal.adapters.history.table import read_table
from tribunal.adapters.history.writing import timestamps, write_table
from tribunal.domain.market.breaks import describe_breaks
from tribunal.domain.market.candles import Candles, Floats, Times
from tribunal.domain.money import plain
from tribunal.domain.time import HOUR, MINUTE, duration, iso, timeframe_of

_PRICES = ("open", "high", "low", "close")
_CANDLES = TableKind(
    {name: (name, f"{name}price|price{name}|{name[0]}") for name in _PRICES}
    | {
        "close": ("close", "closeprice|priceclose|c", "closelast|last|price"),
        "volume": (
            "volume|basevolume|volumefrom",
            "volume(?!usd|eur|ma$).+",  # Of `Volume BTC` and `Volume USDT`, the coin's.
            "tickvol(ume)?",
            "vol|v|volume(usd|eur).*",
        ),
    },
    optional=frozenset({"volume"}),
    needs_header=False,
)


def read_candles(path: Path, timezone: str = "UTC") -> Candles:
    """Reads a candle file, or raises `BadInput` with the row and cause. Volume defaults to 0."""
    try:
        frame = read_table(path, _CANDLES, timezone)
        if "volume" not in frame.columns:
            frame = frame.with_columns(volume=0.0)
        time = frame["time"].to_numpy(writable=True)
        columns = [frame[name].to_numpy(writable=True) for name in (*_PRICES, "volume")]
        _check_prices(frame["row"], *columns)
        return Candles(_timeframe(frame["row"], time), time, *columns)
    except Unreadable as fault:
        raise fault.of(path) from None


def write_candles(candles: Candles, path: Path) -> None:
    columns = {name: getattr(candles, name) for name in (*_PRICES, "volume")}
    write_table(pl.DataFrame({"timestamp": timestamps(candles.time)} | columns), path)


def irregularities(candles: Candles) -> list[str]:
    """Returns warnings about candles that are still fit to use."""
    notes = []
    if gaps := candles.gaps():
        longest = max(gaps, key=lambda gap: gap.missing)
        notes.append(
            f"gaps: {len(gaps):,}; candles missing: {sum(gap.missing for gap in gaps):,}; "
            f"the longest gap is {longest.missing:,} from {iso(longest.start)}"
        )
    if len(shifts := np.flatnonzero(np.diff(candles.time) % duration(candles.timeframe))):
        notes.append(
            f"the times shift by an hour at {iso(int(candles.time[shifts[0] + 1]))}, as local "
            "clocks do; check --timezone"
        )
    if breaks := describe_breaks(candles):
        notes.append(breaks)
    if not candles.volume.any():
        notes.append("there is no volume, so indicators of volume say nothing")
    return notes


def _check_prices(
    rows: pl.Series, open: Floats, high: Floats, low: Floats, close: Floats, volume: Floats
) -> None:
    faults = {
        "the high is below the low": high < low,
        "the high is below the open or the close": (high < open) | (high < close),
        "the low is above the open or the close": (low > open) | (low > close),
        "a price is zero or negative": low <= 0,
        "the volume is negative": volume < 0,
    }
    for cause, found in faults.items():
        if found.any():
            at = int(found.argmax())
            prices = zip(_PRICES, (open, high, low, close), strict=True)
            shown = ", ".join(f"{name} {plain(column[at], 12)}" for name, column in prices)
            raise Unreadable(
                f"impossible candle: {cause} ({shown}). Correct or delete the row.", rows[at]
            )


def _timeframe(rows: pl.Series, time: Times) -> str:
    """Returns the commonest step. Any other must be a gap of whole candles or a clock change."""
    if len(time) < 2:
        raise Unreadable("one candle does not tell the timeframe. Give at least two.")
    steps = np.diff(time)
    length = int(steps[0])
    unusual = np.flatnonzero(steps != length)
    if 2 * len(unusual) >= len(steps):
        lengths, counts = np.unique(steps, return_counts=True)
        length = int(lengths[counts.argmax()])
        unusual = np.flatnonzero(steps != length)
    if length % MINUTE:
        raise Unreadable(
            f"the rows are {length / 1000:g} s apart, and candles must be whole minutes long.",
            rows[int((steps == length).argmax()) + 1],
        )
    if time[0] % MINUTE:
        raise Unreadable("the time is not on a whole minute. Give each candle's open.", rows[0])
    odd = steps[unusual]
    fits = odd % length == 0
    if length > 2 * HOUR:
        fits |= ((odd + HOUR) % length == 0) | (((odd - HOUR) % length == 0) & (odd > length))
    if not fits.all():
        at = int(unusual[fits.argmin()])
        raise Unreadable(
            f"{iso(int(time[at + 1]))} is {steps[at] / MINUTE:g} min after row {rows[at]}, which "
            f"does not fit {timeframe_of(length)} candles. Correct or delete the row.",
            rows[at + 1],
        )
    return timeframe_of(length)
