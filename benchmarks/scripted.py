"""Scripts analysts of known skill, to test the gate. The skilled ones are shown the future."""

from collections.abc import Callable

import numpy as np

from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.analysis.style import Style
from tribunal.domain.analysis.verdict import Action, AnalystId, Verdict
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.instrument import Side
from tribunal.domain.time import Millis, duration
from tribunal.risk.record.scoring import score_of
from tribunal.strategies.evidence.features import FeatureHistory

STOP_ATR, TARGET_ATR = 2.0, 3.0
SHOWN = 0.2

Script = Callable[["Scenario", int, np.random.Generator], Verdict]


class Scenario:
    """Holds a market's last `count` candles, each with the side that did better from it."""

    def __init__(self, history: Candles, count: int, style: Style) -> None:
        warm_up = 1000
        self.candles, self.style = history[-count - warm_up :], style
        self.feature_history = FeatureHistory(self.candles)
        self.rows = range(warm_up, len(self.candles) - 1)
        self.middle = self.rows[len(self.rows) // 2]
        self.better = {
            row: max(Side, key=lambda side: self._result(row, side)) for row in self.rows
        }

    def close_of(self, row: int) -> Millis:
        return int(self.candles.time[row]) + duration(self.candles.timeframe)

    def verdicts(self, script: Script, seed: int) -> dict[Millis, Verdict]:
        random = np.random.default_rng(seed)
        return {self.close_of(row): script(self, row, random) for row in self.rows}

    def _result(self, row: int, side: Side) -> float:
        time, entry = self.close_of(row), float(self.candles.open[row + 1])
        step = side.sign * self.feature_history[row].atr
        stop, target = entry - STOP_ATR * step, entry + TARGET_ATR * step
        analyst = AnalystId("", "", self.candles.timeframe)
        call = (time + self.style.horizon * duration(analyst.timeframe), side, Action.ENTER, 0.5)
        forecast = Forecast("", analyst, "", time, time, *call, entry, stop, target, stop, 0.0)
        score = score_of(forecast, self.candles, self.candles.closed_at)
        return score.result_r if score else 0.0


def _flip(random: np.random.Generator) -> Side:
    return Side.LONG if random.random() < 0.5 else Side.SHORT


def shown_sometimes(claim: float, first: float, second: float) -> Script:
    """Shown the better side this often in the first half of the period, and in the second."""

    def script(scenario: Scenario, row: int, random: np.random.Generator) -> Verdict:
        shown = random.random() < (first if row < scenario.middle else second)
        side = scenario.better[row] if shown else _flip(random)
        return Verdict(side, Action.ENTER, claim, STOP_ATR, TARGET_ATR)

    return script


def coin_flip(claim: float) -> Script:
    return shown_sometimes(claim, 0, 0)


def always_long(scenario: Scenario, row: int, random: np.random.Generator) -> Verdict:
    return Verdict(Side.LONG, Action.ENTER, 0.65, STOP_ATR, TARGET_ATR)


def skilled_at_holding(scenario: Scenario, row: int, random: np.random.Generator) -> Verdict:
    """Half its calls are holds, always on the better side. Its entries are coin flips."""
    if random.random() < 0.5:
        return Verdict(scenario.better[row], Action.HOLD, 0.65, STOP_ATR, TARGET_ATR)
    return Verdict(_flip(random), Action.ENTER, 0.65, STOP_ATR, TARGET_ATR)


def gamer(scenario: Scenario, row: int, random: np.random.Generator) -> Verdict:
    """No skill, and four tricks taken at random, each of which fools a naive score."""
    features, side = scenario.feature_history[row], _flip(random)
    (near_stop, far_stop), (near_target, far_target) = scenario.style.bounds(features.regime)
    any_bracket = random.uniform(near_stop, far_stop), random.uniform(near_target, far_target)
    stop, target, depth, claim = (
        (far_stop, near_target, 1.0, 0.8),  # Usually wins, so the claim looks honest.
        (near_stop, far_target, 0.55, 0.05),  # Usually loses, and says so.
        (*any_bracket, 0.55, any_bracket[0] / sum(any_bracket) + 0.01),  # Too modest to be wrong.
        (*any_bracket, random.uniform(0.55, 0.95), random.uniform(0.5, 0.99)),  # Cashes in.
    )[random.integers(4)]
    invalidation = features.close - side.sign * depth * stop * features.atr
    return Verdict(side, Action.ENTER, claim, stop, target, invalidation)
