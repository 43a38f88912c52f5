"""One symbol's post: it sees a trade through from its entry to its last fill."""

from collections import Counter
from collections.abc import Callable

from daemon.engine.halts import Halts
from daemon.engine.outbox import Inspect, Outbox, Place
from daemon.engine.position.absence import Absences
from daemon.engine.position.executor import Executor, surplus, tradable, working
from daemon.engine.position.ledger import book_late_funding, fold
from daemon.engine.position.looks import Looks
from daemon.engine.position.mismatch import Mismatch
from daemon.engine.position.protection import Protection, exit_at_crossed_level
from daemon.engine.position.reconcile import assume_closed, exit_reason, owners_coins, reconcile
from domain.money import ZERO
from domain.time import DAY, HOUR, SECOND, Millis
from domain.trading.account import Account
from domain.trading.order import Order, Purpose, Statement, Status, Update
from domain.trading.trade import Adjustment, Trade

_LATE_FUNDING = HOUR
_OWNERS_SALE = 8 * SECOND


class Post:
    """Nothing is sent until the venue has been read once: much may have happened meanwhile."""

    def __init__(
        self,
        symbol: str,
        account: Account,
        halts: Halts,
        patience: Millis,
        random_hex: Callable[[], str],
    ) -> None:
        self.symbol = symbol
        self.trade: Trade | None = None
        self.last_trade: Trade | None = None
        self.reconciled = False
        self.owner_is_trading = False
        self.buying_power = ZERO
        self._account = account
        self._random_hex = random_hex
        self._patience = patience
        self._absences = Absences(patience)
        self._protection = Protection(halts)
        self._mismatch = Mismatch(symbol, halts)
        self._looks = Looks()
        self._cancels: Counter[str] = Counter()
        self._doubted: Order | None = None
        self._doubt_until: Millis | None = 0
        self._guarded_at: Millis = 0

    @property
    def settled(self) -> bool:
        """Whether no order work is left: the venue has confirmed all, and only stops rest."""
        trade = self.trade
        return trade is None or (
            self._looks.confirmed_revision == self._looks.revision
            and self._mismatch.since is None
            and trade.unprotected_since is None
            and (trade.keep is None or not surplus(trade, tradable(trade)))
            and all(
                order.status is Status.OPEN
                and order.purpose in (Purpose.STOP, Purpose.TARGET)
                and order.cancel_sent_at is None
                for order in trade.orders
                if order.working
            )
        )

    @property
    def certain(self) -> bool:
        """Whether we know what the account holds here."""
        return self.trade is None or (
            self.reconciled and all(o.status is not Status.UNKNOWN for o in self.trade.orders)
        )

    def recover(self, trade: Trade) -> None:
        """Whatever was in flight when the process died may or may not have arrived."""
        self.trade = trade
        self._guarded_at = trade.orders[-1].sent_at
        for order in trade.orders:
            if order.status is Status.SENT:
                order.status = Status.UNKNOWN

    def doubt_journal(self, now: Millis) -> None:
        """If the store fails from the start, the last run may have sent orders not yet listed."""
        if self.trade is not None and self._doubt_until == 0:
            self._doubt_until = now + self._patience

    def open(self, trade: Trade, now: Millis, out: Outbox) -> None:
        self.trade = trade
        self._guarded_at = now
        self._account.day_entries += 1  # Now, since another symbol may not wait for its fills.
        Executor(trade, now, self._random_hex, self._cancels, out).enter()
        self._touch(trade, out)

    def inspect(self, now: Millis, out: Outbox) -> None:
        last = self.last_trade
        lately = last if last and now - (last.closed_at or 0) < _LATE_FUNDING else None
        self._looks.due = None
        out.requests.append(Inspect(self.symbol, self.trade or lately, now, self._looks.revision))

    def tick(self, now: Millis, out: Outbox) -> None:
        if not self.settled:
            self._advance(now, out)
        if self._looks.due is not None and now >= self._looks.due:
            self.inspect(now, out)

    def adjust(self, adjustment: Adjustment, now: Millis, out: Outbox) -> None:
        trade = self.trade
        if trade is None or trade.keep == 0:
            return
        if adjustment.keep is not None:
            trade.keep, trade.exit_reason = adjustment.keep, adjustment.reason
        if trade.tighten(adjustment.stop, adjustment.resting_stop):
            out.tell(
                "stop.tightened",
                "info",
                decision=trade.id,
                symbol=self.symbol,
                stop=trade.stop,
                reason=adjustment.reason,
            )
        out.records.append(trade)
        self._advance(now, out)

    def hear(self, update: Update, answers_cancel: bool, now: Millis, out: Outbox) -> None:
        """A reply, or a stream's news."""
        trade = self.trade
        if trade is None:
            return
        self._fold(trade, update, now, out)
        if answers_cancel and self._doubted is not None:
            self._dispel_doubt(trade, self._doubted, update, now, out)
        if crossed := [report.id for report in update.reports if report.crossed]:
            exit_at_crossed_level(trade, crossed, out)
        self._advance(now, out)
        if _over(trade) and self._looks.due is not None:
            self.inspect(now, out)

    def read(self, request: Inspect, statement: Statement | None, now: Millis, out: Outbox) -> None:
        self.reconciled = statement is not None
        if statement is not None:
            self._read(request, statement, now, out)
            self._advance(now, out)
        self._looks.answered(self.reconciled and self.settled, now)
        if self._doubt_until and self._doubt_until > now:
            self._looks.due = self._doubt_until  # No stop is placed until that look is answered.

    def accept_venue(self, now: Millis, out: Outbox) -> None:
        """The owner has looked at a mismatch, and says that the venue is right."""
        if self.trade is not None and self._mismatch.rule in self._account.halts:
            self._mismatch.accept(self.trade, now)
            self._touch(self.trade, out)
            self.inspect(now, out)

    def write_off(self, now: Millis, out: Outbox) -> None:
        """The owner says that a position of which the venue tells nothing is gone."""
        if self.trade is not None:
            assume_closed(self.trade, now)
            self._mismatch.since = None
            self._close(self.trade, now, out)

    def _read(self, request: Inspect, statement: Statement, now: Millis, out: Outbox) -> None:
        trade, current = self.trade, request.revision == self._looks.revision
        if current:
            self.buying_power = statement.buying_power
            if request.asked_at >= (self._doubt_until or 0):
                self._doubt_until = None
        if trade is None or request.trade is not trade:
            if current:
                self.owner_is_trading = bool(statement.position or statement.foreign_orders)
            if request.trade is not None and request.trade is self.last_trade:
                book_late_funding(request.trade, statement.update, self._account, out)
            return
        self._fold(trade, statement.update, now, out)
        moved = bool(owners_coins(trade) or (statement.position and not trade.instrument.spot))
        gone = self._absences.given_up(trade, statement.update, request.asked_at, moved)
        if gone.reports:
            self._fold(trade, gone, now, out)
        if current and all(order.status is not Status.SENT for order in trade.orders):
            self._reconcile(trade, statement, request.asked_at, now, out)

    def _reconcile(
        self, trade: Trade, statement: Statement, asked_at: Millis, now: Millis, out: Outbox
    ) -> None:
        booked = len(trade.fills)
        unexplained = reconcile(trade, statement.position, self._guarded_at)
        if len(trade.fills) > booked:
            self._touch(trade, out)
        self._looks.confirmed_revision = self._looks.revision
        if any(o.purpose is Purpose.STOP and o.status is Status.OPEN for o in trade.orders):
            self._guarded_at = asked_at - self._patience  # The list may have been that far behind.
        self._mismatch.note(trade, statement.position, unexplained, now, out)
        if self._mismatch.since is None and _over(trade):
            self.owner_is_trading = bool(statement.position or statement.foreign_orders)
            self._close(trade, now, out)

    def _fold(self, trade: Trade, update: Update, now: Millis, out: Outbox) -> None:
        had_position = bool(trade.fills)
        stops = working(trade, Purpose.STOP) if trade.instrument.spot else ()
        if self.last_trade is not None and update.fills:
            old = {fill.id for fill in self.last_trade.fills}
            fills = tuple(fill for fill in update.fills if fill.id not in old)
            update = Update(update.symbol, update.reports, fills, update.payments)
        if not fold(trade, update, now, out):
            return
        self._touch(trade, out)
        for stop in stops:
            if stop.status is Status.CANCELED:
                # The owner may be selling our coins, and a new order would take theirs.
                stop.cancel_sent_at = None
                self._doubted, self._doubt_until = stop, now + _OWNERS_SALE
        if trade.fills and not had_position:
            out.tell(
                "trade.opened",
                "info",
                decision=trade.id,
                symbol=self.symbol,
                side=trade.side,
                quantity=trade.entered,
                price=trade.entry_price,
                stop=trade.stop,
                target=trade.plan.target,
            )

    def _dispel_doubt(
        self, trade: Trade, stop: Order, reply: Update, now: Millis, out: Outbox
    ) -> None:
        """Only the reply to our cancel shows that it was we who removed a spot stop."""
        if any(r.id == stop.id and r.status is Status.CANCELED for r in reply.reports):
            stop.cancel_sent_at = now
            self._doubted = self._doubt_until = None
            out.records.append(trade)

    def _advance(self, now: Millis, out: Outbox) -> None:
        trade = self.trade
        if trade is None:
            return
        size, sent = tradable(trade), len(out.requests)
        before = (trade.keep, trade.unprotected_since)
        if self._doubt_until is None or not size:
            self._protection.enforce(trade, size, now, out)
            executor = Executor(trade, now, self._random_hex, self._cancels, out)
            executor.converge(size, blind=not self.reconciled)
        self._protection.account_for(trade, size, now, out)
        requests = out.requests[sent:]
        if any(isinstance(request, Place) for request in requests):
            self._touch(trade, out)
        elif requests or before != (trade.keep, trade.unprotected_since):
            out.records.append(trade)
            if requests:
                self._looks.cancelling(now)

    def _touch(self, trade: Trade, out: Outbox) -> None:
        """Something changed, so the venue must confirm it again."""
        self._looks.changed()
        out.records.append(trade)

    def _close(self, trade: Trade, now: Millis, out: Outbox) -> None:
        self._protection.account_for(trade, ZERO, now, out)
        self._mismatch.note_excess(trade, now, out)
        trade.closed_at = max((fill.time for fill in trade.fills), default=now)
        trade.exit_reason = exit_reason(trade)
        self.trade = self._doubted = self._doubt_until = None
        self._cancels.clear()
        self._looks.revision += 1
        out.records.append(trade)
        if not trade.fills:
            if trade.opened_at // DAY == self._account.day:
                self._account.day_entries -= 1
            return
        self.last_trade = trade
        self._account.book_close(trade, trade.closed_at)
        out.tell(
            "trade.closed",
            "info",
            decision=trade.id,
            symbol=self.symbol,
            reason=trade.exit_reason,
            price=trade.exit_price,
            net_pnl=trade.net_pnl,
            net_r=trade.net_r,
            dust=trade.size,
        )


def _over(trade: Trade) -> bool:
    return not any(order.working for order in trade.orders) and not tradable(trade)
