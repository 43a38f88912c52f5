"""Bugs to put into the product, each of which the simulation must catch."""

import asyncio
import copy

import ccxt.async_support as ccxt
from msgspec.structs import astuple, replace

from tests.simulation.market import SeededMarketData
from tribunal.adapters.clock import SteadyClock
from tribunal.adapters.exchange import errors
from tribunal.adapters.live import failures
from tribunal.adapters.live.instrument_cache import InstrumentCache
from tribunal.adapters.live.partial_reads import PartialReads
from tribunal.daemon.engine.adoption import Adoption
from tribunal.daemon.engine.halts import Halts
from tribunal.daemon.engine.position import (
    attribution,
    executions,
    executor,
    manager,
    missing_orders,
)
from tribunal.daemon.engine.reservations import Reservations
from tribunal.daemon.runtime import recorder
from tribunal.daemon.runtime.dispatcher import Dispatcher
from tribunal.daemon.runtime.health import Health
from tribunal.daemon.runtime.recorder import BackgroundRecorder
from tribunal.daemon.runtime.trader import Trader
from tribunal.daemon.startup import schedule
from tribunal.domain.market.candles import Candles
from tribunal.domain.money import ZERO
from tribunal.domain.time import SECOND
from tribunal.domain.trading.order import OrderRole, Status
from tribunal.domain.trading.trade import Trade


def wait_for_a_whole_venue_state(patch):
    """A statement fails with any of its routes, and a restart sends nothing until it has one."""
    advance, answered = manager.PositionManager._advance, set()

    async def read(self, part, call, *arguments):
        return await call(*arguments)

    def once_read(self, now, out):
        if self.reconciled:
            answered.add(self)
        if self in answered:
            advance(self, now, out)

    patch.setattr(PartialReads, "read", read)
    patch.setattr(manager.PositionManager, "_advance", once_read)


def wait_for_the_store(patch):
    async def committed(self, seconds=None):
        while self._writer and not self._writer.done():
            await asyncio.wait([self._writer])
        return self.trouble is None

    patch.setattr(BackgroundRecorder, "committed", committed)


def keep_the_old_terms(patch):
    patch.setattr(InstrumentCache, "expire", lambda *_: None)


def follow_the_wall_clock(patch):
    patch.setattr(SteadyClock, "__call__", lambda self: self._wall())


def know_only_the_database(patch):
    patch.setattr(Adoption, "_resolve", lambda *_: True)


def take_a_refusal_as_unknown(patch):
    definite, throttles = failures.was_refused, (ccxt.NetworkError, ccxt.OperationRejected)
    patch.setattr(failures, "was_refused", lambda e: definite(e) and not isinstance(e, throttles))


def resend_on_timeout(patch):
    call = Dispatcher._call

    async def twice(dispatcher, request):
        event = await call(dispatcher, request)
        reports = event.update.reports if hasattr(event, "update") else ()
        timed_out = any(report.status is Status.UNKNOWN for report in reports)
        return await call(dispatcher, request) if timed_out else event

    patch.setattr(Dispatcher, "_call", twice)


def believe_the_first_not_found(patch):
    patch.setattr(manager, "MissingOrders", lambda _: missing_orders.MissingOrders(0))


def book_a_fill_twice(patch):
    def forgetful(trade, update, now, out):
        trade.foreign_fills += [fill for fill in update.fills if fill in trade.fills]
        return executions.apply_report(trade, update, now, out)

    patch.setattr(manager, "apply_report", forgetful)


def skip_the_stop(patch):
    place = executor.Executor._place
    patch.setattr(
        executor.Executor,
        "_place",
        lambda self, *orders: orders[0].role is OrderRole.STOP or place(self, *orders),
    )


def leave_the_sibling_resting(patch):
    cancel = executor.Executor._cancel

    def forget(self, orders):
        for order in orders:
            if order.role is OrderRole.TARGET and order.status is Status.OPEN:
                order.status = Status.CANCELED
        cancel(self, orders)

    patch.setattr(executor.Executor, "_cancel", forget)


def enter_while_paused(patch):
    async def journalled(self):
        return None if await self._recorder.committed() else "it could not be journalled"

    patch.setattr(Halts, "refusals", lambda _: [])
    patch.setattr(Dispatcher, "_obstacle_to_entry", journalled)


def reserve_no_margin(patch):
    patch.setattr(Reservations, "reserved", lambda *_: ZERO)


def sell_the_owners_coins(patch):
    patch.setattr(attribution, "_others_could_sell", lambda *_: False)
    patch.setattr(attribution, "_claim_exact_close", lambda _: None)


def decide_on_the_forming_candle(patch):
    async def candles(self, symbol, timeframe, since):
        return Candles.from_rows("1m", self._world.tapes[symbol].rows).since(since)

    patch.setattr(SeededMarketData, "candles", candles)


def quote_the_venues_error_whole(patch):
    patch.setattr(errors, "redacted", lambda client, error: str(error))


def cancel_the_stop_before_the_exit(patch):
    converge = executor.Executor.converge

    def hopeful(self, size, *arguments, **named):
        if self._trade.target_size == 0:
            self._cancel(executions.working_orders(self._trade, OrderRole.STOP))
        converge(self, size, *arguments, **named)

    patch.setattr(executor.Executor, "converge", hopeful)


def show_the_wanted_stop(patch):
    overview = Trader.overview

    class Hopeful(Trade):
        stop_at_venue = property(lambda self: self.resting_stop if self.fills else None)

    def hopeful(self):
        true = overview(self)
        return replace(true, positions=tuple(Hopeful(*astuple(t)) for t in true.positions))

    patch.setattr(Trader, "overview", hopeful)
    patch.setattr(recorder, "_snapshot", copy.deepcopy)


def cycle_at_the_minute_of_the_start(patch):
    async def from_now(clock, interval, start=0):
        await asyncio.sleep(interval / SECOND)

    patch.setattr(schedule, "_next", from_now)


def never_recover(patch):
    patch.setattr(Health, "_recover", lambda *_: None)
