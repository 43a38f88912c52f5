"""Drives the engine through history, stopping only where something can happen."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from decimal import Decimal
from heapq import merge
from itertools import groupby
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from tribunal.adapters.paper.venue import PaperAccount
from tribunal.daemon.analysts import screens
from tribunal.daemon.engine.core import Engine, EngineState
from tribunal.daemon.engine.events import CommandReceived, PollDue, Timer
from tribunal.daemon.replay.ledger import ReplayLedger
from tribunal.daemon.replay.market import PastFeeds, PastMarket, SymbolHistory
from tribunal.daemon.replay.skipping import next_poll
from tribunal.daemon.replay.symbol_feed import MODEL_WARM_UP, NEVER, DecisionDue, SymbolFeed
from tribunal.daemon.runtime.cycle import fresh_quote
from tribunal.daemon.runtime.dispatcher import Dispatcher
from tribunal.daemon.runtime.poller import Poller
from tribunal.daemon.runtime.recorder import SyncRecorder
from tribunal.daemon.runtime.signals import Consultation, SignalIntake, evidence_for
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.startup.wiring import (
    paper_engine_config,
    paper_venue,
    poll_interval,
    seeded_hex,
)
from tribunal.domain.analysis.evidence import Evidence
from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.analysis.request import Figure
from tribunal.domain.analysis.verdict import Action
from tribunal.domain.market.book import Book
from tribunal.domain.market.pace import Pace
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.market.symbols import one_currency
from tribunal.domain.ports import Analyst, RecordStore
from tribunal.domain.records import Command, Listener, TrustPoint
from tribunal.domain.time import Millis
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.trade import Trade
from tribunal.risk.summary import Summary, summarise

_PROGRESS_EVERY = 500
_now, _poll_at = attrgetter("now"), attrgetter("poll_at")
_ADJUSTMENTS = (Action.TIGHTEN, Action.CLOSE)


class ReplayResult(Struct, frozen=True):
    """What a replay made. `venue_equity` is the paper venue's own figure, as a cross-check."""

    summary: Summary
    account: Account
    venue_equity: Decimal
    histories: Sequence[SymbolHistory]
    start: Millis
    end: Millis
    trades: list[Trade]
    traded_forecasts: list[Forecast]
    trust: list[TrustPoint]
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        # `asyncio.run` formats its result as it ends, and every trade would take seconds.
        return f"ReplayResult({self.summary!r})"


