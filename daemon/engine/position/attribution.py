"""Decides which fills are ours and which the owner's, and books manual closes of our position."""

from collections import defaultdict
from collections.abc import Container
from decimal import Decimal
from itertools import accumulate, chain
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from tribunal.daemon.engine.position.executions import add_part, held_size, unbooked, working_orders
from tribunal.domain.market.break_rule import PRICE_BREAK
from tribunal.domain.money import ZERO, to_step
from tribunal.domain.time import Millis
from tribunal.domain.trading.order import Fill, OrderRole, Status
from tribunal.domain.trading.trade import Trade


class Custody(NamedTuple):
    """What is known of who could sell a trade's spot coins, which only a resting stop locks."""

    stop_seen_at: Millis
    """When our stop was last seen resting, or else when the coins were last surely ours."""
    resumed: bool = False
    """The trade is from an earlier run, and this one has not yet seen its stop rest."""


def attribute_fills(trade: Trade, position: Decimal, custody: Custody) -> Decimal:
    """Books the owner's fills that closed our position. Returns the signed coins unexplained."""
    if not trade.instrument.spot:
        unexplained = position - booked_position(trade)
        if not unexplained and trade.foreign_fills:
            # Others who add our very size and take it off again have closed their own, not ours.
            if (owners_coins(trade) or trade.stop_at_venue is None) and (
                close := _exact_close(trade)
            ):
                # If an earlier sale took part of ours, that order was not for our size.
                _claim_sale_beyond_owners(trade, before=close[0].time)
                _claim_exact_close(trade)
            _claim_sale_beyond_owners(trade)
        return unexplained
    if trade.has_working_order:
        # Our coins are locked or on their way, and the balance was read at another moment.
        return ZERO
    claim_owners_sale(trade, custody)
    if (size := held_size(trade)) < trade.instrument.lot:
        return ZERO  # Only dust is left, which the owner may have converted.
    _claim(trade, size - position, trade.opened_at)
    return min(position - held_size(trade), ZERO)


def claim_owners_sale(trade: Trade, custody: Custody) -> None:
    """Books as ours a spot sale made after our stop was removed by hand, or while we were down.

    Coins are alike, and we must never sell the owner's. After a restored backup the later sales
    may be another trade's, so the earliest are taken, and only in whole lots or fills.
    """
    _claim_exact_close(trade)
    if _others_could_sell(trade, custody):
        coins, sales = held_size(trade), sales_since(trade, custody.stop_seen_at)
        # The lot may have grown since a stop or a sale was sized.
        stops = (order.quantity for order in trade.orders if order.role is OrderRole.STOP)
        sizes = (
            to_step(coins, trade.instrument.lot),
            *stops,
            *accumulate(f.quantity for f in sales),
        )
        most = max((size for size in sizes if size <= coins), default=ZERO)
        _claim(trade, most, custody.stop_seen_at, latest=False)


def release_other_trades_sales(trade: Trade, venue_order_ids: Container[str]) -> None:
    """Takes off a finished spot trade the sales of its dust by a later one, which a backup lacks.

    They were claimed so that the coins are not sold again. The later trade will book them.
    """
    if trade.instrument.spot:
        trade.foreign_fills += [f for f in trade.fills if f.venue_order_id in venue_order_ids]
        trade.fills = [f for f in trade.fills if f.venue_order_id not in venue_order_ids]


def missing_coins(trade: Trade, position: Decimal, custody: Custody, so_far: Decimal) -> Decimal:
    """Estimates from the position alone how much of ours is gone, when fills cannot be read.

    If our spot coins were unlocked and some were sold, all count as gone: a balance cannot tell a
    partial sale from a whole one and a purchase. `so_far` is the last estimate.
    """
    coins = held_size(trade)
    if not trade.instrument.spot:
        return closed_coins(trade, position)
    if _others_could_sell(trade, custody) and (so_far or position < coins + trade.owners_share):
        return coins
    return max(coins - position, ZERO)


def closed_coins(trade: Trade, position: Decimal) -> Decimal:
    """Returns all of a perpetual's size if the venue has no position on its side, or else zero."""
    return held_size(trade) if trade.side.sign * position <= 0 else ZERO


def owners_coins(trade: Trade) -> Decimal:
    """Returns the signed coins that others have added to the position since the trade opened."""
    return sum((f.coins for f in trade.foreign_fills if f.time >= trade.opened_at), ZERO)


def booked_position(trade: Trade) -> Decimal:
    """Returns a perpetual's signed position by the known fills, the owner's included."""
    return trade.side.sign * held_size(trade) + owners_coins(trade)


def sales_since(trade: Trade, since: Millis) -> list[Fill]:
    """Returns others' fills on our exit's side, oldest first."""
    sales = (f for f in trade.foreign_fills if f.side is trade.side.exit_side and f.time >= since)
    return sorted(sales, key=lambda fill: fill.time)


def may_have_been_sold(trade: Trade, position: Decimal | None) -> bool:
    """Whether a spot trade's stop was removed by another, or the account's coins have fallen."""
    fallen = position is not None and position < held_size(trade) + trade.owners_share
    return fallen or _stop_removed_by_owner(trade)


def accept_venue(trade: Trade, unexplained: Decimal, now: Millis) -> None:
    """Makes up the fills that the venue never listed, at the last price, on the owner's word."""
    for order in trade.orders:
        if (missing := unbooked(trade, order)) > 0:
            trade.fills.append(
                Fill(
                    f"assumed-{order.id}",
                    order.venue_id,
                    now,
                    order.side,
                    missing,
                    trade.valued_at,
                    ZERO,
                )
            )
    if unexplained:
        added = trade.side.sign * unexplained > 0
        side, time = (
            (trade.side.entry_side, trade.opened_at) if added else (trade.side.exit_side, now)
        )
        trade.foreign_fills.append(
            Fill(f"assumed-{now}", "assumed", time, side, abs(unexplained), trade.valued_at, ZERO)
        )


