"""What bears our client ids is ours, whatever the database remembers, unless a daemon has it."""

import asyncio
import shutil
from contextlib import asynccontextmanager
from decimal import Decimal

import pytest

from tests.support.live import MARKET, our_id
from tests.support.live_daemon import LiveDaemon
from tribunal.daemon.engine.core import Engine
from tribunal.daemon.engine.position import executor
from tribunal.domain.analysis.decision import Outcome
from tribunal.domain.market.instrument import Side
from tribunal.domain.money import to_step
from tribunal.domain.time import DAY, HOUR, MINUTE
from tribunal.domain.trading.order import client_id
from tribunal.domain.trading.trade import Trade

on_usdm = pytest.mark.parametrize("daemon", ["binanceusdm"], indirect=True)
on_spot = pytest.mark.parametrize("daemon", ["binance"], indirect=True)


async def back_up(daemon, copy):
    await daemon.kill()
    shutil.copytree(daemon.settings().directory("live"), copy)
    await daemon.start()


async def lose_database(daemon, backup=None):
    await daemon.kill()
    shutil.rmtree(daemon.settings().directory("live"))
    if backup:
        shutil.copytree(backup, daemon.settings().directory("live"))
    daemon.clock.now += MINUTE


async def restart(daemon, **sections):
    await daemon.start(**sections)
    await daemon.wait(6)


def resting(daemon):
    return {our_id(order) for order in daemon.account.open_orders()}


def cancel_all(daemon):
    while orders := daemon.account.open_orders():
        daemon.account.cancel(orders[0])


@asynccontextmanager
async def second(daemon, state_dir, **sections):
    other = LiveDaemon(daemon.sim, daemon.exchange, state_dir, daemon._market)
    try:
        await restart(other, **sections)
        yield other
    finally:
        await other.kill()


@on_spot
async def test_a_price_of_bnb_that_hangs_does_not_hold_up_the_search(daemon):
    await daemon.enter()
    daemon.clock.now += HOUR
    daemon.faults.fail("ticker/24hr", "hang")

    async with asyncio.timeout(5):
        history = await daemon.trader.components.venue.fetch_order_history(daemon.symbol)

    daemon.faults.clear()
    assert history.complete
    assert history.update.fills


async def test_a_lost_position_is_adopted_as_it_rests_blocks_an_entry_and_is_flattened(daemon):
    lost, orders = await daemon.enter(), resting(daemon)
    await lose_database(daemon)
    await restart(daemon)

    trade = daemon.trade
    daemon.assert_protected()
    assert (trade.id, trade.size, trade.fees) == (lost.id, lost.size, lost.fees)
    assert (trade.resting_stop, trade.plan.target) == (lost.resting_stop, lost.plan.target)
    assert resting(daemon) == orders
    assert len(daemon.notices("trade.adopted")) == 1
    assert (await daemon.next_cycle()).outcome is Outcome.SCORED

    await daemon.submit_command("flatten")
    assert daemon.closed_trade.exit_reason == "flatten"
    assert daemon.account.position(MARKET) < trade.instrument.lot
    assert not resting(daemon)
    assert not daemon.books.halts


@pytest.mark.parametrize("lost", [False, True])
@pytest.mark.parametrize("daemon", ["binanceusdm", "binance", "bybit"], indirect=True)
async def test_orders_with_the_36_character_ids_of_an_earlier_version_are_ours(
    daemon, monkeypatch, lost
):
    with monkeypatch.context() as earlier:
        earlier.setattr(executor, "client_id", lambda *parts: client_id(*parts) + parts[2][12:21])
        before, orders = await daemon.enter(), resting(daemon)
    assert {len(order) for order in orders} == {36}
    await (lose_database(daemon) if lost else daemon.kill())
    await restart(daemon)

    daemon.assert_protected()
    assert (daemon.trade.id, daemon.trade.size, resting(daemon)) == (before.id, before.size, orders)

    await daemon.submit_command("flatten")
    assert daemon.account.position(MARKET) < before.instrument.lot
    assert not resting(daemon)
    assert not daemon.books.halts


@pytest.mark.parametrize("side", Side)
@on_usdm
async def test_a_lost_position_with_no_stop_gets_its_last_one_back(daemon, side):
    daemon.analyst.side = side
    lost = await daemon.enter()
    await lose_database(daemon)
    cancel_all(daemon)
    await restart(daemon)

    daemon.assert_protected()
    assert (daemon.trade.side, daemon.trade.resting_stop) == (side, lost.resting_stop)


