"""The invariants, checked against what is really so at the venue.

Look-ahead and secrets (8 and 9) cannot arise here: the tape has no future, and the venue no key.
"""

from collections import deque
from decimal import Decimal

from domain.analysis.decision import Decision
from domain.money import to_step
from domain.time import MINUTE, SECOND
from domain.trading.order import Purpose, Status
from domain.trading.trade import Trade
from tests.simulation.exchange import trade_of

PROMPT = 3 * SECOND
"""With no fault about, a position has its stop within this long."""
RECOVERY = 60 * SECOND
"""After the last fault: an unknown order is outwaited, then replaced."""
BURST = 20
"""Orders and cancels in any five seconds. More is a loop."""


class Violation(AssertionError):
    pass


class Checks:
    def __init__(self, world):
        self._world = world
        self.violation = None
        self._journalled = set()
        self._candle_of = {}
        self._sent = set()
        self._entered = set()
        self._tightest = {}
        self._naked_since = {}
        self._closed = set()
        self._requests = deque(maxlen=BURST)

    def require(self, invariant, holds, what):
        """Noted, not raised: the daemon's supervisors would catch an exception."""
        if not holds and self.violation is None:
            seconds = self._world.loop.time()
            self.violation = Violation(f"invariant {invariant} at {seconds:.1f} s: {what}")

    def journalled(self, records):
        for record in records:
            if isinstance(record, Decision):
                self._candle_of[record.id] = record.candle_close
            elif isinstance(record, Trade):
                self._journalled.update(order.id for order in record.orders)
                if record.closed_at is not None and record.id not in self._closed:
                    self._closed.add(record.id)
                    self._check_closed(record)

    def requesting(self):
        now, latest = self._world.now(), self._requests
        latest.append(now)
        self.require(1, len(latest) < BURST or now - latest[0] > 5 * SECOND, "orders in a loop")

    def sending(self, orders):
        world = self._world
        for order in orders:
            entry, trade = order.purpose is Purpose.ENTRY, trade_of(order.id)
            excused = not entry and world.faults.counts["disk"]
            self.require(1, order.id in self._journalled or excused, f"{order.id} not journalled")
            self.require(1, order.id not in self._sent, f"{order.id} was sent twice")
            self._sent.add(order.id)
            if entry:
                self.require(1, trade not in self._entered, f"{trade} was entered twice")
                self._entered.add(trade)
                self._check_entry(trade)

    def arriving(self, orders):
        for order in orders:
            trade = trade_of(order.id)
            self.require(5, trade not in self._closed, f"{order.id} arrived after its position")
            if order.purpose is Purpose.STOP:
                for resting in self._world.exchange.resting(trade, Purpose.STOP):
                    widened = order.side.sign * (order.price - resting.order.price) > 0
                    self.require(5, not widened, f"{order.id} is wider than the resting stop")

    def after_event(self, engine):
        exchange = self._world.exchange
        for trade in engine.positions:
            ids = [fill.id for fill in trade.fills]
            real = {fill.id: fill.quantity for fill in exchange.fills} if ids else {}
            grown = any(f.quantity > real.get(f.id, f.quantity) for f in trade.fills)
            once = len(ids) == len(set(ids)) and not grown
            self.require(3, once, f"{trade.id} has a fill booked twice")
            tightest = self._tightest.get((engine, trade.id), trade.plan.resting_stop)
            widened = trade.side.sign * (trade.resting_stop - tightest) < 0
            self.require(5, not widened, f"the stop of {trade.id} moved away")
            self._tightest[engine, trade.id] = trade.resting_stop
            for order in trade.orders:
                if not order.working and (placed := exchange.orders.get(order.id)):
                    real = placed.report.status
                    denied = order.status is Status.REJECTED and real is not Status.REJECTED
                    self.require(2, not denied, f"{order.id} is {real}, but taken as rejected")

    def each_second(self):
        exchange, now = self._world.exchange, self._world.now()
        for trade in list(exchange.exposure):
            size = self._sellable(trade)
            stops = exchange.resting(trade, Purpose.STOP)
            if not size or any(placed.order.quantity >= size for placed in stops):
                self._naked_since.pop(trade, None)
            else:
                since = self._naked_since.setdefault(trade, now)
                excused_until = max(since, self._world.faults.last + RECOVERY) + PROMPT
                self.require(4, now <= excused_until, f"{trade} has {size} and no stop")

    def at_the_end(self, store, account):
        exchange = self._world.exchange
        self.require(3, not store.open_trades(), "a trade is still open after flatten")
        self.require(5, not exchange.resting(), "an order still rests")
        ours = {"cash": account.net_pnl, "fees": account.fees, "funding": account.funding}
        for name, booked in ours.items():
            real = exchange.totals[name]
            self.require(3, abs(booked - real) < Decimal("1e-12"), f"{name}: {booked}, not {real}")
        summed = sum(trade.net_pnl for trade in store.trades())
        self.require(3, summed == account.net_pnl, "the trades do not sum to the account")

    def _check_entry(self, trade):
        world = self._world
        account, exchange = world.trader.engine.account, world.exchange
        self.require(6, not (account.paused or account.halts), f"{trade} entered while barred")
        age = world.now() - self._candle_of.get(trade, 0)
        self.require(6, age <= MINUTE + SECOND, f"{trade} entered on stale data")
        unfinished = set(exchange.exposure) - self._closed
        self.require(6, not unfinished, f"{trade} entered before {unfinished} was reconciled")
        owners = exchange.owner_coins and not exchange.instrument.spot
        self.require(7, not owners, f"{trade} entered on the owner's position")

    def _check_closed(self, trade):
        exchange = self._world.exchange
        self.require(5, not exchange.resting(trade.id), f"an order outlives {trade.id}")
        real = abs(exchange.exposure.get(trade.id, 0))
        self.require(2, real == trade.size, f"{trade.id} closed holding {real}, not {trade.size}")
        self.require(4, not self._sellable(trade.id, 2), f"{trade.id} was abandoned")

    def _sellable(self, trade, margin=1):
        exchange = self._world.exchange
        if trade not in exchange.exposure:
            return 0
        size = to_step(abs(exchange.exposure[trade]), exchange.instrument.lot)
        dust = exchange.instrument.spot and not exchange.instrument.accepts(size / margin, 80)
        return 0 if dust else size
