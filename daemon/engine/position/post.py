"""One symbol's post: it sees a trade through from its entry to its last fill."""

from collections.abc import Callable
from decimal import Decimal

from daemon.engine.halts import RESUME, Halts
from daemon.engine.outbox import Inspect, Outbox, Place
from daemon.engine.position.absence import Absences
from daemon.engine.position.executor import Executor, tradable, working
from daemon.engine.position.ledger import fold, unbooked
from daemon.engine.position.protection import Protection, demand_close
from daemon.engine.position.reconcile import accept_venue, exit_reason, owners_coins, reconcile
from domain.money import ZERO
from domain.time import HOUR, MINUTE, SECOND, Millis
from domain.trading.account import Account, Halt
from domain.trading.order import Order, Purpose, Statement, Status, Update
from domain.trading.trade import Adjustment, Trade

_LONGEST_BETWEEN_LOOKS = 10 * SECOND
_MISMATCH_GRACE = 2 * MINUTE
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
        self._halts = halts
        self._random_hex = random_hex
        self._absences = Absences(patience)
        self._protection = Protection(halts)
        self._revision = 0
        self._confirmed_revision = -1
        self._doubt_until: Millis | None = 0
        self._look_at: Millis | None = 0
        self._looks = 0
        self._guarded_at: Millis = 0
        self._unexplained = ZERO
        self._mismatched_since: Millis | None = None

    @property
    def settled(self) -> bool:
        """Whether no order work is left: the venue has confirmed all, and only stops rest."""
        trade = self.trade
        return trade is None or (
            self._confirmed_revision == self._revision
            and self._mismatched_since is None
            and trade.unprotected_since is None
            and (trade.keep is None or tradable(trade) <= trade.keep)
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

    def open(self, trade: Trade, now: Millis, out: Outbox) -> None:
        self.trade = trade
        self._guarded_at = now
        Executor(trade, now, self._random_hex, out).enter()
        self._touch(trade, out)

    def inspect(self, now: Millis, out: Outbox) -> None:
        last = self.last_trade
        lately = last if last and now - (last.closed_at or 0) < _LATE_FUNDING else None
        self._look_at = None
        out.requests.append(Inspect(self.symbol, self.trade or lately, now, self._revision))

    def tick(self, now: Millis, out: Outbox) -> None:
        if not self.settled:
            self._advance(now, out)
        if self._look_at is not None and now >= self._look_at:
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

    def hear(self, update: Update, now: Millis, out: Outbox) -> None:
        """A reply, or a stream's news."""
        trade = self.trade
        if trade is None:
            return
        self._fold(trade, update, now, out)
        if crossed := [report.id for report in update.reports if report.crossed]:
            self._exit_at_crossed_level(trade, crossed, out)
        self._advance(now, out)
        over = not tradable(trade) and not any(order.working for order in trade.orders)
        if over and self._look_at is not None:
            self.inspect(now, out)

    def read(self, request: Inspect, statement: Statement | None, now: Millis, out: Outbox) -> None:
        self.reconciled = statement is not None
        if statement is not None:
            self._read(request, statement, now, out)
            self._advance(now, out)
        if self.reconciled and self.settled:
            self._look_at, self._looks = None, 0
        else:
            self._look_at = now + min(SECOND << self._looks, _LONGEST_BETWEEN_LOOKS)
            self._looks = min(self._looks + 1, 4)

    def accept_venue(self, now: Millis, out: Outbox) -> None:
        """The owner has looked at a mismatch, and says that the venue is right."""
        if self.trade is not None and f"mismatch {self.symbol}" in self._account.halts:
            accept_venue(self.trade, self._unexplained, now)
            self._unexplained, self._mismatched_since = ZERO, None
            self._touch(self.trade, out)
            self.inspect(now, out)

    def _read(self, request: Inspect, statement: Statement, now: Millis, out: Outbox) -> None:
        trade, current = self.trade, request.revision == self._revision
        if current:
            self.buying_power = statement.buying_power
            if request.asked_at >= (self._doubt_until or 0):
                self._doubt_until = None
        if trade is None or request.trade is not trade:
            if current:
                self.owner_is_trading = bool(statement.position or statement.foreign_orders)
            if request.trade is not None and request.trade is self.last_trade:
                self._book_late_funding(request.trade, statement.update, out)
            return
        self._fold(trade, statement.update, now, out, by_statement=True)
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
        self._unexplained = reconcile(trade, statement.position, self._guarded_at)
        if len(trade.fills) > booked:
            self._touch(trade, out)
        self._confirmed_revision = self._revision
        if any(o.purpose is Purpose.STOP and o.status is Status.OPEN for o in trade.orders):
            self._guarded_at = asked_at
        if self._unexplained or any(unbooked(trade, order) > 0 for order in trade.orders):
            self._note_mismatch(trade, statement.position, now, out)
            return
        self._mismatched_since = None
        if not tradable(trade) and not any(order.working for order in trade.orders):
            self.owner_is_trading = bool(statement.position or statement.foreign_orders)
            self._close(trade, now, out)

    def _note_mismatch(self, trade: Trade, position: Decimal, now: Millis, out: Outbox) -> None:
        """The venue's lists lag one another, so only a lasting difference is a fault."""
        if self._mismatched_since is None:
            self._mismatched_since = now
        elif now - self._mismatched_since >= _MISMATCH_GRACE:
            ours = trade.side.sign * trade.size
            why = f"the venue holds {position:f} {self.symbol}; the fills it lists give {ours:f}"
            cure = (
                f"Look at the account on the exchange. If it is right, {RESUME}: "
                "the difference is booked at the last price."
            )
            self._halts.impose(Halt(f"mismatch {self.symbol}", now, why, cure), out)

    def _fold(
        self, trade: Trade, update: Update, now: Millis, out: Outbox, by_statement: bool = False
    ) -> None:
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
                self._doubt_vanished_stop(stop, now, by_statement)
        if trade.fills and not had_position:
            self._account.day_entries += 1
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

    def _doubt_vanished_stop(self, stop: Order, now: Millis, by_statement: bool) -> None:
        """On spot the owner may be selling our coins, and a new order would take theirs."""
        if stop.cancel_sent_at is None:
            self._doubt_until = now + _OWNERS_SALE
        elif by_statement:
            stop.cancel_sent_at = None  # Our cancel was never confirmed, so it may not be ours.

    def _exit_at_crossed_level(self, trade: Trade, crossed: list[str], out: Outbox) -> None:
        """The market is already beyond the level. It is never moved to get it accepted."""
        if orders := [order for order in trade.orders if order.id in crossed]:
            demand_close(trade, min(orders, key=lambda o: abs(o.price - trade.mark)).purpose.value)
            out.records.append(trade)

    def _advance(self, now: Millis, out: Outbox) -> None:
        trade = self.trade
        if trade is None:
            return
        size, sent = tradable(trade), len(out.requests)
        before = (trade.keep, trade.unprotected_since)
        if self._doubt_until is None or not size:
            self._protection.enforce(trade, size, now, out)
            Executor(trade, now, self._random_hex, out).converge(size)
        self._protection.account_for(trade, size, now, out)
        requests = out.requests[sent:]
        if any(isinstance(request, Place) for request in requests):
            self._touch(trade, out)
        elif requests or before != (trade.keep, trade.unprotected_since):
            out.records.append(trade)

    def _touch(self, trade: Trade, out: Outbox) -> None:
        """Something changed, so the venue must confirm it again."""
        self._revision += 1
        self._look_at, self._looks = 0, 0
        out.records.append(trade)

    def _close(self, trade: Trade, now: Millis, out: Outbox) -> None:
        self._protection.account_for(trade, ZERO, now, out)
        trade.closed_at = max((fill.time for fill in trade.fills), default=now)
        trade.exit_reason = exit_reason(trade)
        self.trade = self._doubt_until = None
        self._revision += 1
        out.records.append(trade)
        if not trade.fills:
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

    def _book_late_funding(self, trade: Trade, update: Update, out: Outbox) -> None:
        known = {payment.id for payment in trade.payments}
        for payment in update.payments:
            if payment.id not in known and trade.opened_at < payment.time <= (trade.closed_at or 0):
                trade.payments.append(payment)
                self._account.funding += payment.amount
                self._account.book_profit(-payment.amount, float(-payment.amount / trade.risk))
                out.records.append(trade)
