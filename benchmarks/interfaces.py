"""Times a running daemon through each interface, on a new database and on the large one.

Each figure is the slowest of its kind, after taking each call's best time.
"""

import asyncio
import json
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import aiohttp
import aiomqtt

from benchmarks import large_state
from benchmarks.harness import Result, best_times
from benchmarks.processes import (
    SYMBOLS,
    TOKEN,
    await_event,
    command,
    daemon,
    on_loopback,
    with_controls,
)
from tests.exchange.simulator import Simulator
from tests.support.model_server import ModelServer
from tests.support.programs import Mosquitto

COMMANDS = ("status", "trades", "why", "analysts", "report", "logs", "pause", "resume")
PAGES = ("", "analysts", "decisions", "record", "trades", "healthz", "metrics")
VERBS = ("pause", "resume")
ROUNDS = 5


def measure() -> list[Result]:
    with TemporaryDirectory() as new, TemporaryDirectory() as large:
        large_state.build(Path(large))
        return [*_through_each("new", Path(new)), *_through_each("large", Path(large))]


def _through_each(size: str, state: Path) -> Iterator[Result]:
    with Simulator().threaded() as sim, ModelServer() as model, Mosquitto(state) as broker:
        settings = on_loopback(state, sim.url, model.url) | with_controls(broker.port)
        with daemon(settings) as process:
            url = await_event(process, "dashboard.started")["url"]
            for _ in SYMBOLS:
                await_event(process, "decision.made")
            run = partial(subprocess.run, check=True, capture_output=True)
            calls = [partial(run, command(settings, word)) for word in COMMANDS]
            slowest = max(best_times(*calls, rounds=3))
            web, mqtt = asyncio.run(_by_web(url)), asyncio.run(_by_mqtt(broker.port))
    where = f"running, {size} database"
    yield Result.at_most(f"{where}: a command, s", slowest, 1)
    yield Result.at_most(f"{where}: a page, a probe or a control, ms", 1000 * web, 200)
    yield Result.at_most(f"{where}: an MQTT command to its new state, ms", 1000 * mqtt, 200)


async def _by_web(url: str) -> float:
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with aiohttp.ClientSession(url, headers=headers, raise_for_status=True) as client:

        async def ask(method: str, path: str, body: object = None) -> None:
            async with client.request(method, f"/{path}", json=body) as response:
                await response.read()

        calls = [partial(ask, "GET", page) for page in PAGES]
        calls += [partial(ask, "POST", "instruct", {"verb": verb}) for verb in VERBS]
        return await _slowest(calls)


async def _by_mqtt(port: int) -> float:
    async with aiomqtt.Client("127.0.0.1", port) as client:
        await client.subscribe("tribunal/paper/state")

        async def order(verb: str) -> None:
            payload = json.dumps({"verb": verb, "time": time.time()})
            await client.publish("tribunal/paper/command", payload)
            async for message in client.messages:
                if json.loads(message.payload)["paused"] == (verb == "pause"):
                    return

        return await _slowest([partial(order, verb) for verb in VERBS])


async def _slowest(calls: list[Callable[[], Awaitable[None]]]) -> float:
    best = [float("inf")] * len(calls)
    for _ in range(ROUNDS):
        for index, call in enumerate(calls):
            start = perf_counter()
            await asyncio.wait_for(call(), 10)
            best[index] = min(best[index], perf_counter() - start)
    return max(best)
