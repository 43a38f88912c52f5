"""Runs the process: it starts, trades until told to stop, and finishes its order work."""

import asyncio
import gc
from collections.abc import Callable
from contextlib import AsyncExitStack

import structlog

from tribunal.adapters.feeds.reader import FeedReader
from tribunal.adapters.store.store import Store
from tribunal.daemon.analysts import asked_models
from tribunal.daemon.dashboard.server import serve
from tribunal.daemon.logs.setup import configure_logging, logging_in_background
from tribunal.daemon.operations.inbox import SignalInbox
from tribunal.daemon.operations.operate import check_operations, operate
from tribunal.daemon.runtime.trader import Trader
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.startup.assembly import assemble, open_market, open_recorder
from tribunal.daemon.startup.exits import SETTLE_SECONDS, explain_refusal, guard, keep_pause_marked
from tribunal.daemon.startup.restore import RUN, DaemonRun, RestoredState, keep_pause, open_state
from tribunal.daemon.startup.schedule import keep_cycling, keep_polling, keep_time, run_timer
from tribunal.daemon.startup.symbols import SymbolKeeper, without_unlisted
from tribunal.daemon.startup.tasks import running, stop_signal, until_first
from tribunal.daemon.startup.wiring import warm_up
from tribunal.domain.analysis.decision import Decision
from tribunal.domain.errors import TribunalError, Unavailable
from tribunal.domain.records import Document, Notice, Record
from tribunal.domain.time import iso
from tribunal.domain.trading.account import Mode

log = structlog.get_logger()

_FEEDS_SECONDS = 10


def run_process(
    settings: Settings, mode: Mode, once: bool, started: Callable[[], None]
) -> list[Decision]:
    """Trades, or only manages exits for as long as a live store is unusable."""
    while True:
        with open_state(settings, mode) as state:
            configure_logging(settings, mode if state.store else None)
            check_operations(settings)
            with logging_in_background():
                if state.store:
                    return asyncio.run(run_daemon(settings, mode, state, once, started))
                if not asyncio.run(guard(settings, state, once, started)):
                    return []


async def run_daemon(
    settings: Settings,
    mode: Mode,
    state: RestoredState,
    once: bool,
    started: Callable[[], None] = lambda: None,
) -> list[Decision]:
    """Trades until stopped, or for one cycle with `once`, and then returns its decisions.

    `started` is called once alerts are running.
    """
    decisions: list[Decision] = []

    def collect(message: Record | Notice) -> None:
        if isinstance(message, Decision):
            decisions.append(message)

    store = state.store
    assert store
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        market, clock, ask = await enter(open_market(settings, mode))
        recorder = await enter(open_recorder(store))
        feeds = FeedReader(settings.feeds, clock, settings.market.symbols)
        try:
            listed = await without_unlisted(settings, market)
            trader = await enter(
                assemble(listed, mode, state, recorder, market, clock, feeds=feeds)
            )
        except TribunalError as refusal:
            await explain_refusal(refusal, settings, mode, state)
            raise
        if once:
            trader.subscribe(collect)
        stop = stop_signal()
        keeper = SymbolKeeper(trader, market, settings, state.universe, feeds.follow)
        tokens = {name: own.token for name, own in settings.analysts.items() if own.token}
        inbox = SignalInbox(tokens, trader.spoken_of, trader.submit_signal, clock)
        await enter(
            operate(trader, settings, mode, store, inbox, report_health=trader.health.report)
        )
        started()
        run = _record_start(trader, state.last_run)
        marking = keep_pause_marked(trader, settings, mode)
        async with running(run_timer(trader), trader.listen(), marking):
            await until_first(
                _trade(trader, settings, store, feeds, keeper, inbox, once),
                keep_polling(trader),
                keep_time(trader, clock, ask),
                stop.wait(),
                asyncio.wait([trader.fault]),
            )
            trader.block_entries()
            settled = await trader.settle(SETTLE_SECONDS)
        if trader.engine.account.paused and not await recorder.committed():
            keep_pause(settings, mode)
        if trader.fault.done():
            trader.fault.result()
        recorder.submit([Document(RUN, DaemonRun(run.started, clock()))])
        log.info("daemon.stopped", settled=settled, positions=len(trader.engine.positions))
    return decisions


def _record_start(trader: Trader, last: DaemonRun | None) -> DaemonRun:
    """Records this run in the store, and reports a previous one that was killed or crashed."""
    if last and last.stopped is None:
        held = len(trader.engine.positions)
        trader.publish(
            Notice("daemon.restarted", "error", {"started": iso(last.started), "positions": held})
        )
    run = DaemonRun(trader.components.clock())
    trader.components.recorder.submit([Document(RUN, run)])
    return run


async def _trade(
    trader: Trader,
    settings: Settings,
    store: Store,
    feeds: FeedReader,
    keeper: SymbolKeeper,
    inbox: SignalInbox,
    once: bool,
) -> None:
    # Open positions come before anything slow.
    await trader.poll_all()
    await keeper.start()
    if once and not trader.engine.config.symbols:
        raise Unavailable(trader.health.issues["symbols"].cause)
    _log_start(trader, settings, once)
    async with AsyncExitStack() as stack:
        if not once:
            await stack.enter_async_context(serve(trader, store, settings.dashboard, inbox))
        if asked_models(settings):
            await stack.enter_async_context(running(feeds.run()))
            await feeds.first_round(_FEEDS_SECONDS)
        await asyncio.to_thread(warm_up, lambda step: log.info("kernels.loading", step=step))
        gc.freeze()  # Or a full collection would scan every library, and delay a stop by 150 ms.
        if once:
            await trader.score_leftovers()
            await asyncio.gather(*map(trader.cycle, trader.engine.config.symbols))
        else:
            inbox.is_open = True
            log.info("daemon.ready")
            await until_first(keep_cycling(trader), keeper.run())


def _log_start(trader: Trader, settings: Settings, once: bool) -> None:
    overview = trader.overview()
    log.info(
        "daemon.started",
        mode=overview.mode,
        account=overview.account_name,
        exchange=overview.exchange,
        symbols=list(overview.symbols),
        analyst=str(overview.analyst),
        equity=overview.equity,
        positions=len(overview.positions),
        once=once,
    )
    if settings.model.name is None and not settings.analysts:
        log.info("analyst.defaulted", reason="no model is named, so the baseline analyst runs")
    if overview.probation:
        log.warning("analyst.unproven", reason=overview.probation)
