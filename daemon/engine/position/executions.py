"""Applies execution reports to a trade. Reports may repeat, lag and arrive in any order."""

from collections.abc import Mapping
from decimal import Decimal

from msgspec.structs import replace

from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.money import ZERO
from tribunal.domain.time import SECOND, Millis
from tribunal.domain.trading.order import (
    FINAL,
    ExecutionReport,
    Fill,
    Order,
    OrderReport,
    OrderRole,
    Status,
    client_id_prefix,
    role_of,
)
from tribunal.domain.trading.trade import Trade

ABSENT = "the venue does not know it"
ALTERED = "the venue holds it with another size or price"
DROPPED = "the venue cancelled it as soon as it was placed"

_DROPPED_WITHIN = 5 * SECOND
_RESTING = (OrderRole.STOP, OrderRole.TARGET)
_FAILURES = (Status.REJECTED, Status.UNKNOWN)
_ANSWERS = frozenset({Status.OPEN, Status.FILLED, Status.CANCELED, Status.REJECTED})
_NEXT_STATUSES: Mapping[Status, frozenset[Status]] = {
    Status.SENT: _ANSWERS | {Status.UNKNOWN},
    Status.UNKNOWN: _ANSWERS,
    Status.OPEN: _ANSWERS,  # A stop can be rejected when it triggers.
    Status.CANCELED: frozenset({Status.FILLED}),  # A fill report can trail the cancel.
    Status.FILLED: frozenset(),
    Status.REJECTED: frozenset(),
}


def working_orders(trade: Trade, role: OrderRole) -> list[Order]:
    return [order for order in trade.orders if order.role is role and order.status not in FINAL]


def booked_quantity(trade: Trade, order: Order) -> Decimal:
    """Returns how much of an order is covered by the fills on the books."""
    booked = ZERO
    for fill in trade.fills:
        if fill.venue_order_id == order.venue_id:
            booked += fill.quantity
    return booked


def unbooked(trade: Trade, order: Order) -> Decimal:
    """Returns how much of an order is reported as filled, with no fill on the books yet."""
    return order.filled - booked_quantity(trade, order) if order.filled else ZERO


def held_size(trade: Trade) -> Decimal:
    """Returns the coins held, counting executions that were reported ahead of their fills.

    Protection cannot wait for those fills. On spot their fee is presumed to be taken in coin.
    """
    size = trade.size
    for order in trade.orders:
        if order.filled and (missing := unbooked(trade, order)):
            if order.role is not OrderRole.ENTRY:
                size -= missing
            elif trade.instrument.spot:
                size += missing * (1 - trade.instrument.taker_fee)
            else:
                size += missing
    return size


def apply_report(trade: Trade, update: ExecutionReport, now: Millis, out: StepResult) -> bool:
    """Updates the trade's orders, fills and funding. Returns whether anything changed."""
    changed, prefix = False, client_id_prefix(trade.id)
    for report in update.reports:
        if report.id.startswith(prefix):
            changed |= _apply_order_report(trade, report, now, out)
    if update.fills:
        known = {fill.id for fill in (*trade.fills, *trade.foreign_fills)}
        fresh = {fill.id: fill for fill in update.fills if fill.id not in known}
        trade.foreign_fills.extend(fresh.values())
        changed |= bool(fresh)
    if changed and trade.foreign_fills:
        _book_own_fills(trade, out)
    for payment in update.payments:
        if payment.time > trade.opened_at and all(payment.id != p.id for p in trade.payments):
            trade.payments.append(payment)
            changed = True
    return changed


def late_orders(trade: Trade, update: ExecutionReport, now: Millis) -> list[Order]:
    """Returns a closed trade's open orders that an earlier run sent and the journal lacks."""
    known = {order.id for order in trade.orders}
    return [
        _unjournalled_order(trade, report, now)
        for report in update.reports
        if report.status is Status.OPEN and report.id not in known
    ]


def add_part(fills: list[Fill], part: Fill) -> None:
    """Adds a fill, or merges it with another part of the same fill that is already listed."""
    for index, fill in enumerate(fills):
        if fill.id == part.id:
            quantity, fee = fill.quantity + part.quantity, fill.fee + part.fee
            paid = fill.fee_paid + part.fee_paid
            fills[index] = replace(fill, quantity=quantity, fee=fee, fee_paid=paid)
            return
    fills.append(part)


