"""The public side of the simulated venue, and an analyst that says anything."""

import asyncio

from domain.analysis.decision import Analysis
from domain.analysis.style import Regime
from domain.analysis.verdict import Action, AnalystId, Reading, Verdict
from domain.errors import Unavailable
from domain.market.book import Book
from domain.market.candles import Candles
from domain.market.instrument import Side
from domain.market.snapshot import Snapshot
from domain.time import MINUTE

ATR = 0.6


class Tape:
    """A `Market` of one-minute candles. It holds nothing later than now."""

    def __init__(self, world):
        self._world = world
        self._rows = [[world.now() - MINUTE, 100, 100, 100, 100, 1]]

    def record(self, price):
        now, last = self._world.now(), self._rows[-1]
        if now >= last[0] + MINUTE:
            self._rows.append([now - now % MINUTE, price, price, price, price, 1])
        else:
            last[2:5] = max(last[2], price), min(last[3], price), price

    async def snapshot(self, symbol, timeframe):
        candles = await self.candles(symbol, timeframe, 0)
        if self._world.faults.during("stale"):
            candles = candles[:-1]
        return Snapshot(self._world.exchange.instrument, self._world.now(), candles)

    async def book(self, symbol):
        await self._reach()
        return Book.around(self._world.now(), float(self._world.exchange.price), 0.0001)

    async def candles(self, symbol, timeframe, since):
        await self._reach()
        return Candles.from_rows("1m", self._rows).since(since).closed_by(self._world.now())

    async def _reach(self):
        await asyncio.sleep(self._world.faults.delay())
        if self._world.faults.during("outage"):
            raise Unavailable("the exchange is unreachable")


class Gambler:
    id = AnalystId("gambler", "random", "1m")

    def __init__(self, world):
        self._world = world

    async def analyse(self, brief):
        random = self._world.random
        await asyncio.sleep(random.uniform(0, 8))
        self._world.owner_meddles_in_debate()
        close = float(brief.snapshot.candles.close[-1])
        side = Side.LONG if brief.snapshot.instrument.spot else random.choice(list(Side))
        action, new_stop = Action.ENTER, None
        if brief.position:
            action = random.choice([Action.KEEP, Action.TIGHTEN, Action.TIGHTEN, Action.CLOSE])
            new_stop = close + random.uniform(-3, 3) * ATR
        stop, target = random.uniform(1, 2), random.uniform(1, 3)
        verdict = Verdict(side, action, 0.9, stop, target, new_stop=new_stop)
        return Analysis(self.id, Reading(close, ATR, Regime.NORMAL), verdict)
