"""Decides when an order that failed, or got no answer, may be followed by another."""

from collections.abc import Iterable

from tribunal.daemon.engine.position.executions import ABSENT, ALTERED, DROPPED
from tribunal.domain.time import MINUTE, SECOND, Millis
from tribunal.domain.trading.order import Order, OrderRole, Status
from tribunal.domain.trading.trade import Trade

ATTEMPTS = 3

_FIRST_PAUSE = 900
"""Just under a tick, so that a third attempt is made within three seconds of the first."""
_LONGEST_WITHOUT_STOP = 8 * SECOND
_LONGEST = MINUTE - 3 * SECOND
"""With a tick, and the read that comes before an exit, it makes a minute."""
_UNANSWERED = (Status.SENT, Status.UNKNOWN)


def waited(since: Millis, now: Millis, pause: Millis) -> bool:
    """Whether a pause is over. It is if the clock has been set back, or it might last for days."""
    return not 0 <= now - since < pause


def unanswered(order: Order) -> bool:
    return order.status in _UNANSWERED


def recent_failures(trade: Trade, role: OrderRole) -> list[Order]:
    """Returns the failed orders of this role since the last that succeeded, newest first."""
    orders = [order for order in trade.orders if order.role is role]
    return orders and list(filter(_failed, _unsuccessful_run(orders)))


def lost_in_outage(order: Order, outage_at: Millis) -> bool:
    """Whether an order never arrived, and was sent before the venue last could not be read."""
    return order.reason == ABSENT and order.sent_at <= outage_at


def retry_due(earlier: Iterable[Order], now: Millis, outage_at: Millis, urgent: bool) -> bool:
    """Whether the next order of this kind may go. The pause doubles after the third attempt.

    Orders that were lost in an outage lengthen no pause, so none is left over when it ends. Nor do
    those whose answer a crash cut off.
    """
    run = [
        order
        for order in _unsuccessful_run(earlier)
        if not lost_in_outage(order, outage_at)
        and (order.reason or order.status is not Status.UNKNOWN)
    ]
    if not run:
        return True
    pause = _FIRST_PAUSE << max(len(run) - ATTEMPTS + 1, 0)
    return waited(run[0].sent_at, now, min(pause, _LONGEST_WITHOUT_STOP if urgent else _LONGEST))


def _unsuccessful_run(orders: Iterable[Order]) -> list[Order]:
    """Returns the orders since the last that succeeded, newest first."""
    run: list[Order] = []
    for order in orders:
        if unanswered(order) or _failed(order):
            run.append(order)
        else:
            run.clear()
    return run[::-1]


def _failed(order: Order) -> bool:
    unfilled_exit = order.role is OrderRole.EXIT and not order.working and not order.filled
    return unfilled_exit or order.status is Status.REJECTED or order.reason in (ALTERED, DROPPED)