@pytest.mark.parametrize("side", Side)
@on_usdm
async def test_a_lost_position_that_never_had_a_stop_risks_what_one_trade_may(daemon, side):
    daemon.analyst.side = side
    await daemon.enter(risk={"max_loss_at_stop": 0.02, "max_side_risk": 0.02})
    await lose_database(daemon)
    orders = daemon.account.orders
    orders[:] = [order for order in orders if our_id(order)[14] == "e"]
    await restart(daemon)

    trade = daemon.trade
    daemon.assert_protected()
    assert 49 < side.sign * trade.size * (trade.entry_price - trade.resting_stop) <= 50
    assert side.sign * (trade.plan.target - trade.entry_price) > 0


async def test_a_position_on_a_symbol_that_left_the_settings_is_adopted(daemon):
    lost = await daemon.enter()
    await lose_database(daemon)
    await restart(daemon, market={"symbols": [daemon.symbol.replace("ETH", "SOL")]})

    assert daemon.trade.id == lost.id
    daemon.assert_protected()


async def test_a_backup_that_is_two_trades_behind_books_both_and_adopts_the_third(daemon, tmp_path):
    first = await daemon.enter(risk={"cooldown_candles": 0})
    await back_up(daemon, tmp_path / "backup")
    for _ in range(2):
        await daemon.submit_command("close", "ETH")
        daemon.clock.now += HOUR
        await daemon.next_cycle()
    third, fees = daemon.trade, daemon.books.fees
    await lose_database(daemon, tmp_path / "backup")
    await restart(daemon)

    assert daemon.trade.id == third.id != first.id
    assert (daemon.books.trades, daemon.books.fees, daemon.books.halts) == (2, fees, {})
    assert len(daemon.account.stops()) == 1
    await daemon.submit_command("flatten")
    assert not daemon.trader.engine.positions
    if not daemon.spot:
        daemon.assert_flat_and_balanced()


@on_spot
async def test_an_entry_in_the_backup_that_never_arrived_does_not_delay_adoption(daemon, tmp_path):
    await daemon.start()
    daemon.faults.fail("place", "drop")
    await daemon.next_cycle()
    daemon.faults.clear()
    await back_up(daemon, tmp_path / "backup")
    await daemon.wait(60, step=10)
    await daemon.next_cycle()
    entered = daemon.trade
    await lose_database(daemon, tmp_path / "backup")
    await restart(daemon)

    assert daemon.trade.id == entered.id
    daemon.assert_protected()


@on_spot
async def test_the_owners_coins_are_neither_adopted_nor_sold(daemon):
    daemon.account.balances["ETH"] = Decimal(7)
    await restart(daemon)
    assert not daemon.trader.engine.positions
    await daemon.next_cycle()
    await lose_database(daemon)
    await restart(daemon)

    daemon.assert_protected(owners=7)
    await daemon.submit_command("flatten")
    assert 7 <= daemon.account.position(MARKET) < Decimal("7.001")


async def test_a_trade_that_the_owner_closed_by_hand_is_not_adopted_with_their_new_position(daemon):
    lost = await daemon.enter()
    await lose_database(daemon)
    cancel_all(daemon)
    daemon.move(101)
    daemon.account.owner_order(MARKET, "sell", to_step(lost.size, lost.instrument.lot))
    daemon.move(100)
    daemon.account.owner_order(MARKET, "buy", 4)
    await restart(daemon)
    await daemon.submit_command("flatten")

    assert not daemon.notices("trade.adopted")
    assert daemon.account.position(MARKET) >= 3


@on_usdm
async def test_an_order_that_outlived_its_lost_trade_is_cancelled(daemon):
    await daemon.enter()
    await lose_database(daemon)
    daemon.move(94)
    assert resting(daemon)
    await restart(daemon)

    assert not resting(daemon)
    assert (daemon.books.trades, daemon.trader.engine.unsearched) == (0, [])


@on_usdm
async def test_an_entry_older_than_a_week_is_found(daemon):
    lost = await daemon.enter()
    await lose_database(daemon)
    daemon.clock.now += 10 * DAY
    await restart(daemon)

    assert daemon.notices("trade.adopted")[0].fields["decision"] == lost.id
    assert daemon.closed_trade.exit_reason == "horizon"


