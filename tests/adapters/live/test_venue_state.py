import asyncio
from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.support.live import FILLS, MARKET, PERPETUAL_VENUES, VENUES, but, connect_to, until
from tribunal.domain.errors import Unavailable
from tribunal.domain.time import DAY, HOUR, MINUTE, SECOND
from tribunal.domain.trading.order import OrderRole, StatePart, Status


async def test_a_statement_tells_our_orders_from_the_owners_even_if_never_journalled(wire):
    wire.account.owner_order(MARKET, "buy", 1)
    wire.clock.now += SECOND
    wire.trade = wire.new_trade()
    entry, _ = await wire.enter()
    stop, _ = await wire.place(OrderRole.STOP, 9, 95)
    wire.account.owner_order(MARKET, "buy", 2)
    wire.account.owner_order(MARKET, "buy", 1, price=80)
    wire.trade.orders.clear()

    venue_state = await wire.fetch_state()

    reports = {report.id: report.status for report in venue_state.update.reports}
    assert reports == {entry.id: Status.FILLED, stop.id: Status.OPEN}
    assert sorted(fill.quantity for fill in venue_state.update.fills) == [2, 10]
    assert venue_state.foreign_orders == 1
    assert (await wire.venue.fetch_state(wire.symbol, None)).foreign_orders == 2


async def test_a_failed_call_spoils_only_its_own_part_of_a_statement(wire):
    await wire.enter()
    await wire.fetch_state()
    wire.sim.calls.clear()
    await wire.fetch_state()

    for route in {call.route for call in wire.sim.calls}:
        for how in ("garbage", "outage"):
            wire.faults.fail(route, how)
            venue_state = await wire.fetch_state()
            wire.faults.clear()

            assert 1 <= len(venue_state.unread) <= 2, route  # Look-ups share the lists' routes.
            assert (venue_state.position is None) == (StatePart.HOLDINGS in venue_state.unread)
            assert len(venue_state.update.fills) == len(venue_state.update.reports) == 1


async def test_fills_made_while_their_route_was_down_are_read_when_it_is_back(wire):
    await wire.enter()
    await wire.fetch_state()
    wire.account.owner_order(MARKET, "buy", 1)
    wire.faults.fail(FILLS[wire.exchange], "outage")
    for _ in range(3):
        wire.clock.now += HOUR
        assert StatePart.FILLS in (await wire.fetch_state()).unread
    wire.faults.clear()

    assert sorted(fill.quantity for fill in (await wire.fetch_state()).update.fills) == [1, 10]


async def test_a_position_open_for_months_is_read_whole_and_then_only_what_is_new(wire):
    await wire.enter()
    stop, _ = await wire.place(OrderRole.STOP, 9, 95)
    for _ in range(4):
        wire.clock.now += 20 * DAY
        wire.account.owner_order(MARKET, "buy", 1)

    first = (await wire.fetch_state()).update
    wire.clock.now += 15 * MINUTE
    wire.account.set_price(MARKET, 94)
    wire.sim.calls.clear()
    second = (await wire.fetch_state()).update

    assert [fill.quantity for fill in first.fills] == [10, 1, 1, 1, 1]
    assert [fill.quantity for fill in second.fills] == [10, 1, 1, 1, 1, 9]
    assert {p.id for p in second.payments} == {p.id for p in first.payments}
    assert [p.amount for p in second.payments] or wire.spot
    assert sum(p.amount for p in second.payments) == sum(p.amount for p in wire.account.payments)
    assert next(r.status for r in second.reports if r.id == stop.id) is Status.FILLED
    assert len(wire.sim.calls) <= (13 if wire.exchange == "okx" else 12)


async def test_more_fills_than_a_page_holds_are_all_read(wire):
    wire.account.balances["USDT"] = Decimal(10**6)
    wire.account.tape(MARKET).level_quantity = 1
    for _ in range(3):
        wire.clock.now += 10 * HOUR
        wire.account.owner_order(MARKET, "buy", 350)

    assert len((await wire.fetch_state()).update.fills) == 1050


async def test_funding_and_a_liquidation_are_told_as_such(perpetual):
    await perpetual.enter()
    perpetual.clock.now += SECOND
    perpetual.account.settle_funding(MARKET, "0.001")
    perpetual.clock.now += HOUR
    perpetual.account.settle_funding(MARKET, "-0.0005")
    perpetual.clock.now += SECOND
    perpetual.account.liquidate(MARKET)

    update = (await perpetual.fetch_state()).update

    assert sorted(payment.amount for payment in update.payments) == [Decimal("-0.5"), 1]
    assert [fill.liquidation for fill in update.fills] == [False, True]


