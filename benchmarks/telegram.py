"""Times the Telegram bot of a running daemon, and weighs it. The Bot API is on loopback."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

from benchmarks.harness import Result, megabytes
from benchmarks.processes import SYMBOLS, await_event, daemon, on_loopback
from tests.exchange.simulator import Simulator
from tests.support.bot_api import OWNER, STRANGER, TOKEN, BotApi
from tests.support.model_server import ModelServer

# Each command, with words from the end of its answer.
COMMANDS = {
    "/status": "Equity",
    "/positions": "open position",
    "/analysts": "If believed",
    "/why": "Outcome",
    "/report": "an edge",
    "/pause": "paused",
}
ROUNDS = 5
FLOOD = 5000


def measure() -> list[Result]:
    return asyncio.run(_measure())


async def _measure() -> list[Result]:
    async with _running({}) as pid:
        without = megabytes(pid, "VmRSS")
    async with BotApi().serving() as telegram:
        settings = {"telegram.owners": f"[{OWNER}]", "telegram.base_url": telegram.url}
        with patch.dict(os.environ, TRIBUNAL_TELEGRAM__TOKEN=TOKEN):
            async with _running(settings) as pid:
                added = megabytes(pid, "VmRSS") - without
                times = [
                    median([await _reply_seconds(telegram, *each) for _ in range(ROUNDS)])
                    for each in COMMANDS.items()
                ]
                before = _processor_seconds(pid)
                for _ in range(FLOOD):
                    telegram.write("/flatten", user=STRANGER)
                flooded = await _reply_seconds(telegram, "/pause", "paused")
                share = (_processor_seconds(pid) - before) / flooded
    return [
        Result.at_most("memory that the bot adds, MB", added, 30),
        Result.at_most("the slowest command to its whole answer, ms", 1000 * max(times), 200),
        Result.at_most(f"a command behind {FLOOD:,} from a stranger, s", flooded, 60),
        Result.at_most("the daemon's use of a core in that flood, %", 100 * share, 10),
    ]


@asynccontextmanager
async def _running(more: dict[str, object]) -> AsyncIterator[int]:
    """Yields the process id of a daemon that has decided every symbol."""
    with (
        TemporaryDirectory() as state,
        Simulator().threaded() as sim,
        ModelServer() as model,
        daemon(on_loopback(state, sim.url, model.url) | more) as process,
    ):
        for _ in SYMBOLS:
            await asyncio.to_thread(await_event, process, "decision.made")
        await asyncio.sleep(2)
        yield process.pid


async def _reply_seconds(telegram: BotApi, command: str, last_words: str) -> float:
    await asyncio.sleep(0.2)  # A person is slower than the rest between two polls.
    start = perf_counter()
    await telegram.ask(command, last_words)
    return perf_counter() - start


def _processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
