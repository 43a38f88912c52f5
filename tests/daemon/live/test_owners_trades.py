"""The owner's own trades, when a restart, an outage or a slow route keeps news of them back."""

import asyncio
from decimal import Decimal

import pytest

from tests.support.live import MARKET
from tribunal.domain.money import to_step
from tribunal.domain.records import Command
from tribunal.domain.time import HOUR, MINUTE, SECOND

on_usdm = pytest.mark.parametrize("daemon", ["binanceusdm"], indirect=True)
on_spot = pytest.mark.parametrize("daemon", ["binance"], indirect=True)


def slow_down(daemon, monkeypatch, route, seconds=1.05):
    adapter = daemon.trader.components.venue._adapter
    call = getattr(adapter, route)

    async def slowly(*arguments):
        await asyncio.sleep(seconds)
        return await call(*arguments)

    monkeypatch.setattr(adapter, route, slowly)


async def trade_during_downtime(daemon, *orders):
    await daemon.kill()
    for price, side, coins in orders:
        daemon.move(price)
        daemon.account.owner_order(MARKET, side, coins)
    await daemon.start()
    await daemon.wait(10, step=2)


async def owner_sells_their_own_while_our_stop_rests(daemon, **sections):
    daemon.account.balances["ETH"] = Decimal(50)
    await daemon.start(**sections)
    await daemon.next_cycle()
    daemon.clock.now += 10 * MINUTE
    daemon.account.owner_order(MARKET, "sell", 40)
    await daemon.poll()
    await daemon.wait(40, step=10)
    daemon.clock.now += 10 * MINUTE


@on_spot
@pytest.mark.parametrize("restart", [False, True])
async def test_an_old_sale_of_the_owners_coins_is_not_ours_after_a_cancelled_stop(daemon, restart):
    await owner_sells_their_own_while_our_stop_rests(daemon)
    if restart:
        await daemon.kill()
    daemon.account.cancel(*daemon.account.stops())

    await (daemon.start() if restart else daemon.poll())
    await daemon.wait(20, step=5)

    daemon.assert_protected(owners=10)


@on_spot
async def test_an_old_sale_of_the_owners_coins_is_not_ours_after_a_kill_in_a_partial_exit(daemon):
    exits = {"partial_r": 1.0}
    await owner_sells_their_own_while_our_stop_rests(daemon, exits=exits)
    daemon.move(106)
    daemon.faults.lose_reply()
    await daemon.trader.poll(daemon.symbol)
    assert daemon.trade.orders[-1].role == "exit"
    await daemon.kill()

    await daemon.start(exits=exits)
    await daemon.wait(20, step=5)

    daemon.assert_protected(owners=10)


@on_usdm
async def test_a_position_trimmed_refilled_and_closed_by_hand_brings_no_halt(daemon):
    trade = await daemon.enter()
    size, half = trade.size, to_step(trade.size / 2, trade.instrument.lot)

    await trade_during_downtime(
        daemon, (103, "sell", half), (101, "buy", half), (104, "sell", size)
    )

    assert (daemon.closed_trade.exit_reason, daemon.books.halts) == ("external", {})


@on_usdm
@pytest.mark.parametrize("seconds", range(1, 6))
async def test_an_exit_repeated_after_an_outage_spares_what_the_owner_added(daemon, seconds):
    await daemon.enter()
    daemon.faults.fail("any", "outage")
    daemon.account.owner_order(MARKET, "buy", 3)
    daemon.move(94)
    await daemon.submit_command("close", "ETH")
    await daemon.wait(seconds)

    daemon.faults.clear()
    await daemon.wait(10)

    assert daemon.account.position(MARKET) == 3


@on_usdm
async def test_a_streamed_close_by_hand_is_heeded_while_the_fills_route_is_down(daemon):
    trade = await daemon.enter()
    await daemon.listen()
    daemon.faults.fail("userTrades", "outage")
    for side, coins in ("sell", trade.size), ("buy", 3):
        daemon.clock.now += SECOND
        daemon.account.owner_order(MARKET, side, coins)
    await daemon.until(lambda: len(trade.fills + trade.foreign_fills) == 3)

    await daemon.submit_command("close", "ETH")
    await daemon.wait(6)

    assert daemon.account.position(MARKET) == 3
    assert not daemon.account.open_orders()


