"""Writes the simulated candles and verdicts on which replay is timed."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.simulated import calls_of, planted, views
from tests.support.walks import walk
from tribunal.domain.market.candles import WINDOW, Candles
from tribunal.domain.time import HOUR
from tribunal.strategies.evidence.features import FeatureHistory

_CANDLES_A_VERDICT = 6


def brackets(folder: Path, rows: int, every: int) -> tuple[list[object], Path]:
    """Writes one coin with an entry `every` so many candles, on a side chosen at random.

    Returns our command's arguments, and a peer's file, which has each signal and its ATR.
    """
    folder.mkdir()
    candles, chosen = walk(rows, seed=1, step=0.004), np.arange(300, rows - 50, every)
    signal, atr, features = np.zeros(rows), np.zeros(rows), FeatureHistory(candles)
    signal[chosen] = np.random.default_rng(1).choice([-1, 1], len(chosen))
    atr[chosen] = [features[row].atr for row in chosen]
    file = folder / "peer.npz"
    np.savez(file, time=candles.time, signal=signal, atr=atr, **_columns(candles))
    _lines(candles, chosen, signal[chosen], probability=0.6).write_ndjson(folder / "calls.jsonl")
    return [
        _save(candles, folder / "SIM.parquet"),
        "--verdicts",
        folder / "calls.jsonl",
    ], file


def panel(folder: Path, coins: int, days: int, analysts: int = 1) -> list[object]:
    """Writes coins that move together, with verdicts. Returns the command's arguments."""
    market, *own = (walk(WINDOW + 24 * days, seed, price=10) for seed in range(1 + coins))
    return with_verdicts(folder, [_following(market, coin) for coin in own], analysts, seed=1)


def with_verdicts(folder: Path, coins: list[Candles], analysts: int, seed: int) -> list[object]:
    """Writes the coins, and each analyst's verdicts on them every six hours.

    The first analyst has a planted edge. Returns the command's arguments.
    """
    folder.mkdir()
    random, rows = np.random.default_rng(seed), len(coins[0])
    seen = [views(random, rows, len(coins), half_life=24) for _ in range(analysts)]
    prices = planted(coins, *seen[0], ic=0.1)
    asked, lines = np.arange(WINDOW, rows - 1, _CANDLES_A_VERDICT), []
    for number, (shared, each) in enumerate(seen):
        calls = calls_of((shared + each)[asked] / np.sqrt(2))
        named = {"analyst": f"analyst{number}"} if analysts > 1 else {}
        lines += [
            _lines(
                candles,
                asked,
                calls.sign[:, coin],
                symbol=f"C{coin}USDT",
                action=np.where(calls.enters[:, coin], "enter", "hold"),
                probability=calls.claimed[:, coin],
                **named,
            )
            for coin, candles in enumerate(prices)
        ]
    pl.concat(lines).write_ndjson(folder / "calls.jsonl")
    files = [_save(one, folder / f"C{coin}USDT-1h.parquet") for coin, one in enumerate(prices)]
    return [*files, "--verdicts", folder / "calls.jsonl"]


def _following(market: Candles, coin: Candles) -> Candles:
    """Adds the market's moves to a coin's own."""
    opens, closes = market.open * coin.open, market.close * coin.close
    highs = np.max([opens, closes, market.open * coin.high], axis=0)
    lows = np.min([opens, closes, market.open * coin.low], axis=0)
    return Candles(coin.timeframe, coin.time, opens, highs, lows, closes, coin.volume)


def _lines(candles: Candles, rows: np.ndarray, signs: np.ndarray, **more: object) -> pl.DataFrame:
    closes = pl.Series(candles.time[rows] + HOUR).cast(pl.Datetime("ms")).dt.strftime("%FT%TZ")
    sides = np.where(signs > 0, "long", "short")
    return pl.DataFrame({"time": closes, "side": sides, "stop_atr": 2, "target_atr": 3} | more)


def _columns(candles: Candles) -> dict[str, np.ndarray]:
    return {name: getattr(candles, name) for name in ("open", "high", "low", "close", "volume")}


def _save(candles: Candles, path: Path) -> Path:
    time = pl.Series(candles.time).cast(pl.Datetime("ms", "UTC"))
    pl.DataFrame({"timestamp": time} | _columns(candles)).write_parquet(path)
    return path
