"""Orders, and the venue's reports on them."""

import re
from decimal import Decimal
from enum import StrEnum

from msgspec import Struct

from tribunal.domain.market.instrument import Instrument, OrderSide
from tribunal.domain.money import ZERO
from tribunal.domain.time import SECOND, Millis


class OrderRole(StrEnum):
    """What an order does for its trade."""

    ENTRY = "entry"  # Immediate-or-cancel, limited to `price`.
    STOP = "stop"  # Rests; a reduce-only market order once `price` trades.
    TARGET = "target"  # Likewise, on the winning side.
    EXIT = "exit"  # A reduce-only market order; `price` is only the last one seen.


class Status(StrEnum):
    """An order's state. SENT awaits its reply; UNKNOWN got none, and may or may not exist."""

    SENT = "sent"
    UNKNOWN = "unknown"
    OPEN = "open"
    FILLED = "filled"
    CANCELED = "canceled"  # Also expired, perhaps partly filled.
    REJECTED = "rejected"


FINAL = frozenset({Status.FILLED, Status.CANCELED, Status.REJECTED})
ACCEPTED = frozenset({Status.OPEN, Status.FILLED, Status.CANCELED})

LIST_LAG = 8 * SECOND
"""How far a venue's lists of orders and fills are taken to be behind what it has done, at most."""

_ROLE_LETTERS = dict(zip(OrderRole, "estx", strict=True))
_CLIENT_ID = re.compile(r"tb([0-9a-f]{12})[estx](?:[0-9a-f]{12}|[0-9a-f]{21})")
"""The longer form is that of orders which an earlier version left at the venue."""


def client_id_prefix(trade_id: str) -> str:
    """Returns how every client id of one trade begins, which marks its orders as ours."""
    return f"tb{trade_id}"


def client_id(trade_id: str, role: OrderRole, random_hex: str) -> str:
    """Builds an order's id of 27 letters and digits, which every venue can carry whole."""
    return f"{client_id_prefix(trade_id)}{_ROLE_LETTERS[role]}{random_hex[:12]}"


def trade_id_of(order_id: str) -> str | None:
    """The trade that a client id names, or None if the id is not one of ours."""
    return match[1] if (match := _CLIENT_ID.fullmatch(order_id)) else None


def role_of(order_id: str, trade_id: str) -> OrderRole:
    letter = order_id.removeprefix(client_id_prefix(trade_id))[0]
    return next(role for role, own in _ROLE_LETTERS.items() if own == letter)


def triggers_on_fall(side: OrderSide, is_stop: bool) -> bool:
    """Whether a resting order lies below the price: a stop that sells, or a target that buys."""
    return (side is OrderSide.SELL) == is_stop


class Order(Struct):
    """One order of ours.

    `id` is the client id. `venue_id` is the id under which the venue lists its fills.

    `replaces` is the client id of a resting spot stop. The venue cancels that stop, with its
    target, and places this order in one step. If it cannot cancel the stop, it rejects this order.
    """

    id: str
    symbol: str
    role: OrderRole
    side: OrderSide
    quantity: Decimal
    price: Decimal
    sent_at: Millis
    status: Status = Status.SENT
    filled: Decimal = ZERO
    venue_id: str = ""
    reason: str = ""
    cancel_sent_at: Millis | None = None
    replaces: str = ""

    @property
    def working(self) -> bool:
        """Whether it may yet trade."""
        return self.status not in FINAL

    def reached_by(self, price: Decimal) -> bool:
        """Whether a stop or a target triggers at this price."""
        falling = triggers_on_fall(self.side, self.role is OrderRole.STOP)
        return price <= self.price if falling else price >= self.price


class OrderReport(Struct, frozen=True):
    """The venue's status of one order, by client id. Reports may repeat, and come out of order.

    `venue_id` is empty until fills can be listed under it: a Binance stop gets it on triggering.
    `quantity` and `price` (a resting order's trigger) are given where the venue tells. `crossed`
    marks a stop or target rejected because the market is already beyond it.
    """

    id: str
    status: Status
    filled: Decimal = ZERO
    venue_id: str = ""
    quantity: Decimal | None = None
    price: Decimal | None = None
    reason: str = ""
    crossed: bool = False


class Fill(Struct, frozen=True):
    """One execution, ours or not. `fee` is its whole fee, valued in the quote currency.

    `fee_in_coin` is the part of `quantity` that a spot venue kept as that fee. A fee that was not
    charged in the quote currency also has its own `fee_currency`, and that amount as `fee_paid`.
    `at_break` marks a paper or made-up fill at the last price before a price break.
    """

    id: str
    venue_order_id: str
    time: Millis
    side: OrderSide
    quantity: Decimal
    price: Decimal
    fee: Decimal
    fee_in_coin: Decimal = ZERO
    liquidation: bool = False
    fee_currency: str = ""
    fee_paid: Decimal = ZERO
    at_break: bool = False

    @property
    def coins(self) -> Decimal:
        """The signed change in what is held."""
        return self.side.sign * self.quantity - self.fee_in_coin


class FundingPayment(Struct, frozen=True):
    """One funding payment in the quote currency, positive when we paid."""

    id: str
    time: Millis
    amount: Decimal


class ExecutionReport(Struct, frozen=True):
    """Order reports, fills and funding of one symbol, from a reply, a stream or a read.

    It may be partial: an order that it leaves out is not thereby gone. A refusal brings the latest
    known terms as `instrument`, since they may be its cause.
    """

    symbol: str
    reports: tuple[OrderReport, ...] = ()
    fills: tuple[Fill, ...] = ()
    payments: tuple[FundingPayment, ...] = ()
    instrument: Instrument | None = None


class StatePart(StrEnum):
    """One of the reads that make up a `VenueState`. Each succeeds or fails by itself."""

    CLOCK = "clock"
    TERMS = "terms"
    FEE_RATE = "fee_rate"
    MARGIN = "margin"
    FILLS = "fills"
    OPEN_ORDERS = "open_orders"
    PAST_ORDERS = "past_orders"
    LOOK_UPS = "look_ups"  # Of working orders that neither list showed.
    PAYMENTS = "payments"
    HOLDINGS = "holdings"
    WALLET = "wallet"


class VenueState(Struct, frozen=True):
    """One symbol's orders, fills and position as read from the venue.

    A part in `unread` is unknown, never empty.

    `update` has a report on each order of the trade asked about that the venue knows, open or
    finished, and every fill and payment since that trade opened, whoever made them. `position` is
    signed; on spot it is every coin in the account, free or locked. `foreign_orders` counts open
    orders that are not that trade's. `buying_power` is the notional that a new entry could have.
    `instrument` has the current terms. `unread` gives the cause for each part that failed.
    `other_trades_orders` has the venue ids of the filled orders of our other trades since.
    """

    update: ExecutionReport
    position: Decimal | None
    foreign_orders: int
    buying_power: Decimal
    instrument: Instrument | None = None
    unread: dict[StatePart, str] = {}
    other_trades_orders: tuple[str, ...] = ()

    @property
    def trouble(self) -> str | None:
        """The cause of the first part that failed, or None if every part was read."""
        return next(iter(self.unread.values()), None)

    @property
    def shows_size(self) -> bool:
        """Whether the fills or the position were read. Either tells what is still held."""
        return StatePart.FILLS not in self.unread or StatePart.HOLDINGS not in self.unread

    @property
    def lists_orders(self) -> bool:
        """Whether an order with no report was really sought and not found."""
        unread = self.unread
        return StatePart.LOOK_UPS not in unread or not (
            StatePart.OPEN_ORDERS in unread or StatePart.PAST_ORDERS in unread
        )