def _book_own_fills(trade: Trade, out: StepResult) -> None:
    """Books the foreign fills that now match the venue id of one of our orders."""
    orders = {order.venue_id: order for order in trade.orders if order.venue_id}
    own = [fill for fill in trade.foreign_fills if fill.venue_order_id in orders]
    trade.foreign_fills = [f for f in trade.foreign_fills if f.venue_order_id not in orders]
    for fill in own:
        order = orders[fill.venue_order_id]
        add_part(trade.fills, fill)
        order.filled = max(order.filled, booked_quantity(trade, order))
        if order.filled >= order.quantity:
            order.status = Status.FILLED
        out.notify(
            "order.filled",
            "info",
            decision=trade.id,
            symbol=order.symbol,
            order=order.id,
            purpose=order.role,
            quantity=fill.quantity,
            price=fill.price,
            fee=fill.fee,
        )


def _apply_order_report(trade: Trade, report: OrderReport, now: Millis, out: StepResult) -> bool:
    for order in trade.orders:
        if order.id == report.id:
            journalled = True
            break
    else:
        order, journalled = _unjournalled_order(trade, report, now), False
        trade.orders.append(order)
    before = (order.status, order.filled, order.venue_id, order.quantity, order.price)
    if order.reason == ABSENT and report.status not in _FAILURES:
        order.status, order.reason = Status.UNKNOWN, ""
    if report.status is not order.status and report.status in _NEXT_STATUSES[order.status]:
        order.status = report.status
        if report.status in _FAILURES:
            order.reason = report.reason
            _notify_failure(trade, order, out)
        elif journalled and _dropped(trade, order, now):
            order.reason = DROPPED
        elif order.reason != ALTERED:
            order.reason = ""
    order.filled = max(order.filled, report.filled)
    order.venue_id = report.venue_id or order.venue_id
    if order.replaces and report.status not in _FAILURES:
        _cancel_replaced(trade, order)
    if order.role in _RESTING and report.status is Status.OPEN:
        _take_venue_terms(trade, order, report)
    return before != (order.status, order.filled, order.venue_id, order.quantity, order.price)


def _cancel_replaced(trade: Trade, replacement: Order) -> None:
    """Marks a replaced spot stop and its target as cancelled, as the venue has done."""
    for order in trade.orders[: trade.orders.index(replacement)]:
        replaced = order.id == replacement.replaces or order.role is OrderRole.TARGET
        if replaced and order.status is Status.OPEN:
            order.status = Status.CANCELED


def _dropped(trade: Trade, order: Order, now: Millis) -> bool:
    """Whether the venue cancelled a stop or target just after accepting it.

    Bybit acknowledges first and validates later, so this counts as a failed attempt.
    """
    return (
        order.status is Status.CANCELED
        and order.cancel_sent_at is None
        and order.role in _RESTING
        and 0 <= now - order.sent_at < _DROPPED_WITHIN
        and not any(later.replaces for later in trade.orders[trade.orders.index(order) + 1 :])
    )


def _unjournalled_order(trade: Trade, report: OrderReport, now: Millis) -> Order:
    """Builds an order of ours that the journal lacks, as after a crash with a full disk."""
    role = role_of(report.id, trade.id)
    return Order(
        report.id,
        trade.symbol,
        role,
        trade.side.entry_side if role is OrderRole.ENTRY else trade.side.exit_side,
        report.quantity or report.filled,
        report.price or trade.mark,
        now,
        Status.UNKNOWN,
    )


def _take_venue_terms(trade: Trade, order: Order, report: OrderReport) -> None:
    """Takes an open order's size and price from the venue. A tighter stop than ours is kept."""
    if order.status is not Status.OPEN:
        return
    terms = (report.quantity or order.quantity, report.price or order.price)
    if terms != (order.quantity, order.price):
        order.quantity, order.price = terms
        order.reason = ALTERED
    if order.role is OrderRole.STOP and report.price:
        trade.tighten(None, order.price)


def _notify_failure(trade: Trade, order: Order, out: StepResult) -> None:
    out.notify(
        "order.rejected" if order.status is Status.REJECTED else "order.unknown",
        "warning",
        decision=trade.id,
        symbol=order.symbol,
        order=order.id,
        purpose=order.role,
        reason=order.reason,
    )