@on_spot
async def test_while_the_history_cannot_be_read_the_stop_stays_and_nothing_is_bought(daemon):
    await daemon.enter()
    orders = resting(daemon)
    await lose_database(daemon)
    daemon.faults.fail("myTrades", "outage")
    await restart(daemon)
    await daemon.wait(10)

    assert (await daemon.next_cycle()).rule == "unreconciled"
    assert resting(daemon) == orders
    assert len(daemon.notices("trade.untraced")) == 1
    assert daemon.trader.engine.unsearched == [daemon.symbol]


async def test_a_trade_entered_by_a_second_daemon_halts_entries_and_is_left_alone(daemon, tmp_path):
    await restart(daemon)
    async with second(daemon, tmp_path / "other") as other:
        await other.next_cycle()
        orders = resting(daemon)
        decision = await daemon.next_cycle()
        await daemon.kill()
        await restart(daemon)
        await daemon.submit_command("flatten")

        assert decision.rule == "halted"
        assert "second Tribunal daemon" in decision.detail
        assert not daemon.trader.engine.positions
        assert resting(daemon) == orders
        assert daemon.trader.engine.unsearched == ["the second daemon's trades"]

    await daemon.submit_command("resume")
    await daemon.wait(6)
    daemon.assert_protected()


@on_usdm
async def test_the_exit_of_a_second_daemons_equal_trade_leaves_ours_with_its_stop(daemon, tmp_path):
    await restart(daemon)
    async with second(daemon, tmp_path / "other") as other:
        daemon.clock.now += HOUR
        await asyncio.gather(daemon.cycle(), other.cycle())
        await asyncio.gather(daemon.poll(), other.poll())
        assert other.trade.size == daemon.trade.size

        await other.submit_command("flatten")
        await daemon.poll()

        daemon.assert_protected()


@on_usdm
async def test_two_daemons_on_different_symbols_both_halt_with_or_without_a_stream(
    daemon, tmp_path
):
    await restart(daemon)
    elsewhere = {"symbols": [daemon.symbol.replace("ETH", "SOL")]}
    async with second(daemon, tmp_path / "other", market=elsewhere) as other:
        other.symbol = elsewhere["symbols"][0]
        daemon.clock.now += HOUR
        await other.wait()
        await daemon.listen()
        assert (await daemon.cycle()).outcome is Outcome.APPROVED
        assert (await other.cycle()).outcome is Outcome.APPROVED
        await daemon.until(lambda: daemon.books.halts)
        daemon.clock.now += 15 * MINUTE
        await other.wait()

        for each in (daemon, other):
            assert list(each.books.halts) == ["second_daemon"]
            assert each.trade.symbol == each.symbol
        assert len(daemon.account.stops()) == 2


@on_usdm
async def test_an_adopted_trade_is_given_back_when_its_own_daemon_acts_on_it(daemon, tmp_path):
    await daemon.enter()
    daemon.clock.now += MINUTE
    async with second(daemon, tmp_path / "other") as other:
        daemon.clock.now += MINUTE
        await other.poll()
        assert other.trade.id == daemon.trade.id
        daemon.account.cancel(*daemon.account.stops())
        await daemon.poll()
        await other.poll()

        assert list(other.books.halts) == ["second_daemon"]
        assert not other.trader.engine.positions
        assert not other.store.open_trades()
        daemon.assert_protected()


@on_usdm
async def test_a_position_that_cannot_be_traced_is_ill_health_until_it_is_adopted(daemon):
    await daemon.enter()
    await lose_database(daemon)
    daemon.faults.fail("userTrades", "outage")
    await restart(daemon)
    assert not daemon.trader.engine.positions
    assert "may be unmanaged" in daemon.trader.health.issues["search"].cause

    daemon.faults.clear()
    await daemon.wait(20, step=2)

    daemon.assert_protected()
    assert "search" not in daemon.trader.health.issues


@on_usdm
async def test_an_older_lost_trade_does_not_keep_late_funding_off_the_books(daemon):
    await daemon.enter()
    await daemon.submit_command("close", "ETH")
    await lose_database(daemon)
    await daemon.enter()
    daemon.clock.now += MINUTE
    daemon.faults.fail("income", "outage")
    daemon.account.settle_funding(MARKET, "0.001")
    await daemon.submit_command("close", "ETH")
    daemon.account.owner_order(MARKET, "buy", 3)
    await daemon.submit_command("flatten")

    daemon.faults.clear()
    await daemon.poll()

    assert daemon.books.funding == daemon.account.payments[0].amount > 0


