"""These checks try each market's data, and compare its minimum order with the capital."""

from collections.abc import AsyncIterator, Sequence
from math import ceil, isfinite

from tribunal.adapters.exchange.market import ExchangeMarket
from tribunal.daemon.doctor.finding import Finding
from tribunal.daemon.settings.root import Settings
from tribunal.domain.errors import TribunalError
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.money import plain
from tribunal.domain.time import Clock
from tribunal.domain.trading.account import Mode
from tribunal.risk.entry.minimum import least_capital, smallest_order
from tribunal.risk.freshness import staleness
from tribunal.risk.gate import UNPROVEN_SIZE
from tribunal.strategies.evidence.days import longer
from tribunal.strategies.evidence.features import FeatureHistory


async def try_markets(
    settings: Settings, mode: Mode, symbols: Sequence[str], market: ExchangeMarket, clock: Clock
) -> AsyncIterator[Finding]:
    if size := settings.market.universe:
        yield Finding("universe", "ok", f"{len(symbols)} of {size} places are filled today.")
    for symbol in symbols:
        try:
            snapshot = await market.snapshot(symbol, settings.style.timeframe)
        except TribunalError as error:
            yield Finding(symbol, "failed", str(error))
            continue
        yield _data_finding(snapshot, clock)
        if warning := capital_warning(settings, mode, snapshot):
            yield warning


def _data_finding(snapshot: Snapshot, clock: Clock) -> Finding:
    candles, symbol = snapshot.candles, snapshot.instrument.symbol
    fresh = staleness(candles.closed_at, candles.timeframe, snapshot.taken_at, clock())
    if not fresh.allowed:
        cure = "Check the clock, or try another exchange."
        return Finding(symbol, "failed", f"Stale data: {fresh.note}. {cure}")
    seen = f"{len(candles)} candles, the last closing at {plain(candles.close[-1])}."
    return Finding(symbol, "ok", " ".join([seen, *snapshot.notes]))


def capital_warning(settings: Settings, mode: Mode, snapshot: Snapshot) -> Finding | None:
    """Warns if an entry with the style's widest stop would be too small to place today."""
    live, instrument, candles = settings.live, snapshot.instrument, snapshot.candles
    capital = live.capital if mode == "live" else settings.paper.equity
    features = FeatureHistory(candles, longer(candles, "1d", snapshot.daily))[-1]
    if capital is None or not isfinite(features.atr):
        return None
    widest = settings.style.bounds(features.regime)[0][1]
    price, stop = features.close, widest * features.atr
    in_full = least_capital(instrument, price, stop, settings.risk, settings.exits, settings.costs)
    quartered = settings.risk.trust == "earned" and (mode != "live" or live.probation or live.demo)
    needed = in_full / UNPROVEN_SIZE if quartered else in_full
    if capital >= needed:
        return None
    setting = "live.capital" if mode == "live" else "paper.equity"
    size = "an unproven analyst's quarter size" if capital >= in_full else "even the full size"
    leave_out = "add it to market.exclude" if settings.market.universe else "leave it out"
    return Finding(
        f"capital for {instrument.symbol}",
        "warning",
        f"The smallest order is {smallest_order(instrument, price):,.6g} {instrument.quote}. With "
        f"{setting} at {capital:,f} and a stop {widest:g} ATR away, {size} is below that, so such "
        f"entries are refused. Raise it to {ceil(needed):,}, or {leave_out}.",
    )
