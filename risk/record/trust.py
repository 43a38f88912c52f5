"""What a record has earned: trust, the floor on reward-to-risk, and proof of an edge."""

from math import ceil, sqrt

from domain.analysis.forecast import Standing
from risk.record.evidence import Tally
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


def standing_of(state: TrustState, settings: RiskSettings) -> Standing:
    earned, scored = settings.trust == "earned", state.scored
    progress = _progress(state)
    return Standing(
        state.analyst,
        trust_of(state) if earned else 1.0,
        max(settings.min_rr_entry, _break_even_ratio(state) if earned else 0.0),
        scored,
        state.entries.current.fit()[2],
        progress >= 1,
        progress,
        state.squared_error / scored if scored else None,
        state.squared_error_no_skill / scored if scored else None,
        state.regret_r,
        state.missed,
        tuple(filter(None, state.calibration)),
    )


def trust_of(state: TrustState) -> float:
    """The slope's posterior mean times 1 - (DOUBT_Z / z)^2, where z is that mean over its sd.

    The discount is total while luck could explain the record, and melts away as it cannot.
    The slope is learned from calls to enter. Other calls can lower its prior, never raise it.
    """
    mean = state.prior_mean
    if state.others.current.count:
        mean = min(mean, _posterior(mean, state.others.current)[0])
    mean, variance = _posterior(mean, state.entries.current)
    return min(max(mean - DOUBT_Z**2 * variance / mean, 0.0), 1.0) if mean > 0 else 0.0


def successor_prior(predecessor: TrustState) -> float:
    """The prior mean at which a new prompt has the lower of the prior's trust and the old one's."""
    trust = trust_of(predecessor)
    # A hair under the root, so that no trust stays exactly none.
    return min(PRIOR_MEAN, (trust + sqrt(trust**2 + 4 * _PRIOR_DOUBT)) / 2 - 1e-12)


def _posterior(prior_mean: float, tally: Tally) -> tuple[float, float]:
    """The slope's mean and variance."""
    slope, precision, _ = tally.fit()
    variance = 1 / (_PRIOR_PRECISION + precision)
    return prior_mean + (slope - prior_mean) * precision * variance, variance


def _break_even_ratio(state: TrustState) -> float:
    """(1 - win rate) / win rate, rounded up to the two decimals that a prompt shows."""
    for tally in (state.entries.current, state.others.current):
        if tally.fit()[2] >= FLOOR_FORECASTS:
            win_rate = min(max(tally.y / tally.count, _LEAST_WIN_RATE), 1.0)
            return ceil(100 * (1 - win_rate) / win_rate) / 100
    return 0.0


def _progress(state: TrustState) -> float:
    """The weakest of three: the whole record, the part since any change, and its length."""
    slope, precision, count = state.entries.whole.fit()
    recent_slope, recent_precision, _ = state.entries.current.fit()
    whole = slope * sqrt(precision) / PROOF_Z
    recent = recent_slope * sqrt(recent_precision) / PROOF_RECENT_Z
    return max(0.0, min(whole, recent, count / PROOF_FORECASTS, 1.0))
