"""What a record has earned: trust, the floor on reward-to-risk, and proof of an edge."""

from math import ceil, inf, sqrt

from msgspec import Struct

from domain.analysis.forecast import CalibrationBin, Standing
from risk.clamp import clamp
from risk.record.evidence import Fit
from risk.record.state import TrustState
from risk.settings import RiskSettings

PRIOR_MEAN = 1.0
PRIOR_SD = 0.35

DOUBT_Z = 2.25
"""Trust is zero until the slope is this many standard deviations above zero."""

_PRIOR_DOUBT = (DOUBT_Z * PRIOR_SD) ** 2
PRIOR_TRUST = PRIOR_MEAN - _PRIOR_DOUBT / PRIOR_MEAN

PROOF_Z = 3.5
"""High, because the record is looked at after every candle and luck gets that many tries."""

PROOF_RECENT_Z = 2.0
PROOF_FORECASTS = 100
FLOOR_FORECASTS = 30
"""Independent forecasts needed for proof, and before the record sets a floor."""

_PRIOR_PRECISION = PRIOR_SD**-2
_LEAST_WIN_RATE = 0.05


class Credit(Struct, frozen=True, gc=False):
    """What the gate needs of a `Standing`. `usual_edge` is the most of `claimed - p0` to count."""

    trust: float
    min_reward_to_risk: float
    usual_edge: float
    progress: float

    @property
    def proven(self) -> bool:
        return self.progress >= 1


def credit_of(state: TrustState, settings: RiskSettings) -> Credit:
    entries, floor = state.entries.current.fit(), settings.min_rr_entry
    progress = _progress(state, entries)
    if settings.trust != "earned":
        return Credit(1.0, floor, inf, progress)
    others = state.others.current.fit()
    floor = clamp(_break_even_ratio(state, entries, others), floor, inf)
    return Credit(_trust(state, entries, others), floor, state.usual_edge, progress)


def standing_of(state: TrustState, settings: RiskSettings) -> Standing:
    credit, scored = credit_of(state, settings), state.scored
    return Standing(
        state.analyst,
        credit.trust,
        credit.min_reward_to_risk,
        scored,
        state.entries.current.fit()[2],
        credit.proven,
        credit.progress,
        state.squared_error / scored if scored else None,
        state.squared_error_no_skill / scored if scored else None,
        state.regret_r,
        state.missed,
        tuple(
            CalibrationBin(band.count, band.claimed, band.realised, band.no_skill)
            for band in state.calibration
            if band.count
        ),
    )


def successor_prior(predecessor: TrustState) -> float:
    """The prior mean at which a new prompt has the lower of the prior's trust and the old one's."""
    trust = _trust(predecessor, predecessor.entries.current.fit(), predecessor.others.current.fit())
    # A hair under the root, so that no trust stays exactly none.
    return min(PRIOR_MEAN, (trust + sqrt(trust**2 + 4 * _PRIOR_DOUBT)) / 2 - 1e-12)


def _trust(state: TrustState, entries: Fit, others: Fit) -> float:
    """The slope's posterior mean times 1 - (DOUBT_Z / z)^2, where z is that mean over its sd.

    The discount is total while luck could explain the record, and melts away as it cannot.
    The slope is learned from calls to enter. Other calls can lower its prior, never raise it.
    """
    prior = clamp(_posterior(state.prior_mean, others)[0], -inf, state.prior_mean)
    mean, variance = _posterior(prior, entries)
    doubt = DOUBT_Z * DOUBT_Z * variance
    return min(mean - doubt / mean, 1.0) if mean > sqrt(doubt) else 0.0


def _posterior(prior_mean: float, fit: Fit) -> tuple[float, float]:
    """The slope's mean and variance."""
    slope, precision, _ = fit
    variance = 1 / (_PRIOR_PRECISION + precision)
    return prior_mean + (slope - prior_mean) * precision * variance, variance


def _break_even_ratio(state: TrustState, entries: Fit, others: Fit) -> float:
    """(1 - win rate) / win rate, rounded up to the two decimals that a prompt shows.

    It goes by calls to enter, or by the other calls while those are too few.
    """
    tally = state.entries.current
    if entries[2] < FLOOR_FORECASTS:
        tally = state.others.current
        if others[2] < FLOOR_FORECASTS:
            return 0.0
    win_rate = clamp(tally.y / tally.count, _LEAST_WIN_RATE, inf)
    return ceil(100 * (1 - win_rate) / win_rate) / 100


def _progress(state: TrustState, entries: Fit) -> float:
    """The weakest of three: the part since any change, the whole record, and its length."""
    recent = entries[0] * sqrt(entries[1]) / PROOF_RECENT_Z
    if recent <= 0:
        return 0.0
    slope, precision, count = state.entries.whole.fit()
    return max(0.0, min(recent, slope * sqrt(precision) / PROOF_Z, count / PROOF_FORECASTS, 1.0))
