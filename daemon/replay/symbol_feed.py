"""One symbol's part in a replay: when its analysts are asked, and what the market then shows."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from tribunal.daemon.analysts import baseline_analyst
from tribunal.daemon.replay.market import SymbolHistory
from tribunal.daemon.runtime.panel import ID_BYTES
from tribunal.domain.analysis.evidence import MeasuredSnapshot
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.market.candles import WINDOW, Times
from tribunal.domain.market.pace import Pace
from tribunal.domain.ports import Analyst
from tribunal.domain.time import Millis, duration
from tribunal.strategies.evidence.features import HISTORY, FeatureHistory
from tribunal.strategies.recorded import RecordedVerdicts

MODEL_WARM_UP = 200
"""A model is not paid to look at fewer candles than the longest average needs."""

NEVER = 2**62


class DecisionDue(NamedTuple):
    """The candle in `row` has closed, and is put to an analyst under this `id`.

    One that needs `evidence` is shown a whole snapshot. Others need only the features.
    """

    now: Millis
    symbol: str
    row: int
    id: str
    analyst: Analyst
    evidence: bool

    def for_follower(self, follower: Analyst) -> "DecisionDue":
        decision_id = Random(self.id + follower.id.name).randbytes(ID_BYTES).hex()
        return self._replace(id=decision_id, analyst=follower, evidence=True)


class SymbolFeed:
    """Yields one symbol's decision times, for each analyst that is asked at them.

    Those are the history's own verdicts and the `asked` analysts or, with neither, the baseline.
    All but the verdicts keep to the `pace`.
    `unmatched` counts the verdicts at whose time no candle closes.
    """

    def __init__(
        self,
        history: SymbolHistory,
        start: Millis,
        end: Millis,
        asked: Sequence[Analyst],
        pace: Pace,
    ) -> None:
        self.history = history
        self.symbol = history.instrument.symbol
        self.poll_at = NEVER
        self.priced_at = 0
        self._candles = candles = history.candles.closed_by(end)
        # A position still open at the end is closed at the first price after it.
        self.end = candles.closed_at if len(candles) else 0
        self._closes = candles.time + duration(candles.timeframe)
        first = int(self._closes.searchsorted(start))
        self.candle_count = len(candles) - first
        self.unmatched = 0
        self._turns: list[tuple[Analyst, Times, bool]] = [
            (analyst, model_rows(history, start, end, pace), True)
            for analyst in asked
            if not analyst.when
        ]
        for name, written in history.all_verdicts.items():
            times = [time for time in written if start <= time <= end]
            rows = np.intersect1d(self._closes, times, True, return_indices=True)[1]
            self.unmatched += len(times) - len(rows)
            analyst_id = AnalystId("verdicts", "file", candles.timeframe, name)
            self._turns.append((Analyst(analyst_id, RecordedVerdicts(written)), rows, False))
        if not self._turns:
            rows = pace.rows(self.symbol, self._closes, max(first, HISTORY - 1))
            self._turns.append((baseline_analyst(candles.timeframe), rows, False))
        self.decision_count = sum(len(rows) for _, rows, _ in self._turns)
        self._features = FeatureHistory(candles)

    def decisions(self) -> list[Iterator[DecisionDue]]:
        """Each analyst's decisions, oldest first."""
        return [self._decisions_of(*turns) for turns in self._turns]

    def _decisions_of(self, analyst: Analyst, rows: Times, evidence: bool) -> Iterator[DecisionDue]:
        random = Random(self.symbol + analyst.id.name)
        ids, width = random.randbytes(ID_BYTES * len(rows)).hex(), 2 * ID_BYTES
        for count, row in enumerate(rows.tolist()):
            decision_id = ids[count * width : (count + 1) * width]
            now = self._closes.item(row)
            yield DecisionDue(now, self.symbol, row, decision_id, analyst, evidence)

    def measured_snapshot(self, due: DecisionDue) -> MeasuredSnapshot:
        """The market at that close, with the features that were computed for all rows at once."""
        return MeasuredSnapshot(
            self.history.instrument,
            due.now,
            self._candles[max(due.row + 1 - WINDOW, 0) : due.row + 1],
            funding=self.history.funding_at(due.now),
            features=self._features[due.row],
        )

    def next_open(self, now: Millis) -> float | None:
        """The price of an entry now. There is none before a gap, or after the last candle."""
        times = self._candles.time
        row = times.searchsorted(now)
        return self._candles.open.item(row) if row < len(times) and times[row] == now else None


def model_rows(history: SymbolHistory, start: Millis, end: Millis, pace: Pace) -> Times:
    """The rows of the history's candles that a model would be asked about."""
    candles = history.candles.closed_by(end)
    closes = candles.time + duration(candles.timeframe)
    first = max(int(closes.searchsorted(start)), MODEL_WARM_UP - 1)
    return pace.rows(history.instrument.symbol, closes, first)
