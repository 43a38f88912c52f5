"""Starts the victim, audits its recovery, moves the market, and kills it in the midst of orders."""

import asyncio
import multiprocessing
import random
from collections import Counter
from time import monotonic

from daemon.settings.root import Settings
from daemon.state import read_store
from domain.time import HOUR, MINUTE, SECOND
from domain.trading.account import ACCOUNT, Account
from tests.exchange.model import Refused
from tests.exchange.simulator import Simulator
from tests.kills import victim
from tests.kills.audit import violations
from tests.support.live import Clock, symbol_on, until
from tests.support.live_daemon import live_sections

COINS = ("ETH", "SOL", "LTC")
_RISK = {"max_daily_loss": 0.9, "max_drawdown": 0.9, "max_side_risk": 0.5, "cooldown_candles": 0}
_RISK |= {"max_losing_streak": 10**6, "max_trades_per_day": 10**6}
_DOWNTIMES = (0, 0, 5 * SECOND, 2 * MINUTE, 9 * HOUR)
_PATIENCE_SECONDS = 120

# Each victim is a fork of a process that has only imported it, which saves seconds a life.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["tests.kills.victim", "daemon.startup.live", "ccxt.pro"])


class Killer:
    """`moments` counts where the kills landed. `recoveries` are in simulated milliseconds."""

    def __init__(self, exchange, state_dir, seed):
        self.moments, self.found, self.recoveries = Counter(), [], []
        self._exchange, self._state_dir, self._chance = exchange, state_dir, random.Random(seed)
        self._time = _processes.Value("q", Clock().now, lock=False)
        prices = {f"{coin}USDT": 100 for coin in COINS}
        self._sim = Simulator(clock=lambda: self._time.value, prices=prices)
        self.venue = self._sim.venue(exchange)

    async def run(self, kills):
        async with self._sim.serving():
            self._sections = live_sections(
                self._sim,
                self._exchange,
                self._state_dir,
                market={"symbols": [symbol_on(self._exchange, coin) for coin in COINS]},
                risk=_RISK,
                exits={"trailing_atr": 1.5, "partial_r": 0.4},
            )
            while self.moments.total() < kills and not self.found:
                await self._life(self._until_killed)
                self._time.value += self._chance.choice(_DOWNTIMES)
                self._move_a_price()
            await self._life(self._wind_up)

    async def _life(self, course):
        self._pipe, theirs = _processes.Pipe()
        arguments = self._sections, self._time, theirs, self._chance.random()
        self._process = _processes.Process(target=victim.live, args=arguments)
        self._process.start()
        self._killed = False
        try:
            await course()
        finally:
            self._process.kill()
            await until(lambda: not self._process.is_alive())
            self._sim.faults.clear()
            await asyncio.sleep(0.05)  # Requests that were already on their way still arrive.

    async def _until_killed(self):
        if self._chance.random() < 0.25:
            self._arm("while recovering, ")
        if await self._recovered():
            self._sim.faults.clear()
            self._pipe.send("trade")
            self._arm("")
            deadline = monotonic() + _PATIENCE_SECONDS
            while self._process.is_alive() and monotonic() < deadline:
                await asyncio.sleep(self._chance.uniform(0.02, 0.2))
                self._move_a_price()
        if not self._killed:
            with read_store(Settings(**self._sections), "live") as store:
                books = store.document(ACCOUNT, Account)
            self.found.append(f"it stopped trading; exit status {self._process.exitcode}, {books}")

    async def _wind_up(self):
        await self._recovered()
        self._pipe.send("flatten")
        await self._recovered()
        if self.venue.held() or self.venue.open_orders():
            self.found.append("flatten left something open")

    async def _recovered(self):
        await until(lambda: self._pipe.poll() or not self._process.is_alive(), _PATIENCE_SECONDS)
        if self._killed or not self._process.is_alive():
            return False
        self.recoveries.append(self._pipe.recv())
        self.found += violations(Settings(**self._sections), self.venue)
        return True

    def _arm(self, phase):
        """The kill comes with one of the next few order requests."""
        chance, faults = self._chance, self._sim.faults
        kind = chance.choice(["place", "place", "cancel"])
        if not phase:
            faults.fail(kind, lambda: None, times=chance.randrange(6))
        how = chance.choice(["lost on its way", "executed, unanswered", "within the last 20 ms"])
        moment = f"{phase}{kind} {how}"
        if how == "within the last 20 ms":
            loop, delay = asyncio.get_running_loop(), chance.uniform(0, 0.02)
            process = self._process
            faults.fail(kind, lambda: loop.call_later(delay, self._kill, process, moment), 1)
        else:
            faults.fail(kind, lambda: self._kill(self._process, moment, how), 1)

    def _kill(self, process, moment, how=""):
        if process is self._process and not self._killed:
            self._killed = True
            process.kill()
            self.moments[moment] += 1
        if how == "lost on its way":
            raise Refused("unknown")

    def _move_a_price(self):
        market = f"{self._chance.choice(COINS)}USDT"
        price = float(self.venue.tape(market).price)
        self.venue.set_price(market, price + self._chance.gauss((100 - price) / 10, 2))
