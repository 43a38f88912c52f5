"""This module sizes an entry: the most that every cap allows, in whole lots."""

from collections.abc import Iterable
from decimal import ROUND_DOWN, Context, Decimal

from msgspec import Struct

from tribunal.domain.analysis.decision import Check
from tribunal.domain.market.instrument import Instrument
from tribunal.domain.money import ZERO, exact, plain, to_step
from tribunal.risk.entry.bracket import on_tick
from tribunal.risk.entry.context import RuleContext
from tribunal.risk.entry.holdings import Holding

_QUANTITY_DIGITS = Context(prec=8, rounding=ROUND_DOWN)
_MOST_SLIPPAGE_R = 0.1


class SizingInputs(Struct, frozen=True):
    """These are the figures that the caps use: one coin's risk, and the account's open risk.

    `limit` is the worst entry price, `price` the most that a coin may be worth on entry, and `loss`
    what it loses, costs included, when bought at the limit and sold at the resting stop.
    """

    limit: Decimal
    reach: float
    price: float
    loss: float
    fee_rate: float
    equity: float
    buying_power: float
    open_notional: float
    open_risk: float
    side_risk: float
    value_at_stops: float


class Cap(Struct, frozen=True):
    """A cap limits an entry's size: `used + quantity * per_coin` may not pass `limit`."""

    rule: str
    per_coin: float
    limit: float
    used: float = 0.0

    @property
    def room(self) -> float:
        """Return the largest quantity that fits."""
        room = (self.limit - self.used) / self.per_coin
        return room if room > 0.0 else 0.0

    def check(self, quantity: float) -> Check:
        room = self.room
        observed = self.used + quantity * self.per_coin
        return Check(self.rule, room > 0 and quantity <= room, observed, self.limit)


def sizing_inputs(
    context: RuleContext,
    holdings: Iterable[Holding],
    fee_rate: float,
    slippage: float,
    buying_power: Decimal,
) -> SizingInputs:
    proposal, bracket, ev = context.proposal, context.bracket, context.ev
    side, sign = proposal.verdict.side, bracket.sign
    best = proposal.book.facing(side.entry_side)[0][0]
    reach = min(best * context.settings.max_slippage, bracket.risk * _MOST_SLIPPAGE_R)
    tick = proposal.instrument.tick
    # The last tick within reach, but never short of the best price.
    limit = on_tick(best + sign * reach, tick, -sign)
    if sign * (float(limit) - best) < 0:
        limit = on_tick(best, tick, sign)
    worst = float(limit)
    price = max(worst, proposal.book.asks[0][0])
    fees = fee_rate * (price + context.resting_stop)
    loss = sign * (worst - context.resting_stop) + fees + ev.slippage + ev.funding
    open_pnl, notional, open_risk, side_risk, at_stops = ZERO, 0.0, 0.0, 0.0, 0.0
    for held in holdings:
        coins, entry, stop = held.coins, held.entry, held.stop
        at_stop = held.side.sign * (entry - stop) + fee_rate * (entry + stop) + slippage * stop
        risk = coins * at_stop if at_stop > 0.0 else 0.0
        open_pnl += held.net_pnl
        notional += coins * held.mark
        at_stops += coins * stop
        open_risk += risk
        side_risk += risk if held.side is side else 0.0
    # Open losses reduce equity. Open gains count only once they are realised.
    equity = max(0.0, float(context.account.balance + min(open_pnl, ZERO)))
    return SizingInputs(
        limit,
        abs(worst - best),
        price,
        loss,
        fee_rate,
        equity,
        float(buying_power),
        notional,
        open_risk,
        side_risk,
        at_stops,
    )


def whole_lots(quantity: Decimal, instrument: Instrument) -> Decimal:
    """Round toward zero to the lot, or with no lot to eight digits, which keeps sums exact."""
    return to_step(quantity, instrument.lot) if instrument.lot else _QUANTITY_DIGITS.plus(quantity)


def order_quantity(wanted: float, instrument: Instrument) -> Decimal:
    quantity = exact(wanted)
    return whole_lots(min(quantity, instrument.max_quantity or quantity), instrument)


def min_size(context: RuleContext, inputs: SizingInputs, quantity: Decimal, tightest: str) -> Check:
    """After rounding, the venue must accept both the entry and the stop that protects it."""
    instrument = context.proposal.instrument
    price = exact(min(context.proposal.book.bids[0][0], float(inputs.limit)))
    protected = quantity
    if instrument.spot:
        # The fee may come out of the coins, and a spot stop must meet the minimum at its price.
        protected = whole_lots(quantity * (1 - exact(inputs.fee_rate)), instrument)
        price = exact(context.resting_stop)
    least = max(instrument.min_notional, max(instrument.min_quantity, instrument.lot) * price)
    note = f"{plain(quantity)} {instrument.base}, sized by {tightest}"
    allowed = instrument.accepts(protected, price)
    return Check("min_size", allowed, float(protected * price), float(least), note)
