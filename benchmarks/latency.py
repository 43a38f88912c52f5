"""Times a fill to its stop, and a streamed breach to its exit, while 20 symbols cycle.

The daemon has a process of its own, with the real engine, store, ccxt and debate. Twenty symbols
cycle without a pause: market data, evidence, a chart, and three calls to a loopback model. One
more trades. Both ends of each interval are taken at the simulated exchange. Market data and
the model are served by a third process, so that serving them does not delay that stopwatch.
"""

import asyncio
import gc
import os
from collections import deque
from contextlib import AsyncExitStack
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import structlog

from benchmarks.harness import Result
from benchmarks.processes import COINS, apart
from tests.exchange.simulator import Simulator
from tests.support.live import MARKET, VENUE_IDS, streams_open, symbol_on, unpaced, until
from tests.support.live_daemon import EnteringAnalyst, live_sections
from tests.support.model_server import ModelServer
from tests.support.paper_daemon import FixedAtrMarket
from tribunal.adapters.clock import wall_clock
from tribunal.adapters.exchange.market import ExchangeMarket
from tribunal.daemon.analysts import open_analyst
from tribunal.daemon.runtime.trader import Trader
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.startup.assembly import assemble, open_recorder
from tribunal.daemon.startup.restore import read_state
from tribunal.daemon.startup.wiring import warm_up
from tribunal.daemon.state import open_store
from tribunal.domain.analysis.request import AnalysisRequest
from tribunal.domain.analysis.signal import Analysis
from tribunal.domain.ports import Analyst, SignalSource
from tribunal.strategies.debate.memory import Memory

TARGET_MS = 50
ROUNDS = 100
_ADDED = ("DOT", "TRX", "BCH", "XLM", "UNI", "ETC", "FIL", "APT", "ARB", "SUI", "ATOM")
"""Coins that the simulator does not list by itself."""
_BUSY = (*(coin for coin in COINS if coin != "ETH"), *_ADDED)
_RISK = {"max_daily_loss": 0.9, "max_drawdown": 0.9, "cooldown_candles": 0}
_RISK |= {"max_losing_streak": 10**6, "max_trades_per_day": 10**6}
# With a slot and a share of the risk for each symbol, an entry waits for no other.
_RISK |= {"max_positions": 21, "max_loss_at_stop": 0.002, "max_notional": 0.04}
_RISK |= {"max_side_risk": 0.05, "max_open_risk": 0.05}


def measure() -> list[Result]:
    results = []
    # The simulated Hyperliquid lists too few coins for this load.
    for exchange in (name for name in VENUE_IDS if name != "hyperliquid"):
        with TemporaryDirectory() as state_dir:
            stops, exits = asyncio.run(_sample(exchange, state_dir))
        for name, seconds in (("fill to stop", stops), ("streamed breach to exit", exits)):
            p99 = float(np.percentile(seconds, 99)) * 1000
            label = f"{name}, {exchange}, p99 ms (less is better)"
            results.append(Result.at_most(label, p99, TARGET_MS))
    return results


async def _sample(exchange: str, state_dir: str) -> tuple[list[float], list[float]]:
    sim = _simulator(exchange)
    venue, arrivals = sim.venue(exchange), dict[str, float]()
    place = venue.place

    def timed(*orders: Any) -> Any:
        order = orders[0]
        kind = "entry" if order.price else "resting" if order.trigger else "exit"
        arrivals.setdefault(kind, perf_counter())
        return place(*orders)

    venue.place = timed
    stops, exits = [], []
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(sim.serving())
        world = stack.enter_context(apart(_serve_the_rest, exchange))
        data_url, model_url = world.recv()
        sections = live_sections(
            sim,
            exchange,
            state_dir,
            market={"symbols": [symbol_on(exchange, coin) for coin in ("ETH", *_BUSY)]},
            model={"name": "simulated", "base_url": model_url},
            debate={"daily_budget": 10**6, "daily_tokens": 10**15},
            risk=_RISK,
        )
        daemon = stack.enter_context(apart(_run, sections, data_url))
        await asyncio.to_thread(daemon.recv)
        await streams_open(sim)
        for _ in range(ROUNDS):
            arrivals.clear()
            venue.set_price(MARKET, 100)
            daemon.send("enter")
            await until(lambda: len(venue.open_orders()) == 2, 60)
            stops.append(arrivals["resting"] - arrivals["entry"])
            await asyncio.sleep(0.05)
            # The price is streamed but triggers nothing, as when the venue's stops lag.
            breached = perf_counter()
            venue.tape(MARKET).trade(94)
            venue.listener.on_price(MARKET)
            await until(lambda: "exit" in arrivals and not venue.open_orders(), 60)
            exits.append(arrivals["exit"] - breached)
        world.send("count")
        if (calls := world.recv()) < ROUNDS:
            raise RuntimeError(f"the model was called only {calls} times, so there was no load")
    return stops, exits


