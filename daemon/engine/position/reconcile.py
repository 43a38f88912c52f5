"""Explains a venue's position by our fills and the owner's, and books what the owner closed."""

from decimal import Decimal

from msgspec.structs import replace

from daemon.engine.position.executor import working
from daemon.engine.position.ledger import held, unbooked
from domain.money import ZERO
from domain.time import Millis
from domain.trading.order import Fill, Purpose, Status
from domain.trading.trade import Trade


def reconcile(trade: Trade, position: Decimal, guarded_at: Millis) -> Decimal:
    """Returns the signed coins at the venue, beyond ours, that no fill explains.

    `guarded_at` is when our stop was last seen resting.
    """
    size = held(trade)
    shortfall = size - trade.side.sign * position
    if not trade.instrument.spot:
        unexplained = position - trade.side.sign * size - owners_coins(trade)
        if not unexplained:
            _claim(trade, min(shortfall, size), trade.opened_at)
        return unexplained
    if any(order.working for order in trade.orders):
        # Our coins are locked or on their way, and the balance was read at another moment.
        return ZERO
    _claim(trade, shortfall, trade.opened_at)
    if _stop_removed_by_owner(trade):
        # Coins are alike, so that sale is taken to be of ours: we must never sell the owner's.
        _claim(trade, held(trade), guarded_at)
    return min(position - held(trade), ZERO)


def owners_coins(trade: Trade) -> Decimal:
    """What others have added to the position since the trade opened, signed."""
    return sum((f.coins for f in trade.foreign_fills if f.time >= trade.opened_at), ZERO)


def accept_venue(trade: Trade, unexplained: Decimal, now: Millis) -> None:
    """On the owner's word, stand in for fills that the venue never listed, at the last price."""
    for order in trade.orders:
        if (missing := unbooked(trade, order)) > 0:
            trade.fills.append(
                Fill(
                    f"assumed-{order.id}",
                    order.venue_id,
                    now,
                    order.side,
                    missing,
                    trade.mark,
                    ZERO,
                )
            )
    if unexplained:
        side = trade.side if trade.side.sign * unexplained > 0 else trade.side.opposite
        trade.foreign_fills.append(
            Fill(f"assumed-{now}", "assumed", now, side, abs(unexplained), trade.mark, ZERO)
        )


def exit_reason(trade: Trade) -> str:
    """Read off the last fill, since a resting order may have beaten the exit that we sent."""
    exits = [fill for fill in trade.fills if fill.side is not trade.side]
    if not exits:
        return "dust" if trade.fills else "unfilled"
    last = max(reversed(exits), key=lambda fill: fill.time)
    order = next((o for o in trade.orders if o.venue_id == last.venue_order_id), None)
    if order is None:
        return "liquidation" if last.liquidation else "external"
    return (trade.exit_reason or "exit") if order.purpose is Purpose.EXIT else order.purpose.value


def _stop_removed_by_owner(trade: Trade) -> bool:
    last = next((o for o in reversed(trade.orders) if o.purpose is Purpose.STOP), None)
    return (
        last is not None
        and last.status is Status.CANCELED
        and last.cancel_sent_at is None
        and not working(trade, Purpose.STOP)
    )


def _claim(trade: Trade, quantity: Decimal, since: Millis) -> None:
    """Book this much of the owner's latest reducing fills as exits of ours."""
    for fill in sorted(trade.foreign_fills, key=lambda fill: -fill.time):
        if quantity <= 0:
            return
        if fill.side is trade.side or fill.time < since:
            continue
        trade.foreign_fills.remove(fill)
        ours = min(quantity, fill.quantity)
        fee = fill.fee * ours / fill.quantity
        trade.fills.append(replace(fill, quantity=ours, fee=fee))
        if ours < fill.quantity:
            trade.foreign_fills.append(
                replace(fill, quantity=fill.quantity - ours, fee=fill.fee - fee)
            )
        quantity -= ours
