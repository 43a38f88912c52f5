"""Puts lost trades on the books: it resumes one that is open, and books those that are closed."""

from collections.abc import Container, Iterable

from tribunal.daemon.engine.position.attribution import exit_reason
from tribunal.daemon.engine.position.executions import unbooked
from tribunal.daemon.engine.position.manager import PositionManager
from tribunal.daemon.engine.position.sizes import tradable
from tribunal.daemon.engine.step_result import Cancel, StepResult
from tribunal.domain.money import ZERO
from tribunal.domain.time import Millis
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.order import ExecutionReport, OrderReport, trade_id_of
from tribunal.domain.trading.order_history import OrderHistory
from tribunal.domain.trading.trade import DRILL_PREFIX, Trade

_MOST_NEWS = 20


class Recovery:
    """Adds rebuilt trades to the account, and their ids to `known`."""

    def __init__(self, account: Account, known: set[str]) -> None:
        self._account, self._known = account, known
        self._stored_until = max(account.last_verdict.values(), default=None)
        # As they were at the start: a stale trade that closes now may end after a lost one began.
        self._last_exit_at_start = dict(account.last_exit)
        self._news: dict[str, tuple[OrderReport, ...]] = {}

    def stop_booking_closed(self) -> None:
        """Leaves closed trades off the books from now on, as a second daemon has booked them."""
        self._stored_until = None

    def lost_among(self, trades: Iterable[Trade], resting: Container[str]) -> list[Trade]:
        """Returns the unknown trades that have a resting order, or began after our last exit."""
        return [
            trade
            for trade in trades
            if trade.id not in self._known
            and (
                trade.id in resting
                or (
                    trade.opened_at > self._last_exit_at_start.get(trade.symbol, 0)
                    and not _is_past_drill(trade)
                )
            )
        ]

    def on_update(self, update: ExecutionReport) -> None:
        """Keeps the latest news of lost trades' orders, since a search may be older than it."""
        owners = ((trade_id_of(report.id), report) for report in update.reports)
        if news := tuple(report for key, report in owners if key and key not in self._known):
            self._news[update.symbol] = (self._news.get(update.symbol, ()) + news)[-_MOST_NEWS:]

    def recover(
        self,
        manager: PositionManager,
        lost: Iterable[Trade],
        last: Trade,
        order_history: OrderHistory,
        now: Millis,
        out: StepResult,
    ) -> bool:
        """Books the closed lost trades and adopts an open one. Returns whether that was all."""
        settled = True
        for trade in lost:
            working = [order for order in trade.orders if order.working]
            if not tradable(trade):
                out.requests += map(Cancel, working)
                funding_known = order_history.has_payments and not manager.funding_due
                if funding_known:
                    self._book_closed(trade, out)
                    manager.note_recovered(trade)
                settled &= funding_known and not working
            elif (working or trade is last) and trade.side.sign * order_history.position > 0:
                self._adopt(manager, trade, now, out)
                break
            elif working:
                settled = False  # The position and the lists were read at different moments.
        return settled

    def _adopt(self, manager: PositionManager, trade: Trade, now: Millis, out: StepResult) -> None:
        self._known.add(trade.id)
        self._account.count_entry(trade.opened_at)
        if trade.stop_at_venue is None:
            trade.unprotected_since = now
        out.records.append(trade)
        out.notify(
            "trade.adopted",
            "warning",
            decision=trade.id,
            symbol=trade.symbol,
            side=trade.side,
            quantity=trade.size,
            price=trade.entry_price,
            stop=trade.resting_stop,
        )
        news = ExecutionReport(trade.symbol, self._news.pop(trade.symbol, ()))
        manager.adopt(trade, news, now, out)

    def _book_closed(self, trade: Trade, out: StepResult) -> None:
        """Books a trade that opened and closed since the backup. A new database books no past."""
        until = self._stored_until
        if until is None or trade.opened_at < max(
            until, self._last_exit_at_start.get(trade.symbol, 0)
        ):
            return
        if any(order.working or unbooked(trade, order) for order in trade.orders):
            return
        self._known.add(trade.id)
        last = max(trade.fills, key=lambda fill: fill.time)
        closed_at = trade.closed_at = last.time
        trade.dust_price = last.price if trade.instrument.spot else ZERO
        trade.exit_reason = exit_reason(trade)
        trade.payments = [payment for payment in trade.payments if payment.time <= closed_at]
        self._account.book_past(trade, closed_at)
        out.records.append(trade)
        out.notify(
            "trade.recovered",
            "warning",
            decision=trade.id,
            symbol=trade.symbol,
            net_pnl=trade.net_pnl,
        )


def _is_past_drill(trade: Trade) -> bool:
    return trade.id.startswith(DRILL_PREFIX) and not tradable(trade)
