"""This module keeps every analyst's record, and the forecasts that are not yet scored."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

import numpy as np
from msgspec.structs import replace

from tribunal.domain.analysis.forecast import Forecast, RecordSummary, Score
from tribunal.domain.analysis.verdict import Action, AnalystId
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.instrument import Side
from tribunal.domain.records import Document, Record, TrustPoint
from tribunal.domain.time import DAY, WEEK, Millis, duration
from tribunal.risk.record.audition import Audition
from tribunal.risk.record.evidence import Evidence
from tribunal.risk.record.proof import GainScale, bar_for
from tribunal.risk.record.scoring import score_of
from tribunal.risk.record.settlement import EntrySums, PeriodResult
from tribunal.risk.record.state import TRUST, TrustState
from tribunal.risk.record.trust import Trust, summarise_record
from tribunal.risk.settings import RiskSettings

SCORING_TIMEOUT = WEEK
"""How long after its horizon a forecast waits for candles that have not come."""

_expiry = attrgetter("expires_at")

LONGEST_SILENCE = WEEK
"""A proven analyst keeps the unproven from trading until the others have gone on alone so long."""


class TrackRecord:
    """The track record queues forecasts, scores them when due, and gives each analyst's trust.

    A record follows the analyst's name, through every change of prompt, model or timeframe.
    """

    def __init__(
        self,
        settings: RiskSettings,
        saved: Iterable[TrustState] = (),
        pending: Iterable[Forecast] = (),
    ) -> None:
        self._settings = settings
        self._states = {state.analyst.label: state for state in saved}
        self._queues: defaultdict[tuple[str, str], list[Forecast]] = defaultdict(list)
        for forecast in sorted(pending, key=attrgetter("started_at")):
            state = self._enrol(forecast.analyst)
            # A state is saved when it scores, so it may have missed the latest forecasts.
            if self._queue(forecast) and forecast.started_at >= state.last_call:
                state.note(forecast)

    @property
    def tries(self) -> int:
        """How many analysts this account has ever tried, each audition counting as one."""
        return sum([state.tries for state in self._states.values()])

    def trust(self, analyst: AnalystId) -> Trust:
        """Return what the gate believes of this version of an analyst. It changes nothing."""
        state = self._states.get(analyst.label)
        bar = bar_for(self.tries + (state is None))
        rival = "" if state and state.evidence.proven_at is not None else self._proven_speaker()
        return Trust(analyst, state or TrustState(analyst), bar, self._settings, rival)

    def summary(self, analyst: AnalystId) -> RecordSummary:
        """Return an analyst's record, for prompts and reports. It changes nothing."""
        return summarise_record(self.trust(analyst), self.tries)

    def standings(self) -> tuple[RecordSummary, ...]:
        """Return a summary for each name, the most recently active first."""
        states = sorted(self._states.values(), key=lambda state: -state.last_call)
        return tuple(self.summary(state.analyst) for state in states)

    def add(self, forecast: Forecast) -> None:
        """Take in a forecast, unless there is one for the same name, symbol and candle."""
        if self._queue(forecast):
            self._enrol(forecast.analyst).note(forecast)

    def due(self, now: Millis) -> list[tuple[str, str, Millis]]:
        """List each symbol and timeframe whose candles are wanted, and the first one needed.

        That includes every coin that an analyst follows, once a horizon, asked about or not.
        """
        first: dict[tuple[str, str], Millis] = {}
        for market, queue in self._queues.items():
            for forecast in queue:
                if forecast.expires_at > now:
                    break
                # A price break shows only against the candle before it.
                since = forecast.candle_close - duration(market[1])
                first[market] = min(first.get(market, since), since)
        for state in self._states.values():
            for symbol, timeframe, since in state.exposures.needed(now):
                first[symbol, timeframe] = min(first.get((symbol, timeframe), since), since)
        return sorted([(*market, since) for market, since in first.items()])

    def score(self, symbol: str, candles: Candles, now: Millis) -> list[Record]:
        """Score and settle what is due on these candles, and return what must be saved together.

        A forecast that they leave open waits for more, for at most `SCORING_TIMEOUT`. One with no
        candle at all in its horizon, or with a price break, is dropped unscored.
        """
        scored = self._score_forecasts(symbol, candles, now)
        changed = {forecast.analyst.label for forecast in scored}
        records: list[Record] = [*scored]
        for name, state in self._states.items():
            read, results = state.read(symbol, candles, now), state.settle(now)
            for result in results:
                state.evidence.add(result, self.tries, now)
            if results and now // DAY > state.noted_day:
                state.noted_day = now // DAY
                records.append(TrustPoint(state.analyst, now, self.trust(state.analyst).weight))
            if read or results or name in changed:
                records.append(document_of(state))
        return records

    def has_taken(self, audition: Audition) -> bool:
        state = self._states.get(audition.analyst.label)
        return state is not None and state.auditions.get(audition.id, -1) >= len(audition.results)

    def take_audition(self, audition: Audition, now: Millis) -> list[Record]:
        """Count an audition and add its periods. It may be given again, as it grows or not."""
        if self.has_taken(audition):
            return []
        analyst = audition.analyst
        if analyst.label not in self._states or audition.id not in self._enrol(analyst).auditions:
            self.count_audition(analyst)
        self._enrol(analyst).auditions[audition.id] = len(audition.results)
        return self.join_audition(analyst, audition.results, now, audition.tries)

    def count_audition(self, analyst: AnalystId) -> list[Record]:
        """Count an audition as a try. Call it as one begins, so that an abandoned one counts."""
        state = self._states.setdefault(analyst.label, TrustState(analyst, tries=0))
        state.tries += 1
        return [document_of(state)]

    def join_audition(
        self, analyst: AnalystId, results: Iterable[PeriodResult], now: Millis, tries: int = 0
    ) -> list[Record]:
        """Add an audition's periods, except those on the record already. They confirm nothing."""
        state = self._enrol(analyst)
        for result in results:
            if state.evidence.add(replace(result, version=""), max(self.tries, tries), now):
                state.entries += round(result.entries.count)
        return [document_of(state)]

    def _proven_speaker(self) -> str:
        states = self._states
        for name, state in states.items():
            if state.evidence.proven_at is not None:
                latest = max([other.last_call for other in states.values()])
                if latest - state.last_call < LONGEST_SILENCE:
                    return name
        return ""

    def _enrol(self, analyst: AnalystId) -> TrustState:
        if (name := analyst.label) not in self._states:
            self._states[name] = TrustState(analyst)
        return self._states[name]

    def _queue(self, forecast: Forecast) -> bool:
        """Queue a forecast for scoring. Return False if it repeats one."""
        queue = self._queues[forecast.symbol, forecast.analyst.timeframe]
        close, name = forecast.candle_close, forecast.analyst.label
        for other in queue:
            if other.candle_close == close and other.analyst.label == name:
                return False
        insort(queue, forecast, key=_expiry)
        return True

    def _score_forecasts(self, symbol: str, candles: Candles, now: Millis) -> list[Forecast]:
        queue, scored = self._queues[symbol, candles.timeframe], []
        while queue and (forecast := queue[0]).expires_at <= now:
            score = score_of(forecast, candles, now)
            open_ended = not score or score.ending == "horizon"
            if open_ended and _needs_more_candles(forecast, score, candles, now):
                break
            del queue[0]
            if score:
                score = self._states[forecast.analyst.label].admit(forecast, score)
                scored.append(replace(forecast, score=score))
        return scored


def document_of(state: TrustState) -> Document:
    return Document(TRUST + state.analyst.label, state)


def warm_up() -> None:
    """Compiles the kernels that scoring needs, or loads them from Numba's cache."""
    analyst, prices = AnalystId("", "", "1d"), (2.0, 1.0, 3.0, 1.0)
    forecast = Forecast("", analyst, "", 0, 0, DAY, Side.LONG, Action.ENTER, 0.6, *prices, 0.0)
    record = TrackRecord(RiskSettings(), (), [forecast])
    record.score("", Candles.from_rows("1d", [(0, 2, 2, 2, 2, 0)]), DAY)
    growth = GainScale().bet(np.zeros(1), np.zeros(1))
    Evidence().add(PeriodResult(0, DAY, "", growth, EntrySums()), 1, DAY)


def _needs_more_candles(
    forecast: Forecast, score: Score | None, candles: Candles, now: Millis
) -> bool:
    expiry = forecast.expires_at
    if (score and score.ended_at >= expiry) or now - expiry >= SCORING_TIMEOUT:
        return False
    closed = candles.closed_by(now)
    return not closed or closed.closed_at < expiry