class Replay:
    """Feeds the daemon's engine from history, through the daemon's own poller and signal intake.

    Build it, hand `market` to any analyst that needs one, then `run` it once.
    The histories share one timeframe. Candles before `start` are warm-up. With a `store`, every
    record is kept there too.
    """

    def __init__(
        self,
        settings: Settings,
        histories: Sequence[SymbolHistory],
        start: Millis = 0,
        end: Millis = NEVER,
        store: RecordStore | None = None,
    ) -> None:
        self._histories, self._start, self._end = histories, start, end
        self._slippage = settings.costs.slippage
        self._poll_interval = poll_interval(settings)
        self.market = PastMarket(histories, self._slippage)
        self._ledger = ReplayLedger(store, settings.risk.trust == "claimed")
        instruments = [history.instrument for history in histories]
        one_currency(
            (instrument.symbol for instrument in instruments),
            "Replay each currency on its own or, if a name misleads, write SYMBOL=FILE.",
        )
        config = replace(
            paper_engine_config(settings),
            symbols=[instrument.symbol for instrument in instruments],
            style=replace(settings.style, timeframe=histories[0].candles.timeframe),
        )
        timeframe = config.style.timeframe
        every = settings.market.pace(timeframe)
        self.pace = Pace(config.symbols, timeframe, every, screens(settings))
        capital, recorder = settings.paper.equity, SyncRecorder(self._ledger)
        self._venue = paper_venue(
            settings, PaperAccount(capital), instruments, self.market, self.market.clock, recorder
        )
        self._engine = Engine(config, EngineState(Account(capital)), seeded_hex(0))
        self._dispatcher = Dispatcher(
            self._engine, self._venue, recorder, self.market.clock, instant=True
        )
        self._poller = Poller(self._dispatcher, self.market)
        self._symbol_feeds: dict[str, SymbolFeed] = {}
        self._next_poll = NEVER
        self._due: deque[DecisionDue] = deque()
        self._observed: tuple[Snapshot, Evidence] | None = None

    async def run(
        self,
        analysts: Sequence[Analyst] = (),
        fear_greed: Sequence[Figure] = (),
        listeners: Sequence[Listener] = (),
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> ReplayResult:
        """Asks `analysts` beside the histories' own verdicts or, with neither, the baseline."""
        self._dispatcher.listeners += listeners
        period = self._start, self._end
        feeds = [SymbolFeed(one, *period, analysts, self.pace) for one in self._histories]
        self._symbol_feeds = {feed.symbol: feed for feed in feeds}
        for feed in feeds:
            await self._dispatcher.handle(PollDue(0, feed.symbol))
        context = PastFeeds(fear_greed) if analysts else None
        intake = SignalIntake(self._dispatcher, self._quote, self._read_venue, context)
        followers = [analyst for analyst in analysts if analyst.when]
        total, every = (
            sum(feed.decision_count for feed in feeds),
            1 if analysts else _PROGRESS_EVERY,
        )
        streams = (stream for feed in feeds for stream in feed.decisions())
        done = 0
        for now, moment in groupby(merge(*streams, key=_now), _now):
            await self._poll_until(now)
            self.market.now = now
            await self._poller.score_all()
            self._due.extend(moment)
            while self._due:
                if done % every == 0:
                    progress(min(done, total), total)
                    self._ledger.flush()
                    await asyncio.sleep(0)  # Nothing else waits, so Ctrl-C would not be heard.
                await self._decide(intake, self._due.popleft(), followers)
                done += 1
            if called := self._engine.signal_handler.calls.symbols:
                await intake.end_round()
                for symbol in called:
                    self._plan_poll(self._symbol_feeds[symbol])
        progress(total, total)
        await self._poll_until(NEVER - 1)
        for feed in sorted(feeds, key=attrgetter("end")):
            self.market.now = feed.end
            await self._dispatcher.handle(Timer(feed.end))
        await self._poller.score_all()
        return self._result(feeds)

    async def _decide(
        self, intake: SignalIntake, due: DecisionDue, followers: Sequence[Analyst]
    ) -> None:
        feed = self._symbol_feeds[due.symbol]
        if due.evidence:
            snapshot, evidence = await self._observe(due)
        else:
            snapshot = measured = feed.measured_snapshot(due)
            evidence = Evidence(measured.features)
        consultation = Consultation(due.id, due.analyst, snapshot, evidence)
        analysis = await intake.ask(consultation)
        if followers and analysis.enters and due.row >= MODEL_WARM_UP - 1:
            cued = (each for each in followers if each.when == due.analyst.id.label)
            self._due.extendleft(map(due.for_follower, cued))
        await intake.deliver(consultation, analysis, await intake.quote(analysis), self._unanswered)
        opened = feed.poll_at == NEVER and not self._flat(feed)
        if opened:
            feed.priced_at = due.now
        if opened or (analysis.verdict and analysis.verdict.action in _ADJUSTMENTS):
            self._plan_poll(feed)

    async def _observe(self, due: DecisionDue) -> tuple[Snapshot, Evidence]:
        """Bring positions up to date and compute the whole evidence, once for all who need it."""
        seen = self._observed and self._observed[0]
        if not (seen and (seen.instrument.symbol, seen.taken_at) == (due.symbol, due.now)):
            for trade in self._engine.positions:
                await self._price(trade.symbol)
            style = self._engine.config.style
            snapshot = await self.market.snapshot(due.symbol, style.timeframe)
            self._observed = snapshot, await evidence_for(snapshot, style)
        assert self._observed
        return self._observed

    def _unanswered(self) -> set[str]:
        return {due.symbol for due in self._due}

    async def _quote(self, symbol: str) -> Book | None:
        feed, now = self._symbol_feeds[symbol], self.market.now
        if self._observed:
            return await fresh_quote(self.market, symbol)
        price = feed.next_open(now)
        return Book.around(now, price, self._slippage) if price else None

    def _flat(self, feed: SymbolFeed) -> bool:
        return self._engine.managers[feed.symbol].trade is None

    async def _read_venue(self, entering: str) -> None:
        """Price the other positions, since an entry is sized on equity, which counts them."""
        for trade in self._engine.positions:
            if trade.symbol != entering:
                await self._price(trade.symbol)
        await self._dispatcher.handle(PollDue(self.market.now, entering))

    async def _price(self, symbol: str) -> None:
        """Poll a position, unless that has been done at this moment."""
        feed = self._symbol_feeds[symbol]
        if feed.priced_at != self.market.now:
            feed.priced_at = self.market.now
            await self._poller.poll(symbol)
            if self._flat(feed) or not self.market.now < feed.poll_at < NEVER:
                self._plan_poll(feed)  # Otherwise nothing was due, and the plan stands.

    async def _poll_until(self, time: Millis) -> None:
        while self._next_poll <= time:
            feed = min(self._symbol_feeds.values(), key=_poll_at)
            now = self.market.now = feed.poll_at
            await self._poller.poll(feed.symbol)
            if now >= feed.end and not self._flat(feed):
                await self._dispatcher.handle(
                    CommandReceived(now, Command("close", "replay", feed.symbol))
                )
            self._plan_poll(feed)

    def _plan_poll(self, feed: SymbolFeed) -> None:
        trade, now = self._engine.managers[feed.symbol].trade, self.market.now
        feed.poll_at = NEVER
        if trade is not None and (now < feed.end or trade.target_size != 0):
            exits = self._engine.config.exits
            feed.poll_at = next_poll(trade, feed.history, now, feed.end, exits, self._poll_interval)
        self._next_poll = min([feed.poll_at for feed in self._symbol_feeds.values()])

    def _result(self, symbol_feeds: Sequence[SymbolFeed]) -> ReplayResult:
        # The report counts every candle of the period, not only those that had a verdict.
        candles = sum(feed.candle_count for feed in symbol_feeds)
        account, ledger = replace(self._engine.account, candles=candles), self._ledger
        standings, end = (
            self._engine.record.standings(),
            max(feed.end for feed in symbol_feeds),
        )
        ledger.close(account, tuple(self._symbol_feeds), standings, end)
        trades = [trade for trade in ledger.trades.values() if trade.fills]
        unmatched = sum(feed.unmatched for feed in symbol_feeds)
        note = f"Verdicts left out, as no candle closes at their time: {unmatched:,}."
        return ReplayResult(
            summarise(account, standings, trades, ledger.traded_forecasts),
            account,
            self._venue.account.equity,
            self._histories,
            max(self._start, min(int(history.candles.time[0]) for history in self._histories)),
            end,
            trades,
            ledger.traded_forecasts,
            ledger.trust,
            (note,) if unmatched else (),
        )
