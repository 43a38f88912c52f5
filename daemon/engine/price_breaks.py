"""Marks a position to the market, and closes one that has run into a price break."""

from decimal import Decimal

from tribunal.daemon.engine.position.manager import PositionManager
from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.market.break_rule import PRICE_BREAK
from tribunal.domain.market.breaks import LastPrices
from tribunal.domain.market.candles import Candles
from tribunal.domain.money import ZERO, exact
from tribunal.domain.time import Millis
from tribunal.domain.trading.trade import Adjustment, Trade


def mark_position(
    manager: PositionManager, price: Decimal, closed: Candles, now: Millis, out: StepResult
) -> None:
    """Take a new price as the position's mark. At a break, keep its value as it was and close it.

    `closed` holds the candles that have closed since the position's last review.
    """
    trade = manager.trade
    assert trade is not None
    before = None if trade.mark_before_break else _price_before_break(trade, price, closed, now)
    trade.mark = price  # Even after a break, since an exit has to be priced at the market.
    if before is None:
        return
    trade.mark_before_break = before
    out.records.append(trade)
    out.notify(
        "price.break", "warning", decision=trade.id, symbol=trade.symbol, before=before, price=price
    )
    manager.adjust(Adjustment(PRICE_BREAK, target_size=ZERO), now, out)


def _price_before_break(
    trade: Trade, price: Decimal, closed: Candles, now: Millis
) -> Decimal | None:
    # The mark may be older than the candles, or newer, so the entry vouches for the first of them.
    mark, entry = float(trade.mark), float(trade.plan.entry)
    seen = LastPrices(min(mark, entry), max(mark, entry))
    unbroken = seen.unbroken(closed)
    if len(unbroken) == len(closed):
        ranges = (seen, LastPrices.of(closed)) if closed else (seen,)
        if not all(one.breaks_to(float(price), now) for one in ranges):
            return None
    return exact(unbroken.close[-1]) if unbroken else trade.mark
