"""The process that is killed: the real engine, store, ccxt client and stream.

Its analyst is scripted and it keeps its own schedule, on a clock shared with the simulator, so
that each life is full of orders and none is spent waiting for a candle.
"""

import asyncio
import random

import structlog

from adapters.exchange.market import ExchangeMarket
from daemon.settings.root import Settings
from daemon.startup.assembly import open_trader
from daemon.state import open_store
from domain.analysis.verdict import AnalystId
from domain.market.instrument import Side
from domain.records import Instruction
from domain.time import HOUR, SECOND
from tests.support.live_daemon import Scripted

LONGEST_RECOVERY = 120 * SECOND


def live(sections, time, pipe, seed):
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    asyncio.run(_live(Settings(**sections), time, pipe, random.Random(seed)))


async def _live(settings, time, pipe, chance):
    def clock():
        return time.value

    analyst = Scripted()
    with open_store(settings, "live") as store:
        async with (
            ExchangeMarket(settings.exchange, clock) as market,
            open_trader(settings, "live", store, market, clock, analyst=analyst) as trader,
        ):
            listening = asyncio.create_task(trader.listen())
            pipe.send(await _recover(trader, time))
            if await asyncio.to_thread(pipe.recv) == "flatten":
                await trader.instruct(Instruction("flatten", "cli"))
                pipe.send(await _recover(trader, time))
                await listening
            while True:
                await _trade(trader, analyst, time, chance)


async def _recover(trader, time):
    """Returns how long it took, on the shared clock."""
    start = time.value
    await trader.poll_all()
    await _second(trader, time)
    while not trader.engine.settled and time.value - start < LONGEST_RECOVERY:
        await _second(trader, time)
    return time.value - start


async def _second(trader, time):
    trader.tick()
    while trader._tasks:
        await asyncio.wait(trader._tasks)
    if trader.fault.done():
        trader.fault.result()
    time.value += SECOND


async def _trade(trader, analyst, time, chance):
    if list(trader.engine.account.halts) == ["unprotected"]:
        # It was down too long with no stop, and closed the position. Any other halt is a fault.
        await trader.instruct(Instruction("resume", "cli"))
    time.value += HOUR
    # A new analyst each time, or the gate would soon find out that it has no skill.
    analyst.id = AnalystId(f"scripted-{time.value}", "1", "1h")
    analyst.side = chance.choice(list(Side))
    await asyncio.gather(*map(trader.cycle, trader.engine.policy.symbols))
    for _ in range(3):
        await asyncio.sleep(0.02)
        await _second(trader, time)
    if positions := trader.engine.positions:
        await trader.instruct(Instruction("close", "cli", chance.choice(positions).symbol))
        await _second(trader, time)
