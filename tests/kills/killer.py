"""Starts the daemon, audits its recovery, lets it trade, and kills it in the midst of orders.

Each life names another model. A new analyst has decided no candle yet, so every symbol is debated
at once, and no life waits for a close.
"""

import asyncio
import random
from collections import Counter
from threading import Event
from time import monotonic

from tests.exchange.model import Refused
from tests.exchange.simulator import Simulator
from tests.kills.audit import violations
from tests.kills.process import Process
from tests.support.live import symbol_on
from tests.support.live_daemon import live_sections
from tests.support.model_server import ModelServer
from tribunal.daemon.settings.root import Settings

COINS = ("ETH", "SOL", "LTC", "BNB", "LINK")
_RISK = {"max_daily_loss": 0.9, "max_drawdown": 0.9, "max_side_risk": 0.5, "max_open_risk": 0.5}
_RISK |= {"max_losing_streak": 10**6, "max_trades_per_day": 10**6, "cooldown_candles": 0}
_RISK |= {"max_positions": len(COINS), "max_notional": 0.1, "max_drift_atr": 100}
_EXITS = {"trailing_atr": 1.5, "partial_r": 0.4}
_TIMEOUT_SECONDS = 200
"""On Hyperliquid, five symbols' first snapshots take over two minutes of the rate limit."""


class _Model(ModelServer):
    """Answers only while `allowed` is set, so that no entry disturbs an audit."""

    def __init__(self):
        super().__init__()
        self.allowed = Event()

    def answer(self, request):
        self.allowed.wait()
        return super().answer(request)


class Killer:
    """`moments` counts where the kills landed. `recoveries` holds the seconds from each start of
    the process until its books agreed with the venue, with what was wrong the longest."""

    def __init__(self, exchange, state_dir, seed):
        self.moments, self.found, self.recoveries = Counter(), [], []
        self._exchange, self._state_dir, self._chance = exchange, state_dir, random.Random(seed)
        self._sim = Simulator(prices={f"{coin}USDT": 100 for coin in COINS})
        self.venue = self._sim.venue(exchange)
        for coin in COINS:  # Hourly funding at the usual rate would outweigh a new analyst's edge.
            self.venue.tape(f"{coin}USDT").funding_rate /= 10

    async def run(self, kills):
        async with self._sim.serving():
            with _Model() as self._model:
                while self._wants_more(kills) and not self.found:
                    await self._life(self._until_killed)
                    self._move_a_price()
                if not self.found:
                    await self._life(self._wind_up)

    def _wants_more(self, kills):
        """The first few kills may all fall before a second symbol has been traded."""
        several = len({order.symbol for order in self.venue.orders}) > 1
        return self.moments.total() < (kills if several else kills + 10)

    async def _life(self, course):
        self._sections = live_sections(
            self._sim,
            self._exchange,
            self._state_dir,
            market={"symbols": [symbol_on(self._exchange, coin) for coin in COINS]},
            model={"name": f"scripted-{self.moments.total()}", "base_url": self._model.url},
            dashboard={"port": 0},
            debate={"daily_tokens": 10**9},
            risk=_RISK,
            exits=_EXITS,
        )
        self._model.allowed.clear()
        self._process, self._killed = Process(self._sections), False
        try:
            await course()
        finally:
            self._process.kill()
            self._model.allowed.set()
            self._model.requests.clear()
            self._sim.faults.clear()
            await asyncio.sleep(0.05)  # Requests that were already on their way still arrive.

    async def _until_killed(self):
        if self._chance.random() < 0.25:
            self._arm("while recovering, ", 0)
        if not await self._recovered():
            return
        self._sim.faults.clear()
        self._arm("", self._chance.randrange(6))
        sides = ("long",) if self._exchange == "binance" else ("long", "short")
        self._model.verdict = {"side": self._chance.choice(sides), "target_atr": 5}
        self._model.allowed.set()
        deadline, orders = monotonic() + _TIMEOUT_SECONDS, len(self.venue.orders)
        while self._process.alive and monotonic() < deadline:
            await asyncio.sleep(self._chance.uniform(0.05, 0.4))
            self._move_a_price()
            if self._chance.random() < 0.3:
                await self._close_a_position()
        if len(self.venue.orders) > orders:  # It may have run out of positions to close.
            self._kill(self._process, "between orders")
        if not self._killed:
            self.found.append(f"it stopped trading; {self._process.last_words()}")

    async def _close_a_position(self):
        reply = await self._process.ask("status")
        if reply and reply.overview.positions:
            await self._process.ask("close", self._chance.choice(reply.overview.positions).symbol)

    async def _wind_up(self):
        if await self._recovered():
            await self._process.ask("flatten")
            if await self._recovered(flat=True) and self.venue.open_orders():
                self.found.append("flatten left an order open")

    async def _recovered(self, flat=False):
        """Waits until the daemon answers and the audit finds nothing. False if it never does."""
        start, found = monotonic(), ["no answer from the daemon"]
        while found and self._process.alive and monotonic() < start + _TIMEOUT_SECONDS:
            await asyncio.sleep(0.2)
            waited_for = found[0]
            if reply := await self._process.ask("status"):
                found = list(violations(Settings(**self._sections), self.venue))
                found += [f"{t.symbol} is still open" for t in reply.overview.positions if flat]
                halts = reply.overview.account.halts
                # It may have been down too long with no stop. Any other halt is a fault.
                if list(halts) == ["unprotected"] and not flat:
                    await self._process.ask("resume")
                found += [
                    f"halted: {halt}" for rule, halt in halts.items() if rule != "unprotected"
                ]
        if self._killed:
            return False
        if found:
            self.found += [*found, self._process.last_words()]
        elif not flat:
            self.recoveries.append((monotonic() - start, waited_for))
        return not found

    def _arm(self, phase, spared):
        """The kill comes with an order request, after `spared` others."""
        chance, faults, process = self._chance, self._sim.faults, self._process
        hows = ("lost on its way", "executed, unanswered", "within the last 20 ms")
        how, delay = chance.choice(hows), chance.uniform(0, 0.02)

        def strike(kind):
            moment = f"{phase}{kind} {how}"
            if how == "within the last 20 ms":
                asyncio.get_running_loop().call_later(delay, self._kill, process, moment)
            else:
                self._kill(process, moment)
            if how == "lost on its way":
                raise Refused("unknown")

        for kind, times in (("place", spared), ("cancel", spared // 2)):
            faults.fail(kind, lambda: None, times)
            faults.fail(kind, lambda kind=kind: strike(kind), 1)

    def _kill(self, process, moment):
        if process.alive:
            self._killed = True
            process.kill()
            self.moments[moment] += 1

    def _move_a_price(self):
        """Only where a position is open. A drift from the last close would refuse an entry."""
        market = f"{self._chance.choice(COINS)}USDT"
        if not self.venue.open_orders(market):
            return
        price = float(self.venue.tape(market).price)
        self.venue.set_price(market, price + self._chance.gauss((100 - price) / 10, 0.5))