def _simulator(exchange: str) -> Any:
    sim = Simulator(prices={MARKET: 100})
    terms = sim.venue(exchange).terms
    for coin in _ADDED:
        terms[f"{coin}USDT"] = terms["LTCUSDT"]._replace(base=coin)
    return sim


def _serve_the_rest(pipe: Connection, exchange: str) -> None:
    os.nice(10)  # It stands for other machines, which take none of the daemon's processor.
    with _simulator(exchange).threaded() as sim, ModelServer() as model:
        model.verdict = {"action": "hold"}
        model.requests = deque(maxlen=ROUNDS)  # Each holds a chart.
        pipe.send((sim.url, model.url))
        pipe.recv()
        pipe.send(len(model.requests))


class _MixedSource(EnteringAnalyst):
    """Answers by script for the symbol that trades, and by the real debate for the rest."""

    def __init__(self, debate: SignalSource) -> None:
        super().__init__()
        self._debate = debate

    async def analyse(self, request: AnalysisRequest) -> Analysis:
        trading = request.snapshot.instrument.base == "ETH"
        return await (super().analyse(request) if trading else self._debate.analyse(request))


def _run(pipe: Connection, sections: dict[str, Any], data_url: str) -> None:
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    warm_up(lambda _: None)
    # Weeks of trading pass in a minute, which no venue's rate limit allows for.
    with unpaced():
        asyncio.run(_daemon(Settings(**sections), data_url, pipe))


async def _daemon(settings: Settings, data_url: str, pipe: Connection) -> None:
    trading, *busy = settings.market.symbols
    async with AsyncExitStack() as stack:
        store = stack.enter_context(open_store(settings, "live"))
        enter = stack.enter_async_context
        data = settings.exchange.model_copy(update={"base_url": data_url})
        market = await enter(ExchangeMarket(data, wall_clock))
        state, recorder = read_state(settings, "live", store), await enter(open_recorder(store))
        debate = await enter(open_analyst(settings, market, recorder, wall_clock, Memory()))
        analyst = Analyst(debate.analyst.id, _MixedSource(debate.analyst.source))
        market = FixedAtrMarket(market, only=[trading])
        trader = await enter(
            assemble(settings, "live", state, recorder, market, wall_clock, analysts=[analyst])
        )
        await trader.poll_all()
        gc.freeze()  # As the daemon does once it has loaded.
        await asyncio.gather(*map(trader.cycle, busy))
        pipe.send("ready")
        tasks = await enter(asyncio.TaskGroup())
        for work in (trader.listen(), *(_keep_cycling(trader, symbol) for symbol in busy)):
            tasks.create_task(work)
        while True:
            while not pipe.poll() or trader.engine.positions:
                await asyncio.sleep(0.1)
                trader.on_timer()
            pipe.recv()
            await _cycle(trader, trading)


async def _keep_cycling(trader: Trader, symbol: str) -> None:
    while True:
        await _cycle(trader, symbol)


async def _cycle(trader: Trader, symbol: str) -> None:
    """As if a new candle had closed."""
    trader.engine.account.last_verdict.clear()
    await trader.cycle(symbol)


if __name__ == "__main__":
    for result in measure():
        print(result)
