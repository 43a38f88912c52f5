"""One seeded run: twelve troubled minutes, then calm, then everything is closed and counted."""

import asyncio
from decimal import Decimal
from random import Random

from msgspec.structs import replace

from daemon.analysts import Appointment
from daemon.engine.core import Engine, Policy
from daemon.runtime.recorder import Recorder
from daemon.runtime.trader import Parts, Trader
from daemon.startup.assembly import load_saved
from domain.analysis.style import STYLES
from domain.market.instrument import Instrument
from domain.records import Instruction
from domain.time import MINUTE
from domain.trading.account import ACCOUNT, Account
from risk.gate import Gate
from risk.settings import CostSettings, ExitSettings, RiskSettings
from tests.simulation.clock import VirtualLoop
from tests.simulation.exchange import Exchange
from tests.simulation.faults import Faults
from tests.simulation.invariants import Checks
from tests.simulation.links import Links
from tests.simulation.market import Gambler, Tape

TROUBLE_SECONDS = 12 * 60
CALM_SECONDS = 10 * 60
_TICK = Decimal("0.01")


class CheckedEngine(Engine):
    checks = None

    def step(self, event):
        out = super().step(event)
        self.checks(event, out)
        return out


class World:
    def __init__(self, seed, store, trace=None):
        self.random = random = Random(seed)
        self.store, self.loop = store, VirtualLoop()
        self.now = self.loop.now
        self.faults = Faults(random, self.now)
        self.checks = Checks(self)
        self.crash_rate = random.choice([0, 0.002, 0.01, 0.03])
        self.in_flight = 0
        spot = random.random() < 0.5
        symbol = "SIM/USDT" if spot else "SIM/USDT:USDT"
        instrument = Instrument(
            symbol, "SIM", "USDT", spot, Decimal("0.0005"), _TICK, _TICK, min_notional=Decimal(5)
        )
        owner_coins = Decimal(random.choice([0, 500]) if spot else 0)
        self.exchange = Exchange(instrument, random, self.now, self.checks.require, owner_coins)
        self.exchange.on_news = lambda *news: self._streams and self._links.stream(*news)
        self._streams = random.random() < 0.8
        self._tape, self._trace = Tape(self), trace
        self._links = self.trader = None
        risk = RiskSettings(trust="claimed", breakers=random.random() < 0.3, cooldown_candles=0)
        exits = ExitSettings(
            mode=random.choice(["hard", "hard", "soft"]),
            break_even_r=random.choice([None, 0.5]),
            trailing_atr=random.choice([None, 1]),
            partial_r=random.choice([None, 0.4]),
        )
        style = replace(STYLES["scalp"], timeframe="1m", horizon=random.choice([2, 5]))
        gate = Gate(risk, exits, CostSettings(), "quarter")
        self._policy = Policy([symbol], style, gate, risk, exits, Links.patience)

    def run(self):
        """Raises the first violation."""
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self._run())
        if self.checks.violation:
            raise self.checks.violation

    def owner_meddles_in_debate(self):
        exchange = self.exchange
        flat = not self.trader.engine.positions and not any(exchange.exposure.values())
        if (
            flat
            and not (exchange.instrument.spot or self.faults.over)
            and self.random.random() < (0.5 if exchange.owner_coins else 0.05)
        ):
            exchange.owner_trades(-exchange.owner_coins or Decimal(3))

    async def _run(self):
        self._links = Links(self)
        living = asyncio.create_task(self._live_and_die())
        for second in range(TROUBLE_SECONDS + CALM_SECONDS):
            self.faults.over = second >= TROUBLE_SECONDS
            self._pass_a_second(second)
            await asyncio.sleep(1)
            if living.done():
                living.result()
            if self.checks.violation or (self.faults.over and await self._wound_up(second)):
                break
        self.checks.at_the_end(self.store, self.store.document(ACCOUNT, Account))

    async def _wound_up(self, second):
        if self.trader is None or second < TROUBLE_SECONDS + 70:
            return False
        if not self.trader.engine.account.paused or self.trader.engine.positions:
            await self.trader.instruct(Instruction("flatten", "cli"))
            return False
        return True

    def _pass_a_second(self, second):
        exchange, random = self.exchange, self.random
        self.faults.each_second()
        gap = random.random() < 0.003
        price = exchange.price + Decimal(random.gauss(0, 1.5 if gap else 0.07)).quantize(_TICK)
        exchange.move(max(price, Decimal(85)))
        self._tape.record(float(exchange.price))
        if self._streams:
            self._links.stream_price(float(exchange.price))
        if second % 100 == 50:
            exchange.charge_funding()
        if not self.faults.over and random.random() < 0.004:
            self._owner_meddles()
        if self.trader is None:
            self.faults.note("down")
        self.checks.each_second()

    def _owner_meddles(self):
        exchange, random = self.exchange, self.random
        stops = exchange.resting(purpose="stop")
        quiet = self.trader is None or self.trader.engine.settled
        if stops and quiet and not self.in_flight and random.random() < 0.6:
            trade = stops[0].order.id[2:14]
            held, perpetual = exchange.exposure[trade], not exchange.instrument.spot
            if held and perpetual and self.trader and random.random() < 0.5:
                self.faults.note("owner_adds")
                exchange.owner_trades(Decimal(3).copy_sign(held))
            elif held:
                self.faults.note("owner")
                if random.random() < 0.3 or (perpetual and exchange.owner_coins):
                    exchange.cancel(stops[0].order.id)
                else:
                    exchange.close_by_hand(trade, perpetual and random.random() < 0.3)
        elif exchange.instrument.spot:
            exchange.owner_trades(Decimal(2))

    async def _live_and_die(self):
        while True:
            links = self._links
            trader = self.trader = self._start(links)
            tasks = [asyncio.create_task(job) for job in (self._work(trader), trader.listen())]
            dying = asyncio.create_task(links.dead.wait())
            await asyncio.wait([dying, trader.fault, tasks[0]], return_when="FIRST_COMPLETED")
            if not links.dead.is_set():
                (trader.fault if trader.fault.done() else tasks[0]).result()
            self.trader = None
            if self._trace:
                self._trace(self.loop.time(), "CRASH", None)
            for task in tasks:
                task.cancel()
            await trader.abandon()
            await asyncio.sleep(self.random.choice([1, 1, 5, 60]))
            self._links = Links(self)

    def _start(self, links):
        def random_hex():
            return self.random.randbytes(16).hex()

        def checks(event, out):
            if not links.dead.is_set():
                if self._trace:
                    self._trace(self.loop.time(), event, out)
                self.checks.after_event(engine)

        engine = CheckedEngine(self._policy, load_saved(self.store, Decimal(10_000)), random_hex)
        engine.checks = checks
        parts = Parts(
            "live",
            "simulated",
            self.now,
            random_hex,
            self._tape,
            links,
            Recorder(links),
            Appointment(Gambler(self)),
            MINUTE,
            "",
            stream=links,
        )
        return Trader(engine, parts)

    async def _work(self, trader):
        symbol, minute = self.exchange.instrument.symbol, None
        async with asyncio.TaskGroup() as jobs:
            jobs.create_task(trader.poll_all())
            while True:
                trader.tick()
                await asyncio.sleep(1)
                if minute != (minute := self.now() // MINUTE):
                    jobs.create_task(trader.cycle(symbol))
                if self.now() // 1000 % 30 == 0:
                    jobs.create_task(trader.poll(symbol))
                if not self.faults.over and self.random.random() < 0.01:
                    verb = self.random.choice(["pause", "close", "flatten", *["resume"] * 9])
                    await trader.instruct(Instruction(verb, "cli", symbol))
