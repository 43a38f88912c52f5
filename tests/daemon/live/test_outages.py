"""Stops and exits depend on no one read, and a working stop outlasts any failure to replace it."""

import asyncio
from decimal import Decimal

import pytest

from tests.support.live import FILLS, MARKET, PERPETUAL_VENUES, VENUES, until
from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.market.instrument import OrderSide
from tribunal.domain.records import Command
from tribunal.domain.time import DAY, HOUR, MINUTE, SECOND
from tribunal.domain.trading.order import ExecutionReport, Fill, OrderRole

spot_only = pytest.mark.parametrize("daemon", ["binance"], indirect=True)
perpetuals_only = pytest.mark.parametrize("daemon", PERPETUAL_VENUES, indirect=True)

READS = {
    "binanceusdm": "v1/time ticker/24hr userTrades openAlgoOrders allOrders income positionRisk",
    "binance": "v3/time ticker/24hr myTrades openOrders allOrders v3/account",
    "bybit": "market/time execution/list order/realtime order/history position/list wallet-balance",
    "okx": "public/time trade/fills orders-pending algo-pending orders-history algo-history "
    "account/bills account/positions account/balance",
    "hyperliquid": "exchangeStatus userFillsByTime historicalOrders userFunding orderStatus "
    "userRateLimit allMids clearinghouseState frontendOpenOrders",
}
CHECKED_AT_START = ("v1/time", "v3/time", "market/time", "position/list", "wallet-balance")
CHECKED_AT_START += ("public/time", "account/balance", "exchangeStatus", "clearinghouseState")
MARKS = {venue.values[0]: venue.marks for venue in VENUES}


def spoil_stop(daemon, how, times=1, executed=False):
    """Lets the entry through first."""
    daemon.faults.fail("place", lambda: None, times=1)
    daemon.faults.fail("place", how, times=times, executed=executed)


async def die_before_the_stop(daemon):
    await daemon.start()
    spoil_stop(daemon, "drop")
    await daemon.cycle()
    await daemon.kill()
    assert not daemon.account.stops()


def sellable(daemon):
    return daemon.account.position(MARKET) >= daemon.account.terms[MARKET].lot


@pytest.mark.parametrize(
    ("daemon", "route"),
    [pytest.param(v, route, marks=MARKS[v]) for v in READS for route in READS[v].split()],
    indirect=["daemon"],
)
async def test_after_a_restart_the_stop_and_flatten_go_out_with_one_read_down(daemon, route):
    await die_before_the_stop(daemon)
    daemon.clock.now += 30 * SECOND
    if route not in CHECKED_AT_START:
        daemon.faults.fail(route, "outage")
    await daemon.start()
    daemon.faults.fail(route, "outage")
    await daemon.wait()
    daemon.clock.now += 11 * MINUTE
    await daemon.poll()
    assert len(daemon.account.stops()) == 1

    await daemon.submit_command("flatten")
    await daemon.wait(4, step=2)

    assert not sellable(daemon)
    assert not daemon.account.open_orders()
    daemon.faults.clear()
    await daemon.wait(40, step=10)
    daemon.assert_flat_and_balanced()
    assert not daemon.books.halts


@perpetuals_only
async def test_after_a_restart_a_read_that_hangs_holds_the_stop_back_two_seconds(daemon):
    await die_before_the_stop(daemon)
    daemon.faults.fail(FILLS[daemon.exchange], "hang")
    calls = len(daemon.sim.calls)
    starting = asyncio.create_task(daemon.start())
    await until(lambda: any(FILLS[daemon.exchange] in c.route for c in daemon.sim.calls[calls:]))

    for _ in range(3):
        daemon.clock.now += SECOND
        daemon.trader.on_timer()
    await until(daemon.account.stops, seconds=5)

    daemon.faults.clear()
    await starting
    await daemon.wait()
    daemon.assert_protected()


