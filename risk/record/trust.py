"""This module says what a record has earned: an edge for each entry, proof, and a summary."""

from math import ceil, exp, log
from statistics import fmean
from typing import TYPE_CHECKING

from msgspec import Struct

from tribunal.domain.analysis.forecast import CalibrationBin, Edge, Finding, RecordSummary
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.time import Millis
from tribunal.risk.record.exposure import LEAST_CLAIM
from tribunal.risk.settings import RiskSettings

if TYPE_CHECKING:  # Reports read this module, and start quicker without Numba.
    from tribunal.risk.record.state import TrustState

STARTING_EDGE = 0.1
STARTING_ENTRIES = 12
"""A new analyst is lent this edge, whatever it claims, until so many of its entries are scored."""

LARGEST_EDGE = 0.25
"""No record earns an entry more points of the chance to win than this."""

FLOOR_PERIODS = 10
FLOOR_ENTRIES = 30
"""The record sets a floor on reward-to-risk once it has both."""

_USUAL_CLAIM = 0.2
PRIOR_TRUST = STARTING_EDGE / _USUAL_CLAIM

_LEAST_WIN_RATE = 0.05
_LONGEST_WAIT_DAYS = 3650
_LARGEST_LOG = 100.0


class Trust(Struct, frozen=True, gc=False):
    """This is the gate's view of one version of an analyst. `bar` is the e-value that proves it.

    `proven_rival` names a proven analyst that is still speaking, where this one is unproven.
    """

    analyst: AnalystId
    state: "TrustState"
    bar: float
    settings: RiskSettings
    proven_rival: str = ""

    def edge(
        self, symbol: str, sign: int, claimed_edge: float, candle_close: Millis, now: Millis
    ) -> float:
        """Return the points of chance to win, over no skill, that a call to enter is believed.

        `claimed_edge` is its claim over no skill. A claim of none is taken at its word.
        """
        if claimed_edge < LEAST_CLAIM or self.settings.trust == "claimed":
            return claimed_edge
        if self.starting:
            return STARTING_EDGE
        belief = self.state.evidence.belief
        if not (belief.timing or belief.picking):
            return 0.0
        timing, picking = self.state.exposures.parts(symbol, sign, claimed_edge, candle_close, now)
        return min(max(belief.timing * timing + belief.picking * picking, 0.0), LARGEST_EDGE)

    @property
    def starting(self) -> bool:
        """Whether the analyst is so new that its edge is lent, and not earned."""
        return self.state.entries < STARTING_ENTRIES

    @property
    def proven(self) -> bool:
        return self.state.evidence.proven_at is not None

    @property
    def confirmed(self) -> bool:
        """Whether it is proven, and this version's own forward forecasts bear that out."""
        return self.state.evidence.confirms(str(self.analyst))

    @property
    def progress(self) -> float:
        """The share of the way to the bar, on a scale along which skill moves at an even pace."""
        if self.proven:
            return 1.0
        return min(max(self.state.evidence.test.log_e / log(self.bar), 0.0), 0.99)

    @property
    def weight(self) -> float:
        """The share of the usual claim that is believed, from 0 to 1."""
        if self.settings.trust == "claimed":
            return 1.0
        evidence, claims = self.state.evidence, self.state.exposures.claims
        believed = STARTING_EDGE if self.starting else evidence.belief.usual_edge
        return min(believed / fmean(claims or [_USUAL_CLAIM]), 1.0)

    @property
    def min_reward_to_risk(self) -> float:
        """The setting, or else (1 - win rate) / win rate, rounded up as a prompt shows it."""
        evidence, learned = self.state.evidence, 0.0
        enough = evidence.estimate.periods >= FLOOR_PERIODS and self.state.entries >= FLOOR_ENTRIES
        if enough and self.settings.trust == "earned":
            win_rate = max(evidence.belief.win_rate, _LEAST_WIN_RATE)
            learned = ceil(100.0 * (1.0 - win_rate) / win_rate) / 100
        return max(learned, self.settings.min_rr_entry)


def summarise_record(trust: Trust, tries: int) -> RecordSummary:
    state, scored = trust.state, trust.state.scored
    test, edge = state.evidence.test, state.evidence.estimate.edge()
    verdict = _verdict(trust.proven, edge)
    days_needed = test.days_needed(trust.bar) if verdict == "undecided" else None
    return RecordSummary(
        trust.analyst,
        trust.weight,
        trust.min_reward_to_risk,
        scored=scored,
        evidence=state.entries,
        proven=trust.proven,
        progress=trust.progress,
        brier=state.squared_error / scored if scored else None,
        brier_no_skill=state.squared_error_no_skill / scored if scored else None,
        regret_r=state.forgone.net_r,
        missed=state.forgone.count,
        calibration=tuple(
            CalibrationBin(
                count, band.claimed / count, band.realised / count, band.no_skill / count
            )
            for band in state.calibration
            if (count := band.count)
        ),
        verdict=verdict,
        proven_at=state.evidence.proven_at,
        confirmed=trust.confirmed,
        lost_at=state.evidence.lost_at,
        starting=trust.starting,
        e_value=_e_value(test.log_e),
        e_timing=_e_value(test.log_e_timing),
        e_picking=_e_value(test.log_e_picking),
        bar=trust.bar,
        tries=tries,
        days=test.days,
        days_needed=days_needed if days_needed and days_needed < _LONGEST_WAIT_DAYS else None,
        edge=edge,
        believed_r=state.believed.net_r,
        believed_trades=state.believed.count,
    )


def _verdict(proven: bool, edge: Edge | None) -> Finding:
    if proven:
        return "proven"
    if edge and edge.high is not None and edge.high < edge.cost:
        return "no edge that would pay"
    return "undecided"


def _e_value(logarithm: float) -> float:
    return exp(min(logarithm, _LARGEST_LOG))
