"""Settles a period once its candles have come: what the exposure gained, and how entries ended."""

from dataclasses import dataclass, field
from math import isnan

import msgspec
import numpy as np
from msgspec import Struct
from numba import njit

from tribunal.domain.market.candles import Candles, Floats
from tribunal.domain.time import Millis
from tribunal.risk.record.exposure import Period
from tribunal.risk.record.moves import moves_of
from tribunal.risk.record.proof import GainScale


class PartSums(Struct, array_like=True):
    """Sums over entries for one part, timing or picking, whose size in an entry is x.

    `xy` sums x times that part of the result, in points of the chance to win. `r` sums that part
    in R, less the share that a standing lean would have made.
    """

    x: float = 0.0
    xx: float = 0.0
    xy: float = 0.0
    r: float = 0.0


class EntrySums(Struct, array_like=True):
    """Sums over scored calls to enter."""

    count: float = 0.0
    y: float = 0.0
    cost_r: float = 0.0
    timing: PartSums = msgspec.field(default_factory=PartSums)
    picking: PartSums = msgspec.field(default_factory=PartSums)


class PeriodResult(Struct, frozen=True):
    """All that one period adds to a record. `growth` has each bettor's log growth."""

    start: Millis
    end: Millis
    version: str
    growth: list[float]
    entries: EntrySums


@dataclass(slots=True)
class Settlement:
    """What settling remembers. The entries of the `last` period end during the next one."""

    scale: GainScale = field(default_factory=GainScale)
    last: Period | None = None
    last_market: list[float] = field(default_factory=list)

    def settle(self, period: Period) -> PeriodResult | None:
        """Return the period's result, or None if it had no candle to bet on."""
        market, timing, picking = gains_of(period)
        entries = EntrySums()
        if self.last and self.last.end == period.start:
            entries = _sum_entries(self.last, self.last_market + market)
        for coin in period.coins.values():
            coin.exposure, coin.moves = [], b""
        self.last, self.last_market = period, market
        if not len(timing):
            return None
        growth = self.scale.bet(timing, picking)
        return PeriodResult(period.start, period.end, period.version, growth, entries)


def read_candles(period: Period, symbol: str, candles: Candles) -> bool:
    """Keep a coin's moves if they are wanted and the candles reach the period's end."""
    coin = period.coins.get(symbol)
    if coin is None or coin.moves is not None or candles.timeframe != period.timeframe:
        return False
    if not len(candles) or candles.closed_at < period.end:
        return False
    prices = candles.open, candles.high, candles.low, candles.close
    moves, coin.usual_range = moves_of(
        candles.time, *prices, period.length, period.start, period.rows
    )
    # Before its first verdict, a coin would be counted because of what it had already done.
    moves[: coin.first_row] = np.nan
    coin.moves = moves.tobytes()
    return True


def gains_of(period: Period) -> tuple[list[float], Floats, Floats]:
    """Return the market's move on each candle, and both gains on those that had any coin.

    bet = exposure - lean, for each coin
    timing = mean bet * mean move
    picking = sum of (bet - mean bet) * move
    """
    coins = [coin for coin in period.coins.values() if coin.moves and coin.age]
    moves = np.frombuffer(b"".join([coin.moves or b"" for coin in coins])).reshape(-1, period.rows)
    exposure = np.array([coin.exposure for coin in coins]).reshape(moves.shape)
    market, timing, picking = _gains(moves, exposure, np.array([coin.lean for coin in coins]))
    return market.tolist(), timing, picking


@njit(cache=True)
def _gains(moves: Floats, exposure: Floats, leans: Floats) -> tuple[Floats, Floats, Floats]:
    coins, rows = moves.shape
    market, timing, picking, used = np.zeros(rows), np.zeros(rows), np.zeros(rows), 0
    for row in range(rows):
        count, moved, shared = 0, 0.0, 0.0
        for coin in range(coins):
            if not isnan(moves[coin, row]):
                count += 1
                moved += moves[coin, row]
                shared += exposure[coin, row] - leans[coin]
        if not count:
            continue
        market[row], shared = moved / count, shared / count
        timing[used] = shared * market[row]
        for coin in range(coins):
            if not isnan(moves[coin, row]):
                picking[used] += (exposure[coin, row] - leans[coin] - shared) * moves[coin, row]
        used += 1
    return market, timing[:used], picking[:used]


def _sum_entries(period: Period, market: list[float]) -> EntrySums:
    """Split each scored result into what the market did while it ran, and the rest."""
    sums = EntrySums()
    for coin in period.coins.values():
        for entry in coin.entries.values():
            if entry.y is None:
                continue
            surprise = shared = entry.y - entry.no_skill
            if len(period.coins) > 1:
                moved = sum(market[entry.row : entry.last_row]) * coin.usual_range
                shared = entry.sign * moved / entry.span
            sums.count += 1
            sums.y += entry.y
            sums.cost_r += entry.cost_r
            for part, x, result in (
                (sums.timing, entry.timing, shared),
                (sums.picking, entry.picking, surprise - shared),
            ):
                part.x += x
                part.xx += x * x
                part.xy += x * result
                part.r += (1 - entry.sign * coin.lean) * result / entry.no_skill
    return sums