async def test_a_read_that_is_not_whole_bars_entries(daemon):
    await daemon.start()
    daemon.faults.fail(READS[daemon.exchange].split()[-1], "outage")

    assert (await daemon.next_cycle()).rule == "unreconciled"


@pytest.mark.parametrize("daemon", ["binanceusdm"], indirect=True)
async def test_funding_that_could_not_be_read_at_the_close_is_booked_later(daemon):
    await daemon.enter()
    daemon.faults.fail("income", "outage")
    daemon.account.settle_funding(MARKET, "0.001")
    await daemon.submit_command("close", "ETH")
    await daemon.kill()
    daemon.faults.clear()
    daemon.clock.now += 3 * HOUR

    await daemon.start()

    assert daemon.books.funding == daemon.account.payments[0].amount > 0
    daemon.assert_flat_and_balanced()


@perpetuals_only
async def test_funding_paid_after_our_stop_filled_in_downtime_is_not_ours(daemon):
    await daemon.enter()
    await daemon.kill()
    daemon.move(94)
    daemon.account.owner_order(MARKET, "buy", 1)
    daemon.clock.now += SECOND
    daemon.account.settle_funding(MARKET, "0.001")

    await daemon.start()
    await daemon.wait()

    assert daemon.closed_trade.funding == 0


@spot_only
async def test_a_read_that_hangs_does_not_hide_an_entry_whose_reply_was_lost(daemon):
    await daemon.start()
    daemon.faults.lose_reply("place")
    await daemon.cycle()
    daemon.faults.fail("myTrades", "hang")

    async with asyncio.timeout(5):
        await daemon.wait(1)

    daemon.faults.clear()
    assert len(daemon.account.stops()) == 1


@spot_only
async def test_with_no_list_of_fills_the_balance_shows_that_the_owner_sold_our_coins(daemon):
    daemon.account.balances["ETH"] = Decimal(5)
    await daemon.start()
    await daemon.next_cycle()
    daemon.faults.fail("myTrades", "outage")
    (stop,) = daemon.account.stops()
    daemon.account.cancel(stop)
    daemon.account.owner_order(MARKET, "sell", stop.quantity)

    await daemon.poll()
    await daemon.submit_command("flatten")
    await daemon.wait(30, step=5)

    assert daemon.account.position(MARKET) >= 5
    assert not daemon.account.open_orders()


@spot_only
async def test_with_no_list_of_fills_what_the_owner_left_unsold_is_not_called_flat(daemon):
    await daemon.enter()
    daemon.faults.fail("myTrades", "outage")
    (stop,) = daemon.account.stops()
    daemon.account.cancel(stop)
    daemon.account.owner_order(MARKET, "sell", Decimal(1))

    await daemon.poll()
    await daemon.submit_command("flatten")
    await daemon.wait(30, step=5)

    assert daemon.account.position(MARKET) > 1
    assert not daemon.trader.engine.managers[daemon.symbol].flat


@spot_only
async def test_a_move_just_after_the_owner_sold_our_coins_puts_no_stop_on_theirs(daemon):
    await daemon.enter(exits={"trailing_atr": 1})
    daemon.account.balances["ETH"] += 5

    def sell_by_hand():
        (stop,) = daemon.account.stops()
        daemon.account.cancel(stop)
        daemon.account.owner_order(MARKET, "sell", stop.quantity)

    daemon.faults.fail("place", sell_by_hand, times=1)
    daemon.move(105)
    await daemon.poll()
    await daemon.wait(12, step=3)

    assert daemon.closed_trade.exit_reason == "external"
    assert not daemon.account.open_orders()


@spot_only
async def test_a_lost_exit_and_a_crash_do_not_hide_that_the_owner_sold_our_coins(daemon):
    await daemon.enter()
    daemon.account.balances["ETH"] += 5
    (stop,) = daemon.account.stops()
    daemon.account.cancel(stop)
    daemon.account.owner_order(MARKET, "sell", stop.quantity)
    daemon.clock.now += 10 * SECOND
    daemon.faults.fail("any", "outage")
    await daemon.submit_command("close", "ETH")
    await daemon.kill()
    daemon.faults.clear()

    await daemon.start()
    await daemon.wait(60, step=10)

    assert daemon.account.position(MARKET) - daemon.closed_trade.size == 5


