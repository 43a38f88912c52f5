from decimal import Decimal

from msgspec.structs import replace

from tests.daemon.engine.test_manager import a_manager, cancels_at
from tests.support.gate import PERPETUAL
from tests.support.records import NOON, SYMBOL
from tribunal.daemon.engine.rebuild import rebuild
from tribunal.domain.analysis.style import STYLES
from tribunal.domain.market.instrument import OrderSide
from tribunal.domain.money import ZERO
from tribunal.domain.time import HOUR
from tribunal.domain.trading.order import (
    LIST_LAG,
    ExecutionReport,
    Fill,
    OrderReport,
    OrderRole,
    Status,
    client_id,
)
from tribunal.domain.trading.order_history import OrderHistory


def fill(name, hours, side, coins):
    return Fill(name, name, NOON + hours * HOUR, side, Decimal(coins), Decimal(100), ZERO)


def test_a_spot_sale_by_hand_closes_the_latest_trade_and_no_earlier_one_too():
    entries = (fill("a", 0, OrderSide.BUY, 1), fill("b", 1, OrderSide.BUY, 20))
    reports = tuple(
        OrderReport(
            client_id(f.id * 12, OrderRole.ENTRY, "0" * 12), Status.FILLED, f.quantity, f.id
        )
        for f in entries
    )
    update = ExecutionReport(SYMBOL, reports, (*entries, fill("c", 2, OrderSide.SELL, 20)))
    history = OrderHistory(replace(PERPETUAL, spot=True), update, position=ZERO)

    earlier, latest = rebuild(history, STYLES["day"], Decimal(50), NOON + 3 * HOUR)

    assert [each.id for each in earlier.fills] == ["a"]
    assert [each.id for each in latest.fills] == ["b", "c"]


def test_an_adopted_trade_waits_before_it_cancels_one_of_two_listed_spot_stops():
    def report(role, tail, status, **more):
        return OrderReport(client_id("a" * 12, role, tail * 12), status, **more)

    two = Decimal(2)
    reports = (
        report(OrderRole.ENTRY, "0", Status.FILLED, filled=two, venue_id="a"),
        report(OrderRole.STOP, "2", Status.OPEN, quantity=two, price=Decimal(97)),
        report(OrderRole.STOP, "1", Status.OPEN, quantity=two, price=Decimal(96)),
    )
    update = ExecutionReport(SYMBOL, reports, (fill("a", 0, OrderSide.BUY, 2),))
    history = OrderHistory(replace(PERPETUAL, spot=True), update, position=two)
    [trade] = rebuild(history, STYLES["day"], Decimal(50), NOON + HOUR)
    (manager := a_manager()).recover(trade)

    assert [len(cancels_at(manager, NOON + HOUR + wait)) for wait in (0, LIST_LAG)] == [0, 1]
