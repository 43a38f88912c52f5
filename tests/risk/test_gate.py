from decimal import Decimal
from math import inf, nan

import pytest
from msgspec.structs import replace

from tests.support.gate import PERPETUAL, a_proposal, check_of, judge, refusals
from tests.support.records import ANALYST, NOON, an_open_trade
from tests.support.track import earned
from tribunal.domain.analysis.style import Regime
from tribunal.domain.analysis.verdict import Action, Claim, MarketFeatures
from tribunal.domain.market.book import Book
from tribunal.domain.market.instrument import Funding, Side
from tribunal.domain.time import DAY, HOUR, MINUTE
from tribunal.domain.trading.account import Account
from tribunal.risk.freshness import staleness
from tribunal.risk.gate import Gate
from tribunal.risk.record.state import TrustState
from tribunal.risk.record.track import TrackRecord
from tribunal.risk.record.trust import PRIOR_TRUST
from tribunal.risk.rules.catalogue import DESCRIPTIONS
from tribunal.risk.settings import CostSettings, ExitSettings, RiskSettings


def test_a_newcomer_is_lent_ten_points():
    ev = judge().ev

    assert ev.no_skill == pytest.approx(0.4)
    assert ev.trust == pytest.approx(0.5)
    assert ev.probability == pytest.approx(0.4 + PRIOR_TRUST * 0.2)
    assert ev.fees + ev.slippage == pytest.approx(0.14)
    assert ev.expected_value == pytest.approx(ev.probability * 10 - 4 - 0.14)


def test_a_trade_opens_with_its_forecasts_prices_and_horizon():
    gate_result = judge(a_proposal(said={"invalidation": 97.0}))
    plan, forecast = gate_result.plan, gate_result.forecast

    assert (plan.stop, plan.target, plan.invalidation) == (96, 106, 97)
    assert (forecast.stop, forecast.target, forecast.invalidation) == (96, 106, 97)
    assert plan.expires_at == forecast.expires_at == NOON + 24 * HOUR


def test_a_second_judgement_keeps_the_bracket_and_works_out_the_odds_anew():
    gate_result = judge(a_proposal(book=Book.around(NOON, 99, 0.0002), first_mid=100.0))

    assert (gate_result.plan.entry, gate_result.plan.stop, gate_result.plan.target) == (99, 96, 106)
    assert gate_result.ev.probability == pytest.approx(0.3 + PRIOR_TRUST * 0.2)


def test_a_second_judgement_refuses_once_the_price_has_passed_the_stop():
    later = a_proposal(book=Book.around(NOON, 95, 0.0002), first_mid=100.0)
    assert refusals(judge(later, max_drift_atr=9)) == ["bracket"]


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize(
    ("fallen", "refused"), [(0.9, []), (1.1, ["retreat"]), (1.99, ["retreat"])]
)
def test_a_second_judgement_refuses_from_half_way_to_the_stop(side, fallen, refused):
    said = {"side": side, "stop_atr": 1, "invalidation": None}
    book = Book.around(NOON, 100 - side.sign * fallen, 0.0002)
    assert refusals(judge(a_proposal(said=said, book=book, first_mid=100.0))) == refused


def test_a_claim_below_no_skill_is_never_rounded_up():
    gate_result = judge(a_proposal(said={"probability": 0.3}))
    assert (gate_result.ev.probability, refusals(gate_result)) == (0.3, ["ev"])


def test_a_bluffers_record_closes_the_gate_unless_trust_is_claimed():
    bluffer = earned(0)

    assert refusals(judge(state=bluffer))[0] == "ev"
    assert judge(state=bluffer).forecast is not None
    believed = judge(state=bluffer, trust="claimed")
    assert believed.ev.probability == pytest.approx(0.6)
    assert believed.plan == judge(trust="claimed").plan is not None


def test_trust_earned_on_modest_claims_cannot_be_spent_on_a_wild_one():
    modest = earned(0.4, claimed=0.45)
    high, wild = (judge(a_proposal(said={"probability": p}), state=modest).ev for p in (0.46, 0.99))

    assert 0.4 < high.probability == wild.probability < 0.66


def test_a_version_that_has_not_confirmed_the_proof_trades_a_quarter_size_live():
    reworded = a_proposal(analyst=replace(ANALYST, prompt="new"))
    full, quarter = (judge(p, state=earned(0.4), unproven="refuse") for p in (None, reworded))

    assert float(quarter.plan.quantity) == pytest.approx(float(full.plan.quantity) / 4)
    assert check_of(quarter, "min_size").note.endswith("unconfirmed since a change")