@pytest.mark.parametrize("blind", [False, True])
async def test_a_close_while_no_order_is_taken_leaves_the_stop(daemon, blind):
    await daemon.enter()
    (stop,) = daemon.account.stops()
    if blind:
        daemon.faults.fail(FILLS[daemon.exchange], "outage")
    daemon.faults.fail("place", "outage")
    await daemon.poll()

    await daemon.submit_command("close", "ETH")
    await daemon.wait(90, step=15)

    assert daemon.account.stops() == [stop]
    assert daemon.trade.closing
    daemon.faults.clear()
    await daemon.wait(90, step=15)
    daemon.assert_flat_and_balanced()


@perpetuals_only
@pytest.mark.parametrize("how", ["drop", "outage"])
async def test_a_stop_that_is_lost_twice_rests_within_three_seconds(daemon, how):
    await daemon.start()
    spoil_stop(daemon, how, times=2)
    await daemon.cycle()

    await daemon.wait(2)

    daemon.assert_protected()
    await daemon.wait(40, step=10)
    assert daemon.trader.engine.settled
    assert not daemon.books.halts


@perpetuals_only
async def test_a_stop_that_hangs_is_followed_by_another_and_cancelled_when_it_arrives(daemon):
    await daemon.start()
    spoil_stop(daemon, "hang")
    cycle = asyncio.create_task(daemon.cycle())
    await until(lambda: not any(fault.times for fault in daemon.faults.pending))

    daemon.clock.now += SECOND
    daemon.trader.on_timer()
    await until(daemon.account.stops, seconds=5)
    daemon.faults.clear()
    await cycle
    await daemon.wait()

    assert len([order for order in daemon.account.orders if order.is_stop]) == 2
    daemon.assert_protected()


async def test_a_stop_that_is_refused_twice_rests_within_three_seconds(daemon):
    await daemon.start()
    spoil_stop(daemon, "funds", times=2)
    await daemon.cycle()

    await daemon.wait(2)

    daemon.assert_protected()


@spot_only
async def test_a_spot_stop_with_no_answer_is_not_doubled_on_the_owners_coins(daemon):
    daemon.account.balances["ETH"] = Decimal(5)
    await daemon.start()
    await daemon.wait(8, step=8)
    spoil_stop(daemon, "drop", executed=True)
    daemon.faults.lookup_delay = 6 * SECOND
    await daemon.cycle()

    await daemon.wait(12, step=2)

    daemon.assert_protected(owners=5)


@pytest.mark.parametrize("step", [-HOUR, -30 * DAY])
async def test_a_refused_stop_is_retried_after_the_clock_was_set_back(daemon, step):
    await daemon.start()
    spoil_stop(daemon, "funds")
    await daemon.cycle()
    await daemon.kill()
    daemon.clock.now += step

    await daemon.start()
    await daemon.wait()

    daemon.assert_protected()


@perpetuals_only
async def test_after_an_outage_a_full_exit_waits_two_seconds_for_a_read_that_hangs(daemon):
    await daemon.enter()
    daemon.faults.fail("any", "outage")
    await daemon.poll()
    daemon.faults.clear()
    daemon.faults.fail(FILLS[daemon.exchange], "hang")
    await daemon.trader.submit_command(Command("close", "cli", "ETH"))
    orders_sent = []

    for _ in range(2):
        daemon.clock.now += SECOND
        daemon.trader.on_timer()
        orders_sent.append(sum(order.role is OrderRole.EXIT for order in daemon.trade.orders))

    assert orders_sent == [0, 1]
    await until(lambda: not sellable(daemon), seconds=5)
    daemon.faults.clear()
    await daemon.wait(20, step=5)
    daemon.assert_flat_and_balanced()