@on_usdm
async def test_a_lost_trade_is_booked_with_its_funding_though_that_read_was_down(daemon, tmp_path):
    await daemon.enter(risk={"cooldown_candles": 0})
    await daemon.submit_command("close", "ETH")
    await back_up(daemon, tmp_path / "backup")
    daemon.clock.now += HOUR
    await daemon.next_cycle()
    daemon.account.settle_funding(MARKET, "0.001")
    daemon.clock.now += MINUTE
    await daemon.submit_command("close", "ETH")
    daemon.account.owner_order(MARKET, "buy", 3)
    await lose_database(daemon, tmp_path / "backup")
    daemon.faults.fail("income", "outage")
    await restart(daemon)

    daemon.faults.clear()
    await daemon.wait(120, step=30)

    assert daemon.books.trades == 2
    assert daemon.books.funding == daemon.account.payments[0].amount > 0


@on_spot
async def test_an_exit_in_two_orders_that_the_backup_lacks_is_not_sold_again(daemon, tmp_path):
    daemon.account.balances["ETH"] = Decimal(7)
    await daemon.start()
    await daemon.wait(8, step=8)
    daemon.faults.fail("place", lambda: None, times=1)
    daemon.faults.fail("place", "drop", times=1)
    await daemon.cycle()
    await back_up(daemon, tmp_path / "backup")
    daemon.faults.fill_partly(0.3)
    await daemon.submit_command("close", "ETH")
    await daemon.wait(40, step=10)
    assert len([order for order in daemon.closed_trade.orders if order.filled]) == 3
    await lose_database(daemon, tmp_path / "backup")
    daemon.faults.fail("allOrders", "outage")

    await restart(daemon)
    await daemon.submit_command("flatten")
    await daemon.wait(60, step=10)

    assert daemon.account.position(MARKET) >= 7
    assert not resting(daemon)


@on_usdm
async def test_a_lost_trade_closed_by_the_backups_stale_exit_is_booked_and_leaves_no_order(
    daemon, tmp_path
):
    await daemon.enter(risk={"cooldown_candles": 0})
    daemon.faults.fail("place", "funds")
    await daemon.submit_command("close", "ETH")
    await back_up(daemon, tmp_path / "backup")
    daemon.faults.clear()
    await daemon.wait(20, step=5)
    await daemon.submit_command("resume")
    daemon.clock.now += HOUR
    await daemon.next_cycle()
    lost = daemon.trade
    await lose_database(daemon, tmp_path / "backup")
    for route in "userTrades", "allOrders", "positionRisk", "GET /fapi/v1/algoOrder":
        daemon.faults.fail(route, "outage")
    await restart(daemon)
    assert daemon.account.position(MARKET) == 0

    daemon.faults.clear()
    await daemon.wait(180, step=20)

    assert not resting(daemon)
    assert lost.id in {trade.id for trade in daemon.store.trades(10) if trade.closed_at}


async def cycle_while_time_passes(daemon):
    cycle = asyncio.create_task(daemon.cycle())
    await daemon.until(lambda: daemon.analyst.requests)
    await asyncio.wait([cycle], timeout=0.3)
    await daemon.wait(8, step=4)
    return await cycle


@on_spot
async def test_no_second_position_opens_on_an_entry_that_the_venue_has_yet_to_list(daemon):
    lost = await daemon.enter()
    await lose_database(daemon)
    daemon.faults.lookup_delay = MINUTE + 6_000
    daemon.analyst.requests.clear()
    await daemon.start()

    decision = await cycle_while_time_passes(daemon)

    assert (decision.outcome, daemon.trade.id) == (Outcome.SCORED, lost.id)
    daemon.assert_protected()


@on_spot
async def test_an_entry_beside_the_owners_coins_waits_for_the_lists_and_is_not_lost(daemon):
    daemon.account.balances["ETH"] = Decimal(7)
    await daemon.start()

    assert (await cycle_while_time_passes(daemon)).outcome is Outcome.APPROVED
    daemon.assert_protected(owners=7)


