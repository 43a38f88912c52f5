"""The live adapters on the loopback simulator, with a clock that the test moves."""

import asyncio
import ssl
from contextlib import asynccontextmanager, contextmanager
from decimal import Decimal
from functools import cache
from secrets import token_hex
from unittest.mock import patch

import ccxt.async_support as ccxt
import pytest

from tests.exchange.simulator import Simulator
from tests.exchange.tape import Tape
from tribunal.adapters.clock import wall_clock
from tribunal.adapters.exchange import limiter
from tribunal.adapters.exchange.settings import ExchangeSettings
from tribunal.adapters.live.connect import connect
from tribunal.adapters.live.exchanges.hyperliquid_rows import order_id_of
from tribunal.adapters.live.settings import LiveSettings
from tribunal.adapters.store import engines
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.market.instrument import Instrument, Side
from tribunal.domain.time import DAY, MINUTE
from tribunal.domain.trading.order import Order, OrderRole, client_id
from tribunal.domain.trading.trade import Plan, Trade

VENUE_IDS = ("binanceusdm", "bybit", "okx", "hyperliquid", "binance")
VENUES = tuple(
    pytest.param(name, marks=() if name.startswith("binance") else pytest.mark.slow)
    for name in VENUE_IDS
)
"""For tests that run on every venue. Three are left to CI, to keep the default run short."""
PERPETUAL_VENUES = VENUES[:-1]
MARKET = "ETHUSDT"
FILLS = {"binanceusdm": "userTrades", "binance": "myTrades", "bybit": "execution/list"}
FILLS |= {"okx": "trade/fills", "hyperliquid": "userFillsByTime"}
"""The route that lists each venue's fills."""


_tls_context = cache(ssl.create_default_context)


@contextmanager
def unpaced():
    """Lifts the rate limits, for tests in which hours pass in a second. Long pauses still hold."""
    with (
        patch.object(limiter.Limiter, "_has_room", lambda *_: True),
        patch.object(limiter, "sleep", lambda _: asyncio.sleep(0)),
    ):
        yield


@contextmanager
def hurried():
    """Spares what takes most of a test's time and has no bearing on orders."""
    prints, writer = Tape.prints, engines.writer
    with (
        patch.object(engines, "writer", lambda url, _: writer(url, durable=False)),
        patch.object(ssl, "create_default_context", _tls_context),
        patch.object(Tape, "prints", lambda tape, _: prints(tape, 5)),
        unpaced(),
    ):
        yield


def but(venues, left_out):
    return [venue for venue in venues if venue.values != (left_out,)]


def symbol_on(exchange, base="ETH"):
    quote = "USDC" if exchange == "hyperliquid" else "USDT"
    return f"{base}/{quote}" if exchange == "binance" else f"{base}/{quote}:{quote}"


def keys_on(sim, exchange):
    """The credentials that `[live]` needs on this venue."""
    key = sim.key
    if exchange == "hyperliquid":
        keys = {"account_address": key.address, "agent_key": key.private_key}
        return keys | ({"subaccount_address": key.subaccount} if key.subaccount else {})
    keys = {"api_key": key.id, "api_secret": key.secret}
    return keys | ({"api_passphrase": key.passphrase} if exchange == "okx" else {})


def writes(sim):
    """The requests that could change the account. Hyperliquid's reads are posted too."""
    return [call for call in sim.requests("POST") if not call.route.startswith("POST /info")]


def our_id(order):
    """The client id of an order at the simulator, as the journal writes it."""
    return order_id_of(order.client_id)


class ManualClock:
    """Starts a minute into tomorrow: ahead of the clock that ccxt times its pings by."""

    def __init__(self):
        self.now = (wall_clock() // DAY + 1) * DAY + MINUTE

    def __call__(self):
        return self.now


async def until(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.002)


@asynccontextmanager
async def simulator(demo=False):
    """With ETH at 100."""
    sim = Simulator(clock=ManualClock(), prices={MARKET: 100}, demo=demo)
    sim.pulse = 0.02
    with (
        hurried(),
        patch.object(limiter, "now", lambda: sim.clock() / 1000),
        # Here ccxt asks for candles up to the time by its own clock.
        patch.object(ccxt.hyperliquid, "milliseconds", lambda _: sim.clock()),
    ):
        async with sim.serving():
            yield sim


def connect_to(sim, exchange, leverage=1, demo=False, **more):
    return connect(
        ExchangeSettings(id=exchange, base_url=sim.url),
        LiveSettings(**keys_on(sim, exchange)).keys,
        sim.clock,
        demo=demo,
        symbols=[symbol_on(exchange)],
        held=(),
        leverage=leverage,
        **more,
    )


class Wire:
    """A venue, its stream and one trade, with no engine. `account` is the simulator's side."""

    def __init__(self, sim, exchange, venue, stream):
        self.sim, self.clock, self.venue, self.stream = sim, sim.clock, venue, stream
        self.account, self.faults = sim.venue(exchange), sim.faults
        self.exchange, self.symbol, self.spot = exchange, symbol_on(exchange), exchange == "binance"
        self.updates, self.prices, self.health = [], [], []
        self.trade = self.new_trade()

    def new_trade(self, side=Side.LONG):
        instrument = Instrument(self.symbol, "ETH", "USDT", self.spot, Decimal("0.001"))
        prices = map(Decimal, (100, 101, 95, 95, 110, 95))
        plan = Plan(side, Decimal(10), *prices, 1.0, self.clock() + DAY, "hard")
        analyst = AnalystId("scripted", "1", "1h")
        now, stop = self.clock(), plan.stop
        return Trade(token_hex(6), instrument, analyst, plan, "", now, stop, stop, now, plan.entry)

    def order(self, role, quantity, price):
        trade = self.trade
        side = trade.side.entry_side if role is OrderRole.ENTRY else trade.side.exit_side
        order_id = client_id(trade.id, role, token_hex(16))
        quantity, price = Decimal(str(quantity)), Decimal(str(price))
        return Order(order_id, self.symbol, role, side, quantity, price, self.clock())

    async def place(self, role, quantity, price):
        """Returns the order, and the reply's report on it."""
        order = self.order(role, quantity, price)
        self.trade.orders.append(order)
        (report,) = (await self.venue.place([order])).reports
        return order, report

    async def enter(self):
        return await self.place(OrderRole.ENTRY, 10, 100 + self.trade.side.sign)

    async def fetch_state(self, for_exit=False):
        return await self.venue.fetch_state(self.symbol, self.trade, for_exit)

    async def report_on(self, order):
        reports = (await self.fetch_state()).update.reports
        return next((report for report in reports if report.id == order.id), None)

    @asynccontextmanager
    async def listening(self):
        self.stream.beat = 0.002
        listeners = self.updates.append, lambda _, p: self.prices.append(p), self.health.append
        task = asyncio.create_task(self.stream.run(*listeners))
        try:
            await streams_open(self.sim)
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])


@asynccontextmanager
async def wired(exchange, demo=False):
    async with simulator(demo) as sim, connect_to(sim, exchange, demo=demo) as (venue, stream):
        yield Wire(sim, exchange, venue, stream)


async def streams_open(sim):
    """Until prices and the account are both subscribed to."""

    def ready():
        sockets = sim.sockets()
        if sockets and "binance" not in sockets[0].call.host:
            # Prices are one topic, and the account is two.
            return len({str(t).split()[0].split(".")[0] for s in sockets for t in s.topics}) >= 3
        return any(s.private for s in sockets) and any(s.topics and not s.private for s in sockets)

    await until(ready)
