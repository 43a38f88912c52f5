import msgspec
import pytest
from msgspec.structs import replace

from tests.support.gate import hourly
from tests.support.records import ANALYST, NOON, SYMBOL, a_forecast
from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.analysis.verdict import Action
from tribunal.domain.records import Document
from tribunal.domain.time import DAY, HOUR
from tribunal.risk.record.state import TrustState
from tribunal.risk.record.track import TrackRecord
from tribunal.risk.settings import RiskSettings

CALM, RALLY = (100, 101, 99, 100), (100, 107, 99, 100)


def tracking(*pending, saved=()):
    return TrackRecord(RiskSettings(), saved, pending)


def at(hour, **changes):
    time = NOON + hour * HOUR
    return a_forecast(f"d{hour}", candle_close=time, started_at=time, **changes)


def forecasts(records):
    return [record for record in records if isinstance(record, Forecast)]


def test_a_forecast_is_admitted_only_once_its_whole_horizon_has_passed():
    record, candles = tracking(at(0)), hourly(RALLY, *[CALM] * 30)

    assert forecasts(record.score(SYMBOL, candles, NOON + DAY - 1)) == []
    assert record.due(NOON + DAY - 1) == []
    assert record.due(NOON + DAY) == [(SYMBOL, "1h", NOON - HOUR)]
    scored, document = record.score(SYMBOL, candles, NOON + DAY)

    assert scored.score.ending == "target"
    assert isinstance(document, Document)
    assert record.due(NOON + DAY) == []


def test_a_candle_gets_one_forecast_from_each_analyst():
    other = replace(ANALYST, model="other")
    record = tracking(at(0), at(1), at(0, claimed=0.9), at(0, analyst=other))

    scored = forecasts(record.score(SYMBOL, hourly(*[CALM] * 30), NOON + 2 * DAY))

    assert [forecast.claimed for forecast in scored] == [0.6] * 3


def test_a_shortened_horizon_does_not_wait_behind_longer_ones():
    record = tracking(at(0), at(1, horizon=2))
    scored = forecasts(record.score(SYMBOL, hourly(*[CALM] * 3), NOON + 3 * HOUR))
    assert [forecast.id for forecast in scored] == ["d1"]


def test_missing_candles_are_waited_for_but_not_for_ever():
    record, short = tracking(at(0), at(5)), hourly(CALM, CALM)

    assert forecasts(record.score(SYMBOL, short, NOON + 2 * DAY)) == []
    assert [f.id for f in forecasts(record.score(SYMBOL, short, NOON + 9 * DAY))] == ["d0"]
    for day in (40, 41):
        record.score(SYMBOL, short, NOON + day * DAY)
    assert record.due(NOON + 42 * DAY) == []


def test_a_forecast_from_before_the_venues_history_is_dropped_unscored():
    record = tracking(at(0))

    later = hourly(*[CALM] * 24, start=NOON + 2 * DAY)
    assert forecasts(record.score(SYMBOL, later, NOON + 3 * DAY)) == []
    assert (record.due(NOON + 3 * DAY), record.summary(ANALYST).scored) == ([], 0)


def test_a_restart_and_downtime_change_nothing():
    candles = hourly(*[CALM, RALLY, CALM, (100, 101, 95, 100), CALM] * 30)
    calls = [at(hour) for hour in range(100)]
    steady, before = tracking(*calls), tracking(*calls)
    for hour in range(150):
        steady.score(SYMBOL, candles, NOON + hour * HOUR)
    records = before.score(SYMBOL, candles, NOON + 70 * HOUR)
    state = msgspec.json.decode(msgspec.json.encode(records[-1].value), type=TrustState)

    after = tracking(*calls[len(forecasts(records)) :], saved=[state])
    after.score(SYMBOL, candles, NOON + 150 * HOUR)

    assert after.standings() == steady.standings()
    assert after.summary(ANALYST).scored == 100


def test_holds_that_would_have_passed_are_regretted_one_position_at_a_time():
    hold = {"action": Action.HOLD, "would_pass": True}
    calls = [at(0, **hold), at(1, **hold), at(2, **hold), at(3, action=Action.HOLD)]
    record = tracking(*calls, at(4, would_pass=True))
    candles = hourly(CALM, RALLY, (100, 101, 95, 100), *[RALLY] * 30)

    scored = forecasts(record.score(SYMBOL, candles, NOON + 2 * DAY))

    assert [f.score.regret_r for f in scored] == pytest.approx([1.4625, 0, -1.0375, 0, 0])
    record_summary = record.summary(ANALYST)
    assert (record_summary.regret_r, record_summary.missed) == (pytest.approx(0.425), 2)
