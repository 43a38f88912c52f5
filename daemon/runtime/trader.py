"""The running daemon: cycles, polls, timers and the venue's stream, each supervised on its own."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import structlog
from msgspec.structs import replace

from tribunal.daemon.engine.core import Engine
from tribunal.daemon.engine.events import (
    AuditionReceived,
    CommandReceived,
    EntriesBlocked,
    Event,
    SymbolsChanged,
    Timer,
)
from tribunal.daemon.runtime.components import Components, overview_of
from tribunal.daemon.runtime.cycle import Cycle, fresh_quote
from tribunal.daemon.runtime.dispatcher import Dispatcher, EngineFault, Work
from tribunal.daemon.runtime.event_log import log_published
from tribunal.daemon.runtime.journal_writer import JournalWriter
from tribunal.daemon.runtime.market_facts import MarketFacts
from tribunal.daemon.runtime.model_watch import ModelWatch
from tribunal.daemon.runtime.order_tasks import OrderTasks
from tribunal.daemon.runtime.outside_signals import OutsideSignals
from tribunal.daemon.runtime.poller import Poller
from tribunal.daemon.runtime.stream_follower import StreamFollower
from tribunal.daemon.runtime.timing import next_run
from tribunal.daemon.runtime.verdict_watchdog import VerdictWatchdog
from tribunal.domain.analysis.signal import Signal
from tribunal.domain.market.pace import candles_until_due
from tribunal.domain.records import Command, CommandResult, Document, Listener, Notice, Record
from tribunal.domain.status import OVERVIEW, Overview
from tribunal.domain.time import MINUTE, SECOND, Millis, duration, origin
from tribunal.risk.record.audition import Audition

log = structlog.get_logger()

_LATE_CANDLE_WAITS = (3.0, 10.0)
_LONGEST_TIMER_GAP = 30 * SECOND
_LONGEST_POLL = 10 * MINUTE


class Trader:
    """Runs one engine against its market, venue and analysts, and implements `DaemonApi`.

    It keeps no schedule: its owner calls `cycle`, `poll` and `on_timer`. `fault` is set if the
    engine raises an exception. The demo sets `ended` when its market runs out.
    """

    def __init__(self, engine: Engine, components: Components) -> None:
        self.engine = engine
        self.components = components
        self.order_tasks = OrderTasks()
        self.fault = self.order_tasks.fault
        self._journal = JournalWriter(engine, components.recorder, components.clock())
        self._dispatcher = Dispatcher(
            engine,
            components.venue,
            components.recorder,
            components.clock,
            self.order_tasks.shield,
            self._journal,
        )
        self.health, self.publish = self._dispatcher.health, self._dispatcher.publish
        self._verdict_watchdog = VerdictWatchdog(
            self.health, duration(engine.config.style.timeframe)
        )
        self._dispatcher.listeners += [
            self._mark_overview_old,
            log_published,
            ModelWatch(
                (each.analyst for each in engine.record.standings()), self.publish
            ).on_publish,
            self._verdict_watchdog.on_publish,
        ]
        self._poller = Poller(self._dispatcher, components.market)
        analysts = [handle.analyst for handle in components.analysts]
        self._cycle = Cycle(
            self._dispatcher,
            components.market,
            analysts,
            components.feeds,
            components.random_hex,
            _LATE_CANDLE_WAITS,
        )
        self.outside = OutsideSignals(self._dispatcher, self._cycle, analysts, self._supervise)
        self._facts = MarketFacts(components.market, engine.config.style, components.clock)
        self._asks_anyone = not all(analyst.outside or analyst.when for analyst in analysts)
        self.streamed = StreamFollower(
            self._dispatcher,
            self._dispatch,
            lambda symbol: self.order_tasks.spawn(self.poll(symbol)),
            self._poller.priced_at,
        )
        self._timer_at = self._polled_at = components.clock()
        self._polls_begun: list[Millis] = []
        self._overview_is_old = True
        self.ended = False

    @property
    def next_cycle(self) -> Millis:
        timeframe, symbols = self.engine.config.style.timeframe, self.engine.config.symbols
        candle = duration(timeframe)
        run = next_run(self.components.clock(), candle, origin(timeframe))
        every, together = self.components.every, self.components.together
        idle = candles_until_due(symbols, run - candle, timeframe, every, together)
        return run + idle * candle

    def spoken_of(self) -> list[str]:
        """Returns the symbols that are followed, and those that have left but have a position."""
        held = (trade.symbol for trade in self.engine.positions)
        return list(dict.fromkeys([*self.engine.config.symbols, *held]))

    async def cycle(self, symbol: str) -> None:
        """Analyses one symbol. It gives up when the next candle closes, so cycles never overlap."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._cycle.seconds_left()):
                await self._supervise(self._cycle.run(symbol), "cycle", symbol)

    def submit_signal(self, name: str, signal: Signal) -> str:
        """Takes a signal from outside, and returns its decision's id. Raises `SignalRefused`."""
        return self.outside.submit(name, signal)

    async def market_facts(self, symbol: str) -> dict[str, Any]:
        return await self._facts.of(symbol, self.engine.config.symbols)

    def submit_audition(self, audition: Audition) -> None:
        if not self.engine.record.has_taken(audition):
            self._dispatch(AuditionReceived(self.components.clock(), audition))

    async def set_symbols(self, symbols: Iterable[str]) -> None:
        """Changes the symbols to ask about, and reads the venue for the new ones."""
        before, symbols = self.engine.config.symbols, tuple(symbols)
        self._dispatch(SymbolsChanged(self.components.clock(), symbols))
        self._overview_is_old = True
        await asyncio.gather(*(self.poll(symbol) for symbol in symbols if symbol not in before))

    def end_candle(self) -> None:
        if self._asks_anyone:
            self._verdict_watchdog.end_candle()

    async def recheck(self) -> None:
        """Tries again what is failing, so that health clears soon after it has recovered."""
        # Nothing will try a symbol that has left, so its failure would stand for ever.
        self.health.forget_others(["cycle"], self.engine.config.symbols)
        self.health.forget_others(["exchange", "venue", "poller"], self.spoken_of())
        failing = dict.fromkeys([*self.health.failing("venue"), *self.health.failing("poller")])
        exchange = self._supervise(self._cycle.recheck(), "recheck")
        await asyncio.gather(self._poll_until_one_fails(failing), exchange)

    async def poll(self, symbol: str) -> None:
        self._polls_begun.append(begun := self.components.clock())
        try:
            await self._supervise(self._poller.poll(symbol), "poller", symbol)
        finally:
            self._polls_begun.remove(begun)
        self._polled_at, self._overview_is_old = self.components.clock(), True

    def next_polls(self) -> list[str]:
        return self._poller.next_round()

    async def poll_all(self) -> None:
        await asyncio.gather(*map(self.poll, self.next_polls()))

    async def score_leftovers(self) -> None:
        """Fetches the candles that the record waits for and that no cycle is about to bring."""
        record, config, now = self.engine.record, self.engine.config, self.components.clock()
        left = {symbol for symbol, _, _ in record.due(now)}.difference(config.symbols)
        late = {symbol for symbol, _, _ in record.due(now - duration(config.style.timeframe))}
        for symbol in sorted(left | late):
            await self._supervise(self._poller.score(symbol), "cycle", symbol)

    def on_timer(self) -> None:
        now = self._timer_at = self.components.clock()
        self._dispatch(Timer(now))
        if self.components.key:
            self.components.key.remind(now, self.publish)
        self.streamed.on_timer(now)
        # When it only manages exits, the daemon's own overview must stay.
        if self._overview_is_old and not self.components.exits_only and not self.fault.done():
            self._overview_is_old = False
            self.components.recorder.submit([Document(OVERVIEW, self.overview())])

    async def listen(self) -> None:
        """Follows the venue's stream, if it has one, until cancelled."""
        if (stream := self.components.stream) is not None:
            await self._supervise(self.streamed.run(stream), "stream")

    def lose_store(self, cause: str) -> None:
        """Blocks entries and reports the cause, for a daemon that has no store at all."""
        self._dispatch(EntriesBlocked(self.components.clock(), "store", cause))
        self.health.report("store", cause)

    def block_entries(self) -> None:
        self.outside.stop()
        self._dispatch(
            EntriesBlocked(self.components.clock(), "stopping", "the daemon is stopping")
        )

    async def settle(self, seconds: float) -> bool:
        """Waits until no order work is left. Returns whether that happened in time."""
        running = self.order_tasks.running
        try:
            async with asyncio.timeout(seconds):
                self.on_timer()
                while not self.fault.done() and (running or not self.engine.settled):
                    if running:
                        await asyncio.wait(running, timeout=1)
                    else:
                        await asyncio.sleep(0.25)
                    self.on_timer()
        except TimeoutError:
            return False
        return not self.fault.done()

    async def abandon(self) -> None:
        """Cancels whatever is in flight. The store has it, and a restart looks it up."""
        self.outside.stop()
        await self.order_tasks.cancel()
        await self.outside.wait()

    def close_journal(self) -> None:
        self.components.recorder.submit(self._journal.close(self.components.clock()))

    def overview(self) -> Overview:
        overview = overview_of(
            self.engine,
            self.components,
            self.next_cycle,
            self.health.issues.values(),
            self._poller.priced_at,
        )
        return replace(overview, ended=self.ended)

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        self._dispatcher.listeners.append(listener)
        return lambda: self._dispatcher.listeners.remove(listener)

    async def submit_command(self, command: Command) -> CommandResult:
        """Returns the engine's answer at once. Any orders are sent in the background."""
        book = None
        if command.verb == "approve" and (
            waiting := self.engine.signal_handler.approvals.named(command.subject)
        ):
            await self.poll(waiting.symbol)
            book = await fresh_quote(self.components.market, waiting.symbol)
        published: list[Record | Notice] = []
        unsubscribe = self.subscribe(published.append)
        self._dispatch(CommandReceived(self.components.clock(), command, book))
        unsubscribe()
        refusal = CommandResult(command, self.components.clock(), False, "The engine has stopped.")
        return next(
            (message for message in published if isinstance(message, CommandResult)), refusal
        )

    def making_progress(self) -> bool:
        """Returns whether timers and polls still run, for systemd's watchdog."""
        now = self.components.clock()
        polls_due = now - self.components.poll_interval - _LONGEST_POLL
        return (
            not self.fault.done()
            and now - self._timer_at < _LONGEST_TIMER_GAP
            and min([self._polled_at, *self._polls_begun]) > polls_due
        )

    async def _poll_until_one_fails(self, symbols: Iterable[str]) -> None:
        for symbol in symbols:
            await self.poll(symbol)
            if symbol in self.health.failing("venue"):
                return

    def _mark_overview_old(self, message: Record | Notice) -> None:
        self._overview_is_old = True

    def _dispatch(self, event: Event) -> None:
        """Dispatches an event without waiting for its orders. A fault goes to `fault`."""
        try:
            if requests := self._dispatcher.dispatch(event):
                self.order_tasks.spawn(self._dispatcher.perform(requests))
        except EngineFault as fault:
            self.order_tasks.fail(fault)

    async def _supervise(self, work: Work, part: str, symbol: str = "") -> None:
        """Runs work and reports its failure to health. Only an engine fault stops the daemon."""
        try:
            await work
        except EngineFault as fault:
            self.order_tasks.fail(fault)
        except Exception as trouble:
            log.exception("task.failed", part=part, symbol=symbol)
            self.health.report(part, f"{type(trouble).__name__}; see the log", symbol)
        else:
            if part in ("cycle", "recheck"):
                self.health.report(part, None, symbol)
