"""The test for skill: a bet on the analyst's gains, which cannot be expected to win without any.

Each candle, a bettor's wealth is multiplied by 1 + a * timing + b * picking, where both gains are
in standard deviations. There is a bettor for each pair of stakes (a, b), and their weighted mean
wealth is an e-value. With no skill it is a martingale, so by Ville's inequality it ever reaches
`bar` with a chance of at most 1 / bar, however often it is looked at.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import exp, log, sqrt

import numpy as np
from numba import njit

from tribunal.domain.market.candles import Floats

STAKES = (0.0, 0.03, 0.06, 0.11, 0.2)
"""The best stake equals the gain's mean over its standard deviation, in one candle."""

TIMING, PICKING = (grid.ravel()[1:] for grid in np.meshgrid(STAKES, STAKES, indexing="ij"))
"""Each bettor's two stakes. The one who would stake nothing is left out."""

BETTORS = len(TIMING)


def weights(no_timing: float, no_picking: float) -> Floats:
    """Return a weight for each bettor, given the share that stakes nothing on each part."""
    others = len(STAKES) - 1
    timing = np.where(TIMING > 0, (1 - no_timing) / others, no_timing)
    both: Floats = timing * np.where(PICKING > 0, (1 - no_picking) / others, no_picking)
    return both / float(both.sum())


WEIGHTS = weights(no_timing=0.6, no_picking=0.16)
"""Most weight is on picking, which many coins show far sooner than they show timing."""

LARGEST_RETURN = 0.5
"""No candle changes a bettor's wealth by more than this share."""

BAR = 100
"""The e-value that proves an account's first analyst."""

LOST_FALL = 10_000
"""Proof is lost when the e-value has fallen this many times from its peak, or below 1."""

_SCALE_HALF_LIFE = 20
_LEAST_CANDLES = 12
_LEAST_VARIANCE = 1e-3
_CANDLES_A_PRODUCT = 500


def bar_for(tries: int) -> float:
    """Return the e-value that proof needs. Over 82 tries, the chances sum to under 5%."""
    return float(BAR * max(tries, 1))


@dataclass(slots=True)
class GainScale:
    """Fading sums of squared gains, by which later gains are put in standard deviations."""

    timing: float = 0.0
    picking: float = 0.0
    candles: float = 0.0

    def bet(self, timing: Floats, picking: Floats) -> list[float]:
        """Return each bettor's log growth over a period's gains, each scaled by earlier ones."""
        growth, *squares = _growth(timing, picking, self.timing, self.picking, self.candles)
        kept = 0.5 ** (1 / _SCALE_HALF_LIFE)
        self.timing, self.picking = kept * squares[0], kept * squares[1]
        self.candles = kept * (self.candles + len(timing))
        return list(growth.tolist())


@njit(cache=True)
def _growth(
    timing: Floats, picking: Floats, timing_squares: float, picking_squares: float, seen: float
) -> tuple[Floats, float, float]:
    """Return each bettor's log growth, and both sums of squares with these gains added."""
    growth, factors = np.zeros(BETTORS), np.ones(BETTORS)
    for row in range(len(timing)):
        if seen + row >= _LEAST_CANDLES:
            a = timing[row] / sqrt(timing_squares / (seen + row) + _LEAST_VARIANCE)
            b = picking[row] / sqrt(picking_squares / (seen + row) + _LEAST_VARIANCE)
            for bettor in range(BETTORS):
                gain = TIMING[bettor] * a + PICKING[bettor] * b
                factors[bettor] *= 1 + min(max(gain, -LARGEST_RETURN), LARGEST_RETURN)
        timing_squares += timing[row] ** 2
        picking_squares += picking[row] ** 2
        # A logarithm is dear, so it is taken only often enough that no product can underflow.
        if (row + 1) % _CANDLES_A_PRODUCT == 0 or row + 1 == len(timing):
            for bettor in range(BETTORS):
                growth[bettor] += log(factors[bettor])
                factors[bettor] = 1.0
    return growth, timing_squares, picking_squares


@dataclass(slots=True)
class SkillTest:
    """Each bettor's log wealth after `days`, the log of the e-value, and its peak."""

    wealth: list[float] = field(default_factory=lambda: [0.0] * BETTORS)
    log_e: float = 0.0
    peak: float = 0.0
    days: float = 0.0

    def add(self, growth: Sequence[float], days: float) -> None:
        self.wealth = [had + grown for had, grown in zip(self.wealth, growth, strict=True)]
        self.log_e = _log_mean(self.wealth, WEIGHTS.tolist())
        self.peak = max(self.peak, self.log_e)
        self.days += days

    @property
    def collapsed(self) -> bool:
        return self.log_e < max(0.0, self.peak - log(LOST_FALL))

    @property
    def log_e_timing(self) -> float:
        """The same test among the bettors who stake on timing alone."""
        return self._among(PICKING == 0)

    @property
    def log_e_picking(self) -> float:
        return self._among(TIMING == 0)

    def days_needed(self, bar: float) -> float | None:
        """Return the days to the bar at the pace of the bettors who lead, or None with no pace."""
        wealth = np.array(self.wealth)
        grown = float(WEIGHTS * np.exp(wealth - self.log_e) @ wealth)
        missing = max(log(bar) - self.log_e, 0.0)
        return missing * self.days / grown if grown > 0 else None

    def _among(self, chosen: np.ndarray) -> float:
        shares = WEIGHTS[chosen] / WEIGHTS[chosen].sum()
        return _log_mean(np.array(self.wealth)[chosen].tolist(), shares.tolist())


def _log_mean(logs: list[float], weights: list[float]) -> float:
    top = max(logs)
    return top + log(sum([w * exp(one - top) for w, one in zip(weights, logs, strict=True)]))
