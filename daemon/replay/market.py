"""Past candles as a market. It shows nothing later than its clock, except the next open."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from tribunal.domain.analysis.request import Context, Figure
from tribunal.domain.analysis.verdict import Verdict
from tribunal.domain.errors import BadInput, Unavailable
from tribunal.domain.market.book import Book
from tribunal.domain.market.breaks import after_break
from tribunal.domain.market.candles import WINDOW, Candles
from tribunal.domain.market.instrument import Funding, Instrument, Settlement
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.time import DAY, Millis, duration

_BARE_FEE = Decimal("0.0005")
_time = attrgetter("time")


def bare_instrument(symbol: str) -> Instrument:
    """What a candle file is replayed as: a perpetual with no tick, lot or minimum."""
    base, _, quote = symbol.partition(":")[0].partition("/")
    return Instrument(symbol, base, quote or "USD", False, _BARE_FEE)


def _closing(candles: Candles, since: Millis, until: Millis) -> Candles:
    """The candles that close after `since` and by `until`."""
    length, find = duration(candles.timeframe), candles.time.searchsorted
    return candles[find(since - length, "right") : find(until - length, "right")]


class SymbolHistory(Struct, frozen=True, dict=True):
    """One symbol's past. `finer` candles drive the exits where they cover the time.

    `verdicts`, by the close of the candle that each was made on, stand in for an analyst.
    `named_verdicts` do the same for analysts that have names. `unmatched` counts, by symbol, the
    lines of the verdict file that fit no market at all.
    """

    instrument: Instrument
    candles: Candles
    finer: Candles | None = None
    settlements: Sequence[Settlement] = ()
    verdicts: dict[Millis, Verdict] | None = None
    named_verdicts: dict[str, dict[Millis, Verdict]] = {}
    unmatched: dict[str, int] = {}

    @property
    def all_verdicts(self) -> dict[str, dict[Millis, Verdict]]:
        """Every analyst's verdicts by its name, which is empty for `verdicts`."""
        return ({} if self.verdicts is None else {"": self.verdicts}) | self.named_verdicts

    def with_verdicts(self, by_name: Mapping[str, dict[Millis, Verdict]]) -> "SymbolHistory":
        named = {name: verdicts for name, verdicts in by_name.items() if name}
        return replace(self, verdicts=by_name.get(""), named_verdicts=named)

    @cached_property
    def daily(self) -> Candles | None:
        return self.candles.resample("1d") if duration(self.candles.timeframe) <= DAY else None

    def finest(self, since: Millis, until: Millis) -> Candles:
        """The candles that close in this span."""
        if self.finer is not None:
            fine = _closing(self.finer, since, until)
            if len(fine) * duration(fine.timeframe) >= until - since:
                return fine
        return _closing(self.candles, since, until)

    def price_at(self, now: Millis) -> float | None:
        """The open of the candle that starts now; at the very end, the last close."""
        for candles in (self.candles, self.finer):
            if candles is not None:
                row = candles.time.searchsorted(now)
                if row < len(candles.time) and candles.time[row] == now:
                    return float(candles.open[row])
        return float(self.candles.close[-1]) if now == self.candles.closed_at else None

    def funding_at(self, now: Millis) -> Funding | None:
        """The last rate settled, which is all that was known."""
        settled = bisect_right(self.settlements, now, key=_time)
        if not settled:
            return None
        last = self.settlements[settled - 1]
        if settled == 1:
            return Funding(last.rate)
        return Funding(last.rate, last.time - self.settlements[settled - 2].time)


class PastMarket:
    """Serves histories as market data, as of `now`, which its driver sets."""

    def __init__(self, histories: Sequence[SymbolHistory], slippage: float) -> None:
        self.now: Millis = 0
        self._histories = {history.instrument.symbol: history for history in histories}
        self.symbols = tuple(self._histories)
        self._slippage = slippage

    def clock(self) -> Millis:
        return self.now

    async def instrument(self, symbol: str) -> Instrument:
        return self._history(symbol).instrument

    async def snapshot(self, symbol: str, timeframe: str) -> Snapshot:
        history, now = self._history(symbol), self.now
        snapshot = Snapshot(
            history.instrument,
            now,
            history.candles.closed_by(now)[-WINDOW:],
            history.daily and history.daily.closed_by(now),
            funding=history.funding_at(now),
            notes=("History has no order book, trades or open interest.",),
        )
        return after_break(snapshot)

    async def book(self, symbol: str) -> Book:
        price = self._history(symbol).price_at(self.now)
        if price is None:
            raise Unavailable("the history has a gap here")
        return Book.around(self.now, price, self._slippage)

    async def candles(self, symbol: str, timeframe: str, since: Millis) -> Candles:
        history = self._history(symbol)
        for candles in (history.candles, history.finer):
            if candles is not None and duration(timeframe) % duration(candles.timeframe) == 0:
                if candles.timeframe == timeframe:
                    return _closing(candles, since, self.now)
                known = _closing(candles, since - duration(timeframe), self.now)
                return known.resample(timeframe).since(since)
        raise Unavailable(f"the history has no {timeframe} candles")

    async def path(self, symbol: str, since: Millis) -> Candles:
        return self._history(symbol).finest(since, self.now)

    async def settlements(self, symbol: str, since: Millis) -> Sequence[Settlement]:
        known = self._history(symbol).settlements
        return known[
            bisect_right(known, since, key=_time) : bisect_right(known, self.now, key=_time)
        ]

    def _history(self, symbol: str) -> SymbolHistory:
        if symbol not in self._histories:
            raise BadInput(f"There is no history for {symbol}.")
        return self._histories[symbol]


class PastFeeds:
    """The one outside figure that has a history: Fear & Greed, as of that day."""

    def __init__(self, figures: Sequence[Figure]) -> None:
        self._figures = sorted(figures, key=attrgetter("as_of"))

    def context(self, instrument: Instrument, now: Millis) -> Context:
        known = bisect_right(self._figures, now, key=attrgetter("as_of"))
        if known and now - self._figures[known - 1].as_of <= 2 * DAY:
            return Context(figures=(self._figures[known - 1],), absent=("news",))
        return Context(absent=("news", "fear_greed"))
