"""Measures five analysts on 50 coins in the live process: a cycle, memory, and fill to stop.

A cycle is the processor time of the daemon and its plug-ins' processes, so it leaves out waiting
but counts the clients' work on each request. A fill and its stop are timed at the simulated
exchange. Market data and the models are served by another process, which delays no stopwatch.
"""

import json
import os
import sys
from collections import deque
from collections.abc import Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any

import numpy as np

from benchmarks.harness import Result
from benchmarks.hurried import SharedClock
from benchmarks.live_process import EXCHANGE, live_process, model, plugin, simulator
from benchmarks.processes import apart
from tests.support.providers import Anthropic, OpenAI
from tribunal.daemon.startup.wiring import warm_up

COINS, LISTED, ANALYSTS = 50, 600, 5
CYCLES = 6
MIXES = {"one model": ("openai",), "two models": ("openai", "anthropic")}
"""The providers that are asked. The other analysts are plug-ins, of which one trades."""
_DECIDED = {"approved", "held", "scored", "managed", "ev"}
"""Any other outcome means that an analyst failed or was not asked."""


def measure() -> list[Result]:
    warm_up(lambda _: None)  # The kernels are compiled once for an installation.
    return [result for name in MIXES for result in _measure(name)]


def _measure(mix: str) -> list[Result]:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        clock = SharedClock(folder / "clock")
        clock.next_candle()
        with simulator(clock, LISTED).threaded() as sim, apart(_serve_the_rest, folder) as rest:
            stops, (data_url, urls) = _time_stops(sim.venue(EXCHANGE)), rest.recv()
            settings = _settings(folder, {provider: urls[provider] for provider in MIXES[mix]})
            with live_process(folder, sim, data_url, settings) as daemon:
                used, shared_out = [], []
                for cycle in range(CYCLES + 1):  # The first loads each coin's history.
                    daemon.await_count("decision.made", (cycle + 1) * COINS * ANALYSTS)
                    sleep(1)
                    used.append(daemon.processor_seconds())
                    shared_out.append(sum(daemon.megabytes("Pss")))
                    if cycle < CYCLES:
                        clock.next_candle()
                own, *children = peaks = daemon.megabytes("VmHWM")
    if set(daemon.outcomes) - _DECIDED or len(stops) < CYCLES:
        raise RuntimeError(f"this was not the load intended: {dict(daemon.outcomes)}")
    print(f"{mix}: the daemon {own:.0f} MB, plug-ins {np.round(children)}", file=sys.stderr)
    print(f"{len(stops)} stops, median {1000 * median(stops):.0f} ms", file=sys.stderr)
    name = f"{ANALYSTS} analysts, {mix}, {COINS} coins"
    return [
        Result.at_most(f"{name}: a cycle, median processor s", float(median(np.diff(used))), 5),
        Result.at_most(f"{name}: summed peak RSS, MB", sum(peaks), 500),
        Result.at_most(f"{name}: summed PSS after a cycle, MB", max(shared_out), 500),
        Result.at_most(f"{name}: fill to stop, slowest ms", 1000 * max(stops), 50),
    ]


def _settings(folder: Path, urls: Mapping[str, str]) -> dict[str, object]:
    settings: dict[str, object] = {
        "market.symbols": json.dumps([f"C{number}/USDT:USDT" for number in range(COINS)])
    }
    for provider, url in urls.items():
        settings |= model(provider, url)
    for number in range(ANALYSTS - len(urls)):
        settings |= plugin(f"rule{number}", folder, "holds" if number else "trades")
    return settings


def _time_stops(venue: Any) -> list[float]:
    """Returns a list that gains the seconds from each entry's arrival to its stop's."""
    place, entered, stops = venue.place, dict[str, float](), list[float]()

    def timed(*orders: Any) -> Any:
        order = orders[0]
        if order.side == "buy":
            entered[order.symbol] = perf_counter()
        elif order.trigger and not order.rising and order.symbol in entered:
            stops.append(perf_counter() - entered.pop(order.symbol))
        return place(*orders)

    venue.place = timed
    return stops


def _serve_the_rest(pipe: Connection, folder: Path) -> None:
    os.nice(10)  # It stands for other machines, which take none of the daemon's processor.
    market = simulator(SharedClock(folder / "clock"), LISTED)
    with market.threaded(), OpenAI() as openai, Anthropic() as anthropic:
        for server in openai, anthropic:
            server.verdict = {"action": "hold"}
            server.requests = deque(maxlen=1)  # Each holds a chart.
        pipe.send((market.url, {"openai": openai.url, "anthropic": anthropic.url}))
        pipe.recv()
