from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.support.data import recorded, recorded_candles
from tests.support.paper_daemon import BTC, ETH, LONG, QUIET, START, PaperDaemon, after_quiet
from tests.support.walks import walk
from tribunal.adapters.history.series import read_settlements
from tribunal.daemon.analysts import baseline_analyst
from tribunal.daemon.replay import run
from tribunal.daemon.replay.market import SymbolHistory, bare_instrument
from tribunal.daemon.replay.run import Replay
from tribunal.daemon.settings.root import Settings
from tribunal.domain.analysis.decision import Decision
from tribunal.domain.analysis.verdict import Action
from tribunal.domain.market.candles import Candles
from tribunal.domain.time import HOUR, MINUTE

BELIEVE = {"trust": "claimed", "breakers": False}
MANAGED = {"break_even_r": 0.6, "trailing_atr": 2, "partial_r": 1}


async def one_trade(*rows, **more):
    history = SymbolHistory(
        bare_instrument(BTC), after_quiet(*rows), verdicts={START: LONG}, **more
    )
    [trade] = (await Replay(Settings(), [history]).run()).trades
    return trade


def ledger(trades):
    return [(t.symbol, t.opened_at, t.closed_at, t.exit_reason, round(t.net_r, 6)) for t in trades]


async def test_a_signal_fills_at_the_next_open_and_a_candle_touching_both_counts_as_the_stop():
    trade = await one_trade((101, 120, 80, 101))

    assert float(trade.entry_price) == pytest.approx(101 * 1.0002)
    assert (trade.exit_reason, float(trade.exit_price)) == ("stop", pytest.approx(96 * 0.9998))
    assert float(trade.fees / trade.entered) == pytest.approx((101.0202 + 95.9808) * 0.0005)


async def test_refusals_are_counted_for_each_analyst():
    named = {"keen": {START: LONG}, "shy": {START: replace(LONG, probability=0.1)}}
    history = SymbolHistory(bare_instrument(BTC), after_quiet((101, 120, 80, 101)))

    result = await Replay(Settings(), [history.with_verdicts(named)]).run()

    refusals = {name: totals.refusals for name, totals in result.account.analysts.items()}
    assert refusals == {"keen": {}, "shy": {"ev": 1}}


async def test_a_gap_through_the_stop_fills_at_the_open():
    trade = await one_trade((100, 100, 96, 96), (90, 99, 89, 99))

    assert (trade.exit_reason, round(trade.exit_price)) == ("stop", 90)


async def test_finer_candles_tell_which_of_stop_and_target_came_first():
    finer = after_quiet(QUIET, (100, 120, 100, 100), (100, 100, 80, 100), timeframe="15m")

    trade = await one_trade((100, 120, 80, 100), finer=finer)

    assert (trade.exit_reason, trade.closed_at) == ("target", START + 30 * MINUTE)


async def test_a_horizon_that_falls_in_a_hole_closes_at_the_first_price_after_it():
    hours = [*range(-60, 20), *range(30, 40)]
    candles = Candles.from_rows("1h", [(START + n * HOUR, *QUIET, 1) for n in hours])
    history = SymbolHistory(bare_instrument(BTC), candles, verdicts={START: LONG, START + 1: LONG})

    result = await Replay(Settings(), [history]).run()

    assert [(t.exit_reason, t.closed_at) for t in result.trades] == [("horizon", START + 30 * HOUR)]
    assert result.warnings == ("Verdicts left out, as no candle closes at their time: 1.",)


@pytest.mark.parametrize("end", [3, 40])
async def test_a_position_is_closed_where_the_period_ends(end):
    verdicts = {START + (end - 2) * HOUR: LONG}
    history = SymbolHistory(bare_instrument(BTC), after_quiet(), verdicts=verdicts)

    [trade] = (await Replay(Settings(), [history], end=START + end * HOUR).run()).trades

    assert (trade.exit_reason, trade.closed_at) == ("end_of_data", START + end * HOUR)


@pytest.mark.slow
async def test_the_books_balance_to_the_cent_over_six_years_of_real_candles():
    funding = read_settlements(recorded("funding/binanceusdm-BTCUSDT-funding.parquet"))
    history = SymbolHistory(
        bare_instrument(BTC), recorded_candles("binanceusdm-BTCUSDT-1h"), None, funding
    )

    result = await Replay(Settings(risk=BELIEVE), [history]).run()

    fills = [fill for trade in result.trades for fill in trade.fills]
    traded = sum(-fill.side.sign * fill.quantity * fill.price for fill in fills)
    account, cent = result.account, Decimal("0.01")
    assert (result.summary.candles, sum(fill.coins for fill in fills)) == (55_351, 0)
    assert account.trades > 1000
    assert account.funding != 0
    assert abs(traded - account.fees - account.funding - account.net_pnl) < cent
    assert abs(result.venue_equity - account.balance) < cent


@pytest.mark.parametrize("exits", [{}, MANAGED, MANAGED | {"mode": "soft"}])
async def test_skipping_ahead_changes_nothing(monkeypatch, exits):
    settings = Settings(risk=BELIEVE, exits=exits)
    finer = {BTC: walk(2400, 1, timeframe="15m"), ETH: walk(2400, 2, timeframe="15m")}
    histories = [SymbolHistory(bare_instrument(s), c.resample("1h"), c) for s, c in finer.items()]
    skipping = await Replay(settings, histories).run()
    monkeypatch.setattr(run, "next_poll", lambda trade, history, now, *_: now + 15 * MINUTE)

    plodding = await Replay(settings, histories).run()

    assert len(skipping.trades) > 20
    assert ledger(skipping.trades) == ledger(plodding.trades)


async def test_replay_and_the_paper_daemon_decide_alike(tmp_path):
    candles = walk(1000 + 240, seed=1, step=0.015)
    start, replayed = int(candles.time[1000]), []
    settings = Settings(exits=MANAGED)
    history = SymbolHistory(bare_instrument(BTC), candles)
    result = await Replay(settings, [history], start).run(listeners=[replayed.append])

    async with PaperDaemon(tmp_path, candles) as daemon:
        daemon.analyst, daemon.market.now = baseline_analyst("1h"), start
        await daemon.start(exits=MANAGED)
        for daemon.market.now in candles.time[1000:].tolist():
            await daemon.cycle()
        traded = daemon.store.trades()[::-1]

    def decisions(news):
        made = [each for each in news if isinstance(each, Decision)][:240]
        return [
            (
                replace(d, id="", features=None, ev=None, checks=()),
                d.ev and round(d.ev.trust, 6),
            )
            for d in made
        ]

    assert decisions(daemon.news) == decisions(replayed)
    assert {decision.outcome for decision, _ in decisions(replayed)} >= {"approved", "refused"}
    assert ledger(traded) == ledger(result.trades)[: len(traded)]
    assert len(traded) >= 3


async def test_a_stop_tightened_by_a_verdict_is_the_one_that_fills():
    tighten = replace(LONG, action=Action.TIGHTEN, new_stop=98.5)
    candles = after_quiet(QUIET, QUIET, (100, 100, 98, 100))
    history = SymbolHistory(
        bare_instrument(BTC), candles, verdicts={START: LONG, START + HOUR: tighten}
    )

    [trade] = (await Replay(Settings(), [history]).run()).trades

    assert (trade.exit_reason, trade.closed_at) == ("stop", START + 3 * HOUR)
    assert float(trade.exit_price) == pytest.approx(98.5 * 0.9998)
