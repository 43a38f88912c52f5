"""Chooses the market, the venue and the analysts, once, and builds the trader from them."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Literal

from msgspec.structs import replace

from tribunal.adapters.clock import ExchangeTime, SteadyClock, wall_clock
from tribunal.adapters.exchange.market import ExchangeMarket
from tribunal.adapters.paper.venue import PaperAccount
from tribunal.adapters.store.store import Store
from tribunal.adapters.threads import in_thread
from tribunal.daemon.analysts import AnalystHandle, open_analysts, screens
from tribunal.daemon.engine.core import Engine
from tribunal.daemon.engine.ids import SeededIds
from tribunal.daemon.runtime.components import Components
from tribunal.daemon.runtime.key_reminder import KeyReminder
from tribunal.daemon.runtime.recorder import BackgroundRecorder, Recorder, SyncRecorder
from tribunal.daemon.runtime.trader import Trader
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.startup.restore import RestoredState, read_state
from tribunal.daemon.startup.schedule import ask_briefly
from tribunal.daemon.startup.symbols import last_members
from tribunal.daemon.startup.wiring import paper_engine_config, paper_venue, poll_interval
from tribunal.domain.money import ZERO
from tribunal.domain.ports import Analyst, Feeds, MarketData, Stream, Venue
from tribunal.domain.records import Record
from tribunal.domain.time import MINUTE, SECOND, Clock
from tribunal.domain.trading.account import Mode
from tribunal.risk.gate import Gate
from tribunal.strategies.debate.memory import Memory

_POLL_FOR_EXITS = 10 * SECOND
"""A trader that only exits follows no stream."""
_HELD_BACK = {
    "quarter": "it trades at a quarter size",
    "refuse": "its forecasts are scored and nothing is entered",
}


def open_trader(
    settings: Settings,
    mode: Mode,
    store: Store,
    market: MarketData,
    clock: Clock = wall_clock,
    *,
    analysts: Sequence[Analyst] = (),
    simulated: bool = False,
) -> AbstractAsyncContextManager[Trader]:
    """Opens a trader that commits on the event loop, for a caller that moves the clock itself."""
    state = read_state(settings, mode, store)
    return assemble(
        settings,
        mode,
        state,
        SyncRecorder(store),
        market,
        clock,
        analysts=analysts,
        simulated=simulated,
    )


@asynccontextmanager
async def assemble(
    settings: Settings,
    mode: Mode,
    state: RestoredState,
    recorder: Recorder,
    market: MarketData,
    clock: Clock,
    *,
    analysts: Sequence[Analyst] = (),
    feeds: Feeds | None = None,
    simulated: bool = False,
    exits_only: bool = False,
) -> AsyncIterator[Trader]:
    """Builds a trader from the settings and the restored state.

    `analysts` replace those in the settings. With `exits_only` it manages open positions and
    takes none of the settings' symbols.
    """
    engine_state = state.engine_state
    symbols = () if exits_only else settings.market.symbols
    held = [trade.symbol for trade in engine_state.open_trades]
    engine_state.account.keep_currency(symbols, held)
    terms = {symbol: await market.instrument(symbol) for symbol in symbols}
    # A streamed price can move a stop before the venue is read.
    for trade in engine_state.open_trades:
        trade.instrument = terms.setdefault(trade.symbol, trade.instrument)
    if symbols and settings.market.universe:
        symbols = tuple(last_members(settings, state.universe))
    config = replace(paper_engine_config(settings), symbols=symbols)
    unproven: Literal["quarter", "refuse"] = "quarter"
    venue: Venue
    stream: Stream | None = None
    key = KeyReminder()
    async with AsyncExitStack() as stack:
        if mode == "live":
            from tribunal.daemon.startup.live import (
                open_live,  # Loads the live adapters, which paper can spare.
            )

            live = settings.live
            opening = open_live(
                settings, clock, held, exits_only=exits_only, on_key_expiry=key.expect
            )
            venue, stream = await stack.enter_async_context(opening)
            unproven = "quarter" if live.probation or live.demo else "refuse"
            config = replace(
                config,
                gate=Gate(settings.risk, settings.exits, settings.costs, unproven),
                order_visibility_timeout=venue.order_visibility_timeout,
                approval_timeout=round(live.approval_minutes * MINUTE)
                if live.approval_minutes
                else None,
            )
        else:
            books = state.paper or PaperAccount(ZERO)
            books.capital = engine_state.account.capital
            venue = paper_venue(settings, books, list(terms.values()), market, clock, recorder)
        memory = Memory()
        for record in state.recent:
            memory(record)
        handles = list(map(AnalystHandle, analysts)) or await stack.enter_async_context(
            open_analysts(settings, market, recorder, clock, memory, state.spent)
        )
        components = Components(
            mode,
            settings.exchange.id,
            clock,
            _random_hex,
            market,
            venue,
            recorder,
            handles,
            _POLL_FOR_EXITS if exits_only else poll_interval(settings),
            _HELD_BACK[unproven],
            feeds,
            stream,
            simulated,
            exits_only,
            settings.account(mode) == "demo",
            settings.options(mode),
            key,
            settings.market.pace(settings.style.timeframe),
            screens(settings),
        )
        trader = Trader(Engine(config, engine_state, SeededIds(secrets.randbits(128))), components)
        trader.subscribe(memory)
        stack.callback(trader.close_journal)
        stack.push_async_callback(trader.abandon)
        yield trader


@asynccontextmanager
async def open_market(
    settings: Settings, mode: Mode
) -> AsyncIterator[tuple[ExchangeMarket, SteadyClock, ExchangeTime]]:
    """Yields the exchange, a clock that has been compared with it, and a way to ask its time."""
    clock, demo = SteadyClock(), settings.account(mode) == "demo"
    async with ExchangeMarket(settings.exchange, clock, demo=demo) as market:
        ask = partial(market.time, settings.market.symbols[0])
        await clock.check(partial(ask_briefly, ask), starting=True)
        yield market, clock, ask


@asynccontextmanager
async def open_recorder(store: Store | None) -> AsyncIterator[Recorder]:
    """Yields a recorder that commits in a thread. With no store, records are dropped."""

    async def commit(records: Sequence[Record]) -> None:
        if store:
            await in_thread(store.commit, records)

    recorder = BackgroundRecorder(commit)
    try:
        yield recorder
    finally:
        await recorder.close()


def _random_hex() -> str:
    return secrets.token_hex(16)
