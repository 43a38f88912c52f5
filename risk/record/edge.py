"""How large the edge is: what the gate believes now, and the interval that reports show.

Both go by the real results of calls to enter, split into timing and picking.
"""

from dataclasses import dataclass, field
from math import exp, sqrt

import numpy as np
from numba import njit
from numpy.typing import NDArray

from tribunal.domain.analysis.forecast import Edge
from tribunal.domain.market.candles import Floats
from tribunal.risk.record.proof import PICKING, TIMING, weights
from tribunal.risk.record.settlement import EntrySums, PeriodResult

PRIOR_CHANCE = 0.1
"""The chance that an analyst has any skill, before its record and after any change in it."""

CHANGE_PERIODS = 200
"""Skill is expected to change once in this many periods."""

LEAST_CHANCE = 1 / 3
"""Nothing is believed while the chance of skill is below this."""

HALF_LIFE_PERIODS = 180
LEAST_PERIODS = 20
"""The interval fades with the first, and needs the second to have had entries."""

_SHRINKAGE = 3.0
_Z_95 = 2.1  # Student's, at the least number of periods.

# The first case is no skill. Each other is that one bettor's stakes are the right ones.
_PRIOR = np.append(1 - PRIOR_CHANCE, PRIOR_CHANCE * weights(no_timing=0.1, no_picking=0.16))
_HAS_PART = np.array([np.append(0, TIMING), np.append(0, PICKING)]).T > 0
_SUMS = 8


@dataclass(slots=True)
class Belief:
    """The chance of each degree of skill now, by Bayes' rule with the bettors' growth.

    Each case regresses results on parts, by `sums` over the entries since it would have begun:
    a row of doubles for each case.
    `timing` and `picking` are the slopes given skill: the points of chance to win that a unit of
    each part adds. `usual_edge` is what they give the mean entry, and `win_rate` is its score.
    """

    chances: list[float] = field(default_factory=_PRIOR.tolist)
    sums: bytes = np.zeros((len(_PRIOR), _SUMS)).tobytes()
    timing: float = 0.0
    picking: float = 0.0
    usual_edge: float = 0.0
    win_rate: float = 0.0

    @property
    def chance_of_skill(self) -> float:
        return 1 - self.chances[0]

    def add(self, result: PeriodResult) -> None:
        new, timing, picking = result.entries, result.entries.timing, result.entries.picking
        added = timing.xx, picking.xx, timing.xy, picking.xy, new.count, new.y, timing.x, picking.x
        chances, sums = np.array(self.chances), np.frombuffer(self.sums).reshape(-1, _SUMS).copy()
        _update(chances, sums, _PRIOR, np.array(result.growth), np.array(added, np.float64))
        self.chances, self.sums = chances.tolist(), sums.tobytes()
        *slopes, self.win_rate, usual_timing, usual_picking = _means(
            chances, sums, _HAS_PART
        ).tolist()
        chance = self.chance_of_skill
        given_skill = 1 / chance if chance >= LEAST_CHANCE else 0.0
        self.timing, self.picking = [max(slope, 0.0) * given_skill for slope in slopes]
        self.usual_edge = max(self.timing * usual_timing + self.picking * usual_picking, 0.0)


@njit(cache=True)
def _update(chances: Floats, sums: Floats, prior: Floats, growth: Floats, added: Floats) -> None:
    """Allow for a change of skill, then take one period into `chances` and `sums`, in place."""
    total = 0.0
    for case in range(len(chances)):
        unchanged = chances[case] * (1 - 1 / CHANGE_PERIODS)
        chance = unchanged + prior[case] / CHANGE_PERIODS
        for column in range(_SUMS):
            sums[case, column] = sums[case, column] * (unchanged / chance) + added[column]
        chances[case] = chance * exp(growth[case - 1]) if case else chance
        total += chances[case]
    for case in range(len(chances)):
        chances[case] /= total


@njit(cache=True)
def _means(chances: Floats, sums: Floats, has_part: NDArray[np.bool_]) -> Floats:
    """Average over the cases: both slopes, then the mean entry's score and its two parts."""
    means = np.zeros(5)
    for case in range(len(chances)):
        chance, own = chances[case], sums[case]
        for part in range(2):
            if has_part[case, part]:
                means[part] += chance * own[2 + part] / (own[part] + _SHRINKAGE)
        for column in range(3):
            means[2 + column] += chance * own[5 + column] / max(own[4], 1e-9)
    return means


@dataclass(slots=True)
class EdgeEstimate:
    """Fading sums of what calls to enter made in R, with no prior and no regard to changes.

    `variance` is that of their total, from how far whole periods stray. `last_stray` is the last's.
    """

    periods: int = 0
    count: float = 0.0
    cost: float = 0.0
    timing: float = 0.0
    picking: float = 0.0
    variance: float = 0.0
    last_stray: float = 0.0

    def add(self, new: EntrySums) -> None:
        if not new.count:
            return
        kept = 0.5 ** (1 / HALF_LIFE_PERIODS)
        usual = (self.timing + self.picking) / self.count if self.count else 0.0
        stray = new.timing.r + new.picking.r - usual * new.count
        # Entries overlap the next period, so neighbours are taken together (Newey and West).
        self.variance = kept * kept * self.variance + (stray + self.last_stray) ** 2 / 2
        self.last_stray = stray
        self.periods += 1
        self.count = kept * self.count + new.count
        self.cost = kept * self.cost + new.cost_r
        self.timing = kept * self.timing + new.timing.r
        self.picking = kept * self.picking + new.picking.r

    def edge(self) -> Edge | None:
        if not (count := self.count):
            return None
        mean, low, high = (self.timing + self.picking) / count, None, None
        if self.periods >= LEAST_PERIODS:
            margin = _Z_95 * sqrt(self.variance) / count
            low, high = mean - margin, mean + margin
        return Edge(mean, low, high, self.cost / count, self.timing / count, self.picking / count)
