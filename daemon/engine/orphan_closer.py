"""Closes an orphan on `flatten`: a lost trade whose order history cannot be read.

Its entry is unknown, so it stays off the books until adoption can read that history.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from tribunal.daemon.engine.adoption import Adoption
from tribunal.daemon.engine.events import SearchCompleted
from tribunal.daemon.engine.position.attribution import closed_coins
from tribunal.daemon.engine.position.executions import apply_report
from tribunal.daemon.engine.position.executor import Executor
from tribunal.daemon.engine.position.sizes import tradable
from tribunal.daemon.engine.rebuild import rebuild, reports_by_trade
from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.analysis.style import Style
from tribunal.domain.market.instrument import OrderSide
from tribunal.domain.money import ZERO
from tribunal.domain.records import Document
from tribunal.domain.time import Millis
from tribunal.domain.trading.order import (
    ExecutionReport,
    Fill,
    OrderReport,
    OrderRole,
    Status,
    client_id,
    role_of,
)
from tribunal.domain.trading.order_history import OrderHistory
from tribunal.domain.trading.trade import Trade

UNTRACED = "untraced/"
"""How the keys begin under which an orphan's orders are journalled."""


class _Orphan:
    """Tracks one orphan. It is `done` once the venue shows neither its coins nor its orders."""

    def __init__(self, trade: Trade) -> None:
        self.trade = trade
        self.missing = ZERO
        self.done = False
        self.cancels: Counter[str] = Counter()


class OrphanCloser:
    """Closes lost trades whose history cannot be read, taking their size from the resting stop.

    It sees each search result first, and then passes it on to `Adoption`.
    """

    def __init__(self, adoption: Adoption, style: Style, random_hex: Callable[[], str]) -> None:
        self._adoption, self._style, self._random_hex = adoption, style, random_hex
        self._closing: dict[str, _Orphan] = {}

    @property
    def settled(self) -> bool:
        return all(closing.done for closing in self._closing.values())

    def has_closed(self, symbol: str) -> bool:
        return symbol in self._closing and self._closing[symbol].done

    def on_search_completed(self, event: SearchCompleted, out: StepResult) -> None:
        order_history, now = event.found, event.now
        if isinstance(order_history, OrderHistory):
            symbol = order_history.instrument.symbol
            if not order_history.complete:
                self._on_partial_history(order_history, now, out)
            elif closing := self._closing.get(symbol):
                # Adoption could send a second exit, if this history is older than our last order.
                asked_at = event.request.asked_at
                if any(
                    order.status is Status.SENT or asked_at < order.sent_at <= now
                    for order in closing.trade.orders
                ):
                    event = SearchCompleted(now, event.request, None)
                else:
                    del self._closing[symbol]
        self._adoption.on_search_completed(event, out)

    def on_update(self, update: ExecutionReport, now: Millis, out: StepResult) -> None:
        """Applies a reply or a streamed report to the orphan on its symbol."""
        closing = self._closing.get(update.symbol)
        if closing and not _removed_by_another(closing.trade, update):
            closing.trade.instrument = update.instrument or closing.trade.instrument
            apply_report(closing.trade, ExecutionReport(update.symbol, update.reports), now, out)
            self._advance(closing, now, out)

    def on_timer(self, now: Millis, out: StepResult) -> None:
        for closing in self._closing.values():
            self._advance(closing, now, out)

    def _on_partial_history(
        self, order_history: OrderHistory, now: Millis, out: StepResult
    ) -> None:
        adoption, symbol = self._adoption, order_history.instrument.symbol
        lost = {
            key: r
            for key, r in reports_by_trade(order_history).items()
            if key not in adoption.known
        }
        wanted = adoption.flattening and not adoption.second_daemon.noticed and len(lost) == 1
        if wanted and symbol not in self._closing:
            ((trade_id, reports),) = lost.items()
            if trade := self._trade_from_stop(trade_id, reports, order_history, now):
                self._closing[symbol] = _Orphan(trade)
        if closing := self._closing.get(symbol):
            trade = closing.trade
            apply_report(trade, order_history.update, now, out)
            if not trade.instrument.spot:
                closing.missing = closed_coins(trade, order_history.position)
            closing.done = not lost and not tradable(trade, closing.missing)
            self._advance(closing, now, out)

    def _trade_from_stop(
        self,
        trade_id: str,
        reports: Sequence[OrderReport],
        order_history: OrderHistory,
        now: Millis,
    ) -> Trade | None:
        """Builds a trade from the resting stop, or None if that does not show what is ours."""
        terms = order_history.instrument
        stop = next((r for r in reports if role_of(r.id, trade_id) is OrderRole.STOP), None)
        if stop is None or not stop.quantity or not stop.price:
            return None
        if not terms.spot and stop.quantity != abs(order_history.position):
            return None
        side = OrderSide.SELL if order_history.position < 0 else OrderSide.BUY
        entry_id = client_id(trade_id, OrderRole.ENTRY, self._random_hex())
        entry = OrderReport(entry_id, Status.FILLED, stop.quantity, entry_id)
        fill = Fill(entry_id, entry_id, now, side, stop.quantity, stop.price, ZERO)
        assumed = OrderHistory(
            terms, ExecutionReport(terms.symbol, (entry, *reports), (fill,)), order_history.position
        )
        (trade,) = rebuild(assumed, self._style, ZERO, now)
        trade.target_size = ZERO
        return trade

    def _advance(self, closing: _Orphan, now: Millis, out: StepResult) -> None:
        if not closing.done:
            trade, sent = closing.trade, len(out.requests)
            executor = Executor(trade, now, self._random_hex, closing.cancels, out)
            executor.converge(tradable(trade, closing.missing), read_failed=True)
            if len(out.requests) > sent:
                out.records.append(Document(f"{UNTRACED}{trade.id}", trade))


def _removed_by_another(trade: Trade, update: ExecutionReport) -> bool:
    """Returns whether someone else cancelled the spot stop, perhaps to sell its coins."""
    exits = {order.id for order in trade.orders if order.role is OrderRole.EXIT}
    return trade.instrument.spot and all(
        report.status is Status.CANCELED and report.id not in exits for report in update.reports
    )
