"""This module scores a single verdict, ignoring the account, its limits and trust."""

from typing import NamedTuple

from msgspec.structs import replace

from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.analysis.verdict import Action, MarketFeatures, Verdict
from tribunal.domain.market.candles import Candles, Floats
from tribunal.domain.market.instrument import Side
from tribunal.domain.money import ZERO
from tribunal.domain.trading.account import Account
from tribunal.risk.entry.bracket import with_bounded_claim
from tribunal.risk.gate import Gate, Proposal
from tribunal.risk.record.scoring import score_of
from tribunal.risk.record.track import TrackRecord
from tribunal.risk.settings import CostSettings, ExitSettings, RiskSettings


class CallResult(NamedTuple):
    """This is what one verdict would have made if it had been traded."""

    entered: bool
    result: float
    forecast: Forecast | None = None


class Scorer:
    """A scorer gives a verdict's result, using the gate's prices and the record's scoring."""

    def __init__(self, risk: RiskSettings, costs: CostSettings) -> None:
        self._gate = Gate(risk, ExitSettings(), costs, "quarter")
        self._record = TrackRecord(risk)
        self._account = Account(ZERO)

    def __call__(self, proposal: Proposal, candles: Candles) -> CallResult | None:
        """Return the result in R after costs. A verdict that is itself refused is no entry."""
        verdict = with_bounded_claim(proposal.verdict, proposal.style, proposal.features.regime)
        # As a call to keep, it is checked and priced, but not sized.
        unsized = replace(proposal, verdict=replace(verdict, action=Action.KEEP))
        gate_result = self._gate.judge(unsized, self._record, self._account, (), ZERO)
        forecast = gate_result.forecast
        if forecast is None or not (score := score_of(forecast, candles, candles.closed_at)):
            return None
        # The gate says which refused calls count as holds. The others stay on the record.
        called = proposal.verdict.action is Action.ENTER and forecast.action is Action.KEEP
        scored = replace(forecast, action=Action.ENTER if called else Action.HOLD, score=score)
        return CallResult(called and gate_result.ev is not None, forecast.net_r(score), scored)


def transplanted(verdict: Verdict, made_on: MarketFeatures, moved_to: MarketFeatures) -> Verdict:
    """The same call at another moment: its invalidation lies as many ATR from the close."""
    if verdict.invalidation is None:
        return verdict
    distance = (verdict.invalidation - made_on.close) / made_on.atr
    return replace(verdict, invalidation=moved_to.close + distance * moved_to.atr)


def direction_hits(side: Side, last_shown: float, later: Floats) -> float:
    """The share of later closes on the called side of the last one shown. A tie is a miss."""
    return float((side.sign * (later - last_shown) > 0).mean())
