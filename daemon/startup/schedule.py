"""When things happen on the wall clock."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.interval import IntervalTrigger

from daemon.runtime.trader import Trader
from domain.time import HOUR, SECOND, Millis, duration, origin, to_datetime

_AFTER_CLOSE = 2 * SECOND
"""An exchange needs a moment to finish its candle."""


def every(interval: Millis, start: Millis = 0) -> IntervalTrigger:
    """Just after each multiple of the interval, in UTC whatever the machine's zone."""
    first = to_datetime(start + _AFTER_CLOSE)
    return IntervalTrigger(seconds=interval / SECOND, start_date=first, timezone=UTC)


@contextmanager
def scheduled(trader: Trader) -> Iterator[None]:
    """Each symbol has jobs of its own, so that none waits for another. Leaving cancels them."""
    # A job that is late, as after a suspend, still runs: once.
    defaults = {"misfire_grace_time": None, "coalesce": True, "max_instances": 1}
    scheduler = AsyncIOScheduler(timezone=UTC, job_defaults=defaults)
    policy = trader.engine.policy
    closes = every(duration(policy.style.timeframe), origin(policy.style.timeframe))
    now = to_datetime(trader.parts.clock())
    for symbol in policy.symbols:
        scheduler.add_job(_job, closes, [trader.cycle, symbol], next_run_time=now)
    for symbol in trader.engine.posts:
        scheduler.add_job(_job, every(trader.parts.poll_interval), [trader.poll, symbol])
    scheduler.add_job(_job, every(HOUR), [trader.score_leftovers], next_run_time=now)
    scheduler.start()
    try:
        yield
    finally:
        scheduler.shutdown(wait=False)


async def _job(work: Callable[..., Awaitable[None]], *arguments: str) -> None:
    """APScheduler would log a job that is cancelled at shutdown as a failure."""
    with suppress(asyncio.CancelledError):
        await work(*arguments)
