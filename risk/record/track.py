"""Every analyst's record, and the forecasts that wait for their horizon."""

from bisect import bisect_right, insort
from collections.abc import Iterable
from functools import cache
from operator import itemgetter

from msgspec.structs import replace

from domain.analysis.forecast import Forecast, Standing
from domain.analysis.verdict import AnalystId
from domain.market.candles import Candles
from domain.records import Document, Record, TrustPoint
from domain.time import DAY, WEEK, Millis
from risk.clamp import clamp
from risk.record.scoring import score_of
from risk.record.state import TrustState
from risk.record.trust import PRIOR_MEAN, Credit, credit_of, standing_of, successor_prior
from risk.settings import RiskSettings

__all__ = ["TrackRecord", "TrustState"]

PATIENCE = WEEK
"""How long after its horizon a forecast waits for candles that have not come."""

_expiry = itemgetter(0)


class TrackRecord:
    def __init__(
        self,
        settings: RiskSettings,
        saved: Iterable[TrustState] = (),
        pending: Iterable[Forecast] = (),
    ) -> None:
        self._settings = settings
        self._states = {state.analyst: state for state in saved}
        self._queues: dict[tuple[str, str], list[tuple[Millis, Forecast]]] = {}
        for forecast in pending:
            self.add(forecast)

    def standing(self, analyst: AnalystId, now: Millis = 0) -> Standing:
        """For prompts and reports. With `now`, a record that has lain idle fades first."""
        return standing_of(self._state_at(analyst, now), self._settings)

    def credit(self, analyst: AnalystId, now: Millis = 0) -> Credit:
        """The same trust and floor, for the gate."""
        return credit_of(self._state_at(analyst, now), self._settings)

    def standings(self) -> tuple[Standing, ...]:
        """The analyst heard from last comes first."""
        states = sorted(self._states.values(), key=lambda state: -state.last_call)
        return tuple(self.standing(state.analyst) for state in states)

    def add(self, forecast: Forecast) -> None:
        """A second forecast for the same analyst, symbol and candle is ignored."""
        analyst, expiry = forecast.analyst, forecast.expires_at
        state = self._states.get(analyst)
        if state is None:
            state = self._states[analyst] = self._newcomer(analyst)
        queue = self._queues.setdefault((forecast.symbol, analyst.timeframe), [])
        if forecast.candle_close > state.last_call:
            state.last_call = forecast.candle_close
        elif any(
            f.candle_close == forecast.candle_close and f.analyst == analyst for _, f in queue
        ):
            return
        if queue and expiry < queue[-1][0]:
            insort(queue, (expiry, forecast), key=_expiry)
        else:
            queue.append((expiry, forecast))

    def due(self, now: Millis) -> list[tuple[str, str, Millis]]:
        """Each symbol and timeframe with forecasts to score, and since when candles are needed."""
        return [
            (symbol, timeframe, min([f.candle_close for expiry, f in queue if expiry <= now]))
            for (symbol, timeframe), queue in self._queues.items()
            if queue and queue[0][0] <= now
        ]

    def score(self, symbol: str, candles: Candles, now: Millis) -> list[Record]:
        """Score what is due on these candles, and return what must be saved together.

        A forecast waits until the candles reach its horizon, for at most `PATIENCE`. One with
        no candle at all in its horizon is dropped unscored.
        """
        queue = self._queues.get((symbol, candles.timeframe))
        if not queue or queue[0][0] > now:
            return []
        ready = clamp(_reach(candles, now), now - PATIENCE, now)
        records: list[Record] = []
        changed: dict[AnalystId, TrustState] = {}
        while queue and queue[0][0] <= ready:
            _, forecast = queue.pop(0)
            if score := score_of(forecast, candles, now):
                state = changed[forecast.analyst] = self._states[forecast.analyst]
                records.append(replace(forecast, score=state.admit(forecast, score)))
        for analyst, state in changed.items():
            if now // DAY > state.noted_day:
                state.noted_day = now // DAY
                records.append(TrustPoint(analyst, now, self.credit(analyst).trust))
            records.append(Document(_document_key(analyst), state))
        return records

    def _state_at(self, analyst: AnalystId, now: Millis) -> TrustState:
        state = self._states.get(analyst) or self._newcomer(analyst)
        if now - state.faded_at > 2 * state.period:
            state.age(now)
        return state

    def _newcomer(self, analyst: AnalystId) -> TrustState:
        """A new prompt cannot wash a bad record clean."""
        earlier = [
            state
            for known, state in self._states.items()
            if (known.model, known.timeframe) == (analyst.model, analyst.timeframe) and state.scored
        ]
        predecessor = max(earlier, key=lambda state: state.last_call, default=None)
        return TrustState(analyst, successor_prior(predecessor) if predecessor else PRIOR_MEAN)


@cache
def _document_key(analyst: AnalystId) -> str:
    return f"trust/{analyst}"


def _reach(candles: Candles, now: Millis) -> Millis:
    """When the newest candle that had closed by `now` closed."""
    length, times = candles.tape.length, candles.tape.time
    count = bisect_right(times, now - length)
    return times[count - 1] + length if count else 0
