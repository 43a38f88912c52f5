"""Reads public data from any ccxt exchange, spot or linear perpetual, with no keys."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self, TypeVar

import ccxt.async_support as ccxt

from tribunal.adapters.exchange.candles import together
from tribunal.adapters.exchange.client import check_exchange
from tribunal.adapters.exchange.clients import Clients
from tribunal.adapters.exchange.errors import FAILURES, explain, translated
from tribunal.adapters.exchange.limits import BOOK_LEVELS, PRINTS
from tribunal.adapters.exchange.listing import Listing
from tribunal.adapters.exchange.settings import ExchangeSettings
from tribunal.adapters.exchange.terms import check_kind, instrument_of
from tribunal.adapters.exchange.universe import UniverseRules, offered_symbols, read_candidates
from tribunal.domain.errors import BadInput, Unavailable, WarmingUp
from tribunal.domain.market.book import Book
from tribunal.domain.market.breaks import after_break
from tribunal.domain.market.candles import WINDOW, Candles
from tribunal.domain.market.instrument import Instrument, Settlement
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.market.symbols import is_spot
from tribunal.domain.time import SECOND, Clock, Millis, duration, iso, last_close

Part = TypeVar("Part")

_WARMING_AT_ONCE = 8
_WARM_UP_MARGIN = 15 * SECOND
"""A cycle stops waiting for history this long before the next close, but waits at least this."""
_OLDEST_BOOK = 15 * SECOND


class ExchangeMarket:
    """Implements `MarketData` on an exchange. Use it in `async with`; it connects when asked."""

    def __init__(self, settings: ExchangeSettings, clock: Clock, *, demo: bool = False) -> None:
        check_exchange(settings.id)
        self._settings, self._clock, self._demo = settings, clock, demo
        self._clients: dict[bool, Clients] = {}
        self._listings: dict[str, Listing] = {}
        self._histories: dict[tuple[str, str], asyncio.Task[Exception | None]] = {}
        self._warm: set[tuple[str, str]] = set()
        self._warming = asyncio.Semaphore(_WARMING_AT_ONCE)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for loading in self._histories.values():
            loading.cancel()
        await asyncio.gather(*self._histories.values(), return_exceptions=True)
        for clients in self._clients.values():
            await together(clients.bulk.close(), clients.urgent.close())

    async def check_pace(self, symbols: Sequence[str], timeframe: str, turns: int = 1) -> None:
        """Raises `BadInput` if the rate limit cannot serve each symbol once in `turns` candles."""
        hosts = [self._clients_for(symbol).host for symbol in symbols]
        counts = Counter(host.name for host in hosts)
        for host in hosts:
            if counts[host.name] > (most := host.most_symbols(timeframe) * turns):
                raise BadInput(
                    f"The settings follow {counts[host.name]} symbols, but the rate limit of "
                    f"{self._settings.id} allows {most} on {timeframe} candles. "
                    "List fewer, or choose a longer market.timeframe or market.every."
                )

    async def unlisted(self, symbols: Sequence[str]) -> dict[str, str]:
        """Returns the symbols that cannot be traded now, each with the reason and the cure."""
        reasons = {}
        for symbol in symbols:
            try:
                check_kind(symbol)
                instrument_of((await self._current(symbol)).bulk, symbol)
            except BadInput as reason:
                reasons[symbol] = str(reason)
        return reasons

    async def check_universe(self, rules: UniverseRules) -> None:
        """Raises `BadInput` if the exchange has no markets of that kind and currency."""
        offered_symbols((await self._current(rules.like)).bulk, rules)

    async def candidates(self, rules: UniverseRules, members: Sequence[str]) -> dict[str, Candles]:
        """Returns the daily candles of the markets that the universe can be chosen from."""
        return await read_candidates(await self._current(rules.like), rules, members, self._clock)

    async def offered(self, rules: UniverseRules) -> list[str]:
        """Returns every listed market of the universe's kind, whatever it trades today."""
        return offered_symbols((await self._current(rules.like)).bulk, rules)

    def retain(self, symbols: Collection[str]) -> None:
        """Frees what is cached for all other symbols. It is fetched again if it is asked for."""
        for symbol in self._listings.keys() - symbols:
            del self._listings[symbol]
        for key in [key for key in self._histories if key[0] not in symbols]:
            if self._histories[key].done():
                del self._histories[key]
                self._warm.discard(key)

    async def instrument(self, symbol: str) -> Instrument:
        """Returns the current terms. A symbol that has been delisted keeps its last ones."""
        listing = await self._listing(symbol)
        with suppress(Unavailable):
            await self._renew_terms(listing)
        return listing.instrument

    async def snapshot(self, symbol: str, timeframe: str) -> Snapshot:
        """Fetches a cycle's data. Raises `WarmingUp` while the symbol's history is loading."""
        listing = await self._listing(symbol)
        await self._renew_terms(listing)
        take = self._snapshot if (symbol, timeframe) in self._warm else self._first_snapshot
        return await take(listing, timeframe)

    async def _snapshot(self, listing: Listing, timeframe: str) -> Snapshot:
        symbol = listing.instrument.symbol
        client, perpetual, notes = listing.bulk, not listing.instrument.spot, list[str]()
        crowded = len(self._listings) > self._clients_for(symbol).host.most_in_full(timeframe)
        if crowded:
            notes.append(
                "No recent trades: the rate limit has no room for them with this many symbols."
            )

        async def optional(name: str, fetch: Callable[[], Awaitable[Part]]) -> Part | None:
            try:
                return await fetch()
            except ccxt.NotSupported:
                notes.append(f"No {name}: {client.id} does not offer it.")
            except (*FAILURES, BadInput) as error:
                notes.append(f"No {name}: {explain(client, error)}")
            return None

        def slow(name: str, fetch: Callable[[], Awaitable[Part]]) -> Awaitable[Part | None]:
            return optional(name, partial(listing.cached, fetch) if crowded else fetch)

        jobs: list[Awaitable[Any]] = [
            listing.candles.newest(timeframe, WINDOW),
            optional("order book", lambda: listing.book(client)),
            slow("24-hour volume", listing.quote_volume),
            _nothing() if crowded else optional("recent trades", listing.prints),
            optional("daily or weekly candles", listing.days),
            slow("funding rate", listing.funding) if perpetual else _nothing(),
            slow("open interest", listing.open_interest) if perpetual else _nothing(),
        ]
        with translated(client):
            candles, book, volume, prints, days, funding, interest = await together(*jobs)
        if book and self._clock() - book.time > _OLDEST_BOOK:  # Another part had to wait.
            book = await optional("order book", lambda: listing.book(listing.urgent))
        if not candles:
            raise Unavailable(f"{client.id} has no closed {timeframe} candles for {symbol}.")
        snapshot = Snapshot(
            instrument=listing.instrument,
            taken_at=self._clock(),
            candles=candles,
            daily=days[-WINDOW:] if days else None,
            weekly=(days.resample("1w") or None) if days else None,
            book=book,
            funding=funding,
            quote_volume_24h=volume,
            open_interest=interest,
            open_interest_change=None if interest is None else listing.open_interest_change(),
            prints=prints or (),
            notes=(*_shortfalls(candles, book, prints), *sorted(notes)),
        )
        return after_break(snapshot)

    async def book(self, symbol: str) -> Book:
        return await self._ask(symbol, lambda listing: listing.book(listing.urgent))

    async def candles(self, symbol: str, timeframe: str, since: Millis) -> Candles:
        return await self._ask(symbol, lambda it: it.candles.closed_since(timeframe, since))

    async def path(self, symbol: str, since: Millis) -> Candles:
        return await self._ask(symbol, lambda listing: listing.candles.path(since))

    async def settlements(self, symbol: str, since: Millis) -> Sequence[Settlement]:
        return await self._ask(symbol, lambda listing: listing.settlements(since))

    async def time(self, symbol: str) -> Millis | None:
        """Returns the exchange's own time, or None if it does not publish it."""
        client = self._clients_for(symbol).urgent
        if not client.has.get("fetchTime"):
            return None
        with translated(client):
            return int(await client.fetch_time())

    async def _ask(self, symbol: str, fetch: Callable[[Listing], Awaitable[Part]]) -> Part:
        listing = await self._listing(symbol)
        with translated(listing.bulk):
            return await fetch(listing)

    def _clients_for(self, symbol: str) -> Clients:
        spot = is_spot(symbol)
        if spot not in self._clients:
            self._clients[spot] = Clients(self._settings, spot, self._demo)
        return self._clients[spot]

    async def _current(self, symbol: str) -> Clients:
        """Returns the symbol's clients, with a list of markets that is up to date."""
        clients = self._clients_for(symbol)
        await clients.load(self._clock())
        await clients.renew(self._clock())
        return clients

    async def _listing(self, symbol: str) -> Listing:
        if symbol not in self._listings:
            check_kind(symbol)
            clients = self._clients_for(symbol)
            await clients.load(self._clock())
            listing = Listing(clients, symbol, self._clock)
            self._listings.setdefault(symbol, listing)
        return self._listings[symbol]

    async def _first_snapshot(self, listing: Listing, timeframe: str) -> Snapshot:
        """Waits for the symbol's history, which goes on loading if the caller gives up."""
        key, now = (listing.instrument.symbol, timeframe), self._clock()
        loading = self._histories.get(key)
        if loading is None or (loading.done() and loading.result()):
            loading = self._histories[key] = asyncio.create_task(self._history(listing, timeframe))
        left = last_close(now, timeframe) + duration(timeframe) - now - _WARM_UP_MARGIN
        with suppress(TimeoutError):
            async with asyncio.timeout(max(left, _WARM_UP_MARGIN) / SECOND):
                if failure := await asyncio.shield(loading):
                    raise failure
                snapshot = await self._snapshot(listing, timeframe)
                self._warm.add(key)
                return snapshot
        raise WarmingUp(f"The history of {key[0]} is still loading, within the rate limit.")

    async def _history(self, listing: Listing, timeframe: str) -> Exception | None:
        """Loads a symbol's history, a few symbols at a time, and returns any failure."""
        async with self._warming:
            try:
                with translated(listing.bulk):
                    await listing.candles.newest(timeframe, WINDOW)
            except (Unavailable, BadInput) as failure:
                return failure
            with suppress(*FAILURES, BadInput):  # The snapshot asks again, and notes a failure.
                await listing.days()
        return None

    async def _renew_terms(self, listing: Listing) -> None:
        symbol = listing.instrument.symbol
        await self._clients_for(symbol).renew(self._clock())
        try:
            listing.instrument = instrument_of(listing.bulk, symbol)
        except BadInput as delisted:
            raise Unavailable(str(delisted)) from None


async def _nothing() -> None:
    return None


def _shortfalls(
    candles: Candles, book: Book | None, prints: Sequence[object] | None
) -> Iterator[str]:
    if len(candles) < WINDOW:
        yield f"Got {len(candles)} of {WINDOW} candles."
    if gaps := candles.gaps():
        missing = sum(gap.missing for gap in gaps)
        yield f"Candles missing: {missing}; the latest hole begins at {iso(gaps[-1].start)}."
    if book and (levels := min(len(book.bids), len(book.asks))) < BOOK_LEVELS:
        yield f"Got {levels} of {BOOK_LEVELS} book levels."
    if prints is not None and len(prints) < PRINTS:
        yield f"Got {len(prints)} of {PRINTS} recent trades."
