"""Spreads the symbols' turns evenly over the candles of `market.every`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from tribunal.domain.time import Millis, duration, origin

if TYPE_CHECKING:
    from tribunal.domain.market.candles import Times


class Pace(NamedTuple):
    """Holds what decides the turns, as `due_symbols` takes it, for a whole history at once."""

    symbols: Sequence[str]
    timeframe: str
    every: Millis
    together: bool = False

    def rows(self, symbol: str, closes: "Times", first: int) -> "Times":
        """Returns the places in `closes`, from `first` on, at which it is the symbol's turn."""
        candle = duration(self.timeframe)
        turns = max(1, self.every // candle)
        own = 0 if self.together else _turn(self.symbols.index(symbol), len(self.symbols), turns)
        due = (closes[first:] - origin(self.timeframe)) // candle % turns == own
        rows: Times = due.nonzero()[0] + first
        return rows


def due_symbols(
    symbols: Sequence[str], now: Millis, timeframe: str, every: Millis, together: bool = False
) -> list[str]:
    """Returns the symbols whose turn came at the last close. `every` is whole candles long.

    `together` gives them all the same turn, as a screen needs.
    """
    turns = max(1, every // duration(timeframe))
    turn = (now - origin(timeframe)) // duration(timeframe) % turns
    if together:
        return [] if turn else list(symbols)
    return [each for place, each in enumerate(symbols) if _turn(place, len(symbols), turns) == turn]


def candles_until_due(
    symbols: Sequence[str], now: Millis, timeframe: str, every: Millis, together: bool = False
) -> int:
    """Returns how many candles after the last close will pass with no symbol's turn."""
    candle = duration(timeframe)
    closes = range(now + candle, now + every + candle, candle)
    due = (
        n
        for n, close in enumerate(closes)
        if due_symbols(symbols, close, timeframe, every, together)
    )
    return next(due, 0)


def _turn(place: int, symbols: int, turns: int) -> int:
    return place * turns // symbols
