"""Replays five analysts on one account, and the skilled one alone, under the default settings.

The edge is planted in recorded candles of 20 coins, for a year that the seed chooses.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import Result
from benchmarks.replay_files import with_verdicts
from benchmarks.simulated import panel
from tribunal.domain.market.candles import WINDOW
from tribunal.domain.time import DAY

SEEDS, ANALYSTS = 8, 5
_SKILLED = "analyst0"
_ROWS = WINDOW + 24 * 365


def measure() -> list[Result]:
    shares, together, alone = np.transpose([_year(seed) for seed in range(SEEDS)])
    print("Kept in each year, %:", np.round(100 * together / alone), file=sys.stderr)
    kept = 100 * together.sum() / alone.sum()
    return [
        Result.at_least("its lowest share of the trades after day 90, %", 100 * min(shares), 85),
        Result.at_least(f"the profit of {SEEDS} years against its own alone, %", kept, 90),
    ]


def _year(seed: int) -> tuple[float, float, float]:
    """Returns its share of the later trades, and the profit with the others and without."""
    start = np.random.default_rng(seed).integers(len(panel()[0]) - _ROWS)
    coins = [coin[start : start + _ROWS] for coin in panel()]
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        alone = _profit(with_verdicts(folder / "alone", coins, 1, seed))
        arguments = with_verdicts(folder / "together", coins, ANALYSTS, seed)
        together = _profit([*arguments, "--trades", folder / "trades.parquet"])
        trades = pl.read_parquet(folder / "trades.parquet")
    later = trades.filter(pl.col("opened_at").dt.epoch("ms") > coins[0].time[WINDOW] + 90 * DAY)
    return (later["analyst"] == _SKILLED).mean(), together, alone


def _profit(arguments: list[object]) -> float:
    words = [sys.executable, "-m", "tribunal.daemon", "replay", "--json", *map(str, arguments)]
    return json.loads(subprocess.run(words, check=True, capture_output=True).stdout)["net_pnl"]
