"""Looks for leaks in the live process, with five analysts, a changing universe and faults.

Each round is a candle. The analysts are a model, two plug-ins, the baseline and signals from
outside. Every day some markets' books turn thin and others deep, so that the universe changes.
Now and then a plug-in's process is killed, a request fails or the streams drop.
"""

import os
import signal
import sys
from collections import deque
from decimal import Decimal
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any, NamedTuple

import httpx2

from benchmarks.harness import Result
from benchmarks.hurried import SharedClock
from benchmarks.live_process import EXCHANGE, LiveProcess, live_process, model, plugin, simulator
from benchmarks.processes import TOKEN
from tests.support.providers import OpenAI
from tribunal.daemon.startup.wiring import warm_up
from tribunal.domain.time import HOUR

DAYS, COINS, LISTED = 6, 10, 24
WARM_UP_DAYS = 2
_CALM_FROM = 22
"""A day's last hours have no faults, so that a killed plug-in is running again by its end."""
_ASKED = ("openai", "trades", "holds", "baseline")
_IDLE_SECONDS = 35
"""By then the streams are back, and idle connections have timed out."""
_FAULTS = [
    (when, how) for when in ("public", "private", "place") for how in ("drop", "outage", "garbage")
]


class _Sample(NamedTuple):
    """What the daemon and its children hold at rest."""

    megabytes: float
    tasks: int
    descriptors: int
    processes: int


def measure() -> list[Result]:
    warm_up(lambda _: None)
    with TemporaryDirectory() as temporary, OpenAI() as server:
        server.requests = server.headers = deque(maxlen=1)
        clock = SharedClock((folder := Path(temporary)) / "clock")
        clock.next_candle()
        with simulator(clock, LISTED).threaded() as sim:
            sim.calls = deque(maxlen=1)
            with live_process(folder, sim, sim.url, _settings(folder, server.url)) as daemon:
                (warm, last), answers = _soak(daemon, sim, clock)
    print(dict(daemon.outcomes), dict(daemon.counts), warm, last, sep="\n", file=sys.stderr)
    if min(daemon.counts["trade.closed"], daemon.counts["signal.accepted"]) < 5 * DAYS:
        raise RuntimeError("too little was traded or signalled for this to be a soak")
    growth = 100 * (last.megabytes / warm.megabytes - 1)
    return [
        Result.at_most(f"soak of {DAYS} days, memory growth after warm-up, %", growth, 5),
        Result.at_most("soak, tasks leaked", last.tasks - warm.tasks, 0),
        Result.at_most("soak, sockets and files leaked", last.descriptors - warm.descriptors, 0),
        Result.at_most("soak, processes leaked", last.processes - warm.processes, 0),
        Result.at_most("a signal's answer in a cycle, median ms", 1000 * median(answers), 200),
        Result.at_most("a signal's answer in a cycle, slowest ms", 1000 * max(answers), 3000),
    ]


def _settings(folder: Path, model_url: str) -> dict[str, object]:
    return {
        **model("openai", model_url),
        **plugin("trades", folder, "trades"),
        **plugin("holds", folder, "holds"),
        "analysts.baseline.model.name": "baseline",
        "analysts.outside.token": TOKEN,
        "debate.protocol": "single",
        "market.universe": COINS,
        "market.exclude": '["BTC","ETH","DOGE","SOL","BNB","XRP","ADA","LINK","LTC","AVAX"]',
        "market.every": "2h",
    }


def _soak(daemon: LiveProcess, sim: Any, clock: SharedClock) -> tuple[list[_Sample], list[float]]:
    venue, random, samples, answers = sim.venue(EXCHANGE), Random(0), [], []
    _await_round(daemon, rounds := 1)
    url = daemon.last["dashboard.started"]["url"].partition("?")[0].rstrip("/")
    with httpx2.Client(trust_env=False, headers={"Authorization": f"Bearer {TOKEN}"}) as sender:
        for day in range(DAYS):
            deep = [f"C{(3 * day + place) % LISTED}USDT" for place in range(COINS + 2)]
            with sim.lock:
                for market in (f"C{number}USDT" for number in range(LISTED)):
                    venue.tape(market).level_quantity = None if market in deep else Decimal("0.1")
            for hour in range(24):
                sim.faults.clear()
                if hour < _CALM_FROM:
                    _disturb(daemon, sim, random)
                if daemon.last.pop("entries.halted", None):  # A skip may fall before a stop rests.
                    daemon.resume()
                made = daemon.read_log()["decision.made"]
                clock.next_candle()
                daemon.await_count("decision.made", made + 1)
                start, said = perf_counter(), {"symbol": random.choice(deep), "side": "long"}
                sender.post(f"{url}/signals/outside", json=said)
                answers.append(perf_counter() - start)
                _await_round(daemon, rounds := rounds + 1)
            print(f"day {day + 1}: {sum(daemon.megabytes('Rss')):.1f} MB", file=sys.stderr)
            if day + 1 in (WARM_UP_DAYS, DAYS):
                samples.append(_at_rest(daemon))
    return samples, answers


def _await_round(daemon: LiveProcess, rounds: int) -> None:
    for analyst in _ASKED:  # Each is asked about half the coins on a candle.
        daemon.await_count(analyst, rounds * COINS // 2)


def _at_rest(daemon: LiveProcess) -> _Sample:
    sleep(_IDLE_SECONDS)
    family = daemon.family()
    descriptors = sum(len(list((each / "fd").iterdir())) for each in family)
    return _Sample(sum(daemon.megabytes("Rss")), daemon.tasks(), descriptors, len(family))


def _disturb(daemon: LiveProcess, sim: Any, random: Random) -> None:
    if random.random() < 0.3:
        sim.faults.fail(*random.choice(_FAULTS), times=2, executed=random.random() < 0.5)
    if random.random() < 0.05:
        sim.drop_streams()
    if random.random() < 0.05 and (children := daemon.family()[1:]):
        os.kill(int(random.choice(children).name), signal.SIGKILL)
    for venue, symbol, tape in sim.tapes():
        # An edge is planted for the plug-in that trades, so that its gate stays open.
        turn = (int("0" + "".join(filter(str.isdigit, symbol))) + sim.now() // HOUR) % 8
        drift = 1.015 if turn in (0, 1, 2) else 0.991
        venue.set_price(symbol, float(tape.price) * random.gauss(drift, 0.002))
