"""Works out the quantities and prices of a trade's orders under the venue's current terms."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from tribunal.daemon.engine.position.executions import held_size, working_orders
from tribunal.domain.market.instrument import Side
from tribunal.domain.money import ZERO, to_step
from tribunal.domain.trading.order import Order, OrderRole
from tribunal.domain.trading.trade import Trade

_BAND_MARGIN = Decimal("0.02")
"""Binance measures its band from an average of five minutes, and we know only the last price."""


def shared_with_owner(trade: Trade) -> bool:
    """Whether the owner has added to a perpetual, so that reduce-only no longer bounds us."""
    return bool(trade.foreign_fills) and any(
        f.side is trade.side.entry_side and f.time >= trade.opened_at for f in trade.foreign_fills
    )


def tradable(trade: Trade, missing: Decimal = ZERO) -> Decimal:
    """Returns the size held, less `missing`, in whole lots. Dust counts only if a stop is on it.

    If the lot has grown, a reduce-only order is rounded up, and the venue trims it.
    """
    instrument, coins = trade.instrument, max(held_size(trade) - missing, ZERO)
    size = to_step(coins, instrument.lot)
    if not instrument.spot:
        return size if size == coins or shared_with_owner(trade) else size + instrument.lot
    if instrument.accepts(size, trade.mark):
        return size
    stops = working_orders(trade, OrderRole.STOP)
    return max((stop.quantity for stop in stops if stop.quantity <= coins), default=ZERO)


def exit_quantity(trade: Trade, size: Decimal) -> Decimal:
    """Returns the size of the next exit, or zero if the venue's terms would refuse it."""
    if trade.target_size is None:
        return ZERO
    terms = trade.instrument
    if trade.target_size and not terms.spot and shared_with_owner(trade):
        return ZERO  # After a partial exit, the stop for the whole would reach the owner's part.
    extra = max(size - to_step(trade.target_size, terms.lot), ZERO)
    extra = to_step(min(extra, terms.max_quantity or extra), terms.lot)
    return ZERO if terms.spot and not terms.accepts(extra, trade.mark) else extra


def covers(order: Order, trade: Trade, size: Decimal) -> bool:
    """Whether an order is for the whole position, in today's lots or in those it was sent with."""
    if order.quantity == size:
        return True
    coins = held_size(trade)
    return min(size, coins) <= order.quantity <= max(size, coins)


def stop_price(trade: Trade, level: Decimal) -> Decimal:
    """Returns the level on the current tick and inside the band, moved only towards the price."""
    band = trade.instrument.band(trade.side.exit_side)
    if trade.side is Side.LONG and band.low:
        level = max(level, trade.mark * band.low * (1 + _BAND_MARGIN))
    elif trade.side is Side.SHORT and band.high:
        level = min(level, trade.mark * band.high * (1 - _BAND_MARGIN))
    return _on_tick(trade, level)


def target_price(trade: Trade) -> Decimal:
    return _on_tick(trade, trade.plan.target)


def _on_tick(trade: Trade, level: Decimal) -> Decimal:
    rounding = ROUND_CEILING if trade.side is Side.LONG else ROUND_FLOOR
    return to_step(level, trade.instrument.tick, rounding)
