"""A token swap on live spot is no profit or loss. A crash of the same size is a loss."""

from decimal import Decimal

import pytest

from tests.support.live import MARKET

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("daemon", ["binance"], indirect=True)]


def swap(daemon, fold):
    """The venue cancels every order, converts the balance, and opens at the new price."""
    daemon.account.cancel(daemon.account.stops()[0])
    daemon.account.balances["ETH"] /= Decimal(fold)
    daemon.move(100 * float(fold))


def assert_closed_at_the_old_price(daemon):
    trade = daemon.closed_trade
    assert (trade.exit_reason, round(trade.exit_price), trade.size) == ("price_break", 100, 0)
    assert -0.5 < daemon.books.net_pnl < 0


@pytest.mark.parametrize(("fold", "restart"), [("0.1", True), ("0.001", False)])
async def test_a_split_is_no_loss(daemon, fold, restart):
    await daemon.enter()
    swap(daemon, fold)
    if restart:
        await daemon.kill()
        await daemon.start()

    await daemon.poll()
    await daemon.wait(60, 30)

    assert_closed_at_the_old_price(daemon)
    assert not daemon.books.halts


@pytest.mark.parametrize("sold_by_hand", [False, True])
async def test_a_merger_of_coins_is_no_profit(daemon, sold_by_hand):
    await daemon.enter()
    swap(daemon, "10")
    await daemon.poll()
    if sold_by_hand:
        daemon.account.owner_order(MARKET, "sell", Decimal("0.2336"))
    await daemon.poll()
    await daemon.wait(180, 60)
    await daemon.poll()

    await daemon.submit_command("resume")
    await daemon.wait(600, 60)

    assert_closed_at_the_old_price(daemon)


@pytest.mark.parametrize("stop_rests", [False, True])
async def test_a_crash_is_booked_whole_though_the_owner_holds_more_coins(daemon, stop_rests):
    daemon.account.balances["ETH"] = Decimal(50)
    await daemon.start()
    await daemon.next_cycle()
    if not stop_rests:
        daemon.account.cancel(daemon.account.stops()[0])
    daemon.move(10)

    await daemon.poll()
    await daemon.wait(60, 30)

    assert daemon.closed_trade.exit_price == 10
    assert daemon.books.net_pnl < -200


async def test_a_position_that_a_slide_leaves_too_small_to_sell_is_valued_at_the_market(daemon):
    await daemon.enter()
    daemon.account.cancel(daemon.account.stops()[0])
    daemon.faults.fail("place", "outage")
    for price in (30, 8, 2):
        daemon.move(price)
        await daemon.poll()

    await daemon.wait(300, 30)

    assert daemon.closed_trade.dust_price < 3
    assert daemon.books.net_pnl < -200
