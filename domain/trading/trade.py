"""One position from approval to close. Its size and profit are computed from its fills."""

from decimal import Decimal
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.market.instrument import Instrument, Side
from tribunal.domain.money import ZERO
from tribunal.domain.time import Millis
from tribunal.domain.trading.order import Fill, FundingPayment, Order, OrderRole, Status

ExitMode: TypeAlias = Literal["hard", "soft"]

DRILL_PREFIX = "d1d1d1"
"""How the id of a drill's trade begins, so that no daemon books it once it is over."""


class Plan(Struct, frozen=True):
    """An entry that the gate approved, in whole ticks and lots. Only `risk` builds one.

    `entry` is the quote that it was judged on, and `limit` the worst price it may pay.
    `resting_stop` is what the venue holds: `stop` in hard mode, a wider backstop in soft.
    """

    side: Side
    quantity: Decimal
    entry: Decimal
    limit: Decimal
    stop: Decimal
    resting_stop: Decimal
    target: Decimal
    invalidation: Decimal
    atr: float
    expires_at: Millis
    exit_mode: ExitMode


class Adjustment(Struct, frozen=True):
    """An exit rule's request for tighter stops or a smaller size. A size of zero closes."""

    reason: str
    target_size: Decimal | None = None
    stop: Decimal | None = None
    resting_stop: Decimal | None = None


class Trade(Struct):
    """One position, with its plan, orders, fills and funding.

    `stop` and `resting_stop` start as the plan's and only tighten.

    `target_size` is the size that an exit wants, `reviewed_until` the close of the last candle that
    the exit rules saw, and `mark` the last price. A trade whose entry never filled is closed with
    no fills, and counts as no trade.

    Spot coins too few to sell are dust. A closed trade values them at `dust_price`, and the next
    trade on the symbol takes them over as `carried`, at that `carried_price`. `owners_share` is the
    account's other coins when last known. `funding_due` marks a trade that closed while its
    payments could not be read.
    """

    id: str
    instrument: Instrument
    analyst: AnalystId
    plan: Plan
    thesis: str
    opened_at: Millis
    stop: Decimal
    resting_stop: Decimal
    reviewed_until: Millis
    mark: Decimal
    orders: list[Order] = []
    fills: list[Fill] = []
    payments: list[FundingPayment] = []
    foreign_fills: list[Fill] = []
    target_size: Decimal | None = None
    exit_reason: str = ""
    closed_at: Millis | None = None
    unprotected_since: Millis | None = None
    unprotected_ms: Millis = 0
    dust_price: Decimal = ZERO
    carried: Decimal = ZERO
    carried_price: Decimal = ZERO
    owners_share: Decimal = ZERO
    funding_due: bool = False
    mark_before_break: Decimal | None = None

    @property
    def symbol(self) -> str:
        return self.instrument.symbol

    @property
    def side(self) -> Side:
        return self.plan.side

    @property
    def stop_at_venue(self) -> Decimal | None:
        """The tightest stop that the venue has confirmed. `resting_stop` is only the one wanted."""
        stops = [
            o.price for o in self.orders if o.role is OrderRole.STOP and o.status is Status.OPEN
        ]
        return (max if self.side is Side.LONG else min)(stops, default=None)

    @property
    def has_working_order(self) -> bool:
        return any(order.working for order in self.orders)

    @property
    def closing(self) -> bool:
        """Whether the whole position is to be closed, and is not yet."""
        return self.target_size == 0 and self.closed_at is None

    @property
    def size(self) -> Decimal:
        """Coins held. Once the trade is closed, this is the dust that could not be sold."""
        if not self.fills:
            return ZERO
        coins = self.carried
        for fill in self.fills:
            coins += fill.coins
        return coins if self.plan.side is Side.LONG else -coins  # Times -1, zero prints as -0.

    @property
    def valued_at(self) -> Decimal:
        """The price at which the books value the position: its mark, but none after a break."""
        return self.mark_before_break or self.mark

    @property
    def dust_value(self) -> Decimal:
        return self.size * self.dust_price

    @property
    def entered(self) -> Decimal:
        sign, quantity = self.plan.side.sign, ZERO
        for fill in self.fills:
            if fill.side.sign == sign:
                quantity += fill.quantity
        return quantity

    @property
    def entry_price(self) -> Decimal | None:
        return self._mean_price(self.plan.side.sign)

    @property
    def exit_price(self) -> Decimal | None:
        return self._mean_price(-self.plan.side.sign)

    @property
    def fees(self) -> Decimal:
        return sum((fill.fee for fill in self.fills), ZERO)

    @property
    def funding(self) -> Decimal:
        return sum([payment.amount for payment in self.payments], ZERO) if self.payments else ZERO

    @property
    def net_pnl(self) -> Decimal:
        """Profit after fees and funding. An open position counts at its mark, dust at its value."""
        if not self.fills:
            return -self.funding
        held, cost, fees = self.carried, self.carried * self.carried_price, ZERO
        for fill in self.fills:
            coins = fill.coins
            held, cost, fees = held + coins, cost + coins * fill.price, fees + fill.fee
        price = self.valued_at if self.closed_at is None else self.dust_price
        return (held * price if price else ZERO) - cost - fees - self.funding

    @property
    def risk(self) -> Decimal:
        """One R: the loss, before costs, at the stop that the trade opened with."""
        entered = self.entered
        return entered and (entered + self.carried) * abs(self.plan.entry - self.plan.stop)

    @property
    def net_r(self) -> float:
        """Profit in units of `risk`, less what carried dust made before this trade opened."""
        risk, earlier = self.risk, self.carried * (self.plan.entry - self.carried_price)
        return float((self.net_pnl - earlier) / risk) if risk else 0.0

    def copy(self) -> "Trade":
        """Returns the trade as it is now, sharing nothing that can change."""
        return replace(
            self,
            orders=list(map(replace, self.orders)),
            fills=self.fills.copy(),
            payments=self.payments.copy(),
            foreign_fills=self.foreign_fills.copy(),
        )

    def tighten(self, stop: Decimal | None, resting_stop: Decimal | None) -> bool:
        """Takes each level only if it is nearer the price. Returns whether either moved."""
        before = (self.stop, self.resting_stop)
        nearer = max if self.side is Side.LONG else min
        self.resting_stop = nearer(self.resting_stop, resting_stop or self.resting_stop)
        self.stop = nearer(self.stop, stop or self.stop, self.resting_stop)
        return before != (self.stop, self.resting_stop)

    def _mean_price(self, sign: int) -> Decimal | None:
        """The mean price of the buys (1) or the sells (-1)."""
        quantity = paid = ZERO
        for fill in self.fills:
            if fill.side.sign == sign:
                quantity, paid = quantity + fill.quantity, paid + fill.quantity * fill.price
        return paid / quantity if quantity else None
