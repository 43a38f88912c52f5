"""Books a spot position whose coins the venue converted at a token swap."""

from decimal import Decimal

from tribunal.daemon.engine.position.attribution import owners_coins
from tribunal.domain.market.breaks import LastPrices
from tribunal.domain.money import ZERO
from tribunal.domain.time import Millis
from tribunal.domain.trading.order import Fill
from tribunal.domain.trading.trade import Trade

_LEAST_CONVERSION = 2


def book_swap(trade: Trade, position: Decimal, now: Millis) -> None:
    """Ends a finished spot trade at the last price before a swap, if there was one.

    The new coins, and any sale of them, become the owner's. A crash changes only the price, so the
    balance, `position`, must have jumped the other way too.
    """
    if not trade.instrument.spot:
        return
    before = trade.valued_at
    old_prices = LastPrices(float(before), float(before))
    exits = [fill for fill in trade.fills if fill.side is trade.side.exit_side]
    sales = [fill for fill in exits if old_prices.breaks_to(float(fill.price))]
    if not (sales or trade.mark_before_break):
        return
    sold = sum((fill.quantity for fill in sales), ZERO)
    vanished = sum((fill.quantity for fill in exits if fill.id.startswith("assumed-")), ZERO)
    old_coins = trade.size + sold + vanished + trade.owners_share + owners_coins(trade)
    fewer, more = old_coins, position + sold
    if (sales[-1].price if sales else trade.mark) > before:
        fewer, more = more, fewer
    if more < _LEAST_CONVERSION * fewer:
        return
    trade.fills = [fill for fill in trade.fills if fill not in sales]
    trade.foreign_fills += sales
    if trade.size > 0:
        side, name = trade.side.exit_side, f"assumed-swap-{now}"
        trade.fills.append(
            Fill(name, "assumed", now, side, trade.size, before, ZERO, at_break=True)
        )
