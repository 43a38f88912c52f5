import asyncio
from decimal import Decimal

import pytest

from tests.support.live import MARKET, VENUES, until, wired, writes
from tribunal.domain.market.instrument import OrderSide, Side
from tribunal.domain.trading.order import OrderRole, Status


@pytest.mark.parametrize("exchange", VENUES)
async def test_a_demo_key_trades_on_the_demo_hosts(exchange):
    async with wired(exchange, demo=True) as wire:
        await wire.enter()

        assert (await wire.fetch_state()).position > 9
        for call in wire.sim.calls:
            assert (
                "demo" in call.host or "testnet" in call.host or call.headers["x-simulated-trading"]
            )


async def test_an_entry_takes_what_lies_within_its_limit_and_leaves_nothing_resting(wire):
    wire.account.tape(MARKET).level_quantity = 3
    entry, _ = await wire.place(OrderRole.ENTRY, 10, "100.02")

    venue_state = await wire.fetch_state()

    (report,) = venue_state.update.reports
    assert (report.id, report.status, report.filled) == (entry.id, Status.CANCELED, 6)
    fills = venue_state.update.fills
    assert sorted(fill.price for fill in fills) == [Decimal("100.01"), Decimal("100.02")]
    assert {fill.venue_order_id for fill in fills} == {report.venue_id}
    assert (
        sum(fill.coins for fill in fills) == venue_state.position == wire.account.position(MARKET)
    )
    assert not wire.account.open_orders()


async def test_a_failed_order_is_sent_once_and_only_a_sure_refusal_counts_as_rejected(wire):
    outcomes = {
        "funds": Status.REJECTED,
        "key": Status.REJECTED,
        "signature": Status.REJECTED,
        "duplicate": Status.UNKNOWN,
        "unknown": Status.UNKNOWN,
        "drop": Status.UNKNOWN,
        "garbage": Status.UNKNOWN,
        "outage": Status.UNKNOWN,
        "clock": Status.REJECTED,
        "rate_limit": Status.REJECTED,
    }
    for how, status in outcomes.items():
        wire.faults.fail("place", how, times=1)
        _, report = await wire.enter()

        assert report.status is status, how
        assert report.reason
        assert wire.sim.key.id not in report.reason
        assert "signature=" not in report.reason
    assert len(writes(wire.sim)) == len(outcomes)


async def test_a_level_that_the_market_has_passed_is_rejected_as_crossed(wire):
    wire.account.refuses_crossed = True
    await wire.enter()

    _, stop = await wire.place(OrderRole.STOP, 9, 101)
    _, target = await wire.place(OrderRole.TARGET, 9, 99)

    assert (stop.status, stop.crossed) == (target.status, target.crossed) == (Status.REJECTED, True)


async def test_a_stop_is_read_back_and_its_fills_are_found_once_it_triggers(wire):
    await wire.enter()
    stop, _ = await wire.place(OrderRole.STOP, 9, 95)

    resting = await wire.report_on(stop)
    wire.account.set_price(MARKET, 90)
    done = await wire.report_on(stop)

    assert (resting.status, resting.quantity, resting.price) == (Status.OPEN, 9, 95)
    assert (done.status, done.filled) == (Status.FILLED, 9)
    fills = (await wire.fetch_state()).update.fills
    assert [(f.price, f.side) for f in fills if f.venue_order_id == done.venue_id] == [
        (90, OrderSide.SELL)
    ]


async def test_a_stop_that_triggers_and_fills_nothing_is_not_reported_filled(wire):
    await wire.enter()
    stop, _ = await wire.place(OrderRole.STOP, 9, 95)
    wire.faults.fill_partly(0)
    wire.account.set_price(MARKET, 90)

    report = await wire.report_on(stop)

    ended = Status.REJECTED if wire.exchange == "hyperliquid" else Status.CANCELED
    assert (report.status, report.filled) == (ended, 0)


@pytest.mark.parametrize("side", Side)
async def test_exits_on_a_perpetual_only_reduce_and_trigger_on_the_right_side(perpetual, side):
    wire = perpetual
    wire.trade = wire.new_trade(side)
    await wire.enter()
    await wire.place(OrderRole.STOP, 10, 100 - 5 * side.sign)
    await wire.place(OrderRole.TARGET, 10, 100 + 5 * side.sign)
    assert [order.is_stop for order in wire.account.open_orders()] == [True, False]

    await wire.place(OrderRole.EXIT, 4, 100)
    wire.account.set_price(MARKET, 100 + 5 * side.sign, 100 - 5 * side.sign)

    assert wire.account.position(MARKET) == 0


async def test_a_cancel_reports_how_the_order_really_ended(wire):
    await wire.enter()
    first, _ = await wire.place(OrderRole.STOP, 9, 95)
    assert [r.status for r in (await wire.venue.cancel(first)).reports] == [Status.CANCELED]

    second, _ = await wire.place(OrderRole.STOP, 9, 95)
    wire.faults.fail("cancel", "outage", times=1)
    assert not (await wire.venue.cancel(second)).reports

    wire.account.set_price(MARKET, 94)
    (report,) = (await wire.venue.cancel(second)).reports
    assert (report.id, report.status, report.filled) == (second.id, Status.FILLED, 9)


async def test_orders_go_out_while_a_statement_hangs(wire):
    await wire.enter()
    asked = len(wire.sim.calls)
    wire.faults.fail("any", "hang", times=1)
    venue_state = asyncio.create_task(wire.fetch_state())
    await until(lambda: len(wire.sim.calls) > asked)
    _, stop = await wire.place(OrderRole.STOP, 9, 95)

    assert stop.status is Status.OPEN
    assert not venue_state.done()
    wire.faults.clear()
    await venue_state


async def test_a_spot_stop_and_target_share_their_coins_and_go_together(spot):
    await spot.enter()
    pair = [spot.order(OrderRole.STOP, "9.99", 95), spot.order(OrderRole.TARGET, "9.99", 110)]

    placed = await spot.venue.place(pair)
    cancelled = await spot.venue.cancel(pair[1])

    assert {(r.id, r.status, r.price) for r in placed.reports} == {
        (order.id, Status.OPEN, order.price) for order in pair
    }
    assert {(r.id, r.status) for r in cancelled.reports} == {(o.id, Status.CANCELED) for o in pair}
    spot.account.set_price(MARKET, 94)
    assert all(report.crossed for report in (await spot.venue.place(pair)).reports)


async def test_a_spot_fee_in_the_coin_or_in_bnb_is_valued_in_the_quote(spot):
    await spot.venue.fetch_state(spot.symbol, None)
    (in_coin,) = (await spot.venue.place([spot.order(OrderRole.ENTRY, 10, 101)])).fills
    spot.account.fees_in_bnb, spot.account.balances["BNB"] = True, Decimal(1)
    (in_bnb,) = (await spot.venue.place([spot.order(OrderRole.ENTRY, 10, 101)])).fills

    assert (in_coin.fee, in_coin.fee_in_coin) == (Decimal("1.0001"), Decimal("0.01"))
    assert (in_bnb.fee, in_bnb.fee_in_coin) == (Decimal("0.750075"), 0)
    assert (in_coin.fee_currency, in_coin.fee_paid) == ("ETH", in_coin.fee_in_coin)
    assert (in_bnb.fee_currency, in_bnb.fee_paid) == ("BNB", 1 - spot.account.balances["BNB"])
    assert (await spot.fetch_state()).update.fills == (in_coin, in_bnb)
