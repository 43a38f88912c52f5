"""The regression of results on claims, with overlap, fading and changes of skill.

For each forecast, x = claimed - p0 and the surprise is y - p0. The slope is sum(x * surprise) /
sum(x * x). Its variance is that of independent forecasts, times how far they repeated one bet.
"""

from copy import copy
from dataclasses import dataclass, field
from math import exp, sqrt
from typing import TypeAlias

from domain.analysis.forecast import Forecast, Score
from domain.time import Millis
from risk.clamp import clamp

PERIODS_KEPT = 32
"""Beyond this many, older periods are merged, so that the work stays the same for ever."""

LOST_SKILL_Z = 3.1
GAINED_SKILL_Z = 2.9
"""Standard errors between recent and older results at which the older ones are dropped."""

LEAST_FOR_CHANGE = 100
"""Independent forecasts needed on each side of a change."""

_LIVES_AVERAGED = 100

Fit: TypeAlias = tuple[float, float, float]
"""The slope, its precision (one over its variance), and the number of independent forecasts."""


# Dataclasses, because setting a field of a Struct takes over twice as long.
@dataclass(slots=True)
class Tally:
    """Sums over some forecasts.

    The last four are estimates of the variance of `xy`: if the forecasts were independent, if
    those on one symbol shared its moves, if all symbols moved as one, and from how far whole
    periods really strayed.
    """

    count: float = 0.0
    y: float = 0.0
    xx: float = 0.0
    xy: float = 0.0
    alone: float = 0.0
    by_symbol: float = 0.0
    as_one: float = 0.0
    scatter: float = 0.0

    def add(self, other: "Tally") -> None:
        self.count += other.count
        self.y += other.y
        self.xx += other.xx
        self.xy += other.xy
        self.alone += other.alone
        self.by_symbol += other.by_symbol
        self.as_one += other.as_one
        self.scatter += other.scatter

    def fade(self, kept: float) -> None:
        self.count *= kept
        self.y *= kept
        self.xx *= kept
        self.xy *= kept
        self.alone *= kept
        self.by_symbol *= kept
        self.as_one *= kept
        self.scatter *= kept

    def fit(self) -> Fit:
        # The worst case holds whatever the symbols' true correlation is.
        variance = self.alone
        if self.by_symbol > variance:
            variance = self.by_symbol
        if self.as_one > variance:
            variance = self.as_one
        if self.scatter > variance:
            variance = self.scatter
        if self.xx < 1e-12 or variance <= 0:
            return 0.0, 0.0, 0.0
        return self.xy / self.xx, self.xx * self.xx / variance, self.count * self.alone / variance


@dataclass(slots=True)
class Exposure:
    """The net bet of recent forecasts, which runs off as they end."""

    time: Millis = 0
    net: float = 0.0

    def join(self, bet: float, time: Millis, life: float) -> float:
        """Add a bet, and return what it adds to the variance of the sum of results."""
        if time > self.time:
            # Forecasts that last `life` are correlated over about half of it, each way.
            self.net *= exp(-2 * (time - self.time) / life)
            self.time = time
        added = bet * (bet + 2 * self.net)
        self.net += bet
        return added


@dataclass(slots=True)
class Evidence:
    """One kind of forecast. `current` drops what preceded a change of skill.

    `whole` holds every finished period, and only fades.
    `periods` is `current` in pieces, oldest first. The last is filling, for one horizon.
    `life` is how long a forecast usually runs.
    """

    whole: Tally = field(default_factory=Tally)
    current: Tally = field(default_factory=Tally)
    periods: list[Tally] = field(default_factory=lambda: [Tally()])
    market: Exposure = field(default_factory=Exposure)
    symbols: dict[str, Exposure] = field(default_factory=dict)
    life: float = 0.0

    def add(self, forecast: Forecast, score: Score, no_skill: float) -> None:
        x, start = forecast.claimed - no_skill, forecast.candle_close
        y = clamp(score.y, -1.0, 2.0)  # One wild print must not make or break a record.
        life = score.ended_at - start
        self.life += (life - self.life) / clamp(self.current.count + 1, 1, _LIVES_AVERAGED)
        # Overlap goes into the variance only: weighting by how long each forecast happened to
        # run would favour slow targets over quick stops.
        bet = forecast.side.sign * x * sqrt(no_skill * (1 - no_skill))
        symbol = self.symbols.get(forecast.symbol)
        if symbol is None:
            symbol = self.symbols[forecast.symbol] = Exposure()
        by_symbol = symbol.join(bet, start, self.life)
        as_one = self.market.join(bet, start, self.life)
        for tally in self.current, self.periods[-1]:
            tally.count += 1.0
            tally.y += y
            tally.xx += x * x
            tally.xy += x * (y - no_skill)
            tally.alone += bet * bet
            tally.by_symbol += by_symbol
            tally.as_one += as_one

    def end_period(self, kept: float) -> None:
        """Fade everything to the share `kept`, and see whether the analyst has changed."""
        if not self.current.count:
            return
        last = self.periods[-1]
        # A trend rewards far targets on both sides at once, which the net bet does not show.
        last.scatter = (last.xy - self.current.fit()[0] * last.xx) ** 2
        self.whole.add(last)
        self.current.scatter += last.scatter
        for tally in (self.whole, self.current, *self.periods):
            tally.fade(kept)
        if last.count:
            self._drop_before_change()
            if len(self.periods) >= PERIODS_KEPT:
                self._merge_two_periods()
            self.periods.append(Tally())

    def _merge_two_periods(self) -> None:
        """The neighbours that are smallest for their age: the recent past stays the sharpest."""
        periods, since, blurs = self.periods, 0.0, []
        for newer in range(len(periods) - 1, 0, -1):
            since += periods[newer].count
            pair = periods[newer].count + periods[newer - 1].count
            blurs.append((pair / since if since else 0.0, newer))
        newer = min(blurs)[1]
        periods[newer - 1].add(periods.pop(newer))

    def _drop_before_change(self) -> None:
        """Try each boundary between periods, and cut at the one that stands out most, if any."""
        if self.current.count < 2 * LEAST_FOR_CHANGE:
            return
        older, fits = Tally(), []
        for period in self.periods:
            fits.append(older.fit())
            older.add(period)
        recent, strongest, change = Tally(), 1.0, None
        for first in range(len(self.periods) - 1, 0, -1):
            recent.add(self.periods[first])
            old_slope, old_precision, old_count = fits[first]
            if recent.count < LEAST_FOR_CHANGE or old_count < LEAST_FOR_CHANGE:
                continue
            new_slope, new_precision, new_count = recent.fit()
            if new_count < LEAST_FOR_CHANGE:
                continue
            z = (new_slope - old_slope) / sqrt(1 / new_precision + 1 / old_precision)
            strength = z / GAINED_SKILL_Z if z > 0 else -z / LOST_SKILL_Z
            if strength > strongest:
                strongest, change = strength, (copy(recent), self.periods[first:])
        if change:
            self.current, self.periods = change
