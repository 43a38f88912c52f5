"""Decides when an order that the venue does not list is really not there."""

from tribunal.daemon.engine.position.attribution import owners_coins
from tribunal.daemon.engine.position.executions import ABSENT
from tribunal.domain.time import SECOND, Millis
from tribunal.domain.trading.order import (
    ExecutionReport,
    Order,
    OrderReport,
    OrderRole,
    StatePart,
    Status,
    VenueState,
)
from tribunal.domain.trading.trade import Trade

_SUSPECT_ENTRY_FACTOR = 20
"""An entry is awaited this many times as long when fills of no known order might be its own."""
_LONGEST_GAP = 30 * SECOND
"""No more than this counts between two reads, since the clock may have stepped."""


class MissingOrders:
    """Treats an order as rejected once the venue has failed to list it for long enough.

    That takes at least two reads, and the whole `order_visibility_timeout`.
    """

    def __init__(self, order_visibility_timeout: Millis) -> None:
        self._order_visibility_timeout = order_visibility_timeout
        self._missed: dict[str, tuple[Millis, Millis]] = {}
        """When each order was last missed, and for how long it has been."""

    def expire(
        self, trade: Trade, venue_state: VenueState, asked_at: Millis, now: Millis
    ) -> ExecutionReport:
        """Returns a rejection for each order that has now been missing for too long."""
        found = {report.id for report in venue_state.update.reports}
        missing = [
            order
            for order in trade.orders
            if order.status in (Status.UNKNOWN, Status.OPEN)
            and order.id not in found
            and not asked_at - bool(self._order_visibility_timeout) < order.sent_at <= now
        ]
        before = self._missed
        self._missed = {order.id: self._missed_again(order, asked_at) for order in missing}
        reports = tuple(
            OrderReport(order.id, Status.REJECTED, reason=ABSENT)
            for order in missing
            if self._timed_out(order, trade, venue_state)
            and (order.id in before or not self._order_visibility_timeout)
        )
        return ExecutionReport(trade.symbol, reports)

    def _missed_again(self, order: Order, asked_at: Millis) -> tuple[Millis, Millis]:
        start = order.sent_at if order.status is Status.UNKNOWN else asked_at
        last, so_far = self._missed.get(order.id, (start, 0))
        if 0 < last - asked_at <= _LONGEST_GAP:  # A later read has overtaken this one.
            return last, so_far
        return asked_at, so_far + min(max(asked_at - last, 0), _LONGEST_GAP)

    def _timed_out(self, order: Order, trade: Trade, venue_state: VenueState) -> bool:
        suspect = order.role is OrderRole.ENTRY and _has_unexplained_trading(trade, venue_state)
        return self._missed[order.id][1] >= self._order_visibility_timeout * (
            _SUSPECT_ENTRY_FACTOR if suspect else 1
        )


def _has_unexplained_trading(trade: Trade, venue_state: VenueState) -> bool:
    """Whether something may have traded that no known order of ours explains."""
    if trade.instrument.spot and StatePart.FILLS not in venue_state.unread:
        return bool(owners_coins(trade))
    return bool(owners_coins(trade)) or venue_state.position != trade.owners_share + trade.carried
