"""One symbol's cycle: one snapshot, and each analyst's answer, fresh quote and decision."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import structlog
from msgspec.structs import replace

from tribunal.daemon.engine.events import PollDue
from tribunal.daemon.runtime.dispatcher import Dispatcher, EngineFault
from tribunal.daemon.runtime.panel import Panel, Turn, failed_with
from tribunal.daemon.runtime.poller import Poller
from tribunal.daemon.runtime.shared_calls import SharedCalls
from tribunal.daemon.runtime.signals import SignalIntake, evidence_for
from tribunal.domain.analysis.decision import Check, Outcome
from tribunal.domain.errors import BadInput, Unavailable, WarmingUp
from tribunal.domain.market.book import Book
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.ports import Analyst, Feeds, MarketData
from tribunal.domain.time import SECOND, Millis, duration, last_close
from tribunal.domain.trading.order import LIST_LAG
from tribunal.risk.freshness import staleness

log = structlog.get_logger()

_GRACE_SECONDS = 1.5
"""A cycle may run this far past the next close, and so ends just before the next cycle."""
_LIST_SECONDS = 2 * LIST_LAG / SECOND
_OVERRAN = (
    "The cycle was still running when the next candle closed. "
    "Use a quicker model, fewer symbols or a longer timeframe."
)


class Cycle:
    """Takes a symbol's snapshot when its candle closes, and puts it to all the analysts at once.

    `retry_seconds` are the waits for a candle that the exchange is late to publish.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        market: MarketData,
        analysts: Sequence[Analyst],
        feeds: Feeds | None,
        random_hex: Callable[[], str],
        retry_seconds: tuple[float, ...] = (),
    ) -> None:
        self._dispatcher = dispatcher
        self._market = market
        self._retry_seconds = retry_seconds
        self._style = dispatcher.engine.config.style
        self._poller = Poller(dispatcher, market)
        intake = SignalIntake(
            dispatcher,
            SharedCalls(partial(fresh_quote, market)),
            SharedCalls(self._read_before_entry),
            feeds,
        )
        self.panel = Panel(dispatcher, intake, analysts, random_hex)

    async def run(self, symbol: str) -> None:
        """Run one cycle. However it ends, it leaves a decision for each analyst that had none."""
        close = last_close(self._dispatcher.clock(), self._style.timeframe)
        await self._run_turns(symbol, close, self.panel.turns(symbol, close))

    async def run_outside(self, decision_id: str, symbol: str, analyst: Analyst) -> None:
        """Run a cycle, at any moment, for one analyst whose signal has arrived."""
        close = last_close(self._dispatcher.clock(), self._style.timeframe)
        await self._run_turns(symbol, close, [self.panel.turn(decision_id, symbol, close, analyst)])

    async def _run_turns(self, symbol: str, close: Millis, turns: list[Turn]) -> None:
        dispatcher = self._dispatcher
        try:
            with structlog.contextvars.bound_contextvars(symbol=symbol):
                await self._run(symbol, turns)
        except EngineFault:
            raise
        except Exception as fault:
            self.panel.cut_short(turns, failed_with(fault))
            raise
        except asyncio.CancelledError:
            if dispatcher.clock() >= close + duration(self._style.timeframe):
                log.warning("cycle.overran", symbol=symbol)
                dispatcher.health.report("cycle", _OVERRAN, symbol)
                self.panel.cut_short(turns, _OVERRAN)
            else:
                self.panel.cut_short(turns, "The cycle was cancelled, as the daemon was stopping.")
            raise

    def seconds_left(self) -> float:
        """How long a cycle that begins now may take."""
        now, timeframe = self._dispatcher.clock(), self._style.timeframe
        return (last_close(now, timeframe) + duration(timeframe) - now) / SECOND + _GRACE_SECONDS

    async def recheck(self) -> None:
        """Check whether an exchange that failed is back, since the next cycle may be a day off."""
        dispatcher, timeframe = self._dispatcher, self._style.timeframe
        for symbol in dispatcher.health.failing("exchange"):
            since = last_close(dispatcher.clock(), timeframe) - 2 * duration(timeframe)
            try:
                candles = await self._market.candles(symbol, timeframe, since)
            except (Unavailable, BadInput):
                return
            book = await fresh_quote(self._market, symbol)
            close, now = candles.closed_at if len(candles) else 0, dispatcher.clock()
            if not staleness(close, timeframe, book.time if book else now, now).allowed:
                return
            dispatcher.health.report("exchange", None, symbol)

    async def _run(self, symbol: str, turns: list[Turn]) -> None:
        dispatcher = self._dispatcher
        # Exits come first: the model is never asked about a position that should be gone.
        if dispatcher.engine.managers[symbol].trade is not None:
            await self._poller.poll(symbol)
        if not turns:
            log.info("cycle.skipped", symbol=symbol, reason="no analyst is due on this candle")
            await self._poller.score(symbol)
            return
        try:
            with structlog.contextvars.bound_contextvars(decision=turns[0].id):
                snapshot, fresh = await self._fresh_snapshot(symbol)
        except WarmingUp as loading:
            check = Check("warming_up", False, 0, 1, str(loading))
            self.panel.fail(turns, Outcome.REFUSED, check.note, check)
            return
        except (Unavailable, BadInput) as trouble:
            dispatcher.health.report("exchange", str(trouble), symbol)
            self.panel.fail(turns, Outcome.ERROR, str(trouble))
            return
        dispatcher.health.report("exchange", None if fresh.allowed else fresh.note, symbol)
        if not fresh.allowed:
            self.panel.fail(turns, Outcome.REFUSED, fresh.note, fresh)
            return
        await self._poller.score(symbol, snapshot.candles)
        evidence = await evidence_for(snapshot, self._style)
        snapshot = replace(snapshot, prints=())  # They are bulky, and the facts now sum them up.
        if turns[0].analyst.outside and snapshot.book:
            # The sender saw today's price, so drift is measured from there and not from the close.
            features = replace(evidence.features, close=snapshot.book.mid)
            evidence = replace(evidence, features=features)
        await self.panel.consult(turns, snapshot, evidence)

    async def _read_before_entry(self, symbol: str) -> None:
        """Read the venue. In a run's first seconds, wait for its lists and lose no entry."""
        dispatcher = self._dispatcher
        await dispatcher.handle(PollDue(dispatcher.clock(), symbol))
        if dispatcher.engine.awaits_lists(symbol):
            with suppress(TimeoutError):
                async with asyncio.timeout(_LIST_SECONDS):
                    while dispatcher.engine.awaits_lists(symbol):
                        await asyncio.sleep(0.25)
            await dispatcher.handle(PollDue(dispatcher.clock(), symbol))

    async def _fresh_snapshot(self, symbol: str) -> tuple[Snapshot, Check]:
        for wait in self._retry_seconds:
            snapshot, fresh = await self._snapshot(symbol)
            if fresh.allowed:
                return snapshot, fresh
            await asyncio.sleep(wait)
        return await self._snapshot(symbol)

    async def _snapshot(self, symbol: str) -> tuple[Snapshot, Check]:
        timeframe = self._style.timeframe
        snapshot = await self._market.snapshot(symbol, timeframe)
        candles, book = snapshot.candles, snapshot.book
        log.info(
            "snapshot.taken",
            candles=len(candles),
            levels=len(book.bids) if book else 0,
            trades=len(snapshot.prints),
            notes=list(snapshot.notes),
        )
        close = candles.closed_at if len(candles) else 0
        quoted = book.time if book else snapshot.taken_at
        return snapshot, staleness(close, timeframe, quoted, self._dispatcher.clock())


async def fresh_quote(market: MarketData, symbol: str) -> Book | None:
    try:
        return await market.book(symbol)
    except Unavailable as trouble:
        log.warning("quote.failed", symbol=symbol, cause=str(trouble))
        return None
