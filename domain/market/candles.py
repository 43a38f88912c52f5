"""This module defines a series of candles, held as columns."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tribunal.domain.time import Millis, duration, origin

Floats: TypeAlias = NDArray[np.float64]
Times: TypeAlias = NDArray[np.int64]

WINDOW = 999
"""How many closed candles a decision sees."""


class Gap(Struct, frozen=True):
    """A gap is a run of missing candles."""

    start: Millis
    missing: int


class Candles(Struct, frozen=True, eq=False):
    """This is a series of candles, held as contiguous, writable arrays.

    They run oldest first. `time` is each open, and rises strictly.
    """

    timeframe: str
    time: Times
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats

    @classmethod
    def from_rows(cls, timeframe: str, rows: Sequence[Sequence[float]]) -> "Candles":
        """From rows of time, open, high, low, close and volume."""
        time, *columns = np.array(rows, dtype=np.float64).reshape(-1, 6).T.copy()
        return cls(timeframe, time.astype(np.int64), *columns)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> "Candles":
        return Candles(
            self.timeframe,
            self.time[rows],
            self.open[rows],
            self.high[rows],
            self.low[rows],
            self.close[rows],
            self.volume[rows],
        )

    @property
    def closed_at(self) -> Millis:
        """When the newest candle closes."""
        return self.time.item(-1) + duration(self.timeframe)

    def closed_by(self, now: Millis) -> "Candles":
        """Return only the candles that have closed by this time."""
        return self[: self.time.searchsorted(now - duration(self.timeframe), "right")]

    def since(self, start: Millis) -> "Candles":
        """The candles that close after `start`."""
        first = self.time.searchsorted(start - duration(self.timeframe), "right")
        return self[first:] if first else self

    def first_outside(self, low: float, high: float) -> int | None:
        """The row of the first candle that reaches either price."""
        rows = ((self.low <= low) | (self.high >= high)).nonzero()[0]
        return int(rows[0]) if len(rows) else None

    def gaps(self) -> list[Gap]:
        length = duration(self.timeframe)
        missing = np.diff(self.time) // length - 1
        return [
            Gap(int(self.time[row]) + length, int(missing[row]))
            for row in np.flatnonzero(missing > 0)
        ]

    def resample(self, timeframe: str) -> "Candles":
        """Longer candles. One that began before our first or ends after our last is left out."""
        if not len(self):
            return Candles.from_rows(timeframe, [])
        opens = self.time - (self.time - origin(timeframe)) % duration(timeframe)
        firsts = np.flatnonzero(np.diff(opens, prepend=opens[0] - 1))
        merged = Candles(
            timeframe,
            opens[firsts],
            self.open[firsts],
            np.maximum.reduceat(self.high, firsts),
            np.minimum.reduceat(self.low, firsts),
            self.close[np.append(firsts[1:], len(self)) - 1],
            np.add.reduceat(self.volume, firsts),
        )
        return merged[int(opens[0] < self.time[0]) :].closed_by(self.closed_at)