@pytest.mark.parametrize("daemon", ["binanceusdm"], indirect=True)
async def test_a_missing_stop_is_still_sent_every_eight_seconds_late_in_a_long_outage(daemon):
    await daemon.start()
    spoil_stop(daemon, "outage", times=1000)
    await daemon.cycle()
    daemon.faults.fail("any", "outage")
    await daemon.wait(40 * 8, step=8)
    earlier = len(daemon.trade.orders)
    assert earlier > 35

    await daemon.wait(3 * 8, step=8)

    assert sum(order.role is OrderRole.STOP for order in daemon.trade.orders[earlier:]) >= 2


@perpetuals_only
async def test_a_close_asked_for_in_a_long_outage_follows_its_end_with_no_halt(daemon):
    await daemon.enter()
    daemon.faults.fail("any", "outage")
    await daemon.trader.submit_command(Command("close", "cli", daemon.symbol))
    await daemon.wait(160, step=8)
    daemon.faults.clear()

    await daemon.wait(24, step=2)

    assert not daemon.account.position(MARKET)
    assert not daemon.trader.engine.account.halts


@perpetuals_only
async def test_exits_that_are_lost_while_the_venue_can_be_read_halt_entries(daemon):
    await daemon.enter()
    daemon.faults.fail("place", "outage")
    await daemon.trader.submit_command(Command("close", "cli", daemon.symbol))

    given_up_after = daemon.trader.engine.config.order_visibility_timeout // SECOND
    await daemon.wait(given_up_after + 32, step=8)

    assert list(daemon.trader.engine.account.halts) == ["exit_failed"]


@pytest.mark.parametrize("daemon", ["binanceusdm"], indirect=True)
async def test_exits_that_are_lost_while_the_venue_can_be_read_slow_to_one_a_minute(daemon):
    await daemon.enter()
    daemon.faults.fail("place", "outage")
    await daemon.trader.submit_command(Command("close", "cli", daemon.symbol))

    await daemon.wait(300, step=15)

    *_, earlier, last = daemon.trade.orders
    assert last.sent_at - earlier.sent_at >= MINUTE
    daemon.assert_protected()


@spot_only
@pytest.mark.parametrize(("bought", "restart"), [(1, True), (5, False)])
async def test_with_no_list_of_fills_coins_bought_after_ours_were_sold_are_the_owners(
    daemon, bought, restart
):
    await daemon.enter()
    daemon.faults.fail("myTrades", "outage")
    (stop,) = daemon.account.stops()
    daemon.account.cancel(stop)
    daemon.account.owner_order(MARKET, "sell", stop.quantity)
    await daemon.poll()
    daemon.account.owner_order(MARKET, "buy", bought)
    coins = daemon.account.position(MARKET)
    if restart:
        await daemon.kill()
        await daemon.start()

    await daemon.poll()
    await daemon.submit_command("flatten")
    await daemon.wait(30, step=5)

    assert daemon.account.position(MARKET) == coins
    assert not daemon.account.open_orders()


@spot_only
async def test_a_stop_that_waits_for_a_read_gets_another_at_once_if_the_first_is_outdated(daemon):
    await die_before_the_stop(daemon)
    await daemon.start()
    manager, now, out = daemon.trader.engine.managers[daemon.symbol], daemon.clock(), StepResult()
    manager.recover(daemon.trade)
    manager.request_state(now, out)
    (query,) = out.requests
    late_fill = Fill("late", "owner", now, OrderSide.BUY, Decimal(1), Decimal(100), Decimal(0))
    manager.on_update(ExecutionReport(daemon.symbol, fills=(late_fill,)), False, now, out)

    manager.on_venue_state(query, None, now, answer := StepResult())

    (again,) = answer.requests
    assert again.revision > query.revision
