"""One symbol's position, when news of it comes late or out of order."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.daemon.engine import driver
from tests.support.records import NOON, SYMBOL, a_closed_trade, an_open_trade
from tribunal.daemon.engine.halts import Halts
from tribunal.daemon.engine.position.manager import PositionManager
from tribunal.daemon.engine.position.missing_orders import MissingOrders
from tribunal.daemon.engine.position.sizes import exit_quantity
from tribunal.daemon.engine.step_result import Cancel, Place, StepResult
from tribunal.domain.market.instrument import OrderSide, Side
from tribunal.domain.money import ZERO
from tribunal.domain.time import MINUTE, SECOND
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.order import (
    ExecutionReport,
    Fill,
    FundingPayment,
    OrderReport,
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
    assert manager.holdings.owner_is_trading

    answer(manager, ask(manager, NOON + MINUTE), 0)
    assert not manager.holdings.owner_is_trading


def test_a_repeated_fill_of_our_last_trade_is_not_the_owners():
    manager = a_manager()
    manager.last_trade = a_closed_trade()

    again = ExecutionReport(SYMBOL, (), tuple(manager.last_trade.fills))
    manager.on_update(again, False, NOON, StepResult())

    assert not manager.holdings.owner_is_trading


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


def resumed(*, spot=False, **changes):
    manager, trade = a_manager(), an_open_trade(**changes)
    trade.instrument = replace(trade.instrument, spot=spot)
    trade.orders[0].venue_id = trade.fills[0].venue_order_id
    manager.recover(trade)
    return manager, trade


def cancels_at(manager, now):
    manager.on_timer(now, out := StepResult())
    return driver.cancelled(out)


@pytest.mark.parametrize(("other", "cancelled"), [(Status.CANCELED, []), (Status.OPEN, ["tbd1s"])])
def test_of_two_spot_stops_one_goes_only_if_both_are_listed_for_a_while(other, cancelled):
    manager, _ = resumed(spot=True)
    now = NOON + MINUTE

    def hear(status):
        report = OrderReport("tbd1s2", status, quantity=Decimal(2), price=Decimal(96))
        manager.on_update(ExecutionReport(SYMBOL, (report,)), False, now, out := StepResult())
        assert Cancel not in map(type, out.requests)

    hear(Status.OPEN)
    hear(other)

    assert cancels_at(manager, now + 8 * SECOND) == cancelled


def test_a_restart_does_not_start_the_pauses_between_cancels_afresh():
    manager, trade = resumed()
    trade.fills.append(SALE)
    trade.orders[1].cancel_sent_at = NOON

    sent = [second for second in range(1, 15) if cancels_at(manager, NOON + second * SECOND)]

    assert sent == [4, 12]


def test_an_exit_sent_after_a_close_by_hand_is_not_booked_in_its_place():
    """The backup has the trade open, so its exit closed part of a later one."""
    manager, trade = resumed()
    later = replace(ADDED, time=NOON + MINUTE, quantity=Decimal(1))
    stray = replace(SALE, id="f7", venue_order_id="v7", time=NOON + 2 * MINUTE, quantity=Decimal(1))
    trade.orders[1] = replace(
        trade.orders[1], role=OrderRole.EXIT, status=Status.CANCELED, venue_id="v7"
    )

    answer(manager, ask(manager, NOON + 3 * MINUTE), 0, SALE, later, stray)

    assert trade.closed_at
    assert [(fill.id, fill.quantity) for fill in trade.fills] == [("f1", 2), ("f9", 2)]


@pytest.mark.parametrize("unread", [StatePart.PAST_ORDERS, StatePart.FILLS])
def test_spot_coins_that_had_no_stop_in_the_backup_and_were_sold_are_not_sold_again(unread):
    manager, trade = resumed(spot=True, owners_share=Decimal(5), target_size=ZERO)
    del trade.orders[1]
    fills = [replace(SALE, quantity=Decimal("1.5"))] * (unread is not StatePart.FILLS)

    for now in NOON + MINUTE, NOON + MINUTE + 8 * SECOND:
        answer(manager, ask(manager, now), "5.5", *fills, unread=[unread])

    sold = sum(order.quantity for order in trade.orders[1:])
    assert sold == Decimal("0.5") * len(fills)


@pytest.mark.parametrize(("position", "waited"), [(2, 0), (1, 2)])
def test_a_perpetual_of_another_size_is_read_again_for_two_seconds_if_fills_are_unread(
    position, waited
):
    """The store may lack our exit, and the position be the owner's."""
    manager, trade = resumed(target_size=ZERO)
    del trade.orders[1]

    for second in range(3):
        query = ask(manager, NOON + second * SECOND)
        if Place in map(type, answer(manager, query, position, unread=[StatePart.FILLS]).requests):
            break

    assert (second, trade.orders[-1].role) == (waited, OrderRole.EXIT)


def roles_sent(out):
    return [order.role for order in driver.placed(out)]


def roles_sent_at(manager, now):
    manager.on_timer(now, out := StepResult())
    return roles_sent(out)


@pytest.mark.parametrize(("shared", "waited"), [(False, 2), (True, 30)])
def test_a_restart_waits_longer_for_its_first_read_beside_the_owners_perpetual(shared, waited):
    """The store may lack our exit, and what is left be the owner's."""
    manager, trade = resumed(target_size=ZERO, foreign_fills=[ADDED] * shared)
    del trade.orders[1]

    assert next(s for s in range(60) if roles_sent_at(manager, NOON + s * SECOND)) == waited


