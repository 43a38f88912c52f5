"""The two ways to put analysts to the test: which moments are shown, and how a call is scored."""

import re
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import fmean
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from msgspec.structs import replace

from tribunal.adapters.history.candles import read_candles
from tribunal.daemon.replay.backtest import at_timeframe
from tribunal.daemon.replay.market import SymbolHistory, bare_instrument
from tribunal.daemon.replay.symbol_feed import MODEL_WARM_UP
from tribunal.daemon.settings.root import Settings
from tribunal.domain.analysis.style import Style
from tribunal.domain.analysis.verdict import AnalystId, Verdict
from tribunal.domain.errors import BadInput
from tribunal.domain.market.book import Book
from tribunal.domain.market.breaks import describe_breaks
from tribunal.domain.market.instrument import Side
from tribunal.domain.time import Millis, duration
from tribunal.risk.evaluation.outcomes import CallResult, Scorer, direction_hits, transplanted
from tribunal.risk.gate import Proposal
from tribunal.strategies.evidence.features import FeatureHistory

SHOWN, HIDDEN = 97, 3

Item = TypeVar("Item")


class Moment(NamedTuple):
    """The close of one row of one of a trial's histories."""

    time: Millis
    market: int
    row: int


class Trial(Protocol):
    """The moments to ask about, and how to score a call. `par` is the result of no skill."""

    histories: Sequence[SymbolHistory]
    style: Style
    moments: list[Moment]
    par: float

    def outcome(self, moment: Moment, verdict: Verdict) -> CallResult | None: ...

    def by_chance(self, moment: Moment, verdict: Verdict, random: Random) -> CallResult | None:
        """What the same call made at a random moment."""


class Brackets:
    """A trial that enters each call at the next open, and runs it to stop, target or horizon."""

    par = 0.0

    def __init__(
        self,
        settings: Settings,
        histories: Sequence[SymbolHistory],
        period: tuple[Millis, Millis],
        files: Sequence[Sequence[SymbolHistory]],
        most: int,
        together: bool = False,
    ) -> None:
        """Up to `most` moments, spread evenly over those that all `files` have verdicts for.

        `together` takes every coin at each time that is chosen, as one call of a screen does.
        """
        self.histories = histories
        self.style = at_timeframe(settings, histories[0].candles.timeframe).style
        self._score = Scorer(settings.risk, settings.costs)
        self._slippage = settings.costs.slippage
        self._analyst = AnalystId("trial", "", self.style.timeframe)
        self._feature_history = [FeatureHistory(history.candles) for history in histories]
        fit = [self._usable_moments(market, *period) for market in range(len(histories))]
        among = [
            moment
            for moments in fit
            for moment in moments
            if all(moment.time in (file[moment.market].verdicts or ()) for file in files)
        ]
        if not among:
            raise BadInput(
                f"There is no moment to ask about. Each needs {MODEL_WARM_UP} candles before it, "
                f"{self.style.horizon} after it, and a line in every verdict file."
            )
        if together:
            times = sorted({moment.time for moment in among})
            chosen = set(_spread(times, max(most // len(histories), 1)))
            among = [moment for moment in among if moment.time in chosen]
        self.moments = sorted(_spread(among, most))
        first, last = self.moments[0].time, self.moments[-1].time
        self._pools = [[one for one in moments if first <= one.time <= last] for moments in fit]

    def outcome(self, moment: Moment, verdict: Verdict) -> CallResult | None:
        time, market, row = moment
        history, features = self.histories[market], self._feature_history[market][row]
        book = Book.around(time, history.candles.open.item(row + 1), self._slippage)
        proposal = Proposal(
            "",
            history.instrument,
            time,
            time,
            self._analyst,
            verdict,
            features,
            self.style,
            book,
            history.funding_at(time),
        )
        return self._score(proposal, history.candles)

    def by_chance(self, moment: Moment, verdict: Verdict, random: Random) -> CallResult | None:
        other, feature_history = (
            random.choice(self._pools[moment.market]),
            self._feature_history[moment.market],
        )
        return self.outcome(
            other, transplanted(verdict, feature_history[moment.row], feature_history[other.row])
        )

    def _usable_moments(self, market: int, start: Millis, end: Millis) -> list[Moment]:
        """Moments with enough candles behind them, a next open, and their whole horizon ahead."""
        candles, length = self.histories[market].candles, duration(self.style.timeframe)
        closes = candles.time[:-1] + length
        last = min(end, candles.closed_at) - self.style.horizon * length
        fit = (closes == candles.time[1:]) & (closes >= start) & (closes <= last)
        fit[: MODEL_WARM_UP - 1] = False
        rows = np.flatnonzero(fit).tolist()
        return [
            Moment(time, market, row) for time, row in zip(closes[fit].tolist(), rows, strict=True)
        ]


class Directions:
    """QuantAgent's protocol: 97 candles are shown, and a side is scored on the next 3 closes."""

    par = 0.5

    def __init__(self, settings: Settings, files: Sequence[Path], timezone: str) -> None:
        self.histories: Sequence[SymbolHistory] = [_window(file, timezone) for file in files]
        timeframes = {history.candles.timeframe for history in self.histories}
        if len(timeframes) != 1 or len({file.stem for file in files}) < len(files):
            raise BadInput("Give one folder of CSV windows, all of one timeframe.")
        self.style = replace(at_timeframe(settings, timeframes.pop()).style, horizon=HIDDEN)
        self.moments = sorted(
            Moment(history.candles[:SHOWN].closed_at, market, SHOWN - 1)
            for market, history in enumerate(self.histories)
        )
        self._usual = {side: fmean(self._hits(m, side) for m in self.moments) for side in Side}

    def outcome(self, moment: Moment, verdict: Verdict) -> CallResult:
        """The protocol has no holds: a verdict's side counts, whatever its action."""
        return CallResult(True, self._hits(moment, verdict.side))

    def by_chance(self, moment: Moment, verdict: Verdict, random: Random) -> CallResult:
        return CallResult(True, self._usual[verdict.side])

    def _hits(self, moment: Moment, side: Side) -> float:
        closes = self.histories[moment.market].candles.close
        return direction_hits(side, closes[SHOWN - 1], closes[SHOWN:])


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    picks = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[pick] for pick in picks]


def _window(file: Path, timezone: str) -> SymbolHistory:
    candles = read_candles(file, timezone)
    if len(candles) != SHOWN + HIDDEN:
        raise BadInput(f"{file} has {len(candles):,} candles, and a window has {SHOWN + HIDDEN}.")
    if breaks := describe_breaks(candles):
        raise BadInput(f"{file}: {breaks}. Leave this window out.")
    name = re.sub(r"[^\w-]", "-", file.stem)  # Such as BTC_4h_1.
    return SymbolHistory(replace(bare_instrument(name), base=name.partition("_")[0]), candles)
