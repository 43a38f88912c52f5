"""What an audition adds to a record, and the evidence that it has gathered by itself."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from tribunal.domain.analysis.forecast import Forecast, RecordSummary
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.market.candles import Candles
from tribunal.domain.time import Millis
from tribunal.risk.record.proof import BETTORS, bar_for
from tribunal.risk.record.settlement import PeriodResult
from tribunal.risk.record.state import TrustState
from tribunal.risk.record.trust import Trust, summarise_record
from tribunal.risk.settings import RiskSettings

_WIDENING = 1.6
"""An interval that is looked at daily must be wider than 95%, or it dismisses good analysts."""

_LARGEST = 10**15
_LARGEST_GROWTH = 700
"""No real audition comes near these. Numbers far past them overflow in the engine or its store."""


class Audition(Struct, frozen=True):
    """One try of one analyst on history, with the periods that it has settled so far.

    `tries` is the count that set its bar. No account proves it by a lower one. `setup` is a digest
    of what was asked, by which a later run resumes it, and `every` the time between questions.
    """

    id: str
    analyst: AnalystId
    tries: int = 0
    results: tuple[PeriodResult, ...] = ()
    setup: str = ""
    every: Millis = 0

    def __post_init__(self) -> None:
        in_range = 0 <= self.tries < _LARGEST and 0 <= self.every < _LARGEST
        if not (in_range and all(map(_is_sound, self.results))):
            raise ValueError("its tries, its pace or a period are malformed")


def source_of(audition_id: str) -> str:
    """Return where an audition's candles came from. Its id ends in that, as records keep ids."""
    return audition_id.partition("@")[2]


def believed_live(state: TrustState, exchange: str) -> TrustState:
    """Return a paper record as live may take it: only its tries, if it rests on other candles."""
    if all(source_of(id) == exchange for id, periods in state.auditions.items() if periods):
        return state
    return TrustState(state.analyst, state.tries, auditions=dict.fromkeys(state.auditions, 0))


def _is_sound(period: PeriodResult) -> bool:
    entries, parts = period.entries, (period.entries.timing, period.entries.picking)
    sums = (entries.y, entries.cost_r, *astuple(parts[0]), *astuple(parts[1]))
    return (
        -_LARGEST < period.start < period.end < _LARGEST
        and len(period.growth) == BETTORS
        and all(abs(growth) < _LARGEST_GROWTH for growth in period.growth)
        and all(0 <= size < _LARGEST for size in (entries.count, *(part.xx for part in parts)))
        and all(abs(total) < _LARGEST for total in sums)
    )


class AuditionRecord:
    """Builds an audition's own record in time order, so that it can stop once that is clear.

    The periods that an `earlier` run settled stand, whatever is answered now.
    """

    def __init__(
        self,
        analyst: AnalystId,
        candles: Mapping[str, Candles],
        tries: int,
        earlier: Sequence[PeriodResult] = (),
    ) -> None:
        self.results = {result.start: result for result in earlier}
        self._state, self._candles, self._tries = TrustState(analyst), candles, tries

    def add(self, forecasts: Iterable[Forecast], until: Millis) -> None:
        """Take in the scored forecasts made before `until`, and settle the periods up to then."""
        state = self._state
        for forecast in forecasts:
            state.note(forecast)
            if forecast.score:
                state.admit(forecast, forecast.score)
        for symbol, candles in self._candles.items():
            state.read(symbol, candles, until)
        for result in state.settle(until):
            first = self.results.setdefault(result.start, result)
            state.evidence.add(first, self._tries, first.end)

    def summary(self) -> RecordSummary:
        trust = Trust(self._state.analyst, self._state, bar_for(self._tries), RiskSettings())
        return summarise_record(trust, self._tries)


def is_settled(summary: RecordSummary) -> bool:
    """Return whether asking can stop: skill is proven, or the edge is far below its costs."""
    edge = summary.edge
    if summary.proven or edge is None or edge.high is None:
        return summary.proven
    return edge.mean + _WIDENING * (edge.high - edge.mean) < edge.cost


def capital_to_pay(summary: RecordSummary, daily_cost: float, risked: float) -> float | None:
    """Return the capital whose profit would meet a daily bill, or None if no profit is expected.

    Every call to enter is taken to be traded, with the share `risked` of the capital at its stop.
    """
    if not (summary.edge and summary.days):
        return None
    daily_r = (summary.edge.mean - summary.edge.cost) * summary.believed_trades / summary.days
    return daily_cost / (daily_r * risked) if daily_r > 0 else None
