"""The engine's output. Its records must be committed before its requests are sent."""

from decimal import Decimal
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from tribunal.domain.records import Level, Notice, Record
from tribunal.domain.time import Millis
from tribunal.domain.trading.order import Order
from tribunal.domain.trading.order_history import OrderSearch


class Place(Struct, frozen=True):
    """Asks the venue to place one order, or a spot stop and target that share their coins."""

    orders: tuple[Order, ...]


class Cancel(Struct, frozen=True):
    """Asks the venue to cancel an order."""

    order: Order


class StateQuery(Struct, frozen=True):
    """Asks the venue for a symbol's position, and for the orders and fills of one trade.

    `revision` counts the symbol's changes so far. If it has grown when the answer comes, the answer
    may be out of date. `for_exit` says that an exit waits for the answer.
    """

    symbol: str
    trade_id: str | None
    asked_at: Millis
    revision: int
    for_exit: bool = False


VenueRequest: TypeAlias = Place | Cancel | StateQuery | OrderSearch


def detached(request: VenueRequest) -> VenueRequest:
    """Returns the request with copies of its orders, which later steps cannot change."""
    if isinstance(request, Place):
        return Place(tuple(map(replace, request.orders)))
    return Cancel(replace(request.order)) if isinstance(request, Cancel) else request


class StepResult(Struct):
    """Collects one step's records to save, notices to publish and requests for the venue."""

    records: list[Record] = []
    notices: list[Notice] = []
    requests: list[VenueRequest] = []

    def notify(
        self, event: str, level: Level, **fields: str | int | float | bool | Decimal | None
    ) -> None:
        self.notices.append(Notice(event, level, fields))
