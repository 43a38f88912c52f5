"""Decides when an order that the venue does not list is really not there."""

from daemon.engine.position.ledger import ABSENT
from domain.time import Millis
from domain.trading.order import Order, OrderReport, Purpose, Status, Update
from domain.trading.trade import Trade

_SUSPICION = 20
"""An entry is awaited this many times as long when fills of no known order might be its own."""


class Absences:
    """One "not found" proves nothing: it takes two, and the venue's whole patience."""

    def __init__(self, patience: Millis) -> None:
        self._patience = patience
        self._first_missed: dict[str, Millis] = {}

    def given_up(self, trade: Trade, listed: Update, asked_at: Millis, moved: bool) -> Update:
        """Rejections for orders missing for good. `moved`: something traded that may be ours."""
        found = {report.id for report in listed.reports}
        missing = [
            order
            for order in trade.orders
            if order.status in (Status.UNKNOWN, Status.OPEN)
            and order.id not in found
            and order.sent_at <= asked_at - bool(self._patience)
        ]
        self._first_missed = {o.id: self._first_missed.get(o.id, asked_at) for o in missing}
        gone = [order for order in missing if self._outwaited(order, asked_at, moved)]
        reports = tuple(OrderReport(order.id, Status.REJECTED, reason=ABSENT) for order in gone)
        return Update(trade.symbol, reports)

    def _outwaited(self, order: Order, asked_at: Millis, moved: bool) -> bool:
        first_missed = self._first_missed[order.id]
        if self._patience and asked_at == first_missed:
            return False
        since = order.sent_at if order.status is Status.UNKNOWN else first_missed
        suspect = moved and order.purpose is Purpose.ENTRY
        return asked_at - since >= self._patience * (_SUSPICION if suspect else 1)
