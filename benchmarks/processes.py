"""Runs Tribunal as a process of its own, as users do."""

import json
import multiprocessing
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

COINS = ("BTC", "ETH", "DOGE", "SOL", "BNB", "XRP", "ADA", "LINK", "LTC", "AVAX")
SYMBOLS = tuple(f"{coin}/USDT:USDT" for coin in COINS)
TOKEN = "a-token-for-benchmarks"


def on_loopback(state: Path | str, exchange: str, model: str) -> dict[str, object]:
    """Ten symbols, a simulated exchange and a stand-in model."""
    return {
        "state_dir": state,
        "exchange.base_url": exchange,
        "market.symbols": json.dumps(SYMBOLS),
        "model.name": "stand-in",
        "model.base_url": model,
        "debate.daily_tokens": 10**9,
        "feeds.enabled": "false",
        "dashboard.port": 0,
    }


def with_controls(broker_port: int) -> dict[str, object]:
    mqtt = {"mqtt.host": "127.0.0.1", "mqtt.port": broker_port, "mqtt.commands": "true"}
    return mqtt | {"dashboard.token": TOKEN}


def command(settings: Mapping[str, object], *words: object) -> list[str]:
    return [sys.executable, "-m", "tribunal.daemon", *map(str, words), *options(settings)]


def options(settings: Mapping[str, object]) -> list[str]:
    return [f"--set={key}={value}" for key, value in settings.items()]


@contextmanager
def daemon(settings: Mapping[str, object]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command(settings, "run"), stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def await_event(process: subprocess.Popen[str], event: str) -> dict[str, Any]:
    return next(line for line in map(json.loads, process.stderr) if line["event"] == event)


@contextmanager
def apart(target: Callable[..., None], *arguments: object) -> Iterator[Connection]:
    """Runs the function in a process of its own, and yields a pipe to its first argument."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=target, args=(theirs, *arguments))
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()
