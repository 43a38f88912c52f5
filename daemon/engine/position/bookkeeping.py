"""Updates the account's totals, and notifies the owner, when a trade opens or closes."""

from tribunal.daemon.engine.position.attribution import exit_reason
from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.time import DAY, Millis
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.order import StatePart, VenueState
from tribunal.domain.trading.trade import Trade


def notify_opened(trade: Trade, out: StepResult) -> None:
    out.notify(
        "trade.opened",
        "info",
        decision=trade.id,
        symbol=trade.symbol,
        side=trade.side,
        quantity=trade.entered,
        price=trade.entry_price,
        stop=trade.stop,
        target=trade.plan.target,
    )


def book_close(trade: Trade, account: Account, now: Millis, out: StepResult) -> None:
    """Closes the trade and adds it to the account. Spot dust is valued at the last fill's price."""
    last = max(trade.fills, key=lambda fill: fill.time, default=None)
    trade.closed_at = last.time if last else now
    trade.exit_reason = exit_reason(trade)
    # After downtime, later payments are those of whatever position came next.
    trade.payments = [payment for payment in trade.payments if last and payment.time <= last.time]
    out.records.append(trade)
    if last is None:
        if trade.opened_at // DAY == account.day:
            account.day_entries -= 1
        return
    if trade.instrument.spot:
        # A position can become dust by falling, unsold, past its stop.
        trade.dust_price = trade.mark if trade.mark <= trade.stop < last.price else last.price
    account.book_close(trade, last.time)
    out.notify(
        "trade.closed",
        "info",
        decision=trade.id,
        symbol=trade.symbol,
        reason=trade.exit_reason,
        price=trade.exit_price,
        net_pnl=trade.net_pnl,
        net_r=trade.net_r,
        dust=trade.size,
    )


def book_late_funding(
    trade: Trade, venue_state: VenueState, account: Account, out: StepResult
) -> None:
    """Books a closed trade's funding payments that the venue listed only after the close."""
    known = {payment.id for payment in trade.payments}
    if trade.funding_due and StatePart.PAYMENTS not in venue_state.unread:
        trade.funding_due = False
        out.records.append(trade)
    for payment in venue_state.update.payments:
        if payment.id not in known and trade.opened_at < payment.time <= (trade.closed_at or 0):
            trade.payments.append(payment)
            account.funding += payment.amount
            account.book_profit(trade.analyst, -payment.amount, float(-payment.amount / trade.risk))
            out.records.append(trade)
