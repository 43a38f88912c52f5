"""The venue's routes, under the real `LiveVenue`. Any one may fail, hang or refuse."""

import asyncio
from decimal import Decimal
from functools import partial

import ccxt.async_support as ccxt
from msgspec.structs import replace

from tests.simulation.exchange import RESTING
from tribunal.adapters.live.contract import Contract
from tribunal.adapters.live.exchange_adapter import Holdings, Margin
from tribunal.adapters.live.exchanges.binance_spot import BinanceSpot
from tribunal.adapters.live.instrument_cache import InstrumentCache
from tribunal.domain.trading.order import ExecutionReport, OrderReport, OrderRole, Status

SECRET = "planted-key-4f9c2b7e1d8a6053"
TIMEOUT = 10
"""Seconds after which the client gives up on a route that hangs."""

_THROTTLES = (
    (ccxt.DDoSProtection, -1003, "429 Too Many Requests"),
    (ccxt.RateLimitExceeded, -1015, "Too many new orders"),
    (ccxt.InvalidNonce, -1021, "Timestamp for this request is outside of the recvWindow"),
)
_REFUSALS = (*_THROTTLES, (ccxt.ExchangeError, -4411, "Please sign the agreement"))
_DOUBTS = (
    (ccxt.RequestTimeout, -1007, "Send status unknown; execution status unknown"),
    (ccxt.OperationFailed, -1001, "Internal error"),
)


def failure(kind, code, words):
    """An error as ccxt raises it and the line corrects it. It quotes the key."""
    text = f'binance {{"code":{code},"msg":"{words}"}} for {SECRET}'
    return BinanceSpot.error_codes.corrected(kind(text))


def _entry(terms):
    """A market as ccxt lists it."""
    band = {"filterType": "PERCENT_PRICE", "multiplierDown": terms.sell_band.low, "multiplierUp": 5}
    return {
        **dict.fromkeys(("symbol", "id"), terms.symbol),
        **dict.fromkeys(("base", "baseId"), terms.base),
        **dict.fromkeys(("quote", "quoteId"), terms.quote),
        **dict.fromkeys(("swap", "linear"), not terms.spot),
        "spot": terms.spot,
        "active": True,
        "contractSize": 1,
        "taker": terms.taker_fee,
        "precision": {"price": terms.tick, "amount": terms.lot},
        "limits": {"amount": {}, "cost": {"min": terms.min_notional}},
        "info": {"filters": [band]},
    }


