"""A replay as one HTML file, which runs no script and loads nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tribunal.daemon.dashboard import figures
from tribunal.daemon.dashboard.plot import Plot, PlotSeries
from tribunal.daemon.dashboard.templating import render_page
from tribunal.daemon.replay.run import ReplayResult
from tribunal.daemon.reports.summary import settings_part, summary_parts
from tribunal.daemon.reports.wording import describe_trade, moment, number, signed
from tribunal.daemon.settings.root import Settings
from tribunal.domain.market.breaks import held_growth
from tribunal.domain.market.candles import Candles
from tribunal.domain.time import Millis, duration
from tribunal.domain.trading.trade import Trade

MARKED_TRADES = 5000
LISTED_TRADES = 200
_CLOSE_UP_BEFORE, _CLOSE_UP_AFTER = 30, 8


class _Closed(NamedTuple):
    """A closed trade, as a point on the equity curve."""

    time: Millis
    profit: float
    trade: Trade


def replay_page(result: ReplayResult, settings: Settings) -> str:
    summary, forced = result.summary, settings.risk.trust == "claimed"
    parts = [*summary_parts(summary, "Account", forced), settings_part(settings)]
    closed = [_Closed(t.closed_at, float(t.net_pnl), t) for t in result.trades if t.closed_at]
    closed.sort(key=lambda each: each.time)
    candles = {history.instrument.symbol: history.candles for history in result.histories}
    period = {s: c.since(result.start).closed_by(result.end) for s, c in candles.items()}
    period = {symbol: each for symbol, each in period.items() if len(each)}
    profits = [(each.time, each.profit) for each in closed]
    equity = figures.equity_steps(summary.capital, profits, result.start, result.end)
    holding = _holding(list(period.values()), summary.capital, result.start, result.end)
    latest = next(iter(summary.standings), None)
    ranked = sorted(closed, key=lambda each: each.profit)
    notable = {"Best trade": ranked[-1], "Worst trade": ranked[0]} if closed[1:] else {}
    if closed:
        notable["Last trade"] = closed[-1]
    return render_page(
        "replay.html",
        result=result,
        parts=[part for part in parts if part.rows],
        forced=forced,
        held=holding.ys[-1] / summary.capital - 1,
        held_drawdown=-_drawdown(holding).ys.min() / 100,
        against_holding=figures.equity_plot(equity, holding),
        equity=figures.equity_plot(equity),
        drawdown=Plot.of_series(
            "Drawdown",
            [_drawdown(equity)._replace(name="Drawdown", look="bad area")],
            "{:z.2f}%".format,
            unit="%",
        ),
        markets=[_market(symbol, each, closed) for symbol, each in period.items()],
        close_ups=[
            (title, each.trade, _close_up(candles[each.trade.symbol], each))
            for title, each in notable.items()
        ],
        record_summary=latest,
        trust=latest and figures.trust_plot(result.trust, latest, result.end),
        calibration=latest and figures.calibration_plot(latest),
        trades=[each.trade for each in reversed(closed[-LISTED_TRADES:])],
    )


def _closes(candles: Candles, look: str) -> PlotSeries:
    return PlotSeries.of("Close", look, candles.time + duration(candles.timeframe), candles.close)


def _holding(markets: Sequence[Candles], capital: float, start: Millis, end: Millis) -> PlotSeries:
    """Equal shares, each bought at its first open and never sold, with no costs."""
    closes = [_closes(candles, "") for candles in markets]
    times = np.unique(np.concatenate([[start, end], *(each.xs for each in closes)]))
    growth = [
        np.interp(times, each.xs, held_growth(candles), left=1)
        for each, candles in zip(closes, markets, strict=True)
    ]
    return PlotSeries.of("Holding", "quiet thin", times, capital * np.mean(growth, axis=0))


def _drawdown(equity: PlotSeries) -> PlotSeries:
    return equity._replace(ys=100 * (equity.ys / np.maximum.accumulate(equity.ys) - 1))


def _market(symbol: str, candles: Candles, closed: Sequence[_Closed]) -> tuple[Plot, int]:
    """The price with the latest entries on it, and how many trades there were in all."""
    own = [each for each in closed if each.trade.symbol == symbol]
    plot = Plot.of_series(symbol, [_closes(candles, "quiet thin")], number)
    size = 6 if len(own) < 150 else 4
    for _, profit, trade in own[-MARKED_TRADES:]:
        look = f"{trade.side} {'good' if profit > 0 else 'bad'}"
        told = f"{moment(trade.opened_at)} {trade.side}: {signed(profit)}"
        plot.mark(trade.opened_at, float(trade.plan.entry), look, told, size)
    return plot, len(own)


def _close_up(history: Candles, closed: _Closed) -> Plot:
    trade, plan, length = closed.trade, closed.trade.plan, duration(history.timeframe)
    candles = history.since(trade.opened_at - _CLOSE_UP_BEFORE * length)
    candles = candles.closed_by(closed.time + _CLOSE_UP_AFTER * length)
    levels = {"Stop": ("bad", float(plan.stop)), "Target": ("good", float(plan.target))}
    prices = [candles.low.min(), candles.high.max(), float(plan.stop), float(plan.target)]
    start, end = int(candles.time[0]), max(candles.closed_at, closed.time)
    plot = Plot.over_time(describe_trade(trade), start, end, min(prices), max(prices))
    plot.candles(candles)
    for name, (tone, price) in levels.items():
        plot.line(PlotSeries.of(name, f"{tone} dashed", (trade.opened_at, end), (price, price)))
    for fill in trade.fills:
        look = f"{fill.side.direction} accent" if fill.side is trade.side.entry_side else "accent"
        told = f"{moment(fill.time)} at {number(fill.price)}"
        plot.mark(
            fill.time, float(fill.price), look, told, 7 if fill.side is trade.side.entry_side else 5
        )
    return plot
