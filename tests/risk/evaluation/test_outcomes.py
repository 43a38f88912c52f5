import pytest

from tests.support.gate import a_proposal, hourly, judge
from tribunal.domain.analysis.signal import complete_verdict
from tribunal.domain.analysis.verdict import Action
from tribunal.domain.market.instrument import Side
from tribunal.risk.evaluation.outcomes import Scorer
from tribunal.risk.settings import CostSettings, RiskSettings


@pytest.mark.parametrize(("stop_atr", "target_atr"), [(2, 8), (0.5, 3), (9, 1)])
def test_an_assumed_probability_is_over_chance_at_the_distances_scored(stop_atr, target_atr):
    verdict = complete_verdict(Side.LONG, stop_atr=stop_atr, target_atr=target_atr)
    score = Scorer(RiskSettings(), CostSettings())

    forecast = score(a_proposal(verdict=verdict), hourly((100, 101, 99.5, 100))).forecast

    assert forecast.claimed == pytest.approx(forecast.no_skill + 0.1)


@pytest.mark.parametrize(
    ("said", "entered", "scored_as"),
    [
        ({}, True, Action.ENTER),
        ({"invalidation": 99.9}, False, Action.ENTER),
        ({"defended": False}, False, Action.HOLD),
        ({"action": Action.HOLD}, False, Action.HOLD),
    ],
)
def test_a_call_goes_on_the_record_as_it_would_in_the_daemon(said, entered, scored_as):
    proposal, score = a_proposal(said=said), Scorer(RiskSettings(), CostSettings())

    call = score(proposal, hourly((100, 101, 99.5, 100)))

    assert call.entered is entered
    assert call.forecast.action is judge(proposal).forecast.action is scored_as
