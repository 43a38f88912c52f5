from decimal import Decimal

import pytest

from tests.support.live import MARKET, VENUES, but, wired
from tribunal.domain.market.instrument import OrderSide
from tribunal.domain.time import HOUR
from tribunal.domain.trading.order import OrderRole, Status


def change(wire, **terms):
    wire.account.terms[MARKET] = wire.account.terms[MARKET]._replace(**terms)


@pytest.mark.parametrize("exchange", but(VENUES, "hyperliquid"))  # It lists no tick.
async def test_terms_are_read_again_when_old_or_expired_and_stand_when_that_fails(exchange):
    async with wired(exchange) as wire:
        terms = wire.venue._adapter.terms
        change(wire, tick=Decimal("0.5"))
        assert (await terms.current(wire.symbol)).tick == Decimal("0.01")
        terms.expire(wire.symbol)
        assert (await terms.current(wire.symbol)).tick == Decimal("0.5")

        change(wire, lot=Decimal(2))
        wire.clock.now += HOUR
        assert (await terms.current(wire.symbol)).lot == 2

        wire.faults.fail("any", "outage")
        terms.expire(wire.symbol)
        assert (await terms.current(wire.symbol)).lot == 2


async def test_the_band_says_which_spot_stops_the_venue_takes():
    async with wired("binance") as wire:
        change(wire, band=(Decimal("0.8"), Decimal(2)))
        wire.clock.now += HOUR
        instrument = await wire.venue._adapter.terms.current(wire.symbol)
        await wire.enter()
        for price, inside in (("79.99", False), ("80", True)):
            assert instrument.in_band(OrderSide.SELL, Decimal(price), Decimal(100)) is inside
            _, report = await wire.place(OrderRole.STOP, 9, price)
            assert report.status is (Status.OPEN if inside else Status.REJECTED)


async def test_terms_are_read_again_after_an_order_whose_refusal_may_have_been_lost(spot):
    await spot.enter()
    change(spot, lot=Decimal(2))
    spot.sim.faults.fail("place", "unknown", times=1)

    _, report = await spot.place(OrderRole.STOP, 9, 95)

    assert report.status is Status.UNKNOWN
    assert (await spot.venue.fetch_state(spot.symbol, None)).instrument.lot == 2
