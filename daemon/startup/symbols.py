"""Decides which symbols a running daemon follows: the universe, or the listed ones that trade."""

import asyncio
from collections.abc import Callable, Mapping, Sequence

import structlog

from tribunal.adapters.exchange.market import ExchangeMarket
from tribunal.adapters.exchange.universe import UniverseRules
from tribunal.daemon.analysts import screens
from tribunal.daemon.runtime.trader import Trader
from tribunal.daemon.settings.root import Settings
from tribunal.domain.errors import BadInput, Unavailable
from tribunal.domain.market.universe import UNIVERSE, Universe, choose_universe, is_excluded
from tribunal.domain.records import Document, Notice
from tribunal.domain.time import DAY, MINUTE, SECOND, Millis, duration

log = structlog.get_logger()

_AFTER_MIDNIGHT = 17 * MINUTE
"""The daily ranking waits this long, so that it does not share the rate limit with a cycle."""
_RETRY = MINUTE
_MOST_REASONS = 10


def universe_rules(settings: Settings) -> UniverseRules:
    market = settings.market
    return UniverseRules(
        market.count, market.symbols[0], market.exclude, market.min_depth, settings.risk.max_spread
    )


def last_members(settings: Settings, last: Universe | None) -> list[str]:
    """Returns what today's settings allow of the universe that the last run followed."""
    market = settings.market
    kind_and_currency = market.symbols[0].partition("/")[2]
    return [
        symbol
        for symbol in (last.symbols if last else ())
        if symbol.partition("/")[2] == kind_and_currency and not is_excluded(symbol, market.exclude)
    ]


async def todays_symbols(settings: Settings, market: ExchangeMarket, now: Millis) -> list[str]:
    """Returns the listed symbols, or the universe as a new account would choose it."""
    if not settings.market.universe:
        return list(settings.market.symbols)
    rules = universe_rules(settings)
    return _not_empty(choose_universe(await market.candidates(rules, ()), rules.size, (), now))


async def without_unlisted(settings: Settings, market: ExchangeMarket) -> Settings:
    """Leaves out symbols that are misspelt or delisted. Raises `BadInput` if none is left."""
    wanted, timeframe = settings.market, settings.style.timeframe
    turns = 1 if screens(settings) else wanted.pace(timeframe) // duration(timeframe)
    await market.check_pace(wanted.symbols * (wanted.universe or 1), timeframe, turns)
    if wanted.universe:
        await market.check_universe(universe_rules(settings))
        return settings
    symbols = _still_listed(wanted.symbols, await market.unlisted(wanted.symbols))
    return settings.model_copy(update={"market": wanted.model_copy(update={"symbols": symbols})})


class SymbolKeeper:
    """Chooses the trader's symbols at the start and then daily. `on_change` is told of them."""

    def __init__(
        self,
        trader: Trader,
        market: ExchangeMarket,
        settings: Settings,
        last: Universe | None,
        on_change: Callable[[Sequence[str]], None],
    ) -> None:
        self._trader, self._market, self._settings = trader, market, settings
        self._on_change = on_change
        self._clock = trader.components.clock
        self._rules = universe_rules(settings)
        self._members = last_members(settings, last)
        self._left_out: dict[str, str] = {}
        self._due = 0

    async def start(self) -> None:
        """Chooses the first symbols. If the markets cannot be ranked, the last choice stands."""
        if self._settings.market.universe:
            await self._follow(self._members[: self._rules.size])
        await self._try_update()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_RETRY / SECOND)
            if not 0 < self._due - self._clock() <= DAY:
                await self._try_update()

    async def _try_update(self) -> None:
        try:
            await (self._rank() if self._settings.market.universe else self._check_listed())
        except (Unavailable, BadInput) as trouble:
            self._trader.health.report("symbols", str(trouble))
            # An answer that no market fits would be the same a minute later, and is dear to get.
            if isinstance(trouble, Unavailable):
                return
        else:
            self._trader.health.report("symbols", None)
        now = self._clock()
        self._due = now + DAY - (now - _AFTER_MIDNIGHT) % DAY

    async def _check_listed(self) -> None:
        wanted = self._settings.market.symbols
        unfit = await self._market.unlisted(wanted)
        returning = set(wanted).difference(unfit, self._trader.engine.config.symbols)
        unfit |= await self._objections(sorted(returning))
        self._report(unfit)
        await self._follow(_still_listed(wanted, unfit))

    async def _rank(self) -> None:
        days = await self._market.candidates(self._rules, self._members)
        unfit, checked = dict[str, str](), set[str]()
        while True:
            fit = {symbol: candles for symbol, candles in days.items() if symbol not in unfit}
            chosen = choose_universe(fit, self._rules.size, self._members, self._clock())
            if checked.issuperset(chosen):
                break
            unfit |= await self._objections([s for s in chosen if s not in checked])
            checked.update(chosen)
        self._report(unfit)
        joined = [symbol for symbol in _not_empty(chosen) if symbol not in self._members]
        left = [symbol for symbol in self._members if symbol not in chosen]
        log.info("universe.ranked", size=len(chosen), joined=joined, left=left)
        self._members = chosen
        self._trader.components.recorder.submit([Document(UNIVERSE, Universe(tuple(chosen)))])
        await self._follow(chosen)

    async def _objections(self, symbols: Sequence[str]) -> Mapping[str, str]:
        return await self._trader.components.venue.objections(symbols) if symbols else {}

    def _report(self, unfit: Mapping[str, str]) -> None:
        for symbol, cause in unfit.items():
            if symbol not in self._left_out:
                notice = Notice("symbol.left_out", "warning", {"symbol": symbol, "cause": cause})
                self._trader.publish(notice)
        self._left_out = dict(unfit)

    async def _follow(self, symbols: Sequence[str]) -> None:
        trader = self._trader
        if list(symbols) != list(trader.engine.config.symbols):
            await trader.set_symbols(symbols)
            self._on_change(symbols)
        self._market.retain(needed := trader.spoken_of())
        if trader.components.stream and needed:
            trader.components.stream.follow(needed)


def _still_listed(wanted: Sequence[str], unfit: Mapping[str, str]) -> tuple[str, ...]:
    if not (symbols := tuple(symbol for symbol in wanted if symbol not in unfit)):
        raise BadInput("\n".join(list(unfit.values())[:_MOST_REASONS]))
    return symbols


def _not_empty(chosen: list[str]) -> list[str]:
    if not chosen:
        raise BadInput(
            "No market is fit for the universe: each is excluded, pegged, thin, under 30 days old "
            "or barred by the account. Check market.exclude and market.min_depth."
        )
    return chosen
