"""What each open position holds and is worth, as sizing needs it."""

from decimal import Decimal

from msgspec import Struct

from tribunal.domain.market.instrument import Side
from tribunal.domain.money import ZERO
from tribunal.domain.trading.order import OrderRole
from tribunal.domain.trading.trade import Trade


class Holding(Struct, frozen=True, gc=False):
    """One open position. `coins` are those committed, and `stop` is its resting stop."""

    side: Side
    coins: float
    entry: float
    stop: float
    mark: float
    net_pnl: Decimal


class Holdings:
    """Works out each position's `Holding` when its trade has changed, and not for every verdict."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Trade, Holding]] = {}

    def of(self, trade: Trade) -> Holding:
        known = self._known.get(symbol := trade.instrument.symbol)
        if known is None or known[0] != trade:
            known = self._known[symbol] = trade.copy(), _holding(trade)
        return known[1]


def entering(trade: Trade) -> bool:
    """Return whether the entry order may still fill."""
    return _reported(trade) is None


def committed(trade: Trade) -> Decimal:
    """Return the coins held, even if their fills are late. A working entry counts in full."""
    if (reported := _reported(trade)) is None or not trade.fills:
        return trade.plan.quantity
    late = reported - trade.entered
    return trade.size + late if late > ZERO else trade.size


def _reported(trade: Trade) -> Decimal | None:
    """Return the coins that the entry is reported to have filled, or None while it may fill."""
    entry, filled = OrderRole.ENTRY, ZERO
    for order in trade.orders:
        if order.role is entry:
            if order.working:
                return None
            filled += order.filled
    return filled


def _holding(trade: Trade) -> Holding:
    return Holding(
        trade.side,
        float(committed(trade)),
        float(trade.entry_price or trade.plan.limit),
        float(trade.resting_stop),
        float(trade.mark),
        trade.net_pnl,
    )
