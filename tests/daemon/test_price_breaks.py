"""A token swap makes no profit, loss or evidence, in replay or in the daemon. A crash does."""

from decimal import Decimal
from math import isnan

import pytest
from msgspec.structs import replace

from tests.support.paper_daemon import BTC, LONG, QUIET, START, PaperDaemon, after_quiet
from tribunal.adapters.paper.matching import PaperMarket
from tribunal.daemon.engine.core import Engine, EngineState
from tribunal.daemon.engine.events import PriceUpdate
from tribunal.daemon.engine.position.attribution import assume_closed
from tribunal.daemon.replay.caveats import with_caveats
from tribunal.daemon.replay.market import SymbolHistory, bare_instrument
from tribunal.daemon.replay.run import Replay
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.startup.wiring import paper_engine_config, seeded_hex
from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.analysis.verdict import Action, AnalystId
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.instrument import Side
from tribunal.domain.time import HOUR
from tribunal.domain.trading.account import Account
from tribunal.risk.record.track import TrackRecord
from tribunal.risk.settings import RiskSettings
from tribunal.strategies.evidence.features import FeatureHistory

SHORT = replace(LONG, side=Side.SHORT)


def swapped(fold, halted_at=2, halt=0):
    """Quiet candles, whose prices are multiplied by `fold` after a halt of so many hours."""
    old = [(START + n * HOUR, *QUIET, 1) for n in range(-60, halted_at)]
    hours = range(halted_at + halt, halted_at + halt + 70)
    new = [(START + n * HOUR, *(fold * price for price in QUIET), 1) for n in hours]
    return Candles.from_rows("1h", old + new)


async def replay(candles, verdict=LONG, **settings):
    history = SymbolHistory(bare_instrument(BTC), candles, verdicts={START: verdict})
    return with_caveats(await Replay(Settings(**settings), [history]).run())


def scored(daemon):
    return [news for news in daemon.news if isinstance(news, Forecast) and news.score]


@pytest.mark.parametrize("fold", [1000, 0.001, 10])
@pytest.mark.parametrize("halt", [0, 96])
@pytest.mark.parametrize(("verdict", "mode"), [(LONG, "hard"), (SHORT, "hard"), (LONG, "soft")])
async def test_a_replay_closes_at_the_last_price_before_a_swap(fold, halt, verdict, mode):
    result = await replay(swapped(fold, halt=halt), verdict, exits={"mode": mode})

    [trade] = result.trades
    assert trade.exit_reason == "price_break"
    assert float(trade.exit_price) == pytest.approx(100 * (1 - verdict.side.sign * 0.0002))
    assert float(result.venue_equity) == pytest.approx(10_000 + float(trade.net_pnl))
    assert result.traded_forecasts == []
    assert any("price break" in warning and "from 100 to" in warning for warning in result.warnings)


async def test_a_replay_books_the_whole_loss_of_a_crash_through_the_stop():
    result = await replay(swapped(0.3, halt=5))

    [trade], [forecast] = result.trades, result.traded_forecasts
    assert (trade.exit_reason, round(trade.exit_price)) == ("stop", 30)
    assert forecast.score.result_r == pytest.approx(-14, abs=0.1)


async def test_a_squeeze_that_falls_back_stops_a_short_and_counts_against_it():
    result = await replay(after_quiet(QUIET, (100, 20_000, 99, 110)), SHORT)

    [trade], [forecast] = result.trades, result.traded_forecasts
    assert (trade.exit_reason, round(trade.exit_price)) == ("stop", 105)
    assert forecast.score.result_r == pytest.approx(-1)


async def test_a_verdict_on_the_last_candle_before_a_swap_is_refused():
    result = await replay(swapped(1000, halted_at=0))

    assert (result.trades, result.account.refusals) == ([], {"price_break": 1})


def test_indicators_start_again_at_a_swap():
    features = FeatureHistory(swapped(0.001))

    assert features[61].atr == pytest.approx(2)
    assert isnan(features[62].atr)
    assert features[80].atr == pytest.approx(0.002)


@pytest.mark.parametrize(("fold", "hour"), [(1000, 6), (0.001, 6), (1000, 9), (0.001, 9)])
async def test_the_paper_daemon_makes_nothing_of_a_swap_seen_at_once_or_later(tmp_path, fold, hour):
    async with PaperDaemon(tmp_path, swapped(fold, halt=4)) as daemon:
        await daemon.start()
        await daemon.cycle()
        await daemon.poll(hour)
        later = await daemon.cycle(40)

        [trade] = daemon.store.trades()
        assert (trade.exit_reason, round(trade.exit_price)) == ("price_break", 100)
        assert len(daemon.analyst.asked[-1].snapshot.candles) == 34
        assert later.outcome == "refused"
        assert scored(daemon) == []


async def test_a_position_that_cannot_be_closed_keeps_its_value_across_a_swap(tmp_path):
    async with PaperDaemon(tmp_path, swapped(1000)) as daemon:
        await daemon.start()
        await daemon.cycle()
        [trade] = daemon.store.open_trades()
    engine = Engine(
        paper_engine_config(Settings()), EngineState(Account(10_000), [trade]), seeded_hex(0)
    )

    out = engine.step(PriceUpdate(START + 2 * HOUR, BTC, Decimal(100_000)))

    assert [notice.event for notice in out.notices] == ["price.break"]
    assert (trade.closing, trade.exit_reason, trade.mark) == (True, "price_break", 100_000)
    assert -0.1 < trade.net_r < 0
    assume_closed(trade, START + 3 * HOUR)
    assert round(trade.exit_price) == 100


def test_a_forecast_is_checked_against_the_candle_that_it_was_made_on():
    made, end, prices = START + 3 * HOUR, START + 27 * HOUR, (100.0, 95.0, 108.0, 95.0)
    times, call = (made, made, end), (Side.LONG, Action.ENTER, 0.6)
    forecast = Forecast("", AnalystId("a", "1", "1h"), BTC, *times, *call, *prices, 0.0)
    record, candles = TrackRecord(RiskSettings(), (), [forecast]), swapped(1000, 3, 4)
    record.score(BTC, candles, START + 24 * HOUR)

    [(_, _, since)] = record.due(end)
    records = record.score(BTC, candles.since(since), end)

    assert not any(isinstance(one, Forecast) for one in records)
    assert record.due(end) == []


def test_a_crash_inside_a_candle_that_is_still_forming_is_no_break():
    market = PaperMarket(bare_instrument(BTC), Decimal(1), mark=Decimal(100), seen_until=START)
    for seconds, price in ((10, 10.0), (20, 1.0)):
        forming = Candles.from_rows("1m", [(START, 100, 100, price, price, 1)])

        market.follow(forming, (), 0, START + seconds * 1000)

        assert market.mark == price
        assert not market.last_prices.breaks_to(price, START + seconds * 1000)
