"""Keeps heavy work behind orders. Parsing, indicators and charts share one interpreter with them.

Entries come just after a close, when every symbol is being analysed, and a stop that queued behind
that work would be late by a tenth of a second or more.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from weakref import WeakValueDictionary

_LONGEST_HOLD_SECONDS = 1
"""An order that hangs must not stop the analysis."""


class _WorkQueue:
    """The heavy work of one event loop, and the orders that it waits for."""

    def __init__(self) -> None:
        self.turn, self.model_turn = asyncio.Lock(), asyncio.Lock()
        self.orders: set[asyncio.Event] = set()

    async def give_way(self) -> None:
        await asyncio.sleep(0)  # The loop reads its sockets between any two pieces.
        while self.orders:
            await next(iter(self.orders)).wait()


_queues: WeakValueDictionary[int, _WorkQueue] = WeakValueDictionary()


@contextmanager
def order_work() -> Iterator[None]:
    """Holds back heavy work that has not begun, until the block ends or a second has passed."""
    queue, done = _queue(), asyncio.Event()

    def release() -> None:
        queue.orders.discard(done)
        done.set()

    queue.orders.add(done)
    timer = asyncio.get_running_loop().call_later(_LONGEST_HOLD_SECONDS, release)
    try:
        yield
    finally:
        timer.cancel()
        release()


@asynccontextmanager
async def heavy_work() -> AsyncIterator[None]:
    """Runs one piece of heavy work at a time, and none while an order is under way."""
    queue = _queue()
    async with queue.turn:
        await queue.give_way()
        yield


async def behind_orders() -> None:
    """Lets one step of a call to a model go at a time, and none while an order is under way.

    These have a line of their own, or they would keep the exchange's bulky replies waiting.
    """
    queue = _queue()
    async with queue.model_turn:
        await queue.give_way()


def _queue() -> _WorkQueue:
    return _queues.setdefault(id(asyncio.get_running_loop()), _WorkQueue())
