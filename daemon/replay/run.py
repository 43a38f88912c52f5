"""Drives the engine through history, stopping only where something can happen."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from heapq import merge
from itertools import repeat

from msgspec import Struct
from msgspec.structs import replace

from adapters.paper.venue import PaperAccount
from daemon.engine.core import Engine, Saved
from daemon.engine.events import Analysed, CandlesClosed, Instructed, PollDue
from daemon.replay.ledger import ReplayLedger
from daemon.replay.market import History, PastFeeds, PastMarket
from daemon.replay.skipping import next_poll
from daemon.runtime.cycle import Cycle, new_decision_id
from daemon.runtime.desk import Desk
from daemon.runtime.poller import Poller
from daemon.runtime.recorder import Recorder
from daemon.runtime.wiring import paper_policy, paper_venue, poll_interval, seeded_hex
from daemon.settings.root import Settings
from domain.analysis.brief import Figure
from domain.analysis.decision import Analysis
from domain.analysis.forecast import Forecast
from domain.analysis.verdict import Action, AnalystId, Verdict
from domain.errors import BadInput
from domain.market.book import Book
from domain.ports import Analyst, Journal
from domain.records import Instruction, Listener, TrustPoint
from domain.time import Millis, duration
from domain.trading.account import Account
from domain.trading.trade import Trade
from risk.summary import Summary, summarise
from strategies.baseline import Baseline
from strategies.evidence.readings import Readings

MODEL_WARM_UP = 200
"""A model is not paid to look at fewer candles than the longest average needs."""
_NEVER = 2**62
_PROGRESS_EVERY = 500


class ReplayResult(Struct, frozen=True):
    """`venue_equity` comes from the paper venue's own books, as a check on the account's."""

    summary: Summary
    account: Account
    venue_equity: Decimal
    histories: Sequence[History]
    start: Millis
    end: Millis
    trades: list[Trade]
    traded_forecasts: list[Forecast]
    trust: list[TrustPoint]
    warnings: tuple[str, ...] = ()


class _Lane:
    """One symbol's rows in the period, and its verdicts where they can be had without asking."""

    def __init__(self, history: History, start: Millis, end: Millis, asks: bool) -> None:
        self.symbol = history.instrument.symbol
        self.poll_at = _NEVER
        # A position still open at the end is closed at the first price after it.
        reach = history.candles.closed_by(end)
        self.history = history
        self.end = reach.closed_at if len(reach) else 0
        self.closes = reach.time + duration(reach.timeframe)
        self.first_row = int(self.closes.searchsorted(start))
        self.rows: Sequence[int] = range(
            max(self.first_row, asks * (MODEL_WARM_UP - 1)), len(reach)
        )
        self.unmatched = 0
        self.verdict_at: Callable[[int], Verdict | None]
        if history.verdicts is not None:
            self.analyst = AnalystId("verdicts", "file", reach.timeframe)
            times = sorted(time for time in history.verdicts if start <= time <= end)
            rows = self.closes.searchsorted(times).tolist()
            by_row = {
                row: history.verdicts[time]
                for row, time in zip(rows, times, strict=True)
                if row < len(reach) and self.closes[row] == time
            }
            self.rows, self.verdict_at = list(by_row), by_row.get
            self.unmatched = len(times) - len(by_row)
        elif not asks:
            baseline = Baseline(reach.timeframe)
            self.analyst, self.verdict_at = baseline.id, baseline.over(reach)
        self.readings = None if asks and history.verdicts is None else Readings(reach)

    def moments(self, order: int) -> Iterator[tuple[Millis, int, int]]:
        return zip(self.closes[self.rows].tolist(), repeat(order), self.rows)


