"""Simulates order matching and funding for one symbol of the paper venue."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from tribunal.domain.market.book import Book
from tribunal.domain.market.breaks import LastPrices
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.instrument import Instrument, OrderSide, Settlement
from tribunal.domain.money import ZERO, exact, to_step
from tribunal.domain.time import SECOND, Millis, duration
from tribunal.domain.trading.order import (
    ExecutionReport,
    Fill,
    FundingPayment,
    Order,
    OrderReport,
    OrderRole,
    Status,
    triggers_on_fall,
)


class RestingOrder(Struct, frozen=True):
    """A stop or a target that waits for its price."""

    id: str
    is_stop: bool
    side: OrderSide
    quantity: Decimal
    price: Decimal
    since: Millis

    @property
    def below(self) -> bool:
        """Whether a fall triggers it."""
        return triggers_on_fall(self.side, self.is_stop)

    def reached(self, low: float, high: float) -> bool:
        """Whether prices over this range come to it, or beyond."""
        return low <= float(self.price) if self.below else high >= float(self.price)


class PaperMarket(Struct):
    """One symbol's simulated position, orders and cash.

    Reports, fills and payments go back to the latest entry. `cash` goes back to the start.
    """

    instrument: Instrument
    position: Decimal = ZERO
    cash: Decimal = ZERO
    mark: Decimal = ZERO
    seen_until: Millis = 0
    funded_until: Millis = 0
    resting: list[RestingOrder] = []
    reports: dict[str, OrderReport] = {}
    fills: list[Fill] = []
    payments: list[FundingPayment] = []
    last_candle: LastPrices | None = None

    @property
    def last_prices(self) -> LastPrices:
        return self.last_candle or LastPrices(float(self.mark), float(self.mark), self.seen_until)

    def report(self) -> ExecutionReport:
        reports = tuple(self.reports.values())
        return ExecutionReport(
            self.instrument.symbol, reports, tuple(self.fills), tuple(self.payments)
        )

    def reject(self, order: Order, reason: str, crossed: bool = False) -> None:
        self.reports[order.id] = OrderReport(
            order.id, Status.REJECTED, reason=reason, crossed=crossed
        )

    def objection(self, order: Order) -> str:
        """Returns why an exchange would refuse the order, or an empty string."""
        terms, entry = self.instrument, order.role is OrderRole.ENTRY
        if to_step(order.quantity, terms.lot) != order.quantity:
            return "the quantity is not a whole number of lots"
        if order.role is not OrderRole.EXIT and to_step(order.price, terms.tick) != order.price:
            return "the price is not a whole number of ticks"
        # A perpetual lets a position of any size be reduced.
        if (entry or terms.spot) and not terms.accepts(order.quantity, order.price):
            return "the order is below the market's minimum"
        rests = order.role in (OrderRole.STOP, OrderRole.TARGET)
        if rests and not terms.in_band(order.side, order.price, self.mark):
            return "the price is outside the market's band"
        if terms.max_quantity and order.quantity > terms.max_quantity:
            return "the order is above the market's maximum"
        if entry and terms.spot and order.side is OrderSide.SELL:
            return "there are no coins to sell"
        if not entry and self.position * order.side.sign >= 0:
            return "there is no position to reduce"
        return ""

    def take(self, order: Order, book: Book, now: Millis) -> None:
        """Fills an order against the book, an entry only up to its limit, and cancels the rest."""
        entry = order.role is OrderRole.ENTRY
        if entry and not self.resting:
            self.reports, self.fills, self.payments = {}, [], []
            self.seen_until = self.funded_until = now
            self.last_candle = None
        self.mark = exact(book.mid)
        wanted = order.quantity if entry else min(order.quantity, abs(self.position))
        levels = [
            (price, quantity)
            for price, quantity in book.walk(order.side, wanted)
            if not entry or order.side.sign * (order.price - price) >= 0
        ]
        self._execute(order.id, order.side, order.quantity, levels, now)

    def crosses(self, order: Order) -> bool:
        """Whether a stop or a target would trigger at once, by the last price seen."""
        return order.reached_by(self.mark)

    def rest(self, order: Order, now: Millis) -> None:
        if self.crosses(order):
            self.reject(order, "it would trigger at once", crossed=True)
            return
        is_stop = order.role is OrderRole.STOP
        resting = RestingOrder(order.id, is_stop, order.side, order.quantity, order.price, now)
        self.resting.append(resting)
        self.reports[order.id] = OrderReport(
            order.id, Status.OPEN, quantity=order.quantity, price=order.price
        )

    def cancel(self, order_id: str) -> None:
        if any(order.id == order_id for order in self.resting):
            self.resting = [order for order in self.resting if order.id != order_id]
            self.reports[order_id] = OrderReport(order_id, Status.CANCELED)

    def cancel_pair(self, stop_id: str) -> bool:
        """Cancels a spot stop with its target. Returns whether it was still resting."""
        found = any(order.id == stop_id for order in self.resting)
        if found:
            for order in self.resting:
                self.cancel(order.id)
        return found

    def follow(
        self, path: Candles, settlements: Sequence[Settlement], slippage: float, now: Millis
    ) -> None:
        """Triggers resting orders and charges funding over the candles since the last call.

        It never passes a price break: there the stop closes the position at the last price.
        """
        unbroken = self.last_prices.unbroken(path)
        if len(unbroken) == len(path):
            self._follow(path, settlements, slippage, now)
            return
        broke_at = path.time.item(len(unbroken))
        self._follow(unbroken, settlements, slippage, broke_at)
        if stop := next((order for order in self.resting if order.is_stop), None):
            self.resting.remove(stop)
            self.fill_before_break(stop, slippage, min(broke_at + duration(path.timeframe), now))

    def fill_before_break(self, order: Order | RestingOrder, slippage: float, time: Millis) -> None:
        """Fills an exit at the last price before a break, so that the break makes nothing."""
        price = self.mark * exact(1 + order.side.sign * slippage)
        level, earlier = (price, min(order.quantity, abs(self.position))), len(self.fills)
        self._execute(order.id, order.side, level[1], [level], time)
        self.fills[earlier:] = [replace(fill, at_break=True) for fill in self.fills[earlier:]]

    def _follow(
        self, path: Candles, settlements: Sequence[Settlement], slippage: float, now: Millis
    ) -> None:
        if not len(path):
            return
        length = duration(path.timeframe)
        low, high = min(path.low.tolist()), max(path.high.tolist())
        reached = [order for order in self.resting if order.reached(low, high)]
        triggers = [hit for order in reached if (hit := _trigger(order, path))]
        for opened, _, price, order in sorted(triggers, key=lambda hit: hit[:2]):
            if order in self.resting:
                self._fund(settlements, path, opened)
                self.resting.remove(order)
                worse = exact(price + order.side.sign * price * slippage)
                level = (worse, min(order.quantity, abs(self.position)))
                # When in the candle it happened is unknown, so the fill is dated at its end.
                self._execute(order.id, order.side, level[1], [level], min(opened + length, now))
        self._fund(settlements, path, now)
        self.mark, self.last_candle = exact(path.close[-1]), LastPrices.of(path)
        forming = path.closed_at > now
        self.seen_until = max(self.seen_until, path.closed_at - forming * length)

    def _execute(
        self,
        order_id: str,
        side: OrderSide,
        ordered: Decimal,
        levels: Sequence[tuple[Decimal, Decimal]],
        time: Millis,
    ) -> None:
        terms, filled = self.instrument, ZERO
        against_us = ROUND_CEILING if side is OrderSide.BUY else ROUND_FLOOR
        for number, (level, size) in enumerate(levels):
            price, quantity = to_step(level, terms.tick, against_us), to_step(size, terms.lot)
            if size == -side.sign * self.position:
                quantity = size  # The lot may have grown since the entry.
            if quantity:
                fee = price * quantity * terms.taker_fee
                fill = Fill(f"{order_id}-{number}", order_id, time, side, quantity, price, fee)
                self.fills.append(fill)
                self.position += fill.coins
                self.cash -= fill.coins * price + fee
                filled += quantity
        status = Status.FILLED if filled == ordered else Status.CANCELED
        self.reports[order_id] = OrderReport(order_id, status, filled, order_id)
        if not self.position:
            for order in self.resting:
                self.cancel(order.id)

    def _fund(self, settlements: Sequence[Settlement], path: Candles, until: Millis) -> None:
        for settlement in settlements:
            # Exchanges stamp a settlement a few milliseconds late.
            time = settlement.time - settlement.time % SECOND
            if self.position and self.funded_until < time <= until:
                before = path.closed_by(time)
                price = exact(before.close[-1] if len(before) else path.open[0])
                amount = self.position * price * exact(settlement.rate)
                self.payments.append(FundingPayment(f"funding-{time}", time, amount))
                self.cash -= amount
                self.funded_until = time


def _trigger(order: RestingOrder, path: Candles) -> tuple[Millis, int, float, RestingOrder] | None:
    """Returns when the order triggers, its turn within that candle, and the price that it finds.

    A gap comes first and fills at the open. After that the stop goes before the target, since a
    candle does not show which came first.
    """
    path, level = path.since(order.since), float(order.price)
    band = (level, inf) if order.below else (-inf, level)
    row = path.first_outside(*band)
    begun = row == 0 and path.time[0] < order.since
    if begun and not order.is_stop and band[0] < path.close[0] < band[1]:
        # That wick may be older than the order. Doubt counts against us: for stops, not targets.
        path, begun = path[1:], False
        row = path.first_outside(*band)
    if row is None:
        return None
    opened, first_price = int(path.time[row]), float(path.open[row])
    if not begun and not band[0] < first_price < band[1]:
        return opened, 0, first_price, order
    return opened, 1 if order.is_stop else 2, level, order