class FakeExchangeAdapter:
    """An `ExchangeAdapter` that is also its own `RestClient`. Its skew is always measured."""

    id, apiKey, secret, precisionMode = "binance", SECRET, None, ccxt.TICK_SIZE  # noqa: N815
    order_visibility_timeout = BinanceSpot.order_visibility_timeout
    forced_prefixes = ()
    key_expires_at = None

    def __init__(self, world, life, clock):
        self.client = self.rest = self
        self.clock, self.now, self.spot = clock, world.now, world.spot
        self._world, self._life, self._faults = world, life, world.faults
        self._listings = world.exchange.listings
        self.markets = {symbol: _entry(each.terms) for symbol, each in self._listings.items()}
        self.market = self.markets.get
        self.contract = {symbol: Contract.of(each) for symbol, each in self.markets.items()}.get
        self.terms = InstrumentCache(self, clock, by_symbol=True)

    @property
    def skew(self):
        return self.clock() - self.now()

    def local(self, items):
        """Fills or payments, with their times by the daemon's clock."""
        skew = self.skew
        return tuple(replace(each, time=each.time + skew) for each in items) if skew else (*items,)

    async def reach(self, route):
        await self._connect(route)
        await asyncio.sleep(self._faults.delay())
        if self._faults.strike("failed_query", 0.3):
            raise failure(*_DOUBTS[1])

    async def keep_time(self):
        await self._connect("time")

    async def prepare(self, contract):
        await self._connect("fee_rate")

    async def fetch_markets(self, wanted):
        await self.reach("terms")
        return [_entry(self._listings[wanted["symbol"]].terms)]

    async def margin(self, contract):
        await self._connect("margin")
        return Margin(Decimal(1), isolated=False)

    async def wallet(self, contract):
        return None

    async def holdings(self, contract):
        await self.reach("holdings")
        listing = self._listings[contract.symbol]
        listing.position_read_at = self.now()
        holdings = Holdings(listing.position, self._world.exchange.free)
        await asyncio.sleep(self._faults.delay())
        return holdings

    async def symbols_in_use(self):
        await self.reach("in_use")
        return [s for s, m in self._listings.items() if m.resting or (m.position and not m.spot)]

    async def open_orders(self, contract):
        return [r for r in await self._orders("open_orders", contract) if r.status is Status.OPEN]

    async def past_orders(self, contract, since):
        return await self._orders("past_orders", contract)

    async def look_up(self, contract, order, urgent):
        for report in await self._orders("look_up", contract):
            if report.id == order.id:
                return report
        raise failure(ccxt.OrderNotFound, -2013, "Order does not exist.")

    async def fills(self, contract, since):
        await self.reach("fills")
        seen = self.now() - self._faults.lag()
        return self.local(
            f for f in self._listings[contract.symbol].fills if since <= f.time <= seen
        )

    async def payments(self, contract, since):
        await self.reach("payments")
        return self.local(p for p in self._listings[contract.symbol].payments if p.time >= since)

    async def place(self, contract, orders):
        listing, orders = self._listings[contract.symbol], [replace(order) for order in orders]
        self._life.survive()
        self._world.checks.sending(listing, orders)
        answer = await self._request("place", partial(self._arrive, listing, orders))
        if isinstance(answer, Exception):
            self._world.checks.refused(orders)
            raise answer
        return answer

    async def cancel(self, contract, order):
        listing = self._listings[contract.symbol]
        self._life.survive()
        self._world.checks.cancelling(listing)
        listing.asked_to_cancel.add(order.id)
        if reports := await self._request("cancel", partial(self._withdraw, listing, order.id)):
            return reports
        raise failure(ccxt.OrderNotFound, -2011, "Unknown order sent.")

    def _arrive(self, listing, orders):
        """Returns the reply, or the error of a definite refusal."""
        faults, random, first = self._faults, self._world.random, orders[0]
        if faults.during("throttled") or faults.strike("rate_limit"):
            return failure(*random.choice(_THROTTLES))
        if broken := next(filter(None, map(listing.breaks_terms, orders)), None):
            faults.note("refused_by_terms")
            self._world.checks.breaking_terms(listing, first, broken)
            return failure(ccxt.InvalidOrder, -1013, f"Filter failure: {broken}")
        cancelled = self._withdraw(listing, first.replaces, first) if first.replaces else ()
        if first.replaces and not cancelled:
            return failure(ccxt.InvalidOrder, -2022, "Order cancel-replace failed.")
        self._world.checks.arriving(listing, orders)
        spell = {OrderRole.STOP: "no_stops", OrderRole.EXIT: "no_exits"}.get(first.role)
        error = None
        if faults.during(spell) or faults.strike("rejection"):
            error = failure(*random.choice(_REFUSALS))
        elif objection := listing.objection(orders):
            error = failure(ccxt.InvalidOrder, -2010, objection)
        if error and cancelled:
            crossed = isinstance(error, ccxt.OrderImmediatelyFillable)
            refusal = OrderReport(first.id, Status.REJECTED, reason="refused", crossed=crossed)
            return ExecutionReport(listing.symbol, (*cancelled, refusal))
        return error or self._accept(listing, orders, cancelled)

    def _accept(self, listing, orders, cancelled):
        partly, known = self._faults.strike("partial", 2), len(listing.fills)
        share = Decimal(self._world.random.choice(["0", "0.001", "0.3", "0.7"]) if partly else 1)
        placed = [listing.place(order, share) for order in orders]
        if orders[0].role in RESTING and self._faults.during("drops"):
            listing.cancel(orders[0].id)
        self._world.tempt(4)
        fills = self.local(listing.fills[known:]) if self.spot else ()
        return ExecutionReport(
            listing.symbol, (*cancelled, *(each.report for each in placed)), fills
        )

    def _withdraw(self, listing, order_id, replacement=None):
        cancelled = listing.cancel(order_id)
        for placed in cancelled:
            if placed.order.role is OrderRole.STOP:
                self._world.checks.stop_cancelled(listing, placed.order, replacement)
        return [placed.report for placed in cancelled]

    async def _orders(self, route, contract):
        await self.reach(route)
        seen, orders = self.now() - self._faults.lag(), self._listings[contract.symbol].orders
        return [report for placed in orders.values() if (report := placed.as_of(seen))]

    async def _request(self, route, act):
        """What is on the wire arrives even if its sender has died."""
        world, faults = self._world, self._faults
        await self._connect(route)
        if faults.strike("lost_request"):
            await asyncio.sleep(world.random.uniform(0, TIMEOUT))
            raise failure(*world.random.choice(_DOUBTS))
        answer = []

        def arrive():
            world.in_flight -= 1
            answer.append(act())

        world.in_flight += 1
        world.loop.call_later(there := faults.delay(), arrive)
        self._life.survive()
        lost = faults.strike("lost_reply", 2)
        await asyncio.sleep(there + (world.random.uniform(0, TIMEOUT) if lost else faults.delay()))
        self._life.survive()
        if lost:
            raise failure(*world.random.choice(_DOUBTS))
        return answer[0]

    async def _connect(self, route):
        if self._faults.down(route):
            await asyncio.sleep(TIMEOUT if self._faults.hanging else 0.05)
            raise ccxt.ExchangeNotAvailable(f"binance GET https://venue/{route}?key={SECRET} 503")
