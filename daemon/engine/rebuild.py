"""Rebuilds trades from a venue's orders and fills, where the database has no record of them."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from math import inf

from tribunal.daemon.engine.position.attribution import Custody, attribute_fills
from tribunal.daemon.engine.position.executions import apply_report
from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.analysis.style import Style
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.market.instrument import Instrument, Side
from tribunal.domain.money import ZERO
from tribunal.domain.time import Millis, duration, last_close
from tribunal.domain.trading.order import (
    ExecutionReport,
    Fill,
    Order,
    OrderReport,
    OrderRole,
    Status,
    role_of,
    trade_id_of,
)
from tribunal.domain.trading.order_history import OrderHistory
from tribunal.domain.trading.trade import Plan, Trade
from tribunal.risk.entry.bracket import on_tick

ADOPTED = "adopted"
"""The analyst's name on a rebuilt trade, so that no real analyst is credited with it."""

_THESIS = "Rebuilt from the venue's orders and fills: the database had no record of it."
_STOP_SHARES = (0.005, 0.1)
"""The least and the most that a stop of our choosing lies from the entry, as a share of it."""
_TARGET_R = 2


def reports_by_trade(order_history: OrderHistory) -> dict[str, list[OrderReport]]:
    grouped = defaultdict(list)
    for report in order_history.update.reports:
        if trade_id := trade_id_of(report.id):
            grouped[trade_id].append(report)
    return dict(grouped)


def rebuild(
    order_history: OrderHistory, style: Style, allowed_loss: Decimal, now: Millis
) -> list[Trade]:
    """Returns each trade whose entry fills are listed, oldest first, less any manual exits.

    A trade that never had a stop gets one at which it would lose `allowed_loss`.
    """
    trades = []
    for trade_id, reports in reports_by_trade(order_history).items():
        entries = {r.venue_id for r in reports if role_of(r.id, trade_id) is OrderRole.ENTRY}
        if fills := [fill for fill in order_history.update.fills if fill.venue_order_id in entries]:
            trades.append(
                _trade(trade_id, order_history.instrument, reports, fills, style, allowed_loss, now)
            )
    trades.sort(key=lambda trade: trade.opened_at)
    for index, trade in enumerate(trades):
        own = {order.venue_id for order in trade.orders}
        # An earlier trade's order, sent from a restored backup, can have closed this position.
        later = {order.venue_id for other in trades[index + 1 :] for order in other.orders}
        # The next spot trade takes over this one's dust, so later sales by hand are of its coins.
        followed = trade.instrument.spot and trade is not trades[-1]
        until = trades[index + 1].opened_at if followed else inf
        fills = [
            fill
            for fill in order_history.update.fills
            if fill.venue_order_id in own
            or (fill.venue_order_id not in later and trade.opened_at <= fill.time < until)
        ]
        apply_report(
            trade,
            ExecutionReport(trade.symbol, (), tuple(fills), order_history.update.payments),
            now,
            StepResult(),
        )
        if order_history.instrument.spot:
            _share_coins(trade, order_history.position)
        attribute_fills(trade, order_history.position, Custody(trade.opened_at))
    return trades


def _share_coins(trade: Trade, position: Decimal) -> None:
    """Splits spot coins into the trade's, an earlier trade's dust, and the owner's."""
    bought = sum((fill.coins for fill in trade.fills if fill.side is trade.side.entry_side), ZERO)
    offered = max(
        (o.quantity for o in trade.orders if o.side is trade.side.exit_side), default=ZERO
    )
    trade.carried, trade.carried_price = max(offered - bought, ZERO), trade.plan.entry
    trade.owners_share = max(position - trade.size, ZERO)


def _order(report: OrderReport, trade_id: str, symbol: str, side: Side, at: Millis) -> Order:
    """Builds an order from the venue's report. `side` is the trade's, not the order's."""
    role = role_of(report.id, trade_id)
    return Order(
        report.id,
        symbol,
        role,
        side.entry_side if role is OrderRole.ENTRY else side.exit_side,
        report.quantity or report.filled,
        report.price or ZERO,
        at,
        report.status,
        report.filled,
        report.venue_id,
    )


def _trade(
    trade_id: str,
    instrument: Instrument,
    reports: Sequence[OrderReport],
    entry: Sequence[Fill],
    style: Style,
    allowed_loss: Decimal,
    now: Millis,
) -> Trade:
    side, opened_at = entry[0].side.direction, min(fill.time for fill in entry)
    sign, quantity = side.sign, sum((fill.quantity for fill in entry), ZERO)
    price = sum((fill.quantity * fill.price for fill in entry), ZERO) / quantity
    orders = [_order(r, trade_id, instrument.symbol, side, opened_at) for r in reports]
    # Reports bear no time, and the executor judges by the last order of each role.
    orders.sort(key=lambda order: (order.working, order.status is not Status.REJECTED))
    stops = [order for order in orders if order.role is OrderRole.STOP and order.price]
    if len(open_stops := [order for order in stops if order.working]) > 1:
        for order in open_stops:  # One may just have replaced the other, on a list that lags.
            order.sent_at = now
    low, high = _STOP_SHARES
    share = min(max(float(allowed_loss / (quantity * price)), low), high)
    levels = [o.price for o in stops] or [
        on_tick(float(price) * (1 - sign * share), instrument.tick, sign)
    ]
    widest = min(levels, key=lambda level: sign * level)
    stop = max([o.price for o in stops if o.working] or levels, key=lambda level: sign * level)
    # The first stop may be off the venue's lists, and the rest already past the entry.
    distance = max(float(sign * (price - widest)), float(price) * low)
    targets = [order.price for order in orders if order.role is OrderRole.TARGET and order.price]
    best = max(float(sign * price), float(sign * stop)) + _TARGET_R * distance
    target = targets[-1] if targets else on_tick(max(sign * best, 0), instrument.tick, sign)
    plan = Plan(
        side,
        quantity,
        price,
        price,
        widest,
        widest,
        target,
        widest,
        distance / (sum(style.stop_atr) / 2),
        opened_at + style.horizon * duration(style.timeframe),
        "hard" if targets else "soft",
    )
    analyst = AnalystId(ADOPTED, "", style.timeframe)
    reviewed = last_close(now, style.timeframe)
    return Trade(
        trade_id, instrument, analyst, plan, _THESIS, opened_at, stop, stop, reviewed, price, orders
    )
