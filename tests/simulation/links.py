"""One life of the process: its unreliable links to the venue and the disk. It may die at any."""

import asyncio
from decimal import Decimal

import msgspec

from domain.errors import StorageFailed, Unavailable
from domain.time import SECOND
from domain.trading.order import OrderReport, Purpose, Statement, Status, Update
from tests.simulation.exchange import trade_of


class Links:
    """A `Venue`, a `Stream` and a `Journal`."""

    patience = 25 * SECOND

    def __init__(self, world):
        self.dead = asyncio.Event()
        self._world = world
        self._exchange, self._faults, self._random = world.exchange, world.faults, world.random
        self._symbol = world.exchange.instrument.symbol
        self._on_update = self._on_price = None

    def commit(self, records):
        if self._dies():
            return
        if self._faults.during("disk"):
            raise StorageFailed("no space left on device")
        self._world.store.commit(records)
        self._world.checks.journalled(records)
        self._dies()

    async def place(self, orders):
        await self._alive()
        self._world.checks.requesting()
        self._world.checks.sending(orders)
        unknown = Update(self._symbol, tuple(OrderReport(o.id, Status.UNKNOWN) for o in orders))
        if self._faults.during("outage") or self._faults.strike("rate_limit"):
            await asyncio.sleep(self._faults.delay())
            return unknown
        copies = [msgspec.structs.replace(order) for order in orders]
        await self._deliver(lambda: self._arrive(copies))
        if self._faults.strike("lost_reply", 2):
            await asyncio.sleep(self._random.uniform(0, 10))
            return unknown
        placed = [self._exchange.orders[order.id] for order in orders]
        ids = {each.venue_id for each in placed if self._exchange.instrument.spot}
        fills = tuple(fill for fill in self._exchange.fills if fill.venue_order_id in ids)
        return await self._reply(Update(self._symbol, tuple(p.report for p in placed), fills))

    async def cancel(self, order):
        await self._alive()
        self._world.checks.requesting()
        if self._faults.during("outage") or self._faults.strike("lost_cancel"):
            return await self._reply(Update(self._symbol))
        cancelled = await self._deliver(lambda: self._exchange.cancel(order.id))
        reports = () if self._faults.strike("lost_reply") else tuple(p.report for p in cancelled)
        return await self._reply(Update(self._symbol, reports))

    async def statement(self, symbol, trade):
        """Its parts are read at different moments, from lists that may each lag."""
        exchange, now = self._exchange, self._world.now
        since = trade.opened_at if trade else now()
        await self._query()
        seen = now() - self._faults.lag()
        fills = tuple(fill for fill in exchange.fills if since <= fill.time <= seen)
        payments = tuple(paid for paid in exchange.payments if paid.time >= since)
        await self._query()
        seen = now() - self._faults.lag()
        ours = [p for key, p in exchange.orders.items() if trade and trade_of(key) == trade.id]
        listed = filter(None, (placed.as_of(seen) for placed in ours))
        reports = tuple(report for report in listed if report.status is not Status.REJECTED)
        await self._query()
        update = Update(symbol, reports, fills, payments)
        return await self._reply(Statement(update, exchange.position, 0, Decimal(10_000)))

    async def run(self, on_update, on_price, on_health):
        self._on_update, self._on_price = on_update, on_price
        await asyncio.Event().wait()

    def stream(self, reports, fills):
        """Each message is delayed by itself, so they overtake one another."""
        if not (self._faults.during("outage") or self._faults.strike("lost_message")):
            for _ in range(1 + self._faults.strike("duplicate")):
                update = Update(self._symbol, reports, fills)
                self._later(lambda update=update: self._on_update(update))

    def stream_price(self, price):
        if not self._faults.during("outage"):
            self._later(lambda: self._on_price(self._symbol, price))

    def _later(self, tell):
        def arrive():
            if self._on_update and not self.dead.is_set():
                tell()

        asyncio.get_running_loop().call_later(self._faults.delay(), arrive)

    def _arrive(self, orders):
        faults, purpose = self._faults, orders[0].purpose
        spell = {Purpose.STOP: "no_stops", Purpose.EXIT: "no_exits"}.get(purpose)
        refuse = faults.during(spell) or faults.strike("rejection")
        partial = faults.strike("partial", 2)
        share = Decimal(self._random.choice(["0", "0.001", "0.3", "0.7"]) if partial else 1)
        self._world.checks.arriving(orders)
        self._exchange.place(orders, refuse, share)
        if purpose in (Purpose.STOP, Purpose.TARGET) and faults.during("drops"):
            self._exchange.cancel(orders[0].id)

    async def _deliver(self, act):
        """What is on the wire arrives even if its sender has died."""
        loop, world = asyncio.get_running_loop(), self._world
        done = loop.create_future()

        def arrive():
            world.in_flight -= 1
            result = act()
            if not done.done():
                done.set_result(result)

        world.in_flight += 1
        loop.call_later(self._faults.delay(), arrive)
        await self._alive()
        return await done

    async def _query(self):
        await self._reply(None)
        if self._faults.during("outage") or self._faults.strike("failed_query", 0.5):
            raise Unavailable("the venue is unreachable")

    async def _reply(self, answer):
        await asyncio.sleep(self._faults.delay())
        await self._alive()
        return answer

    async def _alive(self):
        if self._dies():
            await asyncio.Event().wait()

    def _dies(self):
        mortal = not self.dead.is_set() and not self._faults.over
        if mortal and self._random.random() < self._world.crash_rate:
            self._faults.note("crash")
            self.dead.set()
        return self.dead.is_set()