def test_the_floor_is_the_setting_where_that_is_higher_and_is_met_exactly():
    assert refusals(judge(min_rr_entry=1.6)) == ["min_rr"]
    assert refusals(judge(a_proposal(price=0.1234, atr=0.0017), min_rr_entry=1.5)) == []


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize("atr", [0.00411, 0.00427, 0.00433])
def test_ticks_refuse_no_call_that_keeps_exactly_to_the_prompts_terms(side, atr):
    instrument = replace(PERPETUAL, tick=Decimal("0.0001"))
    said = {"side": side, "invalidation": 0.5 - side.sign * atr}
    proposal = a_proposal(0.5, atr, said, instrument=instrument)

    assert refusals(judge(proposal, min_rr_entry=1.5)) == []
    assert refusals(judge(proposal, min_rr_entry=1.53)) == ["min_rr"]


def test_costs_can_take_a_small_edge():
    assert refusals(judge(costs=CostSettings(fee=Decimal("0.005")))) == ["ev"]


def test_funding_is_a_cost_to_the_side_that_pays_and_no_income_to_the_other():
    funding = Funding(0.001, 8 * HOUR)

    assert judge(a_proposal(funding=funding)).ev.funding == pytest.approx(0.3)
    assert judge(a_proposal(funding=funding, said={"side": Side.SHORT})).ev.funding == 0


@pytest.mark.parametrize(
    ("regime", "asked", "stop", "target"),
    [
        (Regime.NORMAL, 0.1, 98, 102),
        (Regime.VOLATILE, 0.1, 97.5, 102.5),
        (Regime.NORMAL, 1e300, 94, 108),
        (Regime.LOW, 1e300, 95.5, 106),
    ],
)
def test_the_bracket_is_bounded_by_style_and_volatility(regime, asked, stop, target):
    said = {"stop_atr": asked, "target_atr": asked}
    forecast = judge(a_proposal(said=said, features=MarketFeatures(100, 2, regime))).forecast
    assert (forecast.stop, forecast.target) == pytest.approx((stop, target))


@pytest.mark.parametrize(
    ("claim", "note"),
    [
        (Claim("rsi_14", 28, 61, False), "rsi_14 = 28, but rsi_14 is 61"),
        (Claim("support", 36, None, False), "support = 36, but there is no such fact"),
    ],
)
def test_a_false_claim_is_refused_by_name_and_still_scored(claim, note):
    gate_result = judge(a_proposal(said={"claims": (claim,)}))

    assert (refusals(gate_result), check_of(gate_result, "claims").note) == (["claims"], note)
    assert gate_result.forecast is not None


def test_a_false_claim_that_the_verdict_does_not_rest_on_refuses_nothing():
    claim = Claim("rsi_14", 28, 61, False, decisive=False)
    assert judge(a_proposal(said={"claims": (claim,)})).plan is not None


def test_an_undefended_call_is_refused():
    assert refusals(judge(a_proposal(said={"defended": False}))) == ["undefended"]


@pytest.mark.parametrize(
    ("level", "why"),
    [(103, "winning side"), (99, "nearer"), (95.9, "beyond"), (nan, "not a price"), (0, "beyond")],
)
def test_an_unsound_invalidation_is_refused_before_ev_and_scored_on_its_stop(level, why):
    gate_result = judge(a_proposal(said={"invalidation": level}))

    assert refusals(gate_result) == ["invalidation"]
    assert why in check_of(gate_result, "invalidation").note
    assert gate_result.ev is None
    assert gate_result.forecast.invalidation == gate_result.forecast.stop == 96


@pytest.mark.parametrize(("level", "mid", "used"), [(96, 100.2, 96.2), (98, 99.8, 97.8)])
def test_an_invalidation_that_fitted_at_the_close_survives_a_small_move(level, mid, used):
    proposal = a_proposal(said={"invalidation": level}, book=Book.around(NOON, mid, 0))
    assert float(judge(proposal).plan.invalidation) == pytest.approx(used)


def test_an_invalidation_breached_since_the_close_is_refused():
    proposal = a_proposal(said={"invalidation": 98}, book=Book.around(NOON, 97.9, 0))
    assert refusals(judge(proposal, max_drift_atr=2)) == ["invalidation"]


def test_a_call_that_could_never_be_traded_is_scored_as_a_hold():
    spot = replace(PERPETUAL, spot=True)
    calls = [{"side": Side.SHORT}, {"defended": False}, {"invalidation": 101.0}, {}]

    gate_results = [judge(a_proposal(said=said, instrument=spot)) for said in calls]

    assert [gate_result.forecast.action for gate_result in gate_results] == [
        "hold",
        "hold",
        "enter",
        "enter",
    ]


def test_a_short_on_spot_is_refused_by_name():
    proposal = a_proposal(said={"side": Side.SHORT}, instrument=replace(PERPETUAL, spot=True))
    assert refusals(judge(proposal)) == ["spot_short"]


