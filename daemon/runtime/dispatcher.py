"""Carries events to the engine and its requests to the venue: journal first, then send."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, TypeAlias

import structlog

from tribunal.daemon.engine.core import Engine
from tribunal.daemon.engine.events import (
    EntriesBlocked,
    Event,
    ExecutionUpdate,
    SearchCompleted,
    Timer,
    VenueStateReceived,
)
from tribunal.daemon.engine.step_result import Cancel, Place, StateQuery, VenueRequest
from tribunal.daemon.journal.encoding import Step
from tribunal.daemon.logs.redaction import redact
from tribunal.daemon.runtime.health import Health
from tribunal.daemon.runtime.journal_writer import JournalWriter
from tribunal.daemon.runtime.recorder import Recorder
from tribunal.domain.errors import KeyRefused, TribunalError
from tribunal.domain.ports import Venue
from tribunal.domain.priority import order_work
from tribunal.domain.records import Listener, Notice, Record
from tribunal.domain.time import Clock
from tribunal.domain.trading.order import ExecutionReport, Order, OrderReport, OrderRole, Status
from tribunal.domain.trading.order_history import OrderHistory, OrderSearch

log = structlog.get_logger()

Work: TypeAlias = Coroutine[Any, Any, None]

_ORDER_SECONDS = 30
_VENUE_STATE_SECONDS = 180
_NO_HISTORY = (
    "The venue's past orders or fills cannot be read, so a position that bears our ids "
    "may be unmanaged. Look at the account on the exchange."
)
_COMMIT_SECONDS = 0.05
"""How long a stop, a cancel or an exit waits for its commit before it is sent without one."""


class EngineFault(Exception):
    """The engine raised an exception. Its memory can no longer be trusted, but the store can."""


class Dispatcher:
    """Steps the engine, saves and publishes each result, and sends its requests to the venue.

    The venue's answers go back in as events. `shield` runs order work so that cancelling the caller
    does not cancel it. An `instant` venue, such as a replay's, never waits: its calls need no
    timeout, and no other work has to be held back for them.
    """

    def __init__(
        self,
        engine: Engine,
        venue: Venue,
        recorder: Recorder,
        clock: Clock,
        shield: Callable[[Work], Awaitable[None]] = lambda work: work,
        journal: JournalWriter | None = None,
        instant: bool = False,
    ) -> None:
        self.engine = engine
        self.clock = clock
        self.health = Health(clock, self.publish)
        self.listeners: list[Listener] = []
        self._venue = venue
        self._recorder = recorder
        self._shield = shield
        self._journal = journal
        self._instant = instant
        self._faulted = False
        recorder.on_trouble = self._on_store_health

    async def handle(self, event: Event) -> None:
        """Returns once the orders that follow from the event have been answered."""
        if requests := self.dispatch(event):
            await self._shield(self.perform(requests))

    def dispatch(self, event: Event) -> list[VenueRequest]:
        """Steps the engine once, and returns the requests for the caller to `perform`."""
        if self._faulted:
            raise EngineFault("the engine has stopped")
        try:
            out = self.engine.step(event)
        except Exception as fault:
            self._faulted = True
            self._record(Step(event, fault=type(fault).__name__))
            raise EngineFault(f"the engine failed on {type(event).__name__}") from fault
        self._record(Step(event, out.records, out.requests))
        if self.listeners:
            for record in out.records:
                self.publish(record)
            for notice in out.notices:
                self.publish(notice)
        if type(event) is Timer:
            self._recorder.retry()
        return out.requests

    def keep(self, record: Record) -> None:
        """Store and publish a record that the engine does not need, with the next step's own."""
        self._recorder.keep(record)
        self.publish(record)

    def publish(self, message: Record | Notice) -> None:
        for listener in self.listeners:
            try:
                listener(message)
            except Exception:
                log.exception("listener.failed")

    async def perform(self, requests: Sequence[VenueRequest]) -> None:
        """Sends the requests, and then any that follow from their answers."""
        if len(requests) > 1:
            await asyncio.gather(*(self.perform([request]) for request in requests))
            return
        urgent = isinstance(requests[0], Place) and not self._instant
        with order_work() if urgent else nullcontext():
            if following := self.dispatch(await self._send(requests[0])):
                await self.perform(following)

    def _record(self, step: Step) -> None:
        journal, records = self._journal, step.records
        self._recorder.submit([*records, *journal.add(step)] if journal else records)

    def _timeout(self, seconds: float) -> AbstractAsyncContextManager[object]:
        return nullcontext() if self._instant else asyncio.timeout(seconds)

    def _on_store_health(self, trouble: str | None) -> None:
        if not self._faulted:
            self.dispatch(EntriesBlocked(self.clock(), "store", trouble))
        self.health.report("store", trouble)

    async def _send(self, request: VenueRequest) -> Event:
        """Waits for the commit, then sends. If it fails, only stops, cancels and exits go out."""
        if isinstance(request, Place) and request.orders[0].role is OrderRole.ENTRY:
            if obstacle := await self._obstacle_to_entry():
                return ExecutionUpdate(
                    self.clock(), _report_all(request.orders, Status.REJECTED, obstacle)
                )
        elif isinstance(request, Place | Cancel):
            await self._recorder.committed(_COMMIT_SECONDS)
        return await self._call_supervised(request)

    async def _obstacle_to_entry(self) -> str | None:
        if not await self._recorder.committed():
            return "it could not be journalled"
        account = self.engine.account
        return "entries were stopped meanwhile" if account.paused or account.halts else None

    async def _call_supervised(self, request: VenueRequest) -> Event:
        """Calls the venue. However the call fails, its outcome is unknown, not refused or flat."""
        try:
            return await self._call(request)
        except Exception as trouble:
            if not isinstance(trouble, TribunalError | TimeoutError):
                log.exception("venue.failed")
            cause = redact(str(trouble)) or "the venue did not answer in time"
            refused = isinstance(trouble, KeyRefused)
        match request:
            case Place(orders):
                return ExecutionUpdate(self.clock(), _report_all(orders, Status.UNKNOWN, cause))
            case Cancel(order):
                return ExecutionUpdate(self.clock(), ExecutionReport(order.symbol))
            case StateQuery():
                self.health.report("venue", cause, request.symbol, refused)
                return VenueStateReceived(self.clock(), request, None)
            case OrderSearch():
                # A symbol is searched because something is there. The account may hold nothing.
                if request.symbol or not self.health.failing("venue"):
                    self.health.report("search", cause, request.symbol or "")
                return SearchCompleted(self.clock(), request, None)

    async def _call(self, request: VenueRequest) -> Event:
        if isinstance(request, StateQuery):
            trade = self.engine.managers[request.symbol].find_trade(request.trade_id)
            async with self._timeout(_VENUE_STATE_SECONDS):
                venue_state = await self._venue.fetch_state(request.symbol, trade, request.for_exit)
            self.health.report("venue", venue_state.trouble, request.symbol)
            return VenueStateReceived(self.clock(), request, venue_state)
        if isinstance(request, OrderSearch):
            venue, symbol = self._venue, request.symbol
            async with self._timeout(_VENUE_STATE_SECONDS):
                found = (
                    await venue.fetch_order_history(symbol)
                    if symbol
                    else await venue.symbols_in_use()
                )
            partial = isinstance(found, OrderHistory) and not found.complete
            self.health.report("search", _NO_HISTORY if partial else None, symbol or "")
            return SearchCompleted(self.clock(), request, found)
        async with self._timeout(_ORDER_SECONDS):
            if isinstance(request, Place):
                update = await self._venue.place(request.orders)
            else:
                update = await self._venue.cancel(request.order)
        return ExecutionUpdate(self.clock(), update, isinstance(request, Cancel))


def _report_all(orders: Sequence[Order], status: Status, reason: str) -> ExecutionReport:
    """Returns a report that gives all the orders the same status."""
    reports = tuple(OrderReport(order.id, status, reason=reason) for order in orders)
    return ExecutionReport(orders[0].symbol, reports)