@on_usdm
async def test_a_stop_that_filled_is_booked_though_fills_take_over_a_second(daemon, monkeypatch):
    await daemon.enter()
    slow_down(daemon, monkeypatch, "fills")
    daemon.account.owner_order(MARKET, "buy", 3)
    daemon.move(94)

    await daemon.submit_command("close", "ETH")
    daemon.clock.now += HOUR
    await daemon.poll()

    assert (daemon.closed_trade.exit_reason, daemon.account.position(MARKET)) == ("stop", 3)


@on_usdm
async def test_a_close_by_hand_is_heeded_though_the_position_is_slow_to_read(daemon, monkeypatch):
    trade = await daemon.enter()
    slow_down(daemon, monkeypatch, "holdings")
    for side, coins in ("sell", trade.size), ("buy", 3):
        daemon.clock.now += SECOND
        daemon.account.owner_order(MARKET, side, coins)

    await daemon.trader.submit_command(Command("close", "cli", "ETH"))
    await daemon.drain()

    assert daemon.account.position(MARKET) == 3
    assert not daemon.account.open_orders()


@on_usdm
async def test_a_read_that_the_owners_trade_has_outdated_lets_no_exit_go(daemon, monkeypatch):
    trade = await daemon.enter()
    await daemon.listen()
    slow_down(daemon, monkeypatch, "fills", 0.1)
    daemon.clock.now += SECOND
    daemon.account.owner_order(MARKET, "sell", trade.size)
    daemon.clock.now += SECOND

    await daemon.trader.submit_command(Command("close", "cli", "ETH"))
    daemon.account.owner_order(MARKET, "buy", 3)
    await daemon.drain()
    await daemon.wait()

    assert daemon.account.position(MARKET) == 3


@on_usdm
async def test_a_trim_by_hand_is_booked_before_the_owners_round_trip_of_our_size(daemon):
    trade = await daemon.enter()
    size, half = trade.size, to_step(trade.size / 2, trade.instrument.lot)

    await trade_during_downtime(
        daemon, (103, "sell", half), (101, "buy", size), (104, "sell", size)
    )

    assert daemon.trade.size == size - half
    daemon.assert_protected()


@on_spot
async def test_a_sale_of_the_owners_coins_that_is_listed_late_is_remembered_too(daemon):
    daemon.account.balances["ETH"] = Decimal(50)
    await daemon.start()
    await daemon.next_cycle()
    daemon.clock.now += 10 * MINUTE
    daemon.account.owner_order(MARKET, "sell", 40)
    daemon.faults.fail("myTrades", "outage", times=1)
    for _ in range(2):
        daemon.clock.now += 10 * MINUTE
        await daemon.poll()
    await daemon.kill()
    daemon.account.cancel(*daemon.account.stops())

    await daemon.start()
    await daemon.wait(20, step=5)

    daemon.assert_protected(owners=10)


@on_usdm
async def test_one_failed_read_of_the_position_does_not_give_ours_away(daemon):
    """The owner's buy lands between the last read and our entry, and they sell it again."""

    async def then_buy(*arguments):
        state = await fetch_state(*arguments)
        if daemon.analyst.requests and not daemon.account.fills:
            daemon.account.owner_order(MARKET, "buy", 30)
            daemon.clock.now += 200
        return state

    await daemon.start()
    venue = daemon.trader.components.venue
    fetch_state, venue.fetch_state = venue.fetch_state, then_buy
    await daemon.next_cycle()
    daemon.account.owner_order(MARKET, "sell", 30)
    await daemon.poll()
    daemon.faults.fail("positionRisk", "outage", times=1)

    await daemon.poll()

    daemon.assert_protected()


@on_usdm
async def test_an_exit_beside_the_owner_cancels_the_stop_first_though_the_terms_hang(daemon):
    await daemon.enter()
    daemon.account.owner_order(MARKET, "buy", 30)
    await daemon.poll()
    daemon.clock.now += 2 * HOUR
    daemon.faults.fail("exchangeInfo", "hang", times=1)
    stops_at_exit = []
    daemon.faults.fail("place", lambda: stops_at_exit.append(daemon.account.stops()), times=1)

    await daemon.submit_command("close", "ETH")

    assert stops_at_exit == [[]]
    daemon.faults.clear()


@on_spot
async def test_a_close_by_hand_during_downtime_is_booked_without_past_orders(daemon):
    await daemon.enter()
    await daemon.kill()
    (stop,) = daemon.account.stops()
    daemon.account.cancel(stop)
    daemon.clock.now += MINUTE
    daemon.account.owner_order(MARKET, "sell", stop.quantity)
    daemon.faults.fail("allOrders", "outage")

    await daemon.start()
    await daemon.wait(20, step=10)

    assert daemon.closed_trade.exit_reason == "external"
