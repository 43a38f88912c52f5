"""Measures what the event journal adds to a live daemon's SQLite file in a day.

The daemon runs on the simulated exchange, with a clock that is moved by hand.
"""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.support.live_daemon import LiveDaemon, live_daemon
from tribunal.domain.time import HOUR, MINUTE, SECOND

HOURS = 3
PRICES_A_SECOND = 10


def stored_bytes(state_dir: Path) -> int:
    with closing(sqlite3.connect(state_dir / "live" / "tribunal.db")) as database:
        query = "SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%journal%'"
        return int(database.execute(query).fetchone()[0])


async def run_hours(daemon: LiveDaemon, hours: int, cycles: bool, prices: int) -> None:
    random, cents = Random(0), 10_000
    for second in range(hours * HOUR // SECOND):
        for _ in range(prices):
            daemon.clock.now += SECOND // prices
            cents = min(max(cents + random.choice((-1, 0, 1)), 9_900), 10_100)
            daemon.trader.streamed.on_price(daemon.symbol, cents / 100)
        daemon.clock.now += 0 if prices else SECOND + random.choice((0, 1, 2))
        daemon.trader.on_timer()
        await daemon.drain()
        if cycles and second % (15 * MINUTE // SECOND) == 0:
            await daemon.trader.poll_all()
        if cycles and second % (HOUR // SECOND) == 0:
            await daemon.cycle()


async def megabytes_a_day(hours: int, cycles: bool, prices: int) -> float:
    with TemporaryDirectory() as directory:
        state_dir = Path(directory)
        async with live_daemon("binanceusdm", state_dir) as daemon:
            await (daemon.enter() if cycles else daemon.start())
            before = stored_bytes(state_dir)
            await run_hours(daemon, hours, cycles, prices)
            return (stored_bytes(state_dir) - before) * 24 / hours / 1e6


async def main() -> None:
    print(f"timers alone: {await megabytes_a_day(HOURS, False, 0):.1f} MB a day")
    print(f"and one hourly symbol: {await megabytes_a_day(HOURS, True, 0):.1f} MB a day")
    streamed = await megabytes_a_day(1, True, PRICES_A_SECOND)
    print(f"and {PRICES_A_SECOND} prices a second on its position: {streamed:.1f} MB a day")


if __name__ == "__main__":
    asyncio.run(main())