async def test_a_clock_that_drifts_is_measured_again_and_fills_are_dated_by_ours(wire):
    for skew in (-3 * SECOND, 40 * SECOND):
        wire.sim.skew = skew
        # These two refuse no request for so small a drift, so it shows at the next measurement.
        wire.clock.now += (10 if wire.exchange in ("okx", "hyperliquid") else 1) * MINUTE
        wire.trade = wire.new_trade()
        await wire.fetch_state()
        await wire.enter()

        assert [fill.time for fill in (await wire.fetch_state()).update.fills] == [wire.clock()]


@pytest.mark.parametrize("wire", but(VENUES, "hyperliquid"), indirect=True)  # It signs no read.
async def test_a_refused_key_or_clock_is_named_as_the_cause(wire):
    await wire.fetch_state()
    for how, words in (("key", "key"), ("signature", "key"), ("clock", "clock")):
        wire.faults.fail("private", how)
        with pytest.raises(Unavailable, match=f"refused.*{words}"):
            await wire.fetch_state()
        wire.faults.clear()

    assert (await wire.fetch_state()).position == 0


@pytest.mark.parametrize(("allowed", "power"), [(2, 20_000), (20, 100_000)])
async def test_buying_power_goes_by_the_lower_of_the_two_leverages(perpetual, allowed, power):
    wire = perpetual
    async with connect_to(wire.sim, wire.exchange, allowed) as (venue, _):
        assert (await venue.fetch_state(wire.symbol, None)).buying_power == power


@pytest.mark.parametrize("perpetual", but(PERPETUAL_VENUES, "okx"), indirect=True)  # Always cross.
async def test_leverage_raised_while_running_bars_entries_but_not_exits(perpetual):
    await perpetual.enter()
    perpetual.account.isolated.update(dict.fromkeys(perpetual.account.terms, True))

    assert (await perpetual.fetch_state()).position == 10
    venue_state = await perpetual.venue.fetch_state(perpetual.symbol, None)
    assert "isolated margin at 10x" in venue_state.trouble


@pytest.mark.parametrize("wire", ["binanceusdm"], indirect=True)
@pytest.mark.parametrize("last", [None, Status.REJECTED, Status.UNKNOWN])
async def test_a_read_that_an_order_waits_for_does_not_queue_behind_one_that_hangs(wire, last):
    await wire.enter()
    wire.trade.fills += (await wire.fetch_state()).update.fills
    wire.faults.fail("allOrders", "hang", times=1)
    poll = asyncio.create_task(wire.fetch_state())
    await until(lambda: not wire.faults.pending[0].times)
    if last:
        wire.trade.target_size = Decimal(5)
        wire.trade.orders.append(replace(wire.order(OrderRole.EXIT, 5, 99), status=last))

    async with asyncio.timeout(5):
        urgent = await wire.fetch_state(for_exit=not last)

    assert (urgent.unread, poll.done()) == ({}, False)
    poll.cancel()
    wire.faults.clear()


@pytest.mark.parametrize("wire", ["binanceusdm"], indirect=True)
async def test_an_exit_does_not_wait_for_a_look_up_that_hangs(wire):
    await wire.enter()
    wire.trade.orders.append(replace(wire.order(OrderRole.EXIT, 10, 99), status=Status.UNKNOWN))
    wire.faults.fail("GET /fapi/v1/order", "hang")

    async with asyncio.timeout(5):
        venue_state = await wire.fetch_state(for_exit=True)

    assert (list(venue_state.unread), venue_state.position) == ([StatePart.LOOK_UPS], 10)
    wire.faults.clear()


@pytest.mark.parametrize("wire", ["binanceusdm"], indirect=True)
@pytest.mark.parametrize("unprotected_since", [None, 0])
async def test_reads_that_wait_together_share_one_that_begins_after_them(wire, unprotected_since):
    await wire.enter()
    wire.trade.unprotected_since = unprotected_since
    wire.faults.fail("positionRisk", lambda: None, times=10)
    counted = wire.faults.pending[0]

    first, *rest = await asyncio.gather(*(wire.fetch_state() for _ in range(5)))

    assert counted.times == 8
    assert all(each is rest[0] is not first for each in rest)
    assert await wire.fetch_state() is not rest[0]
    wire.faults.clear()
