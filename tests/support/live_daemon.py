"""The live daemon in this process: real engine, store and ccxt, on the simulator."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from decimal import Decimal

from tests.support.live import MARKET, keys_on, our_id, simulator, streams_open, symbol_on, until
from tests.support.paper_daemon import FixedAtrMarket
from tribunal.adapters.exchange.market import ExchangeMarket
from tribunal.daemon.runtime.recorder import SyncRecorder
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.startup.assembly import assemble
from tribunal.daemon.startup.restore import read_state
from tribunal.daemon.state import open_store
from tribunal.domain.analysis.decision import Decision
from tribunal.domain.analysis.signal import Analysis, Signal
from tribunal.domain.analysis.verdict import Action, AnalystId, Verdict
from tribunal.domain.market.instrument import Side
from tribunal.domain.ports import Analyst
from tribunal.domain.records import Command, Notice
from tribunal.domain.time import HOUR, SECOND


def live_sections(sim, exchange, state_dir, **sections):
    live = {"capital": 10_000, "probation": True}
    return {
        "state_dir": str(state_dir),
        "exchange": {"id": exchange, "base_url": sim.url},
        "market": {"symbols": [symbol_on(exchange)]},
        "model": {"name": "baseline"},
        "feeds": {"enabled": False},
        **sections,
        "live": live | keys_on(sim, exchange) | sections.get("live", {}),
    }


class EnteringAnalyst:
    """Always wants in. At a price of 100, a long has its stop at 95 and its target at 108."""

    id = AnalystId("scripted", "1", "1h")

    def __init__(self):
        self.side, self.requests = Side.LONG, []
        self.meanwhile = None
        """Awaited while it deliberates."""

    async def analyse(self, request):
        self.requests.append(request)
        if self.meanwhile:
            await self.meanwhile()
        verdict = Verdict(self.side, Action.ENTER, 0.7, 2.5, 4.0)
        return Analysis(Signal(request.snapshot.instrument.symbol, verdict))


class LiveDaemon:
    """`account` is the simulator's side. `news` outlasts restarts."""

    def __init__(self, sim, exchange, state_dir, market):
        self.sim, self.exchange, self.clock = sim, exchange, sim.clock
        self.account, self.faults = sim.venue(exchange), sim.faults
        self.symbol, self.spot = symbol_on(exchange), exchange == "binance"
        self.analyst, self.news = EnteringAnalyst(), []
        self._state_dir, self._market = state_dir, market
        self._process = AsyncExitStack()

    def settings(self, **sections):
        return Settings(**live_sections(self.sim, self.exchange, self._state_dir, **sections))

    async def start(self, recorder=None, **sections):
        """With no `recorder` it commits at once, so that a test can read the store at any time."""
        settings = self.settings(**sections)
        self.store = self._process.enter_context(open_store(settings, "live"))
        state, recorder = (
            read_state(settings, "live", self.store),
            recorder or SyncRecorder(self.store),
        )
        market, analysts = self._market, []
        if self.analyst is not None:
            market, analysts = FixedAtrMarket(market), [Analyst(self.analyst.id, self.analyst)]
        self.trader = await self._process.enter_async_context(
            assemble(settings, "live", state, recorder, market, self.clock, analysts=analysts)
        )
        self.trader.subscribe(self.news.append)
        await self.trader.poll_all()

    async def listen(self):
        self.trader.components.stream.beat = 0.002
        task = asyncio.create_task(self.trader.listen())
        self._process.push_async_callback(asyncio.wait, [task])
        self._process.callback(task.cancel)
        await streams_open(self.sim)

    async def kill(self):
        await self._process.aclose()

    async def wait(self, seconds=2, step=1):
        for _ in range(0, seconds, step):
            self.clock.now += step * SECOND
            self.trader.on_timer()
            await self.drain()

    async def drain(self):
        while tasks := self.trader.order_tasks.running:
            await asyncio.wait(tasks)
        if self.trader.fault.done():
            self.trader.fault.result()

    async def cycle(self):
        await self.trader.cycle(self.symbol)
        return next(news for news in reversed(self.news) if isinstance(news, Decision))

    async def next_cycle(self):
        self.clock.now += HOUR
        decision = await self.cycle()
        await self.wait()
        return decision

    async def poll(self):
        await self.trader.poll(self.symbol)
        await self.wait()

    async def enter(self, **sections):
        """Starts, and returns a position that has its stop."""
        await self.start(**sections)
        await self.next_cycle()
        self.assert_protected()
        return self.trade

    async def submit_command(self, verb, subject=""):
        command_result = await self.trader.submit_command(Command(verb, "cli", subject))
        await self.drain()
        await self.wait()
        return command_result

    def move(self, *prices):
        self.clock.now += SECOND
        self.account.set_price(MARKET, *prices)

    @property
    def trade(self):
        (trade,) = self.trader.engine.positions
        return trade

    @property
    def books(self):
        return self.trader.engine.account

    @property
    def closed_trade(self):
        """The only one there has been, as the store has it."""
        assert not self.trader.engine.positions
        (trade,) = [trade for trade in self.store.trades(10) if trade.fills]
        return trade

    def notices(self, event=None, level=None):
        notices = (news for news in self.news if isinstance(news, Notice))
        return [n for n in notices if event in (None, n.event) and level in (None, n.level)]

    def assert_protected(self, owners=0):
        (stop,) = self.account.stops()
        trade = self.trade
        assert trade.side.sign * trade.size == self.account.position(MARKET) - owners
        assert 0 <= trade.size - stop.quantity < trade.instrument.lot
        assert stop.trigger == trade.resting_stop

    def assert_flat_and_balanced(self, deposited=0):
        """Nothing of ours is left at the venue, and its cash moved by exactly our profit."""
        assert not self.trader.engine.positions
        assert not [order for order in self.account.open_orders() if our_id(order)[:2] == "tb"]
        dust = sum(trade.dust_value for trade in self.store.trades(1))
        gained = self.account.balances["USDT"] + dust - 10_000 - deposited
        assert abs(gained - self.books.net_pnl) < Decimal("1e-6")

    async def until(self, condition):
        """For what a stream brings about."""
        await until(condition)
        await self.drain()


def reused_ids(account):
    """Client ids under which the venue took more than one order."""
    children = {id(order.child) for order in account.orders}
    sent = Counter(order.client_id for order in account.orders if id(order) not in children)
    return [order_id for order_id, count in sent.items() if count > 1]


@asynccontextmanager
async def live_daemon(exchange, state_dir):
    async with simulator() as sim:
        route = Settings(**live_sections(sim, exchange, state_dir)).exchange
        async with ExchangeMarket(route, sim.clock) as market:
            daemon = LiveDaemon(sim, exchange, state_dir, market)
            try:
                yield daemon
            finally:
                await daemon.kill()
        assert not reused_ids(daemon.account)
