"""Tells from a trade's orders and size whether it has order work left."""

from decimal import Decimal

from tribunal.daemon.engine.position.sizes import exit_quantity, tradable
from tribunal.domain.money import ZERO
from tribunal.domain.trading.order import OrderRole, Status
from tribunal.domain.trading.trade import Trade

_RESTING = frozenset({OrderRole.STOP, OrderRole.TARGET})


def is_finished(trade: Trade, missing: Decimal = ZERO) -> bool:
    """Whether no order is working, and nothing is left that an order could close."""
    return not trade.has_working_order and not tradable(trade, missing)


def is_at_rest(trade: Trade) -> bool:
    """Whether no order is wanted, and at most one stop and one target are working, both open."""
    working = [order for order in trade.orders if order.working]
    return (
        trade.unprotected_since is None
        and (trade.target_size is None or not exit_quantity(trade, tradable(trade)))
        and all(order.status is Status.OPEN and order.cancel_sent_at is None for order in working)
        and len(_RESTING.intersection(order.role for order in working)) == len(working)
    )
