"""The analyst that runs when no model is named: a plain trend vote, and a yardstick for models.

It has no known edge. Like any analyst, it is believed only as far as its record earns.
"""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from tribunal.domain.analysis.decision import Transcript
from tribunal.domain.analysis.evidence import Evidence
from tribunal.domain.analysis.request import AnalysisRequest
from tribunal.domain.analysis.signal import Analysis, Signal
from tribunal.domain.analysis.verdict import Action, MarketFeatures, Verdict
from tribunal.domain.market.instrument import Side
from tribunal.domain.market.snapshot import Snapshot
from tribunal.strategies.evidence.features import HISTORY, SITUATION

Draw: TypeAlias = Callable[[Snapshot, Evidence], Awaitable[bytes]]

VERSION = "vote-1"
"""Change it with the rule: a track record belongs to one rule."""

_VOTERS = [list(SITUATION).index(name) for name in ("trend", "rsi", "macd", "flow")]
_STRENGTH = list(SITUATION).index("strength")
_STOP_ATR, _TARGET_ATR = 2.0, 3.0
_NO_SKILL = _STOP_ATR / (_STOP_ATR + _TARGET_ATR)
_FULL = len(_VOTERS) + 1


def _score(situation: tuple[float, ...]) -> int:
    """Votes up less votes down, and one more when all agree in a trend (ADX over 25)."""
    votes = sum([(situation[voter] > 1e-9) - (situation[voter] < -1e-9) for voter in _VOTERS])
    if abs(votes) == len(_VOTERS) and situation[_STRENGTH] > 0:
        return _FULL if votes > 0 else -_FULL
    return votes


def _verdict(score: int) -> Verdict:
    side = Side.SHORT if score < 0 else Side.LONG
    voters = "the close against SMA 50, RSI against 50, the MACD histogram and money flow"
    way = "down" if score < 0 else "up"
    if abs(score) == _FULL:
        action, edge, why = Action.ENTER, 0.1, f"All point {way}, and ADX is over 25"
    elif abs(score) == len(_VOTERS):
        action, edge, why = Action.HOLD, 0.04, f"All point {way}, but ADX shows no trend"
    elif score:
        action, edge, why = Action.HOLD, 0.01 * abs(score), f"They lean {way}, but do not all agree"
    else:
        action, edge, why = Action.HOLD, 0.0, "They cancel out"
    reasoning = f"Four signs vote: {voters}. {why}."
    return Verdict(
        side, action, round(_NO_SKILL + edge, 2), _STOP_ATR, _TARGET_ATR, reasoning=reasoning
    )


_VERDICTS = {score: _verdict(score) for score in range(-_FULL, _FULL + 1)}


def vote(features: MarketFeatures) -> Verdict | None:
    """The baseline's verdict on these features, or None if the history is too short."""
    return _VERDICTS[_score(features.situation)] if features.situation else None


class Baseline:
    """The trend vote as a source of signals. `draw` makes the chart for its transcript."""

    def __init__(self, draw: Draw | None = None) -> None:
        self._draw = draw

    async def analyse(self, request: AnalysisRequest) -> Analysis:
        snapshot, evidence, transcript = request.snapshot, request.evidence, None
        if evidence.facts:
            charts = {"main": await self._draw(snapshot, evidence)} if self._draw else {}
            transcript = Transcript(
                request.id, snapshot.taken_at, evidence.facts, snapshot.notes, charts=charts
            )
        if verdict := vote(evidence.features):
            return Analysis(Signal(snapshot.instrument.symbol, verdict), transcript=transcript)
        error = f"the baseline needs {HISTORY} candles, and has {len(snapshot.candles)}"
        return Analysis(None, error, transcript=transcript)