def test_stops_that_crashes_cut_off_do_not_delay_the_next():
    manager, trade = a_manager(), an_open_trade()
    entry, stop = trade.orders
    entry.venue_id = trade.fills[0].venue_order_id
    cut_off = [replace(stop, id=f"tbd1s{n}", status=Status.SENT) for n in range(3)]
    trade.orders = [entry, *cut_off, replace(stop, status=Status.REJECTED, sent_at=NOON)]
    manager.recover(trade)

    assert roles_sent(answer(manager, ask(manager, NOON + SECOND), 2)) == [OrderRole.STOP]


def test_an_adopted_perpetual_whose_stop_went_during_the_search_gets_another_at_once():
    manager, trade = a_manager(), an_open_trade()
    trade.orders[0].venue_id = trade.fills[0].venue_order_id
    news = ExecutionReport(SYMBOL, (OrderReport(trade.orders[1].id, Status.CANCELED),))

    manager.adopt(trade, news, NOON + MINUTE, out := StepResult())

    assert roles_sent(out) == [OrderRole.STOP]


@pytest.mark.parametrize(("wanted", "for_exit"), [(None, [False]), (ZERO, [True, False])])
def test_the_first_read_after_a_restart_is_hurried_if_a_close_is_wanted(wanted, for_exit):
    manager, _ = resumed(target_size=wanted)

    manager.request_state(NOON, out := StepResult())

    assert [query.for_exit for query in out.requests] == for_exit


@pytest.mark.parametrize(("position", "sent"), [(7, [OrderRole.STOP]), (5, [])])
def test_a_restart_that_finds_spot_coins_gone_waits_for_their_sale_to_be_listed(position, sent):
    manager, trade = resumed(spot=True, owners_share=Decimal(5))
    del trade.orders[1]

    assert roles_sent(answer(manager, ask(manager, NOON + MINUTE), position))[:1] == sent

    later = answer(
        manager, ask(manager, NOON + MINUTE + 8 * SECOND), position, *[SALE] * (not sent)
    )
    assert (roles_sent(later), trade.size) == ([], position - 5)


def test_a_sale_by_hand_is_booked_whole_though_the_lot_has_grown_since():
    manager, trade = resumed(spot=True)
    trade.instrument = replace(trade.instrument, lot=Decimal("1.5"))
    del trade.orders[1]

    answer(manager, ask(manager, NOON + MINUTE), 500, replace(SALE, quantity=Decimal("1.99")))

    assert trade.size == Decimal("0.01")


def test_a_store_that_fails_after_a_restart_holds_no_stop_once_our_exit_has_replaced_the_old():
    def hear(*reports):
        manager.on_update(ExecutionReport(SYMBOL, reports), False, NOON, StepResult())

    manager, trade = resumed(spot=True)
    manager.adjust(Adjustment("partial", Decimal(1)), NOON, StepResult())
    _, stop, sale = trade.orders
    hear(
        OrderReport(stop.id, Status.CANCELED), OrderReport(sale.id, Status.FILLED, Decimal(1), "v2")
    )
    hear(*(OrderReport(order.id, Status.REJECTED) for order in trade.orders[3:]))

    manager.on_store_failure(NOON)

    assert roles_sent_at(manager, NOON + SECOND) == [OrderRole.STOP]


def test_a_first_read_that_fails_does_not_end_the_wait_beside_the_owner():
    manager, trade = resumed(target_size=ZERO, foreign_fills=[ADDED])
    del trade.orders[1]

    manager.on_venue_state(ask(manager, NOON), None, NOON + 100, out := StepResult())

    assert roles_sent(out) == []


def test_an_answer_that_was_overtaken_does_not_count_an_orders_absence_twice():
    missing, trade = MissingOrders(25 * SECOND), an_open_trade()
    trade.orders[1] = replace(trade.orders[1], status=Status.UNKNOWN, sent_at=NOON)
    state = VenueState(ExecutionReport(SYMBOL), Decimal(2), 0, Decimal(10_000))

    given_up = [
        bool(missing.expire(trade, state, NOON + asked * SECOND, NOON + now * SECOND).reports)
        for asked, now in ((8, 8), (1, 10), (18, 18), (25, 25))
    ]

    assert given_up == [False, False, False, True]


def test_a_sale_that_only_the_fills_showed_counts_once_when_the_position_confirms_it():
    manager, trade = resumed()
    half = ExecutionReport(SYMBOL, (), (replace(SALE, quantity=Decimal(1)),))
    for position, part in (None, StatePart.HOLDINGS), (Decimal(1), StatePart.FILLS):
        state = VenueState(half, position, 0, ZERO, unread={part: "It hangs."})
        manager.on_venue_state(ask(manager, NOON + MINUTE), state, NOON + MINUTE, StepResult())
        trade.orders[-1].status = Status.OPEN

    assert (trade.size, trade.orders[-1].quantity, trade.orders[-1].cancel_sent_at) == (1, 1, None)


def test_a_cancel_that_was_lost_is_repeated_as_soon_as_the_exit_has_filled():
    manager, trade = resumed(target_size=ZERO, foreign_fills=[ADDED])
    stop, now = trade.orders[1], NOON + 2 * SECOND
    stop.cancel_sent_at = NOON
    assert roles_sent(answer(manager, ask(manager, now), 5)) == [OrderRole.EXIT]
    filled = OrderReport(trade.orders[-1].id, Status.FILLED, Decimal(2), "v2")

    manager.on_update(ExecutionReport(SYMBOL, (filled,)), False, now, out := StepResult())

    assert Cancel(stop) in out.requests
    assert cancels_at(manager, now + SECOND) == []
