"""Puts past moments to one analyst, for an evaluation or an audition."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence

from tribunal.daemon.analysts import screens
from tribunal.daemon.evaluation.trials import Brackets, Moment, Trial
from tribunal.daemon.replay.backtest import FailureLimit
from tribunal.daemon.replay.market import PastFeeds, PastMarket
from tribunal.daemon.runtime.signals import evidence_for
from tribunal.daemon.settings.root import Settings
from tribunal.domain.analysis.evidence import Evidence
from tribunal.domain.analysis.request import AnalysisRequest, Figure
from tribunal.domain.analysis.signal import Analysis
from tribunal.domain.analysis.verdict import Action, Verdict
from tribunal.domain.market.instrument import Side
from tribunal.domain.money import ZERO
from tribunal.domain.ports import SignalSource
from tribunal.risk.record.track import TrackRecord
from tribunal.strategies.evidence.features import FeatureHistory

_NO_OPINION = Verdict(Side.LONG, Action.HOLD, 0.4, 2, 3)
"""Having no opinion is staying out, with no edge claimed."""


class BudgetSpent(Exception):
    """The budget has no room for another debate, even with no other under way."""


def tool_market(trial: Trial) -> PastMarket:
    """A model's tools are cut off at each debate's own moment, so they may share one market."""
    market = PastMarket(trial.histories, 0)
    market.now = trial.moments[-1].time
    return market


class Asker:
    """Asks each moment afresh, with no record, memory or position, so order cannot matter.

    It keeps between `least` and `most` debates under way: one more after each clean answer, and
    half as many after one in which a request failed, as it does at a provider's rate limit.
    A screen's call counts as one debate. `billed` is what the answers cost, cached or not.
    """

    def __init__(
        self,
        name: str,
        settings: Settings,
        source: SignalSource,
        trial: Trial,
        concurrency: tuple[int, int],
        fear_greed: Sequence[Figure] = (),
    ) -> None:
        self._source, self._trial = source, trial
        self._market, self._feeds = PastMarket(trial.histories, 0), PastFeeds(fear_greed)
        self._record = TrackRecord(settings.risk)
        screened = trial.histories if screens(settings) else ()
        self._screened = [FeatureHistory(history.candles) for history in screened]
        sharing = len(screened) or 1
        self._least, self._most = (calls * sharing for calls in concurrency)
        self._at_once = self._least
        self._failure_limit = FailureLimit(name, sharing)
        self.billed = ZERO

    async def ask(
        self, moments: Sequence[Moment], progress: Callable[[int], None]
    ) -> list[Verdict | None]:
        """Return a verdict for each moment, or None where it failed. Raises `BudgetSpent`."""
        answers: dict[Moment, Verdict | None] = {}
        waiting, running = deque(moments), dict[asyncio.Task[Analysis], Moment]()
        progress(0)
        async with asyncio.TaskGroup() as group:
            while running or (waiting and self._most):
                while waiting and len(running) < self._at_once:
                    moment = waiting.popleft()
                    running[group.create_task(self._analyse(moment))] = moment
                alone = self._most == len(running) == 1
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    moment, analysis = running.pop(task), task.result()
                    if analysis.withheld:  # Debates under way hold room, so fewer may still fit.
                        waiting.appendleft(moment)
                        self._most = self._at_once = 0 if alone else max(len(running) // 2, 1)
                    else:
                        answers[moment] = self._take(analysis)
                        progress(len(answers))
        if waiting:
            raise BudgetSpent
        return [answers[moment] for moment in moments]

    async def _analyse(self, moment: Moment) -> Analysis:
        style, instrument = self._trial.style, self._trial.histories[moment.market].instrument
        self._market.now = moment.time
        snapshot = await self._market.snapshot(instrument.symbol, style.timeframe)
        if self._screened:  # A screen measures the coins itself, and reads none of the facts.
            evidence = Evidence(self._screened[moment.market][moment.row])
        else:
            evidence = await evidence_for(snapshot, style)
        request = AnalysisRequest(
            f"{moment.market}-{moment.row}",
            snapshot,
            evidence,
            style,
            self._record.summary,
            self._feeds.context(instrument, moment.time),
            universe=self._market.symbols,
        )
        return await self._source.analyse(request)

    def _take(self, analysis: Analysis) -> Verdict | None:
        calls = analysis.transcript.calls if analysis.transcript else ()
        self.billed += sum(call.usage.cost for call in calls)
        strained = any(call.error and not call.reply for call in calls)
        wanted = self._at_once // 2 if strained else self._at_once + 1
        self._at_once = min(max(wanted, self._least), self._most)
        # What a fallback said is not this model's answer.
        trouble = analysis.error or ("a fallback answered" if analysis.fallback else "")
        self._failure_limit.note(trouble)
        self._failure_limit.check()
        if analysis.signal is None and not analysis.error and isinstance(self._trial, Brackets):
            return _NO_OPINION
        return None if analysis.fallback else analysis.verdict
