"""A market's terms, and the two ways to face it."""

from decimal import Decimal
from enum import StrEnum

from msgspec import Struct

from domain.money import ZERO
from domain.time import HOUR, Millis


class Side(StrEnum):
    """Of a position or an order: a long order buys, a short one sells."""

    LONG = "long"
    SHORT = "short"

    def __init__(self, value: str) -> None:
        self.sign = 1 if value == "long" else -1

    @property
    def opposite(self) -> "Side":
        return Side.SHORT if self == "long" else Side.LONG


class Instrument(Struct, frozen=True):
    """A spot pair or a linear perpetual. Quantities are in the coin, never in contracts.

    A limit of zero means that the market has none.
    """

    symbol: str
    base: str
    quote: str
    spot: bool
    taker_fee: Decimal
    tick: Decimal = ZERO
    lot: Decimal = ZERO
    min_quantity: Decimal = ZERO
    max_quantity: Decimal = ZERO
    min_notional: Decimal = ZERO

    def accepts(self, quantity: Decimal, price: Decimal) -> bool:
        """Whether an order is large enough to be placed."""
        return (
            quantity > 0 and quantity >= self.min_quantity and quantity * price >= self.min_notional
        )


class Funding(Struct, frozen=True):
    """The current rate, as a fraction that longs pay shorts each interval."""

    rate: float
    interval: Millis = 8 * HOUR


class Settlement(Struct, frozen=True):
    """A funding rate that was charged."""

    time: Millis
    rate: float
