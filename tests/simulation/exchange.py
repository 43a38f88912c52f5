"""What is really so at the simulated venue: one wallet, and a listing for each symbol."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

from tribunal.domain.market.instrument import OrderSide
from tribunal.domain.money import ZERO, to_step
from tribunal.domain.trading.order import (
    FINAL,
    Fill,
    FundingPayment,
    Order,
    OrderReport,
    OrderRole,
    Status,
)

RESTING = (OrderRole.STOP, OrderRole.TARGET)
_WIRE_MS = 200


def trade_of(order_id):
    return order_id[2:14]


@dataclass(eq=False)
class Placed:
    order: Order
    venue_id: str
    history: list = field(default_factory=list)  # (time, report)

    @property
    def report(self):
        return self.history[-1][1]

    def as_of(self, time):
        for at, report in reversed(self.history):
            if at <= time:
                return report
        return None


class Exchange:
    """Margin is at 1x, and the owner pays for their own trades from elsewhere."""

    def __init__(self, wallet):
        self.wallet = wallet
        self.listings = {}
        self.totals = defaultdict(lambda: Counter(cash=ZERO, fees=ZERO, funding=ZERO))  # By trade.

    @property
    def free(self):
        shorts = sum(min(each.ours, 0) * each.price for each in self.listings.values())
        return self.wallet + 2 * shorts


class ExchangeListing:
    """`trade` is the last one of ours that was entered, and `exposure` each one's signed coins."""

    def __init__(self, terms, owner_coins, world):
        self.terms, self.symbol, self.spot = terms, terms.symbol, terms.spot
        self.price = Decimal(100)
        self.orders, self.fills, self.payments = {}, [], []
        self.owner_coins, self.ours = owner_coins, ZERO
        self.trade, self.exposure = None, defaultdict(Decimal)
        self.resting, self.asked_to_cancel = [], set()
        self.out_of_reach = set()
        """What rested when the owner added to our position in an outage."""
        self.position_read_at = 0
        self._world, self._exchange, self._now = world, world.exchange, world.now

    @property
    def position(self):
        return self.owner_coins + self.ours

    @property
    def size(self):
        """What the last trade holds. On spot it may have sold older dust too."""
        held = self.exposure.get(self.trade, ZERO)
        return max(held, ZERO) if self.spot else abs(held)

    @property
    def shared(self):
        """Whether the owner holds part of a perpetual, so that reduce-only does not bound us."""
        return bool(self.owner_coins) and not self.spot

    @property
    def unbounded(self):
        """Whether a second order to sell our position could sell the owner's."""
        return self.spot or self.shared

    def stops(self):
        return [each.order for each in self.resting if each.order.role is OrderRole.STOP]

    def breaks_terms(self, order):
        terms, rests = self.terms, order.role in RESTING
        price = self.price if order.role is OrderRole.EXIT else order.price
        if order.quantity % terms.lot:
            return "LOT_SIZE"
        if order.role is not OrderRole.EXIT and price % terms.tick:
            return "PRICE_FILTER"
        if (self.spot or order.role is OrderRole.ENTRY) and (
            order.quantity * price < terms.min_notional
        ):
            return "NOTIONAL"
        return "PERCENT_PRICE" if rests and price < terms.sell_band.low * self.price else ""

    def objection(self, orders):
        first = orders[0]
        if any(self._reached(order) for order in orders if order.role in RESTING):
            return "would trigger immediately"
        if first.role is OrderRole.ENTRY:
            return "insufficient margin" * (first.quantity * self.price > self._exchange.free)
        if not self.spot:
            return "nothing to reduce" * (self.position * first.side.sign >= 0)
        locked = sum(stop.quantity for stop in self.stops())
        if first.quantity > self.position - locked:
            return "insufficient balance"
        ours = first.quantity <= self.ours - locked
        self._world.require(7, ours, f"{first.id} takes the owner's coins")
        return ""

    def place(self, order, share):
        """`share` is how much of a market order the book can take."""
        placed = self.orders[order.id] = Placed(order, f"{self.terms.base}v{len(self.orders)}")
        if order.role in RESTING:
            self.resting.append(placed)
            self._report(placed, Status.OPEN)
        else:
            entry = order.role is OrderRole.ENTRY
            too_dear = entry and order.side.sign * (self.price - order.price) > 0
            self._execute(placed, ZERO if too_dear else order.quantity * share)
        return placed

    def cancel(self, order_id):
        """Returns what was cancelled. On spot the two legs go together."""
        found = [placed for placed in self.resting if placed.order.id == order_id]
        if found and self.spot:
            found = self._pair(found[0])
        for placed in found:
            self._report(placed, Status.CANCELED)
        return found

    def move(self, price):
        self.price = price
        for placed in self.resting[:]:
            if self._reached(placed.order) and placed in self.resting and not self._spared(placed):
                for sibling in self._pair(placed) if self.spot else ():
                    if sibling is not placed:
                        self._report(sibling, Status.CANCELED)
                self._execute(placed, placed.order.quantity)

    def charge_funding(self):
        if not self.spot and self.ours:
            amount = self.ours * self.price * Decimal("0.0001")
            self.payments.append(FundingPayment(f"p{len(self.payments)}", self._now(), amount))
            self._exchange.totals[self.trade].update(cash=-amount, funding=amount)
            self._exchange.wallet -= amount

    def close_by_hand(self, liquidation=False):
        side, size = OrderSide.SELL if self.ours > 0 else OrderSide.BUY, self.size
        if self.spot:
            size = self.cancel(self.stops()[0].id)[0].order.quantity
        self._fill(f"owner{len(self.fills)}", self.trade, side, size, liquidation)

    def owner_trades(self, coins):
        self._fill(
            f"owner{len(self.fills)}",
            None,
            OrderSide.BUY if coins > 0 else OrderSide.SELL,
            abs(coins),
        )

    def _spared(self, placed):
        """An order that the venue will not cancel can take the owner's coins, whatever we do."""
        excused = self.asked_to_cancel
        if not self._world.checks.deadlines[self.symbol].sees_again():
            excused = excused | self.out_of_reach
        return self.shared and not self.ours and placed.order.id in excused

    def _crossed_our_stop(self, order):
        """Beside the owner's perpetual, an exit on the wire as our stop fills takes their coins.

        Only giving up the stop could prevent that, so it is left out once the stop was put back.
        """
        if not (self.shared and not self.ours and order.role is OrderRole.EXIT):
            return False
        own = [p for p in self.orders.values() if trade_of(p.order.id) == trade_of(order.id)]
        tried = self._world.checks.exits_sent[trade_of(order.id)] > 1
        put_back = tried and sum(p.order.role is OrderRole.STOP for p in own) > 1
        return put_back and any(
            p.order.role is OrderRole.STOP
            and p.report.filled
            and self._now() - p.history[-1][0] < _WIRE_MS
            for p in own
        )

    def _pair(self, placed):
        return [each for each in self.resting if each.order.sent_at == placed.order.sent_at]

    def _reached(self, order):
        falling = (order.side is OrderSide.SELL) == (order.role is OrderRole.STOP)
        return self.price <= order.price if falling else self.price >= order.price

    def _execute(self, placed, quantity):
        order, lot = placed.order, self.terms.lot
        trade = trade_of(order.id)
        if quantity < order.quantity:
            quantity = to_step(quantity, lot)
        if order.role is not OrderRole.ENTRY:
            quantity = min(quantity, max(-order.side.sign * self.position, ZERO))
            if self._crossed_our_stop(order):
                self._world.faults.note("excused exit beside a fired stop")
                quantity = ZERO
            ours = quantity <= abs(self.ours)
            self._world.require(7, ours, f"{order.id} reduces the owner's position")
            if not self.spot:
                trade = self.trade  # It reduces what is held now, whichever trade sent it.
        elif quantity:
            self.trade = trade
        first = to_step(quantity * Decimal("0.4"), lot) * (self._world.random.random() < 0.5)
        for part in filter(None, (first, quantity - first)):
            self._fill(placed.venue_id, trade, order.side, part)
        status = Status.FILLED if quantity == order.quantity else Status.CANCELED
        self._report(placed, status, quantity)

    def _fill(self, venue_id, trade, side, quantity, liquidation=False):
        in_coin = quantity * self.terms.taker_fee
        fill = Fill(
            f"{self.terms.base}f{len(self.fills)}",
            venue_id,
            self._now(),
            side,
            quantity,
            self.price,
            in_coin * self.price,
            in_coin if self.spot and side is OrderSide.BUY else ZERO,
            liquidation,
        )
        self.fills.append(fill)
        coins = side.sign * quantity - fill.fee_in_coin
        if trade is None:
            self.owner_coins += coins
        else:
            self.exposure[trade] += coins
            self.ours += coins
            cash = -coins * self.price - fill.fee
            self._exchange.totals[trade].update(cash=cash, fees=fill.fee)
            self._exchange.wallet += cash
        self._world.publish(self, (), (fill,))

    def _report(self, placed, status, filled=ZERO):
        order = placed.order
        if status in FINAL and placed in self.resting:
            self.resting.remove(placed)
        price = order.price if order.role in RESTING else None
        # As on Binance, a stop has no id for its fills until it has triggered.
        venue_id = placed.venue_id if filled else ""
        report = OrderReport(order.id, status, filled, venue_id, order.quantity, price)
        placed.history.append((self._now(), report))
        self._world.publish(self, (report,), ())