def test_a_missing_candle_or_an_old_quote_is_stale_and_the_middle_of_a_candle_is_not():
    assert not staleness(NOON - 75 * MINUTE, "15m", NOON, NOON).allowed
    assert not staleness(NOON - 15 * MINUTE, "15m", NOON, NOON).allowed
    assert not staleness(NOON - 5 * MINUTE, "15m", NOON - 2 * MINUTE, NOON).allowed
    assert staleness(NOON - 14 * MINUTE, "15m", NOON - 1000, NOON).allowed


def test_no_forecast_starts_at_an_old_quote():
    gate_result = judge(a_proposal(now=NOON + 5 * MINUTE))
    assert (refusals(gate_result), gate_result.forecast) == (["stale"], None)


def test_a_price_that_has_run_away_since_the_decision_is_refused():
    gate_result = judge(a_proposal(price=108, book=Book.around(NOON, 100, 0.0002)))

    assert refusals(gate_result) == ["drift"]
    assert check_of(gate_result, "drift").observed == pytest.approx(4)
    assert gate_result.forecast.entry == pytest.approx(100)


def test_a_coin_worth_a_thousandth_of_a_cent_gets_exact_prices():
    instrument = replace(PERPETUAL, tick=Decimal("1e-8"), lot=Decimal(1))
    book = Book(NOON, [(0.00000999, 1e12)], [(0.00001001, 1e12)])
    plan = judge(a_proposal(0.00001, 2.1e-7, instrument=instrument, book=book)).plan

    assert (plan.stop, plan.target) == (Decimal("0.00000958"), Decimal("0.00001063"))
    assert plan.limit % instrument.tick == plan.quantity % 1 == 0


@pytest.mark.parametrize("atr", [0.0, nan, inf, 1e-15])
def test_a_flat_or_short_window_is_refused_with_no_nan(atr):
    gate_result = judge(a_proposal(atr=atr))
    assert (refusals(gate_result), gate_result.forecast, gate_result.checks[0].observed) == (
        ["atr"],
        None,
        0,
    )


def test_a_hold_gets_no_plan_but_notes_whether_it_would_have_passed():
    good = judge(a_proposal(said={"action": Action.HOLD}))
    poor = judge(a_proposal(said={"action": Action.HOLD, "probability": 0.4}))

    assert (good.plan, good.forecast.would_pass, poor.forecast.would_pass) == (None, True, False)


def test_a_hold_worth_nothing_is_still_a_forecast_and_says_why_it_passed_up_nothing():
    gate_result = judge(a_proposal(said={"action": Action.HOLD, "probability": 0.4}))

    assert [check.rule for check in gate_result.checks if not check.allowed] == ["ev"]
    assert "spread" in [check.rule for check in gate_result.checks]
    assert gate_result.forecast.claimed == gate_result.ev.probability == 0.4


def test_a_hold_of_value_that_another_rule_bars_passed_up_nothing():
    gate_result = judge(a_proposal(said={"action": Action.HOLD}), min_rr_entry=2)
    assert (refusals(gate_result), gate_result.forecast.would_pass) == (["min_rr"], False)


def test_a_verdict_on_an_open_position_is_only_scored():
    gate_result = judge(positions=[an_open_trade()])
    assert (gate_result.plan, gate_result.forecast.would_pass) == (None, False)


def test_live_money_waits_for_proof():
    assert refusals(judge(unproven="refuse")) == ["unproven"]
    assert judge(unproven="refuse", state=earned(0.4)).plan is not None


def test_every_check_has_plain_words():
    assert all(DESCRIPTIONS[check.rule] for check in judge().checks)
    assert all("\n" not in words for words in DESCRIPTIONS.values())


@pytest.mark.parametrize(
    ("silent_days", "trust", "refused"),
    [
        (0, "earned", ["unproven"]),
        (6, "earned", ["unproven"]),
        (7, "earned", []),
        (0, "claimed", []),
    ],
)
def test_the_unproven_take_no_slot_while_a_proven_analyst_speaks(silent_days, trust, refused):
    proven, new, risk = earned(0.4), replace(ANALYST, name="new"), RiskSettings(trust=trust)
    other = TrustState(new, last_call=proven.last_call + silent_days * DAY)
    gate = Gate(risk, ExitSettings(), CostSettings(), "quarter")
    account = (TrackRecord(risk, [proven, other]), Account(Decimal(10_000)), (), Decimal(10_000))

    judged = gate.judge(a_proposal(analyst=new), *account)

    assert refusals(judged) == refused
    assert judged.forecast.action is Action.ENTER
    assert gate.judge(a_proposal(), *account).plan
