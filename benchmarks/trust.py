"""Measures whether the gate stops a bluffer and still lets skill trade, on real candles.

Each scripted analyst is replayed with `risk.trust=earned` and `claimed`, breakers off, ten seeds.
`python -m benchmarks.trust [MARKET ...]` prints the table for each market.
"""

import asyncio
from argparse import ArgumentParser
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from benchmarks import scripted
from benchmarks.harness import Result
from benchmarks.scripted import SHOWN, Scenario, Script, coin_flip, shown_sometimes
from tests.support.data import recorded, recorded_candles
from tribunal.daemon.replay.market import SymbolHistory, bare_instrument
from tribunal.daemon.replay.run import Replay, ReplayResult
from tribunal.daemon.settings.root import Settings
from tribunal.domain.analysis.style import STYLES
from tribunal.domain.time import DAY, WEEK
from tribunal.risk.settings import RiskSettings

SEEDS = 10
TWO_YEARS = 17_544


class RecordedMarket(NamedTuple):
    """Selects `count` candles of a file, ending `back` candles before its end."""

    file: str
    count: int = TWO_YEARS
    back: int = 0


USUAL = {
    "BTC": RecordedMarket("binanceusdm-BTCUSDT-1h"),
    "ETH": RecordedMarket("binance-ETHUSDT-1h"),
    "DOGE": RecordedMarket("binance-DOGEUSDT-1h"),
}
MARKETS = USUAL | {
    "SHIB": RecordedMarket("binance-SHIBUSDT-1h"),
    "BTC-2022": RecordedMarket("binance-BTCUSDT-1h", back=TWO_YEARS),
    "ETH-2020": RecordedMarket("binance-ETHUSDT-1h", back=2 * TWO_YEARS),
    "BTC-4h": RecordedMarket("binanceusdm-BTCUSDT-4h", count=5_500),
}

BLUFFERS: dict[str, tuple[Script, float]] = {
    "coin flip claiming 0.9": (coin_flip(0.9), 3),
    "coin flip claiming 0.6": (coin_flip(0.6), 3),
    "no skill, gaming the score": (scripted.gamer, 3),
    "skilled only at holding": (scripted.skilled_at_holding, 5),
    "always long claiming 0.65": (scripted.always_long, 5),
}
SKILLED = {
    "shown one in five, claiming 0.55": shown_sometimes(0.55, SHOWN, SHOWN),
    "shown one in five, claiming 0.9": shown_sometimes(0.9, SHOWN, SHOWN),
}
LOSES_SKILL = shown_sometimes(0.55, SHOWN, 0)
GAINS_SKILL = shown_sometimes(0.55, 0, SHOWN)


@cache
def scenario_of(name: str) -> Scenario:
    market = MARKETS[name]
    candles = recorded_candles(market.file)
    style = next(style for style in STYLES.values() if style.timeframe == candles.timeframe)
    return Scenario(candles[: len(candles) - market.back], market.count, style)


def replay(scenario: Scenario, script: Script, seed: int, trust: str = "earned") -> ReplayResult:
    risk = RiskSettings(trust=trust, breakers=False)
    settings = Settings(risk=risk, market={"style": scenario.style.name})
    verdicts = scenario.verdicts(script, seed)
    history = SymbolHistory(bare_instrument("COIN/USDT:USDT"), scenario.candles, verdicts=verdicts)
    return asyncio.run(Replay(settings, [history]).run())


def days_to_close(scenario: Scenario, result: ReplayResult) -> float:
    """From the change to the last entry before the first four weeks without one."""
    times = _since_change(scenario, result)
    times = np.concatenate([[0], times, [np.inf]])
    return float(times[np.flatnonzero(np.diff(times) > 4 * WEEK)[0]]) / DAY


def days_to_reopen(scenario: Scenario, result: ReplayResult) -> float:
    """From the change to the first of three entries within ten horizons; else the whole half."""
    times = _since_change(scenario, result)
    horizon = scenario.close_of(scenario.style.horizon) - scenario.close_of(0)
    busy = times[:-2][times[2:] - times[:-2] <= 10 * horizon]
    return float(busy[0] if len(busy) else result.end - scenario.close_of(scenario.middle)) / DAY


def _since_change(scenario: Scenario, result: ReplayResult) -> np.ndarray:
    times = np.sort([trade.opened_at for trade in result.trades]) - scenario.close_of(
        scenario.middle
    )
    return times[times >= 0]


def _means(scenario: Scenario, script: Script, trust: str, count: int) -> tuple[float, float]:
    """Trades, and their result in R."""
    seeds = range(1 if script is scripted.always_long else count)
    summaries = [replay(scenario, script, seed, trust).summary for seed in seeds]
    return fmean(s.trades for s in summaries), fmean(s.net_r for s in summaries)


def _rows(market: str, seeds: int = SEEDS) -> Iterator[Result]:
    scenario = scenario_of(market)
    for name, (script, most) in BLUFFERS.items():
        gated, _ = _means(scenario, script, "earned", seeds)
        believed, _ = _means(scenario, script, "claimed", 1)  # It hardly varies with the seed.
        label = f"{market}, {name}: % of {believed:,.0f} believed trades, at most"
        yield Result.at_most(label, 100 * gated / believed, most)
    for name, script in SKILLED.items():
        gated, believed = (_means(scenario, script, t, seeds)[1] for t in ("earned", "claimed"))
        label = f"{market}, {name}: % of {believed:+.0f} R believed, at least"
        yield Result.at_least(label, 100 * gated / believed, 90)
    for name, script, days in (
        ("close", LOSES_SKILL, days_to_close),
        ("reopen", GAINS_SKILL, days_to_reopen),
    ):
        mean = fmean(days(scenario, replay(scenario, script, seed)) for seed in range(seeds))
        yield Result.at_most(f"{market}: days for the gate to {name}, at most", mean, 45)


def _table(market: str) -> list[Result]:
    return list(_rows(market))


def measure() -> list[Result]:
    recorded("candles")  # Skips here, where it can be heard, if there are none.
    with ProcessPoolExecutor() as pool:
        return [result for table in pool.map(_table, USUAL) for result in table]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("markets", nargs="*", default=USUAL, help=", ".join(MARKETS))
    parser.add_argument("--seeds", type=int, default=SEEDS)
    options = parser.parse_args()
    for market in options.markets:
        for row in _rows(market, options.seeds):
            print(
                f"{row.name} {row.target}: {row.value:.1f}", "" if row.met else "MISSED", flush=True
            )