def move_excess_to_owner(trade: Trade, excess: Decimal) -> None:
    """Takes off our books what our last exits closed beyond our size, which was the owner's."""
    for fill in sorted(trade.fills, key=lambda fill: -fill.time):
        if excess > 0 and fill.side is trade.side.exit_side:
            excess -= _move_fill(fill, excess, trade.fills, trade.foreign_fills)


def assume_closed(trade: Trade, now: Millis) -> None:
    """Marks all orders as cancelled, and makes up a fill that closes the position."""
    for order in trade.orders:
        if order.working:
            order.status = Status.CANCELED
    accept_venue(trade, -trade.side.sign * held_size(trade), now)
    _claim(trade, held_size(trade), now)


def exit_reason(trade: Trade) -> str:
    """Returns why the trade ended, by its last fill: a resting order may have beaten our exit."""
    exits = [fill for fill in trade.fills if fill.side is trade.side.exit_side]
    if not exits:
        return "dust" if trade.fills else "unfilled"
    last = max(reversed(exits), key=lambda fill: fill.time)
    if last.at_break:
        return PRICE_BREAK
    order = next((o for o in trade.orders if o.venue_id == last.venue_order_id), None)
    if order is None:
        return "liquidation" if last.liquidation else "external"
    return (trade.exit_reason or "exit") if order.role is OrderRole.EXIT else order.role.value


def _others_could_sell(trade: Trade, custody: Custody) -> bool:
    """Whether the owner, or a run that a restored backup lacks, may have sold our spot coins."""
    return custody.resumed or _stop_removed_by_owner(trade)


def _stop_removed_by_owner(trade: Trade) -> bool:
    """Whether the last stop was cancelled by someone else, and no order of ours has followed it."""
    orders = (o for o in reversed(trade.orders) if o.role is OrderRole.STOP or o.filled)
    last = next((o for o in orders if not (o.replaces and o.status is Status.REJECTED)), None)
    return (
        last is not None
        and last.role is OrderRole.STOP
        and last.status is Status.CANCELED
        and last.cancel_sent_at is None
        and not working_orders(trade, OrderRole.STOP)
    )


def _claim(trade: Trade, quantity: Decimal, since: Millis, *, latest: bool = True) -> None:
    """Books this much of the owner's latest, or earliest, reducing fills as exits of ours."""
    for fill in sorted(sales_since(trade, since), key=lambda fill: fill.time, reverse=latest):
        if quantity <= 0:
            return
        quantity -= _move_fill(fill, quantity, trade.foreign_fills, trade.fills)


def _claim_exact_close(trade: Trade) -> None:
    for fill in _exact_close(trade):
        _move_fill(fill, fill.quantity, trade.foreign_fills, trade.fills)


def _exact_close(trade: Trade) -> list[Fill]:
    """Returns the fills of an unknown order for exactly our size. A backup may lack our exit.

    On spot, where selling again would take the owner's coins, it may be several orders in a row.
    """
    by_order = defaultdict(list)
    for fill in sales_since(trade, trade.opened_at):
        by_order[fill.venue_order_id].append(fill)
    coins, orders = held_size(trade), list(by_order.values())
    sizes = (coins, to_step(coins, trade.instrument.lot))
    totals = list(accumulate((sum(f.quantity for f in fills) for fills in orders), initial=ZERO))
    index_of = {total: index for index, total in enumerate(totals)}
    for end, total in enumerate(totals):
        for size in filter(None, sizes):
            start = index_of.get(total - size, end)
            if end - start == 1 or (start < end and trade.instrument.spot):
                return list(chain(*orders[start:end]))
    return []


def _claim_sale_beyond_owners(trade: Trade, before: float = inf) -> None:
    """Books as our exit the part of a manual sale that exceeds the manual position."""
    theirs = ZERO
    for fill in sorted(trade.foreign_fills, key=lambda f: (f.time, f.side is trade.side.exit_side)):
        if trade.opened_at <= fill.time < before:
            theirs += trade.side.sign * fill.coins
            ours = min(-theirs, _held_at(trade, fill.time))
            if fill.side is trade.side.exit_side and ours > 0:
                theirs += _move_fill(fill, ours, trade.foreign_fills, trade.fills)


def _held_at(trade: Trade, time: Millis) -> Decimal:
    """Returns the size before our later exits, which may have closed another's position."""
    exits = {order.venue_id for order in trade.orders if order.side is trade.side.exit_side}
    later = (fill for fill in trade.fills if fill.venue_order_id in exits and fill.time > time)
    return held_size(trade) + sum(fill.quantity for fill in later)


def _move_fill(fill: Fill, most: Decimal, source: list[Fill], destination: list[Fill]) -> Decimal:
    """Moves up to this much of a fill, with its share of the fee. Returns how much."""
    source.remove(fill)
    moved = min(most, fill.quantity)
    fee, paid = (whole * moved / fill.quantity for whole in (fill.fee, fill.fee_paid))
    add_part(destination, replace(fill, quantity=moved, fee=fee, fee_paid=paid))
    if rest := fill.quantity - moved:
        source.append(
            replace(fill, quantity=rest, fee=fill.fee - fee, fee_paid=fill.fee_paid - paid)
        )
    return moved