@on_usdm
async def test_a_stop_put_back_for_a_trade_that_the_backup_has_open_is_no_second_daemon(
    daemon, tmp_path
):
    stale = await daemon.enter(risk={"cooldown_candles": 0})
    await back_up(daemon, tmp_path / "backup")
    daemon.account.owner_order(MARKET, "sell", stale.size)
    await daemon.poll()
    await daemon.poll()
    daemon.clock.now += HOUR
    await daemon.next_cycle()
    lost = daemon.trade
    await lose_database(daemon, tmp_path / "backup")
    daemon.faults.fail("userTrades", "outage")
    await restart(daemon)
    assert (daemon.trade.id, len(daemon.account.stops())) == (stale.id, 2)

    daemon.faults.clear()
    await daemon.wait(60, step=10)

    assert (daemon.trade.id, daemon.books.halts) == (lost.id, {})
    daemon.assert_protected()


@on_spot
async def test_a_stop_that_fills_during_the_search_is_not_adopted_as_resting(daemon, monkeypatch):
    await daemon.enter()
    await lose_database(daemon)
    daemon.faults.fail("myTrades", "outage")
    await daemon.start()
    await daemon.listen()
    daemon.faults.clear()
    venue, shown = daemon.trader.components.venue, []
    older = await venue.fetch_order_history(daemon.symbol)
    monkeypatch.setattr(venue, "fetch_order_history", lambda _: asyncio.sleep(0, older))
    heard, step = [], daemon.trader.engine.step
    monkeypatch.setattr(Engine, "step", lambda _, event: heard.append(event) or step(event))
    daemon.move(94)
    await daemon.until(lambda: any("Status.FILLED" in repr(event) for event in heard))
    daemon.trader.subscribe(
        lambda news: isinstance(news, Trade) and shown.append(news.stop_at_venue)
    )

    await daemon.wait(6)

    assert daemon.notices("trade.adopted")
    assert set(shown) == {None}


@on_spot
@pytest.mark.parametrize("failures", [0, 4])
async def test_dust_that_a_lost_trade_sold_is_booked_once(daemon, tmp_path, failures):
    daemon.account.balances["ETH"] = Decimal(7)
    await daemon.start(risk={"cooldown_candles": 0})
    await daemon.next_cycle()
    await daemon.kill()
    shutil.copytree(daemon.settings().directory("live"), tmp_path / "backup")
    await daemon.start(risk={"cooldown_candles": 0})
    daemon.faults.fill_partly("0.98")
    await daemon.submit_command("close", "ETH")
    assert daemon.closed_trade.size > daemon.closed_trade.instrument.lot
    await daemon.next_cycle()
    await daemon.submit_command("close", "ETH")
    await lose_database(daemon, tmp_path / "backup")
    daemon.faults.fail("allOrders", "outage", times=failures)

    await restart(daemon)
    await daemon.wait(30, step=10)
    await daemon.next_cycle()

    booked = [fill for trade in (*daemon.store.trades(10), daemon.trade) for fill in trade.fills]
    assert sum(fill.coins for fill in booked) == daemon.account.position(MARKET) - 7
    assert len(booked) == len({fill.id for fill in booked}) == len(daemon.account.fills)
    (stop,) = daemon.account.stops()
    assert daemon.account.position(MARKET) - stop.quantity >= 7


@on_usdm
async def test_funding_that_is_due_outlasts_the_adopted_trade_that_follows(daemon, tmp_path):
    await daemon.enter(risk={"cooldown_candles": 0})
    await back_up(daemon, tmp_path / "backup")
    daemon.account.settle_funding(MARKET, "0.001")
    daemon.clock.now += MINUTE
    await daemon.submit_command("close", "ETH")
    daemon.clock.now += 12 * HOUR
    await daemon.next_cycle()
    await lose_database(daemon, tmp_path / "backup")
    daemon.faults.fail("income", "outage")
    await restart(daemon)
    await daemon.submit_command("close", "ETH")
    assert (daemon.books.trades, daemon.books.funding) == (2, 0)

    daemon.faults.clear()
    await daemon.poll()

    assert daemon.books.funding == daemon.account.payments[0].amount > 0


@on_usdm
async def test_a_lost_trade_closed_by_hand_during_the_search_is_not_closed_again(daemon):
    def close_and_buy():
        for side, coins in ("sell", trade.size), ("buy", 3):
            daemon.clock.now += 1
            daemon.account.owner_order(MARKET, side, coins)

    trade = await daemon.enter()
    await lose_database(daemon)
    cancel_all(daemon)
    daemon.move(94)
    daemon.faults.fail("income", close_and_buy, times=1)

    await restart(daemon)

    assert daemon.account.position(MARKET) == 3
