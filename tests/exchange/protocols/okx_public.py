"""OKX's market data on USDT swaps: sizes in contracts, and 300 candles a call."""

from decimal import Decimal

from tests.exchange.model import PERPETUALS, Refused
from tests.exchange.protocols.wire import ExchangeApi, route, texts
from tribunal.domain.money import ZERO
from tribunal.domain.time import HOUR

MAX_LEVERAGE = 100
_CONTRACTS = {"BTCUSDT": "0.01", "ETHUSDT": "0.1", "DOGEUSDT": "1000"}
_SIDES = {"buy": 1, "sell": -1}
_BAND = Decimal("0.05")


def contract_of(symbol):
    """The coins in one contract."""
    return Decimal(_CONTRACTS.get(symbol, 1))


def instrument_of(symbol):
    return f"{symbol.removesuffix('USDT')}-USDT-SWAP"


def _print_json(symbol, number, time, price, size, sold):
    made = {"instId": instrument_of(symbol), "tradeId": str(number), "px": price, "ts": str(time)}
    return made | {"sz": size / contract_of(symbol), "side": "sell" if sold else "buy"}


class OkxPublic(ExchangeApi):
    name = "okx"
    hosts = ("www.okx.com", "eea.okx.com", "us.okx.com")
    hosts += ("ws.okx.com", "wseea.okx.com", "wsus.okx.com")
    demo_hosts = ("wspap.okx.com", "wseeapap.okx.com", "wsuspap.okx.com")
    markets = {s: t._replace(min_notional=ZERO) for s, t in PERPETUALS.items()}  # noqa: RUF012

    @property
    def symbols(self):
        return {instrument_of(symbol): symbol for symbol in self.terms}

    def envelope(self, result):
        """A reply about orders says whether none, all or some of them failed."""
        failed = [row.get("sCode", "0") != "0" for row in result if isinstance(row, dict)]
        code = "0" if not any(failed) else "1" if all(failed) else "2"
        return {"code": code, "msg": "All operations failed" if code == "1" else "", "data": result}

    def symbol(self, call, required=True):
        name = call.need("instId") if required else call.get("instId")
        if name and name not in self.symbols:
            raise Refused("symbol")
        return self.symbols.get(name)

    def market(self, call):
        return self.tape(self.symbol(call))

    def price_limit_of(self, symbol, side):
        tape = self.tape(symbol)
        return tape.on_tick(tape.mark * (1 + _SIDES[side] * _BAND))

    @route("GET /api/v5/public/time")
    def time(self, call):
        return [{"ts": str(self.now())}]

    @route("GET /api/v5/public/instruments")
    def instruments(self, call):
        swaps = self.terms.items() if call.need("instType") == "SWAP" else ()
        return [
            {"instType": "SWAP", "instId": instrument_of(symbol), "groupId": "4"}
            | dict.fromkeys(("uly", "instFamily"), f"{terms.base}-USDT")
            | {"ctType": "linear", "ctVal": contract_of(symbol), "ctValCcy": terms.base}
            | {"ctMult": "1", "settleCcy": "USDT", "state": "live", "tickSz": terms.tick}
            | dict.fromkeys(("lotSz", "minSz"), terms.lot / contract_of(symbol))
            | {"maxMktSz": terms.max_market_quantity / contract_of(symbol)}
            | {"lever": str(MAX_LEVERAGE)}
            | self.venue.listing[symbol]
            for symbol, terms in swaps
        ]

    @route("GET /api/v5/market/candles", "GET /api/v5/market/history-candles")
    def candles(self, call):
        contract = contract_of(self.symbol(call))
        timeframe = call.need("bar").removesuffix("utc").lower()
        after, before = call.whole("after", self.now() + 1), call.whole("before", 0)
        rows = self.market(call).candles(timeframe)
        rows = rows if "history" in call.route else rows[-1440:]
        rows = rows[(before < rows[:, 0]) & (rows[:, 0] < after)]
        return texts(
            [*bar, volume / float(contract), volume, volume * bar[4], 1]
            for *bar, volume in rows[::-1][: min(call.whole("limit", 100), 300)].tolist()
        )

    @route("GET /api/v5/market/books")
    def books(self, call):
        contract = contract_of(self.symbol(call))
        tape, depth = self.market(call), call.whole("sz", 1)
        bids, asks = (
            texts((price, size / contract, 0, 1) for price, size in tape.levels(side, depth))
            for side in ("buy", "sell")
        )
        return [{"bids": bids, "asks": asks, "ts": str(self.now())}]

    @route("GET /api/v5/market/trades")
    def trades(self, call):
        prints = self.market(call).prints(min(call.whole("limit", 100), 500))
        return [_print_json(self.symbol(call), *made) for made in reversed(prints)]

    @route("GET /api/v5/market/ticker")
    def ticker(self, call):
        return [self._ticker_json(self.symbol(call))]

    @route("GET /api/v5/market/tickers")
    def tickers(self, call):
        return [self._ticker_json(s) for s in self.terms if call.need("instType") == "SWAP"]

    @route("GET /api/v5/public/mark-price")
    def mark_price(self, call):
        return [self._about(call) | {"markPx": self.market(call).mark, "ts": str(self.now())}]

    @route("GET /api/v5/public/price-limit")
    def price_limit(self, call):
        limits = {f"{side}Lmt": self.price_limit_of(self.symbol(call), side) for side in _SIDES}
        return [self._about(call) | limits | {"enabled": True, "ts": str(self.now())}]

    @route("GET /api/v5/public/funding-rate")
    def funding_rate(self, call):
        tape = self.market(call)
        times = {"fundingTime": str(tape.next_funding)}
        times["nextFundingTime"] = str(tape.next_funding + tape.funding_hours * HOUR)
        return [self._about(call) | times | {"fundingRate": tape.funding_rate}]

    @route("GET /api/v5/public/funding-rate-history")
    def funding_history(self, call):
        tape = self.market(call)
        times = tape.funding_times(call.whole("before", 0) + 1, call.whole("after", 2**62) - 1)
        return [
            self._about(call) | {"realizedRate": tape.funding_rate, "fundingTime": str(time)}
            for time in times[::-1][: min(call.whole("limit", 400), 400)]
        ]

    @route("GET /api/v5/public/open-interest")
    def open_interest(self, call):
        contract = contract_of(self.symbol(call))
        coins = self.market(call).open_interest
        return [self._about(call) | {"oi": coins / contract, "oiCcy": coins}]

    def _about(self, call):
        return {"instType": "SWAP", "instId": call.get("instId")}

    def _ticker_json(self, symbol):
        tape = self.tape(symbol)
        coins = Decimal(tape.day()[3])
        ticker = {"instType": "SWAP", "instId": instrument_of(symbol), "ts": str(self.now())}
        ticker |= {"last": tape.price, "bidPx": tape.price, "askPx": tape.price + tape.terms.tick}
        return ticker | {"vol24h": coins / contract_of(symbol), "volCcy24h": coins}

    def price_message(self, socket, topic):
        channel, _, symbol = topic.partition(" ")
        if channel not in ("trades", "tickers"):
            return None
        tape = self.tape(symbol)
        made = tape.trades, self.now(), tape.price, tape.terms.lot, True
        row = _print_json(symbol, *made) if channel == "trades" else self._ticker_json(symbol)
        return {"arg": {"channel": channel, "instId": instrument_of(symbol)}, "data": [row]}