class Replay:
    """Build it, hand `market` to any analyst that needs one, then `run` it once.

    Candles before `start` are warm-up. With a `store`, every record is kept there too.
    """

    def __init__(
        self,
        settings: Settings,
        histories: Sequence[History],
        start: Millis = 0,
        end: Millis = _NEVER,
        store: Journal | None = None,
    ) -> None:
        timeframes = {history.candles.timeframe for history in histories}
        if len(timeframes) != 1:
            named = " and ".join(sorted(timeframes))
            raise BadInput(f"The files mix {named} candles. Replay one timeframe at a time.")
        self._histories, self._start, self._end = histories, start, end
        self._slippage = settings.costs.slippage
        self._poll_interval = poll_interval(settings)
        self._random_hex = seeded_hex(0)
        self.market = PastMarket(histories, self._slippage)
        self._ledger = ReplayLedger(store)
        instruments = [history.instrument for history in histories]
        policy = replace(
            paper_policy(settings),
            symbols=[instrument.symbol for instrument in instruments],
            style=replace(settings.style, timeframe=timeframes.pop()),
        )
        capital, recorder = settings.paper.equity, Recorder(self._ledger)
        self._venue = paper_venue(
            settings, PaperAccount(capital), instruments, self.market, self.market.clock, recorder
        )
        self._engine = Engine(policy, Saved(Account(capital)), self._random_hex)
        self._desk = Desk(self._engine, self._venue, recorder, self.market.clock)
        self._poller = Poller(self._desk, self.market)
        self._lanes: dict[str, _Lane] = {}
        self._next_poll = _NEVER

    async def run(
        self,
        analyst: Analyst | None = None,
        fear_greed: Sequence[Figure] = (),
        listeners: Sequence[Listener] = (),
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> ReplayResult:
        """A history's own verdicts come first; else `analyst` is asked; else the baseline is."""
        self._desk.listeners += listeners
        lanes = [_Lane(h, self._start, self._end, analyst is not None) for h in self._histories]
        self._lanes = {lane.symbol: lane for lane in lanes}
        feeds, cycle = PastFeeds(fear_greed), None
        if analyst is not None:
            cycle = Cycle(self._desk, self.market, analyst, feeds, self._random_hex)
        total, every = sum(len(lane.rows) for lane in lanes), 1 if analyst else _PROGRESS_EVERY
        for lane in lanes:
            await self._desk.handle(PollDue(0, lane.symbol))
        moments = merge(*(lane.moments(order) for order, lane in enumerate(lanes)))
        for done, (now, order, row) in enumerate(moments):
            if done % every == 0:
                progress(done, total)
                self._ledger.flush()
                await asyncio.sleep(0)  # Nothing else here waits, so Ctrl-C would not be heard.
            if self._next_poll <= now:
                await self._poll_until(now)
            self.market.now = now
            await self._decide(lanes[order], row, cycle)
        await self._poll_until(_NEVER - 1)
        progress(total, total)
        return self._finish(lanes)

    async def _decide(self, lane: _Lane, row: int, cycle: Cycle | None) -> None:
        now, post = self.market.now, self._engine.posts[lane.symbol]
        flat = post.trade is None
        if lane.readings is None:
            assert cycle is not None
            await self._mark_positions(lane)
            await cycle.run(lane.symbol)
            self._plan_poll(lane)
        elif verdict := lane.verdict_at(row):
            self._score(lane, now)
            if flat and len(self._lanes) > 1 and verdict.action is Action.ENTER:
                await self._mark_positions(lane)
            history, tape = lane.history, lane.history.candles.tape
            # The last candle has no next open to trade at, nor has one before a gap.
            tradable = now < lane.end and tape.time[row + 1] == now
            opened = tape.open[row + 1] if tradable else None
            event = Analysed(
                now,
                new_decision_id(self._random_hex),
                history.instrument,
                now,
                Analysis(lane.analyst, lane.readings[row], verdict),
                Book.around(now, opened, self._slippage) if opened else None,
                history.funding_at(now) if history.settlements else None,
            )
            if requests := self._desk.dispatch(event):
                await self._desk.perform(requests)
            if requests or verdict.action is Action.TIGHTEN:
                self._plan_poll(lane)

    def _score(self, lane: _Lane, now: Millis) -> None:
        self._desk.dispatch(CandlesClosed(now, lane.symbol, lane.history.candles))

    async def _mark_positions(self, deciding: _Lane) -> None:
        """An entry is sized on equity, which counts the other positions at their latest price."""
        for trade in self._engine.positions:
            if trade.symbol != deciding.symbol:
                await self._poller.poll(trade.symbol)
                self._plan_poll(self._lanes[trade.symbol])
        await self._desk.handle(PollDue(self.market.now, deciding.symbol))

    async def _poll_until(self, time: Millis) -> None:
        while self._next_poll <= time:
            lane = min(self._lanes.values(), key=lambda lane: lane.poll_at)
            now = self.market.now = lane.poll_at
            await self._poller.poll(lane.symbol)
            if now >= lane.end and self._engine.posts[lane.symbol].trade is not None:
                await self._desk.handle(
                    Instructed(now, Instruction("close", "replay", lane.symbol))
                )
            self._plan_poll(lane)

    def _plan_poll(self, lane: _Lane) -> None:
        trade, now = self._engine.posts[lane.symbol].trade, self.market.now
        lane.poll_at = _NEVER
        if trade is not None and (now < lane.end or trade.keep != 0):
            exits = self._engine.policy.exits
            lane.poll_at = next_poll(trade, lane.history, now, lane.end, exits, self._poll_interval)
        self._next_poll = min([lane.poll_at for lane in self._lanes.values()])

    def _finish(self, lanes: Sequence[_Lane]) -> ReplayResult:
        account, ledger = self._engine.account, self._ledger
        for lane in sorted(lanes, key=lambda lane: lane.end):
            self._score(lane, lane.end)
        account.candles = sum(len(lane.closes) - lane.first_row for lane in lanes)
        standings, end = self._engine.record.standings(), max(lane.end for lane in lanes)
        ledger.close(account, tuple(self._lanes), standings, end)
        trades = [trade for trade in ledger.trades.values() if trade.fills]
        unmatched = sum(lane.unmatched for lane in lanes)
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
