"""The edges of the engine. Paper, live and replay differ only in what is plugged in here."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from msgspec import Struct

from tribunal.domain.analysis.request import AnalysisRequest, Context
from tribunal.domain.analysis.signal import Analysis
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.market.book import Book
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.instrument import Instrument, Settlement
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.records import Record
from tribunal.domain.time import Millis
from tribunal.domain.trading.order import ExecutionReport, Order, VenueState
from tribunal.domain.trading.order_history import OrderHistory
from tribunal.domain.trading.trade import Trade

Stored = TypeVar("Stored")


class MarketData(Protocol):
    """Public data. Each call raises `Unavailable` when it gets no usable answer."""

    async def instrument(self, symbol: str) -> Instrument:
        """Raises `BadInput` for a symbol that is unknown or cannot be traded."""

    async def snapshot(self, symbol: str, timeframe: str) -> Snapshot: ...

    async def book(self, symbol: str) -> Book:
        """A fresh quote."""

    async def candles(self, symbol: str, timeframe: str, since: Millis) -> Candles:
        """Every closed candle that closes after `since`, as far back as the venue goes."""

    async def path(self, symbol: str, since: Millis) -> Candles:
        """The finest candles that reach back to `since`, with the forming one so far."""

    async def settlements(self, symbol: str, since: Millis) -> Sequence[Settlement]:
        """Funding charged after `since`, oldest first. None on spot."""


class Venue(Protocol):
    """Where orders go."""

    @property
    def order_visibility_timeout(self) -> Millis:
        """How long after sending an order that the venue does not list may still turn up."""

    async def place(self, orders: Sequence[Order]) -> ExecutionReport:
        """Send once, never twice. Does not raise: each order gets a report, perhaps `UNKNOWN`.

        One order; or, on spot, a stop and a target that must share their coins.
        The reply to an order that `replaces` a stop also reports what this request cancelled.
        """

    async def cancel(self, order: Order) -> ExecutionReport:
        """Does not raise. Reports only what the venue confirmed, which may be nothing."""

    async def fetch_state(
        self, symbol: str, trade: Trade | None, for_exit: bool = False
    ) -> VenueState:
        """Names the parts that could not be read, or raises `Unavailable` if none could.

        A read `for_exit` gives up slow parts, since that exit is waiting for it.
        """

    async def objections(self, symbols: Sequence[str]) -> dict[str, str]:
        """Those that this account is not fit to enter, and why. Raises `Unavailable`."""

    async def symbols_in_use(self) -> tuple[str, ...]:
        """Symbols with an open order of ours or a perpetual position. Raises `Unavailable`."""

    async def fetch_order_history(self, symbol: str) -> OrderHistory:
        """The symbol's recent orders that bear our ids. Raises `Unavailable`."""


class Stream(Protocol):
    """News as it happens. The poller does not depend on it."""

    def follow(self, symbols: Sequence[str]) -> None:
        """Changes the symbols whose prices are streamed."""

    async def run(
        self,
        on_update: Callable[[ExecutionReport], None],
        on_price: Callable[[str, float], None],
        on_health: Callable[[str | None], None],
    ) -> None:
        """Reconnects until cancelled. `on_health` gets the trouble, or None once it is over."""


class SignalSource(Protocol):
    """Anything that gives verdicts: the debate, the baseline, a verdict file."""

    async def analyse(self, request: AnalysisRequest) -> Analysis:
        """Does its slow work off the event loop. A failure is returned as an error, not raised."""


class Analyst(Struct, frozen=True):
    """A source, and the names under which the daemon keeps its record and its fallbacks'.

    With `when`, it is asked only when the analyst of that name calls an entry. One that is
    `outside` is never asked: its signals arrive by themselves.
    """

    id: AnalystId
    source: SignalSource
    fallbacks: tuple[AnalystId, ...] = ()
    when: str = ""
    outside: bool = False

    def owns(self, trade: Trade) -> bool:
        return any(each.label == trade.analyst.label for each in (self.id, *self.fallbacks))

    def id_of(self, analysis: Analysis) -> AnalystId:
        """Whose record this answer goes on."""
        return (self.id, *self.fallbacks)[analysis.fallback]


class Feeds(Protocol):
    """News and figures from outside the exchange."""

    def context(self, instrument: Instrument, now: Millis) -> Context:
        """From what is already cached: never waits."""


class RecordStore(Protocol):
    """Where records are kept durably."""

    def commit(self, records: Sequence[Record]) -> None:
        """All or nothing, and durable on return. Raises `StorageFailed`."""

    def document(self, key: str, kind: type[Stored]) -> Stored | None: ...
