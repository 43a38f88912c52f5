"""One symbol's cycle: snapshot, analysis, fresh quote, decision."""

import asyncio
from collections.abc import Callable
from functools import cache

import structlog

from daemon.engine.events import Abandoned, Analysed, PollDue
from daemon.runtime.desk import Desk
from daemon.runtime.poller import Poller
from domain.analysis.brief import Brief, Context
from domain.analysis.decision import Check, Decision, Outcome
from domain.analysis.verdict import Action
from domain.errors import BadInput, Unavailable
from domain.market.book import Book
from domain.market.snapshot import Snapshot
from domain.ports import Analyst, Feeds, Market
from domain.time import Millis, last_close
from risk.freshness import staleness

log = structlog.get_logger()

ID_BYTES = 6
_ROUNDS_BETWEEN_TURNS = 4


class Cycle:
    """`retry_seconds` are the waits for a candle that the exchange is late to publish."""

    def __init__(
        self,
        desk: Desk,
        market: Market,
        analyst: Analyst,
        feeds: Feeds | None,
        random_hex: Callable[[], str],
        retry_seconds: tuple[float, ...] = (),
    ) -> None:
        self._desk = desk
        self._market = market
        self._analyst = analyst
        self._feeds = feeds
        self._random_hex = random_hex
        self._retry_seconds = retry_seconds
        self._style = desk.engine.policy.style
        self._poller = Poller(desk, market)
        self._turn = asyncio.Lock()

    async def run(self, symbol: str) -> None:
        desk, engine = self._desk, self._desk.engine
        # Exits come first: the model is never asked about a position that should be gone.
        if engine.posts[symbol].trade is not None:
            await self._poller.poll(symbol)
        close = last_close(desk.clock(), self._style.timeframe)
        if engine.docket.has_heard(symbol, self._analyst.id, close):
            log.info("cycle.skipped", symbol=symbol, reason="this candle is already decided")
            return
        decision = self._random_hex()[: 2 * ID_BYTES]
        with structlog.contextvars.bound_contextvars(decision=decision, symbol=symbol):
            try:
                snapshot, fresh = await self._observe(symbol)
            except (Unavailable, BadInput) as trouble:
                desk.health.report("exchange", str(trouble), symbol)
                await self._abandon(decision, symbol, close, Outcome.ERROR, str(trouble))
                return
            desk.health.report("exchange", None if fresh.allowed else fresh.note, symbol)
            if fresh.allowed:
                await self._take_turn()
                await self._poller.score(symbol, snapshot.candles)
                await self._decide(decision, snapshot)
            else:
                await self._abandon(decision, symbol, close, Outcome.REFUSED, fresh.note, fresh)

    async def _observe(self, symbol: str) -> tuple[Snapshot, Check]:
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
        return snapshot, staleness(close, timeframe, quoted, self._desk.clock())

    async def _decide(self, decision: str, snapshot: Snapshot) -> None:
        desk, instrument = self._desk, snapshot.instrument
        post, record, now = desk.engine.posts[instrument.symbol], desk.engine.record, desk.clock()
        context = self._feeds.context(instrument, now) if self._feeds else Context()
        # Other symbols are scored during the debate, which may move the floor that it was told.
        standing = cache(lambda who: record.standing(who, now))
        brief = Brief(decision, snapshot, self._style, standing, context, post.trade)
        analysis = await self._analyst.analyse(brief)
        if not analysis.withheld:
            desk.health.report("model", None if analysis.verdict else analysis.error)
        book = None
        if analysis.verdict is not None:
            if analysis.verdict.action is Action.ENTER and post.trade is None:
                # The owner may have traded during the debate.
                await desk.handle(PollDue(desk.clock(), instrument.symbol))
            book = await fresh_quote(self._market, instrument.symbol)
        close, funding = snapshot.candles.closed_at, snapshot.funding
        floor = standing(analysis.analyst).min_reward_to_risk
        await desk.handle(
            Analysed(desk.clock(), decision, instrument, close, analysis, book, funding, floor)
        )

    async def _take_turn(self) -> None:
        """Symbols close together. Their sums are done one by one, with orders served in between."""
        async with self._turn:
            for _ in range(_ROUNDS_BETWEEN_TURNS):
                await asyncio.sleep(0)

    async def _abandon(
        self, decision: str, symbol: str, close: Millis, outcome: Outcome, why: str, *checks: Check
    ) -> None:
        now, rule = self._desk.clock(), checks[0].rule if checks else ""
        abandoned = Decision(
            decision, symbol, self._analyst.id, close, now, outcome, rule, why, checks=checks
        )
        await self._desk.handle(Abandoned(now, abandoned))


async def fresh_quote(market: Market, symbol: str) -> Book | None:
    try:
        return await market.book(symbol)
    except Unavailable as trouble:
        log.warning("quote.failed", symbol=symbol, cause=str(trouble))
        return None
