"""What is really so at the simulated venue."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

from domain.market.instrument import Side
from domain.money import ZERO, to_step
from domain.trading.order import FINAL, Fill, Order, OrderReport, Payment, Purpose, Status


def trade_of(order_id):
    return order_id[2:14]


@dataclass
class Placed:
    order: Order
    venue_id: str
    history: list = field(default_factory=list)  # (time, report)

    @property
    def report(self):
        return self.history[-1][1]

    def as_of(self, time):
        return next((report for at, report in reversed(self.history) if at <= time), None)


class Exchange:
    def __init__(self, instrument, random, now, require, owner_coins):
        self.instrument = instrument
        self.price = Decimal(100)
        self.orders = {}
        self.fills = []
        self.payments = []
        self.owner_coins = owner_coins
        self.exposure = defaultdict(Decimal)  # Signed coins, by trade.
        self.totals = Counter(cash=ZERO, fees=ZERO, funding=ZERO)
        self.on_news = lambda reports, fills: None
        self._random, self._now, self._require = random, now, require
        self._resting = []

    @property
    def position(self):
        return self.owner_coins + sum(self.exposure.values())

    def resting(self, trade=None, purpose=None):
        return [
            placed
            for placed in self._resting
            if trade in (None, trade_of(placed.order.id))
            and purpose in (None, placed.order.purpose)
        ]

    def place(self, orders, refuse, share):
        """`share` is how much of a market order the book can take."""
        crossed = any(self._reached(o) for o in orders if o.purpose in ("stop", "target"))
        refusal = "refused" if refuse else "crossed" if crossed else self._objection(orders[0])
        for order in orders:
            placed = self.orders[order.id] = Placed(order, f"v{len(self.orders)}")
            if refusal:
                report = OrderReport(order.id, Status.REJECTED, reason=refusal, crossed=crossed)
                placed.history.append((self._now(), report))
            elif order.purpose in (Purpose.STOP, Purpose.TARGET):
                self._resting.append(placed)
                self._report(placed, Status.OPEN)
            else:
                too_dear = order.purpose is Purpose.ENTRY and (
                    order.side.sign * (self.price - order.price) > 0
                )
                self._execute(placed, ZERO if too_dear else order.quantity * share)

    def cancel(self, order_id):
        """Returns what was cancelled. On spot the two legs go together."""
        found = [placed for placed in self._resting if placed.order.id == order_id]
        if found and self.instrument.spot:
            found = self.resting(trade_of(order_id))
        for placed in found:
            self._report(placed, Status.CANCELED)
        return found

    def move(self, price):
        self.price = price
        for placed in self.resting():
            if placed in self._resting and self._reached(placed.order):
                self._resting.remove(placed)
                if self.instrument.spot:
                    for sibling in self.resting():
                        self._report(sibling, Status.CANCELED)
                self._execute(placed, placed.order.quantity)

    def charge_funding(self):
        if not self.instrument.spot and (size := sum(self.exposure.values())):
            amount = size * self.price * Decimal("0.0001")
            self.payments.append(Payment(f"p{len(self.payments)}", self._now(), amount))
            self.totals.update(cash=-amount, funding=amount)

    def close_by_hand(self, trade, liquidation=False):
        size = self.exposure[trade]
        if self.instrument.spot:
            self.cancel(self.resting(trade)[0].order.id)
        side = Side.SHORT if size > 0 else Side.LONG
        self._fill("owner", trade, side, to_step(abs(size), self.instrument.lot), liquidation)

    def owner_trades(self, coins):
        self._fill("owner", None, Side.LONG if coins > 0 else Side.SHORT, abs(coins))

    def _objection(self, order):
        if order.purpose is Purpose.ENTRY:
            return ""
        if not self.instrument.spot:
            return "nothing to reduce" if self.position * order.side.sign >= 0 else ""
        if not self.instrument.accepts(order.quantity, min(order.price, self.price)):
            return "below the minimum"
        locked = max((placed.order.quantity for placed in self._resting), default=ZERO)
        if order.quantity > self.position - locked:
            return "insufficient balance"
        ours = self.exposure[trade_of(order.id)] - locked
        self._require(7, order.quantity <= ours, f"{order.id} takes the owner's coins")
        return ""

    def _reached(self, order):
        falling = (order.side is Side.SHORT) == (order.purpose is Purpose.STOP)
        return self.price <= order.price if falling else self.price >= order.price

    def _execute(self, placed, quantity):
        order, lot = placed.order, self.instrument.lot
        trade = trade_of(order.id)
        if order.purpose is not Purpose.ENTRY:
            quantity = min(quantity, max(-order.side.sign * self.position, ZERO))
            ours = abs(self.exposure[trade])
            self._require(7, quantity <= ours, f"{order.id} reduces the owner's position")
        quantity = to_step(quantity, lot)
        first = to_step(quantity * self._random.choice([1, Decimal("0.4")]), lot)
        for part in filter(None, (first, quantity - first)):
            self._fill(placed.venue_id, trade, order.side, part)
        status = Status.FILLED if quantity == order.quantity else Status.CANCELED
        self._report(placed, status, quantity)

    def _fill(self, venue_id, trade, side, quantity, liquidation=False):
        in_coin = quantity * self.instrument.taker_fee
        fill = Fill(
            f"f{len(self.fills)}",
            venue_id,
            self._now(),
            side,
            quantity,
            self.price,
            in_coin * self.price,
            in_coin if self.instrument.spot and side is Side.LONG else ZERO,
            liquidation,
        )
        self.fills.append(fill)
        coins = side.sign * quantity - fill.fee_in_coin
        if trade is None:
            self.owner_coins += coins
        else:
            self.exposure[trade] += coins
            paid_in_cash = ZERO if fill.fee_in_coin else fill.fee
            self.totals.update(
                cash=-side.sign * quantity * self.price - paid_in_cash, fees=fill.fee
            )
        self.on_news((), (fill,))

    def _report(self, placed, status, filled=ZERO):
        order = placed.order
        if status in FINAL and placed in self._resting:
            self._resting.remove(placed)
        price = order.price if order.purpose in (Purpose.STOP, Purpose.TARGET) else None
        # As on Binance, a stop has no id for its fills until it has triggered.
        venue_id = placed.venue_id if filled else ""
        report = OrderReport(order.id, status, filled, venue_id, order.quantity, price)
        placed.history.append((self._now(), report))
        self.on_news((report,), ())
