"""Checks that a position has a resting stop, and closes one that cannot get it."""

from decimal import Decimal

from tribunal.daemon.engine.halts import RESUME, Halts
from tribunal.daemon.engine.position.executions import held_size, working_orders
from tribunal.daemon.engine.position.retries import ATTEMPTS, lost_in_outage, recent_failures
from tribunal.daemon.engine.position.sizes import stop_price
from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.money import ZERO
from tribunal.domain.time import SECOND, Millis
from tribunal.domain.trading.account import Halt
from tribunal.domain.trading.order import OrderRole, Status
from tribunal.domain.trading.trade import Trade

ALARM = 15 * SECOND
DEADLINE = 60 * SECOND
"""A position with no stop for this long is closed at market, as is one refused three stops."""


def request_close(trade: Trade, reason: str) -> None:
    """Marks the whole position to be closed. If it already is, the earlier reason is kept."""
    if trade.target_size != 0:
        trade.target_size, trade.exit_reason = ZERO, reason


def exit_at_crossed_level(trade: Trade, crossed: list[str], out: StepResult) -> None:
    """Closes the position if a stop or target was refused because the price had passed it."""
    if orders := [order for order in trade.orders if order.id in crossed]:
        request_close(trade, min(orders, key=lambda o: abs(o.price - trade.mark)).role.value)
        out.records.append(trade)


def _protected(trade: Trade, size: Decimal) -> bool:
    for stop in working_orders(trade, OrderRole.STOP):
        rests = stop.status is Status.OPEN and stop.cancel_sent_at is None
        if rests and (stop.quantity >= size or stop.quantity >= held_size(trade)):
            return True
    return False


class Protection:
    """Times how long a position has no stop, raises the alarm, and closes it at the deadline."""

    def __init__(self, halts: Halts) -> None:
        self._halts = halts
        self._alarmed = False
        self.outage_at: Millis = 0

    def note_outage(self, now: Millis) -> None:
        """Takes the orders that were lost by now to be no sign that the next will fail."""
        self.outage_at = now

    def enforce(self, trade: Trade, size: Decimal, now: Millis, out: StepResult) -> None:
        """Closes a position that cannot get a stop, and halts entries if exits keep failing."""
        if not size:
            return
        if now < self.outage_at:  # The clock was set back.
            self.outage_at = 0
        if trade.target_size != 0 and not _protected(trade, size):
            self._give_up_if_due(trade, size, now, out)
        failed = [
            order
            for order in recent_failures(trade, OrderRole.EXIT)
            if not lost_in_outage(order, self.outage_at)
        ]
        if len(failed) >= ATTEMPTS:
            why = f"{trade.symbol} will not close ({failed[0].reason or 'no fill'}); still trying"
            cure = f"Close it at the exchange, {RESUME}."
            self._halts.impose(Halt("exit_failed", now, why, cure), out)

    def _give_up_if_due(self, trade: Trade, size: Decimal, now: Millis, out: StepResult) -> None:
        terms, since = trade.instrument, trade.unprotected_since
        refused = [order for order in recent_failures(trade, OrderRole.STOP) if not order.replaces]
        if terms.spot and not terms.accepts(size, stop_price(trade, trade.resting_stop)):
            request_close(trade, "too_small")
        elif len(refused) >= ATTEMPTS or (since is not None and now - since >= DEADLINE):
            request_close(trade, "unprotected")
            cause = refused[0].reason if refused else "the venue did not confirm it"
            why = f"no stop could be placed on {trade.symbol} ({cause}); closing it at market"
            self._halts.impose(Halt("unprotected", now, why, f"Find the cause, {RESUME}."), out)

    def track_unprotected_time(
        self, trade: Trade, size: Decimal, now: Millis, out: StepResult
    ) -> None:
        """Adds up the time spent with no stop, and alerts when it is too long."""
        if size and not _protected(trade, size):
            if trade.unprotected_since is None or now < trade.unprotected_since:
                trade.unprotected_since = now
            elif now - trade.unprotected_since >= ALARM and not self._alarmed:
                self._alarmed = True
                out.notify(
                    "position.unprotected",
                    "critical",
                    decision=trade.id,
                    symbol=trade.symbol,
                    quantity=size,
                )
        elif trade.unprotected_since is not None:
            lapse = max(now - trade.unprotected_since, 0)
            trade.unprotected_ms += lapse
            trade.unprotected_since = None
            if self._alarmed:
                self._alarmed = False
                out.notify(
                    "position.protected",
                    "info",
                    decision=trade.id,
                    symbol=trade.symbol,
                    unprotected_ms=lapse,
                )
