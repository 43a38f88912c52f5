"""One symbol's position, when news of it comes late or out of order."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.support.records import NOON, SYMBOL, a_closed_trade, an_open_trade
from tribunal.daemon.engine.halts import Halts
from tribunal.daemon.engine.position.manager import PositionManager
from tribunal.daemon.engine.position.sizes import exit_quantity
from tribunal.daemon.engine.step_result import Place, StepResult
from tribunal.domain.market.instrument import OrderSide, Side
from tribunal.domain.money import ZERO
from tribunal.domain.time import MINUTE, SECOND
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.order import (
    ExecutionReport,
    Fill,
    FundingPayment,
    OrderRole,
    StatePart,
    Status,
    VenueState,
)
from tribunal.domain.trading.trade import Adjustment
from tribunal.risk.settings import RiskSettings

SALE = Fill("f9", "v9", NOON + SECOND, OrderSide.SELL, Decimal(2), Decimal(101), ZERO)
ADDED = Fill("f8", "v8", NOON + 1, OrderSide.BUY, Decimal(3), Decimal(100), ZERO)


def a_manager():
    account = Account(Decimal(10_000))
    return PositionManager(SYMBOL, account, Halts(account, RiskSettings()), SECOND, lambda: "0")


def ask(manager, now):
    manager.request_state(now, out := StepResult())
    return out.requests[0]


def answer(manager, query, position, *fills, unread=()):
    state = VenueState(ExecutionReport(SYMBOL, (), fills), Decimal(position), 0, Decimal(10_000))
    state = replace(state, unread=dict.fromkeys(unread, "It hangs."))
    manager.on_venue_state(query, state, query.asked_at, out := StepResult())
    return out


def test_a_streamed_fill_while_flat_is_the_owners_until_a_later_read_finds_no_position():
    manager = a_manager()
    earlier = ask(manager, NOON)

    manager.on_update(ExecutionReport(SYMBOL, (), (SALE,)), False, SALE.time, StepResult())
    answer(manager, earlier, 0)
    assert manager.owner_is_trading

    answer(manager, ask(manager, NOON + MINUTE), 0)
    assert not manager.owner_is_trading


def test_a_repeated_fill_of_our_last_trade_is_not_the_owners():
    manager = a_manager()
    manager.last_trade = a_closed_trade()

    again = ExecutionReport(SYMBOL, (), tuple(manager.last_trade.fills))
    manager.on_update(again, False, NOON, StepResult())

    assert not manager.owner_is_trading


def test_an_outdated_read_that_gives_up_a_spot_exit_does_not_sell_the_coins_again():
    """The backup has an exit that never arrived, and lacks the later one that sold the coins."""
    manager, trade = a_manager(), an_open_trade(target_size=ZERO)
    trade.instrument = replace(trade.instrument, spot=True)
    trade.orders[0].venue_id = trade.fills[0].venue_order_id
    trade.orders[1] = replace(trade.orders[1], role=OrderRole.EXIT, status=Status.SENT)
    manager.recover(trade)
    answer(manager, ask(manager, NOON + MINUTE), 500)
    outdated = replace(ask(manager, NOON + 2 * MINUTE), revision=-1)

    out = answer(manager, outdated, 500, SALE)

    assert trade.orders[1].status is Status.REJECTED
    assert Place not in map(type, out.requests)
    assert trade.size == 0


@pytest.mark.parametrize(("kept", "shared", "sold"), [(1, False, 1), (1, True, 0), (0, True, 2)])
def test_a_perpetual_shared_with_the_owner_is_left_whole_or_closed_whole(kept, shared, sold):
    trade = an_open_trade(target_size=Decimal(kept), foreign_fills=[ADDED] * shared)

    assert exit_quantity(trade, Decimal(2)) == sold


def test_a_shared_perpetual_is_booked_only_once_past_orders_can_tell_whose_each_sale_was():
    manager, trade = a_manager(), an_open_trade()
    trade.orders = [replace(trade.orders[0], venue_id=trade.fills[0].venue_order_id)]
    theirs = replace(ADDED, id="f7", venue_order_id="v7", time=NOON + MINUTE, side=OrderSide.SELL)
    manager.recover(trade)
    fills, now = (ADDED, SALE, theirs), NOON + 2 * MINUTE

    out = answer(manager, ask(manager, now), 0, *fills, unread=[StatePart.PAST_ORDERS])
    assert (trade.closed_at, manager.flat) == (None, True)
    assert Place not in map(type, out.requests)

    answer(manager, ask(manager, now), 0, *fills)
    assert trade.closed_at


def test_a_spot_exit_waits_for_no_answer_about_the_target_once_its_stop_rests():
    manager, trade = a_manager(), an_open_trade()
    trade.instrument = replace(trade.instrument, spot=True)
    entry, stop = trade.orders
    entry.venue_id = trade.fills[0].venue_order_id
    trade.orders.append(replace(stop, id="tbd1t", role=OrderRole.TARGET, status=Status.SENT))
    manager.trade = trade

    manager.adjust(Adjustment("owner", ZERO), NOON, out := StepResult())

    [[sale]] = [request.orders for request in out.requests]
    assert (sale.role, sale.replaces) == (OrderRole.EXIT, stop.id)


def test_an_entry_that_never_filled_keeps_no_funding_of_a_later_position():
    manager, paid = a_manager(), FundingPayment("p1", NOON + MINUTE, Decimal(1))
    trade = an_open_trade(orders=[], fills=[], payments=[paid])
    manager.recover(trade)

    manager.write_off(NOON + 2 * MINUTE, StepResult())

    assert (trade.exit_reason, trade.funding) == ("unfilled", 0)


def test_a_closed_short_has_a_size_of_zero_with_no_sign():
    trade = a_closed_trade()
    trade.plan = replace(trade.plan, side=Side.SHORT)

    assert str(trade.size) == "0"
