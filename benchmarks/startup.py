"""The daemon as a process, against the simulator: time to ready, and resident memory."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks import peers
from benchmarks.harness import Result, megabytes
from tests.exchange.simulator import Simulator
from tests.support.model_server import ModelServer

COINS = ("BTC", "ETH", "DOGE", "SOL", "BNB", "XRP", "ADA", "LINK", "LTC", "AVAX")


def measure() -> list[Result]:
    with Simulator().threaded() as sim, ModelServer() as model, TemporaryDirectory() as state:
        settings = {
            "state_dir": state,
            "exchange.base_url": sim.url,
            "market.symbols": json.dumps([f"{coin}/USDT:USDT" for coin in COINS]),
            "model.name": "stand-in",
            "model.base_url": model.url,
            "debate.daily_tokens": 10**9,
            "feeds.enabled": "false",
            "dashboard.port": 0,
        }
        with _daemon(settings) as process:
            for _ in COINS:
                _await_event(process, "decision.made")
            resident = megabytes(process.pid, "VmRSS")
        ours, theirs = [], []
        for _ in range(4):
            start = perf_counter()
            with _daemon(settings) as process:
                _await_event(process, "daemon.ready")
                ours.append(perf_counter() - start)
            theirs.append(peers.freqtrade_import_seconds())
    name = "start to ready with a model, in imports of freqtrade's bot"
    return [
        Result.at_most(name, min(ours) / min(theirs), 1),
        Result.at_most("resident memory after debating ten symbols, MB", resident, 330),
    ]


@contextmanager
def _daemon(settings: dict[str, object]) -> Iterator[subprocess.Popen[str]]:
    options = [f"--set={key}={value}" for key, value in settings.items()]
    command = [sys.executable, "-m", "daemon", "run", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def _await_event(process: subprocess.Popen[str], event: str) -> None:
    assert any(json.loads(line)["event"] == event for line in process.stderr), event
