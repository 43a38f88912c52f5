"""Keeps one read that fails or hangs from spoiling the others."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar, TypeVarTuple

import ccxt.async_support as ccxt

from tribunal.adapters.exchange.errors import FAILURES
from tribunal.domain.trading.order import OrderRole, StatePart, Status
from tribunal.domain.trading.trade import Trade

Answer = TypeVar("Answer")
Arguments = TypeVarTuple("Arguments")

_URGENT_SECONDS = 1


class PartialReads:
    """Runs the reads of one `VenueState`, and keeps each part's first error in `errors`.

    A read that hangs fails by the client's timeout. While a stop or an exit may be waiting for the
    result, the reads that it does not need are given up much sooner.
    """

    def __init__(self, trade: Trade | None, for_exit: bool = False) -> None:
        self.errors: dict[StatePart, Exception] = {}
        self.urgent = for_exit or (trade is not None and _order_is_waiting(trade))
        self._for_exit = for_exit

    async def read(
        self,
        part: StatePart,
        call: Callable[[*Arguments], Awaitable[Answer]],
        *arguments: *Arguments,
    ) -> Answer | None:
        """Returns None if the call fails."""
        # Either the fills or the position shows what is still ours.
        needed = (part is StatePart.LOOK_UPS and not self._for_exit) or (
            part is StatePart.HOLDINGS and StatePart.FILLS in self.errors
        )
        try:
            async with asyncio.timeout(_URGENT_SECONDS if self.urgent and not needed else None):
                return await call(*arguments)
        except TimeoutError:
            self.errors.setdefault(part, ccxt.RequestTimeout(f"the read of {part} was given up"))
        except FAILURES as error:
            self.errors.setdefault(part, error)
        return None


def _order_is_waiting(trade: Trade) -> bool:
    """Whether a stop or an exit may be waiting for what a read finds."""
    if trade.unprotected_since is not None or any(o.status is Status.UNKNOWN for o in trade.orders):
        return True
    if trade.target_size is None or trade.closed_at is not None or trade.size <= 0:
        return False
    last = trade.orders[-1]
    return last.status is Status.REJECTED and (trade.closing or last.role is OrderRole.EXIT)
