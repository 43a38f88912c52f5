"""Plans the drill's trade: the smallest long position that can be closed in two parts."""

import secrets
from decimal import ROUND_CEILING, Decimal

from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.errors import BadInput
from tribunal.domain.market.book import Book
from tribunal.domain.market.instrument import Instrument, Side
from tribunal.domain.money import ZERO, exact, to_step
from tribunal.domain.time import HOUR, Millis
from tribunal.domain.trading.trade import DRILL_PREFIX, Plan, Trade

CENT = Decimal("0.01")

_ANALYST = AnalystId("drill", "1", "1h")
_DISTANCE = Decimal("0.02")
"""From the price to the stop, and to the target."""
_SLIPPAGE = Decimal("0.003")
_HEADROOM = Decimal("1.05")
"""Keeps the size allowed, and the stated cost true, while the owner reads and the price moves."""


def new_trade_id() -> str:
    return DRILL_PREFIX + secrets.token_hex(3)


def plan_trade(terms: Instrument, book: Book, now: Millis) -> Trade:
    """Returns a trade for the engine to open, with its stop and target around this quote."""
    bid, ask = exact(book.bids[0][0]), exact(book.asks[0][0])
    stop = to_step(bid * (1 - _DISTANCE), terms.tick)
    target = to_step(ask * (1 + _DISTANCE), terms.tick, ROUND_CEILING)
    limit = to_step(ask * (1 + _SLIPPAGE), terms.tick, ROUND_CEILING)
    least = max(terms.lot, terms.min_quantity, terms.min_notional * _HEADROOM / stop)
    if not least:
        raise BadInput(f"The venue states no smallest order for {terms.symbol}. Name another.")
    quantity = 2 * to_step(least, terms.lot, ROUND_CEILING)
    if terms.spot:  # The fee is taken from the coins bought.
        quantity += to_step(2 * quantity * terms.taker_fee, terms.lot, ROUND_CEILING)
    atr, until = float(bid - stop), now + HOUR
    plan = Plan(Side.LONG, quantity, ask, limit, stop, stop, target, stop, atr, until, "hard")
    return Trade(new_trade_id(), terms, _ANALYST, plan, "", now, stop, stop, now, ask)


def half(trade: Trade) -> Decimal:
    return to_step(trade.size / 2, trade.instrument.lot)


def tighter_stop(trade: Trade) -> Decimal:
    """Returns a level an eighth of the first distance nearer to the price."""
    level = trade.resting_stop + exact(trade.plan.atr) / 8
    return to_step(level, trade.instrument.tick, ROUND_CEILING)


def cost_at(trade: Trade, price: Decimal) -> Decimal:
    """Returns the loss, with fees, if all that the drill may buy were sold at this price."""
    plan, terms = trade.plan, trade.instrument
    # On a perpetual, a faulty venue could fill the order that it should refuse.
    quantity = plan.quantity * (1 if terms.spot else Decimal("1.5"))
    loss = quantity * (plan.limit - price + 2 * plan.limit * terms.taker_fee)
    return to_step(loss, CENT, ROUND_CEILING)


def worst_cost(trade: Trade) -> Decimal:
    """Returns the most that a drill planned about now can lose: the price falls to nothing."""
    return to_step(cost_at(trade, ZERO) * _HEADROOM, CENT, ROUND_CEILING)
