"""These functions find price breaks in candles, and keep prices from being compared across one."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from tribunal.domain.market.break_rule import LEAST_JUMP, is_break
from tribunal.domain.market.candles import Candles, Floats
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.money import plain
from tribunal.domain.time import Millis, duration, iso

_MOST_NAMED = 3


def break_rows(candles: Candles) -> list[int]:
    """Return the row of each candle that breaks from the one before it."""
    high, low = candles.high, candles.low
    far = (high[1:] >= LEAST_JUMP * high[:-1]) | (low[:-1] >= LEAST_JUMP * candles.open[1:])
    return [
        row
        for row in (np.flatnonzero(far) + 1).tolist()
        if LastPrices.of(candles, row - 1).breaks_into(candles, row)
    ]


def unbroken_runs(candles: Candles) -> list[Candles]:
    """Split candles at their breaks. Prices of different runs cannot be compared."""
    rows = break_rows(candles)
    return [candles[start:end] for start, end in zip([0, *rows], [*rows, None], strict=True)]


def since_break(candles: Candles) -> Candles:
    """Return the candles from the last break on: all the history that the latest price has."""
    rows = break_rows(candles)
    return candles[rows[-1] :] if rows else candles


def held_growth(candles: Candles) -> Floats:
    """Return what one unit, bought at the first open, is worth at each close. A break adds none."""
    first, *later = unbroken_runs(candles)
    parts = [first.close / first.open[0]]
    for run in later:
        parts.append(parts[-1][-1] * run.close / run.close[0])
    return np.concatenate(parts)


def after_break(snapshot: Snapshot) -> Snapshot:
    """Drop from a snapshot every candle that holds a price from before a break, and say so."""
    candles, daily, weekly = since_break(snapshot.candles), snapshot.daily, snapshot.weekly
    if len(candles) < len(snapshot.candles):
        start = candles.time.item(0)
    elif daily and len(days := since_break(daily)) < len(daily):
        start = days.time.item(0) + 1  # That day may have opened at the old price.
    else:
        return snapshot
    daily, weekly = (
        (longer[longer.time.searchsorted(start) :] or None) if longer else None
        for longer in (daily, weekly)
    )
    # It gives no price or date, since a masked prompt must not show which market this is.
    notes = (*snapshot.notes, "Candles before a price break, as at a token swap, are left out.")
    return replace(snapshot, candles=candles, daily=daily, weekly=weekly, notes=notes)


def describe_breaks(candles: Candles) -> str:
    """Name the first few breaks, or return an empty string."""
    if not (rows := break_rows(candles)):
        return ""
    named = [_describe(candles, row) for row in rows[:_MOST_NAMED]]
    if len(rows) > _MOST_NAMED:
        named.append(f"and {len(rows) - _MOST_NAMED:,} more")
    return (
        f"price break, as at a token swap: {'; '.join(named)}. "
        "A break counts as no profit, loss or evidence, and the history starts again there"
    )


def _describe(candles: Candles, row: int) -> str:
    before, after = candles.close.item(row - 1), candles.open.item(row)
    if before / LEAST_JUMP < after < before * LEAST_JUMP:
        after = candles.close.item(row)
    return f"a jump from {plain(before)} to {plain(after)} at {iso(candles.time.item(row))}"


class LastPrices(Struct, frozen=True, gc=False):
    """The range in which a market last traded, against which later prices are checked.

    A candle's range has its `length` and the time when it ends. Quotes have no length.
    """

    low: float
    high: float
    until: Millis = 0
    length: Millis = 0

    @classmethod
    def of(cls, candles: Candles, row: int = -1) -> "LastPrices":
        length = duration(candles.timeframe)
        until = candles.time.item(row) + length
        return cls(candles.low.item(row), candles.high.item(row), until, length)

    def breaks_to(self, price: float, now: Millis = 0) -> bool:
        """Return whether a quote breaks from this range."""
        return is_break(self.low, self.high, self._missing(now), price, price)

    def breaks_into(self, candles: Candles, row: int) -> bool:
        """Return whether a candle breaks from this range. One that opened earlier made no jump."""
        time = candles.time.item(row)
        opening = candles.open.item(row) if time >= self.until else self.low
        return is_break(self.low, self.high, self._missing(time), opening, candles.close.item(row))

    def unbroken(self, candles: Candles) -> Candles:
        """Return the candles that carry on from this range, up to any break."""
        if len(candles) and self.breaks_into(candles, 0):
            return candles[:0]
        # Most series are short and calm, and this test costs a tenth of the search.
        if len(candles) < 2 or max(candles.high.tolist()) < LEAST_JUMP * min(candles.low.tolist()):
            return candles
        rows = break_rows(candles)
        return candles[: rows[0]] if rows else candles

    def _missing(self, time: Millis) -> int:
        return self.length and (time - self.until) // self.length
