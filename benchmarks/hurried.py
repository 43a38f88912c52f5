"""Runs the `tribunal` command on a clock that a benchmark can move forward, with no rate limit.

    python -m benchmarks.hurried CLOCK_FILE MARKET_DATA_URL run --live ...

It imports nothing that the daemon does not, so its memory is the daemon's own. On SIGUSR1 it
logs how many tasks it has.
"""

import asyncio
import mmap
import signal
import sys
import time
from pathlib import Path

_HOUR = 3_600_000
_AFTER_THE_CLOSE = 3000
_time_ns, _clock_ns = time.time_ns, time.clock_gettime_ns


class SharedClock:
    """Tells the time, plus the milliseconds skipped so far. Processes share those in a file."""

    def __init__(self, file: Path) -> None:
        if not file.exists():
            file.write_bytes(bytes(8))
        with file.open("r+b") as opened:
            self._skipped = memoryview(mmap.mmap(opened.fileno(), 0)).cast("q")

    def __call__(self) -> int:
        return _time_ns() // 10**6 + self._skipped[0]

    def next_candle(self) -> None:
        self._skipped[0] += _HOUR - self() % _HOUR + _AFTER_THE_CLOSE

    def install(self) -> None:
        """To this process a skip then looks like a suspend: its event loop sees no time pass."""
        time.time_ns = lambda: _time_ns() + self._skipped[0] * 10**6
        time.time = lambda: time.time_ns() / 1e9
        time.clock_gettime_ns = lambda clock: _clock_ns(clock) + self._skipped[0] * 10**6


def main() -> None:
    SharedClock(Path(sys.argv.pop(1))).install()
    data = {"base_url": sys.argv.pop(1)}
    import structlog

    from tribunal.adapters.exchange.limiter import Limiter
    from tribunal.daemon.__main__ import main as tribunal
    from tribunal.daemon.startup import assembly, symbols

    market = assembly.ExchangeMarket
    assembly.ExchangeMarket = lambda settings, clock, demo: market(
        settings.model_copy(update=data), clock, demo=demo
    )
    Limiter._has_room = lambda *_: True
    symbols._RETRY = 1000  # It would look only once a minute at whether a day has passed.
    log = structlog.get_logger()
    signal.signal(signal.SIGUSR1, lambda *_: log.info("tasks", count=len(asyncio.all_tasks())))
    tribunal()


if __name__ == "__main__":
    main()
