"""Runs `tribunal audition` on 120 days of 20 coins, twice a day, with a stand-in model on loopback.

    python -m benchmarks.audition skill [--seeds 20]    how often a planted IC of 0.10 is proven
    python -m benchmarks.audition screen                its tokens, and its time at 10 s a call
    python -m benchmarks.audition debates [--days 120]  our own time for debates with charts

The candles are recorded ones, from a day that the seed chooses. Only `skill` may stop early.
"""

import csv
import json
import time
from argparse import ArgumentParser
from contextlib import chdir, contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks import tokens
from benchmarks.simulated import ENTERS_ABOVE, panel, planted, views
from tests.support.history import printed, saved
from tests.support.model_server import ModelServer, texts
from tribunal.domain.market.candles import Candles
from tribunal.domain.time import DAY, to_datetime

DAYS, EVERY, FIRST_SEED = 120, 12, 5000
WARM_UP_DAYS = 42
_SWING = 0.15


def recorded_days(random, days=DAYS):
    """Returns a warm-up, the days to ask about, and a last one to score them on."""
    whole = [coin.since(-(-int(coin.time[0]) // DAY) * DAY) for coin in panel()]
    length = WARM_UP_DAYS + days + 1
    first = int(random.integers(len(whole[0]) // 24 - length))
    return [coin[24 * first : 24 * (first + length) - 1] for coin in whole]


def with_an_edge(random, ic):
    """Plants a view in the prices, and writes it in the volume, where a screen can read it.

    The 6 candles before each question hold the view, and the 6 before those its opposite. So
    `volume_ratio` shows the view of that moment, and not a lagging mean, whose IC would be less.
    """
    market = recorded_days(random)
    rows = len(market[0])
    shared, own = views(random, rows, len(market), 24)
    view = ((shared + own) / 2**0.5)[np.minimum(np.arange(rows) // EVERY * EVERY + 11, rows - 1)]
    volumes = 1 + _SWING * view * np.where(np.arange(rows) % EVERY < 6, -1, 1)[:, None]
    return [
        Candles("1h", coin.time, coin.open, coin.high, coin.low, coin.close, volume.copy())
        for coin, volume in zip(planted(market, shared, own, ic), volumes.T, strict=True)
    ]


def read_the_view(request):
    def verdict(row):
        view = (float(row["volume_ratio"]) - 1) / _SWING
        return {
            "coin": row["coin"],
            "claims": [{"fact": "volume_ratio", "relation": ">", "value": 0}],
            "side": "long" if view > 0 else "short",
            "probability": min(0.42 + 0.12 * abs(view), 0.75),
            "action": "enter" if abs(view) > ENTERS_ABOVE else "hold",
        }

    table = texts(request)[-1].partition("\n\n")[2].splitlines()
    return json.dumps({"rows": [verdict(row) for row in csv.DictReader(table)]})


def audition(market, url, protocol):
    """Returns the standing, and the command's seconds on the clock and on the processor."""
    since = to_datetime(int(market[0].time[0]) + (WARM_UP_DAYS - 1) * DAY).date()
    with TemporaryDirectory() as folder, chdir(folder):
        Path("tribunal.toml").write_text(
            f'[analysts.reader]\nmodel.name = "m"\nmodel.base_url = "{url}"\nsince = {since}\n'
            f'model.input_price = 0\nmodel.output_price = 0\ndebate.protocol = "{protocol}"\n'
        )
        files = [saved(coin, f"C{n}USDT.parquet") for n, coin in enumerate(market)]
        began, used = time.monotonic(), time.process_time()
        (standing,) = printed("audition", *files, "--yes")["standings"]
        return standing, time.monotonic() - began, time.process_time() - used


def to_the_end():
    return patch("tribunal.daemon.audition.run.is_settled", return_value=False)


def skill(options):
    proven = 0
    for seed in range(FIRST_SEED, FIRST_SEED + options.seeds):
        with ModelServer() as server:
            server.answer = read_the_view
            market = with_an_edge(np.random.default_rng(seed), 0.1)
            found, _, used = audition(market, server.url, "screen")
        proven += found["proven"]
        days = found["evidence"]["days"]
        print(f"seed {seed}: {found['verdict']} after {days:.0f} days, {used:.0f} s", flush=True)
    print(f"Proven in {proven} of {options.seeds} seeds (target 18 of 20)")


def screen(_):
    with ModelServer() as server, to_the_end():
        server.answer = lambda request: time.sleep(10) or read_the_view(request)
        market = with_an_edge(np.random.default_rng(FIRST_SEED), 0.1)
        found, took, _ = audition(market, server.url, "screen")
    read = sum(map(tokens.input_tokens, server.requests))
    print(f"{found['asked']:,} decisions in {len(server.requests)} calls, {found['failed']} failed")
    print(f"{read:,} input tokens (target 2,500,000); {took:.0f} s (target 600)")


def _serve(pipe):
    with ModelServer() as server:
        pipe.send(server.url)
        while not pipe.poll(1):
            server.requests.clear()


@contextmanager
def server_apart():
    """Yields the address of a model in another process, whose time is not ours."""
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,))
    process.start()
    try:
        yield ours.recv()
    finally:
        ours.send("stop")
        process.join()


def debates(options):
    market = recorded_days(np.random.default_rng(FIRST_SEED), options.days)
    with server_apart() as url, to_the_end():
        found, took, used = audition(market, url, "adversarial")
    print(f"{found['asked']:,} debates, {found['failed']} failed")
    print(f"{took:.0f} s (target 180 for 4,800), with {used:.0f} s of our processor time")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (skill, screen, debates)}
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("case", choices=cases)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--days", type=int, default=DAYS)
    arguments = parser.parse_args()
    cases[arguments.case](arguments)
